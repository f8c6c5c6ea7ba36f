//! One step of cleaning: what it knows, what it may change, and which rule takes the next character.

use std::ops::Range;

use super::{BLOCK_END, GIVEN, gap_strength, hidden::Hidden, lists::Numbering};
use crate::{
    Style, TextOptions,
    characters::{SUPERSCRIPTS, is_blank, is_invisible, is_line_end, is_wide, is_word_part},
    languages::Reading,
    scanner::{Scanner, require},
};

/// Bytes of a line's end that are remembered.
const LINE_MEMORY: usize = 160;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum LineKind {
    /// May be wrapped, so its end may be only a space.
    #[default]
    Prose,
    /// Prose that opens with emphasis: a heading if it also closes with it.
    Emphasized,
    Item,
    Heading,
    Row,
    /// A fence, a rule or a displayed formula.
    Apart,
}

/// What the text is, by the tags that are open.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Document {
    /// Plain text or Markdown, perhaps with a few tags.
    #[default]
    Text,
    /// Inside `<speak>`.
    Ssml,
    /// A whole web page, in which the layout of the source means nothing.
    Page,
}

/// What the rules know of the text before them. A step changes a copy, so that one which lacks text leaves no trace.
#[derive(Clone)]
pub struct State {
    pub document: Document,
    pub hidden: Option<Hidden>,
    pub line: LineKind,
    pub at_line_start: bool,
    pub indented: bool,
    /// Whether the present line continues a full one before it.
    pub is_wrapped: bool,
    /// Whether the present line was parted from the one before it by their shapes alone.
    pub follows_own_line: bool,
    /// Inside an element such as `<p>`, where a line break is a space.
    pub lines_flow: bool,
    pub numbering: Numbering,
    pub fence: Option<char>,
    pub in_preformatted: bool,
    pub in_code_span: bool,
    /// Whether `*` and `**` are open.
    pub emphasis: [bool; 2],
    pub open_brackets: u8,
    /// The last bracket followed a word, as in `array[1]`.
    pub after_index: bool,
    /// The last character of the source.
    pub before: char,
    /// The last character of the clean text other than a space, with `BLOCK_END` for every kind of end.
    pub last_visible: char,
}

impl Default for State {
    fn default() -> Self {
        Self {
            document: Document::Text,
            hidden: None,
            line: LineKind::Prose,
            at_line_start: true,
            indented: false,
            is_wrapped: false,
            follows_own_line: false,
            lines_flow: false,
            numbering: Numbering::default(),
            fence: None,
            in_preformatted: false,
            in_code_span: false,
            emphasis: [false; 2],
            open_brackets: 0,
            after_index: false,
            before: '\0',
            last_visible: BLOCK_END,
        }
    }
}

/// The clean text of the present line. Until the next line has started, it is that of the last.
#[derive(Default)]
pub struct LineSoFar {
    /// Its end, if it is long.
    pub text: String,
    /// In columns.
    pub width: usize,
    pub opens_block: bool,
}

impl LineSoFar {
    pub fn push(&mut self, character: char) {
        if self.text.len() > 2 * LINE_MEMORY {
            self.text.drain(..self.text.ceil_char_boundary(LINE_MEMORY));
        }
        self.text.push(if gap_strength(character).is_some() { ' ' } else { character });
        self.width += columns(character);
    }

    /// The letters and digits that it ends with, before any space.
    pub fn last_word(&self) -> &str {
        let text = self.text.trim_end();
        &text[text.trim_end_matches(is_word_part).len()..]
    }
}

pub fn columns(character: char) -> usize {
    1 + usize::from(is_wide(character))
}

pub enum Restyle {
    /// An element, and the style inside it.
    Open(&'static str, Style),
    Close(&'static str),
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

    pub fn reading(&self) -> Option<&'static Reading> {
        self.options.style.language.reading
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
        let words = self.output.text.split_off(start).split_whitespace().collect::<Vec<_>>().join(" ");
        // An element with no text has only its sound.
        let words = if words.is_empty() && self.options.abilities.reads_phonemes {
            ipa.trim().replace(char::is_whitespace, "_").replace(char::is_control, "")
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
