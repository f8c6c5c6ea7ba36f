//! What is particular to one language. `common` reads any that CLDR knows. One that gets more care has a file of its
//! habits here, and an arm in [`habits_of`].

mod addresses;
mod common;
mod de;
mod en;
mod es;
mod fr;
mod it;
pub mod ja;
mod ko;
mod pt;
mod reading;
pub mod zh;

use std::fmt;

use breeze_cldr::Locale;
use common::{Habits, Rules};
pub(crate) use reading::Reading;

use crate::{phonemes::Phonemizer, punctuation::Punctuation};

#[derive(Clone)]
pub struct Language {
    /// As the model names it, such as `en` or `pt-BR`.
    pub tag: String,
    /// Without them, digits and abbreviations are left for the model to read.
    pub(crate) reading: Option<Reading>,
    pub(crate) punctuation: Punctuation,
    /// What makes phonemes of its words, for a model that reads phonemes.
    pub phonemizer: Option<Phonemizer>,
}

impl Language {
    /// What is known of the language with this BCP 47 tag.
    pub fn of(tag: &str) -> Self {
        let plain = tag.to_ascii_lowercase().replace('_', "-");
        let base = base_of(tag);
        if base == "en" {
            let phonemizer = Some(Phonemizer::English(en::dialect(plain.split('-').nth(1))));
            return Self { tag: tag.into(), reading: Some(Reading::English), punctuation: en::PUNCTUATION, phonemizer };
        }
        let locale = Locale::find(&plain).or_else(|| Locale::find(&base));
        let reading = locale.map(|locale| Reading::Common(Rules { locale, habits: habits_of(&base) }));
        Self { tag: tag.into(), reading, punctuation: Punctuation::COMMON, phonemizer: None }
    }

    /// For a model that tells the language from the text.
    pub fn undetermined() -> Self {
        Self::of("und")
    }

    /// A voice knows which phonemes it was trained on.
    pub fn with_phonemizer(self, phonemizer: Option<Phonemizer>) -> Self {
        Self { phonemizer, ..self }
    }

    /// For a model that could not read the words for numbers.
    pub fn keeping_digits(self) -> Self {
        Self { reading: None, ..self }
    }
}

/// The language of a tag, without its region or script: `pt` for `pt_BR`.
pub fn base_of(tag: &str) -> String {
    match tag.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "nb" => "no".into(),
        "cmn" => "zh".into(),
        base => base.into(),
    }
}

/// Which of the tags is meant, in any letter case: `en-GB` finds `en`, and `en` finds `en-US`.
pub fn position_of<'a>(wanted: &str, tags: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    let exact = tags.clone().position(|tag| tag.eq_ignore_ascii_case(&wanted.replace('_', "-")));
    exact.or_else(|| tags.map(base_of).position(|base| base == base_of(wanted)))
}

pub(crate) fn habits_of(base: &str) -> &'static dyn Habits {
    match base {
        "de" => &de::German,
        "es" => &es::Spanish,
        "fr" => &fr::French,
        "it" => &it::Italian,
        "ko" => &ko::Korean,
        "pt" => &pt::Portuguese,
        "zh" => &zh::numbers::Chinese,
        _ => &common::Unknown,
    }
}

/// The rules and the punctuation follow from the tag.
impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        (&self.tag, &self.phonemizer) == (&other.tag, &other.phonemizer)
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({:?})", self.tag, self.phonemizer)
    }
}
