//! From a piece of text to T3's tokens.

pub mod cangjie;
pub mod files;
mod punctuation;
#[cfg(test)]
mod tests;
pub mod tokenizer;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use breeze_error::{Result, ensure};
use breeze_runtime::Shared;
use breeze_text::{
    Language, Piece, PieceLimit,
    languages::{
        ja,
        ja::dictionary::{KanjiDictionary, is_kanji},
        zh,
    },
};
use breeze_weights::{Loader, formats::gguf::Gguf};
pub use cangjie::FILE as CANGJIE_FILE;
pub use files::{convert, convert_tts_cpp, files};
use tokenizer::Tokenizer;
use unicode_normalization::UnicodeNormalization;

use super::{Variant, options::Options};
use crate::{Context, Reader, SpeechOptions, TextRules};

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

pub fn languages_of(variant: Variant) -> &'static [&'static str] {
    if variant == Variant::Multilingual { &LANGUAGES } else { &LANGUAGES[..1] }
}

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
        languages_of(self.variant).iter().copied().map(String::from).collect()
    }

    /// Checks the language, and opens what it needs.
    pub async fn reader(&self, options: &SpeechOptions, context: &Context) -> Result<ChatterboxReader<'_>> {
        let language = options.language_among(&self.languages())?.unwrap_or(LANGUAGES[0]).to_owned();
        let beside_model =
            || context.folder.as_ref().map(|folder| folder.join(KANJI_FOLDER)).filter(|folder| folder.is_dir());
        let mut reader = ChatterboxReader {
            frontend: self,
            language: String::new(),
            script: Script::Other,
            kanji_folder: options.read::<Options>()?.kanji_dictionary.or_else(beside_model),
            skips_unknown: options.normalize.unwrap_or(true),
            // The flow pays for the whole voice in each piece, which only early audio or a chosen pause is worth.
            limit: PieceLimit {
                joins_sentences: !options.streaming && options.pauses().is_none_or(|pauses| pauses.sentence.is_none()),
                ..PIECE_LIMIT
            },
        };
        reader.turn_to(&Language::of(&language), context).await?;
        Ok(reader)
    }

    pub fn encode(&self, piece: &Piece) -> Result<Encoded> {
        let (text, language) = (piece.reading(), &piece.style.language.tag);
        let ids = match self.variant {
            Variant::Turbo => self.tokenizer.encode(&text),
            Variant::English => [vec![START_ID], self.tokenizer.encode(&text), vec![STOP_ID]].concat(),
            Variant::Multilingual => {
                [vec![START_ID], self.tokenizer.encode(&format!("[{language}]{text}")), vec![STOP_ID]].concat()
            }
        };
        ensure!(ids.len() <= MOST_TOKENS, Limit, "A piece of the text has {} tokens. Use shorter sentences", ids.len());
        // Rewriting can only add to them, as Cangjie's keys do.
        let [given, left] =
            [&piece.spoken, &text].map(|text| text.chars().filter(|character| character.is_alphanumeric()).count());
        Ok(Encoded { ids, letters: given.min(left) })
    }
}

/// A piece as T3 reads it.
pub struct Encoded {
    pub ids: Vec<usize>,
    /// The letters and digits that are left to say.
    pub letters: usize,
}

/// The languages whose writing the vocabulary lacks.
enum Script<'a> {
    /// With the Cangjie table.
    Chinese(cangjie::Table<'a>),
    Japanese(Option<Shared<Kanji>>),
    Other,
}

/// Requests that name the same folder share its open files.
struct Kanji {
    folder: PathBuf,
    dictionary: KanjiDictionary,
}

impl PartialEq for Kanji {
    fn eq(&self, other: &Self) -> bool {
        self.folder == other.folder
    }
}

/// The front end for one utterance.
pub struct ChatterboxReader<'a> {
    frontend: &'a Frontend,
    /// That of the last piece, or at first of the request.
    language: String,
    script: Script<'a>,
    kanji_folder: Option<PathBuf>,
    /// The makers leave it to the model to make something of a character that it never learned.
    skips_unknown: bool,
    limit: PieceLimit,
}

#[async_trait]
impl Reader for ChatterboxReader<'_> {
    fn rules(&self) -> TextRules {
        let tags: &[&str] = if self.frontend.variant == Variant::Turbo { &TURBO_TAGS } else { &[] };
        // Japanese numbers are written in kanji.
        let language = |tag: &str| match Language::of(tag) {
            japanese if tag == "ja" && self.kanji_folder.is_none() => japanese.keeping_digits(),
            other => other,
        };
        let rules = TextRules { tags, ..TextRules::new(language(&self.language), self.limit) };
        rules.among(self.frontend.languages().iter().map(|tag| language(tag)))
    }

    async fn turn_to(&mut self, language: &Language, context: &Context) -> Result<()> {
        if self.language == language.tag {
            return Ok(());
        }
        self.script = match language.tag.as_str() {
            "zh" => Script::Chinese(cangjie::table(self.frontend.file.metadata(), context).await?),
            "ja" => {
                let folder = self.kanji_folder.clone();
                let open = move |_: &_| {
                    folder.map(|folder| Ok(Kanji { dictionary: KanjiDictionary::open(&folder)?, folder })).transpose()
                };
                let kanji = context.session.pacer().in_background(open).await?;
                Script::Japanese(kanji.map(|kanji| context.session.compute().share(kanji, 0)).transpose()?)
            }
            _ => Script::Other,
        };
        self.language.clone_from(&language.tag);
        Ok(())
    }

    fn fit(&self, piece: &mut Piece) -> Result<()> {
        let written = self.rewrite(&piece.reading(), &mut piece.warnings);
        let is_known = |character: char| self.frontend.tokenizer.knows(character);
        let mut unknown: Vec<char> = written.chars().filter(|&character| !is_known(character)).collect();
        unknown.sort_unstable();
        unknown.dedup();
        if !unknown.is_empty() {
            let fate = if self.skips_unknown { "Skipped" } else { "The text has" };
            let (language, unknown) = (&self.language, String::from_iter(unknown));
            let warning =
                format!("{fate} characters that this model cannot say in the language '{language}': {unknown}");
            piece.warnings.push(warning);
        }
        let kept: String = written.chars().filter(|&character| !self.skips_unknown || is_known(character)).collect();
        // Punctuation alone makes it babble.
        piece.read_as(if kept.contains(char::is_alphanumeric) { kept } else { String::new() });
        Ok(())
    }
}

impl ChatterboxReader<'_> {
    /// The makers' steps before their tokenizer. The decomposition also turns Hangul into the jamo that it knows.
    fn rewrite(&self, text: &str, warnings: &mut Vec<String>) -> String {
        let text = punctuation::normalize(text, self.frontend.variant);
        if self.frontend.variant != Variant::Multilingual {
            return text;
        }
        let text: String = text.to_lowercase().nfkd().collect();
        match &self.script {
            Script::Chinese(table) => zh::cangjie::spell(&text, table),
            Script::Japanese(Some(kanji)) => ja::in_kana(&text, &kanji.dictionary),
            Script::Japanese(None) if text.contains(is_kanji) => {
                warnings.push(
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
