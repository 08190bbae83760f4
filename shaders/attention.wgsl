// Attention with a running softmax. A workgroup takes four query rows that share a key head, one in each lane,
// and 64 of their output's columns, and meets the keys in tiles of one for each invocation.
// The axes are the batch's, then heads, tokens and the last; `formula` is the maximum.

var<workgroup> weights: array<F, THREADS>;

const COLUMN_QUADS = 16u;
const SLICES = THREADS / COLUMN_QUADS;

fn run(group: u32, thread: u32) {
    let head_strides = p.axes[p.rank].strides;
    let token_strides = p.axes[p.rank + 1u].strides;
    let last_strides = p.axes[p.rank + 2u].strides;
    let column_blocks = ceil_div(p.value_dim, COLUMN_QUADS * 4u);
    // Neighbouring invocations take the slices of one quad of columns.
    let column = (group % column_blocks * COLUMN_QUADS + thread / SLICES) * 4u;
    let block = group / column_blocks % p.blocks;
    let key_head = group / column_blocks / p.blocks % p.key_heads;
    let batch = group / column_blocks / p.blocks / p.key_heads;

    let first_row = ceil_div(key_head * p.heads, p.key_heads) * p.queries + block * 4u;
    let end_row = ceil_div((key_head + 1u) * p.heads, p.key_heads) * p.queries;
    if (first_row >= end_row) {
        return;
    }
    let rows = min(first_row + LANES, U(end_row - 1u));
    let heads = rows / p.queries;
    let tokens = rows % p.queries;
    var visible = U(p.keys);
    if (p.causal == 1u) {
        visible = max(tokens + 1u + p.keys, U(p.queries)) - p.queries;
    }
    let reach = max(max(visible.x, visible.y), max(visible.z, visible.w));

    let starts = locate(0u, p.rank, batch).inputs;
    let q_starts = p.q_offset + starts.x + heads * head_strides.x + tokens * token_strides.x;
    let k_start = p.k_offset + starts.y + key_head * head_strides.y;
    let v_start = p.v_offset + starts.z + key_head * head_strides.z + min(column, p.value_dim - 1u) * last_strides.z;
    #if MASKED let mask_starts = p.mask_offset + starts.w + heads * head_strides.w + tokens * token_strides.w;

    let hidden = negate(infinity());
    var top = hidden;
    var weight_sum = F(0.0);
    #for r FOUR var total{r} = F(0.0);
    for (var tile = 0u; tile < reach; tile += THREADS) {
        let key = min(tile + thread, reach - 1u);
        var scores = F(0.0);
        for (var d = 0u; d < p.dim; d += 4u) {
            let count = p.dim - d;
            let of_key = k_gather(k_start + key * token_strides.y + d * last_strides.y, last_strides.y, count);
            scores += first_lanes(of_key, count, F(0.0)) * mat4x4<f32>(
                #for r FOUR first_lanes(q_gather(q_starts[{r}] + d * last_strides.x, last_strides.x, count), count, F(0.0)),
            );
        }
        scores *= bitcast<f32>(p.scale);
        #if MASKED scores = apply_mask(scores, mask_pick(mask_starts + key * last_strides.w));
        scores = pick(mask_of(U(tile + thread) < visible), scores, hidden);

        let new_top = formula(top, combine_all(thread, THREADS, scores, true));
        let fade = weigh(top, new_top);
        let own_weights = weigh(scores, new_top);
        top = new_top;
        weight_sum = weight_sum * fade + own_weights;
        weights[thread] = own_weights;
        workgroupBarrier();

        #for r FOUR total{r} *= fade[{r}];
        if (column < p.value_dim) {
            for (var index = thread % SLICES; index < min(THREADS, reach - tile); index += SLICES) {
                let values = v_gather(v_start + (tile + index) * token_strides.z, last_strides.z, p.value_dim - column);
                let shares = weights[index];
                #for r FOUR total{r} += shares[{r}] * values;
            }
        }
    }

    let factor = share_factor(sum_all(thread, weight_sum));
    #for r FOUR total{r} = zero_where(equal(F(factor[{r}]), F(0.0)), combine_all(thread, SLICES, total{r}, false) * factor[{r}]);
    if (thread % SLICES == 0u && column < p.value_dim) {
        let at = (batch * p.heads * p.queries + rows) * p.value_dim + column;
        #for r FOUR if (first_row + {r}u < end_row) { store(at[{r}], 1u, p.value_dim - column, total{r}); }
    }
}
