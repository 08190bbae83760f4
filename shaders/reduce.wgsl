// One pass of a reduction: WIDTH invocations combine sixteen terms each into one part of an output. Passes repeat
// until one part is left, so the order is a fixed tree and a long sum does not drift.

fn run(group: u32, thread: u32) {
    let task = group * (THREADS / WIDTH) + thread / WIDTH;
    // Neighbouring invocations read neighbouring elements, whichever way those run.
    let output = select(task % p.outputs, task / p.parts, WIDTH > 1u);
    let part = select(task / p.outputs, task % p.parts, WIDTH > 1u);
    let is_live = task < p.outputs * p.parts;
    let identity = bitcast<F>(U(p.identity));
    var total = identity;
    if (is_live) {
        let start = p.x_offset + locate(0u, p.kept, output).inputs.x;
        for (var step = 0u; step < 4u; step++) {
            let first = ((part * 4u + step) * WIDTH + thread % WIDTH) * 4u;
            if (first < p.terms) {
                total = formula(total, first_lanes(terms_from(start, first), p.terms - first, identity));
            }
        }
    }
    if (WIDTH > 1u) {
        total = combine_all(thread, WIDTH, total, true);
    }
    total = formula(total, total.zwxy);
    total = formula(total, total.yxwz);
    if (p.divisor > 1u) {
        total /= f32(p.divisor);
    }
    if (is_live && thread % WIDTH == 0u) {
        store(task, 1u, 1u, total);
    }
}

fn terms_from(start: u32, first: u32) -> F {
    if (p.rank == p.kept + 1u) {
        let stride = p.axes[p.kept].strides.x;
        return x_gather(start + first * stride, stride, p.terms - first);
    }
    let terms = min(first + LANES, U(p.terms - 1u));
    return x_pick(start + U(
        #for i FOUR locate(p.kept, p.rank, terms[{i}]).inputs.x,
    ));
}
