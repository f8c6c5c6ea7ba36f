//! The files of tts-cpp, from their path to speech.

use std::{fs, path::Path};

use breeze_catalog::{ModelOptions, tools};
use breeze_error::{ErrorCode, Result};
use breeze_runtime::{DType, testing::relative_error};
use breeze_synthetic::{chatterbox::tts_cpp as chatterbox, supertonic::tts_cpp as supertonic};
use breeze_task::Control;
use breeze_weights::formats::gguf::Gguf;
use serde_json::json;
use tempfile::tempdir;

use crate::testing::{load, miniature, speak};

fn samples(model: &Path) -> Result<Vec<f32>> {
    let (cache, options) = (tempdir().unwrap(), crate::testing::options(json!({ "maxFrames": 5, "watermark": false })));
    let chunks = speak(&*load(model, cache.path())?, "Hello there.", options)?;
    Ok(chunks.into_iter().flat_map(|chunk| chunk.samples).collect())
}

#[test]
fn either_file_of_a_pair_speaks_as_the_checkpoint_does_even_beside_another_pair() {
    let folder = tempdir().unwrap();
    for variant in ["chatterbox-turbo", "chatterbox-multilingual"] {
        let checkpoint = miniature(variant);
        let (pair, expected) = (
            chatterbox::rewrite(variant, checkpoint.path(), folder.path(), DType::F32).unwrap(),
            samples(checkpoint.path()).unwrap(),
        );
        let only_pair = (variant == "chatterbox-turbo").then(|| folder.path().into());
        for model in pair.into_iter().chain(only_pair) {
            assert!(samples(&model).unwrap() == expected, "{}", model.display());
        }
    }
}

#[test]
fn quantized_matrices_of_a_pair_keep_their_bits_and_half_a_pair_is_explained() {
    let (checkpoint, folder) = (miniature("chatterbox-turbo"), tempdir().unwrap());
    let [t3, s3gen] = chatterbox::rewrite("chatterbox-turbo", checkpoint.path(), folder.path(), DType::Q4_0).unwrap();
    let output = checkpoint.path().join("ours.gguf");
    let source = ModelOptions { model: Some(folder.path().to_string_lossy().into()), ..Default::default() };
    tools::convert(&source, &output, Some("f16"), &Control::default()).unwrap();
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
fn a_supertonic_file_speaks_as_its_checkpoint_does() {
    let folder = miniature("supertonic-2");
    let file = supertonic::rewrite(folder.path(), "supertonic2", DType::F16).unwrap();
    assert!(relative_error(&samples(&file).unwrap(), &samples(folder.path()).unwrap()) < 0.01);
}
