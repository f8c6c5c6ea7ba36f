use std::collections::BTreeSet;

use serde::Deserialize;

use super::*;
use crate::supertonic::{config::Config, text::*};

fn config(indexer: &[i32], tags_language: bool) -> Config {
    let known = (0..).zip(indexer).filter_map(|(code, &id)| char::from_u32(code).zip(usize::try_from(id).ok()));
    let languages = Vec::new();
    Config { sample_rate: 44_100, languages, tags_language, ids: known.collect(), steps: 1, speed: 1.0, latent: 144 }
}

/// With every character as its own id.
fn read(text: &str, language: Option<&str>) -> String {
    let config = config(&(0..0x4000).collect::<Vec<_>>(), language.is_some());
    let ids = ids(&clean(text, |_| true).text, language.unwrap_or_default(), &config);
    ids.into_iter().map(|id| char::from_u32(id as u32).unwrap()).collect()
}

/// The expected texts are those of the makers' SDK, 1.3.1.
#[test]
fn text_is_rewritten_as_the_makers_do() {
    for (text, expected) in [
        ("So  , “déjà” – ok ; i.e., x/y", "So , \"de\u{301}ja\u{300}\" - ok; that is, x y."),
        ("me@home ☀ ©2020 a\\b [c]", "me at home 2020 ab c."),
        ("``Go'' he said `now´", "'Go' he said'now \u{301}."),
        ("ﬁn… (yes)", "fin... (yes)"),
        ("おわり。", "おわり。"),
    ] {
        assert_eq!(read(text, None), expected);
    }
    assert_eq!(read("한", Some("ko")), "<ko>\u{1112}\u{1161}\u{11ab}.</ko>");
}

#[test]
#[ignore = "needs ../shared"]
fn the_makers_cases_in_the_shared_data_give_their_ids() {
    #[derive(Deserialize)]
    struct Cases {
        normalize: Vec<Case>,
    }
    #[derive(Deserialize)]
    struct Case {
        model_version: u32,
        lang: Option<String>,
        text: String,
        normalized: String,
        ids: Vec<i64>,
        supported: bool,
    }
    let cases = published("text_cases.json");
    for case in serde_json::from_str::<Cases>(&cases).unwrap().normalize {
        assert_eq!(read(&case.text, case.lang.as_deref()), case.normalized);
        let indexer = published(&format!("v{}/unicode_indexer.json", case.model_version));
        let config = config(&serde_json::from_str::<Vec<i32>>(&indexer).unwrap(), case.lang.is_some());
        let cleaned = clean(&case.text, |character| config.ids.contains_key(&character));
        // Where the SDK has -1 we have nothing, and no second space.
        let mut expected: Vec<usize> = case.ids.iter().filter_map(|&id| id.try_into().ok()).collect();
        expected.dedup_by(|next, previous| (*next, *previous) == (0, 0));
        assert_eq!(ids(&cleaned.text, &case.lang.unwrap_or_default(), &config), expected, "{}", case.text);
        assert!(case.supported || !cleaned.skipped.is_empty());
    }
}

#[test]
fn what_the_model_lacks_is_left_out_and_listed() {
    let cleaned = clean("a = b\u{2011}c 😀 𝄞\tï", |character| character.is_ascii() && character != '=');
    assert_eq!(cleaned.text, "a b-c i");
    assert_eq!(cleaned.skipped, BTreeSet::from(['=', '😀', '𝄞', '\u{308}']));
}

#[test]
fn halves_keep_words_letters_and_syllables_whole() {
    assert_eq!(halve("a bcdefg hi"), Some(["a bcdefg", "hi"]));
    assert_eq!(halve("e\u{301}\u{302}o"), Some(["e\u{301}\u{302}", "o"]));
    assert_eq!(halve("\u{1112}\u{1161}\u{11ab}\u{1100}"), Some(["\u{1112}\u{1161}\u{11ab}", "\u{1100}"]));
    assert_eq!(halve("e\u{301}"), None);
}
