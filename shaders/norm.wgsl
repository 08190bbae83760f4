// The layer norm, the RMS norm, and scaling to unit length. Float32 squares overflow from 1e19 on and vanish below
// 1e-19, so each row is first multiplied by a power of two that brings its largest value near 1.

fn scaled_at(start: u32, column: u32, scale: F) -> F { return sealed(values_at(start, column, F(0.0)) * scale); }

fn run(row: u32, thread: u32) {
    let start = start_of(row);
    let eps = bitcast<F>(U(p.eps));
    // Where eps outweighs the row, it sets the scale.
    var top = select(sqrt(eps), eps, UNIT_LENGTH == 1u);
    for (var column = thread * 4u; column < p.width; column += STEP) {
        top = combine(top, absolute(values_at(start, column, F(0.0))), true);
    }
    top = row_max(thread, top);
    let scale = power_of_two(127 - clamp(bits(top) >> U(23u), I(1), I(253)));

    var mean = F(0.0);
    #if CENTRED
        for (var column = thread * 4u; column < p.width; column += STEP) {
            mean += scaled_at(start, column, scale);
        }
        mean = row_sum(thread, mean) / f32(p.width);
    #endif

    var own_sums = vec2(0.0);
    for (var column = thread * 4u; column < p.width; column += STEP) {
        let difference = first_lanes(scaled_at(start, column, scale) - mean, p.width - column, F(0.0));
        own_sums += vec2(lane_sum(difference * difference), lane_sum(difference));
    }
    let sums = sum_all(thread, own_sums.xyxy);
    // The differences' own mean is what rounding took from the row's.
    let drift = select(F(0.0), sums.yyyy / f32(p.width), CENTRED == 1u);

    #if UNIT_LENGTH
        let divisor = clip_below(sqrt(sums.xxxx), eps * scale);
    #else
        // Scaling must not turn a positive eps into zero.
        let scaled_eps = max(sealed(eps * scale) * scale, select(F(0.0), F(1e-37), p.eps > 0u));
        let divisor = sqrt(clip_below(sums.xxxx / f32(p.width) - drift * drift, F(0.0)) + scaled_eps);
    #endif
    let factor = pick(is_nan(top) | equal(divisor, F(0.0)), not_a_number(), 1.0 / divisor);

    for (var column = thread * 4u; column < p.width; column += STEP) {
        var y = (sealed(scaled_at(start, column, scale) - mean) - drift) * factor;
        #if has_weight
            y *= weight_in_row(0u, column, p.width);
        #endif
        #if has_bias
            y += bias_in_row(0u, column, p.width);
        #endif
        store(row * p.width + column, 1u, p.width - column, y);
    }
}
