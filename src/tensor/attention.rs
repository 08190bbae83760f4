//! The shapes of attention.

use super::arithmetic::broadcast;
use super::{Operand, Target, Tensor};
use crate::Result;
use crate::error::ensure;
use crate::job::Job;
use crate::layout::{self, Layout};

/// The options of [`Tensor::attention`].
#[derive(Clone, Copy, Default)]
pub struct AttentionOptions<'a> {
    /// Hides later keys from each query, with the last query aligned to the last key.
    pub causal: bool,
    /// Added to the scores; broadcasts to `[..., heads, queries, keys]`.
    pub mask: Option<&'a Tensor>,
    /// Multiplies the scores; by default 1/√dim.
    pub scale: Option<f32>,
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
        if let Some(mask) = options.mask {
            let fits = layout::broadcast(&scores, mask.shape()).is_some_and(|shape| *shape == *scores);
            ensure!(fits, ShapeMismatch, "mask has shape {}; it must broadcast to {scores}", mask.layout.shape);
        }
        let scale = options.scale.unwrap_or((dim.max(1) as f64).sqrt().recip() as f32);
        ensure!(scale.is_finite(), InvalidArgument, "scale is not finite; pass a finite number or leave it out");

        let mask = options.mask.unwrap_or(self);
        let layouts: [Layout; 3] =
            [self, k, v].map(|tensor| tensor.layout.broadcast_to(&batch.and(&tensor.layout.last_three())));
        let mask_layout = mask.layout.broadcast_to(&scores);
        let arguments = [(self, &layouts[0]), (k, &layouts[1]), (v, &layouts[2]), (mask, &mask_layout)];
        let arguments = arguments.map(|(tensor, layout)| (Operand::Tensor(tensor), layout));
        let shape = batch.and(&[heads, queries, value_dim]);
        let shape = &shape[usize::from(self.rank().max(k.rank()).max(v.rank()) == 2)..];
        let job = Job::Attention { causal: options.causal, scale };
        target.run(job, &arguments[..3 + usize::from(options.mask.is_some())], shape, &self.device)
    }
}
