//! The numbers, letters and numerals that count the items of a list.

use super::{
    BLOCK_END,
    state::{Count, LineKind, Numbering},
    step::{Step, eat_line_end},
};
use crate::{
    characters::{is_blank, is_line_end, roman_value},
    scanner::{Scanner, require},
};

/// `12.`, `b)` or `(iv)`, before a blank.
struct Marker<'a> {
    label: &'a str,
    has_bracket: bool,
}

impl<'a> Marker<'a> {
    fn take(scanner: &mut Scanner<'a>) -> Option<Self> {
        let is_enclosed = scanner.eat('(');
        // Three digits in brackets are an area code.
        let digits = scanner.take_up_to(if is_enclosed { 2 } else { 3 }, |next| next.is_ascii_digit());
        let label = match digits {
            "" if scanner.sees(|next| "IVXLivx".contains(next)) => {
                let numerals = if scanner.sees(char::is_uppercase) { "IVXL" } else { "ivxl" };
                scanner.take_up_to(7, |next| numerals.contains(next))
            }
            "" => scanner.take_up_to(1, |next| next.is_ascii_alphabetic()),
            _ => digits,
        };
        require(!label.is_empty())?;
        let has_bracket = scanner.take_any(if is_enclosed { ")" } else { ".)" })? == ')';
        let is_apart = scanner.look(|ahead| ahead.take_up_to(2, |next| next == '*').len() != 1 && ahead.sees(is_blank));
        is_apart.then_some(Self { label, has_bracket })
    }

    fn letter(&self) -> Option<char> {
        self.label
            .chars()
            .next()
            .filter(|first| self.label.len() == 1 && first.is_ascii_alphabetic())
            .map(|letter| letter.to_ascii_uppercase())
    }
}

impl Step<'_> {
    /// Looks at the start of a line. The marker is left for [`Self::item_marker`].
    pub fn starts_numbered_item(&mut self, scanner: &Scanner) -> bool {
        self.state.numbering.found = scanner.look(|ahead| self.count(ahead, self.state.may_start_item()));
        self.state.numbering.found.is_some()
    }

    /// An item's number leads into its text; with a full stop it would be a sentence of its own.
    pub fn item_marker(&mut self, scanner: &mut Scanner) -> Option<()> {
        require(self.state.line != LineKind::Prose && self.state.last_visible == BLOCK_END)?;
        // The language may have been found since the start of the line.
        require(!self.reading().is_some_and(|reading| reading.starts_with_ordinal(scanner)))?;
        let count = self.state.numbering.found.or_else(|| scanner.look(|ahead| self.count(ahead, true)))?;
        let marker = Marker::take(scanner)?;
        let numbering = &mut self.state.numbering;
        numbering.found = None;
        let label = match count {
            Count::Digits => marker.label.into(),
            Count::Letter(letter) => {
                numbering.letter = char::from_u32(u32::from(letter) + 1);
                letter.to_string()
            }
            Count::Numeral(value) => {
                numbering.numeral = Some(value + 1);
                value.to_string()
            }
        };
        self.output.text.extend([&label, ","]);
        Some(())
    }

    /// `is_free` if no sentence is open that the marker could be part of.
    fn count(&self, scanner: &mut Scanner, is_free: bool) -> Option<Count> {
        let start = *scanner;
        let marker = Marker::take(scanner)?;
        require(!self.reading().is_some_and(|reading| reading.starts_with_ordinal(&start)))?;
        if marker.label.starts_with(|first: char| first.is_ascii_digit()) {
            return (is_free || marker.label == "1").then_some(Count::Digits);
        }
        let (letter, numeral) = (marker.letter(), roman_value(&marker.label.to_ascii_uppercase()));
        let Numbering { letter: next_letter, numeral: next_numeral, .. } = self.state.numbering;
        // "A. Lincoln" and "I. Newton" are names, unless the list goes on.
        let opens_list = |second: &str| {
            let is_word = || self.reading().is_some_and(|reading| reading.is_common_word(scanner.next_word()));
            let is_sure = marker.has_bracket || self.state.line == LineKind::Heading || is_word();
            (is_free && is_sure) || scanner.look(next_marker).is_some_and(|next| next.eq_ignore_ascii_case(second))
        };
        match (letter, numeral) {
            (Some(letter), _) if Some(letter) == next_letter => Some(Count::Letter(letter)),
            (_, Some(value)) if numeral == next_numeral || (letter.is_none() && is_free) => Some(Count::Numeral(value)),
            (Some('I'), _) => opens_list("II").then_some(Count::Numeral(1)),
            (Some('A'), _) => opens_list("B").then_some(Count::Letter('A')),
            (Some('V' | 'X'), Some(value)) if self.state.line == LineKind::Heading => Some(Count::Numeral(value)),
            (Some(letter), _) if is_free && marker.has_bracket => Some(Count::Letter(letter)),
            _ => None,
        }
    }
}

/// The label of the marker that opens the next line with any text.
fn next_marker<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    scanner.take_up_to(200, |next| !is_line_end(next));
    require(eat_line_end(scanner))?;
    scanner.take_up_to(16, char::is_whitespace);
    Marker::take(scanner).map(|marker| marker.label)
}
