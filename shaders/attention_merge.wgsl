// Joins the splits of the keys, in order. For each row and split, `x` holds a quad with the largest score and the sum
// of the weights, and then the weighted sum of the values.

struct Parameters {
    call: Call,
    rows: u32,
    value_dim: u32,
    quads_per_row: u32,
    splits: u32,
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let row = index / p.quads_per_row;
    if (row >= p.rows) {
        return;
    }
    let column = (index - row * p.quads_per_row) * 4u;
    let stride = (p.quads_per_row + 1u) * 4u;
    let start = row * p.splits * stride;
    var top = negate(infinity());
    for (var split = 0u; split < p.splits; split++) {
        top = maximum(top, x_quad(start + split * stride).xxxx);
    }
    var weight_sum = F(0.0);
    var total = F(0.0);
    for (var split = 0u; split < p.splits; split++) {
        let summary = x_quad(start + split * stride);
        let fade = weigh(summary.xxxx, top);
        weight_sum += summary.y * fade;
        total += x_quad(start + split * stride + 4u + column) * fade;
    }
    store(row * p.value_dim + column, 1u, p.value_dim - column, share_of(total, weight_sum));
}
