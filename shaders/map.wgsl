// Elementwise operations, casts and copies: four neighbours along the last axis for each invocation.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if (index >= p.quads) {
        return;
    }
    let last = p.axes[p.rank - 1u];
    let per_row = ceil_div(last.length, 4u);
    var row = 0u;
    if (p.rank > 1u) {
        row = index / per_row;
    }
    let column = (index - row * per_row) * 4u;
    let count = last.length - column;
    let offsets = locate(0u, p.rank - 1u, row);
    let at = offsets.inputs + column * last.strides;
    let result = formula(
        #for i OPERANDS x{i}_gather(p.x{i}_offset + at[{i}], last.strides[{i}], count),
    );
    store(offsets.out + column * last.out_stride, last.out_stride, count, result);
}
