//! Finds formulas in LaTeX, and tells their dollar signs from those of money. The language reads them.

use super::{
    BLOCK_END,
    hidden::LONGEST_MARKUP,
    state::LineKind,
    step::{Step, at_line_end},
};
use crate::{
    characters::{is_blank, is_line_end},
    languages::Reading,
    scanner::{Scanner, is_listed, require},
};

/// Short words that show a dollar sign to stand in prose. Any longer word does too.
const PROSE_WORDS: &str = "an and are as at but by can day fee for had has he her his if in is it me my not now of off on \
    or our per she so tax the to up us was we yet you";
const LONG_FUNCTIONS: &str = "sqrt sinh cosh tanh arcsin arccos arctan";

impl Step<'_> {
    pub fn formula(&mut self, scanner: &mut Scanner) -> Option<()> {
        let (start, before, reading) = (*scanner, self.state.before, self.reading().and_then(Reading::formulas));
        let (source, is_displayed) = if scanner.eat_text("$$") {
            (enclosed(scanner, "$$").filter(|source| !source.starts_with(['$', ',', '.']))?, true)
        } else if scanner.eat_text("\\[") {
            // Markdown escapes the brackets of a citation in the same way.
            (enclosed(scanner, "\\]").filter(|source| !source.chars().all(char::is_alphanumeric))?, true)
        } else if scanner.eat_text("\\(") {
            (enclosed(scanner, "\\)")?, false)
        } else if scanner.eat('$') {
            (between_dollars(scanner).filter(|_| !before.is_alphanumeric() && !"\\$".contains(before))?, false)
        } else if scanner.eat_text("\\begin{") {
            let name = scanner.take_up_to(16, |next| next.is_ascii_alphabetic() || next == '*');
            enclosed(scanner, &format!("\\end{{{name}}}"))?;
            (scanner.since(start), true)
        } else if scanner.eat('|') {
            require(
                self.state.line != LineKind::Row && reading.is_some() && (is_blank(before) || "(=".contains(before)),
            )?;
            let inside = scanner.take_up_to(12, |next| next.is_ascii_alphanumeric() || " +-".contains(next));
            require(inside == inside.trim() && !inside.is_empty() && !has_prose(inside) && scanner.eat('|'))?;
            (scanner.since(start), false)
        } else {
            // In `C:\users\pi` it is a folder.
            let is_in_path = before == ':' || (before.is_alphabetic() && self.line.last_word().len() > 1);
            require(!is_in_path && scanner.eat('\\') && (reading?.is_command)(scanner.take_letters()))?;
            while scanner.attempt(argument).is_some() {}
            (scanner.since(start), false)
        };
        let words = reading.map_or_else(|| source.replace(['{', '}'], " "), |reading| (reading.read)(source));
        self.output.text.extend(self.line.text.ends_with(char::is_alphanumeric).then_some(' '));
        self.say_text(&words);
        if scanner.sees(char::is_alphanumeric) && !scanner.look(|ahead| ahead.eat_text("th")) {
            self.say(' ');
        }
        if is_displayed && (self.line.width == 0 || self.state.last_visible == BLOCK_END) && at_line_end(scanner) {
            self.state.line = LineKind::Apart;
        }
        Some(())
    }
}

/// The text up to `closer`, which is taken too. A formula has no blank line.
fn enclosed<'a>(scanner: &mut Scanner<'a>, closer: &str) -> Option<&'a str> {
    let start = *scanner;
    while scanner.since(start).len() < LONGEST_MARKUP && !scanner.since(start).ends_with("\n\n") {
        let source = scanner.since(start);
        if scanner.eat_text(closer) {
            return Some(source).filter(|source| !source.trim().is_empty());
        }
        if scanner.take()? == '\\' {
            scanner.take_any("\\$");
        }
    }
    None
}

/// It gives up at the first sign of prose, so that a price does not hold up a stream.
fn between_dollars<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    let (start, mut depth) = (*scanner, 0_u32);
    loop {
        let source = scanner.since(start);
        match scanner.take_if(|next| !is_line_end(next) && source.len() < LONGEST_MARKUP)? {
            '$' => {
                let is_balanced = source.starts_with(' ') == source.ends_with(' ') && !source.trim().is_empty();
                let runs_on = scanner.sees(char::is_alphanumeric) && !scanner.look(|ahead| ahead.eat_text("th"));
                return (is_balanced && !runs_on).then_some(source);
            }
            '\\' if scanner.take_letters().is_empty() => drop(scanner.take()),
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            ' ' if depth == 0 => require(!is_prose(scanner.look(Scanner::take_letters)))?,
            '.' | '?' if depth == 0 => require(!scanner.sees(is_blank))?,
            '<' => require(!scanner.sees(|next| next == '/'))?,
            _ => {}
        }
    }
}

fn is_prose(word: &str) -> bool {
    let is_long = word.chars().count() > 3 && word.chars().skip(1).all(char::is_lowercase);
    (is_long && !is_listed(LONG_FUNCTIONS, word))
        || (word.starts_with(char::is_lowercase) && is_listed(PROSE_WORDS, word))
}

fn has_prose(text: &str) -> bool {
    text.split(' ').any(is_prose)
}

/// `{…}` after a command, or the `[3]` of a root.
fn argument(scanner: &mut Scanner) -> Option<()> {
    scanner.take_any("{[")?;
    let mut depth = 1;
    while depth > 0 {
        match scanner.take_if(|next| !is_line_end(next))? {
            '{' | '[' => depth += 1,
            '}' | ']' => depth -= 1,
            _ => {}
        }
    }
    Some(())
}
