// What the kernels with one workgroup for each row of `x` share. The axes are those that number the rows.

struct Parameters {
    call: Call,
    width: u32,
    eps: u32,
}

const STEP = THREADS * 4u;

fn start_of(row: u32) -> u32 { return locate(0u, p.call.rank, row).inputs.x; }

// Four values of a row, with `rest` beyond its end.
fn values_at(start: u32, column: u32, rest: F) -> F { return first_lanes(x_in_row(start, column, p.width), p.width - column, rest); }

fn row_sum(thread: u32, partial: F) -> F { return sum_all(thread, F(lane_sum(partial))); }

fn row_max(thread: u32, partial: F) -> F {
    let pairs = combine(partial, partial.zwxy, true);
    return max_all(thread, combine(pairs, pairs.yxwz, true));
}
