// Conversions in integer arithmetic, because WGSL fixes no rounding for its own. They give the CPU's bits.

// Four halves, each in the upper part of its lane.
fn spread_halves(words: vec2<i32>) -> I { return (words.xxyy << U(16u, 0u, 16u, 0u)) & I(-65536); }

fn widen_float16(upper: I) -> I {
    let size = (upper & I(0x7fff0000)) >> U(3u);
    let normal = size + select(I(112 << 23), I(224 << 23), size >= I(31 << 23));
    let subnormal = bits(F(size >> U(13u)) * 5.9604645e-8);
    return select(normal, subnormal, size < I(1 << 23)) | (upper & I(-2147483647 - 1));
}

// x / 2^by, rounded to nearest even.
fn round_off(x: U, by: U) -> U { return (x + ((U(1u) << (by - 1u)) - 1u) + ((x >> by) & U(1u))) >> by; }

// A NaN keeps the top of its payload, and turns quiet if none of that is set.
fn finish_half(x: F, rounded: U, payload: U, fraction: u32) -> U {
    let nan = payload | select(U(0u), U((fraction + 1u) / 2u), (payload & U(fraction)) == U(0u));
    return select(rounded, nan, is_nan(x) != I(0)) | (bitcast<U>(sign_bit(x)) >> U(16u));
}

fn narrow_bfloat16(x: F) -> U {
    let size = U(magnitude(x));
    return finish_half(x, round_off(size, U(16u)), size >> U(16u), 0x7fu);
}

fn narrow_float16(x: F) -> U {
    let size = U(magnitude(x));
    let normal = min(round_off(size - (112u << 23u), U(13u)), U(0x7c00u));
    let subnormal = round_off((size & U(0x7fffffu)) | U(0x800000u), 126u - clamp(size >> U(23u), U(101u), U(112u)));
    return finish_half(x, select(normal, subnormal, size < U(113u << 23u)), (size >> U(13u)) & U(0x7fffu), 0x3ffu);
}
