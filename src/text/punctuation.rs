//! Decides which punctuation ends a sentence or a clause, in any language.

use crate::{
    characters::is_unspaced,
    context::Context,
    scanner::{Scanner, is_listed},
    token::Kind,
};

/// Ends of sentences that need no space after them.
const UNSPACED_STOPS: &str = "。！？｡।॥؟۔።။។";
const UNSPACED_COMMAS: &str = "，、､،";
const UNSPACED_BREAKS: &str = "；：؛—―";
const CLOSERS: &str = "\"')]}”’»」』）】》";
/// Abbreviations of the common European languages that stand before a name or a number.
const TITLES: &str = "mr mrs ms dr dra prof st sr sra srta mme mlle hr fr nr bzw ca vgl sig dott dhr mevr ul av ул";

/// A language's habits.
#[derive(Clone, Copy)]
pub struct Punctuation {
    /// Typographic marks that the language's reading rules know only in their typed form.
    pub plain_forms: &'static [(char, &'static str)],
    /// With the space that the language leaves before it.
    pub closing_guillemet: &'static str,
    /// Whether a full stop may belong to an abbreviation that no reading rule has taken.
    pub stop_may_abbreviate: bool,
}

impl Punctuation {
    /// Safe for a language of which nothing more is known. The space before the quote is French.
    pub const COMMON: Self = Self { plain_forms: &[('−', "-")], closing_guillemet: " »", stop_may_abbreviate: true };

    pub fn plain_form(&self, mark: char) -> Option<&'static str> {
        self.plain_forms.iter().find(|(typographic, _)| *typographic == mark).map(|(_, plain)| *plain)
    }
}

/// Whether no space belongs before the mark.
pub fn is_closing(mark: &str) -> bool {
    mark.starts_with(|first| {
        ",.;:!?)".contains(first) || UNSPACED_STOPS.contains(first) || UNSPACED_COMMAS.contains(first)
    })
}

/// Takes one mark, or a run of stops with the quotes and brackets that close after it.
pub fn read(scanner: &mut Scanner, context: &Context, habits: &Punctuation) -> Option<Kind> {
    let stops = scanner.take_up_to(8, is_stop);
    let mark = stops.chars().next_back().or_else(|| scanner.take())?;
    let is_break = matches!(mark, ';' | ':') || UNSPACED_BREAKS.contains(mark);
    let is_comma = mark == ',' || UNSPACED_COMMAS.contains(mark);
    if stops.is_empty() && !is_break && !is_comma {
        let is_dash = matches!(mark, '-' | '–') && context.before == ' ' && scanner.sees(char::is_whitespace);
        return Some(if is_dash { Kind::Break } else { Kind::Mark });
    }
    // A straight quote straight before a word opens it.
    let closers = scanner.attempt(|scanner| {
        scanner.eat_text(habits.closing_guillemet);
        let closers = scanner.take_up_to(4, |next| CLOSERS.contains(next));
        (!closers.ends_with(['"', '\'']) || !scanner.sees(char::is_alphanumeric)).then_some(closers)
    });
    let is_enclosed = closers.is_some_and(|closers| !closers.is_empty());
    let at_gap = scanner.peek().is_none_or(|next| next.is_whitespace() || next.is_control() || is_unspaced(next));
    if !at_gap && mark.is_ascii() {
        return Some(Kind::Mark);
    }
    if is_break {
        return Some(Kind::Break);
    }
    if is_comma {
        // The comma of "March 3, 2024" ends no clause.
        let inside_date = context.after_number && scanner.next_visible().is_some_and(|next| next.is_ascii_digit());
        return Some(if inside_date { Kind::Mark } else { Kind::Comma });
    }
    let previous = context.previous.as_str();
    let may_abbreviate = stops == "." && habits.stop_may_abbreviate;
    if may_abbreviate && !is_enclosed && !context.after_number && is_abbreviation(previous) {
        return Some(Kind::Mark);
    }
    let may_continue = is_enclosed || mark == '…' || stops.ends_with("..") || may_abbreviate;
    let continues = may_continue && scanner.next_visible().is_some_and(char::is_lowercase);
    Some(if continues { Kind::Comma } else { Kind::Stop })
}

/// The text before the stop that `text` ends with, and that stop. Closing marks and spaces may follow it.
pub fn split_final_stop(text: &str) -> Option<(&str, char)> {
    let text = text.trim_end_matches(|last: char| last == ' ' || CLOSERS.contains(last));
    let stop = text.chars().next_back().filter(|&last| is_stop(last))?;
    Some((&text[..text.len() - stop.len_utf8()], stop))
}

fn is_stop(mark: char) -> bool {
    ".!?…".contains(mark) || UNSPACED_STOPS.contains(mark)
}

/// An initial, a title, or an ordinal as in "3. März".
pub fn is_abbreviation(word: &str) -> bool {
    let is_initial = word.chars().count() == 1 && word.starts_with(char::is_uppercase);
    let is_ordinal = matches!(word.len(), 1 | 2) && word.bytes().all(|byte| byte.is_ascii_digit());
    is_initial || is_ordinal || word == "z" || is_listed(TITLES, word)
}
