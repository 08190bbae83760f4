//! Widens a block of weights into panels of eight float32 columns, so that one kernel serves every type and layout.

use super::matrix::MatrixView;
use super::widen::{BFloat16, Float16, Float32, ScaledFloat16, Widen, Widening};
use crate::cpu::simd::*;
use bytemuck::{Pod, cast, cast_slice_mut};
use std::array::from_fn;

/// # Safety
/// A `T` at `at` bytes into `span` must lie within it.
#[inline(always)]
unsafe fn read<T: Pod>(span: &[u8], at: usize) -> T {
    debug_assert!(at + size_of::<T>() <= span.len());
    // SAFETY: the caller's promise.
    unsafe { span.as_ptr().add(at).cast::<T>().read_unaligned() }
}

/// For whole panels with contiguous rows. Reads four rows side by side, as the prefetcher likes.
#[inline(always)]
fn from_rows<T: Pod>(b: &MatrixView, panels: &mut [[F; 2]], stride: usize, widen: impl Fn(T) -> [F; 2]) {
    let (span, row_bytes) = (b.span(), b.row_stride * size_of::<T>() / 8);
    assert!(b.column_stride == 1 && b.dtype.size() * 8 == size_of::<T>() && b.rows >= 4);
    for first in (0..b.rows).step_by(4) {
        let first = first.min(b.rows - 4);
        let mut at = first * row_bytes;
        for panel in 0..b.columns / 8 {
            for (row, slot) in panels[panel * stride + first..][..4].iter_mut().enumerate() {
                // SAFETY: eight elements of a row of `b`.
                *slot = widen(unsafe { read(span, at + row * row_bytes) });
            }
            at += size_of::<T>();
        }
    }
}

/// For contiguous columns: transposes 32-bit lanes of four columns, each of which `widen` turns into `N` rows.
/// Past the edge the last column repeats, and a ragged last step overlaps the one before it.
#[inline(always)]
fn from_columns<const N: usize>(b: &MatrixView, panels: &mut [[F; 2]], stride: usize, widen: impl Fn(I) -> [F; N]) {
    let (span, size) = (b.span(), 4 / N);
    assert!(b.row_stride == 1 && b.dtype.size() == size && b.rows >= 4 * N);
    for quad in 0..b.columns.div_ceil(8) * 2 {
        let starts: [usize; 4] = from_fn(|column| (quad * 4 + column).min(b.columns - 1) * b.column_stride * size);
        let panel = &mut panels[quad / 2 * stride..][..b.rows];
        for first in (0..b.rows).step_by(4 * N) {
            let first = first.min(b.rows - 4 * N);
            // SAFETY: sixteen bytes of a column of `b`.
            let lanes = transpose(starts.map(|start| unsafe { read(span, start + first * size) }));
            for (slots, lanes) in panel[first..][..4 * N].as_chunks_mut::<N>().0.iter_mut().zip(lanes) {
                slots.iter_mut().zip(widen(lanes)).for_each(|(slot, row)| slot[quad % 2] = row);
            }
        }
    }
}

#[inline(never)]
fn pack_halves<W: Widen<Stored = I>>(b: &MatrixView, panels: &mut [[F; 2]], stride: usize, by_columns: bool) {
    let weights = W::new();
    let widen = |stored| weights.widen(stored).map(|widened| weights.restore(widened));
    if by_columns {
        return from_columns(b, panels, stride, widen);
    }
    from_rows(b, panels, stride, |stored| {
        let [even, odd] = widen(stored);
        cast(interleave(bits(even), bits(odd)))
    });
}

/// For any strides, and for blocks too small for vectors.
fn one_by_one(b: &MatrixView, panels: &mut [[F; 2]], stride: usize, spare: &mut [f32]) {
    for first in (0..b.columns).step_by(8) {
        let panel: &mut [[f32; 8]] = cast_slice_mut(&mut panels[first / 8 * stride..][..b.rows]);
        panel.fill([0.0; 8]);
        for column in 0..(b.columns - first).min(8) {
            b.transposed().load_row(first + column, spare);
            panel.iter_mut().zip(spare.iter()).for_each(|(row, value)| row[column] = *value);
        }
    }
}

/// Panels start `stride` rows apart. `spare` holds a column.
pub fn pack(b: &MatrixView, panels: &mut [[F; 2]], stride: usize, spare: &mut [f32]) {
    let (by_columns, by_rows) = (b.row_stride == 1 && b.rows >= 8, b.column_stride == 1 && b.rows >= 4);
    b.prefetch();
    match b.widening {
        _ if !by_columns && !by_rows => {}
        Widening::Float16 => pack_halves::<Float16>(b, panels, stride, by_columns),
        Widening::ScaledFloat16 => pack_halves::<ScaledFloat16>(b, panels, stride, by_columns),
        Widening::BFloat16 => pack_halves::<BFloat16>(b, panels, stride, by_columns),
        Widening::Float32 if by_columns => from_columns(b, panels, stride, |lanes| [from_bits(lanes)]),
        Widening::Float32 => from_rows(b, panels, stride, |stored| Float32.widen(stored)),
    }
    let whole = if by_rows { b.columns / 8 } else { 0 };
    if !by_columns && whole * 8 < b.columns {
        one_by_one(&b.part(0..b.rows, whole * 8..b.columns), &mut panels[whole * stride..], stride, spare);
    }
}
