// Reads one factor of a product, whose name replaces the dollar sign. It lies as [outer, K], and a term is a position
// along K. Terms from `end` on read as zero; outer positions past the edge read as anything.

#if IS_QUANTIZED
    fn $_terms(start: u32, outer: u32, term: u32, end: u32) -> F { return $_four(min(outer, p.$_length - 1u), term); }
#else
    // Four terms at one outer position, for `term` below `end`.
    fn $_terms(start: u32, outer: u32, term: u32, end: u32) -> F {
        let row = start + min(outer, p.$_length - 1u) * $_row_stride();
        if ($_ALONG_K + $_ALIGNED == 2u) {
            return within($_quad(row + term), term, end);
        }
        return within($_pick(row + min(term + LANES, U(end - 1u)) * $_stride()), term, end);
    }

    // One term at four outer positions.
    fn $_outers(start: u32, outer: u32, term: u32, end: u32) -> F {
        let at = start + outer + min(term, end - 1u) * $_stride();
        #if $_ALIGNED
            let values = $_quad(at);
        #else
            let values = $_pick(at + min(LANES, U(p.$_length - outer - 1u)));
        #endif
        return select(F(0.0), values, WHOLE_QUADS == 1u || term < end);
    }
#endif

// Four terms, each at four outer positions, read in whichever direction is contiguous. `term` is below `end`.
fn $_block(start: u32, outer: u32, term: u32, end: u32) -> mat4x4<f32> {
    #if $_ALONG_K
        return transpose(mat4x4<f32>(
            #for i 4 $_terms(start, outer + {i}u, term, end),
        ));
    #else
        return mat4x4<f32>(
            #for i 4 $_outers(start, min(outer, (p.$_length - 1u) & ~3u), term + {i}u, end),
        );
    #endif
}
