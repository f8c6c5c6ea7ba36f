//! Reads English numbers, abbreviations, addresses and symbols as words.
//!
//! A rule takes what it recognises from the scanner and gives the words for it. Rules run through
//! `Scanner::attempt`, so one that gives up need not put anything back.

mod abbreviations;
mod addresses;
mod amount;
mod dates;
mod digits;
mod money;
mod numerals;
mod quantities;
mod spell;
mod symbols;
mod units;

use crate::{
    phonemes::Dialect,
    punctuation::Punctuation,
    scanner::Scanner,
    token::{Context, Kind},
};

pub const PUNCTUATION: Punctuation = Punctuation {
    plain_forms: &[('“', "\""), ('”', "\""), ('„', "\""), ('″', "\""), ('…', "...")],
    closing_guillemet: "»",
    // The rules have taken every abbreviation with its stop.
    stop_may_abbreviate: false,
};

type Rule = fn(&mut Scanner, &Context) -> Option<String>;

/// Each list is in order of precedence.
const AT_DIGIT: &[(Kind, Rule)] = &[
    (Kind::Rewritten, addresses::email),
    (Kind::Number, dates::numeric_date),
    (Kind::Number, digits::grouped),
    (Kind::Number, digits::dotted),
    (Kind::Number, dates::time),
    (Kind::Number, dates::day),
    (Kind::Number, quantities::measure),
    (Kind::Number, quantities::ordinal),
    (Kind::Number, dates::decade),
    (Kind::Number, digits::code),
    (Kind::Number, dates::year),
    (Kind::Number, quantities::plain),
];
const AT_LETTER: &[(Kind, Rule)] = &[
    (Kind::Rewritten, addresses::url),
    (Kind::Rewritten, addresses::email),
    (Kind::Number, money::prefixed),
    (Kind::Rewritten, dates::short_name),
    (Kind::Rewritten, abbreviations::listed),
    (Kind::Rewritten, numerals::roman),
    (Kind::Rewritten, abbreviations::initials),
];
const AT_SYMBOL: &[(Kind, Rule)] = &[
    (Kind::Number, digits::grouped),
    (Kind::Number, money::prefixed),
    (Kind::Number, dates::decade),
    (Kind::Number, quantities::measure),
    (Kind::Number, quantities::plain),
    (Kind::Rewritten, symbols::read),
];

/// The reading of what starts here, or `None` if it is spoken as written.
pub fn read(scanner: &mut Scanner, context: &Context) -> Option<(Kind, String)> {
    let first = scanner.peek()?;
    let rules = match first {
        '0'..='9' => AT_DIGIT,
        _ if first.is_alphabetic() => AT_LETTER,
        _ => AT_SYMBOL,
    };
    let (kind, mut words) =
        rules.iter().find_map(|&(kind, rule)| Some((kind, scanner.attempt(|scanner| rule(scanner, context))?)))?;
    if words.is_empty() {
        return Some((Kind::Space, " ".into()));
    }
    if context.at_sentence_start
        && let Some(initial) = words.get_mut(..1)
    {
        initial.make_ascii_uppercase();
    }
    Some((kind, words))
}

/// `region` is in lower case.
pub fn dialect(region: Option<&str>) -> Dialect {
    if region == Some("gb") { Dialect::British } else { Dialect::American }
}
