//! The Qwen3 decoder, which reads the prompt and the frames so far, and chooses the first code of the next frame.

use super::config::Config;
use crate::{
    Result,
    nn::{
        KvCache, Linear, Noise, Placement, RmsNorm, Rotary, Transformer,
        sampling::{EXCLUDED, Sampling, guide, penalize},
    },
    runtime::{Array, DType, Input, Session, Tensor, Weight},
    weights::{FileTensor, Loader},
};

/// Rows of a prompt in one graph: on the CPU few enough for short blocks, on a GPU enough to fill it.
const CPU_CHUNK: usize = 48;
const GPU_CHUNK: usize = 512;
/// Caches come in few sizes, so that the next request finds one, and the graphs that were built on it.
const CAPACITY_STEP: usize = 256;

pub struct Backbone {
    /// `[width, codebooks * code stride]`
    code_embeddings: FileTensor,
    codebooks: usize,
    code_stride: usize,
    transformer: Transformer,
    rotary: Rotary,
    norm: RmsNorm,
    head: Linear,
    /// `[logits]`: rules out the reserved ids.
    reserved: Weight,
    cache_dtype: DType,
}

/// How the codes of one frame are chosen.
#[derive(Clone, Copy)]
pub struct Choice {
    pub sampling: Sampling,
    pub noise: Noise,
    /// Counts where there are two slots, of which the second lacks the instruction.
    pub guidance: f32,
}

/// One row of logits from those of the slots.
pub fn guided<'g>(logits: Tensor<'g>, guidance: Tensor<'g>) -> Tensor<'g> {
    if logits.len(1) > 1 { guide(logits, guidance) } else { logits }
}

impl Backbone {
    pub fn load(loader: &Loader, config: &Config, code_embeddings: FileTensor) -> Result<Self> {
        let &Config { codebooks, codebook_size, code_stride, end_code, .. } = config;
        let (width, logits) = (config.backbone.shape.width, code_stride + 1);
        let (transformer, rotary) = config.backbone.load(loader)?;
        let is_exact = loader.tensor("lm_head.weight", &[width, logits])?.dtype() == DType::F32;
        Ok(Self {
            code_embeddings,
            codebooks,
            code_stride,
            transformer,
            rotary,
            norm: config.backbone.load_norm(&loader.at("output_norm"))?,
            head: Linear::load(&loader.at("lm_head"), width, logits)?,
            reserved: loader.current_stage().computed(&[logits], move |bias| {
                bias[codebook_size..].fill(EXCLUDED);
                bias[end_code] = 0.0;
            })?,
            cache_dtype: if is_exact { DType::F32 } else { DType::F16 },
        })
    }

    pub fn logit_count(&self) -> usize {
        self.code_stride + 1
    }

    pub fn lease_cache(&self, session: &Session, positions: usize, slots: usize) -> Result<KvCache> {
        let capacity = positions.next_multiple_of(CAPACITY_STEP);
        KvCache::lease(session, self.transformer.shape(), self.cache_dtype, capacity, slots)
    }

    /// The row that stands for a frame: the sum of its codes' embeddings.
    pub fn embed(&self, frame: &[usize]) -> Result<Vec<f32>> {
        let ids = frame.iter().zip(0..self.codebooks).map(|(code, codebook)| codebook * self.code_stride + code);
        let (rows, mut sum) = (self.code_embeddings.rows(ids)?, vec![0.0; self.transformer.shape().width]);
        for row in rows.chunks_exact(sum.len()) {
            sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        Ok(sum)
    }

    /// Reads `rows` into one slot from the position `start` on. Gives the hidden state after the last, `[width]`.
    pub async fn read(
        &self,
        session: &Session,
        cache: &KvCache,
        slot: usize,
        start: usize,
        rows: &Array,
    ) -> Result<Vec<f32>> {
        let longest = if session.device().is_cpu() { CPU_CHUNK } else { GPU_CHUNK };
        let (total, mut hidden) = (rows.rows(), Vec::new());
        let chunks = total.div_ceil(longest);
        for chunk in (0..chunks).map(|index| total * index / chunks..total * (index + 1) / chunks) {
            let positions: Vec<i32> = chunk.clone().map(|row| (start + row) as i32).collect();
            let (count, mask) = (chunk.len(), cache.causal_mask(&positions));
            let inputs = [rows.input_rows(chunk), Input::indices(&positions, &[count]), mask.input()];
            let [last] = session
                .run("prompt", inputs, |_, [rows, places, mask]| {
                    let x = self.transformer.decode(
                        rows,
                        &self.rotary,
                        cache,
                        &Placement { slots: slot..slot + 1, places, mask },
                    );
                    [self.norm.apply(x.slice(1, count - 1..count))]
                })
                .await?;
            hidden = last.values;
        }
        Ok(hidden)
    }

    /// Reads one of `rows` into each slot, at that slot's position. Gives the hidden states, `[width, slots]`.
    pub async fn step(&self, session: &Session, cache: &KvCache, rows: &Array, positions: &[i32]) -> Result<Array> {
        let (slots, mask) = (positions.len(), cache.causal_mask(positions));
        let mask = Input::floats(&mask.values, &[mask.shape[0], 1, 1, slots]);
        let inputs = [rows.input(), Input::indices(positions, &[slots]), mask];
        let [hidden] = session
            .replay("backbone", &[cache.id()], inputs, |_, [rows, places, mask]| {
                [self.norm.apply(self.transformer.decode(
                    rows,
                    &self.rotary,
                    cache,
                    &Placement { slots: 0..slots, places, mask },
                ))]
            })
            .await?;
        Ok(hidden)
    }

    /// A frame's first code, or the end code. `penalties` has a factor for each logit.
    pub async fn choose(&self, session: &Session, hidden: &Array, penalties: &[f32], choice: Choice) -> Result<usize> {
        let Choice { sampling, noise, guidance } = choice;
        let draws: Vec<f32> = sampling.draws(noise).take(sampling.candidates(self.logit_count())).collect();
        let guidance = [guidance];
        let [penalties, draws, guidance] =
            [penalties, &draws, &guidance].map(|values| Input::floats(values, &[values.len()]));
        let inputs = [hidden.input(), penalties, draws, guidance];
        let [code] = session
            .replay("backbone", &sampling.variant(), inputs, |graph, [hidden, penalties, draws, guidance]| {
                let logits = penalize(guided(self.head.apply(hidden), guidance), penalties);
                [sampling.choose(logits + graph.weight(&self.reserved), draws)]
            })
            .await?;
        Ok(code.values[0] as usize)
    }
}
