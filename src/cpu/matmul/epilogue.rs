//! What happens to finished sums: the bias, the activation, the gate, the residual and the one rounding.

use crate::Activation;
use crate::cpu::access::{Sink, Source};
use crate::cpu::math;
use crate::job::Epilogue;

/// A job's epilogue, bound to its output.
pub struct Finisher<'a> {
    pub bias: Option<Source<'a>>,
    activation: Option<Activation>,
    gate: Option<Source<'a>>,
    residual: Option<Source<'a>>,
    sink: &'a Sink<'a>,
}

impl<'a> Finisher<'a> {
    #[inline(always)]
    pub fn new(epilogue: &Epilogue<'a>, sink: &'a Sink<'a>) -> Self {
        Self {
            bias: epilogue.bias.as_ref().map(Source::new),
            activation: epilogue.activation,
            gate: epilogue.gate.as_ref().map(Source::flat),
            residual: epilogue.residual.as_ref().map(Source::flat),
            sink,
        }
    }

    /// Makes `count` elements of the result, from `start` on, out of `sums`. All slices are padded to whole vectors.
    ///
    /// # Safety
    /// As for `Sink::store`.
    #[inline(never)]
    pub unsafe fn store(&self, start: usize, count: usize, sums: &mut [f32], bias: Option<&[f32]>, spare: &mut [f32]) {
        let padded = count.next_multiple_of(4);
        let (mut values, mut spare) = (&mut sums[..padded], &mut spare[..padded]);
        if let Some(bias) = bias {
            math::update_with(values, bias, |sum, bias| sum + bias);
        }
        if let Some(activation) = self.activation {
            math::map_loop(activation.elementwise())(&[values], spare);
            (values, spare) = (spare, values);
        }
        if let Some(gate) = &self.gate {
            math::update_with(values, gate.view(start, count, spare), |value, gate| value * gate);
        }
        if let Some(residual) = &self.residual {
            math::update_with(values, residual.view(start, count, spare), |value, residual| value + residual);
        }
        // SAFETY: the caller's promise.
        unsafe { self.sink.store(start, &values[..count]) };
    }
}
