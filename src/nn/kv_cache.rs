//! The keys and values that a decoder has seen, for a batch of slots.
//!
//! Where tokens go and what they see are inputs, so one graph serves every step until the visible length passes a
//! bucket. Nothing is ever cleared: a place that is not wanted is masked, and later overwritten.

use std::ops::Range;

use breeze_error::Result;
use breeze_runtime::{Array, DType, Graph, Session, Shelved, State, Tensor};

use crate::TransformerShape;

/// Visible lengths are multiples of this.
const BUCKET: usize = 128;

pub struct KvCache {
    /// For each layer the keys, `[head size, capacity, heads, slots]`, and the values, `[capacity, head size, heads,
    /// slots]`: each in the order that its product reads, so that a step copies neither.
    state: State,
    layers: usize,
    capacity: usize,
    slots: usize,
}

/// A cache that its engine keeps only while it can spare the memory.
pub struct ShelvedCache {
    state: Shelved,
    sizes: [usize; 3],
}

impl ShelvedCache {
    pub fn take_back(self) -> Option<KvCache> {
        let [layers, capacity, slots] = self.sizes;
        Some(KvCache { state: self.state.take_back()?, layers, capacity, slots })
    }
}

/// Where the tokens of one pass go. Each slot has as many, and they are listed slot by slot.
pub struct CacheAccess<'g> {
    pub slots: Range<usize>,
    /// The indices `[tokens]` of their places in their slots.
    pub places: Tensor<'g>,
    /// `[visible length, tokens of a slot, 1, slots or 1]`, added to the scores.
    pub mask: Tensor<'g>,
}

impl<'g> CacheAccess<'g> {
    /// Each cache's part of the places and the mask of a pass over all the slots of several.
    pub fn share_out<'c>(caches: &[&'c KvCache], places: Tensor<'g>, mask: Tensor<'g>) -> Vec<(&'c KvCache, Self)> {
        let (count, mut first) = (mask.len(1), 0);
        let part = |&cache: &&'c KvCache| {
            let slots = first..first + cache.slots;
            first = slots.end;
            let places = places.slice(0, count * slots.start..count * slots.end);
            let mask = mask.slice(3, slots).slice(0, 0..mask.len(0).min(cache.capacity));
            (cache, Self { slots: 0..cache.slots, places, mask })
        };
        caches.iter().map(part).collect()
    }
}

impl KvCache {
    /// `dtype` is F32 or F16.
    pub fn lease(
        session: &Session,
        shape: &TransformerShape,
        dtype: DType,
        capacity: usize,
        slots: usize,
    ) -> Result<Self> {
        let &TransformerShape { layers, head_size, kv_heads, .. } = shape;
        let layer = [(dtype, [head_size, capacity, kv_heads, slots]), (dtype, [capacity, head_size, kv_heads, slots])];
        Ok(Self { state: session.state(&layer.repeat(layers))?, layers, capacity, slots })
    }

    pub fn shelve(self) -> ShelvedCache {
        ShelvedCache { sizes: [self.layers, self.capacity, self.slots], state: self.state.shelve() }
    }

    /// Belongs in the variant of any replayed graph that uses this cache.
    pub fn id(&self) -> usize {
        self.state.id()
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    /// A mask with a row for each position, which sees the places up to its own.
    pub fn causal_mask(&self, positions: &[i32]) -> Array {
        let end = positions.iter().max().map_or(1, |&last| last as usize + 1);
        let visible = end.next_multiple_of(BUCKET).min(self.capacity);
        crate::attention::mask(visible, positions.len(), |query, place| place <= positions[query] as usize)
    }

    /// The keys and the values.
    pub(super) fn layer<'g>(&self, graph: &'g Graph, layer: usize, slots: Range<usize>) -> [Tensor<'g>; 2] {
        [0, 1].map(|part| graph.state(&self.state, 2 * layer + part).slice(3, slots.clone()))
    }

    /// Stores a layer's keys and values, `[head size, heads, tokens]`, and attends to what the mask shows. Gives
    /// `[heads * head size, tokens]`.
    pub fn attend<'g>(
        &self,
        layer: usize,
        [queries, keys, values]: [Tensor<'g>; 3],
        access: &CacheAccess<'g>,
    ) -> Tensor<'g> {
        let [head_size, heads, tokens, _] = queries.shape();
        let (kv_heads, slots) = (keys.len(1), access.slots.len());
        let (count, visible) = (tokens / slots.max(1), access.mask.len(0));
        let [all_keys, all_values] = self.layer(queries.graph(), layer, access.slots.clone());
        let by_head = |x: Tensor<'g>, size, heads| x.reshape(&[size, heads, count, slots]).permute([0, 2, 1, 3]);

        let (places, channels) = (access.places.reshape(&[count, 1, slots]), kv_heads * head_size);
        all_keys.set_rows(places, by_head(keys, head_size, kv_heads));
        all_values.reshape(&[1, self.capacity, channels, slots]).set_rows(places, by_head(values, 1, channels));

        if let Some(mixed) = queries.attend_one_step([all_keys, all_values], access.mask) {
            return mixed;
        }
        let scores = by_head(queries, head_size, heads).matmul(all_keys.slice(1, 0..visible));
        let weights = scores.softmax((head_size as f32).sqrt().recip(), Some(access.mask));
        weights.matmul(all_values.slice(0, 0..visible)).permute([0, 2, 1, 3]).reshape(&[heads * head_size, tokens])
    }

    /// Starts every slot with the first `rows` positions of a cache of one slot, such as a voice's.
    pub async fn start_with(&self, session: &Session, stage: &'static str, prefix: &Self, rows: usize) -> Result<()> {
        let copying = session.run(stage, [], |graph, []| {
            for index in 0..2 * self.layers {
                let [from, to] =
                    [prefix, self].map(|cache| graph.state(&cache.state, index).slice(1 - index % 2, 0..rows));
                (0..self.slots).for_each(|slot| from.store(to.slice(3, slot..slot + 1)));
                graph.end_block();
            }
            []
        });
        copying.await.map(drop)
    }

    /// Makes one slot hold what another does, for prompts that start alike.
    pub async fn copy_slot(&self, session: &Session, stage: &'static str, from: usize, to: usize) -> Result<()> {
        let copying = session.run(stage, [], |graph, []| {
            for index in 0..2 * self.layers {
                let tensor = graph.state(&self.state, index);
                tensor.slice(3, from..from + 1).store(tensor.slice(3, to..to + 1));
                graph.end_block();
            }
            []
        });
        copying.await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use breeze_runtime::{
        Input,
        testing::{assert_close, session, wave},
    };
    use breeze_task::run_to_end;

    use super::*;

    /// Two slots at different positions, with four heads of 16 that share two heads of keys and of values.
    #[test]
    fn steps_attend_as_plain_loops_do_in_either_precision() {
        const STEPS: usize = 21;
        let shape = TransformerShape {
            layers: 1,
            width: 64,
            heads: 4,
            kv_heads: 2,
            head_size: 16,
            feed_forward: 1,
            epsilon: 0.0,
        };
        // Sixty-fourths are exact in half precision. A row is a token's queries, keys and values.
        let rows = Array::from_rows(
            128,
            wave(128, 2 * STEPS).values.iter().map(|value| (value * 64.0).round() / 64.0).collect(),
        );
        let plain = |slot: usize, head: usize| {
            let part = |step: usize, head: usize| &rows.row(2 * step + slot)[16 * head..][..16];
            let weight = |step| {
                (part(STEPS - 1, head).iter().zip(part(step, 4 + head / 2)).map(|(a, b)| a * b).sum::<f32>() / 4.0)
                    .exp()
            };
            // The second slot has stayed at its eleventh place.
            let seen: Vec<usize> = (0..STEPS).filter(|&step| slot == 0 || !(10..STEPS - 1).contains(&step)).collect();
            let total: f32 = seen.iter().copied().map(weight).sum();
            (0..16)
                .map(|at| seen.iter().map(|&step| weight(step) * part(step, 6 + head / 2)[at]).sum::<f32>() / total)
                .collect::<Vec<_>>()
        };
        let expected: Vec<f32> = (0..8).flat_map(|index| plain(index / 4, index % 4)).collect();
        for (dtype, tolerance) in [(DType::F32, 1e-5), (DType::F16, 1e-3)] {
            let (session, mut mixed) = (session(), [Array::from_rows(1, Vec::new())]);
            let cache = KvCache::lease(&session, &shape, dtype, 32, 2).unwrap();
            for step in 0..STEPS {
                let positions = [step as i32, step.min(10) as i32];
                let mask = cache.causal_mask(&positions);
                let inputs = [
                    rows.input_rows(2 * step..2 * step + 2),
                    Input::indices(&positions, &[2]),
                    Input::floats(&mask.values, &[32, 1, 1, 2]),
                ];
                mixed = run_to_end(session.run("test", inputs, |_, [rows, places, mask]| {
                    let heads = [0..4, 4..6, 6..8].map(|heads| rows.reshape(&[16, 8, 2]).slice(1, heads));
                    [cache.attend(0, heads, &CacheAccess { slots: 0..2, places, mask })]
                }))
                .unwrap();
            }
            assert_close(&mixed[0].values, &expected, tolerance);
        }
    }
}
