// Elementwise operations, casts and copies: four neighbours along the last axis for each invocation.

struct Parameters {
    call: Call,
    quads: u32,
    quads_per_row: u32,
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if (index >= p.quads) {
        return;
    }
    let last = p.call.axes[p.call.rank - 1u];
    var row = 0u;
    if (p.call.rank > 1u) {
        row = index / p.quads_per_row;
    }
    let column = (index - row * p.quads_per_row) * 4u;
    let count = last.length - column;
    let offsets = locate(0u, p.call.rank - 1u, row);
    let at = offsets.inputs + column * last.strides;
    let result = operation(
        a_gather(at.x, last.strides.x, count),
        #if has_b
            b_gather(at.y, last.strides.y, count),
        #endif
        #if has_c
            c_gather(at.z, last.strides.z, count),
        #endif
    );
    store(offsets.out + column * last.out_stride, last.out_stride, count, result);
}
