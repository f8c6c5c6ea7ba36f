//! Made-up tokenizer files in the makers' layouts.

use std::{fs, path::Path};

use breeze_error::{Error, Result, ensure};
use breeze_models::chatterbox::{
    Variant,
    text::{
        LANGUAGES, START_ID, TURBO_TAGS, cangjie,
        files::{ADDED_TOKENS, END_OF_TEXT, MERGES, VOCABULARY, files},
        tokenizer::{SPACE, byte_characters},
    },
};
use serde_json::{Map, Value as Json, json};

use crate::{words::made_up_words, writers::write_json};

/// The commonest first, so that even a small vocabulary merges some words.
const LETTERS: &str = "etaoinshrdlucmfwypvbgkqjxz";
const UNKNOWN: &str = "[UNK]";
const FEWEST_WORDS: usize = 60;
const LEAST_SIZE: usize = 400;
/// Accents, kana, jamo, Greek, Cyrillic, Hebrew, Arabic, Devanagari, and the Latin letters that do not decompose.
#[rustfmt::skip]
const SCRIPTS: [[char; 2]; 13] = [
    ['\u{300}', '\u{328}'], ['、', '。'], ['ぁ', 'ー'], ['ᄀ', 'ᄒ'], ['ᅡ', 'ᅵ'], ['ᆨ', 'ᇂ'], ['α', 'ω'], ['а', 'я'],
    ['א', 'ת'], ['ء', '\u{655}'], ['\u{901}', '।'], ['ß', 'ø'], ['ı', 'ł'],
];

pub fn write(variant: Variant, size: usize, folder: &Path) -> Result<()> {
    ensure!(size >= LEAST_SIZE, Internal, "A vocabulary of {size} tokens has no room for the alphabet");
    if variant == Variant::Turbo {
        return write_gpt2(size, folder);
    }
    let mut added: Vec<String> = ["[STOP]", UNKNOWN, SPACE].map(String::from).into();
    let mut characters: Vec<char> = ('!'..='~').collect();
    if variant == Variant::Multilingual {
        added.extend(LANGUAGES.map(|language| format!("[{language}]")));
        added.extend(('a'..='z').chain('0'..='9').chain(['.']).map(|key| format!("[cj_{key}]")));
        let room = size - added.len() - characters.len() - FEWEST_WORDS;
        characters.extend(SCRIPTS.into_iter().flat_map(|[first, last]| first..=last).take(room));
        write_json(&folder.join(cangjie::FILE), &cangjie_table())?;
    }
    let (words, merges) = made_up_words(LETTERS, size - added.len() - characters.len() - 1);
    let mut tokens: Vec<String> =
        added.iter().cloned().chain(characters.into_iter().map(String::from)).chain(words).collect();
    tokens.insert(START_ID, "[START]".into());
    let added = (0..added.len()).chain([START_ID]).map(|id| {
        json!({
            "id": id, "content": tokens[id], "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let file = json!({
        "version": "1.0", "added_tokens": added.collect::<Vec<_>>(), "pre_tokenizer": { "type": "Whitespace" },
        "model": { "type": "BPE", "unk_token": UNKNOWN, "vocab": numbered(&tokens, 0), "merges": merges },
    });
    write_json(&folder.join(files(variant)[0]), &file)
}

fn write_gpt2(size: usize, folder: &Path) -> Result<()> {
    let mut tokens: Vec<String> = byte_characters().map(String::from).collect();
    let (words, merges) = made_up_words(&format!("Ġ{LETTERS}"), size - tokens.len() - TURBO_TAGS.len() - 1);
    tokens.extend(words.into_iter().chain([END_OF_TEXT.into()]));
    write_json(&folder.join(VOCABULARY), &numbered(&tokens, 0))?;
    write_json(&folder.join(ADDED_TOKENS), &numbered(&TURBO_TAGS.map(String::from), tokens.len()))?;
    write_json(&folder.join("tokenizer_config.json"), &json!({ "tokenizer_class": "GPT2Tokenizer" }))?;
    let path = folder.join(MERGES);
    fs::write(&path, format!("#version: 0.2\n{}\n", merges.join("\n")))
        .map_err(|cause| Error::io("write", &path, &cause))
}

fn numbered(tokens: &[String], first: usize) -> Json {
    tokens.iter().cloned().zip((first..).map(Json::from)).collect::<Map<_, _>>().into()
}

/// About a dozen glyphs share each code, and every thousandth has a second one.
fn cangjie_table() -> Json {
    let (codes, _) = made_up_words(LETTERS, 1601);
    let glyphs = ('\u{4e00}'..='\u{9fa5}').chain(('\u{4e00}'..='\u{9fa5}').step_by(1000));
    glyphs.zip(codes.iter().cycle()).map(|(glyph, code)| format!("{glyph}\t{code}")).collect()
}
