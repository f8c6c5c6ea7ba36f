//! The sizes of a stack of transformer layers.

#[derive(Clone, Copy, Debug)]
pub struct TransformerShape {
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub feed_forward: usize,
    pub epsilon: f32,
}

impl TransformerShape {
    /// Of the queries, the keys and the values.
    pub(crate) fn head_counts(&self) -> [usize; 3] {
        [self.heads, self.kv_heads, self.kv_heads]
    }
}
