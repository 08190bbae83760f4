// Rotates four columns of a row for each invocation. The axes are all of x's.

struct Parameters {
    call: Call,
    quads: u32,
    quads_per_row: u32,
    tokens: u32,
    rotated: u32,
    interleaved: u32,
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if (index >= p.quads) {
        return;
    }
    let last = p.call.axes[p.call.rank - 1u];
    let row = index / p.quads_per_row;
    let column = (index - row * p.quads_per_row) * 4u;
    let offsets = locate(0u, p.call.rank - 1u, row);
    var values = x_in_row(offsets.inputs.x, column, last.length);
    if (column < p.rotated) {
        values = rotate(row % p.tokens, column, values, x_pick(offsets.inputs.x + partners_of(column) * x_stride()));
    }
    store(offsets.out + column * last.out_stride, last.out_stride, last.length - column, values);
}
