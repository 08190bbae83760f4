// What every kernel starts with. A kernel declares `Parameters` and defines `run`. It reads its sizes from `p`, so
// that a new size compiles nothing. src/gpu/template.rs describes the directives.

// An axis's stride in each of four inputs, its length, and its stride in the output.
struct Axis { strides: U, length: u32, out_stride: u32 }

// The first member of every kernel's parameters.
struct Call {
    // The workgroups that this dispatch runs. A long kernel is spread over several.
    first_group: u32,
    end_group: u32,
    rank: u32,
    out_offset: u32,
    // The bits of the output's largest value, and of the largest magnitude that is clamped to it.
    out_limit: u32,
    out_reach: u32,
    // Each input's offset, the stride of its last axis, and that of the one before.
    inputs: array<U, MAX_INPUTS>,
    axes: array<Axis, MAX_AXES>,
}

@group(0) @binding(0) var<uniform> p: Parameters;

struct Offsets { inputs: U, out: u32 }

// The offsets of the element with this row-major index within the axes from `first` up to `end`.
fn locate(first: u32, end: u32, index: u32) -> Offsets {
    var offsets = Offsets(U(0u), 0u);
    var rest = index;
    for (var axis = end; axis > first; axis--) {
        let described = p.call.axes[axis - 1u];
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

// A dimension holds only 65,535 workgroups, so large dispatches are folded into two.
@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = p.call.first_group + id.y * grid.x + id.x;
    if (group < p.call.end_group) {
        run(group, thread);
    }
}
