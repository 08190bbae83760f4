//! Dividing a thread's scratch memory into parts.

/// How much scratch `carve` takes for these parts.
#[inline(never)]
pub fn carved_size(lengths: &[usize]) -> usize {
    lengths.iter().fold(0, |total: usize, length| total.saturating_add(length.saturating_add(15) / 16 * 16))
}

/// Cuts parts that each start on a cache line from `scratch`, and returns the rest with them.
#[inline(always)]
pub fn carve<const N: usize>(mut scratch: &mut [f32], lengths: [usize; N]) -> ([&mut [f32]; N], &mut [f32]) {
    let parts = lengths.map(|length| {
        let part;
        (part, scratch) = std::mem::take(&mut scratch).split_at_mut(length.next_multiple_of(16));
        part
    });
    (parts, scratch)
}
