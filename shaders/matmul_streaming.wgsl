// One to a few rows, where reading the weights is all the cost. A workgroup takes ROWS rows and COLUMN_QUADS
// quads of columns, and shares each sum among SLICES invocations. Neighbours read neighbouring weights: along
// the sum for [n, k] weights, and along the columns for [k, n].

var<workgroup> partials: array<F, ROWS * THREADS>;

fn run(group: u32, thread: u32) {
    let place = place_of(group, ROWS, COLUMN_QUADS * 4u);
    let quad = select(thread % COLUMN_QUADS, thread / SLICES, b_ALONG_TERMS == 1u);
    let slice = select(thread / COLUMN_QUADS, thread % SLICES, b_ALONG_TERMS == 1u);
    #for r ROWS var sum{r} = F(0.0);
    for (var first = place.first; first < place.end; first += SLICES * 4u) {
        let term = first + slice * 4u;
        if (term < place.end) {
            let weights = b_block(place.b_start, place.column + quad * 4u, term, place.end);
            #for r ROWS sum{r} += weights * a_terms(place.a_start, place.row + {r}u, term, place.end);
        }
    }

    // Subgroups serve only where all invocations share one quad; then one invocation speaks for each.
    #if SUBGROUPS #for r ROWS sum{r} = subgroupAdd(sum{r});
    #if SUBGROUPS let spacing = subgroup_width;
    #unless SUBGROUPS let spacing = 1u;
    #for r ROWS partials[(slice * ROWS + {r}u) * COLUMN_QUADS + quad] = sum{r};
    workgroupBarrier();
    for (var index = thread; index < ROWS * COLUMN_QUADS; index += THREADS) {
        var total = F(0.0);
        for (var source = 0u; source < SLICES; source += spacing) {
            total += partials[source * ROWS * COLUMN_QUADS + index];
        }
        finish(place.matrix, place.row + index / COLUMN_QUADS, place.column + index % COLUMN_QUADS * 4u, total);
    }
}
