//! Dates and times of day.

use super::{amount::Amount, quantities::with_unit, rules::Rules, words::eat_own_stop};
use crate::{
    characters::is_word_part,
    context::Context,
    scanner::{Scanner, require},
};

/// `24.12.2024`, `2024-12-24` and the like.
pub fn numeric_date(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let first = scanner.take_digits();
    let mark = scanner.take_any("./-·")?;
    let is_spaced = mark == '.'
        && (rules.locale.date_pattern().contains("d.") || rules.locale.puts_year_first())
        && scanner.eat(' ');
    let second = scanner.take_digits();
    require(scanner.eat(mark) && (!is_spaced || scanner.eat(' ')))?;
    let third = scanner.take_digits();
    require(!is_spaced || first.len() == 4 || third.len() == 4)?;
    require(!scanner.look(|ahead| ahead.eat(mark) && ahead.sees_digit()))?;
    let has_year_first = first.len() == 4 || (rules.locale.puts_year_first() && third.len() <= 2);
    let (year, month, day) = if has_year_first { (first, second, third) } else { (third, second, first) };
    // With a short year, only leading zeros or slashes tell a date from a version.
    let is_clear = year.len() == 4 || (year.len() == 2 && (mark == '/' || (month.len() == 2 && day.len() == 2)));
    // German also writes `24.12.`
    let has_no_year =
        year.is_empty() && mark == '.' && rules.locale.date_pattern().starts_with("d.") && month.len() == 2;
    require((is_clear || has_no_year) && month.len() <= 2 && day.len() <= 2)?;
    let (mut month, mut day) = (month.parse::<u64>().ok()?, day.parse::<u64>().ok()?);
    if month > 12 && !has_year_first {
        (month, day) = (day, month);
    }
    require((1..=12).contains(&month) && (1..=31).contains(&day))?;
    let year = match year.parse() {
        Ok(_) if year.starts_with('0') || (year.len() == 2 && !rules.has_spaces()) => rules.digits(year),
        parsed => parsed.map(|year| rules.year(year)).unwrap_or_default(),
    };
    let field = |letter: char, width: usize| match letter {
        'd' => Some(day_words(rules, day, context)),
        'M' if width > 2 => rules.locale.month(month).map(|name| name.replace(&month.to_string(), &rules.count(month))),
        'M' => Some(rules.count(month)),
        'y' => Some(year.clone()),
        _ => None,
    };
    Some(by_pattern(rules, rules.locale.date_pattern(), field))
}

/// `3 mars`, `1 de mayo`, `2. Mär.`: the month is written out, and the year is left to its own rule.
pub fn day_and_month(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let day = scanner.take_up_to(3, |next| next.is_ascii_digit()).parse().ok().filter(|day| (1..=31).contains(day))?;
    let is_dotted = rules.locale.date_pattern().contains("d.") && scanner.eat('.');
    require(scanner.eat(' ') || is_dotted)?;
    let of = if rules.locale.date_pattern().contains("'de' M") { "de" } else { "" };
    scanner.attempt(|scanner| require(!of.is_empty() && scanner.eat_text("de ")));
    let written = scanner.take_up_to(24, is_word_part);
    let name = rules.locale.month(rules.locale.month_named(written)?)?;
    if name.to_lowercase() != written.to_lowercase() {
        // "3 mar" and "5 sets" are no dates.
        let before_year = scanner.look(|ahead| ahead.eat(' ') && ahead.take_digits().len() == 4);
        require(is_dotted || before_year || scanner.sees(|next| next == '.'))?;
        eat_own_stop(rules, scanner);
    }
    Some(rules.phrase([&day_words(rules, day, context), of, name]))
}

fn day_words(rules: Rules, day: u64, context: &Context) -> String {
    let ordinal = || rules.ordinal(day, "").filter(|_| rules.locale.date_pattern().contains("d."));
    rules.habits.day(rules, day, context).or_else(ordinal).unwrap_or_else(|| rules.count(day))
}

/// `14:30` or `14:30:05`.
pub fn time(rules: Rules, scanner: &mut Scanner, _: &Context) -> Option<String> {
    let hour = take_hour(scanner)?;
    let part = |scanner: &mut Scanner| require(scanner.eat(':')).and_then(|()| take_minute(scanner));
    let (minute, second) = (part(scanner)?, scanner.attempt(part));
    // The words for the hour say what the symbol does.
    scanner.attempt(|scanner| {
        scanner.eat(' ');
        require(
            (scanner.eat_text("Uhr") || scanner.eat('h'))
                && scanner.at_word_end()
                && !scanner.sees(|next| next == '\''),
        )
    });
    let Some(second) = second.filter(|&second| second > 0) else { return Some(clock(rules, hour, minute)) };
    let seconds = || {
        with_unit(rules, &Amount { whole: second.to_string(), ..Amount::default() }, "s").unwrap_or(rules.count(second))
    };
    let worded = worded_time(rules, [hour, minute, second]);
    Some(worded.unwrap_or_else(|| {
        format!("{}, {}", clock(rules, hour, minute), rules.phrase([rules.vocabulary().and, &seconds()]))
    }))
}

/// `14h30`, `14 h 30` and `14.30 h`, where the language has words for the time of day.
pub fn lettered_time(rules: Rules, scanner: &mut Scanner, _: &Context) -> Option<String> {
    let has_zero = scanner.sees(|first| first == '0');
    let hour = take_hour(scanner)?;
    let dotted = scanner.attempt(|scanner| require(scanner.eat('.')).and_then(|()| take_minute(scanner)));
    let is_apart = scanner.eat(' ');
    if let Some(minute) = dotted.filter(|_| {
        scanner.look(|ahead| ahead.take_any("ap").is_some() && (ahead.eat_text(".m") || ahead.eat_text(". m")))
    }) {
        return rules.habits.clock(rules, hour, minute);
    }
    require(scanner.eat('h') || (dotted.is_some() && scanner.eat_text("Uhr")))?;
    let after = |scanner: &mut Scanner| {
        require(!is_apart || scanner.eat(' '))?;
        let minute = take_minute(scanner)?;
        // With its own unit it is a duration.
        require(scanner.next_word() != "min").map(|()| minute)
    };
    // `08h` is a time of day, and `8h` may as well be a duration.
    let minute = dotted.or_else(|| scanner.attempt(after)).or((has_zero && !is_apart).then_some(0))?;
    scanner.eat_text("min");
    require(scanner.at_word_end())?;
    rules.habits.clock(rules, hour, minute)
}

pub fn take_hour(scanner: &mut Scanner) -> Option<u64> {
    Some(scanner.take_digits()).filter(|digits| digits.len() <= 2)?.parse().ok().filter(|&hour| hour <= 24)
}

pub fn take_minute(scanner: &mut Scanner) -> Option<u64> {
    Some(scanner.take_digits()).filter(|digits| digits.len() == 2)?.parse().ok().filter(|&minute| minute < 60)
}

fn clock(rules: Rules, hour: u64, minute: u64) -> String {
    let as_on_a_display = || {
        let zero = if minute < 10 { rules.count(0) } else { String::new() };
        rules.phrase([rules.count(hour), zero, rules.count(minute)].iter().take(if minute == 0 { 1 } else { 3 }))
    };
    rules
        .habits
        .clock(rules, hour, minute)
        .or_else(|| worded_time(rules, [hour, minute, 0]))
        .unwrap_or_else(as_on_a_display)
}

/// By CLDR's pattern, if that has words. What is zero at its end is left out.
fn worded_time(rules: Rules, [hour, minute, second]: [u64; 3]) -> Option<String> {
    let pattern = Some(rules.locale.time_pattern()).filter(|pattern| !pattern.contains([':', '.']))?;
    let end = if second > 0 { None } else { pattern.find(if minute > 0 { 's' } else { 'm' }) };
    let field = |letter: char, _| match letter {
        'H' | 'h' => Some(rules.count(hour)),
        'm' => Some(rules.count(minute)),
        's' => Some(rules.count(second)),
        _ => None,
    };
    Some(by_pattern(rules, &pattern[..end.unwrap_or(pattern.len())], field))
}

/// `field` is given each run of one Latin letter, and its length. Stops and one-letter abbreviations are not spoken.
fn by_pattern(rules: Rules, pattern: &str, field: impl Fn(char, usize) -> Option<String>) -> String {
    let mut words = String::new();
    for (index, part) in pattern.split('\'').enumerate() {
        if index % 2 == 1 {
            words += if part.chars().count() > 1 { part } else { "" };
            continue;
        }
        let letters: Vec<char> = part.replace(" թ.", "").chars().filter(|mark| !".,".contains(*mark)).collect();
        for run in letters.chunk_by(|left, right| left == right) {
            match run[0] {
                letter if letter.is_ascii_alphabetic() => words.extend(field(letter, run.len())),
                _ => words.extend(run),
            }
        }
    }
    rules.phrase(words.split(' '))
}
