// Copies the listed rows of a table. The axes are those of one row.

struct Parameters {
    call: Call,
    count: u32,
    width: u32,
    row_stride: u32,
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let per_row = ceil_div(p.width, 4u);
    if (index >= per_row * p.count) {
        return;
    }
    let row = index / per_row;
    let column = index % per_row * 4u;
    let start = u32(rows_bits(row)) * p.row_stride;
    var values: F;
    if (p.call.rank == 1u) {
        let stride = p.call.axes[0].strides.x;
        values = x_gather(start + column * stride, stride, p.width - column);
    } else {
        let columns = min(column + LANES, U(p.width - 1u));
        values = x_pick(start + U(
            #for i 4 locate(0u, p.call.rank, columns[{i}]).inputs.x,
        ));
    }
    store(row * p.width + column, 1u, p.width - column, values);
}
