//! The CUDA kernels of a decoding step, with which a transformer layer is five launches.

use std::ffi::CStr;

use breeze_kernels::Activation;

use super::{ActivationParameters, NormParameters, Operand, Parameters};
use crate::{
    DType,
    graph::{Norm, Tensor},
};

/// As in `attention.cu`.
pub(crate) const MOST_CUDA_SLOTS: usize = 64;
/// A product rounds this many tokens itself. For more, a launch that rounds them first is worth its time.
const MOST_ROUNDED_IN_PLACE: usize = 8;

/// Which sides of a product lie in memory in 8 bits, in a layout that only the kernels know.
#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
enum Side {
    Neither,
    Input,
    Output,
    Both,
}

impl Side {
    fn with_input(self) -> Self {
        if matches!(self, Self::Output | Self::Both) { Self::Both } else { Self::Input }
    }
}

/// The length in floats of a row in 8 bits: a byte for each value, and a scale for each 32.
fn rounded_len(values: usize) -> usize {
    values / 4 + values / 32
}

#[repr(C)]
struct Rounding {
    input: Operand,
    norm: NormParameters,
}

impl Parameters for Rounding {
    const KERNEL: &CStr = c"breeze_rounding_1";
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
    const KERNEL: &CStr = c"breeze_product_3";
}

#[repr(C)]
struct Attention {
    heads: Operand,
    positions: Operand,
    norms: [Operand; 2],
    divisors: Operand,
    keys: [Operand; MOST_CUDA_SLOTS],
    values: [Operand; MOST_CUDA_SLOTS],
    caches: i32,
    slots: i32,
    epsilon: f32,
    base: f32,
}

impl Parameters for Attention {
    const KERNEL: &CStr = c"breeze_attention_2";
}

#[repr(C)]
struct Ranking {
    input: Operand,
    draws: Operand,
}

impl Parameters for Ranking {
    const KERNEL: &CStr = c"breeze_ranking_2";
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
    /// For each cache the states `[head size, capacity, key heads, slots]` and `[capacity, head size, key heads, slots]`.
    pub caches: Vec<[Tensor<'g>; 2]>,
}

impl<'g> Dense<'g> {
    fn operands(self) -> impl Iterator<Item = Tensor<'g>> {
        [Some(self.matrix), self.gate, self.bias, self.residual].into_iter().flatten().chain(self.norm_operands())
    }

    fn norm_operands(self) -> impl Iterator<Item = Tensor<'g>> {
        self.norm.into_iter().flat_map(|norm| [Some(norm.scale), norm.shift]).flatten()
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
    /// [`Self::suits`] holds for this input, which lies in 8 bits exactly if `rounded` says so.
    unsafe fn multiply(self, dense: Dense<'g>, rounded: Side) -> Option<Self> {
        let ([depth, rows, planes, volumes], outputs) = (self.shape(), dense.matrix.len(1));
        if rounded != rounded.with_input() && self.rows() > MOST_ROUNDED_IN_PLACE {
            let parameters = Rounding { input: self.into(), norm: dense.norm.into() };
            let inputs = [self].into_iter().chain(dense.norm_operands());
            // SAFETY: the input and the norm are checked as for the product, which then reads what this writes.
            return unsafe {
                let input = self.graph.launch(parameters, inputs, [rounded_len(depth), rows, planes, volumes])?;
                input.multiply(Dense { norm: None, ..dense }, rounded.with_input())
            };
        }
        let row_len = if matches!(rounded, Side::Output | Side::Both) { rounded_len(outputs) } else { outputs };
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
        let CachedAttention { positions, head_norms, rotary, caches } = attention;
        let ([size, all_heads, tokens, _], first) = (self.shape(), caches.first()?[0]);
        let slots: usize = caches.iter().map(|[keys, _]| keys.len(3)).sum();
        let (key_heads, dtype) = (first.len(2), first.dtype());
        let heads =
            all_heads.checked_sub(2 * key_heads).filter(|heads| *heads > 0 && heads.is_multiple_of(key_heads))?;
        let (norms, divisors) =
            (head_norms.map_or([None; 2], |(scales, _)| scales.map(Some)), rotary.and_then(|(_, divisors)| divisors));
        let is_cache = |&[keys, values]: &[Self; 2]| {
            let [_, capacity, _, slots] = keys.shape();
            keys.is_plain(dtype, [size, capacity, key_heads, slots])
                && values.is_plain(dtype, [capacity, size, key_heads, slots])
                && [keys, values].iter().all(|part| part.is_state() && part.is_aligned())
        };
        let fits = self.is_plain(DType::F32, [size, all_heads, tokens, 1])
            && positions.is_plain(DType::I32, [tokens, 1, 1, 1])
            && norms.iter().flatten().all(|scale| scale.is_vector(size) && scale.is_given())
            && divisors.is_none_or(|divisors| divisors.is_vector(size / 2) && divisors.is_given())
            && rotary.is_none_or(|(base, _)| base > 0.0)
            && [DType::F32, DType::F16].contains(&dtype)
            && slots <= MOST_CUDA_SLOTS
            && tokens.is_multiple_of(slots)
            && caches.iter().all(is_cache);
        let [keys, values] =
            [0, 1].map(|part| std::array::from_fn(|cache| caches.get(cache).map(|parts| parts[part]).into()));
        let parameters = Attention {
            heads: self.into(),
            positions: positions.into(),
            norms: norms.map(Operand::from),
            divisors: divisors.into(),
            keys,
            values,
            caches: caches.len() as i32,
            slots: slots as i32,
            epsilon: head_norms.map_or(0.0, |(_, epsilon)| epsilon.max(0.0)),
            base: rotary.map_or(0.0, |(base, _)| base),
        };
        let inputs = [Some(self), Some(positions), divisors].into_iter().chain(norms).flatten();
        // SAFETY: the types, shapes and alignment are checked, and the kernel keeps positions within each cache.
        // It reads the norms and divisors before earlier kernels end, and none of those writes them.
        fits.then(|| unsafe { self.graph.launch(parameters, inputs, [heads * size, tokens, 1, 1]) })?
    }

    /// [`Self::top_indices`], for a `count` that the rows have.
    pub(in crate::graph) fn top_indices_on_cuda(self, count: usize) -> Option<Self> {
        let shape = [count, self.len(1), self.len(2), self.len(3)];
        if !self.is_plain(DType::F32, self.shape()) {
            return None;
        }
        // SAFETY: the input is contiguous F32. The kernel's order is total, so it fills every place with an index.
        unsafe { self.graph.launch(Ranking { input: self.into(), draws: None.into() }, [self], shape) }
    }

    /// From `[values, rows]` and a draw for each of the first places, `[places, rows]`, to the index `[rows]` whose value
    /// plus its place's draw is largest.
    pub fn best_with_draws_on_cuda(self, draws: Self) -> Option<Self> {
        let ([len, rows, ..], places) = (self.shape(), draws.len(0));
        let fits = self.is_plain(DType::F32, [len, rows, 1, 1])
            && draws.is_plain(DType::F32, [places, rows, 1, 1])
            && (1..=len).contains(&places);
        let parameters = Ranking { input: self.into(), draws: draws.into() };
        // SAFETY: both are contiguous F32 of these shapes. As above, every place gets an index, and one of them wins.
        let best = fits.then(|| unsafe { self.graph.launch(parameters, [self, draws], [rows, 1, 1, 1]) })??;
        Some(best.bounded_by(Some(len)))
    }
}
