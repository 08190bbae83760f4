// Softmax and the two norms, with one workgroup for each row. `formula` is the maximum.

fn values_at(start: u32, column: u32, rest: F) -> F {
    return first_lanes(x_gather(start + column * p.stride, p.stride, p.width - column), p.width - column, rest);
}

fn row_sum(thread: u32, partial: F) -> F { return F(lane_sum(sum_all(thread, partial))); }

fn run(row: u32, thread: u32) {
    let start = p.x_offset + locate(0u, p.rank, row).inputs.x;
    let first = thread * 4u;
    let step = THREADS * 4u;
    let nothing = select(F(0.0), negate(infinity()), SOFTMAX == 1u);

    // The row's largest value for a softmax, its mean for a layer norm, and 0 for an RMS norm.
    var centre = nothing;
    if (SOFTMAX + CENTRED == 1u) {
        for (var column = first; column < p.width; column += step) {
            let x = values_at(start, column, nothing);
            centre = select(centre + x, formula(centre, x), SOFTMAX == 1u);
        }
        #if SOFTMAX centre = F(lane_max(combine_all(thread, THREADS, centre, true)));
        #if CENTRED centre = row_sum(thread, centre) / f32(p.width);
    }

    var total = F(0.0);
    var drift = F(0.0);
    for (var column = first; column < p.width; column += step) {
        #if SOFTMAX total += weigh(values_at(start, column, nothing), centre);
        #unless SOFTMAX let difference = values_at(start, column, centre) - centre;
        #unless SOFTMAX total += difference * difference;
        #if CENTRED drift += difference;
    }
    total = row_sum(thread, total);
    // The differences' own mean is what rounding took from the row's.
    #if CENTRED drift = row_sum(thread, drift) / f32(p.width);
    #if SOFTMAX let factor = share_factor(total);
    #unless SOFTMAX let factor = inverseSqrt(max(total / f32(p.width) - drift * drift, F(0.0)) + bitcast<f32>(p.eps));

    for (var column = first; column < p.width; column += step) {
        let count = p.width - column;
        #if SOFTMAX var y = weigh(values_at(start, column, nothing), centre) * factor;
        #unless SOFTMAX var y = (values_at(start, column, centre) - centre - drift) * factor;
        #unless SOFTMAX y *= weight_gather(p.weight_offset + column * p.weight_stride, p.weight_stride, count);
        #if CENTRED y += bias_gather(p.bias_offset + column * p.bias_stride, p.bias_stride, count);
        store(row * p.width + column, 1u, count, y);
    }
}
