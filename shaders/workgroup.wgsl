// Combines one vector from each invocation, in an order that is fixed for the adapter.

var<workgroup> partials: array<F, THREADS>;

// Integers that order as the floats do, with -0 below +0 and NaN above all. The first mapping is its own inverse.
fn flip_negatives(x: I) -> I { return x ^ ((x >> U(31u)) & I(0x7fffffff)); }
fn order_key(x: F) -> I { return flip_negatives(bits(pick(is_nan(x), not_a_number(), x))); }
fn from_order_key(key: I) -> F { return from_bits(flip_negatives(key)); }

fn combine(a: F, b: F, is_maximum: bool) -> F { return select(a + b, from_order_key(max(order_key(a), order_key(b))), is_maximum); }

#if SUBGROUPS
    // WGSL does not say which invocations form a subgroup, so the first of each marks its place here.
    var<workgroup> leaders: array<atomic<u32>, THREADS / 32u>;

    fn combine_subgroups(thread: u32, value: F, is_maximum: bool) -> F {
        // A subgroup may have been split in an earlier call, with more leaders.
        workgroupBarrier();
        if (thread < THREADS / 32u) {
            atomicStore(&leaders[thread], 0u);
        }
        let own = select(subgroupAdd(value), from_order_key(subgroupMax(order_key(value))), is_maximum);
        let leader = subgroupMin(thread);
        workgroupBarrier();
        if (thread == leader) {
            partials[thread] = own;
            atomicOr(&leaders[thread / 32u], (1u << (thread % 32u)) & ~u32(thread == 0u));
        }
        workgroupBarrier();
        var total = partials[0];
        for (var word = 0u; word < THREADS / 32u; word++) {
            for (var rest = atomicLoad(&leaders[word]); rest != 0u; rest &= rest - 1u) {
                total = combine(total, partials[word * 32u + firstTrailingBit(rest)], is_maximum);
            }
        }
        return total;
    }
#endif

// Every run of `width` invocations gets the maximum of its values, which passes NaN on, or else their sum.
fn combine_in_tree(thread: u32, width: u32, value: F, is_maximum: bool) -> F {
    workgroupBarrier();
    partials[thread] = value;
    for (var reach = width / 2u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if (thread % width < reach) {
            partials[thread] = combine(partials[thread], partials[thread + reach], is_maximum);
        }
    }
    workgroupBarrier();
    return partials[thread - thread % width];
}

// The same with fewer barriers, where there are subgroups. Their sums add up in a chain, which rounds a little more.
fn combine_runs(thread: u32, width: u32, value: F, is_maximum: bool) -> F {
    #if SUBGROUPS
        if (width == THREADS) {
            return combine_subgroups(thread, value, is_maximum);
        }
    #endif
    return combine_in_tree(thread, width, value, is_maximum);
}

fn sum_all(thread: u32, value: F) -> F { return combine_runs(thread, THREADS, value, false); }
fn max_all(thread: u32, value: F) -> F { return combine_runs(thread, THREADS, value, true); }
