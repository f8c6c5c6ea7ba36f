//! Times of day, and durations.

use super::{
    abbreviations::take_period,
    amount::{Amount, digits},
    spell,
};
use crate::{
    context::Context,
    scanner::{Scanner, is_listed, require},
};

/// A time of day never follows these.
const DURATION_CUES: &str =
    "in took takes take lasted lasts lasting duration length runtime pace clocked ran elapsed remaining";
const DURATION_NOUNS: &str = "time record best pace duration length runtime";
const CLOCK_CUES: &str = "at until till by since from before after around to on T";
const ZONES: &str = "UTC GMT EST EDT CST CDT MST MDT PST PDT CET CEST BST IST JST ET PT CT Z";
/// The ways to write each part of a duration, longest first.
const PARTS: [(&str, &str); 6] = [
    ("w wk wks", "week"),
    ("d", "day"),
    ("h hr hrs", "hour"),
    ("m min mins", "minute"),
    ("s sec secs", "second"),
    ("ms", "millisecond"),
];

fn sixtieths(scanner: &mut Scanner, separators: &str) -> Option<u64> {
    scanner.attempt(|scanner| {
        scanner.take_any(separators)?;
        digits(scanner).filter(|digits| digits.len() == 2)?.parse().ok().filter(|value| *value < 60)
    })
}

/// "A, B and C", with no commas, at which a piece could be cut.
fn join_parts(mut parts: Vec<String>) -> String {
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(" ")) }
}

/// `5m 30s` and `1h30m`: two or more parts, each smaller than the last.
pub fn lettered_duration(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let (mut parts, mut smaller) = (Vec::new(), &PARTS[..]);
    while let Some(part) = scanner.attempt(|scanner| {
        scanner.take_any(if parts.is_empty() { "" } else { " " });
        require(scanner.sees_digit())?;
        let amount = Amount::take(scanner)?;
        scanner.eat(' ');
        let symbol = scanner.take_letters();
        let index = smaller.iter().position(|(forms, _)| forms.split(' ').any(|form| form == symbol))?;
        let words = format!(
            "{} {}",
            amount.words().trim_start_matches("zero ").to_owned(),
            spell::noun(smaller[index].1, amount.is_one())
        );
        smaller = &smaller[index + 1..];
        Some(words)
    }) {
        parts.push(part);
    }
    (parts.len() > 1).then(|| parts.join(" "))
}

/// `2:03:59`, and `3:45` where the words before it ask for a length of time.
pub fn clock_duration(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let written = digits(scanner).filter(|first| first.len() <= 3)?;
    let (first, second, third) = (written.parse::<u64>().ok()?, sixtieths(scanner, ":")?, sixtieths(scanner, ":"));
    let decimals = scanner.attempt(|scanner| require(scanner.eat('.')).and_then(|()| digits(scanner)));
    require(
        scanner.look(half_of_day).is_none()
            && !is_listed(ZONES, scanner.next_word())
            && !scanner.sees(|next| next == 'Z'),
    )?;
    let cue = context.word_before("just only about under over exactly nearly almost him her me us them");
    let noun = context.word_before("of was is a");
    let is_cued = is_listed(DURATION_CUES, cue)
        || (is_listed(DURATION_NOUNS, noun) && (noun != "time" || cue == "of"))
        || is_listed("long", scanner.next_word());
    // A log's time has two digits for its hour, and a date before it.
    let is_clock = is_listed(CLOCK_CUES, &context.previous) || context.after_number || written.len() == 2;
    require(is_cued || (third.is_some() && (first > 24 || !is_clock)) || (decimals.is_some() && third.is_none()))?;
    let (values, names) = match third {
        Some(third) => (vec![first, second, third], &["hour", "minute", "second"][..]),
        None => (vec![first, second], &["minute", "second"][..]),
    };
    let parts = values.iter().zip(names).filter_map(|(&value, &name)| match decimals.filter(|_| name == "second") {
        Some(decimals) => Some(format!("{} point {} seconds", spell::cardinal(value), spell::digits(decimals))),
        None => (value > 0).then(|| format!("{} {}", spell::cardinal(value), spell::noun(name, value == 1))),
    });
    Some(join_parts(parts.collect())).filter(|words| !words.is_empty())
}

/// `3:45 pm`, `9am`, `15:00` and `10:02:03`.
pub fn time(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let hour: u64 = digits(scanner).filter(|hour| hour.len() <= 2)?.parse().ok().filter(|hour| *hour <= 24)?;
    let has_colon = scanner.sees(|next| next == ':');
    let minute = sixtieths(scanner, ":.");
    let second = sixtieths(scanner, ":").filter(|second| *second > 0);
    let half_of_day = scanner.attempt(half_of_day);
    require(half_of_day.is_some() || (has_colon && minute.is_some()))?;

    let mut words = vec![spell::cardinal(hour)];
    match minute {
        Some(minute @ 1..) => words.push(spell::pair(minute)),
        _ if half_of_day.is_some() => {}
        _ => words.push(if (1..=12).contains(&hour) { "o'clock" } else { "hundred" }.into()),
    }
    words
        .extend(second.map(|second| format!("and {} {}", spell::cardinal(second), spell::noun("second", second == 1))));
    words.extend(half_of_day);
    words.extend(scanner.attempt(zone));
    Some(words.join(" "))
}

fn half_of_day(scanner: &mut Scanner) -> Option<String> {
    scanner.eat(' ');
    let letter = scanner.take_any("aApP")?;
    let is_dotted = scanner.eat('.');
    require(scanner.eat_any_case("m") && scanner.at_word_end())?;
    if is_dotted {
        take_period(scanner);
    }
    Some(format!("{} M", letter.to_ascii_uppercase()))
}

/// Spelled, since "est" and "EST" would be read as a word.
fn zone(scanner: &mut Scanner) -> Option<String> {
    scanner.eat(' ');
    let letters = scanner.take_letters();
    (is_listed(ZONES, letters) && (letters.len() > 2 || !letters.contains(char::is_lowercase)))
        .then(|| spell::letters(letters))
}
