//! The Qwen3 decoder, which reads the prompt and the frames so far, and chooses the first code of the next frame.

use breeze_error::Result;
use breeze_nn::{
    Decoder, KvCache, Linear,
    sampling::{EXCLUDED, penalize},
};
use breeze_runtime::{Array, DType, Session, Weight};
use breeze_weights::{FileTensor, Loader};

use super::{
    choice::{Choices, guided},
    config::Config,
};

/// Caches come in few sizes, so that the next request finds one, and the graphs that were built on it.
const CAPACITY_STEP: usize = 256;

pub struct Backbone {
    /// `[width, codebooks * code stride]`
    code_embeddings: FileTensor,
    codebooks: usize,
    code_stride: usize,
    pub decoder: Decoder,
    head: Linear,
    /// `[logits]`: rules out the reserved ids.
    reserved: Weight,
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
            decoder: Decoder {
                transformer,
                rotary: Some(rotary),
                norm: config.backbone.load_norm(&loader.at("output_norm"))?,
                head: None,
                cache_dtype: if is_exact { DType::F32 } else { DType::F16 },
            },
            head: Linear::load(&loader.at("lm_head"), width, logits)?,
            reserved: loader.current_stage().computed(&[logits], move |bias| {
                bias[codebook_size..].fill(EXCLUDED);
                bias[end_code] = 0.0;
            })?,
        })
    }

    pub fn logit_count(&self) -> usize {
        self.code_stride + 1
    }

    pub fn lease_cache(&self, session: &Session, positions: usize, slots: usize) -> Result<KvCache> {
        self.decoder.lease_cache(session, positions.next_multiple_of(CAPACITY_STEP), slots)
    }

    /// The row that stands for a frame: the sum of its codes' embeddings.
    pub fn embed(&self, frame: &[usize]) -> Result<Vec<f32>> {
        let mut sum = vec![0.0; self.decoder.width()];
        // One at a time, since room for all would be fresh pages for every frame.
        for (code, codebook) in frame.iter().zip(0..self.codebooks) {
            let row = self.code_embeddings.rows([codebook * self.code_stride + code])?;
            sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        Ok(sum)
    }

    /// For each member a frame's first code, or the end code. `hidden` is `[width, slots]`, and `penalties` has a row
    /// for each member, with a factor for each logit.
    pub async fn choose(
        &self,
        session: &Session,
        hidden: &Array,
        penalties: &Array,
        choices: &Choices,
    ) -> Result<Vec<usize>> {
        let sampling = choices.sampling;
        let (draws, guidance) = (choices.draws(self.logit_count(), |noise| noise), choices.guidance());
        let inputs = [hidden.input(), penalties.input(), draws.input(), guidance.input()];
        let [codes] = session
            .replay("backbone", &sampling.variant(), inputs, |graph, [hidden, penalties, draws, guidance]| {
                let logits = penalize(guided(self.head.apply(hidden), guidance), penalties);
                [sampling.choose(logits + graph.weight(&self.reserved), draws)]
            })
            .await?;
        Ok(codes.values.into_iter().map(|code| code as usize).collect())
    }
}
