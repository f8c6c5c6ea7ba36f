//! An autoregressive transformer with its last norm: it reads prompts into caches, and steps a batch of them.

use breeze_error::Result;
use breeze_runtime::{Array, DType, Input, Session, Tensor};

use crate::{CacheAccess, KvCache, LayerNorm, Linear, Rotary, Transformer};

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

/// A prompt that has been read, and goes on by one row a step, the same in every slot.
pub struct Continuation {
    pub cache: KvCache,
    /// By slot: where `unread` goes.
    positions: Vec<i32>,
    /// The results after the prompt, slot by slot.
    first: Vec<f32>,
    /// The last row for each slot, which the decoder has yet to read. Empty at the start.
    unread: Vec<f32>,
}

impl Continuation {
    /// `positions` are those after each slot's prompt, and `first` the results there.
    pub fn new(cache: KvCache, positions: Vec<i32>, first: Vec<f32>) -> Self {
        Self { cache, positions, first, unread: Vec::new() }
    }

    /// Where the next row that is pushed goes in the first slot.
    pub fn next_position(&self) -> usize {
        self.positions[0] as usize + usize::from(!self.unread.is_empty())
    }

    /// Once after each [`Decoder::advance`].
    pub fn push(&mut self, row: &[f32]) {
        if !self.unread.is_empty() {
            self.positions.iter_mut().for_each(|position| *position += 1);
        }
        self.unread = row.repeat(self.cache.slots());
    }

    fn next_rows(&self) -> Option<NextRows<'_>> {
        let Self { cache, positions, unread, .. } = self;
        (!unread.is_empty()).then_some(NextRows { cache, rows: unread, positions })
    }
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
                    let parts = [(cache, CacheAccess { slots: slot..slot + 1, places, mask })];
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
                let parts = CacheAccess::share_out(&caches, places, mask);
                [self.finish(self.transformer.decode(rows, self.rotary.as_ref(), places, &parts))]
            })
            .await?;
        let mut values = results.values.into_iter();
        Ok(caches.iter().map(|cache| values.by_ref().take(cache.slots() * results.shape[0]).collect()).collect())
    }

    /// Gives each member's results after its last row. One that has only its prompt takes no part in the step.
    pub async fn advance(
        &self,
        session: &Session,
        name: &'static str,
        batch: &[&Continuation],
    ) -> Result<Vec<Vec<f32>>> {
        let unread: Vec<_> = batch.iter().filter_map(|member| member.next_rows()).collect();
        let mut read = self.step(session, name, &unread).await?.into_iter();
        let results = |member: &&Continuation| {
            member.next_rows().and_then(|_| read.next()).unwrap_or_else(|| member.first.clone())
        };
        Ok(batch.iter().map(results).collect())
    }

    fn finish<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        match &self.head {
            Some(head) => head.after_norm(x, &self.norm),
            None => self.norm.apply(x),
        }
    }
}

#[cfg(test)]
mod tests {
    use breeze_runtime::{
        Device,
        testing::{assert_close, device_under_test, session_on, wave},
    };
    use breeze_task::run_to_end;
    use breeze_weights::{formats::gguf::GgufWriter, random::seeded};

    use super::*;
    use crate::{Activation, LayerStyle, RotaryScaling, TransformerShape, tests::loader_of};

    /// The least that our CUDA kernels take.
    const SHAPE: TransformerShape = TransformerShape {
        layers: 3,
        width: 256,
        heads: 4,
        kv_heads: 2,
        head_size: 64,
        feed_forward: 512,
        epsilon: 1e-5,
    };

    /// At Q8_0. A gated one is like Qwen3, and the other like GPT-2.
    fn decoder(is_gated: bool, device: Device) -> Decoder {
        let mut writer = GgufWriter::new();
        let mut add = |name: String, shape: &[usize]| {
            let (mean, deviation, dtype) = if let [_, inputs] = shape {
                (0.0, (*inputs as f32).sqrt().recip(), DType::Q8_0)
            } else {
                (1.0, 0.3, DType::F32)
            };
            writer.add(format!("{name}.weight"), seeded(1, &name, shape, mean, deviation), dtype);
            if !is_gated {
                writer.add(format!("{name}.bias"), seeded(2, &name, &shape[..1], 0.0, 0.3), DType::F32);
            }
        };
        let parts: [(&str, &[usize]); 9] = [
            ("attn_norm", &[256]),
            ("attn_qkv", &[512, 256]),
            ("attn_q_norm", &[64]),
            ("attn_k_norm", &[64]),
            ("attn_output", &[256, 256]),
            ("ffn_norm", &[256]),
            ("ffn_gate", &[512, 256]),
            ("ffn_up", &[512, 256]),
            ("ffn_down", &[256, 512]),
        ];
        (0..SHAPE.layers)
            .for_each(|layer| parts.iter().for_each(|(name, shape)| add(format!("blk.{layer}.{name}"), shape)));
        add("norm".into(), &[256]);
        add("head".into(), &[100, 256]);
        let loader = loader_of(&writer, device);
        let style = if is_gated {
            LayerStyle { head_norms: true, ..LayerStyle::LLAMA }
        } else {
            LayerStyle::classic(Activation::GeluTanh)
        };
        let load_norm = if is_gated { LayerNorm::load_rms } else { LayerNorm::load };
        Decoder {
            transformer: Transformer::load(&loader, SHAPE, style).unwrap(),
            rotary: is_gated.then(|| Rotary::new(&loader, 64, 1e4, RotaryScaling::Linear(2.0)).unwrap()),
            norm: load_norm(&loader.at("norm"), 256, 1e-5).unwrap(),
            head: Some(Linear::load(&loader.at("head"), 256, 100).unwrap()),
            cache_dtype: DType::F16,
        }
    }

    #[test]
    fn steps_of_a_batch_on_any_device_give_what_the_cpu_reads_in_one_pass() {
        let (device, cpu) = (device_under_test(), Device::cpu().unwrap());
        let rows = wave(256, 160);
        let between = |start: usize, end: usize| Array::from_rows(256, rows.values[256 * start..256 * end].into());
        for is_gated in [true, false] {
            // A session replays the graphs of one model.
            let [session, on_cpu] = [device, cpu].map(session_on);
            let [decoder, plain] = [device, cpu].map(|device| decoder(is_gated, device));
            let caches =
                [(144, 1), (16, 2)].map(|(capacity, slots)| decoder.lease_cache(&session, capacity, slots).unwrap());
            // Each slot's cache, number there, first row and prompt length. The first passes a bucket as it steps.
            let slots = [(0, 0, 0, 127), (1, 0, 130, 9), (1, 1, 145, 3)];
            for (cache, slot, first, len) in slots {
                run_to_end(decoder.read(&session, &caches[cache], slot, 0, &between(first, first + len))).unwrap();
            }
            for step in 0..4 {
                let next = slots.map(|(.., first, len)| rows.row(first + len + step)).concat();
                let positions = slots.map(|(.., len)| (len + step) as i32);
                let batch = [(0, 0..1), (1, 1..3)].map(|(cache, part)| NextRows {
                    cache: &caches[cache],
                    rows: &next[256 * part.start..256 * part.end],
                    positions: &positions[part],
                });
                let expected = slots.map(|(.., first, len)| {
                    let cache = plain.lease_cache(&on_cpu, 144, 1).unwrap();
                    run_to_end(plain.read(&on_cpu, &cache, 0, 0, &between(first, first + len + step + 1))).unwrap()
                });
                // Thirteen products in a row round their inputs to 8 bits, at about 0.5% each.
                assert_close(
                    &run_to_end(decoder.step(&session, "test", &batch)).unwrap().concat(),
                    &expected.concat(),
                    2e-2,
                );
            }
        }
    }
}
