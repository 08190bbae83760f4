// The primitives of math.wgsl. WGSL may flush subnormals and assume that NaN never occurs, so whatever must
// be exact works on the bits.

alias F = vec4<f32>;
alias I = vec4<i32>;
alias U = vec4<u32>;

fn splat(x: f32) -> F { return F(x); }
fn ints(x: i32) -> I { return I(x); }
fn bits(x: F) -> I { return bitcast<I>(x); }
fn from_bits(x: I) -> F { return bitcast<F>(x); }
fn to_float(x: I) -> F { return F(x); }
fn shift_left(x: I, by: u32) -> I { return x << U(by); }
fn shift_right(x: I, by: u32) -> I { return x >> U(by); }
fn mask_of(condition: vec4<bool>) -> I { return select(I(0), I(-1), condition); }
fn above(a: I, b: I) -> I { return mask_of(a > b); }
fn pick(mask: I, a: F, b: F) -> F { return from_bits(select(bits(b), bits(a), mask != I(0))); }

// The same value, through a zero that the compiler cannot see, so that it regroups no arithmetic across it.
fn sealed(x: F) -> F { return from_bits(bits(x) | I(i32(p.call.end_group >> 31u))); }

// WGSL's `min` and `max` may drop a NaN.
fn clip_above(x: F, limit: F) -> F { return pick(is_nan(x), x, min(x, limit)); }
fn clip_below(x: F, limit: F) -> F { return pick(is_nan(x), x, max(x, limit)); }

fn are_numbers(a: F, b: F) -> I { return invert(is_nan(a) | is_nan(b)); }
fn below(a: F, b: F) -> I { return mask_of(ordinal(a) < ordinal(b)) & are_numbers(a, b); }
fn at_most(a: F, b: F) -> I { return mask_of(ordinal(a) <= ordinal(b)) & are_numbers(a, b); }
fn equal(a: F, b: F) -> I { return mask_of(ordinal(a) == ordinal(b)) & are_numbers(a, b); }

const LANES = U(0u, 1u, 2u, 3u);

// The first `count` lanes of x, and `rest` in the others.
fn first_lanes(x: F, count: u32, rest: F) -> F { return pick(mask_of(LANES < U(count)), x, rest); }
fn lane_sum(x: F) -> f32 { return (x.x + x.y) + (x.z + x.w); }
fn ceil_div(a: u32, b: u32) -> u32 { return (a + b - 1u) / b; }

// What turns softmax weights with this sum into shares of 1. A row with no weight at all stays zero.
fn share_factor(sum: F) -> F { return zero_where(equal(sum, F(0.0)), 1.0 / sum); }
fn share_of(total: F, sum: F) -> F { return zero_where(equal(sum, F(0.0)), total * share_factor(sum)); }

// WGSL's division is specified only for divisors up to 2^126, so larger ones are scaled down with their dividends.
fn divide(a: F, b: F) -> F {
    let large = above(magnitude(b), I(0x7d000000)) & is_finite(b) & is_finite(a) & above(magnitude(a), I(0x02800000));
    let step = large & I(0x02000000);
    return from_bits(bits(a) - step) / from_bits(bits(b) - step);
}

// Small whole exponents are multiplied out, so that a square is exact.
fn positive_power(base: F, y: F) -> F {
    let count = I(min(abs(y), F(16.0)));
    var product = F(1.0);
    var square = base;
    for (var bit = 1; bit <= 16; bit *= 2) {
        product = select(product, product * square, (count & I(bit)) != I(0));
        square *= square;
    }
    let by_logarithm = exp_of(y * log_of(base));
    let is_moderate = below(F(1e-37), by_logarithm) & below(by_logarithm, F(1e37));
    return pick(equal(F(count), abs(y)) & (is_moderate | invert(is_signed(y))), select(product, 1.0 / product, y < F(0.0)), by_logarithm);
}

fn high_product(a: U, b: U) -> U {
    let low = U(0xffffu);
    let by = U(16u);
    let middle = (a >> by) * (b & low) + (((a & low) * (b & low)) >> by);
    return (a >> by) * (b >> by) + (middle >> by) + (((a & low) * (b >> by) + (middle & low)) >> by);
}

// 32 bits of 1 / pi from bit `start` on.
fn inverse_pi_window(start: U) -> U {
    var words = INVERSE_PI_BITS;
    let at = start / 32u;
    let high = U(words[at.x], words[at.y], words[at.z], words[at.w]);
    let low = U(words[at.x + 1u], words[at.y + 1u], words[at.z + 1u], words[at.w + 1u]);
    return (high << (start % 32u)) | ((low >> U(1u)) >> (31u - start % 32u));
}

// An angle within pi / 2 of zero whose sine is that of x + quarters * pi / 2. WGSL's own sine is specified only
// near zero, so this is Payne and Hanek's reduction in integers.
fn reduce_angle(x: F, quarters: u32) -> F {
    let size = U(magnitude(x));
    let start = clamp(size >> U(23u), U(119u), U(254u)) - 119u;
    let significand = (size & U(0x7fffffu)) | U(0x800000u);
    let middle = inverse_pi_window(start + 32u);
    // |x| as a fraction of a whole turn, in 64 bits.
    let part = significand * middle;
    let low = part + high_product(significand, inverse_pi_window(start + 64u));
    let high = significand * inverse_pi_window(start) + high_product(significand, middle) + U(low < part) + (quarters << 30u);
    // The same as a signed fraction of half a turn, whose magnitude is converted so that no digits cancel.
    let upper = bitcast<I>((high << U(1u)) | (low >> U(31u)));
    let negative = upper >> U(31u);
    let fraction = F(upper ^ negative) + F((low << U(1u)) ^ bitcast<U>(negative)) * 2.3283064e-10;
    let flips = negative ^ bitcast<I>(high + 0x40000000u) ^ select(I(0), bits(x), quarters == 0u);
    let far = with_sign_of(fraction * 7.314590e-10, from_bits(flips));
    let near = select(1.5707964 - abs(x), x, quarters == 0u);
    return pick(is_finite(x), pick(below(absolute(x), F(0.5)), near, far), not_a_number());
}
