// Elementary functions on four float32 lanes (F), with four int32 lanes (I) for bits and masks.
//
// This file is both WGSL and Rust: the shaders paste it in and src/cpu/math includes it. Keep to `fn`,
// `let`, `return`, operators, and the primitives that lanes.wgsl and src/cpu both supply.
// `clip_above` and `clip_below` pass on a NaN that they clip. A shader compiler may reorder a sum, so a
// part that must be added up first is `sealed`. Polynomials are minimax fits for relative error, with terms
// paired so that few operations wait for each other. The shaders leave out the lines with Rust's attributes.

fn infinity() -> F { return from_bits(ints(0x7f800000)); }
fn not_a_number() -> F { return from_bits(ints(0x7fc00000)); }
fn magnitude(x: F) -> I { return bits(x) & ints(0x7fffffff); }
fn sign_bit(x: F) -> I { return bits(x) & ints(-2147483647 - 1); }
fn absolute(x: F) -> F { return from_bits(magnitude(x)); }
fn negate(x: F) -> F { return from_bits(bits(x) ^ ints(-2147483647 - 1)); }
fn with_sign_of(x: F, source: F) -> F { return from_bits(magnitude(x) | sign_bit(source)); }

fn is_nan(x: F) -> I { return above(magnitude(x), ints(0x7f800000)); }
fn is_infinite(x: F) -> I { return equal(absolute(x), infinity()); }
fn is_finite(x: F) -> I { return above(ints(0x7f800000), magnitude(x)); }
fn is_signed(x: F) -> I { return shift_right(bits(x), 31); }
fn invert(mask: I) -> I { return mask ^ ints(-1); }
fn truth(mask: I) -> F { return from_bits(mask & ints(0x3f800000)); }
fn zero_where(mask: I, x: F) -> F { return from_bits(bits(x) & invert(mask)); }
fn unless_nan(x: F, other: F) -> F { return pick(is_nan(x), other, x); }

// Both pass NaN on, and order -0 below +0.
fn minimum(a: F, b: F) -> F {
    return from_bits(bits(pick(is_nan(a) | below(a, b), a, b)) | (equal(a, b) & bits(a)));
}
fn maximum(a: F, b: F) -> F {
    return from_bits(bits(pick(is_nan(a) | below(b, a), a, b)) & (invert(equal(a, b)) | bits(a)));
}

// Clamps magnitudes up to the bits `reach` to `limit`: a reach of infinity takes in the infinities.
fn saturate_to(x: F, limit: I, reach: I) -> F {
    let beyond = above(magnitude(x), limit) & invert(above(magnitude(x), reach));
    return pick(beyond, from_bits(limit | sign_bit(x)), x);
}

// The nearest whole numbers, for magnitudes below 2^22.
fn to_int(x: F) -> I { return bits(x + 12582912.0) - ints(0x4b400000); }
fn power_of_two(exponent: I) -> F { return from_bits(shift_left(exponent + ints(127), 23)); }

// e^(x + extra - n ln 2) - 1, where n is the whole number nearest to (x + extra) / ln 2.
#[inline(always)]
fn expm1_reduced(x: F, extra: F, n: F) -> F {
    let r = sealed(x - n * 0.693359375) + (n * 2.1219444e-4 + extra);
    let z = r * r;
    return r + z * ((0.5 + r * 0.16666538) + z * ((0.04166626 + r * 0.008367237) + z * 0.0013948175));
}

// x * 2^n, in two steps so that n may reach the subnormals.
fn scale_by(x: F, n: F) -> F {
    let half = shift_right(to_int(n), 1);
    return x * power_of_two(half) * power_of_two(to_int(n) - half);
}

#[inline(always)]
fn exp_of(x: F) -> F {
    // Lanes that underflow compute e^0 instead, because subnormal products are slow on some processors.
    let vanishes = below(x, splat(-104.0));
    let clamped = clip_above(zero_where(vanishes, x), splat(89.0));
    let n = round(clamped * 1.442695);
    return zero_where(vanishes, scale_by(expm1_reduced(clamped, splat(0.0), n) + 1.0, n));
}

// e^(factor * a * a + extra), for an exponent down to -170. The square is taken in two parts, the first of
// them exact, since its rounding error would grow a hundredfold.
#[inline(always)]
fn gaussian(a: F, factor: f32, extra: f32) -> F {
    let high = from_bits(bits(a) & ints(-4096));
    let n = round(a * a * (factor * 1.442695) + extra * 1.442695);
    return scale_by(expm1_reduced(high * high * factor, (a - high) * (a + high) * factor + extra, n) + 1.0, n);
}

#[inline(always)]
fn expm1(x: F) -> F {
    let clamped = clip_above(clip_below(x, splat(-20.0)), splat(89.0));
    let n = round(clamped * 1.442695);
    let reduced = expm1_reduced(clamped, splat(0.0), n);
    let half_scale = power_of_two(to_int(n) - ints(1));
    let scaled = (half_scale * reduced + (half_scale - 0.5)) * 2.0;
    return with_sign_of(pick(equal(n, splat(0.0)), reduced, scaled), x);
}

// A positive x is mantissa(x) * 2^exponent(x), with the mantissa between 1/sqrt(2) and sqrt(2).
fn is_subnormal(x: F) -> I { return above(ints(0x00800000), bits(x)); }
fn centred_bits(x: F) -> I { return bits(pick(is_subnormal(x), to_float(bits(x)), x)) - ints(0x3f3504f3); }
fn exponent(x: F) -> F { return to_float(shift_right(centred_bits(x), 23) - (is_subnormal(x) & ints(149))); }
fn mantissa(x: F) -> F { return from_bits((centred_bits(x) & ints(0x007fffff)) + ints(0x3f3504f3)); }

// ln(1 + f) for 1 + f in a mantissa's range, as 2 atanh(s).
#[inline(always)]
fn log1p_small(f: F) -> F {
    let s = f / (f + 2.0);
    let z = s * s;
    return f - s * (f - z * (0.6666667 + z * (0.4 + z * (0.2857143 + z * 0.22222222))));
}

#[inline(always)]
fn log_of(x: F) -> F {
    let regular = exponent(x) * 0.6931472 + log1p_small(mantissa(x) - 1.0);
    let not_positive = pick(equal(x, splat(0.0)), negate(infinity()), not_a_number());
    return pick(at_most(x, splat(0.0)), not_positive, pick(is_finite(x), regular, x));
}

fn log1p(x: F) -> F {
    return pick(below(splat(-0.29), x) & below(x, splat(0.41)), log1p_small(x), log_of(x + 1.0));
}

// The special cases of IEEE 754's pow, around the power of a finite, positive base.
fn power(x: F, y: F) -> F {
    let base = absolute(x);
    let one = splat(1.0);
    let extreme = equal(base, splat(0.0)) | is_infinite(base) | is_infinite(y);
    let limit = zero_where(below(one, base) ^ below(splat(0.0), y), infinity());
    let size = pick(equal(base, one), one, pick(extreme, limit, positive_power(base, y)));
    let whole = equal(round(y), y);
    let odd = whole & invert(equal(round(y * 0.5), y * 0.5));
    let no_root = below(x, splat(0.0)) & is_finite(x) & invert(whole);
    let result = pick(is_nan(x) | is_nan(y) | no_root, not_a_number(), from_bits(bits(size) | (odd & sign_bit(x))));
    return pick(equal(y, splat(0.0)) | equal(x, one), one, result);
}

// For |r| up to pi / 2, next to which it is exactly 1.
#[inline(always)]
fn sine(r: F) -> F {
    let z = r * r;
    let series = -0.16666667 + z * (0.008333331 + z * (-0.00019840889 + z * (2.752635e-6 + z * -2.390421e-8)));
    let size = pick(below(splat(1.5706), absolute(r)), splat(1.0), clip_above(absolute(r + r * z * series), splat(1.0)));
    return with_sign_of(size, r);
}

#[inline(always)]
fn tanh_of(x: F) -> F {
    let t = expm1(clip_above(absolute(x), splat(10.0)) * 2.0);
    return with_sign_of(t / (t + 2.0), x);
}

// erfc(z) * e^(z * z), for z from 0 to 10.6.
#[inline(always)]
fn scaled_erfc(z: F) -> F {
    let t = 2.0 / (z + 2.0);
    let u = t * t;
    let low = (0.28208545 + t * 0.28239235) + u * (0.2429799 + t * 0.20317616);
    let high = (-0.027780047 + t * 0.27973995) + u * ((-0.48865956 + t * 0.28527874) + u * -0.05921298);
    return t * (low + u * u * high);
}

fn erf(x: F) -> F {
    let a = clip_above(absolute(x), splat(4.0));
    let z = a * a;
    let high = -0.026853813 + z * (0.0051883277 + z * (-0.00080101937 + z * 7.853861e-5));
    let near = a * (1.1283791 + z * (-0.37612626 + z * (0.112835854 + z * high)));
    let far = 1.0 - scaled_erfc(a) * gaussian(a, -1.0, 0.0);
    return with_sign_of(pick(below(a, splat(1.0)), near, far), x);
}

fn erf_derivative(x: F) -> F {
    let a = clip_above(absolute(x), splat(11.0));
    // The constant factor goes into the exponent, where it keeps the smallest normal results from underflowing.
    return gaussian(a, -1.0, 0.12078224);
}

fn sigmoid(x: F) -> F {
    let e = exp_of(negate(absolute(x)));
    return pick(is_signed(x), e, splat(1.0)) / (e + 1.0);
}

fn relu(x: F) -> F { return zero_where(at_most(x, splat(0.0)), x); }

// Through the normal distribution's tail, so that small negative results keep their digits.
fn gelu(x: F) -> F {
    let a = clip_above(absolute(x), splat(15.0));
    // The lower bound makes it exactly a half at zero.
    let scaled_tail = clip_below(scaled_erfc(a * 0.70710677) * 0.5, 0.5 - a);
    let decay = gaussian(a, -0.5, 0.0);
    return pick(is_signed(x), negate(a * scaled_tail * decay), x * (1.0 - scaled_tail * decay));
}

// e^-|x| is taken as a square, since it underflows before its product with x does.
#[inline(always)]
fn silu(x: F) -> F {
    let root = exp_of(absolute(x) * -0.5);
    let product = clip_below(x, splat(-210.0)) * root;
    return pick(is_signed(x), with_sign_of(absolute(product) * root, x), x) / (root * root + 1.0);
}

// The tanh form is x * sigmoid(slope * x), which `silu` keeps from underflowing early.
fn gelu_tanh(x: F) -> F {
    let a = clip_above(clip_below(x, splat(-11.0)), splat(11.0));
    let slope = 1.5957692 + a * a * 0.071354816;
    return pick(below(splat(10.0), x), x, silu(a * slope) / slope);
}

// Squeezes scores into the range from -cap to cap.
fn soft_cap(score: F, cap: F) -> F { return cap * tanh_of(score / cap); }

// The softmax weight of a score, given its row's largest. A score of -Infinity weighs 0 even if all are.
fn weigh(score: F, largest: F) -> F {
    return zero_where(equal(score, negate(infinity())), exp_of(score - largest));
}

// A mask of -Infinity hides its score, whatever that is.
fn apply_mask(score: F, mask: F) -> F { return pick(equal(mask, negate(infinity())), mask, score + mask); }

// Integers that order as the floats do, with the zeros equal; for a rank key NaN is above all.
fn ordinal(x: F) -> I { return (magnitude(x) ^ is_signed(x)) - is_signed(x); }
fn rank_key(x: F) -> I { return bits(pick(is_nan(x), not_a_number(), from_bits(ordinal(x)))); }

// Quantising a block whose largest magnitude is `top`. This power of two brings that near 1, where squares are safe.
fn block_unit(top: F) -> F {
    let normal = clip_below(clip_above(top, splat(8.5070592e37)), splat(1.1754944e-38));
    return from_bits(ints(0x7f000000) - (bits(normal) & ints(0x7f800000)));
}

// No integer exceeds `largest`. Given the sum of the squares in that unit, the integers' Euclidean length also stays
// under 2^15.5, so that no sum of products of two blocks leaves 32 bits. A block that is not finite gets NaN.
fn block_scale(top: F, squares: F, largest: F) -> F {
    let by_length = sealed(sqrt(squares) / 46330.0) / block_unit(top);
    let scale = clip_below(clip_below(top / largest, by_length), splat(1.1754944e-38));
    return pick(is_finite(top), zero_where(equal(top, splat(0.0)), scale), not_a_number());
}

fn block_factor(scale: F) -> F { return pick(below(splat(0.0), scale), 1.0 / scale, splat(0.0)); }

// Beside a NaN scale the integers don't matter.
fn block_integers(x: F, factor: F) -> I { return to_int(x * factor); }

// Rounding may take a value next to the largest float32 just beyond it.
fn block_values(integers: F, scale: F) -> F { return saturate_to(integers * scale, ints(0x7f7fffff), ints(0x7f800000)); }
