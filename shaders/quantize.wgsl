// Rounds one block of a matrix for each invocation, into the row-major layout of src/quantized.rs. The output counts
// in 32-bit words.

struct Parameters {
    call: Call,
    rows: u32,
    columns: u32,
    blocks_per_row: u32,
    words_per_row: u32,
    largest: u32,
}

fn values_at(row: u32, column: u32) -> F {
    if (column >= p.columns) {
        return F(0.0);
    }
    return first_lanes(x_in_row(row * x_row_stride(), column, p.columns), p.columns - column, F(0.0));
}

fn run(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    let row = index / p.blocks_per_row;
    if (row >= p.rows) {
        return;
    }
    let first = (index - row * p.blocks_per_row) * BLOCK;
    let end = min(first + BLOCK, p.words_per_row * VECTOR_QUADS);

    var tops = I(0);
    for (var column = first; column < end; column += 4u) {
        tops = max(tops, magnitude(values_at(row, column)));
    }
    let top = from_bits(I(max(max(tops.x, tops.y), max(tops.z, tops.w))));
    var squares = F(0.0);
    #if Q16
        for (var column = first; column < end; column += 4u) {
            let scaled = sealed(values_at(row, column) * block_unit(top));
            squares += scaled * scaled;
        }
    #endif
    let scale = block_scale(top, F(lane_sum(squares)), F(f32(p.largest)));
    write(p.rows * p.words_per_row + index, 1u, 1u, bitcast<U>(scale));

    for (var column = first; column < end; column += 4u) {
        let whole = bitcast<U>(block_integers(values_at(row, column), block_factor(scale)));
        let at = row * p.words_per_row + column / VECTOR_QUADS;
        #if Q16
            write(at, 1u, 2u, (whole.xzxz & U(0xffffu)) | (whole.ywyw << U(16u)));
        #elif Q8
            write(at, 1u, 1u, U(dot(whole & U(0xffu), U(1u, 0x100u, 0x10000u, 0x1000000u))));
        #endif
    }
}
