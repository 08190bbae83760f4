// One to a few rows, where reading the weights is all the cost. A workgroup takes ROWS rows and COLUMN_QUADS
// quads of columns, and shares K among SLICES invocations. Neighbours read neighbouring weights: along K for
// [n, k] weights, and along the columns for [k, n]. An invocation reads VECTOR_QUADS quads of a column at once.

// With an RMS norm before the product, each row also has an accumulator for its squares.
const ACCUMULATORS = ROWS * (1u + has_weight);

#if has_weight
    // The squares at three scales, of which one neither overflows nor vanishes.
    const UP = 0x1p80f;
    const DOWN = 0x1p-80f;

    fn squares_of(x: F) -> F {
        let raised = sealed(x * UP);
        let lowered = sealed(x * DOWN);
        return F(dot(x, x), dot(raised, raised), dot(lowered, lowered), 0.0);
    }

    // The norm's factor is the same along K, so it can wait until the sums are done.
    fn normalized(place: Place, row: u32, column: u32, sums: F, squares: F) -> F {
        let eps = bitcast<f32>(p.eps);
        var scaled = vec2(1.0, squares.x);
        if (magnitude(squares).x > bitcast<i32>(0x1p100f)) {
            scaled = vec2(DOWN, squares.z);
        } else if (squares.x + eps < DOWN) {
            scaled = vec2(UP, squares.y);
        }
        let factor = inverseSqrt(scaled.y / f32(p.k) + sealed(F(eps * scaled.x)) * scaled.x);
        if (scaled.x == 1.0 && factor.x > 0x1p-20f && factor.x < 0x1p20f && all(is_finite(sums) != I(0))) {
            return sums * factor;
        }
        // Far from 1, the sums may have left float32's range where the result does not. So they are made again.
        var total = F(0.0);
        for (var term = 0u; term < p.k; term += 4u) {
            let inputs = sealed(sealed(a_terms(place.a_start, row, term, p.k) * scaled.x) * factor);
            total += b_block(place.b_start, column, term, p.k) * within(inputs * weight_in_row(0u, term, p.k), term, p.k);
        }
        return total;
    }
#endif

#if !SUBGROUPS
    var<workgroup> slice_sums: array<F, ACCUMULATORS * THREADS>;
#endif

fn run(group: u32, thread: u32) {
    let place = place_of(group, ROWS, COLUMN_QUADS * 4u);
    let quad = select(thread % COLUMN_QUADS, thread / SLICES, b_ALONG_K == 1u);
    let slice = select(thread / COLUMN_QUADS, thread % SLICES, b_ALONG_K == 1u);
    let column = place.column + quad * 4u;
    #for r ROWS var sum{r} = F(0.0);
    #for r ROWS var squares{r} = F(0.0);
    for (var first = place.first; first < place.end; first += SLICES * VECTOR_QUADS * 4u) {
        let term = first + slice * VECTOR_QUADS * 4u;
        #if QUANTIZED
            #for c 4 let vector{c} = b_vector(min(column + {c}u, p.b_length - 1u), min(term, place.end - 1u));
        #endif
        #for q VECTOR_QUADS
            let term{q} = term + {q}u * 4u;
            if (term{q} < place.end) {
                #if QUANTIZED
                    let weights = transpose(mat4x4<f32>(
                        #for c 4 b_integers(vector{c}, {q}u) * vector{c}.scale,
                    ));
                #else
                    let weights = b_block(place.b_start, column, term{q}, place.end);
                #endif
                #for r ROWS var inputs{r} = a_terms(place.a_start, place.row + {r}u, term{q}, place.end);
                #if has_weight
                    let norm_weights = within(weight_in_row(0u, term{q}, place.end), term{q}, place.end);
                    #for r ROWS squares{r} += squares_of(inputs{r});
                    #for r ROWS inputs{r} *= norm_weights;
                #endif
                #for r ROWS sum{r} += weights * inputs{r};
            }
        #endfor
    }

    var totals = array(
        #for r ROWS sum{r},
        #if has_weight
            #for r ROWS squares{r},
        #endif
    );
    #if SUBGROUPS
        // They serve only where all invocations share one quad of columns.
        for (var index = 0u; index < ACCUMULATORS; index++) {
            totals[index] = sum_all(thread, totals[index]);
        }
    #else
        // One tree adds up all the accumulators, so that they share its barriers.
        let own = slice * COLUMN_QUADS + quad;
        for (var index = 0u; index < ACCUMULATORS; index++) {
            slice_sums[index * THREADS + own] = totals[index];
        }
        for (var reach = THREADS / 2u; reach >= COLUMN_QUADS; reach /= 2u) {
            workgroupBarrier();
            for (var index = 0u; index < ACCUMULATORS && own < reach; index++) {
                totals[index] += slice_sums[index * THREADS + own + reach];
                slice_sums[index * THREADS + own] = totals[index];
            }
        }
    #endif
    for (var row = 0u; row < ROWS && slice == 0u; row++) {
        #if has_weight
            totals[row] = normalized(place, place.row + row, column, totals[row], totals[ROWS + row]);
        #endif
        epilogue(place.matrix, place.row + row, column, totals[row]);
    }
}
