// The rotary embedding. For each token the table holds a cosine and a signed sine for each rotated column.

#if has_rotations
    // The columns that four columns are paired with.
    fn partners_of(column: u32) -> U {
        let columns = min(column + LANES, U(p.rotated - 1u));
        let half = p.rotated / 2u;
        return select(select(columns + half, columns - half, columns >= U(half)), columns ^ U(1u), p.interleaved == 1u);
    }

    // For `column` below `p.rotated`.
    fn rotate(token: u32, column: u32, values: F, partners: F) -> F {
        let cosines = rotations_in_row(token * 2u * p.rotated, column, p.rotated);
        let sines = rotations_in_row((token * 2u + 1u) * p.rotated, column, p.rotated);
        return first_lanes(values * cosines + partners * sines, p.rotated - column, values);
    }
#endif
