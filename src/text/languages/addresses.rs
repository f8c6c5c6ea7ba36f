//! Finds web and mail addresses. Each language has its own words for their marks.

use crate::{
    context::Context,
    scanner::{Scanner, is_listed, require},
};

/// In the order in which a language names them.
const MARKS: &str = "./@-_:?=&#+%~";
/// The rest of a longer address is read as ordinary words and symbols.
const MAX_PARTS: usize = 24;
const SPELLED: &str = "www io ai uk us ca de fr eu edu js html pdf php api";

/// Gives it without its scheme.
pub fn url<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    let has_scheme = scanner.eat_any_case("https://") || scanner.eat_any_case("http://");
    require(has_scheme || scanner.look(|ahead| ahead.eat_any_case("www.")))?;
    let address = take_joined(scanner, |next| MARKS.contains(next));
    require(!address.is_empty())?;
    scanner.eat('/');
    Some(address)
}

pub fn email<'a>(scanner: &mut Scanner<'a>, context: &Context) -> Option<&'a str> {
    require(!context.before.is_ascii_alphanumeric())?;
    let start = *scanner;
    let is_local = |next: char| next.is_ascii_alphanumeric() || "_-+&".contains(next);
    require(!scanner.take_up_to(64, is_local).is_empty())?;
    for _ in 0..4 {
        scanner.attempt(|scanner| {
            require(scanner.eat('.') && scanner.sees(|next| next.is_ascii_alphanumeric()))?;
            Some(scanner.take_up_to(64, is_local))
        });
    }
    require(scanner.eat('@') && scanner.sees(|next| next.is_ascii_alphanumeric()))?;
    let (_, ending) = take_joined(scanner, |next| next == '.' || next == '-').rsplit_once('.')?;
    require(ending.starts_with(|first: char| first.is_ascii_alphabetic()))?;
    Some(scanner.since(start))
}

/// Letters and digits with joiners between them, but not the punctuation after the last.
pub fn take_joined<'a>(scanner: &mut Scanner<'a>, is_joiner: impl Fn(char) -> bool) -> &'a str {
    let start = *scanner;
    let part = |scanner: &mut Scanner| {
        scanner.take_up_to(4, &is_joiner);
        require(!scanner.take_up_to(32, |next| next.is_ascii_alphanumeric()).is_empty())
    };
    for _ in 0..MAX_PARTS {
        if scanner.attempt(part).is_none() {
            break;
        }
    }
    scanner.since(start)
}

/// `names` are those of `./@-_:?=&#+%~`, with commas between them.
pub fn words(address: &str, names: &str, digits: impl Fn(&str) -> String, letters: fn(&str) -> String) -> String {
    let is_same_run = |left: &u8, right: &u8| {
        (left.is_ascii_alphabetic() && right.is_ascii_alphabetic()) || (left.is_ascii_digit() && right.is_ascii_digit())
    };
    let runs = address.as_bytes().chunk_by(is_same_run).map(String::from_utf8_lossy);
    let words = runs.map(|run| match MARKS.find(&*run).and_then(|index| names.split(',').nth(index)) {
        Some(name) => name.into(),
        None if run.starts_with(|first: char| first.is_ascii_digit()) => digits(&run),
        None if is_listed(SPELLED, &run) => letters(&run),
        None => run.into_owned(),
    });
    words.collect::<Vec<String>>().join(" ")
}
