//! T3, the language model. It reads a voice and a text, and gives the logits of one speech token after another.

use breeze_error::Result;
use breeze_nn::{Decoder, KvCache, LayerNorm, Linear, Rotary, RotaryScaling, Transformer};
use breeze_runtime::{Array, DType, Input, Session, Weight};
use breeze_weights::{FileTensor, Loader};

use super::{
    config::{Config, EPSILON, HEAD_SIZE, SOUND_TOKENS},
    perceiver::Perceiver,
    voice::{SPEAKER_SIZE, Voice},
};

pub const START: usize = SOUND_TOKENS;
pub const STOP: usize = SOUND_TOKENS + 1;
/// Some checkpoints have rows for more, which stand for nothing.
pub const SPEECH_TOKENS: usize = STOP + 1;

const ROTARY_BASE: f32 = 500_000.0;
const ROTARY_SCALING: RotaryScaling = RotaryScaling::Llama3 { factor: 8.0, low: 1.0, high: 4.0, context: 8192 };
/// The most of a voice's tokens that Llama was trained to read. Turbo's voices have more.
const LLAMA_VOICE_TOKENS: usize = 150;
/// Caches come in few sizes, so that the next request finds one, and the graphs that were built on it.
const CAPACITY_STEP: usize = 256;
/// A GPU's products want aligned rows.
const VOICE_CAPACITY_STEP: usize = 32;

pub struct T3 {
    /// The tables stay in the file, and only the rows that are used are read.
    text_embeddings: FileTensor,
    speech_embeddings: FileTensor,
    speaker: Linear,
    backbone: Backbone,
    pub decoder: Decoder,
    speech_positions: usize,
}

enum Backbone {
    Gpt2 { positions: FileTensor },
    Llama(Box<Llama>),
}

/// Text and speech each count their own learned positions, on top of the rotary ones.
struct Llama {
    text_positions: FileTensor,
    speech_positions: FileTensor,
    perceiver: Perceiver,
    emotion: Weight,
}

/// The keys and values of a voice, with which every prompt in that voice starts.
pub struct VoiceRows {
    cache: KvCache,
    pub rows: usize,
}

impl T3 {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let ((shape, style), width) = (config.t3(), config.width);
        let table = |name: &str, rows| loader.at(name).tensor("weight", &[width, rows]);
        let backbone = if config.is_turbo() {
            Backbone::Gpt2 { positions: table("positions", config.speech_positions)? }
        } else {
            Backbone::Llama(Box::new(Llama {
                text_positions: table("text_positions", config.text_positions)?,
                speech_positions: table("speech_positions", config.speech_positions)?,
                perceiver: Perceiver::load(&loader.at("perceiver"), width)?,
                emotion: loader.floats("emotion.weight", &[width])?,
            }))
        };
        let load_norm = if style.centred_norms { LayerNorm::load } else { LayerNorm::load_rms };
        let is_exact = table("speech_embeddings", SPEECH_TOKENS)?.dtype() == DType::F32;
        Ok(Self {
            text_embeddings: table("text_embeddings", config.text_tokens)?,
            speech_embeddings: table("speech_embeddings", SPEECH_TOKENS)?,
            speaker: Linear::load(&loader.at("speaker"), SPEAKER_SIZE, width)?,
            backbone,
            decoder: Decoder {
                transformer: Transformer::load(loader, shape, style)?,
                rotary: (!config.is_turbo())
                    .then(|| Rotary::new(loader, HEAD_SIZE, ROTARY_BASE, ROTARY_SCALING))
                    .transpose()?,
                norm: load_norm(&loader.at("output_norm"), width, EPSILON)?,
                head: Some(Linear::load(&loader.at("speech_head"), width, SPEECH_TOKENS)?),
                cache_dtype: if is_exact { DType::F32 } else { DType::F16 },
            },
            speech_positions: config.speech_positions,
        })
    }

    pub async fn read_voice(&self, session: &Session, voice: &Voice, exaggeration: f32) -> Result<VoiceRows> {
        let (tokens, positions, first) = match &self.backbone {
            Backbone::Gpt2 { positions } => (&voice.t3_tokens[..], positions, 1),
            Backbone::Llama(llama) => {
                let count = voice.t3_tokens.len().min(LLAMA_VOICE_TOKENS).min(self.speech_positions);
                (&voice.t3_tokens[..count], &llama.speech_positions, 0)
            }
        };
        let prompt = self.placed(self.speech_embeddings.rows(tokens.iter().copied())?, positions, first)?;
        let inputs = [Input::floats(&voice.speaker, &[SPEAKER_SIZE]), prompt.input()];
        let [mut rows] = session
            .run("voice", inputs, |graph, [speaker, prompt]| {
                let rest = match &self.backbone {
                    Backbone::Gpt2 { .. } => prompt,
                    Backbone::Llama(llama) => {
                        llama.perceiver.apply(prompt).concat(graph.weight(&llama.emotion) * exaggeration, 1)
                    }
                };
                [self.speaker.apply(speaker).concat(rest, 1)]
            })
            .await?;
        if let Backbone::Gpt2 { positions } = &self.backbone {
            add(&mut rows.values, &positions.rows([0])?);
        }
        let cache = self.decoder.lease_cache(session, rows.rows().next_multiple_of(VOICE_CAPACITY_STEP), 1)?;
        self.decoder.read(session, &cache, 0, 0, &rows).await?;
        Ok(VoiceRows { cache, rows: rows.rows() })
    }

    /// How many speech tokens have a position, after a prompt of so many rows.
    pub fn room_after(&self, prompt_rows: usize) -> usize {
        self.speech_positions.saturating_sub(if let Backbone::Gpt2 { .. } = self.backbone { prompt_rows } else { 1 })
    }

    /// A cache whose slots hold the voice, with room for `more` rows.
    pub async fn start_cache(
        &self,
        session: &Session,
        voice: &VoiceRows,
        more: usize,
        slots: usize,
    ) -> Result<KvCache> {
        let cache = self.decoder.lease_cache(session, (voice.rows + more).next_multiple_of(CAPACITY_STEP), slots)?;
        cache.start_with(session, "prompt", &voice.cache, voice.rows).await?;
        Ok(cache)
    }

    /// The rows that follow the voice's, up to the start of the speech. Guidance compares with rows that are `blank`:
    /// they have the text's positions without its tokens.
    pub fn text_rows(&self, voice: &VoiceRows, text: &[usize], blank: bool) -> Result<Array> {
        let mut values = self.text_embeddings.rows(text.iter().copied())?;
        if blank {
            values.fill(0.0);
        }
        // The makers' Llama reads the start token twice.
        let (rows, starts) = match &self.backbone {
            Backbone::Gpt2 { positions } => (self.placed(values, positions, voice.rows)?, 1),
            Backbone::Llama(llama) => (self.placed(values, &llama.text_positions, 0)?, 2),
        };
        let start = self.speech_row(START, 0, voice.rows + text.len())?;
        Ok(Array::from_rows(start.len(), [rows.values, start.repeat(starts)].concat()))
    }

    /// The row of the token that is number `index` of the speech, and lies at `position` of the whole sequence.
    pub fn speech_row(&self, token: usize, index: usize, position: usize) -> Result<Vec<f32>> {
        let (table, row) = match &self.backbone {
            Backbone::Gpt2 { positions } => (positions, position),
            Backbone::Llama(llama) => (&llama.speech_positions, index),
        };
        Ok(self.placed(self.speech_embeddings.rows([token])?, table, row)?.values)
    }

    /// Adds to rows their positions' rows, from `first` on.
    fn placed(&self, values: Vec<f32>, positions: &FileTensor, first: usize) -> Result<Array> {
        let mut rows = Array::from_rows(self.decoder.width(), values);
        let offsets = positions.rows(first..first + rows.rows())?;
        add(&mut rows.values, &offsets);
        Ok(rows)
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
