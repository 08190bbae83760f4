// Reads one factor of a product, whose name replaces the dollar sign. Its outer axis is the one that is not
// summed. Terms from `end` on read as zero; outer positions past the edge read as anything.

fn $_four(at: u32, stride: u32, count: u32) -> F {
    #if $_ALIGNED return $_quad(at / 4u);
    #unless $_ALIGNED return $_pick(at + min(LANES, U(count - 1u)) * stride);
}

// Four terms at one outer position, for `term` below `end`.
fn $_terms(start: u32, outer: u32, term: u32, end: u32) -> F {
    let at = start + min(outer, p.$_length - 1u) * p.$_outer + term * p.$_inner;
    #if $_ALONG_TERMS let terms = $_four(at, p.$_inner, end - term);
    #unless $_ALONG_TERMS let terms = $_pick(at + min(LANES, U(end - term - 1u)) * p.$_inner);
    return first_lanes(terms, end - term, F(0.0));
}

// One term at four outer positions.
fn $_outers(start: u32, outer: u32, term: u32, end: u32) -> F {
    let values = $_four(start + outer * p.$_outer + min(term, end - 1u) * p.$_inner, p.$_outer, p.$_length - outer);
    return select(F(0.0), values, term < end);
}

// Four terms, each at four outer positions, read in whichever direction is contiguous.
fn $_block(start: u32, outer: u32, term: u32, end: u32) -> mat4x4<f32> {
    if (term >= end || outer >= p.$_length) {
        return mat4x4<f32>();
    }
    #if $_ALONG_TERMS return transpose(mat4x4<f32>($_terms(start, outer, term, end), $_terms(start, outer + 1u, term, end), $_terms(start, outer + 2u, term, end), $_terms(start, outer + 3u, term, end)));
    #unless $_ALONG_TERMS return mat4x4<f32>($_outers(start, outer, term, end), $_outers(start, outer, term + 1u, end), $_outers(start, outer, term + 2u, end), $_outers(start, outer, term + 3u, end));
}
