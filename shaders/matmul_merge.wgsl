// Adds up the splits of K, in order.

struct Parameters {
    call: Call,
    a_length: u32,
    b_length: u32,
    quads_per_row: u32,
    batches: u32,
    splits: u32,
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let column = index % p.quads_per_row * 4u;
    let row = index / p.quads_per_row % p.a_length;
    let batch = index / p.quads_per_row / p.a_length;
    if (batch >= p.batches) {
        return;
    }
    var total = F(0.0);
    for (var split = 0u; split < p.splits; split++) {
        total += x_in_row(((batch * p.splits + split) * p.a_length + row) * p.b_length, column, p.b_length);
    }
    epilogue(batch, row, column, total);
}
