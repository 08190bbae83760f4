// A workgroup's share of a product. With the sum split, each split of each batch is a matrix of the output.

struct Place { matrix: u32, row: u32, column: u32, first: u32, end: u32, a_start: u32, b_start: u32 }

fn place_of(group: u32, rows: u32, columns: u32) -> Place {
    let across = ceil_div(p.b_length, columns);
    let down = ceil_div(p.a_length, rows);
    let matrix = group / across / down;
    let starts = locate(0u, p.rank, matrix / p.splits).inputs;
    let first = matrix % p.splits * p.depth;
    let end = min(first + p.depth, p.k);
    return Place(matrix, group / across % down * rows, group % across * columns, first, end, p.a_offset + starts.x, p.b_offset + starts.y);
}
