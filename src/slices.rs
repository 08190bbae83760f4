//! Casts and products on plain slices, on the CPU.

use crate::cpu::{self, cast::Cast};
use crate::error::ensure;
use crate::job::{Data, Factor, Input, Job, Output, Product};
use crate::layout::{Layout, size};
use crate::{DType, Element, Float, FloatType, Inspection, Result, Saturate};
use bytemuck::{cast_slice, cast_slice_mut};

/// Converts each element with one rounding. One of the two types is a [`Float`], or both are the same.
pub fn cast<S: Element, T: Element>(source: &[S], target: &mut [T], saturate: Saturate) -> Result<()> {
    cast_bytes(cast_slice(source), S::DTYPE, cast_slice_mut(target), T::DTYPE, saturate)
}

/// As [`cast`], on little-endian bytes at any alignment.
pub fn cast_bytes(source: &[u8], from: DType, target: &mut [u8], to: DType, saturate: Saturate) -> Result<()> {
    let has_float = from.float_max().is_some() || to.float_max().is_some();
    ensure!(
        has_float || from == to,
        InvalidArgument,
        "there is no cast from {from} to {to}; go by way of a float type"
    );
    let count = source.len() / from.size();
    ensure!(
        source.len() == count * from.size() && Some(target.len()) == count.checked_mul(to.size()),
        ShapeMismatch,
        "{} bytes of source do not match {} of target; give both the same number of elements",
        source.len(),
        target.len()
    );
    Cast { from, to, saturate }.apply_in_parallel(source, target);
    Ok(())
}

/// Counts what casting `source` would lose.
pub fn inspect<S: Element>(source: &[S], to: FloatType) -> Inspection {
    let mut inspection = Inspection::default();
    inspection.add(cast_slice(source), S::DTYPE, DType::Float(to));
    inspection
}

/// A slice seen as a matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    bytes: &'a [u8],
    dtype: FloatType,
    layout: Layout,
}

impl<'a> Matrix<'a> {
    /// `values` holds one row after another.
    pub fn new<T: Float>(values: &'a [T], rows: usize, columns: usize) -> Result<Self> {
        let count = values.len();
        ensure!(
            count == size(&[rows, columns]),
            ShapeMismatch,
            "{count} values are not {rows} rows of {columns}; correct the shape"
        );
        Ok(Self { bytes: cast_slice(values), dtype: T::FLOAT_TYPE, layout: Layout::contiguous(&[rows, columns]) })
    }

    /// The transpose, without a copy.
    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    fn input(&self) -> Input<'_> {
        Input { data: Data::Bytes(self.bytes), dtype: self.dtype, layout: &self.layout }
    }
}

/// Writes `a · b` to `out`, row by row, with float32 sums.
pub fn matmul<T: Float>(a: Matrix, b: Matrix, out: &mut [T]) -> Result<()> {
    let (a_shape, b_shape) = (a.layout.shape, b.layout.shape);
    let layout = &Layout::contiguous(&[a_shape[0], b_shape[1]]);
    ensure!(
        a_shape[1] == b_shape[0] && out.len() == layout.size(),
        ShapeMismatch,
        "{a_shape} times {b_shape} does not give {} values; pass [m, k], [k, n] and room for m·n",
        out.len()
    );
    if out.is_empty() {
        return Ok(());
    }
    let output = Output { buffer: cast_slice_mut(out), dtype: T::FLOAT_TYPE, layout };
    let product = Product {
        norm: None,
        a: a.input(),
        b: Factor::Strided { input: b.input(), is_finite: false },
        epilogue: Default::default(),
    };
    cpu::run(&Job::Matmul(&product), output)
}

/// Sets how many threads the CPU kernels may use, the caller included. The default is 1, and no result depends on it.
#[cfg(not(target_arch = "wasm32"))]
pub fn set_threads(threads: usize) {
    static STARTED: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(1);
    for _ in STARTED.fetch_max(threads, std::sync::atomic::Ordering::Relaxed)..threads {
        std::thread::spawn(|| std::panic::catch_unwind(cpu::pool::serve).map_err(|_| cpu::pool::retire()));
    }
    cpu::pool::set_limit(threads);
}
