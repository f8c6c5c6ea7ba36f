//! Tells a line break that only wraps a sentence, or a word, from one that ends a line of its own.

use super::{
    BLOCK_END,
    state::{Document, columns},
    step::{Step, eat_line_end},
};
use crate::{
    characters::{is_blank, is_capitalized, is_line_end},
    scanner::{Scanner, require},
};

/// In columns. Lines this wide are most likely wrapped prose.
const NARROWEST_WRAP: usize = 45;
/// Of the next line, the most that is looked at.
const LONGEST_LOOK: usize = 100;
/// The most words in a label such as "Date of birth:", and in an entry of a list that has no capitals.
const MOST_ENTRY_WORDS: usize = 3;

impl Step<'_> {
    /// Whether the line that starts here is parted from the one before it, which has no marker or stop to say so.
    pub fn is_own_line(&self, scanner: &Scanner) -> bool {
        let (state, line) = (&self.state, self.line.text.trim());
        let is_settled =
            matches!(state.last_visible, BLOCK_END | '.' | '!' | '?' | '。') || state.last_visible.is_control();
        let leads_on = ",;-–—(/&+=，、".contains(state.last_visible);
        if is_settled
            || leads_on
            || state.lines_flow
            || state.document != Document::Text
            || scanner.sees(|next| next == '<')
        {
            return false;
        }
        let next = scanner.look(|ahead| {
            ahead.take_up_to(LONGEST_LOOK, |next| !is_line_end(next) && !"!?。".contains(next) && next != '.')
        });
        let has_stop = scanner.look(|ahead| ahead.eat_text(next) && ahead.take_any(".!?。").is_some());
        let (last_word, reading) = (self.line.last_word(), self.reading());
        let is_label = starts_with_label(next)
            && (starts_with_label(line) || (is_capitalized(next) && self.line.width < NARROWEST_WRAP));
        if (is_label && starts_with_label(line)) || (line.contains('=') && next.contains('=')) {
            return true;
        }
        if reading.is_some_and(|reading| reading.leads_on(last_word)) && !is_label {
            return false;
        }
        let first_word = next
            .trim_start_matches(['"', '“', '(', '*', '_'])
            .split(|next: char| !next.is_alphanumeric())
            .next()
            .unwrap_or_default();
        if first_word.starts_with(char::is_lowercase) {
            return self.is_in_plain_list(scanner);
        }
        // A capital on an ordinary word opens a sentence, unless it continues a name such as "United States".
        let ends_in_name = is_capitalized(last_word) && line.len() > last_word.len();
        let opens_sentence = reading.is_some_and(|reading| {
            let is_shouted = !first_word.contains(char::is_lowercase) && !line.contains(char::is_lowercase);
            let has_own_capital = first_word.len() > 1 && is_capitalized(first_word) && !is_shouted;
            has_own_capital
                && (reading.opens_sentence(first_word) || (!ends_in_name && reading.is_common_word(first_word)))
        });
        let next_width: usize = next.chars().map(columns).sum();
        let had_room = 10 * (self.line.width + first_word.len().min(20)) < 7 * next_width;
        let looks_like_prose = self.line.width >= NARROWEST_WRAP
            || state.is_wrapped
            || line.contains(". ") && has_stop
            || (has_stop && line.split(' ').count() >= MOST_ENTRY_WORDS && state.last_visible != ':');
        is_label || opens_sentence || had_room || !looks_like_prose
    }

    /// Three or more lines of a few words each, with no punctuation, are a list even without capitals.
    fn is_in_plain_list(&self, scanner: &Scanner) -> bool {
        let is_entry = |line: &str| {
            let leads_on = |word: &str| self.reading().is_some_and(|reading| reading.leads_on(word));
            (1..=MOST_ENTRY_WORDS).contains(&line.split_whitespace().count())
                && !line.split_whitespace().next_back().is_some_and(leads_on)
        };
        let take_entry = |ahead: &mut Scanner| {
            let line = ahead.take_up_to(30, |next| next.is_alphanumeric() || is_blank(next) || "'-".contains(next));
            is_entry(line) && (ahead.peek().is_none() || eat_line_end(ahead))
        };
        let follows_entry = self.line.opens_block
            && !self.state.is_wrapped
            && (is_entry(&self.line.text) || self.state.last_visible == ':');
        follows_entry && scanner.look(|ahead| take_entry(ahead) && (self.state.follows_own_line || take_entry(ahead)))
    }

    /// The hyphen in "deci-", with the line break and the indent before "sion".
    pub fn broken_word(&mut self, scanner: &mut Scanner) -> Option<()> {
        let hyphen = scanner.take_any("-‐\u{AD}\u{FFFE}")?;
        require(self.state.before.is_alphabetic() && self.state.fence.is_none())?;
        // Text copied from a PDF has U+FFFE for both.
        require(eat_line_end(scanner) || hyphen == '\u{FFFE}')?;
        scanner.take_up_to(16, is_blank);
        let (start, end) = (self.line.last_word(), scanner.look(Scanner::take_letters));
        let is_same_case = end.starts_with(char::is_lowercase) || !format!("{start}{end}").contains(char::is_lowercase);
        require(!end.is_empty())?;
        let is_one_word = self.reading().is_none_or(|reading| reading.is_one_word(start, end));
        if hyphen != '\u{AD}' && !(is_same_case && is_one_word) {
            self.say('-');
        }
        self.output.starts_line = true;
        self.state.is_wrapped = true;
        Some(())
    }
}

fn starts_with_label(line: &str) -> bool {
    line.split_once(':').is_some_and(|(label, value)| {
        let is_words = label.starts_with(char::is_alphabetic)
            && label.chars().all(|letter| letter.is_alphanumeric() || " -_'".contains(letter));
        is_words && label.split(' ').count() <= MOST_ENTRY_WORDS && value.starts_with(' ')
    })
}
