// A workgroup's share of a product. With K split, each split of each batch is a matrix of the output.
// The axes are the batch's.

struct Parameters {
    call: Call,
    // M and N.
    a_length: u32,
    b_length: u32,
    k: u32,
    // The workgroups that cover one matrix.
    down: u32,
    across: u32,
    splits: u32,
    split_depth: u32,
    eps: u32,
}

struct Place { matrix: u32, row: u32, column: u32, first: u32, end: u32, a_start: u32, b_start: u32 }

fn place_of(group: u32, rows: u32, columns: u32) -> Place {
    #if PLAIN
        return Place(0u, 0u, group * columns, 0u, p.k, 0u, 0u);
    #else
        let band = group / p.across;
        let matrix = band / p.down;
        let batch = matrix / p.splits;
        let starts = locate(0u, p.call.rank, batch).inputs;
        let first = (matrix - batch * p.splits) * p.split_depth;
        let end = min(first + p.split_depth, p.k);
        return Place(matrix, (band - matrix * p.down) * rows, (group - band * p.across) * columns, first, end, starts.x, starts.y);
    #endif
}

// Zeroes the terms from `end` on.
fn within(terms: F, term: u32, end: u32) -> F {
    #if WHOLE_QUADS
        return terms;
    #else
        return first_lanes(terms, end - term, F(0.0));
    #endif
}
