//! Attention: kernels of ours on the CPU and on CUDA, and elsewhere the same function from ggml's operations.

use breeze_kernels::{
    AttentionKernel, AttentionScheme, AttentionShape, PackHeadsKernel, Precision, StepAttentionKernel,
};

use super::{Tensor, fused::numbered};
use crate::DType;

/// With fewer queries than this, packing the keys and values costs more than it saves.
const FEWEST_PACKED_QUERIES: usize = 8;

/// What queries attend to. Keys and values are `[head size, heads, keys, batch]`, and may have fewer heads.
#[derive(Clone, Copy)]
pub struct Attended<'g> {
    pub keys: Tensor<'g>,
    pub values: Tensor<'g>,
    pub scale: f32,
    /// Added to the scaled scores: `[keys, queries, heads or 1, batch or 1]`.
    pub mask: Option<Tensor<'g>>,
    /// For self-attention: keys and values to add by distance, both `[head size, 2 * window + 1]`.
    pub relative: Option<[Tensor<'g>; 2]>,
    /// On the CPU.
    pub precision: Precision,
}

impl<'g> Tensor<'g> {
    /// From `[heads * head size, time, batch]` to `[head size, heads, time, batch]`.
    pub fn split_heads(self, heads: usize) -> Self {
        let [width, time, batch, volumes] = self.shape();
        let (shape, [element, row, plane, _]) = ([width / heads.max(1), heads, time, batch], self.fields().nb);
        // CUDA's attention reads a slice of a joined projection where it lies.
        let is_in_place = (shape[0] * heads, volumes, self.dtype(), element)
            == (width, 1, DType::F32, size_of::<f32>())
            && self.may_attend_on_cuda();
        if is_in_place { self.view(shape, [shape[0] * element, row, plane], 0) } else { self.reshape(&shape) }
    }

    /// From queries `[head size, heads, queries, batch]` to `[heads * head size, queries, batch]`.
    pub fn attend(self, attended: Attended<'g>) -> Self {
        let Attended { keys, values, scale, mask, relative, precision } = attended;
        let [head_size, heads, queries, batch] = self.shape();
        let shape = AttentionShape { head_size, heads, key_heads: keys.len(1), queries, keys: keys.len(2), batch };
        let is_table = |table: &Self| table.shape() == [head_size, table.len(1) | 1, 1, 1];
        let fits = [keys.shape(), values.shape()] == [[head_size, shape.key_heads, shape.keys, batch]; 2]
            && heads.is_multiple_of(shape.key_heads)
            && mask.is_none_or(|mask| mask.shape()[..2] == [shape.keys, queries])
            && relative.iter().flatten().all(is_table);
        if let Some(mixed) = fits.then(|| self.attend_to_all_on_cuda(attended)).flatten() {
            return mixed;
        }
        if !(fits && self.graph.device().is_cpu() && queries >= FEWEST_PACKED_QUERIES) {
            return self.attend_with_stock_operations(attended);
        }
        let scheme = AttentionScheme::new(shape, precision);
        let packed_shape = [scheme.packed_head_len(), shape.key_heads, batch, 1];
        let mut inputs = vec![self, self.graph.kernel(PackHeadsKernel(scheme), &[keys, values], packed_shape)];
        let mask = mask.map(|mask| (numbered(&mut inputs, mask), [mask.len(2), mask.len(3)]));
        let relative = relative.map(|tables| tables.map(|table| numbered(&mut inputs, table)));
        self.graph.kernel(
            AttentionKernel { scheme, scale, mask, relative },
            &inputs,
            [head_size * heads, queries, batch, 1],
        )
    }

    /// From queries `[head size, heads, slots]` to `[heads * head size, slots]`, given the keys and values of a
    /// [`breeze_nn::KvCache`] and the mask `[visible, 1, 1, slots or 1]`. `None` where no kernel of ours does that.
    pub fn attend_one_step(self, cache: [Self; 2], mask: Self) -> Option<Self> {
        let ([head_size, heads, slots, batch], [_, capacity, key_heads, _]) = (self.shape(), cache[0].shape());
        let (visible, in_halves) = (mask.len(0), cache[0].dtype() == DType::F16);
        let kernel = StepAttentionKernel { head_size, heads, key_heads, capacity, visible, slots, in_halves };
        let fits = cache.map(Self::shape)
            == [[head_size, capacity, key_heads, slots], [capacity, head_size, key_heads, slots]]
            && batch == 1
            && [1, slots].map(|len| [visible, 1, 1, len]).contains(&mask.shape())
            && cache.map(Self::dtype) == [if in_halves { DType::F16 } else { DType::F32 }; 2];
        (fits && self.graph.device().is_cpu() && kernel.is_possible())
            .then(|| self.graph.kernel(kernel, &[self, cache[0], cache[1], mask], [heads * head_size, slots, 1, 1]))
    }

    pub(super) fn attend_with_stock_operations(self, attended: Attended<'g>) -> Self {
        let Attended { keys, values, scale, mask, relative, .. } = attended;
        let [_, heads, time, batch] = self.shape();
        let [queries, keys] = [self, keys].map(|x| x.permute([0, 2, 1, 3]).contiguous());
        let scores = queries.matmul(keys);
        let scores = relative.map_or(scores, |[table, _]| scores + queries.matmul(table).by_key());
        let weights = scores.softmax(scale, mask);
        let mixed = weights.matmul(values.permute([2, 0, 1, 3]).contiguous());
        let mixed =
            relative.map_or(mixed, |[_, table]| mixed + weights.by_distance(table.len(1)).matmul(table.transpose()));
        mixed.permute([0, 2, 1, 3]).reshape(&[mixed.len(0) * heads, time, batch])
    }

    /// From `[distances, queries, ..]` to `[keys, queries, ..]`: reading padded rows with a stride one short shifts
    /// each by one more place.
    fn by_key(self) -> Self {
        let [distances, time, heads, batch] = self.shape();
        let row = distances + time;
        self.pad(0, 0, time).restride(
            [time, time, heads, batch],
            [row - 1, row * time, row * time * heads],
            distances / 2,
        )
    }

    /// The same shift the other way.
    fn by_distance(self, distances: usize) -> Self {
        let [_, time, heads, batch] = self.shape();
        let padded = self.pad(0, distances / 2, distances / 2);
        let row = padded.len(0);
        padded.restride([distances, time, heads, batch], [row + 1, row * time, row * time * heads], 0).contiguous()
    }
}
