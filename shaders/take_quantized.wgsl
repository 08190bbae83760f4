// Copies the listed rows of a quantised table.

struct Parameters {
    call: Call,
    count: u32,
    width: u32,
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let per_row = ceil_div(p.width, 4u);
    let row = index / per_row;
    let column = index % per_row * 4u;
    if (row < p.count) {
        store(row * p.width + column, 1u, p.width - column, x_four(u32(rows_bits(row)), column));
    }
}
