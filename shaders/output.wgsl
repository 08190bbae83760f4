// Rounds and writes results. With QUADS every write is four aligned elements. Without, two invocations may
// share a word of halves, so those are written atomically.

#if QUADS #if OUT_FLOAT32 alias Stored = U;
#if QUADS #unless OUT_FLOAT32 alias Stored = vec2<u32>;
#unless QUADS #if OUT_FLOAT32 alias Stored = u32;
#unless QUADS #unless OUT_FLOAT32 alias Stored = atomic<u32>;
@group(0) @binding(1) var<storage, read_write> out_data: array<Stored>;

fn store_one(at: u32, pattern: u32) {
    #unless QUADS #if OUT_FLOAT32 out_data[at] = pattern;
    #unless QUADS #unless OUT_FLOAT32 atomicAnd(&out_data[at / 2u], 0xffff0000u >> (at % 2u * 16u));
    #unless QUADS #unless OUT_FLOAT32 atomicOr(&out_data[at / 2u], pattern << (at % 2u * 16u));
}

fn store_two(at: u32, stride: u32, count: u32, patterns: vec2<u32>) {
    #unless QUADS #unless OUT_FLOAT32 if (count > 1u && stride == 1u && at % 2u == 0u) { atomicStore(&out_data[at / 2u], patterns.x | (patterns.y << 16u)); return; }
    store_one(at, patterns.x);
    if (count > 1u) {
        store_one(at + stride, patterns.y);
    }
}

// Writes up to four values from `offset` into the output on.
fn store(offset: u32, stride: u32, count: u32, values: F) {
    let at = p.out_offset + offset;
    let clamped = saturate_to(values, I(i32(p.out_limit)), I(i32(p.out_reach)));
    #if OUT_FLOAT32 let patterns = bitcast<U>(clamped);
    #if OUT_FLOAT16 let patterns = narrow_float16(clamped);
    #if OUT_BFLOAT16 let patterns = narrow_bfloat16(clamped);
    #if QUADS #if OUT_FLOAT32 out_data[at / 4u] = patterns;
    #if QUADS #unless OUT_FLOAT32 out_data[at / 4u] = patterns.xz | (patterns.yw << vec2(16u));
    #unless QUADS store_two(at, stride, count, patterns.xy);
    #unless QUADS if (count > 2u) { store_two(at + 2u * stride, stride, count - 2u, patterns.zw); }
}
