// What every kernel starts with. A kernel defines `run`, and reads its sizes from `p`, so that a new size
// compiles nothing.
//
// Shaders are templates. `#if NAME` and `#unless NAME` keep or drop their line by a constant, and `#for i NAME`
// repeats it with {i} counting up: indexed local arrays would get bounds checks, so sums are unrolled this way.

// An axis's stride in each of four inputs, its length, and its stride in the output.
struct Axis { strides: U, length: u32, out_stride: u32 }
struct Offsets { inputs: U, out: u32 }

@group(0) @binding(0) var<uniform> p: Parameters;

// The offsets of the element with this row-major index within the axes from `first` up to `end`.
fn locate(first: u32, end: u32, index: u32) -> Offsets {
    var offsets = Offsets(U(0u), 0u);
    var rest = index;
    for (var axis = end; axis > first; axis--) {
        let described = p.axes[axis - 1u];
        var position = rest;
        if (axis > first + 1u) {
            rest /= described.length;
            position -= rest * described.length;
        }
        offsets.inputs += position * described.strides;
        offsets.out += position * described.out_stride;
    }
    return offsets;
}

#if SUBGROUPS var<private> subgroup_width: u32;

// A dimension holds only 65,535 workgroups, so large dispatches are folded into two.
@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
    #if SUBGROUPS @builtin(subgroup_size) width: u32,
) {
    #if SUBGROUPS subgroup_width = width;
    let group = id.y * grid.x + id.x;
    if (group < p.groups) {
        run(group, thread);
    }
}
