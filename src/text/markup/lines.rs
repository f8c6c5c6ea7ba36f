//! The ends of lines, and the markers of Markdown that open them.

use super::{
    BLOCK_END, HEADING_END, LINE_END,
    state::{Document, LineKind, State},
    step::{Landmark, Step, at_line_end, eat_line_end},
};
use crate::{
    characters::{is_blank, is_line_end, is_picture, is_unspaced},
    scanner::{Scanner, require},
};

/// In columns. A paragraph of one such line with no punctuation at its end is a heading.
const WIDEST_BARE_HEADING: usize = 50;
/// A narrower line was not wrapped for lack of room.
const NARROWEST_COLUMN: usize = 30;

impl State {
    fn closes_emphasized_line(&self) -> bool {
        self.line == LineKind::Emphasized && matches!(self.before, '*' | '_')
    }

    /// Whether the last line left no sentence open. A wrapped sentence may put "12." at the start of a line.
    pub fn may_start_item(&self) -> bool {
        self.line == LineKind::Item || matches!(self.last_visible, BLOCK_END | '.' | ':' | '!' | '?')
    }
}

impl Step<'_> {
    pub fn blank(&mut self, scanner: &mut Scanner) {
        scanner.take();
        self.state.indented |= self.state.at_line_start;
        if self.state.closes_emphasized_line() && at_line_end(scanner) {
            self.state.line = LineKind::Heading;
        }
        if !self.state.at_line_start {
            self.say(' ');
        }
    }

    pub fn end_line(&mut self, scanner: &mut Scanner) {
        let (state, mark) = (&self.state, scanner.take());
        if mark == Some('\n') && state.before == '\r' {
            return;
        }
        let flows = (state.document == Document::Page || (state.lines_flow && state.line == LineKind::Heading))
            && !state.in_preformatted;
        let gap = match state.line {
            _ if flows => ' ',
            LineKind::Heading => HEADING_END,
            _ if state.closes_emphasized_line() => HEADING_END,
            _ if state.at_line_start && self.is_bare_heading() => HEADING_END,
            _ if state.at_line_start || mark == Some('\u{2029}') => BLOCK_END,
            LineKind::Row | LineKind::Apart => LINE_END,
            _ if state.fence.is_some() || state.in_preformatted => LINE_END,
            _ => ' ',
        };
        let after_hyphen = state.before == '-' && self.line.text.trim_end_matches('-').ends_with(char::is_alphabetic);
        if gap != ' ' || !(is_unspaced(state.before) || after_hyphen) {
            self.say(gap);
        }
        let state = &mut self.state;
        if gap != ' ' {
            (state.line, state.open_brackets, state.emphasis) = (LineKind::Prose, 0, [false; 2]);
            state.lines_flow = false;
        }
        (state.at_line_start, state.indented, state.in_code_span) = (!flows, false, false);
    }

    fn is_bare_heading(&self) -> bool {
        let (state, line) = (&self.state, self.line);
        let is_alone = state.line == LineKind::Prose
            && line.opens_block
            && !(state.is_wrapped || state.follows_own_line || state.lines_flow);
        let has_stop = line.text.contains(". ") || !state.last_visible.is_alphanumeric();
        is_alone && line.width <= WIDEST_BARE_HEADING && !has_stop
    }

    /// Takes the marker that opens a line, which may be nothing.
    pub fn start_line(&mut self, scanner: &mut Scanner) {
        let open_fence = self.state.fence;
        // A quotation mark leaves the line's start open, for the markers that may follow it.
        let quotation = |scanner: &mut Scanner| require(scanner.eat('>') && !scanner.sees_digit());
        if open_fence.is_none() && scanner.attempt(quotation).is_some() {
            return;
        }
        (self.state.at_line_start, self.output.starts_line) = (false, true);
        let follows_text = self.state.last_visible != BLOCK_END && self.state.line != LineKind::Item;
        let (kind, gap) = if let Some(mark) =
            scanner.attempt(|at| fence(at).filter(|&mark| open_fence.is_none_or(|open| open == mark)))
        {
            self.state.fence = open_fence.xor(Some(mark));
            (LineKind::Apart, BLOCK_END)
        } else if open_fence.is_some() || self.state.in_preformatted {
            return;
        } else if self.state.before == '\0' && scanner.attempt(front_matter).is_some() {
            (LineKind::Apart, BLOCK_END)
        } else if let Some(rule) = scanner.attempt(rule) {
            let underlines = follows_text && rule.trim_end().chars().all(|mark| "=-".contains(mark));
            self.output
                .landmarks
                .extend(underlines.then(|| Landmark::Underline(1 + usize::from(rule.starts_with('-')))));
            (
                LineKind::Apart,
                if underlines {
                    HEADING_END
                } else if rule.contains('|') {
                    LINE_END
                } else {
                    BLOCK_END
                },
            )
        } else if let Some(level) = scanner.attempt(heading) {
            self.output.landmarks.push(Landmark::Heading(level));
            (LineKind::Heading, BLOCK_END)
        } else if scanner.attempt(bullet).is_some() || self.starts_numbered_item(scanner) || scanner.sees(is_picture) {
            // Chat models use emoji as bullets.
            (LineKind::Item, LINE_END)
        } else if scanner.attempt(link_definition).is_some() {
            (LineKind::Apart, LINE_END)
        } else if scanner.eat('|') {
            (LineKind::Row, LINE_END)
        } else {
            return self.start_unmarked_line(scanner);
        };
        (self.state.line, self.state.is_wrapped) = (kind, false);
        self.say(gap);
    }

    fn start_unmarked_line(&mut self, scanner: &Scanner) {
        let state = &self.state;
        if state.line == LineKind::Item && (state.indented || scanner.sees(char::is_lowercase)) {
            return;
        }
        // Lines such as "**Name:** Ada", one under the other, are a list.
        let is_emphasized = scanner.look(|ahead| ahead.eat_text("**") || ahead.eat_text("__"))
            && (state.may_start_item() || state.line == LineKind::Emphasized);
        let stands_apart = state.line == LineKind::Item
            || (state.line == LineKind::Emphasized && is_emphasized)
            || self.is_own_line(scanner);
        self.state.is_wrapped = !stands_apart && state.last_visible != BLOCK_END && self.line.width >= NARROWEST_COLUMN;
        self.state.follows_own_line = stands_apart;
        self.state.line = if is_emphasized { LineKind::Emphasized } else { LineKind::Prose };
        if stands_apart {
            self.say(LINE_END);
        }
    }
}

/// A code fence and its label. Gives the fence's character.
fn fence(scanner: &mut Scanner) -> Option<char> {
    let mark = scanner.take_any("`~")?;
    require(scanner.take_while(|next| next == mark).len() >= 2)?;
    scanner.take_if(is_blank);
    scanner.take_up_to(24, |next| next.is_ascii_alphanumeric() || "+#-_".contains(next));
    at_line_end(scanner).then_some(mark)
}

/// A horizontal rule, a heading's underline, or the row under a table's header.
fn rule<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    let line = scanner.take_while(|next| "-*_=|:+".contains(next) || is_blank(next));
    (line.trim_end().len() >= 3 && at_line_end(scanner)).then_some(line)
}

/// Gives its level.
fn heading(scanner: &mut Scanner) -> Option<usize> {
    Some(scanner.take_up_to(6, |next| next == '#').len()).filter(|level| *level > 0 && scanner.sees(is_blank))
}

/// A bullet and its check box.
fn bullet(scanner: &mut Scanner) -> Option<()> {
    scanner.take_any("-*+•◦▪‣●")?;
    scanner.take_if(is_blank)?;
    scanner.attempt(|scanner| require(scanner.eat_any_case("[x] ") || scanner.eat_text("[ ] ")));
    Some(())
}

/// `[name]: https://…`, which gives the address of links elsewhere.
fn link_definition(scanner: &mut Scanner) -> Option<()> {
    require(scanner.eat('['))?;
    scanner.take_up_to(64, |next| next.is_alphanumeric() || " -_".contains(next));
    require(scanner.eat_text("]: http"))?;
    scanner.take_while(|next| !next.is_whitespace());
    scanner.attempt(|scanner| {
        require(scanner.eat_text(" \"")).map(|()| scanner.take_up_to(200, |next| !is_line_end(next)))
    });
    require(at_line_end(scanner))
}

/// The settings between two rules that open a Markdown file.
fn front_matter(scanner: &mut Scanner) -> Option<()> {
    require(scanner.eat_text("---") && eat_line_end(scanner))?;
    let key = scanner.take_up_to(32, |next| next.is_ascii_lowercase() || "_-".contains(next));
    require(!key.is_empty() && scanner.eat(':'))?;
    loop {
        scanner.take_while(|next| !is_line_end(next));
        require(eat_line_end(scanner))?;
        if scanner.eat_text("---") {
            return require(at_line_end(scanner));
        }
    }
}
