//! From a piece of text to T3's tokens.

pub mod cangjie;
pub mod files;
mod punctuation;
#[cfg(test)]
mod tests;
pub mod tokenizer;

use std::{borrow::Cow, sync::Arc};

use breeze_error::{Result, ensure};
use breeze_text::{
    PieceLimit,
    languages::ja::dictionary::{KanjiDictionary, is_kanji},
};
use breeze_weights::{Loader, formats::gguf::Gguf};
pub use cangjie::FILE as CANGJIE_FILE;
pub use files::{convert, convert_tts_cpp, files};
use tokenizer::Tokenizer;
use unicode_normalization::UnicodeNormalization;

use super::Variant;
use crate::{Context, Output, SpeechOptions, TextRules};

/// The first is the default.
pub const LANGUAGES: [&str; 23] = [
    "en", "ar", "da", "de", "el", "es", "fi", "fr", "he", "hi", "it", "ja", "ko", "ms", "nl", "no", "pl", "pt", "ru",
    "sv", "sw", "tr", "zh",
];
/// In the order of their ids.
#[rustfmt::skip]
pub const TURBO_TAGS: [&str; 19] = [
    "[angry]", "[fear]", "[surprised]", "[whispering]", "[advertisement]", "[dramatic]", "[narration]", "[crying]",
    "[happy]", "[sarcastic]", "[clear throat]", "[sigh]", "[shush]", "[cough]", "[groan]", "[sniff]", "[gasp]",
    "[chuckle]", "[laugh]",
];
/// Around the text of the two Llama models.
pub const START_ID: usize = 255;
const STOP_ID: usize = 0;
/// What their table of positions has room for.
const MOST_TOKENS: usize = 2048;
/// About 20 s of speech, half of what T3 was trained on. A digit takes as long to say as five letters.
pub const PIECE_LIMIT: PieceLimit = PieceLimit { digit_weight: 5, ..PieceLimit::new(300, 3) };
/// A folder beside the model that stands in for the option `kanjiDictionary`.
const KANJI_FOLDER: &str = "ipadic";

pub struct Frontend {
    variant: Variant,
    tokenizer: Tokenizer,
    /// The Cangjie table stays in its metadata.
    file: Arc<Gguf>,
}

impl Frontend {
    pub fn load(loader: &Loader, variant: Variant) -> Result<Self> {
        Ok(Self { variant, tokenizer: Tokenizer::read(loader.metadata(), variant)?, file: loader.file().clone() })
    }

    pub fn languages(&self) -> Vec<String> {
        let count = if self.variant == Variant::Multilingual { LANGUAGES.len() } else { 1 };
        LANGUAGES[..count].iter().copied().map(String::from).collect()
    }

    /// The speech options that it takes.
    pub fn options(&self) -> &'static [&'static str] {
        if self.variant == Variant::Multilingual { &["kanjiDictionary"] } else { &[] }
    }

    /// Checks the language, and opens what it needs.
    pub async fn reader(&self, options: &SpeechOptions, context: &Context) -> Result<Reader<'_>> {
        let language = options.language_among(&self.languages())?.unwrap_or(LANGUAGES[0]).to_owned();
        let script = match language.as_str() {
            "zh" => Script::Chinese(cangjie::table(self.file.metadata(), context).await?),
            "ja" => {
                let beside_model = context.folder.as_ref().map(|folder| folder.join(KANJI_FOLDER));
                let chosen = options.kanji_dictionary.clone();
                let open = move |_: &_| {
                    let folder = chosen.or(beside_model.filter(|folder| folder.is_dir()));
                    folder.map(|folder| KanjiDictionary::open(&folder)).transpose()
                };
                Script::Japanese(context.session.pacer().in_background(open).await?.map(Box::new))
            }
            _ => Script::Other,
        };
        let (variant, skips_unknown) = (self.variant, options.normalize.unwrap_or(true));
        Ok(Reader { variant, tokenizer: &self.tokenizer, language, script, skips_unknown })
    }
}

/// The languages whose writing the vocabulary lacks.
enum Script<'a> {
    /// With the Cangjie table.
    Chinese(Cow<'a, str>),
    Japanese(Option<Box<KanjiDictionary>>),
    Other,
}

/// The front end for one utterance.
pub struct Reader<'a> {
    variant: Variant,
    tokenizer: &'a Tokenizer,
    language: String,
    script: Script<'a>,
    /// The makers leave it to the model to make something of a character that it never learned.
    skips_unknown: bool,
}

/// A piece as T3 reads it.
#[derive(Default)]
pub struct Encoded {
    pub ids: Vec<usize>,
    /// The letters and digits that are left to say.
    pub letters: usize,
}

impl Reader<'_> {
    pub fn rules(&self) -> TextRules {
        let tags: &[&str] = if self.variant == Variant::Turbo { &TURBO_TAGS } else { &[] };
        TextRules { english: self.language == "en", limit: PIECE_LIMIT, tags }
    }

    /// No tokens if there is nothing to say, since punctuation alone makes it babble.
    pub async fn encode(&self, text: &str, output: &mut dyn Output) -> Result<Encoded> {
        let written = self.rewrite(text, output);
        let is_known = |character: char| self.tokenizer.knows(character);
        let mut unknown: Vec<char> = written.chars().filter(|&character| !is_known(character)).collect();
        unknown.sort_unstable();
        unknown.dedup();
        if !unknown.is_empty() {
            let fate = if self.skips_unknown { "Skipped" } else { "The text has" };
            let (language, unknown) = (&self.language, String::from_iter(unknown));
            output
                .warn(format!("{fate} characters that this model cannot say in the language '{language}': {unknown}"));
        }
        let kept: String = written.chars().filter(|&character| !self.skips_unknown || is_known(character)).collect();
        // Rewriting can only add to them, as Cangjie's keys do.
        let [given, left] =
            [text, &kept].map(|text| text.chars().filter(|character| character.is_alphanumeric()).count());
        if left == 0 {
            return Ok(Encoded::default());
        }
        let ids = match self.variant {
            Variant::Turbo => self.tokenizer.encode(&kept),
            Variant::English => [vec![START_ID], self.tokenizer.encode(&kept), vec![STOP_ID]].concat(),
            Variant::Multilingual => {
                [vec![START_ID], self.tokenizer.encode(&format!("[{}]{kept}", self.language)), vec![STOP_ID]].concat()
            }
        };
        ensure!(ids.len() <= MOST_TOKENS, Limit, "A piece of the text has {} tokens. Use shorter sentences", ids.len());
        Ok(Encoded { ids, letters: given.min(left) })
    }

    /// The makers' steps before their tokenizer. The decomposition also turns Hangul into the jamo that it knows.
    fn rewrite(&self, text: &str, output: &mut dyn Output) -> String {
        let text = punctuation::normalize(text, self.variant);
        if self.variant != Variant::Multilingual {
            return text;
        }
        let text: String = text.to_lowercase().nfkd().collect();
        match &self.script {
            Script::Chinese(table) => cangjie::spell(&text, table),
            Script::Japanese(Some(dictionary)) => in_kana(&text, dictionary),
            Script::Japanese(None) if text.contains(is_kanji) => {
                output.warn(
                    "Kanji cannot be read without a dictionary. Write them in kana, or set kanjiDictionary to a folder \
                     with MeCab's IPAdic"
                        .into(),
                );
                text
            }
            _ if self.language == "ko" => text.trim().into(),
            _ => text,
        }
    }
}

fn in_kana(text: &str, dictionary: &KanjiDictionary) -> String {
    let (composed, mut spoken) = (String::from_iter(text.nfc()), String::new());
    for (written, reading) in dictionary.read(&composed) {
        // The space tells these from the particles, which sound different.
        if reading.as_ref().is_some_and(|reading| reading.starts_with(['は', 'へ'])) {
            spoken.push(' ');
        }
        spoken.push_str(reading.as_deref().unwrap_or(written));
    }
    spoken.nfkd().collect()
}
