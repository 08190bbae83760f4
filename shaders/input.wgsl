// Reads the input whose name replaces the dollar sign, as float32.

#if FLOAT32 alias $_Quad = I;
#if PACKED alias $_Quad = vec2<i32>;
#if NATIVE alias $_Quad = vec4<f16>;
#unless NUMBER @group(0) @binding($_BINDING) var<storage, read> $_data: array<$_Quad>;

// The bits of the four values from element 4 * index on.
fn $_quad_bits(index: u32) -> I {
    #if NUMBER return bitcast<I>(U(p.$_offset));
    #unless NUMBER let stored = $_data[index];
    #if FLOAT32 return stored;
    #if BFLOAT16 return spread_halves(stored);
    #if FLOAT16 return widen_float16(spread_halves(stored));
    #if UNPACK return bits(F(unpack2x16float(bitcast<u32>(stored.x)), unpack2x16float(bitcast<u32>(stored.y))));
    #if NATIVE return bits(F(stored));
}

fn $_quad(index: u32) -> F { return from_bits($_quad_bits(index)); }

fn $_bits(at: u32) -> i32 {
    let quad = $_quad_bits(at / 4u);
    let pair = select(quad.xy, quad.zw, (at & 2u) != 0u);
    return select(pair.x, pair.y, (at & 1u) != 0u);
}

fn $_pick(at: U) -> F { return from_bits(I($_bits(at.x), $_bits(at.y), $_bits(at.z), $_bits(at.w))); }

// Up to four elements from `at` on. Lanes from `count` on hold anything.
fn $_gather(at: u32, stride: u32, count: u32) -> F {
    if (stride == 1u && at % 4u == 0u) {
        return $_quad(at / 4u);
    }
    return $_pick(at + min(LANES, U(count - 1u)) * stride);
}
