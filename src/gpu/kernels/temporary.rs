//! Float32 values between two dispatches.

use crate::gpu::buffer::Buffer;
use crate::job::{Data, Input, Output};
use crate::layout::Layout;
use crate::{FloatType, Result};

pub struct Temporary {
    buffer: Buffer,
    pub layout: Layout,
}

impl Temporary {
    /// On the device of `output`.
    #[inline(never)]
    pub fn new(output: &Output<&Buffer>, shape: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(shape);
        Ok(Self { buffer: Buffer::new(&output.buffer.gpu, layout.size().saturating_mul(4), false)?, layout })
    }

    /// Holds the bits of `words`.
    pub fn upload(output: &Output<&Buffer>, words: &[u32]) -> Result<Self> {
        let buffer = Buffer::new(&output.buffer.gpu, size_of_val(words), true)?;
        buffer.write(0, bytemuck::cast_slice(words))?;
        Ok(Self { buffer, layout: Layout::contiguous(&[words.len()]) })
    }

    pub fn input(&self) -> Input<'_> {
        Input { data: Data::Buffer(&self.buffer), dtype: FloatType::Float32, layout: &self.layout }
    }

    /// Where a dispatch writes: to the temporary if there is one, and else to the job's own output.
    pub fn or<'a>(temporary: &'a Option<Self>, output: &Output<'a, &'a Buffer>) -> Output<'a, &'a Buffer> {
        temporary.as_ref().map_or(*output, Self::output)
    }

    pub fn output(&self) -> Output<'_, &Buffer> {
        Output { buffer: &self.buffer, dtype: FloatType::Float32, layout: &self.layout }
    }
}
