//! HiFi-GAN's residual blocks. A block is a chain of branches, and a step averages several blocks of one input.
//!
//! No sum is a pass of its own: `apply` runs a branch, and must give the fusion that it gets to its last convolution.

use breeze_runtime::Tensor;

use crate::Fusion;

/// `block(x) + addend`
pub fn apply_block<'g, Branch>(
    block: &[Branch],
    x: Tensor<'g>,
    addend: Option<Tensor<'g>>,
    apply: impl Fn(&Branch, Tensor<'g>, Fusion<Tensor<'g>>) -> Tensor<'g>,
) -> Tensor<'g> {
    scaled_sum(block, x, addend, 1.0, apply)
}

/// Each block's last convolution also adds the blocks before it, and the very last one divides the sum.
pub fn average_blocks<'g, Branch>(
    blocks: &[Vec<Branch>],
    x: Tensor<'g>,
    apply: impl Fn(&Branch, Tensor<'g>, Fusion<Tensor<'g>>) -> Tensor<'g>,
) -> Tensor<'g> {
    let add = |sum, (block, number): (&Vec<Branch>, usize)| {
        let scale = if number == blocks.len() { (number as f32).recip() } else { 1.0 };
        Some(scaled_sum(block, x, sum, scale, &apply))
    };
    blocks.iter().zip(1..).fold(None, add).unwrap_or(x)
}

/// `(block(x) + addend) * scale`
fn scaled_sum<'g, Branch>(
    block: &[Branch],
    x: Tensor<'g>,
    addend: Option<Tensor<'g>>,
    scale: f32,
    apply: impl Fn(&Branch, Tensor<'g>, Fusion<Tensor<'g>>) -> Tensor<'g>,
) -> Tensor<'g> {
    block.iter().zip(1..).fold(x, |x, (branch, number)| {
        let (addend, scale) = if number == block.len() { (addend, scale) } else { (None, 1.0) };
        apply(branch, x, Fusion { residuals: [Some(x), addend], scale, ..Fusion::default() })
    })
}
