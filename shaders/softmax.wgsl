// Softmax in three passes: the row's largest value, the sum of the weights, and the shares.

fn run(row: u32, thread: u32) {
    let start = start_of(row);
    let hidden = negate(infinity());
    var top = hidden;
    for (var column = thread * 4u; column < p.width; column += STEP) {
        top = combine(top, values_at(start, column, hidden), true);
    }
    top = row_max(thread, top);

    var total = F(0.0);
    for (var column = thread * 4u; column < p.width; column += STEP) {
        total += weigh(values_at(start, column, hidden), top);
    }
    let factor = share_factor(row_sum(thread, total));

    for (var column = thread * 4u; column < p.width; column += STEP) {
        store(row * p.width + column, 1u, p.width - column, weigh(values_at(start, column, hidden), top) * factor);
    }
}
