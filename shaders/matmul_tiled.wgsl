// Many rows: DOWN x ACROSS invocations stage DEPTH terms of a tile in workgroup memory, and each keeps
// 4 ROW_QUADS x 4 COLUMN_QUADS float32 accumulators in registers. An invocation's quads lie a whole workgroup apart,
// so that neighbours read neighbouring vectors.

const TILE_ROW_QUADS = DOWN * ROW_QUADS;
const TILE_COLUMN_QUADS = ACROSS * COLUMN_QUADS;
const STEPS = DEPTH / 4u;

var<workgroup> a_tile: array<F, DEPTH * TILE_ROW_QUADS>;
var<workgroup> b_tile: array<F, DEPTH * TILE_COLUMN_QUADS>;

// The outer quad and the step of a block, numbered so that neighbours lie side by side in memory.
fn block_position(index: u32, quads: u32, along_k: bool) -> vec2<u32> {
    return select(vec2(index % quads, index / quads), vec2(index / STEPS, index % STEPS), along_k);
}

fn stage(place: Place, term: u32, thread: u32) {
    for (var index = thread; index < STEPS * (TILE_ROW_QUADS + TILE_COLUMN_QUADS); index += THREADS) {
        if (index < STEPS * TILE_ROW_QUADS) {
            let at = block_position(index, TILE_ROW_QUADS, a_ALONG_K == 1u);
            var block = mat4x4<f32>();
            if (term + at.y * 4u < place.end) {
                block = a_block(place.a_start, place.row + at.x * 4u, term + at.y * 4u, place.end);
            }
            #for i 4 a_tile[(at.y * 4u + {i}u) * TILE_ROW_QUADS + at.x] = block[{i}];
        } else {
            let at = block_position(index - STEPS * TILE_ROW_QUADS, TILE_COLUMN_QUADS, b_ALONG_K == 1u);
            var block = mat4x4<f32>();
            if (term + at.y * 4u < place.end) {
                block = b_block(place.b_start, place.column + at.x * 4u, term + at.y * 4u, place.end);
            }
            #for i 4 b_tile[(at.y * 4u + {i}u) * TILE_COLUMN_QUADS + at.x] = block[{i}];
        }
    }
}

fn run(group: u32, thread: u32) {
    let place = place_of(group, TILE_ROW_QUADS * 4u, TILE_COLUMN_QUADS * 4u);
    let x = thread % ACROSS;
    let y = thread / ACROSS;
    #for r ROW_QUADS #for i 4 #for c COLUMN_QUADS var sum{r}_{i}_{c} = F(0.0);
    for (var term = place.first; term < place.end; term += DEPTH) {
        stage(place, term, thread);
        workgroupBarrier();
        #for s DEPTH
            #for r ROW_QUADS let a{s}_{r} = a_tile[{s}u * TILE_ROW_QUADS + {r}u * DOWN + y];
            #for c COLUMN_QUADS let b{s}_{c} = b_tile[{s}u * TILE_COLUMN_QUADS + {c}u * ACROSS + x];
            #for r ROW_QUADS #for i 4 #for c COLUMN_QUADS sum{r}_{i}_{c} = fma(F(a{s}_{r}[{i}]), b{s}_{c}, sum{r}_{i}_{c});
        #endfor
        workgroupBarrier();
    }
    // Through an array and a loop, so that the compiler sees the long code of `epilogue` once.
    var sums = array(
        #for r ROW_QUADS #for i 4 #for c COLUMN_QUADS sum{r}_{i}_{c},
    );
    for (var index = 0u; index < ROW_QUADS * 4u * COLUMN_QUADS; index++) {
        let row = index / COLUMN_QUADS;
        let column = place.column + (index % COLUMN_QUADS * ACROSS + x) * 4u;
        epilogue(place.matrix, place.row + (row / 4u * DOWN + y) * 4u + row % 4u, column, sums[index]);
    }
}
