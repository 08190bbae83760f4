// Takes four accumulators of one row through the bias, the activation, the gate and the residual, and stores them.

fn epilogue(matrix: u32, row: u32, column: u32, sums: F) {
    if (row < p.a_length && column < p.b_length) {
        let count = p.b_length - column;
        let at = (matrix * p.a_length + row) * p.b_length + column;
        var values = sums;
        #if has_bias
            values += bias_in_row(0u, column, p.b_length);
        #endif
        values = operation(values);
        #if has_gate
            values *= gate_gather(at, 1u, count);
        #endif
        #if has_residual
            values += residual_gather(at, 1u, count);
        #endif
        store(at, 1u, count, values);
    }
}
