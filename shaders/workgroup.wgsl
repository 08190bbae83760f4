// Combines one vector from each invocation, in a fixed order.

var<workgroup> tree: array<F, THREADS>;

// Every run of `width` invocations gets the `formula` of its values if `by_formula`, and else their sum.
fn combine_all(thread: u32, width: u32, value: F, by_formula: bool) -> F {
    workgroupBarrier();
    tree[thread] = value;
    for (var reach = width / 2u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if (thread % width < reach) {
            let other = tree[thread + reach];
            tree[thread] = select(tree[thread] + other, formula(tree[thread], other), by_formula);
        }
    }
    workgroupBarrier();
    return tree[thread - thread % width];
}

fn sum_all(thread: u32, value: F) -> F { return combine_all(thread, THREADS, value, false); }
