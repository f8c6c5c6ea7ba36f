//! Dates, years and decades.

use super::{
    abbreviations::take_period,
    amount::{digits, is_plural},
    arithmetic::is_in_calculation,
    spell,
};
use crate::{
    characters::is_capitalized,
    context::Context,
    scanner::{Scanner, is_listed, require},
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
const ALSO_WORDS: &str = "may march mar august sat sun wed mon";
const DAY_CUES: &str = "on by due until till before after since from starting born dated";
const YEAR_CUES: &str = "in since until till year circa during before after early late mid AD";

/// The full name that `word` is or abbreviates. One that is also a word needs its capital.
fn full_name(names: &[&'static str], short_names: &str, word: &str) -> Option<&'static str> {
    require(is_capitalized(word) || !is_listed(ALSO_WORDS, word))?;
    let length = if is_listed(short_names, word) { word.len() } else { usize::MAX };
    names.iter().copied().find(|name| name[..length.min(name.len())].eq_ignore_ascii_case(word))
}

fn month(word: &str) -> Option<&'static str> {
    full_name(&MONTHS, SHORT_MONTHS, word.trim_end_matches('.'))
}

/// The month that `word` names, given that a day is beside it. "May" and "march" need a year or an ordinal as well.
fn month_of_date(word: &str, is_sure: bool) -> Option<&'static str> {
    month(word).or_else(|| month(&word.to_ascii_uppercase()).filter(|_| is_sure))
}

fn year_follows(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        ahead.take_any(",.");
        ahead.eat(' ') && ahead.take_digits().len() == 4
    })
}

pub fn is_short_name(word: &str) -> bool {
    (is_listed(SHORT_MONTHS, word) || is_listed(SHORT_WEEKDAYS, word))
        && (is_capitalized(word) || !is_listed(ALSO_WORDS, word))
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
    let is_only_a_day = is_weekday && is_capitalized(word) && !is_listed("Sat Sun Wed Mon Thu", word);
    let in_range = is_weekday
        && (context.before == '-'
            || context.before == '–'
            || scanner.look(|ahead| {
                !ahead.take_up_to(3, |next| " -–".contains(next)).trim().is_empty()
                    && is_listed(SHORT_WEEKDAYS, ahead.take_letters())
            }));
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
    let start = *scanner;
    let first = spell::ordinal(take_day(scanner)?);
    let is_ordinal = scanner.since(start).ends_with(char::is_alphabetic);
    let last = scanner.attempt(|scanner| scanner.take_any("-–").and_then(|_| take_day(scanner)));
    let days = last.map_or(first.clone(), |last| format!("{first} to {}", spell::ordinal(last)));
    if month_of_date(&context.previous, is_ordinal || year_follows(scanner)).is_some()
        && !is_plural(scanner.next_word())
    {
        return Some(days);
    }
    let is_sure = scanner.look(|ahead| ahead.eat(' ') && !ahead.take_letters().is_empty() && year_follows(ahead));
    month_of_date(scanner.next_word(), is_sure)?;
    Some(format!("{}{days} of", if context.previous.eq_ignore_ascii_case("the") { "" } else { "the " }))
}

/// `2024-03-05`, and `3/5/2024` with the month first unless that cannot be. `5.3.2024` has the day first.
pub fn numeric_date(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let first = digits(scanner)?;
    let separator = scanner.take_any("-/.")?;
    let second = digits(scanner).filter(|second| second.len() <= 2)?;
    require(scanner.eat(separator))?;
    let third = digits(scanner)?;
    require(!scanner.look(|ahead| ahead.eat(separator) && ahead.sees_digit()) && scanner.next_visible() != Some('='))?;
    let (year, month, day) = match (first.len(), third.len()) {
        (4, 1 | 2) if first.starts_with(['1', '2']) => (first, second, third),
        (1 | 2, 2) if separator != '/' => return None,
        (1 | 2, 2 | 4) if separator == '.' || first.parse::<u8>().ok()? > 12 => (third, second, first),
        (1 | 2, 2 | 4) => (third, first, second),
        _ => return None,
    };
    let words = in_words(Some(year), Some(month), Some(day))?;
    let has_time = scanner.attempt(|scanner| require(scanner.eat('T') && scanner.sees_digit())).is_some();
    Some(format!("{words}{}", if has_time { " at" } else { "" }))
}

/// A date of which any part may be missing. `None` if a part is impossible.
pub fn in_words(year: Option<&str>, month: Option<&str>, day: Option<&str>) -> Option<String> {
    let mut words = Vec::new();
    if let Some(month) = month {
        words.push(MONTHS.get(month.parse::<usize>().ok()?.checked_sub(1)?)?.to_string());
    }
    if let Some(day) = day {
        let comma = if year.is_some() { "," } else { "" };
        words.push(format!("{}{comma}", spell::ordinal(day.parse().ok().filter(|day| (1..=31).contains(day))?)));
    }
    if let Some(year) = year {
        let value = year.parse().ok().filter(|_| year.len() <= 4)?;
        words.push(if year.len() == 2 { spell::pair(value) } else { spell::year(value) });
    }
    Some(words.join(" ")).filter(|words| !words.is_empty())
}

fn take_month(scanner: &mut Scanner) -> Option<String> {
    let name = month_of_date(scanner.take_letters(), true)?;
    Some((MONTHS.iter().position(|known| *known == name)? + 1).to_string())
}

/// Two or four digits after `separator`.
fn take_year<'a>(scanner: &mut Scanner<'a>, separator: char) -> Option<&'a str> {
    scanner.attempt(|scanner| {
        require(scanner.eat(separator)).and_then(|()| digits(scanner)).filter(|year| matches!(year.len(), 2 | 4))
    })
}

/// `Jan-15-2020`, `Jan/15` and `Jan-2020`.
pub fn month_and_day(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let (month, separator) = (take_month(scanner)?, scanner.take_any("-/")?);
    let number = digits(scanner)?;
    let (day, year) =
        if number.len() == 4 { (None, Some(number)) } else { (Some(number), take_year(scanner, separator)) };
    in_words(year, Some(&month), day).filter(|_| scanner.at_word_end())
}

/// `15-Jan-2020`, `2020-Jan-15`, `15JAN2020`, and `12/25` after a word such as "on".
pub fn day_and_month(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let (first, separator) = (digits(scanner)?, scanner.take_any("-/"));
    if separator == Some('/') && scanner.sees_digit() {
        let (second, cue) = (digits(scanner)?, context.previous.as_str());
        let is_weekday = full_name(&WEEKDAYS, SHORT_WEEKDAYS, context.word_before("").trim_end_matches('.')).is_some();
        // "Cut it by 1/3" has a fraction, and "on 9/11" a name.
        let is_day = second.len() == 2 && (first, second) != ("9", "11") && (cue != "by" || first != "1");
        let is_padded = first.len() == 2 && first.starts_with('0');
        require(
            ends_here(scanner)
                && (is_weekday || (is_day && (is_listed(DAY_CUES, cue) || is_padded)) || is_listed("on due", cue))
                && scanner.next_word() != "of",
        )?;
        require((first, second) != ("9", "11"))?;
        return in_words(None, Some(first), Some(second));
    }
    let month = take_month(scanner)?;
    let last = match separator {
        Some(separator) => take_year(scanner, separator),
        None => Some(digits(scanner).filter(|year| year.len() == 4)?),
    };
    let (year, day) = if first.len() == 4 { (Some(first), last) } else { (last, Some(first)) };
    in_words(year, Some(&month), day).filter(|_| scanner.at_word_end())
}

/// Four digits are a year unless they count something.
pub fn year(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let value = digits(scanner).filter(|digits| digits.len() == 4)?.parse().ok()?;
    require((1000..2200).contains(&value) && ends_here(scanner))?;
    let is_cued = is_listed(YEAR_CUES, &context.previous) || month_of_date(&context.previous, true).is_some();
    let is_year = is_cued || {
        require(!is_in_calculation(scanner, context) || (1900..2100).contains(&value))?;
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
