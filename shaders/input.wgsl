// Reads the input whose name replaces the dollar sign, as float32. Positions count elements from the view's start.

#if FLOAT32
    @group(0) @binding($_BINDING) var<storage, read> $_data: array<I>;
#elif NATIVE_FLOAT16
    @group(0) @binding($_BINDING) var<storage, read> $_data: array<vec4<f16>>;
#elif !NUMBER
    @group(0) @binding($_BINDING) var<storage, read> $_data: array<vec2<i32>>;
#endif

fn $_offset() -> u32 { return p.call.inputs[$_INDEX].x; }
fn $_stride() -> u32 { return p.call.inputs[$_INDEX].y; }
fn $_row_stride() -> u32 { return p.call.inputs[$_INDEX].z; }

// The bits of the aligned four values of the buffer, among which is the one at `at`.
fn $_quad_bits(at: u32) -> I {
    #if NUMBER
        return bitcast<I>(U($_offset()));
    #else
        let stored = $_data[($_offset() + at) / 4u];
    #endif
    #if FLOAT32
        return stored;
    #elif BFLOAT16
        return spread_halves(stored);
    #elif FLOAT16
        return widen_float16(spread_halves(stored));
    #elif UNPACKED_FLOAT16
        return bits(F(unpack2x16float(bitcast<u32>(stored.x)), unpack2x16float(bitcast<u32>(stored.y))));
    #elif NATIVE_FLOAT16
        return bits(F(stored));
    #endif
}

fn $_quad(at: u32) -> F { return from_bits($_quad_bits(at)); }

fn $_bits(at: u32) -> i32 {
    let quad = $_quad_bits(at);
    let lane = $_offset() + at;
    let pair = select(quad.xy, quad.zw, (lane & 2u) != 0u);
    return select(pair.x, pair.y, (lane & 1u) != 0u);
}

fn $_pick(at: U) -> F { return from_bits(I($_bits(at.x), $_bits(at.y), $_bits(at.z), $_bits(at.w))); }

// Up to four elements from `at` on. Lanes from `count` on hold anything.
fn $_gather(at: u32, stride: u32, count: u32) -> F {
    if (stride == 1u && ($_offset() + at) % 4u == 0u) {
        return $_quad(at);
    }
    return $_pick(at + min(LANES, U(count - 1u)) * stride);
}

// The same along the last axis, in a row of this width that begins at `start`.
fn $_in_row(start: u32, column: u32, width: u32) -> F { return $_gather(start + column * $_stride(), $_stride(), width - column); }
