//! Multi-head attention.

use crate::{
    Result,
    runtime::{Tensor, Weight},
    weights::Loader,
};

/// From `[heads * head size, time, batch]` to `[head size, heads, time, batch]`, which [`Tensor::rotate`] and
/// [`attend`] take.
pub fn split_heads(x: Tensor<'_>, heads: usize) -> Tensor<'_> {
    let [width, time, batch, _] = x.shape();
    x.reshape(&[width / heads.max(1), heads, time, batch])
}

#[derive(Clone, Copy, Default)]
pub struct AttentionOptions<'a, 'g> {
    /// By default one over the root of the head size.
    pub scale: Option<f32>,
    /// Added to the scaled scores: `[keys, queries, heads or 1, batch or 1]`.
    pub mask: Option<Tensor<'g>>,
    pub relative: Option<&'a RelativePositions>,
}

/// Keys and values may have fewer heads than the queries. Gives `[heads * head size, queries, batch]`.
pub fn attend<'g>([queries, keys, values]: [Tensor<'g>; 3], options: AttentionOptions<'_, 'g>) -> Tensor<'g> {
    let [head_size, heads, time, batch] = queries.shape();
    let scale = options.scale.unwrap_or((head_size as f32).sqrt().recip());
    let [queries, keys] = [queries, keys].map(|x| x.permute([0, 2, 1, 3]).contiguous());
    let scores = queries.matmul(keys);
    let scores = options.relative.map_or(scores, |relative| scores + relative.scores(queries));
    let weights = scores.softmax(scale, options.mask);
    let mixed = weights.matmul(values.permute([2, 0, 1, 3]).contiguous());
    let mixed = options.relative.map_or(mixed, |relative| mixed + relative.values(weights));
    mixed.permute([0, 2, 1, 3]).reshape(&[mixed.len(0) * heads, time, batch])
}

/// Learned keys and values for each distance up to a window (Shaw et al.), shared by the heads of a self-attention.
pub struct RelativePositions {
    /// Both `[head size, 2 * window + 1]`.
    keys: Weight,
    values: Weight,
    window: usize,
}

impl RelativePositions {
    pub fn load(loader: &Loader, [keys, values]: [&str; 2], head_size: usize) -> Result<Self> {
        let window = loader.shape(keys)?[1] / 2;
        let shape = [head_size, 2 * window + 1];
        Ok(Self { keys: loader.floats(keys, &shape)?, values: loader.floats(values, &shape)?, window })
    }

    /// `[keys, queries, heads, batch]`. Reading padded rows with a stride one short shifts each by one more place,
    /// which turns scores by distance into scores by key.
    fn scores<'g>(&self, queries: Tensor<'g>) -> Tensor<'g> {
        let [_, time, heads, batch] = queries.shape();
        let by_distance = queries.matmul(queries.graph().weight(&self.keys)).pad(0, 0, time);
        let row = by_distance.len(0);
        by_distance.restride([time, time, heads, batch], [row - 1, row * time, row * time * heads], self.window)
    }

    /// `[head size, queries, heads, batch]`. The same shift the other way picks each query's band of weights.
    fn values<'g>(&self, weights: Tensor<'g>) -> Tensor<'g> {
        let [_, time, heads, batch] = weights.shape();
        let padded = weights.pad(0, self.window, self.window);
        let row = padded.len(0);
        let band =
            padded.restride([2 * self.window + 1, time, heads, batch], [row + 1, row * time, row * time * heads], 0);
        band.contiguous().matmul(weights.graph().weight(&self.values).transpose())
    }
}
