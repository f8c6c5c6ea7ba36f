//! Reads English numbers, abbreviations, addresses and symbols as words.
//!
//! A rule takes what it recognises from the scanner and gives the words for it. Rules run through
//! `Scanner::attempt`, so one that gives up need not put anything back.

pub mod abbreviations;
mod addresses;
mod amount;
mod arithmetic;
mod currency;
mod dates;
mod digits;
pub mod latex;
mod money;
mod notation;
mod numerals;
mod places;
mod quantities;
pub mod say_as;
mod spell;
mod symbols;
mod times;
mod units;
pub mod vocabulary;

use crate::{context::Context, phonemes::Dialect, punctuation::Punctuation, scanner::Scanner, token::Kind};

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
    (Kind::Number, dates::day_and_month),
    (Kind::Number, digits::vanity_number),
    (Kind::Number, digits::tax_section),
    (Kind::Number, digits::grouped),
    (Kind::Number, digits::serial),
    (Kind::Number, digits::dotted),
    (Kind::Number, times::clock_duration),
    (Kind::Number, times::time),
    (Kind::Number, times::lettered_duration),
    (Kind::Number, dates::day),
    (Kind::Number, places::house_number),
    (Kind::Number, quantities::slashed),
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
    (Kind::Number, dates::month_and_day),
    (Kind::Number, digits::serial),
    (Kind::Rewritten, dates::short_name),
    (Kind::Rewritten, places::word),
    (Kind::Rewritten, arithmetic::letter),
    (Kind::Rewritten, symbols::greek_letter),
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
    (Kind::Rewritten, places::state),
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
