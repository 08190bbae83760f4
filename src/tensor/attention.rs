//! The shapes of attention.

use super::arithmetic::broadcast;
use super::call::Call;
use super::{Rope, Target, Tensor};
use crate::error::ensure;
use crate::job::{Attention, Job, Rotation};
use crate::layout;
use crate::{Elementwise, Result};

/// The options of [`Tensor::attention`].
#[derive(Clone, Copy, Debug, Default)]
pub struct AttentionOptions<'a> {
    /// Hides later keys from each query, with the last query aligned to the last key.
    pub causal: bool,
    /// With `causal`, a query sees only this many keys, its own included, and pays only for those.
    pub window: Option<usize>,
    /// Added to the scores; broadcasts to `[..., heads, queries, keys]`.
    pub mask: Option<&'a Tensor>,
    /// Broadcasts as `mask` does, and a zero hides the key.
    pub visible: Option<&'a Tensor>,
    /// Multiplies the scores; by default 1/√dim.
    pub scale: Option<f32>,
    /// Scores become `softcap · tanh(score / softcap)` before the mask.
    pub softcap: Option<f32>,
    /// Rotates the queries first, as [`Tensor::rope_with`] would, but within the same kernel.
    pub query_rope: Option<Rope<'a>>,
}

impl AttentionOptions<'_> {
    fn check(&self, scores: &layout::Dims) -> Result<()> {
        for (tensor, name) in [(self.mask, "mask"), (self.visible, "visible")] {
            let Some(Tensor { layout, .. }) = tensor else { continue };
            let fits = layout::broadcast(scores, &layout.shape).is_some_and(|shape| *shape == **scores);
            ensure!(fits, ShapeMismatch, "{name} has shape {}; it must broadcast to {scores}", layout.shape);
        }
        ensure!(
            self.scale.is_none_or(f32::is_finite),
            InvalidArgument,
            "scale is not finite; pass a finite number or leave it out"
        );
        ensure!(
            self.softcap.is_none_or(|cap| cap > 0.0 && cap.is_normal()),
            InvalidArgument,
            "softcap is not a positive number; correct it or leave it out"
        );
        ensure!(
            self.window.is_none_or(|window| self.causal && window > 0),
            InvalidArgument,
            "window counts back from each query's own key; make it at least 1, and set causal"
        );
        Ok(())
    }

    /// `mask` and `visible` as one mask.
    fn whole_mask(&self) -> Result<Option<Tensor>> {
        let Some(visible) = self.visible else { return Ok(self.mask.cloned()) };
        let operands = [visible.into(), self.mask.map_or(0.0.into(), Into::into), f32::NEG_INFINITY.into()];
        visible.device.map(Elementwise::Where, &operands, Target::default()).map(Some)
    }
}

impl Tensor {
    /// `softmax(self · kᵀ · scale + mask) · v` over `[..., heads, tokens, dim]`. Query head h uses key head
    /// ⌊h·keyHeads/heads⌋, and a query that sees no key gives zeros.
    pub fn attention(&self, k: &Self, v: &Self, options: AttentionOptions, target: Target) -> Result<Self> {
        let mut batch = layout::Dims::default();
        for (tensor, name) in [(self, "q"), (k, "k"), (v, "v")] {
            tensor.require_rank(name, 2)?;
            batch = broadcast(&batch, &tensor.layout.leading(3).shape)?;
        }
        let ([heads, queries, dim], [key_heads, keys, key_dim]) = (self.layout.last_three(), k.layout.last_three());
        let [value_heads, values, value_dim] = v.layout.last_three();
        ensure!(
            dim == key_dim
                && (key_heads, keys) == (value_heads, values)
                && (heads == 0 || (1..=heads).contains(&key_heads)),
            ShapeMismatch,
            "q {}, k {} and v {} do not fit; q and k share their last length, k and v their heads and tokens, and k has at most q's heads",
            self.layout.shape,
            k.layout.shape,
            v.layout.shape
        );
        let scores = batch.and(&[heads, queries, keys]);
        options.check(&scores)?;
        let shape = batch.and(&[heads, queries, value_dim]);
        let shape = &shape[usize::from(self.rank().max(k.rank()).max(v.rank()) == 2)..];

        let [q_layout, k_layout, v_layout] =
            [self, k, v].map(|tensor| tensor.layout.broadcast_to(&batch.and(&tensor.layout.last_three())));
        let mask = options.whole_mask()?.map(|mask| mask.view(mask.layout.broadcast_to(&scores)));
        let table = options.query_rope.map(|rope| rope.table(self)).transpose()?;
        let interleaved = options.query_rope.is_some_and(|rope| rope.interleaved);
        let call = Call::new(&self.device, target);
        let job = Attention {
            q: call.input_as(self, &q_layout)?,
            k: call.input_as(k, &k_layout)?,
            v: call.input_as(v, &v_layout)?,
            cache_is_finite: k.is_finite_float16() && v.is_finite_float16(),
            mask: call.optional(mask.as_ref())?,
            rotation: call.optional(table.as_ref())?.map(|table| Rotation { table, interleaved }),
            causal: options.causal,
            window: options.window.unwrap_or(usize::MAX),
            scale: options.scale.unwrap_or((dim.max(1) as f64).sqrt().recip() as f32),
            softcap: options.softcap,
        };
        call.run(&Job::Attention(&job), shape)
    }
}
