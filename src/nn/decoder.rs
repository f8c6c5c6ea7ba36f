//! An autoregressive transformer with its last norm: it reads prompts into caches, and steps a batch of them.

use super::{KvCache, LayerNorm, Linear, Placement, Rotary, Transformer};
use crate::{
    Result,
    runtime::{Array, DType, Input, Session, Tensor},
};

/// Rows of a prompt in one graph: on the CPU few enough for short blocks, on a GPU enough to fill it.
const CPU_CHUNK: usize = 48;
const GPU_CHUNK: usize = 512;

pub struct Decoder {
    pub transformer: Transformer,
    pub rotary: Option<Rotary>,
    pub norm: LayerNorm,
    /// With it, the results are logits. Without, they are the hidden states.
    pub head: Option<Linear>,
    /// F32 or F16.
    pub cache_dtype: DType,
}

/// One request's part in a step: a row for each slot of its cache.
#[derive(Clone, Copy)]
pub struct NextRows<'a> {
    pub cache: &'a KvCache,
    pub rows: &'a [f32],
    /// By slot.
    pub positions: &'a [i32],
}

impl Decoder {
    pub fn width(&self) -> usize {
        self.transformer.shape().width
    }

    pub fn lease_cache(&self, session: &Session, capacity: usize, slots: usize) -> Result<KvCache> {
        KvCache::lease(session, self.transformer.shape(), self.cache_dtype, capacity, slots)
    }

    /// Reads `rows` into one slot from the position `start` on. Gives the result after the last.
    pub async fn read(
        &self,
        session: &Session,
        cache: &KvCache,
        slot: usize,
        start: usize,
        rows: &Array,
    ) -> Result<Vec<f32>> {
        let longest = if session.device().is_cpu() { CPU_CHUNK } else { GPU_CHUNK };
        let (total, mut result) = (rows.rows(), Vec::new());
        let chunks = total.div_ceil(longest);
        for chunk in (0..chunks).map(|index| total * index / chunks..total * (index + 1) / chunks) {
            let positions: Vec<i32> = chunk.clone().map(|row| (start + row) as i32).collect();
            let (count, mask) = (chunk.len(), cache.causal_mask(&positions));
            let inputs = [rows.input_rows(chunk), Input::indices(&positions, &[count]), mask.input()];
            let [last] = session
                .run("prompt", inputs, |_, [rows, places, mask]| {
                    let parts = [(cache, Placement { slots: slot..slot + 1, places, mask })];
                    let x = self.transformer.decode(rows, self.rotary.as_ref(), places, &parts);
                    [self.finish(x.slice(1, count - 1..count))]
                })
                .await?;
            result = last.values;
        }
        Ok(result)
    }

    /// Gives each member's results, slot by slot. The time counts towards the stage `name`.
    pub async fn step(&self, session: &Session, name: &'static str, batch: &[NextRows<'_>]) -> Result<Vec<Vec<f32>>> {
        let Some(largest) = batch.iter().map(|member| member.cache).max_by_key(|cache| cache.capacity()) else {
            return Ok(Vec::new());
        };
        let rows = Array::from_rows(self.width(), batch.iter().flat_map(|member| member.rows).copied().collect());
        let positions: Vec<i32> = batch.iter().flat_map(|member| member.positions).copied().collect();
        let (slots, mask) = (positions.len(), largest.causal_mask(&positions));
        let mask = Input::floats(&mask.values, &[mask.shape[0], 1, 1, slots]);
        let caches: Vec<&KvCache> = batch.iter().map(|member| member.cache).collect();
        let variant: Vec<usize> = caches.iter().map(|cache| cache.id()).collect();
        let inputs = [rows.input(), Input::indices(&positions, &[slots]), mask];
        let [results] = session
            .replay(name, &variant, inputs, |_, [rows, places, mask]| {
                let parts = Placement::share_out(&caches, places, mask);
                [self.finish(self.transformer.decode(rows, self.rotary.as_ref(), places, &parts))]
            })
            .await?;
        let mut values = results.values.into_iter();
        Ok(caches.iter().map(|cache| values.by_ref().take(cache.slots() * results.shape[0]).collect()).collect())
    }

    fn finish<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        match &self.head {
            Some(head) => head.after_norm(x, &self.norm),
            None => self.norm.apply(x),
        }
    }
}
