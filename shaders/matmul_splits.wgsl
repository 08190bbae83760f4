// Adds up the parts of a split sum, in order.

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let per_row = ceil_div(p.b_length, 4u);
    let column = index % per_row * 4u;
    let row = index / per_row % p.a_length;
    let batch = index / per_row / p.a_length;
    if (batch >= p.batches) {
        return;
    }
    var total = F(0.0);
    for (var split = 0u; split < p.splits; split++) {
        total += parts_gather(((batch * p.splits + split) * p.a_length + row) * p.b_length + column, 1u, p.b_length - column);
    }
    finish(batch, row, column, total);
}
