//! Getting values into and out of weights.

use super::{Contents, Shard, Weights, matrix_shape};
use crate::cpu::memory::Buffer;
use crate::cpu::quantized::quantize_rows;
use crate::error::{ensure, error};
use crate::job::{Data, Input};
use crate::layout::Layout;
use crate::quantized::Blocks;
use crate::tensor::call::Call;
use crate::tensor::storage::Storage;
use crate::tensor::transfer::{check_count, convert};
use crate::{DType, Device, Element, FloatType, QuantizedType, Result, Saturate, Target, Tensor, WeightFormat};
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;
use std::rc::Rc;

/// Floats are quantised about this many at a time, so that no float32 copy of a whole matrix ever exists.
const PART_ELEMENTS: usize = 1 << 16;

type Visitor<'a> = &'a dyn Fn(&Contents, usize, Range<usize>) -> Result<()>;

impl Tensor {
    /// Rounds a matrix to blocks of integers, on its own device.
    pub fn quantize(&self, format: QuantizedType) -> Result<Weights> {
        let shape = matrix_shape(self.shape(), format.into())?;
        let shards = vec![Shard { rows: 0..shape[0], contents: self.quantized_contents(format)? }];
        Ok(Weights { format: format.into(), shape, device: self.device.clone(), shards })
    }

    pub(super) fn quantized_contents(&self, format: QuantizedType) -> Result<Contents> {
        let blocks = Blocks { format, rows: self.shape()[0], columns: self.shape()[1] };
        let (storage, call) =
            (Storage::for_blocks(&self.device, blocks, false)?, Call::new(&self.device, Target::default()));
        storage.quantize(&call.input(self)?, blocks, PART_ELEMENTS)?;
        Ok(Contents::Blocks(Rc::new(storage), blocks))
    }
}

impl Weights {
    /// Stores `values`, one row after another. Without `saturate`, a finite value that would become infinite is an error.
    pub fn from_slice<T: Element>(
        values: &[T],
        shape: &[usize],
        format: impl Into<WeightFormat>,
        saturate: Saturate,
        device: &Device,
    ) -> Result<Self> {
        let weights = Self::for_upload(values.len(), shape, format.into(), device)?;
        weights.write(0, cast_slice(values), T::DTYPE, saturate).map(|()| weights)
    }

    /// Weights that the caller goes on to fill with `count` values.
    pub(crate) fn for_upload(count: usize, shape: &[usize], format: WeightFormat, device: &Device) -> Result<Self> {
        check_count(count, shape)?;
        Self::in_shards(shape, [format; 2], device, &|rows, columns| match format {
            WeightFormat::Float(dtype) => {
                Tensor::unwritten(&[rows.len(), columns], dtype, device, true).map(Contents::Floats)
            }
            WeightFormat::Quantized(format) => {
                let blocks = Blocks { format, rows: rows.len(), columns };
                Ok(Contents::Blocks(Rc::new(Storage::for_blocks(device, blocks, true)?), blocks))
            }
        })
    }

    /// Calls `visit` for each shard that has some of these units, of which a row has `per_row`: with the first of
    /// those within the shard, and their place within the range.
    #[inline(never)]
    fn for_each_overlap(&self, units: Range<usize>, per_row: usize, visit: Visitor) -> Result<()> {
        self.shards.iter().try_for_each(|Shard { rows, contents }| {
            let (start, end) = (units.start.max(rows.start * per_row), units.end.min(rows.end * per_row));
            if start < end {
                visit(contents, start - rows.start * per_row, start - units.start..end - units.start)
            } else {
                Ok(())
            }
        })
    }

    /// As `Tensor::write`. For a quantised format each part is whole rows.
    pub(crate) fn write(&self, start: usize, source: &[u8], from: DType, saturate: Saturate) -> Result<()> {
        let (columns, size) = (self.shape[1], from.size());
        self.for_each_overlap(start..start + source.len() / size, columns, &|contents, at, part| {
            let (first, source) = (start + part.start, &source[part.start * size..part.end * size]);
            let (storage, blocks) = match contents {
                Contents::Floats(tensor) => return tensor.write(at, source, from, saturate),
                Contents::Blocks(storage, blocks) => (storage, *blocks),
            };
            let step = (PART_ELEMENTS / columns).max(1);
            for (index, source) in source.chunks(step * columns * size).enumerate() {
                let (rows, mut floats) = (source.len() / size / columns, Buffer::words(source.len() / size)?);
                convert(source, from, &mut floats, FloatType::Float32, saturate, first + index * step * columns)?;
                let x = Input {
                    data: Data::Bytes(&floats),
                    dtype: FloatType::Float32,
                    layout: &Layout::contiguous(&[rows, columns]),
                };
                storage.write_blocks(
                    blocks,
                    at / columns + index * step,
                    rows,
                    &quantize_rows(&x, 0, blocks.with_rows(rows))?,
                )?;
            }
            Ok(())
        })
    }

    /// Stores quantised rows from `first` on. `row` gives each one's integers and scales, as bytes.
    #[inline(never)]
    fn write_rows<'a>(&self, first: usize, count: usize, row: &dyn Fn(usize) -> [&'a [u8]; 2]) -> Result<()> {
        self.for_each_overlap(first..first + count, 1, &|contents, at, rows| {
            let Contents::Blocks(storage, blocks) = contents else { unreachable!("callers check the format") };
            let step = (PART_ELEMENTS / blocks.columns.max(1)).max(1);
            for start in rows.clone().step_by(step) {
                let part = blocks.with_rows(step.min(rows.end - start));
                let mut bytes = Buffer::new(part.bytes())?;
                bytes.fill(0);
                for index in 0..part.rows {
                    let [integers, scales] = row(start + index);
                    bytes[part.integer_bytes(index..index + 1)][..integers.len()].copy_from_slice(integers);
                    bytes[part.scale_bytes(index..index + 1)].copy_from_slice(scales);
                }
                storage.write_blocks(*blocks, at + start - rows.start, part.rows, &bytes)?;
            }
            Ok(())
        })
    }

    /// Stores `count` rows of `q8` from `first` on, out of row-major integers and scales.
    pub(crate) fn write_q8(&self, first: usize, count: usize, integers: &[u8], scales: &[u8]) -> Result<()> {
        let (columns, scale_bytes) = (self.shape[1], self.shape[1].div_ceil(QuantizedType::Q8.block()) * 4);
        self.write_rows(first, count, &|row| {
            [&integers[row * columns..][..columns], &scales[row * scale_bytes..][..scale_bytes]]
        })
    }

    /// `q8` weights from `[n, k]` integers and `[n, ⌈k / 32⌉]` scales, as [`to_q8`](Self::to_q8) gives them.
    pub fn from_q8(integers: &[i8], scales: &[f32], shape: &[usize], device: &Device) -> Result<Self> {
        let [rows, columns] = matrix_shape(shape, QuantizedType::Q8.into())?;
        check_count(scales.len(), &[rows, columns.div_ceil(QuantizedType::Q8.block())])?;
        let weights = Self::for_upload(integers.len(), shape, QuantizedType::Q8.into(), device)?;
        weights.write_q8(0, rows, cast_slice(integers), cast_slice(scales)).map(|()| weights)
    }

    /// Hands `consume` each shard's rows, in the row-major layout of their format.
    fn read(
        &self,
        consume: impl Fn(&Shard, &[u8]) -> Result<()> + 'static,
    ) -> impl Future<Output = Result<()>> + 'static {
        type Consumer = Rc<dyn Fn(&Shard, &[u8]) -> Result<()>>;
        #[inline(never)]
        fn start(shard: &Shard, consume: Consumer) -> Result<impl Future<Output = Result<()>> + use<>> {
            let (storage, range) = match &shard.contents {
                Contents::Floats(tensor) => {
                    tensor.contiguous().map(|dense| (dense.storage.clone(), dense.byte_range()))?
                }
                Contents::Blocks(storage, blocks) => (storage.clone().in_row_major(*blocks)?, 0..blocks.bytes()),
            };
            let shard = shard.clone();
            Ok(storage.read(range, move |stored| consume(&shard, stored.bytes())))
        }
        let consume: Consumer = Rc::new(consume);
        let readings: Vec<_> = self.shards.iter().map(|shard| start(shard, consume.clone())).collect();
        async {
            for reading in readings {
                reading?.await?;
            }
            Ok(())
        }
    }

    /// A copy with the same bits, on any device.
    pub fn to(&self, device: &Device) -> impl Future<Output = Result<Self>> + use<> {
        let moving = Self::for_upload(self.shape[0] * self.shape[1], &self.shape, self.format, device).map(|moved| {
            let target = moved.clone();
            let reading = self.read(move |Shard { rows, contents }, bytes| match contents {
                Contents::Floats(tensor) => {
                    target.write(rows.start * target.shape[1], bytes, DType::Float(tensor.dtype), Saturate::No)
                }
                Contents::Blocks(_, blocks) => target.write_rows(rows.start, rows.len(), &|row| {
                    [&bytes[blocks.integer_bytes(row..row + 1)], &bytes[blocks.scale_bytes(row..row + 1)]]
                }),
            });
            (moved, Box::pin(reading) as std::pin::Pin<Box<dyn Future<Output = Result<()>>>>)
        });
        async {
            let (moved, reading) = moving?;
            reading.await.map(|()| moved)
        }
    }

    /// The row-major integers and scales of `q8` weights. Each value is its integer times its block's scale.
    pub fn to_q8(&self) -> impl Future<Output = Result<(Vec<i8>, Vec<f32>)>> + use<> {
        let (format, [rows, columns]) = (self.format, self.shape);
        let start = || {
            ensure!(format == QuantizedType::Q8.into(), Unsupported, "the weights are {format}; cast them to q8 first");
            let (per_row, mut parts) = (columns.div_ceil(QuantizedType::Q8.block()), (Vec::new(), Vec::new()));
            let room =
                parts.0.try_reserve_exact(rows * columns).and_then(|()| parts.1.try_reserve_exact(rows * per_row));
            room.map_err(|_| {
                error!(OutOfMemory, "no room for a copy of the weights; dispose of tensors that are not in use")
            })?;
            parts.0.resize(rows * columns, 0i8);
            parts.1.resize(rows * per_row, 0f32);
            let result = Rc::new(std::cell::RefCell::new(parts));
            let filled = result.clone();
            let reading = self.read(move |Shard { rows, contents }, bytes| {
                let (Contents::Blocks(_, blocks), (integers, scales)) = (contents, &mut *filled.borrow_mut()) else {
                    return Ok(());
                };
                for (own, row) in rows.clone().enumerate() {
                    integers[row * columns..][..columns]
                        .copy_from_slice(cast_slice(&bytes[blocks.integer_bytes(own..own + 1)][..columns]));
                }
                cast_slice_mut(&mut scales[rows.start * per_row..rows.end * per_row])
                    .copy_from_slice(&bytes[blocks.scale_bytes(0..rows.len())]);
                Ok(())
            });
            Ok((result, Box::pin(reading) as std::pin::Pin<Box<dyn Future<Output = Result<()>>>>))
        };
        let started = start();
        async {
            let (result, reading) = started?;
            reading.await.map(|()| result.take())
        }
    }
}
