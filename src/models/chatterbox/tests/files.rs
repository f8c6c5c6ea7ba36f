//! Finding and converting checkpoints, and tts-cpp's pairs of files.

use std::fs;

use super::*;
use crate::{
    ErrorCode,
    engine::testing::{load, speak},
    models::chatterbox::{layout::Kind, source::Source, t3::SPEECH_TOKENS, tts_cpp::tensor_name},
    weights::{
        formats::tokenizer::{MERGES_KEY, TOKENS_KEY, TYPES_KEY},
        source::SourceTensor,
    },
};

/// The right-hand names are those of tts-cpp's converters.
#[test]
fn tensors_are_looked_for_under_the_names_that_tts_cpp_gives_them() {
    let pairs = "
        text_emb.weight chatterbox/text_emb
        speech_head.weight chatterbox/speech_head
        speech_head.bias chatterbox/speech_head_bias
        speech_pos_emb.emb.weight chatterbox/speech_pos_emb
        cond_enc.spkr_enc.bias chatterbox/cond_spkr/b
        cond_enc.emotion_adv_fc.weight chatterbox/emotion_adv_fc/w
        cond_enc.perceiver.pre_attention_query chatterbox/perceiver/pre_attention_query
        cond_enc.perceiver.attn.norm.weight chatterbox/perceiver/attn/norm/g
        cond_enc.perceiver.attn.proj_out.weight chatterbox/perceiver/attn/proj_out/w
        tfmr.wpe.weight model/wpe
        tfmr.h.11.ln_2.weight model/h11/ln_2/g
        tfmr.h.0.attn.c_proj.weight model/h0/attn/c_proj/w
        tfmr.ln_f.bias model/ln_f/b
        tfmr.layers.3.self_attn.o_proj.weight model/h3/attn/o/w
        tfmr.layers.3.mlp.gate_proj.weight model/h3/mlp/gate/w
        tfmr.layers.3.post_attention_layernorm.weight model/h3/ln_mlp/g
        tfmr.norm.weight model/norm/g
        flow.input_embedding.weight flow/input_embedding
        flow.spk_embed_affine_layer.weight flow/spk_embed_affine/w
        flow.encoder_proj.bias flow/encoder_proj/b
        flow.encoder.up_embed.out.1.weight flow/encoder/up_embed/norm/w
        flow.encoder.pre_lookahead_layer.conv2.weight flow/encoder/pre_lookahead/conv2/w
        flow.encoder.up_layer.conv.weight flow/encoder/up_layer/conv/w
        flow.encoder.encoders.5.self_attn.linear_out.bias flow/encoder/block5/attn/o/b
        flow.encoder.encoders.5.self_attn.linear_pos.weight flow/encoder/block5/attn/pos/w
        flow.encoder.up_encoders.0.self_attn.pos_bias_u flow/encoder/up_block0/attn/pos_bias_u
        flow.encoder.up_encoders.0.feed_forward.w_2.weight flow/encoder/up_block0/ff/w2/w
        flow.encoder.after_norm.weight flow/encoder/after_norm/w
        flow.decoder.estimator.mid_blocks.2.1.0.ff.net.0.proj.weight cfm/mid_blocks/2/1/0/ff/net/0/proj/weight
        mel2wav.resblocks.4.activations1.0.alpha hift/resblocks/4/activations1/0/alpha
        mel2wav.conv_pre.weight hift/conv_pre/weight";
    for (makers, theirs) in pairs.trim().lines().map(|line| line.trim().split_once(' ').unwrap()) {
        assert_eq!(tensor_name(makers), theirs);
    }
}

/// Writes a checkpoint as tts-cpp would, with the matrices of T3's layers in `dtype`. Gives the paths of the two files.
fn write_pair(variant: Variant, checkpoint: &Path, folder: &Path, dtype: DType) -> [PathBuf; 2] {
    let files = source::published_files(variant).into_iter().map(|name| (name.clone(), checkpoint.join(name)));
    let source = Source::open(&Checkpoint { files: files.collect() }).unwrap();
    let mut ours = converted(&Chatterbox, checkpoint, DType::F32).unwrap();
    let (config, [mut t3, mut s3gen]) =
        (Config::read(ours.metadata_mut()).unwrap(), [GgufWriter::new(), GgufWriter::new()]);
    for entry in layout::t3(&config, SPEECH_TOKENS) {
        let tensor = source.t3.tensor(&entry.source).unwrap();
        let tensor = if entry.kind == Kind::Transposed { tensor.permute(&[1, 0]).unwrap() } else { tensor };
        let is_layer_matrix = entry.target.contains(".blk.") && entry.shape.len() == 2;
        t3.add(tensor_name(&entry.source), tensor, if is_layer_matrix { dtype } else { DType::F32 });
    }
    for entry in layout::s3gen(&config) {
        s3gen.add(tensor_name(&entry.source), source.s3gen.tensor(&entry.source).unwrap(), DType::F32);
    }
    let voice = Voice::open(&checkpoint.join("conds.pt")).unwrap();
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
        t3.metadata_mut()
            .set("tokenizer.ggml.mtl_json", fs::read_to_string(checkpoint.join(text::files(variant)[0])).unwrap());
        s3gen.metadata_mut().set("s3gen.variant", "mtl");
    }
    let names = if variant == Variant::Turbo { ["t3-turbo", "s3gen"] } else { ["t3-mtl", "s3gen-mtl"] };
    let paths = names.map(|name| folder.join(format!("chatterbox-{name}.gguf")));
    for (writer, path) in [t3, s3gen].iter().zip(&paths) {
        writer.write(path, Phase::Convert, &Control::default()).unwrap();
    }
    paths
}

fn samples(model: &Path) -> Result<Vec<f32>> {
    let (cache, options) = (tempdir().unwrap(), SpeechOptions { max_frames: Some(5), ..unmarked() });
    let chunks = speak(&*load(model, cache.path())?, "Hello there.", options)?;
    Ok(chunks.into_iter().flat_map(|chunk| chunk.samples).collect())
}

#[test]
fn either_file_of_a_pair_speaks_as_the_checkpoint_does_even_beside_another_pair() {
    let folder = tempdir().unwrap();
    for variant in [Variant::Turbo, Variant::Multilingual] {
        let checkpoint = miniature(variant.name());
        let (pair, expected) =
            (write_pair(variant, checkpoint.path(), folder.path(), DType::F32), samples(checkpoint.path()).unwrap());
        let only_pair = (variant == Variant::Turbo).then(|| folder.path().into());
        for model in pair.into_iter().chain(only_pair) {
            assert!(samples(&model).unwrap() == expected, "{}", model.display());
        }
    }
}

#[test]
fn quantized_matrices_of_a_pair_keep_their_bits_and_half_a_pair_is_explained() {
    let (checkpoint, folder) = (miniature(Variant::Turbo.name()), tempdir().unwrap());
    let [t3, s3gen] = write_pair(Variant::Turbo, checkpoint.path(), folder.path(), DType::Q4_0);
    let output = checkpoint.path().join("ours.gguf");
    converted(&Chatterbox, folder.path(), DType::F16)
        .unwrap()
        .write(&output, Phase::Convert, &Control::default())
        .unwrap();
    let [theirs, ours] =
        [(&t3, "model/h1/attn/c_attn/w"), (&output, "t3.blk.1.attn_qkv.weight")].map(|(path, name)| {
            let file = Gguf::open(path).unwrap();
            file.bytes(file.tensor(name).unwrap()).to_vec()
        });
    assert!(theirs == ours && !samples(&output).unwrap().is_empty());
    fs::remove_file(s3gen).unwrap();
    let error = samples(&t3).unwrap_err();
    assert!(
        error.code == ErrorCode::ModelInvalid && error.message.contains("S3Gen file of the same variant"),
        "{error}"
    );
}

#[test]
fn a_folder_with_two_variants_gives_english_unless_a_t3_file_is_named() {
    let folder = miniature(Variant::Multilingual.name());
    Chatterbox
        .write_synthetic(Variant::English.name(), SyntheticSize::Miniature, folder.path(), &Control::default())
        .unwrap();
    let t3_of =
        |path: &Path| Chatterbox.find_checkpoint(&Location::of_path(path)).unwrap().map(|files| files[0].clone());
    let later = folder.path().join("t3_mtl23ls_v3.safetensors");
    fs::copy(folder.path().join("t3_mtl23ls_v2.safetensors"), &later).unwrap();
    assert_eq!(t3_of(folder.path()).unwrap(), "t3_cfg.safetensors");
    assert_eq!(t3_of(&later).unwrap(), "t3_mtl23ls_v3.safetensors");
    fs::remove_file(folder.path().join("s3gen.safetensors")).unwrap();
    assert_eq!(t3_of(folder.path()).unwrap(), "t3_mtl23ls_v2.safetensors");
    assert!(t3_of(&folder.path().join("t3_cfg.safetensors")).unwrap_err().message.contains("needs s3gen.safetensors"));
}
