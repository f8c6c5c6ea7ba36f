//! English text to phonemes, from the misaki dictionaries, CMUdict, and a letter-to-sound model learned from them.

use super::{
    alphabet::{self, Alphabet},
    clause, dictionary,
    format::Dialect,
    homographs, inflection,
    ipa::{self, Given},
    tokens::{self, Kind, Token},
    transcription::{TranscribedWord, Transcription},
    words,
};

/// Whether the dictionary has this word in lower case, or the stem that it is a regular form of.
pub(crate) fn is_common_word(word: &str) -> bool {
    let (word, find) = (word.to_ascii_lowercase(), |word: &str, _| dictionary::find(word, Dialect::American));
    word.len() > 1 && find(&word, false).or_else(|| inflection::inflect(&word, Dialect::American, find)).is_some()
}

/// Whether the dictionary has this word in any form, as a name too.
pub(crate) fn is_listed_word(word: &str) -> bool {
    word.is_ascii() && words::Reading { dialect: Dialect::American, tags: &[], shouted: false }.is_listed(word)
}

/// Transcribes any text, in time linear in its length. Digits are read one by one, so normalise it first.
/// The `given` parts are in order, and do not overlap.
pub fn transcribe(text: &str, given: &[Given], dialect: Dialect, alphabet: Alphabet) -> Transcription {
    let tokens = tokens::tokenize(text, given);
    let word_places = tokens.iter().enumerate().filter(|(_, token)| token.word().is_some());
    let mut homograph_tags = word_places.map(|(index, _)| homographs::tags(&tokens, index));
    let mut transcription = Transcription::default();
    let mut symbols = Vec::new();
    let mut opens_sentence = true;
    // Quotation marks end no clause: `the "end"` still takes the form of "the" that comes before a vowel.
    for clause in tokens.split_inclusive(|token| matches!(token.kind, Kind::Mark(mark) if !"“”".contains(mark))) {
        let words: Vec<_> = clause.iter().filter_map(Token::word).collect();
        let tags: Vec<_> = homograph_tags.by_ref().take(words.len()).collect();
        let mut sounds = clause::pronounce(&words, &tags, opens_sentence, dialect).into_iter().peekable();
        for token in clause {
            match &token.kind {
                Kind::Word(word) => {
                    let own = sounds.next().unwrap_or_default();
                    let next = sounds.peek().map_or("", String::as_str);
                    alphabet::push_space(&mut symbols);
                    let start = symbols.len();
                    let written = match &word.ipa {
                        Some(ipa) => ipa::in_alphabet(ipa, dialect, alphabet),
                        None => alphabet.word(&word.lower_case, &own, next, dialect),
                    };
                    symbols.extend(written.chars());
                    let word = TranscribedWord { text: token.range.clone(), symbols: start..symbols.len() };
                    transcription.words.push(word);
                }
                Kind::Mark(mark) => {
                    alphabet.push_mark(&mut symbols, *mark);
                    opens_sentence = ".!?".contains(*mark);
                }
                Kind::Unspeakable => transcription.skipped.extend(text.get(token.range.clone()).map(str::to_owned)),
            }
        }
    }
    if !transcription.words.is_empty() {
        transcription.symbols = symbols.into_iter().collect();
    }
    transcription
}
