//! SSML's `<say-as>`: the caller says what a text is, so nothing is left to its context.

use super::{amount::Amount, dates, quantities, spell, times};
use crate::{
    characters::roman_value,
    context::Context,
    scanner::{Scanner, look_up, scan},
};

#[rustfmt::skip]
const CHARACTER_NAMES: [(char, &str); 16] = [
    ('.', "dot"), ('-', "dash"), ('_', "underscore"), ('@', "at"), ('/', "slash"), ('#', "hash"), ('*', "star"),
    ('+', "plus"), ('&', "ampersand"), ('!', "exclamation mark"), ('?', "question mark"), (':', "colon"), (',', "comma"),
    ('$', "dollar"), ('%', "percent"), ('=', "equals"),
];

pub fn read(kind: &str, format: &str, text: &str) -> Option<String> {
    match (kind, format) {
        ("characters" | "spell-out" | "verbatim" | "letters" | "digits" | "number_digit", _) | ("number", "digits") => {
            Some(spelled(text))
        }
        ("ordinal", _) | ("number", "ordinal") => {
            let digits = text.trim_end_matches(|last: char| last.is_ascii_lowercase() || last == '.').replace(',', "");
            digits.parse().ok().or_else(|| roman_value(text)).map(spell::ordinal)
        }
        ("telephone", _) | ("number", "telephone") => Some(telephone(text)),
        ("cardinal" | "number", _) => roman_value(text).map(spell::cardinal).or_else(|| cardinal(text)),
        ("fraction", _) => fraction(text),
        ("date", _) => date(format, text),
        ("time" | "duration", _) => time(kind, format, text),
        _ => None,
    }
}

/// What `rule` makes of the text, if it takes all of it.
fn whole<T>(text: &str, rule: impl FnOnce(&mut Scanner) -> Option<T>) -> Option<T> {
    scan(text, true, rule).filter(|&(_, length)| length == text.len()).map(|(result, _)| result)
}

fn spelled(text: &str) -> String {
    let name = |character: char| match look_up(&CHARACTER_NAMES, character) {
        Some(name) => name.into(),
        None if character.is_ascii_digit() => spell::digits(&character.to_string()),
        None => character.to_uppercase().to_string(),
    };
    let words = text.split(' ').map(|word| word.chars().map(name).collect::<Vec<_>>().join(" "));
    words.collect::<Vec<_>>().join(", ")
}

fn telephone(text: &str) -> String {
    let groups = text.split(|character: char| !character.is_alphanumeric()).filter(|group| !group.is_empty());
    let words = groups.map(|group| if group.contains(char::is_numeric) { spelled(group) } else { group.into() });
    format!("{}{}", if text.starts_with('+') { "plus " } else { "" }, words.collect::<Vec<_>>().join(", "))
}

fn cardinal(text: &str) -> Option<String> {
    whole(text, |scanner| {
        let sign = scanner.take_any("-−+").map_or("", |sign| if sign == '+' { "plus " } else { "minus " });
        let mut amount = Amount::take(scanner)?;
        amount.whole = amount.whole.parse::<u64>().map_or(amount.whole, |value| value.to_string());
        Some(format!("{sign}{}", amount.words()))
    })
}

/// `3/20`, `1 1/2` or `1+1/2`.
fn fraction(text: &str) -> Option<String> {
    let (whole, part) = text.split_once(['+', ' ']).unwrap_or(("", text));
    let Some((above, below)) = part.split_once('/') else { return cardinal(text) };
    let (numerator, denominator) = (above.parse().ok()?, below.parse().ok().filter(|below| *below > 1)?);
    let is_number = whole.bytes().all(|digit| digit.is_ascii_digit());
    is_number.then(|| Amount { whole: whole.into(), decimals: "", fraction: Some((numerator, denominator)) }.words())
}

/// `format` has `d`, `m` and `y` in the order of the text's numbers, as `dmy` and `yyyymmdd` do.
fn date(format: &str, text: &str) -> Option<String> {
    if text.contains(char::is_alphabetic) {
        return Some(text.into());
    }
    let mut order: Vec<char> = format.chars().filter(|field| "dmy".contains(*field)).collect();
    order.dedup();
    let mut numbers: Vec<&str> = text.split(['-', '/', '.', ' ', ',']).filter(|number| !number.is_empty()).collect();
    if let [packed] = numbers[..]
        && packed.len() == 8
        && packed.is_ascii()
    {
        let year_first = order.first().is_none_or(|&field| field == 'y');
        let [first, second] = if year_first { [4, 6] } else { [2, 4] };
        numbers = vec![&packed[..first], &packed[first..second], &packed[second..]];
    }
    if order.is_empty() {
        let is_day_first = numbers.first()?.parse::<u8>().is_ok_and(|first| first > 12);
        order = match (numbers.first()?.len(), numbers.last()?.len(), numbers.len()) {
            (4, _, count) => "ymd".get(..count)?,
            (_, 4, 2) => "my",
            (_, _, count) => if is_day_first { "dmy" } else { "mdy" }.get(..count)?,
        }
        .chars()
        .collect();
    }
    // Alexa writes a part that is left out as question marks.
    let field = |name: char| {
        order
            .iter()
            .zip(&numbers)
            .find(|(field, number)| **field == name && !number.starts_with('?'))
            .map(|(_, number)| *number)
    };
    (order.len() == numbers.len()).then(|| dates::in_words(field('y'), field('m'), field('d'))).flatten()
}

fn time(kind: &str, format: &str, text: &str) -> Option<String> {
    let mut context = Context::new();
    if kind == "duration" || format == "ms" {
        context.recent.push_front("lasts".into());
    }
    let minutes_and_seconds = text.replace('\'', "m ").replace('"', "s");
    whole(text, |scanner| {
        scanner.attempt(|at| times::clock_duration(at, &context)).filter(|_| !context.recent.is_empty())
    })
    .or_else(|| whole(text, |scanner| times::time(scanner, &context)))
    .or_else(|| whole(&minutes_and_seconds, |scanner| times::lettered_duration(scanner, &context)))
    .or_else(|| whole(text, |scanner| quantities::measure(scanner, &context)))
}
