// Adds the bias to four sums of one row, applies the activation, which is `formula`, and stores them.

fn finish(matrix: u32, row: u32, column: u32, sums: F) {
    if (row < p.a_length && column < p.b_length) {
        let count = p.b_length - column;
        var values = sums;
        #if BIASED values += bias_gather(p.bias_offset + column * p.bias_stride, p.bias_stride, count);
        store((matrix * p.a_length + row) * p.b_length + column, 1u, count, formula(values));
    }
}
