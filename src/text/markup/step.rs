//! One step of cleaning: what it may change, and which rule takes the next character.

use std::ops::Range;

use super::{
    GIVEN,
    state::{LineSoFar, State},
};
use crate::{
    Style, TextOptions,
    characters::{SUPERSCRIPTS, is_blank, is_invisible, is_line_end, single_spaced},
    languages::Reading,
    scanner::{Scanner, require},
};

pub enum Restyle {
    /// An element, and the style inside it.
    Open(&'static str, Style),
    Close(&'static str),
}

/// A place at which a document may be divided.
pub enum Landmark {
    /// A paragraph, a heading or the like opens.
    Block,
    /// A heading of this level, from 1, opens.
    Heading(usize),
    /// The closing tag of a heading.
    HeadingEnd,
    /// The line before was a heading of this level.
    Underline(usize),
    /// What a link can name.
    Anchor(String),
}

#[derive(Default)]
pub struct Output {
    pub text: String,
    /// The bytes of the step's source that `text` stands for, if not all of them.
    pub origin: Option<Range<usize>>,
    pub starts_line: bool,
    pub pause: Option<f32>,
    pub given: Option<(usize, String)>,
    pub mark: Option<String>,
    pub restyle: Option<Restyle>,
    /// Whether that style has a language that the text must not change.
    pub declares_language: bool,
    pub landmarks: Vec<Landmark>,
    pub warnings: Vec<String>,
}

pub struct Step<'a> {
    pub options: &'a TextOptions,
    pub line: &'a LineSoFar,
    pub style: &'a Style,
    pub state: State,
    pub output: Output,
}

impl Step<'_> {
    /// Takes one character or one piece of markup. At the start of a line it may take nothing.
    pub fn take(&mut self, scanner: &mut Scanner) -> Option<()> {
        let next = scanner.peek()?;
        if !self.options.normalize {
            self.output.text.extend(scanner.take());
        } else if self.state.hidden.is_some() {
            self.pass_hidden(scanner);
        } else if is_line_end(next) {
            self.end_line(scanner);
        } else if is_blank(next) {
            self.blank(scanner);
        } else if scanner.attempt(|scanner| self.broken_word(scanner)).is_some() {
        } else if is_invisible(next) {
            self.invisible(scanner);
        } else if self.state.at_line_start {
            self.start_line(scanner);
        } else if self.state.fence.is_some() && self.options.skips_code {
            scanner.take_up_to(256, |next| !is_line_end(next));
        } else if let Some(tag) = self.options.tags.iter().find(|tag| !tag.is_empty() && scanner.eat_text(tag)) {
            self.output.text.extend(tag.chars().filter(|character| !character.is_control()));
        } else if scanner.attempt(|scanner| self.markup(next, scanner)).is_none() {
            let character = scanner.take()?;
            self.character(character, scanner);
        }
        Some(())
    }

    /// A rule that gives up must have changed nothing.
    fn markup(&mut self, first: char, scanner: &mut Scanner) -> Option<()> {
        if first == '`' {
            return self.code_mark(scanner);
        }
        // Code is read as it is written.
        require(self.state.fence.is_none() && !self.state.in_code_span)?;
        if scanner.attempt(|scanner| self.item_marker(scanner)).is_some() {
            return Some(());
        }
        match first {
            '<' => self.tag(scanner),
            '&' => self.entity(scanner),
            _ if SUPERSCRIPTS.contains(first) => self.raised_footnote(scanner),
            '[' | ']' | '!' | '【' => self.bracket(scanner),
            '$' | '\\' | '|' if scanner.attempt(|scanner| self.formula(scanner)).is_some() => Some(()),
            _ => self.inline_mark(scanner),
        }
    }

    pub fn reading(&self) -> Option<Reading> {
        self.style.language.reading
    }

    pub fn say(&mut self, character: char) {
        self.output.text.push(character);
    }

    pub fn warn(&mut self, warning: String) {
        self.output.warnings.push(warning);
    }

    /// Says `written` with the caller's own pronunciation.
    pub fn say_as_given(&mut self, written: &str, ipa: &str) {
        let start = self.output.text.len();
        self.say_text(written.trim());
        let words = single_spaced(&self.output.text.split_off(start));
        // An element with no text has only its sound.
        let words = if words.is_empty() && self.options.abilities.reads_phonemes {
            single_spaced(&ipa.replace(char::is_control, " "))
        } else {
            words
        };
        if !words.is_empty() && !ipa.trim().is_empty() {
            self.say(GIVEN);
            self.output.given = Some((words.chars().count(), ipa.into()));
        } else if !ipa.trim().is_empty() {
            self.warn(format!("skipped the phonemes /{}/, as this model reads only letters", ipa.trim()));
        }
        self.output.text += &words;
    }
}

pub fn at_line_end(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        ahead.take_while(is_blank);
        ahead.peek().is_none_or(is_line_end)
    })
}

/// Takes the end of a line, if it comes after no more than blanks.
pub fn eat_line_end(scanner: &mut Scanner) -> bool {
    let line_end = |scanner: &mut Scanner| {
        scanner.take_up_to(16, is_blank);
        if scanner.take_if(is_line_end)? == '\r' {
            scanner.eat('\n');
        }
        Some(())
    };
    scanner.attempt(line_end).is_some()
}
