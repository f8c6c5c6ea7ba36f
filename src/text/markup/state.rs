//! What the rules of markup know of the text before them.

use super::{BLOCK_END, gap_strength};
use crate::characters::{is_wide, is_word_part};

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

/// What is being passed over.
#[derive(Clone)]
pub enum Hidden {
    /// With how many of that name are open.
    Element(String, usize),
    /// The rest of a comment, a declaration or an address, up to this text.
    Until(&'static str),
    /// The rest of a tag, with the quotation mark that is open.
    Tag(Option<char>),
}

/// What the next item would be counted with.
#[derive(Clone, Copy, Default)]
pub struct Numbering {
    pub letter: Option<char>,
    pub numeral: Option<u64>,
    /// What the start of the line took its marker for.
    pub found: Option<Count>,
}

#[derive(Clone, Copy)]
pub enum Count {
    Digits,
    /// In capitals.
    Letter(char),
    Numeral(u64),
}

/// A step changes a copy, so that one which lacks text leaves no trace.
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
    /// The lists of HTML that are open, with the next number of each that has numbers.
    pub open_lists: Vec<Option<u32>>,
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
            open_lists: Vec::new(),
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
