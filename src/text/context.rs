//! What the reading rules know of the tokens before them.

use std::collections::VecDeque;

use crate::{
    characters::is_capitalized,
    markup::{BLOCK_END, gap_strength},
    scanner::is_listed,
    token::Kind,
};

/// Words of the sentence that are remembered.
const RECENT_WORDS: usize = 10;
const OPERATORS: &str = "+ - − – * ** / ^ × ÷ · ± < > ≤ ≥ <= >= ≠ != ≈ = ==";

/// What a token could be in arithmetic.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Number,
    /// A word of one letter.
    Letter,
    /// A closing bracket or a power.
    Closer,
    Operator,
    Other,
}

pub struct Context {
    /// The last character of clean text, with `BLOCK_END` for every kind of end.
    pub before: char,
    /// The last word as written, unless punctuation came after it.
    pub previous: String,
    /// The last words of the sentence as written, the latest first.
    pub recent: VecDeque<String>,
    /// Whether `previous` has a capital without being first in its sentence.
    pub after_name: bool,
    pub after_number: bool,
    pub at_sentence_start: bool,
    /// Of the last token other than a space.
    pub last: Role,
    /// Whether the sentence has had an operator after an operand, and whether its last clause has had an equals sign.
    pub has_arithmetic: bool,
    pub has_equals: bool,
    /// Whether a double and a single quotation mark are open.
    pub open_quotes: [bool; 2],
}

impl Context {
    pub fn new() -> Self {
        Self {
            before: BLOCK_END,
            previous: String::new(),
            recent: VecDeque::new(),
            after_name: false,
            after_number: false,
            at_sentence_start: true,
            last: Role::Other,
            has_arithmetic: false,
            has_equals: false,
            open_quotes: [false; 2],
        }
    }

    /// The nearest earlier word of the sentence that is none of the `fillers`.
    pub fn word_before(&self, fillers: &str) -> &str {
        self.recent.iter().find(|word| !is_listed(fillers, word)).map_or("", String::as_str)
    }

    /// Whether one of the last `count` words of the sentence is in the list.
    pub fn has_recent(&self, count: usize, list: &str) -> bool {
        self.recent.iter().take(count).any(|word| is_listed(list, word))
    }

    pub fn advance(&mut self, kind: Kind, written: &str, spoken: &str) {
        if matches!(kind, Kind::End(_)) {
            *self = Self::new();
            return;
        }
        if !kind.is_word() {
            self.follow_quotes(written);
        }
        let last = written.chars().next_back().unwrap_or(self.before);
        self.before = if gap_strength(last) > Some(0) { BLOCK_END } else { last };
        // "PIN: 1234" keeps its cue.
        if kind == Kind::Space || written == ":" {
            return;
        }
        self.follow_arithmetic(kind, written, spoken);
        self.previous.clear();
        if kind.is_word() {
            self.previous.push_str(written);
            self.recent.truncate(RECENT_WORDS - 1);
            self.recent.push_front(written.into());
        } else if kind == Kind::Stop {
            self.recent.clear();
        }
        self.after_name = is_capitalized(&self.previous) && !self.at_sentence_start;
        self.after_number = kind == Kind::Number;
        self.at_sentence_start = kind == Kind::Stop || (self.at_sentence_start && !kind.is_word());
    }

    fn follow_quotes(&mut self, marks: &str) {
        let opens = self.before.is_whitespace() || "([—".contains(self.before);
        for (is_open, quote) in self.open_quotes.iter_mut().zip(['"', '\'']) {
            if marks.contains(quote) {
                *is_open = opens && marks.starts_with(quote);
            }
        }
    }

    fn follow_arithmetic(&mut self, kind: Kind, written: &str, spoken: &str) {
        let is_operator = kind == Kind::Rewritten && is_listed(OPERATORS, written) && !is_listed("to slash", spoken);
        let is_power =
            kind == Kind::Rewritten && written.starts_with(|first: char| "^²³⁻".contains(first) || first.is_numeric());
        let follows_operand = matches!(self.last, Role::Number | Role::Letter | Role::Closer);
        self.has_equals =
            (self.has_equals || (is_operator && written == "=")) && !matches!(kind, Kind::Stop | Kind::Comma);
        self.has_arithmetic =
            (self.has_arithmetic || self.has_equals || (is_operator && follows_operand && written != "/"))
                && kind != Kind::Stop;
        self.last = match kind {
            _ if is_operator => Role::Operator,
            _ if is_power || written == ")" => Role::Closer,
            Kind::Number => Role::Number,
            _ if kind.is_word() && written.chars().count() == 1 && written.starts_with(char::is_alphabetic) => {
                Role::Letter
            }
            _ => Role::Other,
        };
    }
}
