// Copies the listed rows of a table.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let per_row = ceil_div(p.width, 4u);
    if (index >= per_row * p.count) {
        return;
    }
    let row = index / per_row;
    let column = index % per_row * 4u;
    let start = p.table_offset + u32(rows_bits(row)) * p.row_stride;
    var values: F;
    if (p.rank == 1u) {
        let stride = p.axes[0].strides.x;
        values = table_gather(start + column * stride, stride, p.width - column);
    } else {
        let columns = min(column + LANES, U(p.width - 1u));
        values = table_pick(start + U(
            #for i FOUR locate(0u, p.rank, columns[{i}]).inputs.x,
        ));
    }
    store(row * p.width + column, 1u, p.width - column, values);
}
