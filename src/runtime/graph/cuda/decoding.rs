//! The CUDA kernels of a decoding step, with which a transformer layer is five launches.

use std::ffi::CStr;

use super::{ActivationParameters, NormParameters, Operand, Parameters};
use crate::runtime::{
    DType,
    graph::{Norm, Tensor},
    kernels::Activation,
};

const MOST_SLOTS: usize = 16;
/// In bytes, of the kernels' widest loads.
const ALIGNMENT: usize = 16;

#[repr(C)]
struct Product {
    input: Operand,
    matrix: Operand,
    gate: Operand,
    bias: Operand,
    residual: Operand,
    norm: NormParameters,
    activation: ActivationParameters,
}

impl Parameters for Product {
    const KERNEL: &CStr = c"breeze_product_1";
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

impl<'g> Tensor<'g> {
    /// For Q8_0 matrices and few rows.
    pub fn dense_on_cuda(self, dense: Dense<'g>) -> Option<Self> {
        self.graph.find_kernel::<Product>()?;
        let Dense { norm, matrix, gate, bias, activation, residual } = dense;
        let ([depth, rows, planes, volumes], outputs) = (self.shape(), matrix.len(1));
        let (shape, affine) =
            ([outputs, rows, planes, volumes], norm.map_or([None; 2], |norm| [Some(norm.scale), norm.shift]));
        let inputs = [Some(self), Some(matrix), gate, bias, residual].into_iter().chain(affine).flatten();
        let fits = self.is_plain(DType::F32, self.shape())
            && [matrix].iter().chain(&gate).all(|matrix| matrix.is_plain(DType::Q8_0, [depth, outputs, 1, 1]))
            && bias.is_none_or(|bias| bias.is_vector(outputs))
            && residual.is_none_or(|residual| residual.is_plain(DType::F32, shape))
            && affine.iter().flatten().all(|values| values.is_vector(depth))
            && inputs.clone().all(Self::is_aligned);
        let parameters = Product {
            input: self.into(),
            matrix: matrix.into(),
            gate: gate.into(),
            bias: bias.into(),
            residual: residual.into(),
            norm: norm.into(),
            activation: activation.into(),
        };
        // SAFETY: the types, shapes and alignment are checked. The kernel reads the matrices before earlier kernels
        // end, and no operation writes a quantized tensor.
        let product = fits.then(|| unsafe { self.graph.launch(parameters, inputs, shape) })??;
        [matrix].iter().chain(&gate).for_each(|matrix| matrix.count_product(shape));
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
    pub(in crate::runtime::graph) fn top_indices_on_cuda(self, count: usize) -> Option<Self> {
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
