//! The T5Gemma2 encoder, which turns one segment of text into rows of the backbone's prompt.

use breeze_error::{Result, ensure};
use breeze_nn::{
    LayerNorm, Linear, Rotary, RotaryScaling, Transformer,
    attention::{AttentionOptions, attend, mask},
};
use breeze_runtime::{Array, Input, Mapped, Session};
use breeze_weights::{FileTensor, Loader};

use super::config::{Config, Keys};

/// Attention's memory grows with the square of this.
const MOST_TOKENS: usize = 2048;

pub struct TextEncoder {
    /// `[width, vocabulary]`
    embeddings: FileTensor,
    embedding_scale: f32,
    /// The token whose row is not the table's, and that row. The port's files lack it.
    end_of_image: Option<(usize, Vec<f32>)>,
    transformer: Transformer,
    /// By layer: whether it sees all tokens, or only a window.
    sees_all: Vec<bool>,
    window: usize,
    full_rotary: Rotary,
    window_rotary: Rotary,
    attention_scale: f32,
    norm: LayerNorm,
    projection: Linear,
}

impl TextEncoder {
    pub fn load(loader: &Loader, config: &Config, embeddings: FileTensor) -> Result<Self> {
        let (metadata, shape) = (loader.metadata(), config.text.shape);
        let keys = Keys(metadata, "te.");
        let sees_all: Vec<bool> = metadata.get(&keys.name("layer_is_full"))?;
        let end_of_image: Option<(usize, Vec<f32>)> =
            metadata.optional(&keys.name("eoi_token_id"))?.zip(metadata.optional(&keys.name("eoi_embedding"))?);
        let fits = sees_all.len() == shape.layers && end_of_image.iter().all(|(_, row)| row.len() == shape.width);
        ensure!(fits, ModelInvalid, "the lists in {} do not fit the text encoder's sizes", keys.name("*"));
        let (transformer, full_rotary) = config.text.load(loader)?;
        let window_base = keys.positive("rope_theta_sliding")?;
        Ok(Self {
            embeddings,
            embedding_scale: keys.positive("embed_scale")?,
            end_of_image,
            transformer,
            sees_all,
            window: keys.size("sliding_window")?,
            full_rotary,
            window_rotary: Rotary::new(loader, shape.head_size, window_base, RotaryScaling::None)?,
            attention_scale: keys.positive("query_pre_attn_scalar")?.sqrt().recip(),
            norm: config.text.load_norm(&loader.at("output_norm"))?,
            projection: Linear::load(&loader.at("proj"), shape.width, config.backbone.shape.width)?,
        })
    }

    /// `[backbone width, tokens]`
    pub async fn encode(&self, session: &Session, ids: &[usize]) -> Result<Array> {
        let count = ids.len();
        ensure!(count <= MOST_TOKENS, Limit, "It has {count} tokens, and the model takes {MOST_TOKENS}. Shorten it");
        let rows = session.timed("text", || self.embed(ids))?;
        let positions: Vec<i32> = (0..count as i32).collect();
        let (behind, ahead) = ((self.window - 1) / 2, self.window / 2);
        let window = mask(count, count, |query, key| (query.saturating_sub(behind)..=query + ahead).contains(&key));
        let inputs = [rows.input(), Input::indices(&positions, &[count]), window.input()];
        let [encoded] = session
            .run("text", inputs, |_, [rows, positions, window]| {
                let x = self.transformer.apply(rows, |layer, heads| {
                    let (rotary, mask) = if self.sees_all[layer] {
                        (&self.full_rotary, None)
                    } else {
                        (&self.window_rotary, Some(window))
                    };
                    let options = AttentionOptions { scale: Some(self.attention_scale), mask, ..Default::default() };
                    attend(rotary.apply(heads, positions), options)
                });
                [self.projection.apply(self.norm.apply(x))]
            })
            .await?;
        Ok(encoded)
    }

    fn embed(&self, ids: &[usize]) -> Result<Array> {
        let width = self.transformer.shape().width;
        let mut values = self.embeddings.rows(ids.iter().copied())?;
        self.embeddings.release();
        for (row, id) in values.chunks_exact_mut(width).zip(ids) {
            match &self.end_of_image {
                Some((special, embedding)) if special == id => row.copy_from_slice(embedding),
                _ => row.iter_mut().for_each(|value| *value *= self.embedding_scale),
            }
        }
        Ok(Array::from_rows(width, values))
    }
}
