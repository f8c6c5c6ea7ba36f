//! A checkpoint in tts-cpp's layout, which is a pair of GGUF files.

use std::path::{Path, PathBuf};

use breeze_error::{Result, error};
use breeze_models::{
    Checkpoint, Family,
    chatterbox::{
        Chatterbox, Variant, config::Config, layout, layout::Kind, source, source::Source, t3::SPEECH_TOKENS, text,
        tts_cpp::tensor_name, voice::Voice,
    },
};
use breeze_runtime::DType;
use breeze_task::{Control, Phase};
use breeze_weights::{
    formats::{
        gguf::GgufWriter,
        tokenizer::{MERGES_KEY, TOKENS_KEY, TYPES_KEY},
    },
    source::SourceTensor,
};

/// Writes a checkpoint as tts-cpp would, with the matrices of T3's layers in `dtype`. Gives the paths of the two files.
pub fn rewrite(name: &str, checkpoint: &Path, folder: &Path, dtype: DType) -> Result<[PathBuf; 2]> {
    let variant = Variant::named(name).ok_or_else(|| error!(ModelNotFound, "'{name}' is no Chatterbox model"))?;
    let files = source::published_files(variant, variant.weight_files()[0])
        .into_iter()
        .map(|name| (name.clone(), checkpoint.join(name)));
    let published = Checkpoint { files: files.collect() };
    let source = Source::open(&published)?;
    let mut ours = Chatterbox.convert(&published, DType::F32)?;
    let (config, [mut t3, mut s3gen]) = (Config::read(ours.metadata_mut())?, [GgufWriter::new(), GgufWriter::new()]);
    for entry in layout::t3(&config, SPEECH_TOKENS) {
        let tensor = source.t3.tensor(&entry.source)?;
        let tensor = if entry.kind == Kind::Transposed { tensor.permute(&[1, 0])? } else { tensor };
        let is_layer_matrix = entry.target.contains(".blk.") && entry.shape.len() == 2;
        t3.add(tensor_name(&entry.source), tensor, if is_layer_matrix { dtype } else { DType::F32 });
    }
    for entry in layout::s3gen(&config) {
        s3gen.add(tensor_name(&entry.source), source.s3gen.tensor(&entry.source)?, DType::F32);
    }
    let voice = Voice::open(&checkpoint.join("conds.pt"))?;
    let ids = |tokens: &[usize]| SourceTensor::from_vec([tokens.len()], tokens.iter().map(|&id| id as f32).collect());
    t3.add("chatterbox/builtin/speaker_emb", SourceTensor::from_vec([1, 256], voice.speaker), DType::F32);
    t3.add("chatterbox/builtin/cond_prompt_speech_tokens", ids(&voice.t3_tokens), DType::I32);
    s3gen.add("s3gen/builtin/prompt_token", ids(&voice.flow_tokens), DType::I32);
    s3gen.add("s3gen/builtin/prompt_feat", SourceTensor::from_vec([voice.mel.len() / 80, 80], voice.mel), DType::F32);
    s3gen.add("s3gen/builtin/embedding", SourceTensor::from_vec([192], voice.x_vector), DType::F32);
    t3.metadata_mut().set("general.architecture", "chatterbox");
    s3gen.metadata_mut().set("general.architecture", "chatterbox-s3gen");
    if variant == Variant::Turbo {
        let is_vocabulary = |(key, _): &(&str, _)| [TOKENS_KEY, MERGES_KEY, TYPES_KEY].contains(key);
        ours.metadata_mut()
            .iter()
            .filter(is_vocabulary)
            .for_each(|(key, value)| t3.metadata_mut().set(key, value.clone()));
    } else {
        t3.metadata_mut().set("chatterbox.variant", "t3_mtl");
        t3.metadata_mut().set("tokenizer.ggml.mtl_json", published.text(text::files(variant)[0])?);
        s3gen.metadata_mut().set("s3gen.variant", "mtl");
    }
    let names = if variant == Variant::Turbo { ["t3-turbo", "s3gen"] } else { ["t3-mtl", "s3gen-mtl"] };
    let paths = names.map(|name| folder.join(format!("chatterbox-{name}.gguf")));
    for (writer, path) in [t3, s3gen].iter().zip(&paths) {
        writer.write(path, Phase::Convert, &Control::default())?;
    }
    Ok(paths)
}
