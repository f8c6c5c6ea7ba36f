//! The first stage: removes markup, emoji and typing noise, and remembers where each character came from.

use std::{collections::VecDeque, ops::Range};

use unicode_normalization::UnicodeNormalization;

use super::{
    rules,
    rules::{DEFAULT_PAUSE, Element},
};
use crate::{
    TextOptions,
    characters::{is_attached, is_blank, is_invisible, is_line_end, is_picture, is_styled, is_unspaced},
    punctuation::Punctuation,
    scanner::{Scanner, require, scan},
};

/// In clean text, the end of a paragraph, heading, item or row.
pub const BLOCK_END: char = '\n';
/// In clean text, a `<break>`.
pub const PAUSE: char = '\u{1}';
const MAX_PAUSE_SECONDS: f32 = 60.0;
/// Bytes of source with nothing to say after which a block ends, so that they can be let go.
const MAX_SILENT_BYTES: usize = 4096;
/// Bytes of source cleaned at a time.
const BATCH_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Line {
    /// May be wrapped, so its end is only a space.
    Prose,
    /// Prose that opens with emphasis: a heading if it also closes with it.
    Emphasized,
    Item,
    Heading,
    Row,
}

/// What the rules know of the text before them. Copied, so that a rule which lacks text leaves no trace.
#[derive(Clone, Copy)]
struct State {
    line: Line,
    at_line_start: bool,
    indented: bool,
    fence: Option<char>,
    in_link: bool,
    /// The source ends with a letter and a hyphen, so a wrapped line joins on without a space.
    after_hyphenated_word: bool,
    /// The last character of the source.
    before: char,
    /// The last character of the clean text, other than a space.
    last_visible: char,
}

impl State {
    fn closes_emphasized_line(&self) -> bool {
        self.line == Line::Emphasized && matches!(self.before, '*' | '_')
    }
}

#[derive(Default)]
struct Output {
    text: String,
    pause: Option<f32>,
    warning: Option<String>,
}

pub struct Cleaner {
    normalize: bool,
    punctuation: Punctuation,
    tags: &'static [&'static str],
    state: State,
    /// Bytes of the caller's text cleaned so far.
    position: usize,
    silent_bytes: usize,
    last: char,
    /// Clean text that is not yet read.
    text: String,
    /// For each byte of `text`, its bytes in the caller's text.
    origins: VecDeque<Range<usize>>,
    /// The seconds of each [`PAUSE`] in `text`.
    pub pauses: VecDeque<f32>,
    /// Each with the byte of the caller's text that it is about.
    pub warnings: VecDeque<(usize, String)>,
}

impl Cleaner {
    pub fn new(options: &TextOptions) -> Self {
        Self {
            normalize: options.normalize,
            punctuation: options.style.language.punctuation,
            tags: options.tags,
            state: State {
                line: Line::Prose,
                at_line_start: true,
                indented: false,
                fence: None,
                in_link: false,
                after_hyphenated_word: false,
                before: '\n',
                last_visible: BLOCK_END,
            },
            position: 0,
            silent_bytes: 0,
            last: BLOCK_END,
            text: String::new(),
            origins: VecDeque::new(),
            pauses: VecDeque::new(),
            warnings: VecDeque::new(),
        }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Removes the first `length` bytes of clean text and gives their place in the caller's text.
    pub fn consume(&mut self, length: usize) -> Range<usize> {
        self.text.drain(..length);
        self.origins.drain(..length).reduce(|first, last| first.start..last.end).unwrap_or_default()
    }

    /// Cleans a little of `source`, the caller's text from [`Self::position`] on. False if it needs more text.
    pub fn advance(&mut self, source: &str, finished: bool) -> bool {
        let mut taken = 0;
        let mut advanced = false;
        let mut output = Output::default();
        while taken < BATCH_BYTES {
            let mut state = self.state;
            output.text.clear();
            let rule = |scanner: &mut Scanner| self.step(scanner, &mut state, &mut output);
            let Some(((), length)) = scan(&source[taken..], finished, rule) else { break };
            taken += length;
            if let Some(last) = source[taken - length..taken].chars().next_back() {
                state.after_hyphenated_word = last == '-' && state.before.is_alphabetic();
                state.before = last;
            }
            self.state = state;
            self.commit(&mut output, length);
            advanced = true;
        }
        advanced
    }

    fn commit(&mut self, output: &mut Output, length: usize) {
        let origin = self.position..self.position + length;
        self.position = origin.end;
        self.pauses.extend(output.pause.take());
        self.warnings.extend(output.warning.take().map(|warning| (origin.start, warning)));
        self.silent_bytes += length;
        for character in output.text.chars() {
            let repeats_gap = matches!((self.last, character), (' ' | BLOCK_END, ' ') | (BLOCK_END, BLOCK_END));
            if !(self.normalize && repeats_gap) {
                self.append(character, &origin);
            }
        }
        if self.silent_bytes > MAX_SILENT_BYTES {
            self.append(BLOCK_END, &origin);
        }
    }

    fn append(&mut self, character: char, origin: &Range<usize>) {
        // A block ends before the marker that opens the next one.
        let opens_block = character == BLOCK_END && self.normalize && self.silent_bytes <= MAX_SILENT_BYTES;
        let origin = if opens_block { origin.start..origin.start } else { origin.clone() };
        self.text.push(character);
        self.origins.extend(std::iter::repeat_n(origin, character.len_utf8()));
        self.last = character;
        self.silent_bytes = 0;
        if character != ' ' {
            self.state.last_visible = character;
        }
    }

    fn step(&self, scanner: &mut Scanner, state: &mut State, output: &mut Output) -> Option<()> {
        let next = scanner.peek()?;
        if !self.normalize {
            output.text.extend(scanner.take());
        } else if is_line_end(next) {
            end_line(scanner, state, output);
        } else if is_blank(next) {
            scanner.take();
            state.indented |= state.at_line_start;
            if state.closes_emphasized_line() && rules::at_line_end(scanner) {
                state.line = Line::Heading;
            }
            if !state.at_line_start {
                output.text.push(' ');
            }
        } else if is_invisible(next) {
            scanner.take();
            // Joiners are part of the spelling in Arabic and Indic scripts.
            if matches!(next, '\u{200C}' | '\u{200D}') && matches!(state.before, '\u{620}'..='\u{DFF}') {
                output.text.push(next);
            }
        } else if state.at_line_start {
            start_line(scanner, state, output);
        } else if let Some(tag) = self.tags.iter().find(|tag| !tag.is_empty() && scanner.eat_text(tag)) {
            output.text.extend(tag.chars().filter(|character| !character.is_control()));
        } else if scanner.attempt(|scanner| inline_markup(scanner, state, output)).is_none() {
            let character = scanner.attempt(rules::entity).or_else(|| scanner.take())?;
            self.character(character, scanner, output);
        }
        Some(())
    }

    fn character(&self, character: char, scanner: &mut Scanner, output: &mut Output) {
        if let Some(plain) = self.punctuation.plain_form(character) {
            return output.text.push_str(plain);
        }
        match character {
            '‘' | '’' | 'ʼ' | '´' | '′' => output.text.push('\''),
            '‐' | '‑' | '‒' | '−' => output.text.push('-'),
            '⁄' => output.text.push('/'),
            '‼' => output.text.push('!'),
            '⁉' => output.text.push('?'),
            '™' | '®' => {}
            '\u{FFFD}' => output.warning = Some("skipped a broken character (U+FFFD)".into()),
            _ if character.is_whitespace() || is_invisible(character) => output.text.push(' '),
            _ if is_picture(character) => {
                let rest = scanner.take_up_to(16, |next| is_picture(next) || matches!(next, '\u{200D}' | '\u{FE0F}'));
                output.warning = Some(format!("skipped \"{character}{rest}\", which has no spoken form"));
                output.text.push(' ');
            }
            _ if character.is_alphabetic() || is_styled(character) => {
                let marks = scanner.take_up_to(8, is_attached);
                let cluster = std::iter::once(character).chain(marks.chars());
                if character.is_ascii() && marks.is_empty() {
                    output.text.push(character);
                } else if is_styled(character) {
                    output.text.extend(cluster.nfkc());
                } else {
                    output.text.extend(cluster.nfc());
                }
            }
            _ => output.text.push(character),
        }
    }
}

fn end_line(scanner: &mut Scanner, state: &mut State, output: &mut Output) {
    let is_paragraph_mark = scanner.sees(|next| next == '\u{2029}');
    let follows_carriage_return = state.before == '\r';
    if scanner.take() == Some('\n') && follows_carriage_return {
        return;
    }
    let stands_alone = matches!(state.line, Line::Heading | Line::Row) || state.closes_emphasized_line();
    if stands_alone || is_paragraph_mark || state.at_line_start || state.fence.is_some() {
        output.text.push(BLOCK_END);
        (state.line, state.in_link) = (Line::Prose, false);
    } else if !is_unspaced(state.before) && !state.after_hyphenated_word {
        output.text.push(' ');
    }
    (state.at_line_start, state.indented) = (true, false);
}

/// Takes the marker that opens a line, which may be nothing.
fn start_line(scanner: &mut Scanner, state: &mut State, output: &mut Output) {
    // A quotation mark leaves the line's start open, for the markers that may follow it.
    if state.fence.is_none() && scanner.attempt(|scanner| require(scanner.eat('>') && !scanner.sees_digit())).is_some()
    {
        return;
    }
    state.at_line_start = false;
    let open_fence = state.fence;
    let fence =
        scanner.attempt(|scanner| rules::fence(scanner).filter(|&mark| open_fence.is_none_or(|open| open == mark)));
    // A wrapped sentence may put "12." at the start of a line.
    let may_number = state.line == Line::Item || matches!(state.last_visible, BLOCK_END | '.' | ':' | '!' | '?');
    let starts_item = |digits: &str| may_number || digits == "1";

    state.line = if let Some(mark) = fence {
        state.fence = open_fence.xor(Some(mark));
        Line::Heading
    } else if scanner.attempt(rules::rule).is_some() || scanner.attempt(rules::heading).is_some() {
        Line::Heading
    } else if scanner.attempt(rules::bullet).is_some() || scanner.look(rules::item_number).is_some_and(starts_item) {
        Line::Item
    } else if scanner.sees(is_picture) {
        // Chat models use emoji as bullets.
        Line::Item
    } else if scanner.eat('|') {
        Line::Row
    } else if state.line == Line::Item && (state.indented || scanner.sees(char::is_lowercase)) {
        return;
    } else {
        // Lines such as "**Name:** Ada", one under the other, are a list.
        let is_emphasized = scanner.look(|ahead| ahead.eat_text("**") || ahead.eat_text("__"))
            && (may_number || state.line == Line::Emphasized);
        if state.line == Line::Item || (state.line == Line::Emphasized && is_emphasized) {
            output.text.push(BLOCK_END);
        }
        state.line = if is_emphasized { Line::Emphasized } else { Line::Prose };
        return;
    };
    output.text.push(BLOCK_END);
}

fn inline_markup(scanner: &mut Scanner, state: &mut State, output: &mut Output) -> Option<()> {
    let after_word = state.before.is_ascii_alphanumeric();
    if let Some(element) = scanner.attempt(rules::element) {
        match element {
            Element::Inline => {}
            Element::Block => output.text.push(BLOCK_END),
            Element::Cell => output.text.push(' '),
            Element::Break(seconds) => pause(seconds, output),
        }
        return Some(());
    }
    if state.line != Line::Prose
        && state.last_visible == BLOCK_END
        && let Some(digits) = scanner.attempt(rules::item_number)
    {
        // An item's number leads into its text; with a full stop it would be a sentence of its own.
        scanner.take();
        output.text.extend([digits, ","]);
        return Some(());
    }
    match scanner.take()? {
        '`' => {}
        '~' => require(scanner.eat('~'))?,
        mark @ ('*' | '_') => {
            let is_single = scanner.take_while(|next| next == mark).is_empty();
            let inside_word = after_word && scanner.sees(|next| next.is_ascii_alphanumeric());
            let stands_apart = is_blank(state.before) && scanner.sees(is_blank);
            if (is_single || mark == '_') && (inside_word || stands_apart) {
                output.text.push(mark);
            }
        }
        '\\' => require(scanner.sees(|next| next.is_ascii_punctuation()))?,
        '!' => require(!state.before.is_alphanumeric() && scanner.sees(|next| next == '['))?,
        '[' => {
            state.in_link = !after_word;
            if after_word {
                output.text.push(' ');
            }
        }
        ']' => {
            let is_link = std::mem::take(&mut state.in_link) && scanner.attempt(rules::link_target).is_some();
            if !is_link && scanner.sees(|next| next.is_alphanumeric() || next == '[') {
                output.text.push(' ');
            }
        }
        '#' if state.line == Line::Heading && is_blank(state.before) => {
            scanner.take_while(|next| next == '#');
            require(rules::at_line_end(scanner))?;
        }
        '|' if state.line == Line::Row && rules::at_line_end(scanner) => {}
        '|' if matches!(state.last_visible, BLOCK_END | ',') => {}
        '|' => {
            state.line = Line::Row;
            output.text.push_str(", ");
        }
        _ => return None,
    }
    Some(())
}

fn pause(seconds: Option<f32>, output: &mut Output) {
    output.warning = match seconds {
        None => Some(format!("a <break> needs a time such as \"1.5s\" or \"300ms\"; paused for {DEFAULT_PAUSE} s")),
        Some(seconds) if seconds > MAX_PAUSE_SECONDS => {
            Some(format!("a pause of {seconds} s was shortened to {MAX_PAUSE_SECONDS} s"))
        }
        Some(_) => None,
    };
    output.pause = Some(seconds.unwrap_or(DEFAULT_PAUSE).min(MAX_PAUSE_SECONDS));
    output.text.push(PAUSE);
}
