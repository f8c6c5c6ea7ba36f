//! The second stage: reads clean text as tokens, each with its spoken form and its place in the caller's text.

use crate::{
    Language, TextOptions,
    characters::{is_attached, is_unspaced, is_word_part},
    markup::clean::{BLOCK_END, Cleaner, PAUSE},
    pronunciations::Pronunciations,
    punctuation,
    scanner::{Scanner, require, scan},
    token::{Context, Kind, Token},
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
    pub fn new(options: TextOptions) -> Self {
        Self {
            normalize: options.normalize,
            language: if options.normalize { options.style.language } else { Language::undetermined() },
            joins_sentences: options.limit.joins_sentences,
            tags: options.tags,
            pronunciations: options.pronunciations,
            context: Context {
                before: BLOCK_END,
                previous: String::new(),
                after_name: false,
                after_number: false,
                at_sentence_start: true,
            },
        }
    }

    /// The next token, or `None` if it needs more clean text. `finished` says that no more will come.
    pub fn next_token(&mut self, cleaner: &mut Cleaner, finished: bool) -> Option<Token> {
        let next_pause = cleaner.pauses.front().copied().unwrap_or_default();
        let ((kind, spoken), length) = scan(cleaner.text(), finished, |scanner| self.read(scanner, next_pause))?;
        if matches!(kind, Kind::Pause(_)) {
            cleaner.pauses.pop_front();
        }
        self.context.advance(kind, &cleaner.text()[..length]);
        Some(Token { kind, spoken, source: cleaner.consume(length) })
    }

    fn read(&self, scanner: &mut Scanner, next_pause: f32) -> Option<(Kind, String)> {
        let start = *scanner;
        let first = scanner.peek()?;
        let kind = if first.is_whitespace() || (self.normalize && first == PAUSE) {
            match scanner.take()? {
                BLOCK_END if self.normalize => Kind::BlockEnd,
                PAUSE => Kind::Pause(next_pause),
                _ => Kind::Space,
            }
        } else if self.tags.iter().any(|tag| !tag.is_empty() && scanner.eat_text(tag)) {
            Kind::Tag
        } else if let Some(spoken) = self.pronunciations.read(scanner, self.context.before) {
            return Some(if spoken.is_empty() { (Kind::Space, " ".into()) } else { (Kind::Rewritten, spoken) });
        } else if let Some(reading) = self.language.rules.and_then(|read| read(scanner, &self.context)) {
            return Some(reading);
        } else if first.is_alphanumeric() {
            self.take_word(scanner);
            Kind::Word
        } else if self.normalize && matches!(first, '_' | '\\') {
            scanner.take();
            return Some((Kind::Space, " ".into()));
        } else {
            punctuation::read(scanner, &self.context, &self.language.punctuation)?
        };
        let spoken = scanner.since(start).to_owned();
        if kind == Kind::Stop && self.normalize && !self.joins_sentences {
            // Keeps closing markup, which lies before the space, in the sentence's source.
            scanner.eat(' ');
        }
        Some((kind, spoken))
    }

    fn take_word(&self, scanner: &mut Scanner) {
        if scanner.take().is_some_and(|first| !is_unspaced(first)) {
            let reads_digits = self.language.rules.is_some();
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
