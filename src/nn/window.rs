//! Part of a longer signal. A local network gives exact output for a range from that range and a margin of input;
//! cropping the margin as layers use it up keeps the overlap cheap where rows are many.

use std::ops::Range;

use breeze_runtime::Tensor;

/// `rows` with a margin on both sides, within a signal of `total` rows.
pub fn widen(rows: &Range<usize>, margin: usize, total: usize) -> Range<usize> {
    rows.start.saturating_sub(margin)..rows.end.saturating_add(margin).min(total)
}

#[derive(Clone, Copy)]
pub struct Window<'g> {
    pub tensor: Tensor<'g>,
    /// The signal's row that is the tensor's first.
    pub start: usize,
}

impl<'g> Window<'g> {
    /// The rows of the signal, which the window must hold.
    pub fn crop(self, rows: &Range<usize>) -> Self {
        let within = rows.start.wrapping_sub(self.start)..rows.end.wrapping_sub(self.start);
        Self { tensor: self.tensor.slice(1, within), start: rows.start }
    }

    /// For a layer that keeps the length.
    pub fn map(self, layer: impl FnOnce(Tensor<'g>) -> Tensor<'g>) -> Self {
        Self { tensor: layer(self.tensor), ..self }
    }
}
