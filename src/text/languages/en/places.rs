//! Street addresses in the United States and Britain.

use super::{
    abbreviations::{starts_sentences, take_period_unless},
    amount::{digits, is_plural},
    spell,
};
use crate::{
    characters::is_capitalized,
    context::Context,
    scanner::{Scanner, is_listed, look_up, require},
};

#[rustfmt::skip]
const STREETS: [(&str, &str); 16] = [
    ("Ave", "Avenue"), ("Av", "Avenue"), ("Blvd", "Boulevard"), ("Cir", "Circle"), ("Cres", "Crescent"), ("Ct", "Court"),
    ("Expy", "Expressway"), ("Fwy", "Freeway"), ("Hwy", "Highway"), ("Ln", "Lane"), ("Pkwy", "Parkway"), ("Pl", "Place"),
    ("Rd", "Road"), ("Sq", "Square"), ("Ter", "Terrace"), ("Trl", "Trail"),
];
const STREET_WORDS: &str = "St Street Dr Drive Way Broadway";
#[rustfmt::skip]
const DIRECTIONS: [(&str, &str); 8] = [
    ("N", "North"), ("S", "South"), ("E", "East"), ("W", "West"),
    ("NE", "Northeast"), ("NW", "Northwest"), ("SE", "Southeast"), ("SW", "Southwest"),
];
#[rustfmt::skip]
const STATES: [(&str, &str); 52] = [
    ("AL", "Alabama"), ("AK", "Alaska"), ("AZ", "Arizona"), ("AR", "Arkansas"), ("CA", "California"), ("CO", "Colorado"),
    ("CT", "Connecticut"), ("DE", "Delaware"), ("DC", "D C"), ("FL", "Florida"), ("GA", "Georgia"), ("HI", "Hawaii"),
    ("ID", "Idaho"), ("IL", "Illinois"), ("IN", "Indiana"), ("IA", "Iowa"), ("KS", "Kansas"), ("KY", "Kentucky"),
    ("LA", "Louisiana"), ("ME", "Maine"), ("MD", "Maryland"), ("MA", "Massachusetts"), ("MI", "Michigan"),
    ("MN", "Minnesota"), ("MS", "Mississippi"), ("MO", "Missouri"), ("MT", "Montana"), ("NE", "Nebraska"), ("NV", "Nevada"),
    ("NH", "New Hampshire"), ("NJ", "New Jersey"), ("NM", "New Mexico"), ("NY", "New York"), ("NC", "North Carolina"),
    ("ND", "North Dakota"), ("OH", "Ohio"), ("OK", "Oklahoma"), ("OR", "Oregon"), ("PA", "Pennsylvania"),
    ("PR", "Puerto Rico"), ("RI", "Rhode Island"), ("SC", "South Carolina"), ("SD", "South Dakota"), ("TN", "Tennessee"),
    ("TX", "Texas"), ("UT", "Utah"), ("VT", "Vermont"), ("VA", "Virginia"), ("WA", "Washington"), ("WV", "West Virginia"),
    ("WI", "Wisconsin"), ("WY", "Wyoming"),
];
/// States whose letters are also a word, a degree or a common acronym.
const AMBIGUOUS_STATES: &str = "AR CO CT DE HI ID IN LA MA MD ME MS MT OH OK OR PA PR SD VA";
/// Large cities of those states, after which the letters are no doubt the state.
const CITIES: &str = "Denver Boulder Hartford Wilmington Honolulu Boise Indianapolis Orleans Rouge Boston Cambridge Baltimore \
    Portland Jackson Billings Columbus Cleveland Cincinnati Tulsa City Eugene Salem Philadelphia Pittsburgh Richmond Arlington Rock";
const PLACE_CUES: &str = "in to from near of at visit visited via";

fn is_street(word: &str) -> bool {
    let word = word.trim_end_matches('.');
    is_capitalized(word)
        && (is_listed(STREET_WORDS, word)
            || STREETS.iter().any(|(short, long)| short.eq_ignore_ascii_case(word) || *long == word))
}

pub fn is_short_street(word: &str) -> bool {
    look_up(&STREETS, word).is_some()
}

/// Whether a street's name and its kind come next, after a space.
pub fn street_follows(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        for index in 0..4 {
            let word = if ahead.eat(' ') { ahead.take_up_to(24, char::is_alphanumeric) } else { "" };
            let is_ordinal =
                word.starts_with(|first: char| first.is_ascii_digit()) && word.ends_with(char::is_alphabetic);
            if index > 0 && (is_street(word) || word == "st") {
                return true;
            } else if !is_capitalized(word) && !is_ordinal {
                return false;
            }
            ahead.attempt(|ahead| require(word.len() <= 2 && ahead.eat('.')));
        }
        false
    })
}

/// The "1428" of a house, a room or a flight as "fourteen twenty-eight", with the direction that may follow it.
pub fn house_number(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let number = digits(scanner).filter(|number| number.len() <= 5 && !number.starts_with('0'))?;
    let is_label = is_listed("room rm rm. suite ste ste. apartment apt apt. flight route highway", &context.previous)
        && scanner.at_word_end()
        && !scanner.look(|ahead| ahead.take_any(".,:").is_some() && ahead.sees_digit())
        && !is_plural(scanner.next_word());
    require(context.before.is_whitespace() && (is_label || street_follows(scanner)))?;
    let value: u64 = number.parse().ok()?;
    let words = match number.len() {
        3 | 4 if !value.is_multiple_of(100) => format!("{} {}", spell::cardinal(value / 100), spell::pair(value % 100)),
        4 => spell::year(value),
        5 if !value.is_multiple_of(100) => spell::digits(number),
        _ => spell::cardinal(value),
    };
    let direction = scanner.attempt(|scanner| {
        let direction = require(scanner.eat(' ')).and_then(|()| look_up(&DIRECTIONS, scanner.take_letters()))?;
        scanner.eat('.');
        // In "12 E Street" it is the name.
        street_follows(scanner).then_some(direction)
    });
    Some(direction.map_or(words.clone(), |direction| format!("{words} {direction}")))
}

/// `Ave` after a name or a number, `NW` after a street, and a state before its ZIP code.
pub fn word(scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(context.before == ' ')?;
    let (word, previous) = (scanner.take_letters(), context.previous.as_str());
    require(scanner.at_word_end() && !scanner.sees(|next| next == '\''))?;
    let after_ordinal = context.after_number && previous.ends_with(char::is_alphabetic);
    if let Some(state) = look_up(&STATES, word).filter(|_| zip_follows(scanner) && !is_listed("ID", word)) {
        return Some(state.into());
    } else if is_street(previous) {
        return look_up(&DIRECTIONS, word).filter(|_| word.len() == 2).map(String::from);
    }
    let is_shouted = previous.len() > 1
        && !previous.contains(char::is_lowercase)
        && context.recent.iter().take(4).any(|word| word.starts_with(char::is_numeric));
    let is_written_so =
        |short: &str| short == word || ((is_shouted || after_ordinal) && short.eq_ignore_ascii_case(word));
    let street = STREETS
        .iter()
        .chain(&[("St", "Street")][..usize::from(after_ordinal)])
        .find(|(short, _)| is_written_so(short))?
        .1;
    require(
        (after_ordinal || (is_capitalized(previous) && !starts_sentences(previous))) && scanner.next_word() != "Maria",
    )?;
    take_period_unless(scanner, |next| {
        is_capitalized(next) && look_up(&DIRECTIONS, next).is_none() && !is_listed("Apt Suite Ste Unit", next)
    });
    Some(street.into())
}

fn zip_follows(scanner: &Scanner) -> bool {
    scanner.look(|ahead| ahead.eat(' ') && ahead.take_digits().len() == 5 && ahead.at_word_end())
}

/// The `, TX` after a town. Its comma ends no clause.
pub fn state(scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(
        is_capitalized(&context.previous) && context.previous.contains(char::is_lowercase) && scanner.eat_text(", "),
    )?;
    let letters = scanner.take_up_to(2, |next| next.is_ascii_uppercase());
    let state =
        look_up(&STATES, letters).filter(|_| scanner.at_word_end() && !scanner.sees(|next| "'-".contains(next)))?;
    let is_placed = || {
        let before_town = context.recent.iter().take(4).find(|word| !is_capitalized(word) || starts_sentences(word));
        let is_title = is_listed("MD MA MS PA ME OK HI OR ID", letters)
            && !before_town.is_some_and(|word| is_listed("in near", word));
        is_listed(CITIES, &context.previous)
            || context.recent.iter().take(5).any(|word| is_street(word))
            || (before_town.is_some_and(|word| is_listed(PLACE_CUES, word)) && !is_title && letters != "LA")
    };
    (!is_listed(AMBIGUOUS_STATES, letters) || zip_follows(scanner) || is_placed()).then(|| format!(", {state}"))
}
