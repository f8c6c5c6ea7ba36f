//! Single characters: typographic forms, entities, emoji and what cannot be seen.

use unicode_normalization::UnicodeNormalization;

use super::step::Step;
use crate::{
    characters::{is_attached, is_invisible, is_picture, is_styled, plain_digit},
    scanner::{Scanner, require, scan},
};

impl Step<'_> {
    pub fn invisible(&mut self, scanner: &mut Scanner) {
        // Joiners are part of the spelling in Arabic and Indic scripts.
        let joiner = scanner.take().filter(|taken| matches!(taken, '\u{200C}' | '\u{200D}'));
        self.output.text.extend(joiner.filter(|_| matches!(self.state.before, '\u{620}'..='\u{DFF}')));
    }

    /// `scanner` is after `character`, for what attaches to it.
    pub fn character(&mut self, character: char, scanner: &mut Scanner) {
        if let Some(plain) = self.style.language.punctuation.plain_form(character) {
            return self.output.text.push_str(plain);
        }
        let reads_digits = self.reading().is_some();
        match character {
            '‘' | '’' | 'ʼ' | '´' | '′' => self.say('\''),
            '‐' | '‑' | '‒' => self.say('-'),
            '⁄' => self.say('/'),
            '‼' => self.say('!'),
            '⁉' => self.say('?'),
            '™' | '®' => {}
            '\u{FFFD}' => self.warn("skipped a broken character (U+FFFD)".into()),
            '٫' if reads_digits => self.say('.'),
            '٬' if reads_digits => self.say(','),
            _ if reads_digits && character.is_numeric() && !is_styled(character) && !character.is_alphabetic() => {
                self.say(plain_digit(character).unwrap_or(character));
            }
            _ if character.is_whitespace() => self.say(' '),
            _ if is_invisible(character) => {}
            _ if is_picture(character) => {
                let rest = scanner.take_up_to(16, |next| is_picture(next) || matches!(next, '\u{200D}' | '\u{FE0F}'));
                self.warn(format!("skipped \"{character}{rest}\", which has no spoken form"));
                self.say(' ');
            }
            _ if character.is_alphabetic() || is_styled(character) => {
                let marks = scanner.take_up_to(8, is_attached);
                let cluster = std::iter::once(character).chain(marks.chars());
                if character.is_ascii() && marks.is_empty() {
                    self.say(character);
                } else if is_styled(character) {
                    self.output.text.extend(cluster.nfkc());
                } else {
                    self.output.text.extend(cluster.nfc());
                }
            }
            _ => self.say(character),
        }
    }

    /// Says a short text in which nothing is markup.
    pub fn say_text(&mut self, mut text: &str) {
        let mut character = |scanner: &mut Scanner| scanner.take().map(|character| self.character(character, scanner));
        while let Some(((), length)) = scan(text, true, &mut character) {
            text = &text[length..];
        }
    }

    pub fn entity(&mut self, scanner: &mut Scanner) -> Option<()> {
        let start = *scanner;
        require(scanner.eat('&'))?;
        scanner.eat('#');
        scanner.take_up_to(32, |next| next.is_ascii_alphanumeric());
        // Browsers know some without their semicolon, but `&copy=1` is part of an address.
        require(scanner.eat(';') || !scanner.sees(|next| next == '='))?;
        let text = htmlize::unescape_attribute(scanner.since(start));
        require(text != scanner.since(start))?;
        self.say_text(&text);
        Some(())
    }
}
