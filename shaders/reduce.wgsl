// One pass of a reduction: WIDTH invocations combine sixteen terms each into one part of an output. Passes repeat
// until one part is left, so the order is a fixed tree and a long sum does not drift. The axes are the output's, and
// then the reduced ones.

struct Parameters {
    call: Call,
    outputs: u32,
    terms: u32,
    parts: u32,
    kept: u32,
    identity: u32,
    divisor: u32,
    // Between passes each `extra` lies this far after its `value`: in the input, and in the output.
    extra_from: u32,
    extra_to: u32,
}

// A partial result may leave float32's range although the final one does not, so it has two parts.
struct Total { value: F, extra: F }

#if PRODUCT
    // value * 2^extra, with a normal value between 1 and 2 in magnitude.
    fn lift(x: F) -> Total {
        let exponent = ((magnitude(x) >> U(23u)) - 127) & is_finite(x) & above(magnitude(x), I(0x007fffff));
        return Total(from_bits(bits(x) - (exponent << U(23u))), F(exponent));
    }

    fn merge(a: Total, b: Total) -> Total {
        let product = lift(a.value * b.value);
        return Total(product.value, product.extra + a.extra + b.extra);
    }

    fn result_of(total: Total) -> F { return scale_by(total.value, clamp(total.extra, F(-200.0), F(200.0))); }
#elif EXTREME
    // A minimum is the negated maximum of the negated values. The extra is not used.
    fn facing_up(x: F) -> F { return from_bits(bits(x) ^ bitcast<I>(U(MINIMUM << 31u))); }
    fn lift(x: F) -> Total { return Total(facing_up(x), F(0.0)); }
    fn merge(a: Total, b: Total) -> Total { return Total(combine(a.value, b.value, true), F(0.0)); }
    fn result_of(total: Total) -> F { return facing_up(total.value); }
#else
    // value + extra * 2^64, where the extra takes the terms from 2^64 up.
    const LARGE = 18446744073709551616.0;

    fn lift(x: F) -> Total {
        let is_small = above(bits(F(LARGE)), magnitude(x));
        return Total(zero_where(invert(is_small), x), zero_where(is_small, x / LARGE));
    }

    fn merge(a: Total, b: Total) -> Total { return Total(a.value + b.value, a.extra + b.extra); }

    fn result_of(total: Total) -> F {
        var parts = total;
        if (p.divisor > 1u) {
            parts = Total(total.value / f32(p.divisor), total.extra / f32(p.divisor));
        }
        return parts.value + sealed(parts.extra) * LARGE;
    }
#endif

fn terms_from(start: u32, first: u32) -> F {
    if (p.call.rank == p.kept + 1u) {
        let stride = p.call.axes[p.kept].strides.x;
        return x_gather(start + first * stride, stride, p.terms - first);
    }
    let terms = min(first + LANES, U(p.terms - 1u));
    return x_pick(start + U(
        #for i 4 locate(p.kept, p.call.rank, terms[{i}]).inputs.x,
    ));
}

fn run(group: u32, thread: u32) {
    let task = group * (THREADS / WIDTH) + thread / WIDTH;
    // Neighbouring invocations read neighbouring elements, whichever way those run.
    let output = select(task % p.outputs, task / p.parts, WIDTH > 1u);
    let part = select(task / p.outputs, task % p.parts, WIDTH > 1u);
    let is_live = task < p.outputs * p.parts;
    let identity = lift(bitcast<F>(U(p.identity)));
    var total = identity;
    if (is_live) {
        let start = locate(0u, p.kept, output).inputs.x;
        for (var step = 0u; step < 4u; step++) {
            let first = ((part * 4u + step) * WIDTH + thread % WIDTH) * 4u;
            if (first < p.terms) {
                #if FIRST
                    let next = lift(terms_from(start, first));
                #else
                    let next = Total(terms_from(start, first), terms_from(start + p.extra_from, first));
                #endif
                let count = p.terms - first;
                total = merge(total, Total(first_lanes(next.value, count, identity.value), first_lanes(next.extra, count, F(0.0))));
            }
        }
    }
    total = merge(total, Total(total.value.zwxy, total.extra.zwxy));
    total = merge(total, Total(total.value.yxwz, total.extra.yxwz));
    // A product's width is always 1.
    if (WIDTH > 1u) {
        let both = combine_in_tree(thread, WIDTH, F(total.value.x, total.extra.x, 0.0, 0.0), EXTREME == 1u);
        total = Total(both.xxxx, both.yyyy);
    }
    if (is_live && thread % WIDTH == 0u) {
        #if LAST
            store(task, 1u, 1u, result_of(total));
        #else
            store(task, p.extra_to, 2u, F(total.value.x, total.extra.x, 0.0, 0.0));
        #endif
    }
}
