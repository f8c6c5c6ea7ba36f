//! The second stage: reads clean text as tokens, each with its spoken form and its place in the caller's text.

use crate::{
    Cut, Language, TextOptions,
    characters::{is_attached, is_unspaced, is_word_part},
    context::Context,
    markup::{BLOCK_END, Cleaner, GIVEN, HEADING_END, LINE_END, PAUSE},
    pronunciations::{Pronunciations, Spoken},
    punctuation,
    scanner::{Scanner, require, scan},
    token::{Kind, Token},
};

/// Characters. A longer run of letters becomes several tokens, which join up again in a piece.
const MAX_WORD_LENGTH: usize = 48;

pub struct Lexer {
    normalize: bool,
    language: Language,
    joins_sentences: bool,
    tags: &'static [&'static str],
    pronunciations: Pronunciations,
    context: Context,
}

impl Lexer {
    pub fn new(options: &TextOptions) -> Self {
        Self {
            normalize: options.normalize,
            language: if options.normalize { options.style.language.clone() } else { Language::undetermined() },
            joins_sentences: options.limit.joins_sentences,
            tags: options.tags,
            pronunciations: options.pronunciations.clone(),
            context: Context::new(),
        }
    }

    pub fn turn_to(&mut self, language: &Language) {
        if self.normalize {
            self.language.clone_from(language);
        }
    }

    /// The next token, or `None` if it needs more clean text. `finished` says that no more will come.
    pub fn next_token(&mut self, cleaner: &mut Cleaner, finished: bool) -> Option<Token> {
        let (token, length) = scan(cleaner.text(), finished, |scanner| self.read(scanner, cleaner))?;
        let written = &cleaner.text()[..length];
        self.context.advance(token.kind, written.trim_start_matches(GIVEN), &token.spoken);
        if self.normalize && written.starts_with(GIVEN) {
            cleaner.given.pop_front();
        } else if matches!(token.kind, Kind::Pause(_)) {
            cleaner.pauses.pop_front();
        }
        Some(Token { source: cleaner.consume(length), ..token })
    }

    /// Whether the clean text that is `unread` ends a sentence, if nothing follows it. A full stop after a digit or an
    /// abbreviation is never sure to.
    pub fn ends_sentence(&self, unread: &str) -> bool {
        let attached = if self.context.before == ' ' { "" } else { &self.context.previous };
        let text = format!("{attached}{unread}");
        let Some((before, stop)) = punctuation::split_final_stop(&text) else { return false };
        let is_abbreviated = match self.language.reading {
            Some(reading) => reading.ends_in_abbreviation(before),
            None => punctuation::is_abbreviation(&before[before.trim_end_matches(is_word_part).len()..]),
        };
        stop != '.' || !(before.ends_with(char::is_numeric) || is_abbreviated)
    }

    /// The token has no source yet.
    fn read(&self, scanner: &mut Scanner, cleaner: &Cleaner) -> Option<Token> {
        let (start, first) = (*scanner, scanner.peek()?);
        let token = |kind, spoken: &str| Some(Token::new(kind, spoken, 0..0));
        let given = |spoken: &str, ipa| Some(Token { ipa: Some(ipa), ..Token::new(Kind::Word, spoken, 0..0) });
        let kind = if first.is_whitespace() || (self.normalize && first == PAUSE) {
            match scanner.take().filter(|_| self.normalize) {
                Some(LINE_END) => Kind::End(Cut::Sentence),
                Some(BLOCK_END) => Kind::End(Cut::Paragraph),
                Some(HEADING_END) => Kind::End(Cut::Heading),
                Some(PAUSE) => Kind::Pause(cleaner.pauses.front().copied().unwrap_or_default()),
                _ => Kind::Space,
            }
        } else if self.normalize && scanner.eat(GIVEN) {
            let (count, ipa) = cleaner.given.front().cloned().unwrap_or_default();
            return given(scanner.take_up_to(count, |_| true), ipa);
        } else if self.tags.iter().any(|tag| !tag.is_empty() && scanner.eat_text(tag)) {
            Kind::Tag
        } else if let Some(spoken) = self.pronunciations.read(scanner, self.context.before) {
            return match spoken {
                Spoken::Respelling(words) if words.is_empty() => token(Kind::Space, " "),
                Spoken::Respelling(words) => token(Kind::Rewritten, &words),
                Spoken::Ipa(ipa) => given(scanner.since(start), ipa),
            };
        } else if let Some((kind, words)) =
            self.language.reading.and_then(|reading| reading.token(scanner, &self.context))
        {
            return token(kind, &words);
        } else if first.is_alphanumeric() {
            self.take_word(scanner);
            Kind::Word
        } else if self.normalize && matches!(first, '_' | '\\') {
            scanner.take();
            return token(Kind::Space, " ");
        } else {
            punctuation::read(scanner, &self.context, &self.language.punctuation)?
        };
        let spoken = scanner.since(start);
        if kind == Kind::Stop && self.normalize && !self.joins_sentences {
            // Keeps closing markup, which lies before the space, in the sentence's source.
            scanner.eat(' ');
        }
        token(kind, spoken)
    }

    fn take_word(&self, scanner: &mut Scanner) {
        if scanner.take().is_some_and(|first| !is_unspaced(first)) {
            let reads_digits = self.language.reading.is_some();
            let continues = |next: char| {
                matches!(next, '\u{200C}' | '\u{200D}') || (is_word_part(next) && !(reads_digits && next.is_numeric()))
            };
            let apostrophe =
                |scanner: &mut Scanner| require(scanner.take_any("'’").is_some() && scanner.sees(char::is_alphabetic));
            for _ in 1..MAX_WORD_LENGTH {
                if scanner.take_if(continues).is_none() && scanner.attempt(apostrophe).is_none() {
                    break;
                }
            }
        }
        scanner.take_up_to(8, is_attached);
    }
}
