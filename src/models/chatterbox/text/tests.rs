//! quality/chatterbox/tokens.py gave the expected tokens, and compiled the dictionary with MeCab.

use std::{fs, path::PathBuf};

use breeze_error::ErrorCode;
use breeze_hub::{Hub, HubOptions, Repository};
use breeze_task::{Control, run_to_end};
use breeze_text::{Splitter, TextOptions};
use breeze_weights::formats::gguf::Metadata;
use serde_json::{Value as Json, json};

use super::*;
use crate::{
    Checkpoint,
    chatterbox::tests::{Loaded, fixture},
    testing::{self, miniature},
};

fn dictionary() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixtures/chatterbox/kanji")
}

fn in_language(language: &str) -> SpeechOptions {
    SpeechOptions { language: Some(language.into()), ..Default::default() }
}

/// The tokens and the warnings.
fn encode(loaded: &Loaded, text: &str, options: &SpeechOptions) -> Result<(Vec<usize>, Vec<String>)> {
    let piece = loaded.read(text, options)?;
    Ok((loaded.model.frontend.encode(&piece)?.ids, piece.warnings))
}

fn cases(variant: Variant, key: &str) -> Vec<Json> {
    fixture(variant)["text"][key].as_array().filter(|cases| !cases.is_empty()).unwrap().clone()
}

#[test]
fn every_variant_and_language_gives_the_makers_tokens() {
    assert_eq!(cases(Variant::Multilingual, "cases").len(), LANGUAGES.len());
    for variant in Variant::ALL {
        let loaded = Loaded::miniature(variant);
        for case in cases(variant, "cases") {
            let language = case["language"].as_str().unwrap_or("en");
            let options =
                testing::options(json!({ "language": language, "normalize": false, "kanjiDictionary": dictionary() }));
            let (ids, _) = encode(&loaded, case["text"].as_str().unwrap(), &options).unwrap();
            assert_eq!(Json::from(ids), case["ids"], "{variant:?} {}", case["text"]);
        }
    }
}

#[test]
fn the_real_vocabulary_of_gpt2_gives_the_tokens_that_transformers_does() {
    let (hub, repository) = (Hub::new(HubOptions::default()), Repository::parse("openai-community/gpt2").unwrap());
    let fetch = |name: &str| (name.into(), hub.fetch(&repository, name, &Control::default()).unwrap());
    let (no_tags, mut metadata) = (tempfile::NamedTempFile::new().unwrap(), Metadata::default());
    fs::write(&no_tags, "{}").unwrap();
    let files = vec![fetch("vocab.json"), fetch("merges.txt"), ("added_tokens.json".into(), no_tags.path().into())];
    convert(&Checkpoint { files }, Variant::Turbo, &mut metadata).unwrap();
    let tokenizer = Tokenizer::read(&metadata, Variant::Turbo).unwrap();
    for case in cases(Variant::Turbo, "gpt2") {
        let ids = tokenizer.encode(&punctuation::normalize(case["text"].as_str().unwrap(), Variant::Turbo));
        assert_eq!(Json::from(ids), case["ids"], "{}", case["text"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_real_english_vocabulary_of_the_shared_data_gives_the_tokens_that_the_makers_code_does() {
    let (checkpoint, cases) = (miniature(Variant::English.name()), cases(Variant::English, "real"));
    fs::copy(testing::shared("sets/chatterbox/tokenizer.json"), checkpoint.path().join("tokenizer.json")).unwrap();
    let (loaded, options) =
        (Loaded::from_checkpoint(checkpoint.path()), testing::options(json!({ "normalize": false })));
    for case in cases {
        let (ids, _) = encode(&loaded, case["text"].as_str().unwrap(), &options).unwrap();
        assert_eq!(Json::from(ids), case["ids"], "{}", case["text"]);
    }
}

#[test]
fn turbo_tags_come_through_normalising_as_one_token_each() {
    let (loaded, options) = (Loaded::miniature(Variant::Turbo), SpeechOptions::default());
    let TextRules { tags, limit, .. } =
        run_to_end(loaded.model.frontend.reader(&options, &loaded.context)).unwrap().rules();
    let mut splitter = Splitter::new(TextOptions { tags, limit, ..TextOptions::default() });
    splitter.push(&format!("**Well** {} it costs $5.", TURBO_TAGS.join(" and ")));
    splitter.finish();
    let pieces = std::iter::from_fn(|| splitter.next_piece()).filter(|piece| !piece.is_silent());
    let ids = pieces.flat_map(|piece| encode(&loaded, &piece.spoken, &options).unwrap().0);
    assert_eq!(Vec::from_iter(ids.filter(|&id| id >= 581)), Vec::from_iter(581..600));
}

#[test]
fn another_script_is_skipped_and_named_and_marks_alone_are_not_spoken() {
    for variant in Variant::ALL {
        let (loaded, options) = (Loaded::miniature(variant), SpeechOptions::default());
        let (ids, warnings) = encode(&loaded, "Send请 it发.", &options).unwrap();
        assert_eq!((ids, vec![]), encode(&loaded, "Send it.", &options).unwrap());
        assert!(matches!(&warnings[..], [warning] if warning.starts_with("Skipped") && warning.ends_with(": 发请")));
        for text in ["?!...", "请发。"] {
            assert!(loaded.read(text, &options).unwrap().is_silent());
        }
    }
}

#[test]
fn kanji_need_a_dictionary_and_a_wrong_one_is_refused() {
    let loaded = Loaded::miniature(Variant::Multilingual);
    assert_eq!(encode(&loaded, "ひらがなとカタカナ。", &in_language("ja")).unwrap().1, [""; 0]);
    assert!(encode(&loaded, "本です。", &in_language("ja")).unwrap().1[0].contains("kanjiDictionary"));
    let wrong = testing::options(json!({ "language": "ja", "kanjiDictionary": dictionary().parent() }));
    let error = encode(&loaded, "本です。", &wrong).unwrap_err();
    assert!(error.code == ErrorCode::InvalidOption && error.message.contains("is not IPAdic"), "{error}");
}

#[test]
fn a_model_without_the_cangjie_table_takes_it_from_its_folder_or_says_so() {
    let (checkpoint, elsewhere) = (miniature(Variant::Multilingual.name()), tempfile::tempdir().unwrap());
    let expected = encode(&Loaded::from_checkpoint(checkpoint.path()), "你好。", &in_language("zh")).unwrap();
    fs::rename(checkpoint.path().join(cangjie::FILE), elsewhere.path().join(cangjie::FILE)).unwrap();
    let mut loaded = Loaded::from_checkpoint(checkpoint.path());
    assert!(
        encode(&loaded, "你好。", &in_language("zh")).unwrap_err().message.contains("Chinese needs Cangjie5_TC.json")
    );
    loaded.context.folder = Some(elsewhere.path().into());
    assert_eq!(encode(&loaded, "你好。", &in_language("zh")).unwrap(), expected);
}

#[test]
#[ignore = "quality/chatterbox/parity.py runs it, with the real dictionary"]
fn the_real_ipadic_gives_the_readings_that_mecab_does() {
    let dictionary = KanjiDictionary::open(&PathBuf::from(std::env::var_os("BREEZE_PARITY_FOLDER").unwrap())).unwrap();
    for (text, expected) in fixture(Variant::Multilingual)["text"]["ipadic"].as_object().unwrap() {
        let spoken = dictionary.read(text).into_iter().map(|(written, reading)| reading.unwrap_or(written.into()));
        assert_eq!(&spoken.collect::<String>(), expected);
    }
}
