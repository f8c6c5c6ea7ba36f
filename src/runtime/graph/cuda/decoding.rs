//! The CUDA kernels of a decoding step, with which a transformer layer is five launches.

use std::ffi::CStr;

use breeze_kernels::Activation;

use super::{ActivationParameters, NormParameters, Operand, Parameters};
use crate::{
    DType,
    graph::{Norm, Tensor},
};

const MOST_SLOTS: usize = 16;
/// In bytes, of the kernels' widest loads.
const ALIGNMENT: usize = 16;

/// Which side of a product lies in memory in 8 bits, in a layout that only the kernel knows.
#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
enum Side {
    Neither,
    Input,
    Output,
}

#[repr(C)]
struct Product {
    input: Operand,
    matrix: Operand,
    gate: Operand,
    bias: Operand,
    residual: Operand,
    norm: NormParameters,
    activation: ActivationParameters,
    rounded: Side,
}

impl Parameters for Product {
    const KERNEL: &CStr = c"breeze_product_2";
}

#[repr(C)]
struct Attention {
    heads: Operand,
    positions: Operand,
    norms: [Operand; 2],
    divisors: Operand,
    keys: [Operand; MOST_SLOTS],
    values: [Operand; MOST_SLOTS],
    slots: i32,
    epsilon: f32,
    base: f32,
}

impl Parameters for Attention {
    const KERNEL: &CStr = c"breeze_attention_1";
}

#[repr(C)]
struct Ranking(Operand);

impl Parameters for Ranking {
    const KERNEL: &CStr = c"breeze_ranking_1";
    const OUTPUT: DType = DType::I32;
}

/// `activation(matrix x + bias)`, or with a gate `activation(gate x) * (matrix x + bias)`, plus the residual, where `x`
/// has been through the norm. The matrices are `[inputs, outputs]`.
#[derive(Clone, Copy)]
pub struct Dense<'g> {
    pub norm: Option<Norm<Tensor<'g>>>,
    pub matrix: Tensor<'g>,
    pub gate: Option<Tensor<'g>>,
    pub bias: Option<Tensor<'g>>,
    pub activation: Activation,
    pub residual: Option<Tensor<'g>>,
}

/// Causal self-attention in which each token's position is its place in its slot's cache.
pub struct CachedAttention<'g> {
    /// Indices, `[tokens]`. Each slot has as many tokens, and they are listed slot by slot.
    pub positions: Tensor<'g>,
    /// The scales of RMS norms on each head of the queries and of the keys, and their epsilon.
    pub head_norms: Option<([Tensor<'g>; 2], f32)>,
    /// As for [`Tensor::rotate`].
    pub rotary: Option<(f32, Option<Tensor<'g>>)>,
    /// For each slot the states `[head size, capacity, key heads]` and `[capacity, head size, key heads]`.
    pub slots: Vec<[Tensor<'g>; 2]>,
}

impl<'g> Dense<'g> {
    fn operands(self) -> impl Iterator<Item = Tensor<'g>> {
        let affine = self.norm.map_or([None; 2], |norm| [Some(norm.scale), norm.shift]);
        [Some(self.matrix), self.gate, self.bias, self.residual].into_iter().chain(affine).flatten()
    }

    fn parameters(self, input: Tensor<'g>, rounded: Side) -> Product {
        Product {
            input: input.into(),
            matrix: self.matrix.into(),
            gate: self.gate.into(),
            bias: self.bias.into(),
            residual: self.residual.into(),
            norm: self.norm.into(),
            activation: self.activation.into(),
            rounded,
        }
    }
}

impl<'g> Tensor<'g> {
    /// For Q8_0 matrices and few rows.
    pub fn dense_on_cuda(self, dense: Dense<'g>) -> Option<Self> {
        // SAFETY: it is checked for this input.
        self.suits(dense, self.len(0), Side::Neither).then(|| unsafe { self.multiply(dense, Side::Neither) })?
    }

    /// What [`Self::dense_on_cuda`] gives for one layer after the other, but quicker. The second has no norm.
    pub fn dense_pair_on_cuda(self, first: Dense<'g>, second: Dense<'g>) -> Option<Self> {
        let fits = second.norm.is_none()
            && self.suits(first, self.len(0), Side::Output)
            && self.suits(second, first.matrix.len(1), Side::Input);
        // SAFETY: the first is checked for this input, and the second for the first's output.
        fits.then(|| unsafe { self.multiply(first, Side::Output)?.multiply(second, Side::Input) })?
    }

    /// Whether the kernel takes the layer, for as many rows as this has and `depth` values in each.
    fn suits(self, dense: Dense<'g>, depth: usize, rounded: Side) -> bool {
        let ([_, rows, planes, volumes], outputs) = (self.shape(), dense.matrix.len(1));
        self.is_plain(DType::F32, self.shape())
            && [dense.matrix]
                .iter()
                .chain(&dense.gate)
                .all(|matrix| matrix.is_plain(DType::Q8_0, [depth, outputs, 1, 1]))
            && dense.bias.is_none_or(|bias| bias.is_vector(outputs))
            && dense.residual.is_none_or(|residual| residual.is_plain(DType::F32, [outputs, rows, planes, volumes]))
            && dense.norm.is_none_or(|norm| [norm.scale].iter().chain(&norm.shift).all(|part| part.is_vector(depth)))
            && dense.operands().chain([self]).all(Self::is_aligned)
            && self.graph.accepting_kernel(&dense.parameters(self, rounded)).is_some()
    }

    /// # Safety
    /// [`Self::suits`] holds for this input, which is a product's rounded output exactly if `rounded` is `Input`.
    unsafe fn multiply(self, dense: Dense<'g>, rounded: Side) -> Option<Self> {
        let ([_, rows, planes, volumes], outputs) = (self.shape(), dense.matrix.len(1));
        // In floats: a byte for each value, and a scale for each 32.
        let row_len = if rounded == Side::Output { outputs / 4 + outputs / 32 } else { outputs };
        let (parameters, inputs) = (dense.parameters(self, rounded), [self].into_iter().chain(dense.operands()));
        // SAFETY: the caller's promise. The kernel reads the matrices before earlier kernels end, and no operation
        // writes a quantized tensor.
        let product = unsafe { self.graph.launch(parameters, inputs, [row_len, rows, planes, volumes]) }?;
        let shape = [outputs, rows, planes, volumes];
        [dense.matrix].iter().chain(&dense.gate).for_each(|matrix| matrix.count_product(shape));
        Some(product)
    }

    /// Whether [`Self::attend_on_cuda`] is worth preparing for.
    pub fn may_attend_on_cuda(self) -> bool {
        self.graph.find_kernel::<Attention>().is_some()
    }

    /// From queries, keys and values together, `[head size, heads + 2 * key heads, tokens]`, to
    /// `[heads * head size, tokens]`. The keys and values are stored.
    pub fn attend_on_cuda(self, attention: CachedAttention<'g>) -> Option<Self> {
        let CachedAttention { positions, head_norms, rotary, slots } = attention;
        let ([size, all_heads, tokens, _], first) = (self.shape(), slots.first()?[0]);
        let (key_heads, dtype) = (first.len(2), first.dtype());
        let heads =
            all_heads.checked_sub(2 * key_heads).filter(|heads| *heads > 0 && heads.is_multiple_of(key_heads))?;
        let (norms, divisors) =
            (head_norms.map_or([None; 2], |(scales, _)| scales.map(Some)), rotary.and_then(|(_, divisors)| divisors));
        let is_cache = |&[keys, values]: &[Self; 2]| {
            let capacity = keys.len(1);
            keys.is_plain(dtype, [size, capacity, key_heads, 1])
                && values.is_plain(dtype, [capacity, size, key_heads, 1])
                && [keys, values].iter().all(|part| part.is_state() && part.is_aligned())
        };
        let fits = self.is_plain(DType::F32, [size, all_heads, tokens, 1])
            && positions.is_plain(DType::I32, [tokens, 1, 1, 1])
            && norms.iter().flatten().all(|scale| scale.is_vector(size))
            && divisors.is_none_or(|divisors| divisors.is_vector(size / 2))
            && rotary.is_none_or(|(base, _)| base > 0.0)
            && [DType::F32, DType::F16].contains(&dtype)
            && slots.len() <= MOST_SLOTS
            && tokens.is_multiple_of(slots.len())
            && slots.iter().all(is_cache);
        let [keys, values] =
            [0, 1].map(|part| std::array::from_fn(|slot| slots.get(slot).map(|parts| parts[part]).into()));
        let parameters = Attention {
            heads: self.into(),
            positions: positions.into(),
            norms: norms.map(Operand::from),
            divisors: divisors.into(),
            keys,
            values,
            slots: slots.len() as i32,
            epsilon: head_norms.map_or(0.0, |(_, epsilon)| epsilon.max(0.0)),
            base: rotary.map_or(0.0, |(base, _)| base),
        };
        let inputs = [Some(self), Some(positions), divisors].into_iter().chain(norms).flatten();
        // SAFETY: the types, shapes and alignment are checked, and the kernel keeps positions within each cache.
        fits.then(|| unsafe { self.graph.launch(parameters, inputs, [heads * size, tokens, 1, 1]) })?
    }

    /// [`Self::top_indices`], for a `count` that the rows have.
    pub(in crate::graph) fn top_indices_on_cuda(self, count: usize) -> Option<Self> {
        let shape = [count, self.len(1), self.len(2), self.len(3)];
        if !self.is_plain(DType::F32, self.shape()) {
            return None;
        }
        // SAFETY: the input is contiguous F32. The kernel's order is total, so it fills every place with an index.
        unsafe { self.graph.launch(Ranking(self.into()), [self], shape) }
    }

    /// Whole tensors always are.
    fn is_aligned(self) -> bool {
        self.fields().view_offs.is_multiple_of(ALIGNMENT)
    }
}
