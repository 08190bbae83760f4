// Attention with a running softmax. A workgroup takes 4 ROW_QUADS query rows that share a key head, and one split of
// the keys. It meets those in tiles, which all its invocations load side by side and all its rows use. A vector
// holds one number for each of four rows. The axes are the batch's, then heads.

struct Parameters {
    call: Call,
    heads: u32,
    key_heads: u32,
    queries: u32,
    keys: u32,
    blocks: u32,
    splits: u32,
    first_key: u32,
    keys_per_split: u32,
    causal: u32,
    window: u32,
    scale: u32,
    softcap: u32,
    rotated: u32,
    interleaved: u32,
}

const TILE_KEYS = 32u;
// A tile holds this many quads of each key. One more between the keys keeps them in different memory banks.
const TILE_QUADS = 16u;
const TILE_STRIDE = TILE_QUADS + 1u;
const DIM_QUADS = max((DIM + 3u) / 4u, 1u);
const BLOCK_COLUMNS = VALUE_CHUNKS * TILE_QUADS * 4u;
const COLUMN_BLOCKS = (VALUE_DIM + BLOCK_COLUMNS - 1u) / BLOCK_COLUMNS;

var<workgroup> tile: array<F, TILE_KEYS * TILE_STRIDE>;
#if STAGED_QUERIES
    var<workgroup> staged_queries: array<mat4x4<f32>, ROW_QUADS * DIM_QUADS>;
#endif

// A workgroup's rows go token by token, and within a token through the heads of its group.
struct Block { q_start: u32, first_head: u32, heads: u32, first_row: u32, rows: u32 }

fn rows_of(block: Block, row_quad: u32) -> U { return min(block.first_row + row_quad * 4u + LANES, U(block.rows - 1u)); }

// The first key that each token sees, and the one after its last.
fn end_keys(tokens: U) -> U { return select(U(p.keys), max(tokens + 1u + p.keys, U(p.queries)) - p.queries, p.causal == 1u); }
fn first_keys(tokens: U) -> U { return max(end_keys(tokens), U(p.window)) - p.window; }

fn query_quad(block: Block, row: u32, column: u32) -> F {
    let token = row / block.heads;
    let head = block.first_head + row % block.heads;
    let start = block.q_start + head * p.call.axes[p.call.rank - 1u].strides.x + token * q_row_stride();
    var values = q_in_row(start, column, DIM);
    #if has_rotations
        if (column < p.rotated) {
            values = rotate(token, column, values, q_pick(start + partners_of(column) * q_stride()));
        }
    #endif
    return first_lanes(values, DIM - column, F(0.0));
}

// Four columns of four queries, as one vector for each column.
fn load_queries(block: Block, row_quad: u32, quad: u32) -> mat4x4<f32> {
    let rows = rows_of(block, row_quad);
    var loaded: mat4x4<f32>;
    for (var lane = 0u; lane < 4u; lane++) {
        loaded[lane] = query_quad(block, rows[lane], quad * 4u);
    }
    return transpose(loaded);
}

// Fills the tile with keys or values, and with zeros from the key `end` on and beyond the last column.
fn load_tile(thread: u32, is_values: bool, start: u32, first_key: u32, end: u32, first_column: u32) {
    let width = select(DIM, VALUE_DIM, is_values);
    workgroupBarrier();
    for (var index = thread; index < TILE_KEYS * TILE_QUADS; index += THREADS) {
        let key = first_key + index / TILE_QUADS;
        let column = first_column + index % TILE_QUADS * 4u;
        var loaded = F(0.0);
        if (key < end && column < width) {
            if (is_values) {
                loaded = v_in_row(start + key * v_row_stride(), column, width);
            } else {
                loaded = k_in_row(start + key * k_row_stride(), column, width);
            }
            loaded = first_lanes(loaded, width - column, F(0.0));
        }
        tile[index / TILE_QUADS * TILE_STRIDE + index % TILE_QUADS] = loaded;
    }
    workgroupBarrier();
}

// Each invocation's four rows against its own key of the tile.
fn scores_of(thread: u32, block: Block, k_start: u32, first_key: u32, end: u32) -> F {
    var scores = F(0.0);
    for (var first = 0u; first * 4u < DIM; first += TILE_QUADS) {
        load_tile(thread, false, k_start, first_key, end, first * 4u);
        for (var quad = first; quad < min(first + TILE_QUADS, DIM_QUADS); quad++) {
            #if STAGED_QUERIES
                let queries = staged_queries[thread / TILE_KEYS * DIM_QUADS + quad];
            #else
                let queries = load_queries(block, thread / TILE_KEYS, quad);
            #endif
            scores += queries * tile[thread % TILE_KEYS * TILE_STRIDE + quad - first];
        }
    }
    scores *= bitcast<f32>(p.scale);
    if (p.softcap != 0u) {
        scores = soft_cap(scores, bitcast<F>(U(p.softcap)));
    }
    return scores;
}

fn run(group: u32, thread: u32) {
    let split = group % p.splits;
    let task = group / p.splits / COLUMN_BLOCKS;
    let first_column = group / p.splits % COLUMN_BLOCKS * BLOCK_COLUMNS;
    let key_head = task / p.blocks % p.key_heads;
    let batch = task / p.blocks / p.key_heads;

    let starts = locate(0u, p.call.rank - 1u, batch).inputs;
    let head_strides = p.call.axes[p.call.rank - 1u].strides;
    let first_head = ceil_div(key_head * p.heads, p.key_heads);
    let group_heads = ceil_div((key_head + 1u) * p.heads, p.key_heads) - first_head;
    let block = Block(starts.x, first_head, group_heads, task % p.blocks * ROW_QUADS * 4u, group_heads * p.queries);
    if (block.first_row >= block.rows) {
        return;
    }
    #if STAGED_QUERIES
        for (var index = thread; index < ROW_QUADS * DIM_QUADS && DIM > 0u; index += THREADS) {
            staged_queries[index] = load_queries(block, index / DIM_QUADS, index % DIM_QUADS);
        }
    #endif

    let row_quad = thread / TILE_KEYS;
    let lane = thread % TILE_KEYS;
    let tokens = rows_of(block, row_quad) / block.heads;
    let heads = first_head + rows_of(block, row_quad) % block.heads;
    let split_start = p.first_key + split * p.keys_per_split;
    let begin = max(split_start, first_keys(rows_of(block, 0u) / block.heads).x);
    let end = min(split_start + p.keys_per_split, end_keys(rows_of(block, ROW_QUADS - 1u) / block.heads).w);

    let hidden = negate(infinity());
    var top = hidden;
    var weight_sum = F(0.0);
    #for c VALUE_CHUNKS #for r 4 var total{c}_{r} = F(0.0);
    for (var first_key = begin; first_key < end; first_key += TILE_KEYS) {
        let key = U(first_key + lane);
        var scores = scores_of(thread, block, starts.y + key_head * head_strides.y, first_key, end);
        #if has_mask
            let mask_rows = starts.w + heads * head_strides.w + tokens * mask_row_stride();
            scores = apply_mask(scores, mask_pick(mask_rows + min(key, U(end - 1u)) * mask_stride()));
        #endif
        scores = pick(mask_of(key >= first_keys(tokens)) & mask_of(key < min(end_keys(tokens), U(end))), scores, hidden);

        let new_top = combine(top, combine_runs(thread, TILE_KEYS, scores, true), true);
        let fade = weigh(top, new_top);
        let weights = weigh(scores, new_top);
        top = new_top;
        weight_sum = weight_sum * fade + weights;
        workgroupBarrier();
        partials[thread] = weights;

        // Now two neighbours share each quad of columns, and take every other key.
        #for c VALUE_CHUNKS
            load_tile(thread, true, starts.z + key_head * head_strides.z, first_key, end, first_column + {c}u * TILE_QUADS * 4u);
            #for r 4 total{c}_{r} *= fade[{r}];
            for (var index = lane % 2u; index < TILE_KEYS; index += 2u) {
                let values = tile[index * TILE_STRIDE + lane / 2u];
                let shares = partials[row_quad * TILE_KEYS + index];
                #for r 4 total{c}_{r} += shares[{r}] * values;
            }
        #endfor
    }

    weight_sum = combine_runs(thread, TILE_KEYS, weight_sum, false);
    let out_rows = (batch * p.heads + heads) * p.queries + tokens;
    // Through an array and a loop, so that the compiler sees the long code below once.
    var totals = array(
        #for c VALUE_CHUNKS #for r 4 total{c}_{r},
    );
    for (var index = 0u; index < VALUE_CHUNKS * 4u; index++) {
        let total = combine_runs(thread, 2u, totals[index], false);
        let r = index % 4u;
        let column = first_column + (index / 4u * TILE_QUADS + lane / 2u) * 4u;
        if (lane % 2u == 0u && column < VALUE_DIM && block.first_row + row_quad * 4u + r < block.rows) {
            #if SPLIT
                // See attention_merge.wgsl.
                let at = (out_rows[r] * p.splits + split) * (ceil_div(VALUE_DIM, 4u) + 1u) * 4u;
                store(at + 4u + column, 1u, 4u, total);
                if (column == 0u) {
                    store(at, 1u, 4u, F(top[r], weight_sum[r], 0.0, 0.0));
                }
            #else
                store(out_rows[r] * VALUE_DIM + column, 1u, VALUE_DIM - column, share_of(total, F(weight_sum[r])));
            #endif
        }
    }
}
