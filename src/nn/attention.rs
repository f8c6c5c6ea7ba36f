//! Multi-head attention.

use breeze_error::Result;
use breeze_runtime::{Array, Attended, Precision, Tensor, Weight};
use breeze_weights::Loader;

/// `[keys, queries]`: 0 where `sees(query, key)`, and minus infinity elsewhere.
pub fn mask(keys: usize, queries: usize, sees: impl Fn(usize, usize) -> bool) -> Array {
    let value = |at| if sees(at / keys, at % keys) { 0.0 } else { f32::NEG_INFINITY };
    Array::from_rows(keys, (0..keys * queries).map(value).collect())
}

#[derive(Clone, Copy, Default)]
pub struct AttentionOptions<'a, 'g> {
    /// By default one over the root of the head size.
    pub scale: Option<f32>,
    /// Added to the scaled scores: `[keys, queries, heads or 1, batch or 1]`.
    pub mask: Option<Tensor<'g>>,
    pub relative: Option<&'a RelativePositions>,
    /// See [`Loader::precision`].
    pub precision: Precision,
}

/// Keys and values may have fewer heads than the queries. Gives `[heads * head size, queries, batch]`.
pub fn attend<'g>([queries, keys, values]: [Tensor<'g>; 3], options: AttentionOptions<'_, 'g>) -> Tensor<'g> {
    let scale = options.scale.unwrap_or((queries.len(0) as f32).sqrt().recip());
    let tables =
        |relative: &RelativePositions| [&relative.keys, &relative.values].map(|table| queries.graph().weight(table));
    let AttentionOptions { mask, relative, precision, .. } = options;
    queries.attend(Attended { keys, values, scale, mask, relative: relative.map(tables), precision })
}

/// Learned keys and values for each distance up to a window (Shaw et al.), shared by the heads of a self-attention.
pub struct RelativePositions {
    /// Both `[head size, 2 * window + 1]`.
    keys: Weight,
    values: Weight,
}

impl RelativePositions {
    pub fn load(loader: &Loader, [keys, values]: [&str; 2], head_size: usize) -> Result<Self> {
        let window = loader.shape(keys)?[1] / 2;
        let shape = [head_size, 2 * window + 1];
        Ok(Self { keys: loader.floats(keys, &shape)?, values: loader.floats(values, &shape)? })
    }
}
