// Rounds and writes results. `write` takes the bit patterns of up to four elements.

#if OUT_IN_QUADS
    // Every write is of four aligned elements.
    #if OUT_FLOAT32
        @group(0) @binding(1) var<storage, read_write> out_data: array<U>;
        fn write(at: u32, stride: u32, count: u32, patterns: U) { out_data[at / 4u] = patterns; }
    #else
        @group(0) @binding(1) var<storage, read_write> out_data: array<vec2<u32>>;
        fn write(at: u32, stride: u32, count: u32, patterns: U) { out_data[at / 4u] = patterns.xz | (patterns.yw << vec2(16u)); }
    #endif
#elif OUT_FLOAT32
    @group(0) @binding(1) var<storage, read_write> out_data: array<u32>;

    fn write(at: u32, stride: u32, count: u32, patterns: U) {
        #for i 4 if ({i}u < count) { out_data[at + {i}u * stride] = patterns[{i}]; }
    }
#else
    // Two invocations may share a word of halves, so those are written atomically.
    @group(0) @binding(1) var<storage, read_write> out_data: array<atomic<u32>>;

    fn write_one(at: u32, pattern: u32) {
        atomicAnd(&out_data[at / 2u], 0xffff0000u >> (at % 2u * 16u));
        atomicOr(&out_data[at / 2u], pattern << (at % 2u * 16u));
    }

    fn write_two(at: u32, stride: u32, count: u32, patterns: vec2<u32>) {
        if (count > 1u && stride == 1u && at % 2u == 0u) {
            atomicStore(&out_data[at / 2u], patterns.x | (patterns.y << 16u));
            return;
        }
        write_one(at, patterns.x);
        if (count > 1u) {
            write_one(at + stride, patterns.y);
        }
    }

    fn write(at: u32, stride: u32, count: u32, patterns: U) {
        write_two(at, stride, count, patterns.xy);
        if (count > 2u) {
            write_two(at + 2u * stride, stride, count - 2u, patterns.zw);
        }
    }
#endif

// Writes up to four values from `offset` into the output on.
fn store(offset: u32, stride: u32, count: u32, values: F) {
    let clamped = saturate_to(values, I(i32(p.call.out_limit)), I(i32(p.call.out_reach)));
    #if OUT_FLOAT32
        let patterns = bitcast<U>(clamped);
    #elif OUT_FLOAT16
        let patterns = narrow_float16(clamped);
    #elif OUT_BFLOAT16
        let patterns = narrow_bfloat16(clamped);
    #endif
    write(p.call.out_offset + offset, stride, count, patterns);
}
