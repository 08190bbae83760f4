// Reads the quantised matrix whose name replaces the dollar sign. It has the row-major layout of src/quantized.rs.

@group(0) @binding($_BINDING) var<storage, read> $_data: array<I>;

// Sixteen bytes of integers, and their scale.
struct $_Vector { words: I, scale: f32 }

// The vector that holds a column.
fn $_vector(row: u32, column: u32) -> $_Vector {
    // Where the scales start, the scales in a row, and the vectors in a row.
    let sizes = p.call.inputs[$_INDEX];
    let scale = sizes.x + row * sizes.y + column / BLOCK;
    return $_Vector($_data[row * sizes.z + column / (4u * VECTOR_QUADS)], bitcast<f32>($_data[scale / 4u][scale % 4u]));
}

// One quad of a vector's integers.
fn $_integers(vector: $_Vector, quad: u32) -> F {
    #if Q16
        return F((select(vector.words.xxyy, vector.words.zzww, quad == 1u) << U(16u, 0u, 16u, 0u)) >> U(16u));
    #elif Q8
        return F((I(vector.words[quad]) << U(24u, 16u, 8u, 0u)) >> U(24u));
    #endif
}

fn $_values(vector: $_Vector, quad: u32) -> F { return block_values($_integers(vector, quad), F(vector.scale)); }

// Four values from a multiple of four on. Those beyond the row's end are zero, or NaN if the block is.
fn $_four(row: u32, column: u32) -> F { return $_values($_vector(row, column), column / 4u % VECTOR_QUADS); }
