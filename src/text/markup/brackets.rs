//! Links, images, citations and pronunciations, nearly all of which stand in square brackets.

use super::{BLOCK_END, hidden::LONGEST_MARKUP, state::Hidden, step::Step};
use crate::{
    characters::{SUPERSCRIPTS, is_capitalized, is_line_end},
    phonemes::ipa::is_ipa,
    scanner::{Scanner, is_listed, require},
};

/// Remarks that an encyclopedia puts in brackets.
const REMARKS: [&str; 6] = ["citation needed", "clarification needed", "edit", "when?", "who?", "dubious – discuss"];
/// After these, numbers in brackets are data.
const DATA_CUES: &str = "array list vector matrix tuple interval range set input output index returns return prints \
    gives becomes equals see cf ref reference";

impl Step<'_> {
    pub fn bracket(&mut self, scanner: &mut Scanner) -> Option<()> {
        let before = self.state.before;
        if scanner.attempt(|at| self.piper_phonemes(at).or_else(|| self.kokoro_phonemes(at))).is_some() {
            return Some(());
        }
        let is_index = (before.is_alphabetic() && before.is_ascii()) || (before == ']' && self.state.after_index);
        if scanner.attempt(|scanner| self.citation(scanner, is_index && self.may_be_variable())).is_some() {
            self.state.after_index = false;
            return Some(());
        }
        match scanner.take()? {
            // The end of a CDATA section.
            ']' if scanner.eat_text("]>") => {}
            '!' => require(!before.is_alphanumeric() && scanner.sees(|next| next == '['))?,
            '[' if is_index || before.is_ascii_digit() => {
                self.state.after_index = true;
                self.say(' ');
            }
            '[' => {
                (self.state.open_brackets, self.state.after_index) = (self.state.open_brackets.saturating_add(1), false)
            }
            ']' => self.close_bracket(scanner),
            _ => return None,
        }
        Some(())
    }

    fn close_bracket(&mut self, scanner: &mut Scanner) {
        if self.state.open_brackets > 0 && !self.state.after_index {
            self.state.open_brackets -= 1;
            let start = *scanner;
            if scanner.attempt(link_target).or_else(|| scanner.attempt(link_label)).is_some() {
                let is_cut_short = !scanner.since(start).ends_with([')', ']']);
                self.state.hidden = is_cut_short.then_some(Hidden::Until(")"));
                return;
            }
        }
        self.state.after_index &= scanner.sees(|next| next == '[');
        if scanner.sees(|next| next.is_alphanumeric() || next == '[') {
            self.say(' ');
        }
    }

    /// `[[ ʃɪvˈɔːn ]]`. Without a symbol of IPA it is a link of a wiki.
    fn piper_phonemes(&mut self, scanner: &mut Scanner) -> Option<()> {
        let ipa = scanner.attempt(|scanner| {
            require(scanner.eat_text("[["))?;
            Some(scanner.take_up_to(400, |next| !"[]".contains(next) && !is_line_end(next)))
                .filter(|ipa| is_ipa(ipa) && scanner.eat_text("]]"))
        })?;
        self.say_as_given("", ipa);
        Some(())
    }

    /// `[Siobhan](/ʃɪvˈɔn/)`. Without a symbol of IPA it is a link to a folder.
    fn kokoro_phonemes(&mut self, scanner: &mut Scanner) -> Option<()> {
        require(scanner.eat('['))?;
        let written = scanner.take_up_to(64, |next| !"[]!?".contains(next) && !is_line_end(next));
        require(scanner.eat_text("](/"))?;
        let ipa = scanner.take_up_to(200, |next| !"/)".contains(next) && !is_line_end(next));
        require(is_ipa(ipa) && scanner.eat_text("/)"))?;
        self.say_as_given(written, ipa);
        self.output.origin = (!written.trim().is_empty()).then(|| 1..1 + written.len());
        Some(())
    }

    fn citation(&self, scanner: &mut Scanner, is_index: bool) -> Option<()> {
        if scanner.eat('【') {
            let source = scanner.take_up_to(64, |next| next != '】' && !is_line_end(next));
            return require(source.contains('†') && scanner.eat('】'));
        }
        require(scanner.eat('['))?;
        if scanner.eat('^') {
            let label = scanner.take_up_to(32, |next| next.is_alphanumeric() || "-_".contains(next));
            // `[^a-z]` is a pattern.
            require(!label.is_empty() && !is_listed("a-z 0-9", label) && scanner.eat(']'))?;
            scanner.attempt(|scanner| require(self.state.last_visible == BLOCK_END && scanner.eat(':')));
            return Some(());
        }
        let is_doubled = scanner.eat('[');
        if !REMARKS.iter().any(|remark| scanner.eat_text(remark)) {
            let is_note = scanner.eat_text("note ");
            require(is_note || (!is_index && self.may_cite()))?;
            let is_letter =
                self.state.before.is_ascii_punctuation() && scanner.take_if(|next| next.is_ascii_lowercase()).is_some();
            require(is_letter || reference_numbers(scanner))?;
        }
        require(scanner.eat(']') && (!is_doubled || scanner.eat(']')))?;
        scanner.attempt(link_target);
        scanner
            .attempt(|at| require(at.take_any("-–").is_some() && at.eat('[') && reference_numbers(at) && at.eat(']')));
        Some(())
    }

    /// Whether the last word could name an array. "Paris[2]" and "reported[3]" cite.
    fn may_be_variable(&self) -> bool {
        let word = self.line.last_word();
        let is_name = is_capitalized(word) && word.chars().skip(1).all(char::is_lowercase);
        word.len() < 5 || is_listed(DATA_CUES, word) || !(is_name || word.ends_with("ed") || word.ends_with("ly"))
    }

    /// Raised digits after a word or its punctuation. After a number, a variable or a unit they are a power.
    pub fn raised_footnote(&self, scanner: &mut Scanner) -> Option<()> {
        let (before, word) = (self.state.before, self.line.last_word());
        let is_word = word.len() > 2
            && word.chars().all(char::is_alphabetic)
            && word.is_ascii()
            && !is_listed("sin cos tan", word);
        require(".,;:!?\"”".contains(before) || (before.is_alphabetic() && is_word))?;
        scanner.take_up_to(8, |next| SUPERSCRIPTS.contains(next));
        Some(())
    }

    /// A citation follows what it supports. In "see [1]" and "x = [1, 2]" the brackets are part of the sentence.
    fn may_cite(&self) -> bool {
        let word = self.line.last_word();
        let leads_on = is_listed(DATA_CUES, word) || self.reading().is_some_and(|reading| reading.leads_on(word));
        let after_comma = self.state.last_visible == ','
            && self.state.before != ','
            && self.line.text.trim_end().trim_end_matches(',').ends_with(|last: char| last.is_ascii_digit());
        !leads_on && !after_comma && !"\n=:([+*<>".contains(self.state.last_visible)
    }
}

/// `3`, `1, 4` or `2–5`: rising, and from 1 up.
fn reference_numbers(scanner: &mut Scanner) -> bool {
    let mut last = 0;
    loop {
        match scanner.take_up_to(3, |next| next.is_ascii_digit()).parse() {
            Ok(number) if number > last => last = number,
            _ => return false,
        }
        if scanner.take_any(",;-–").is_none() {
            return true;
        }
        scanner.eat(' ');
    }
}

/// The `(address "title")` after a link's text, or the start of one that is too long to see whole.
fn link_target(scanner: &mut Scanner) -> Option<()> {
    let is_plain = |next: char| !next.is_whitespace() && next != '(' && next != ')';
    require(scanner.eat('('))?;
    if scanner.take_up_to(LONGEST_MARKUP, is_plain).len() >= LONGEST_MARKUP {
        return Some(());
    }
    while scanner.eat('(') {
        scanner.take_while(is_plain);
        require(scanner.eat(')'))?;
        scanner.take_while(is_plain);
    }
    if scanner.eat_text(" \"") {
        scanner.take_up_to(200, |next| next != '"' && !is_line_end(next));
        require(scanner.eat('"'))?;
    }
    require(scanner.eat(')'))
}

/// The `[name]` after a link's text, whose address is defined elsewhere.
fn link_label(scanner: &mut Scanner) -> Option<()> {
    require(scanner.eat('['))?;
    scanner.take_up_to(32, |next| next.is_ascii_lowercase() || next.is_ascii_digit() || "-_".contains(next));
    require(scanner.eat(']'))
}
