//! Dates, years, decades and times of day.

use super::{
    abbreviations::take_period,
    amount::{digits, is_plural},
    spell,
};
use crate::{
    scanner::{Scanner, is_listed, require},
    token::Context,
};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const SHORT_MONTHS: &str = "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec";
pub const SHORT_WEEKDAYS: &str = "Mon Tue Tues Wed Thu Thur Thurs Fri Sat Sun";
const YEAR_CUES: &str = "in since until till year circa during before after early late mid AD";

/// The full name that `word` is or abbreviates, if it starts with a capital.
fn full_name(names: &[&'static str], short_names: &str, word: &str) -> Option<&'static str> {
    require(word.starts_with(|first: char| first.is_ascii_uppercase()))?;
    let length = if is_listed(short_names, word) { word.len() } else { usize::MAX };
    names.iter().copied().find(|name| name[..length.min(name.len())].eq_ignore_ascii_case(word))
}

fn month(word: &str) -> Option<&'static str> {
    full_name(&MONTHS, SHORT_MONTHS, word.trim_end_matches('.'))
}

/// `Jan.` beside a number and `Tue.` before a date. Alone they may be a name or a word.
pub fn short_name(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let word = scanner.take_letters();
    let name =
        month(word).or_else(|| full_name(&WEEKDAYS, SHORT_WEEKDAYS, word)).filter(|name| name.len() > word.len())?;
    let is_weekday = WEEKDAYS.contains(&name);
    let before_date = scanner.look(|ahead| {
        ahead.eat('.');
        let has_comma = ahead.eat(',');
        let before_digit = ahead.look(|ahead| ahead.eat(' ') && ahead.sees_digit());
        (before_digit && (is_weekday || !has_comma)) || (is_weekday && month(ahead.next_word()).is_some())
    });
    let is_only_a_day = is_weekday && !is_listed("Sat Sun Wed Mon Thu", word);
    let in_range = is_weekday
        && (context.before == '-'
            || context.before == '–'
            || scanner.look(|ahead| ahead.take_any("-–").is_some() && is_listed(SHORT_WEEKDAYS, ahead.take_letters())));
    require(before_date || is_only_a_day || in_range || (context.after_number && !is_weekday))?;
    if before_date {
        scanner.eat('.');
    } else {
        take_period(scanner);
    }
    Some(name.into())
}

/// Whether the number just taken is not the start of a longer one.
fn ends_here(scanner: &Scanner) -> bool {
    scanner.at_word_end()
        && !scanner.look(|ahead| ahead.eat('%') || (ahead.take_any(".,:/").is_some() && ahead.sees_digit()))
}

fn take_day(scanner: &mut Scanner) -> Option<u64> {
    let day = digits(scanner).filter(|day| day.len() <= 2)?.parse().ok().filter(|day| (1..=31).contains(day))?;
    scanner.attempt(|scanner| require(is_listed("st nd rd th", scanner.take_letters())));
    ends_here(scanner).then_some(day)
}

/// The number in "March 3", "March 3-5" and "3 March".
pub fn day(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let first = spell::ordinal(take_day(scanner)?);
    let last = scanner.attempt(|scanner| scanner.take_any("-–").and_then(|_| take_day(scanner)));
    let days = last.map_or(first.clone(), |last| format!("{first} to {}", spell::ordinal(last)));
    if month(&context.previous).is_some() {
        return Some(days);
    }
    month(scanner.next_word())?;
    Some(format!("{}{days} of", if context.previous.eq_ignore_ascii_case("the") { "" } else { "the " }))
}

/// `2024-03-05`, and `3/5/2024` with the month first unless that cannot be. `5.3.2024` has the day first.
pub fn numeric_date(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let first = digits(scanner)?;
    let separator = scanner.take_any("-/.")?;
    let second = digits(scanner).filter(|second| second.len() <= 2)?;
    require(scanner.eat(separator))?;
    let third = digits(scanner)?;
    require(!scanner.look(|ahead| ahead.eat(separator) && ahead.sees_digit()))?;
    let (year, month, day) = match (first.len(), third.len()) {
        (4, 2) => (first, second, third),
        (1 | 2, 2) if separator != '/' => return None,
        (1 | 2, 2 | 4) if separator == '.' || first.parse::<u8>().ok()? > 12 => (third, second, first),
        (1 | 2, 2 | 4) => (third, first, second),
        _ => return None,
    };
    let month = MONTHS.get(month.parse::<usize>().ok()?.checked_sub(1)?)?;
    let day = spell::ordinal(day.parse().ok().filter(|day| (1..=31).contains(day))?);
    let year = if year.len() == 2 { spell::pair(year.parse().ok()?) } else { spell::year(year.parse().ok()?) };
    let has_time = scanner.attempt(|scanner| require(scanner.eat('T') && scanner.sees_digit())).is_some();
    Some(format!("{month} {day}, {year}{}", if has_time { " at" } else { "" }))
}

/// Four digits are a year unless they count something.
pub fn year(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let value = digits(scanner).filter(|digits| digits.len() == 4)?.parse().ok()?;
    require((1000..2200).contains(&value) && ends_here(scanner))?;
    let is_cued = is_listed(YEAR_CUES, &context.previous) || month(&context.previous).is_some();
    let is_year = is_cued || {
        let next = scanner.next_word();
        let is_recent = (1900..2050).contains(&value) && is_listed("the our its their", &context.previous);
        is_listed("AD BC BCE CE", next) || is_recent || (value >= 1400 && !is_plural(next))
    };
    is_year.then(|| spell::year(value))
}

/// `1990s`, `'80s`, `20's` and `'99`.
pub fn decade(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let is_elided = !context.before.is_alphanumeric() && scanner.eat('\'');
    let written = digits(scanner)?;
    let value: u64 = written.parse().ok().filter(|_| written.len() <= 4)?;
    if !(scanner.eat('s') || scanner.eat_text("'s")) {
        let is_year = is_elided
            && written.len() == 2
            && ends_here(scanner)
            && (month(&context.previous).is_some() || is_listed("of in since", &context.previous));
        return is_year.then(|| spell::pair(value));
    }
    require(scanner.at_word_end())?;
    let words = spell::year(value);
    Some(match words.strip_suffix('y') {
        _ if !value.is_multiple_of(10) => format!("{words}'s"),
        _ if value == 100 => "hundreds".into(),
        Some(stem) => format!("{stem}ies"),
        None => format!("{words}s"),
    })
}

/// `3:45 pm`, `9am`, `15:00` and `1:02:03`.
pub fn time(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let sixtieths = |scanner: &mut Scanner, separators: &str| {
        scanner.attempt(|scanner| {
            scanner.take_any(separators)?;
            digits(scanner).filter(|digits| digits.len() == 2)?.parse::<u64>().ok().filter(|value| *value < 60)
        })
    };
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
