//! A cursor over text that may be unfinished.
//!
//! Every rule reads through a [`Scanner`]. A rule that looks past the text received so far has its result thrown
//! away and runs again later, which is why streamed and whole text give the same pieces.

use std::cell::Cell;

/// The most bytes that one rule sees. Beyond them the text appears to end.
const WINDOW: usize = 2048;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a str,
    position: usize,
    /// Whether what lies beyond `text` does not matter.
    is_final: bool,
    reached_end: &'a Cell<bool>,
}

/// Runs `rule` at the start of `text`.
/// Gives its result and the bytes taken, or `None` if more text could change them.
pub fn scan<T>(text: &str, finished: bool, rule: impl FnOnce(&mut Scanner) -> Option<T>) -> Option<(T, usize)> {
    let reached_end = Cell::new(false);
    let window = &text[..text.floor_char_boundary(WINDOW)];
    let mut scanner =
        Scanner { text: window, position: 0, is_final: finished || text.len() > WINDOW, reached_end: &reached_end };
    let result = rule(&mut scanner)?;
    (!scanner.lacks_text()).then_some((result, scanner.position))
}

/// Lets a rule give up with `?`.
pub fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// Whether `word` is one of the space-separated words of `list`, in any case.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The value for `key` in a table.
pub fn look_up<Key: PartialEq, Value: Copy>(table: &[(Key, Value)], key: Key) -> Option<Value> {
    table.iter().find(|(known, _)| *known == key).map(|&(_, value)| value)
}

impl<'a> Scanner<'a> {
    pub fn peek(&self) -> Option<char> {
        let next = self.text[self.position..].chars().next();
        if next.is_none() {
            self.reached_end.set(true);
        }
        next
    }

    /// Whether the rule's result will be thrown away, so that a costly one may stop.
    pub fn lacks_text(&self) -> bool {
        !self.is_final && self.reached_end.get()
    }

    pub fn sees(&self, test: impl FnOnce(char) -> bool) -> bool {
        self.peek().is_some_and(test)
    }

    pub fn sees_digit(&self) -> bool {
        self.sees(|next| next.is_ascii_digit())
    }

    pub fn at_word_end(&self) -> bool {
        !self.sees(crate::characters::is_word_part)
    }

    pub fn take(&mut self) -> Option<char> {
        self.take_if(|_| true)
    }

    pub fn take_if(&mut self, test: impl FnOnce(char) -> bool) -> Option<char> {
        let next = self.peek().filter(|&next| test(next))?;
        self.position += next.len_utf8();
        Some(next)
    }

    pub fn take_any(&mut self, characters: &str) -> Option<char> {
        self.take_if(|next| characters.contains(next))
    }

    /// Takes at most `limit` characters.
    pub fn take_up_to(&mut self, limit: usize, test: impl Fn(char) -> bool) -> &'a str {
        let start = *self;
        for _ in 0..limit {
            if self.take_if(&test).is_none() {
                break;
            }
        }
        self.since(start)
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        self.take_up_to(WINDOW, test)
    }

    pub fn take_digits(&mut self) -> &'a str {
        self.take_up_to(32, |next| next.is_ascii_digit())
    }

    pub fn take_letters(&mut self) -> &'a str {
        self.take_up_to(32, char::is_alphabetic)
    }

    pub fn eat(&mut self, expected: char) -> bool {
        self.take_if(|next| next == expected).is_some()
    }

    pub fn eat_text(&mut self, expected: &str) -> bool {
        self.attempt(|scanner| require(expected.chars().all(|character| scanner.eat(character)))).is_some()
    }

    pub fn eat_any_case(&mut self, expected: &str) -> bool {
        self.attempt(|scanner| {
            expected.chars().try_for_each(|wanted| scanner.take_if(|next| next.eq_ignore_ascii_case(&wanted)).map(drop))
        })
        .is_some()
    }

    /// Runs `rule`, and moves on only if it succeeds.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut copy = *self;
        let result = rule(&mut copy)?;
        *self = copy;
        Some(result)
    }

    /// Runs `rule` without moving on.
    pub fn look<T>(&self, rule: impl FnOnce(&mut Self) -> T) -> T {
        rule(&mut { *self })
    }

    /// The letters after one space, or nothing.
    pub fn next_word(&self) -> &'a str {
        self.look(|ahead| if ahead.eat(' ') { ahead.take_letters() } else { "" })
    }

    /// The next character after an optional space.
    pub fn next_visible(&self) -> Option<char> {
        self.look(|ahead| {
            ahead.eat(' ');
            ahead.peek()
        })
    }

    /// The text taken since `start`, an earlier copy of this scanner.
    pub fn since(&self, start: Self) -> &'a str {
        &self.text[start.position..self.position]
    }
}
