//! The built-in voice.

use std::path::Path;

use breeze_error::Result;
use breeze_models::chatterbox::{
    config::{MEL_BINS, SOUND_TOKENS},
    voice::{SPEAKER_SIZE, X_VECTOR_SIZE},
};
use breeze_runtime::DType;
use breeze_weights::{random::seeded, source::SourceTensor};

use crate::writers::TorchWriter;

/// A `conds.pt` of seeded random values, with prompts of these lengths.
pub fn write(path: &Path, t3_tokens: usize, flow_tokens: usize) -> Result<()> {
    const SEED: u64 = 6;
    let (mut t3, mut s3gen, mut file) = (TorchWriter::new(), TorchWriter::new(), TorchWriter::new());
    let tokens = |name, count| seeded(SEED, name, [1, count], SOUND_TOKENS as f32 / 2.0, 1800.0).map(f32::floor);
    t3.add("speaker_emb", seeded(SEED, "speaker", [1, SPEAKER_SIZE], 0.05, 0.03), DType::F32);
    t3.add_none("clap_emb");
    t3.add("cond_prompt_speech_tokens", tokens("t3_tokens", t3_tokens), DType::I64);
    t3.add_none("cond_prompt_speech_emb");
    t3.add("emotion_adv", SourceTensor::from_vec([1, 1, 1], vec![0.5]), DType::F32);
    s3gen.add("prompt_token", tokens("flow_tokens", flow_tokens), DType::I64);
    s3gen.add("prompt_token_len", SourceTensor::from_vec([1], vec![flow_tokens as f32]), DType::I64);
    s3gen.add("prompt_feat", seeded(SEED, "mel", [1, 2 * flow_tokens, MEL_BINS], -2.0, 1.0), DType::F32);
    s3gen.add_none("prompt_feat_len");
    s3gen.add("embedding", seeded(SEED, "x_vector", [1, X_VECTOR_SIZE], 0.0, 1.0), DType::F32);
    file.add_dictionary("t3", t3);
    file.add_dictionary("gen", s3gen);
    file.write(path)
}
