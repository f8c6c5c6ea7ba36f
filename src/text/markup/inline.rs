//! The marks of Markdown inside a line: emphasis, code, struck text, escapes and the cells of a table.

use super::{
    BLOCK_END,
    state::{Document, LineKind},
    step::{Step, at_line_end},
};
use crate::{
    characters::{is_blank, is_line_end},
    scanner::{Scanner, require},
};

/// In characters. Marks that are further apart than this strike nothing out.
const LONGEST_STRUCK_TEXT: usize = 300;

impl Step<'_> {
    pub fn code_mark(&mut self, scanner: &mut Scanner) -> Option<()> {
        scanner.take_up_to(3, |next| next == '`');
        // As an apostrophe it opens nothing.
        let may_open = self.state.document == Document::Text && !self.state.before.is_alphanumeric();
        self.state.in_code_span = may_open && !self.state.in_code_span;
        Some(())
    }

    pub fn inline_mark(&mut self, scanner: &mut Scanner) -> Option<()> {
        let state = &self.state;
        match scanner.take()? {
            '~' => {
                require(scanner.eat('~'))?;
                scanner.attempt(struck_text);
            }
            mark @ ('*' | '_') => self.emphasis(mark, scanner),
            '\\' => require(scanner.sees(|next| next.is_ascii_punctuation()))?,
            '#' if state.line == LineKind::Heading && is_blank(state.before) => {
                scanner.take_while(|next| next == '#');
                require(at_line_end(scanner))?;
            }
            '|' if state.line == LineKind::Row && at_line_end(scanner) => {}
            '|' if matches!(state.last_visible, BLOCK_END | ',') => {}
            '|' => {
                self.state.line = LineKind::Row;
                self.output.text.push_str(", ");
            }
            _ => return None,
        }
        Some(())
    }

    /// `scanner` is after the first mark. Marks that are part of a name or of arithmetic are kept.
    fn emphasis(&mut self, mark: char, scanner: &mut Scanner) {
        let (before, count) = (self.state.before, 1 + scanner.take_while(|next| next == mark).len());
        let inside_word = before.is_ascii_alphanumeric() && scanner.sees(|next| next.is_ascii_alphanumeric());
        let stands_apart = is_blank(before) && scanner.sees(is_blank);
        if mark == '_' {
            return self.output.text.extend((inside_word || stands_apart).then_some(mark));
        }
        let is_operand =
            |word: &str| word.chars().count() == 1 || word.starts_with(|first: char| first.is_ascii_digit());
        let between_operands = (before == ')' || (before.is_alphanumeric() && is_operand(self.line.last_word())))
            && (scanner.sees(|next| next.is_ascii_digit() || "($".contains(next))
                || scanner.look(|ahead| ahead.eat('-') && ahead.sees_digit())
                || is_operand(scanner.look(Scanner::take_letters)));
        let is_open = &mut self.state.emphasis;
        match count {
            1 | 2 if stands_apart || (!is_open[count - 1] && (between_operands || (count == 1 && inside_word))) => {
                self.output.text += &"**"[..count];
            }
            // In "*2*3 = 6*" only the last mark closes.
            1 if between_operands => self.say('*'),
            1 | 2 => is_open[count - 1] = !is_open[count - 1] && !scanner.sees(char::is_whitespace),
            _ => *is_open = [!is_open[1]; 2],
        }
    }
}

/// The text after `~~`, and the marks that close it.
fn struck_text(scanner: &mut Scanner) -> Option<()> {
    require(!scanner.sees(char::is_whitespace))?;
    let text = scanner.take_up_to(LONGEST_STRUCK_TEXT, |next| next != '~' && !is_line_end(next));
    require(!text.ends_with(char::is_whitespace) && scanner.eat_text("~~"))
}
