//! Numbers as words, in American style.

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [(u64, &str); 7] = [
    (1_000_000_000_000_000_000, "quintillion"),
    (1_000_000_000_000_000, "quadrillion"),
    (1_000_000_000_000, "trillion"),
    (1_000_000_000, "billion"),
    (1_000_000, "million"),
    (1_000, "thousand"),
    (100, "hundred"),
];
const IRREGULAR_ORDINALS: [(&str, &str); 8] = [
    ("one", "first"),
    ("two", "second"),
    ("three", "third"),
    ("five", "fifth"),
    ("eight", "eighth"),
    ("nine", "ninth"),
    ("twelve", "twelfth"),
    ("y", "ieth"),
];

pub fn cardinal(value: u64) -> String {
    match SCALES.iter().find(|(size, _)| value >= *size) {
        Some((size, name)) if value.is_multiple_of(*size) => format!("{} {name}", cardinal(value / size)),
        Some((size, name)) => format!("{} {name} {}", cardinal(value / size), cardinal(value % size)),
        None if value < 20 => SMALL[value as usize].into(),
        None if value.is_multiple_of(10) => TENS[value as usize / 10 - 2].into(),
        None => format!("{}-{}", cardinal(value - value % 10), cardinal(value % 10)),
    }
}

pub fn ordinal(value: u64) -> String {
    let words = cardinal(value);
    let irregular = IRREGULAR_ORDINALS.iter().find_map(|(end, new)| Some(format!("{}{new}", words.strip_suffix(end)?)));
    irregular.unwrap_or(words + "th")
}

/// "Four one five".
pub fn digits(text: &str) -> String {
    text.chars().filter_map(|digit| Some(SMALL[digit.to_digit(10)? as usize])).collect::<Vec<_>>().join(" ")
}

/// A run of digits as a number, or one by one if it starts with a zero or is too long to have a name.
pub fn integer(text: &str) -> String {
    match text.parse() {
        Ok(value) if !text.starts_with('0') => cardinal(value),
        _ => digits(text),
    }
}

/// The last two digits of a year or a time: "oh five", "forty-five".
pub fn pair(value: u64) -> String {
    if value < 10 { format!("oh {}", cardinal(value)) } else { cardinal(value) }
}

pub fn year(value: u64) -> String {
    match (value / 100, value % 100) {
        _ if value < 1000 || value % 1000 < 10 => cardinal(value),
        (century, 0) => format!("{} hundred", cardinal(century)),
        (century, rest) => format!("{} {}", cardinal(century), pair(rest)),
    }
}

/// Whether people say "five thirty-sixths", and not "five over thirty-six".
pub fn has_fraction_name(numerator: u64, denominator: u64) -> bool {
    (1..denominator).contains(&numerator) && (denominator <= 100 || numerator == 1 || denominator == 1000)
}

pub fn fraction(numerator: u64, denominator: u64) -> String {
    let part: String = match (denominator, numerator) {
        (2, 1) => "half".into(),
        (2, _) => "halve".into(),
        (4, _) => "quarter".into(),
        _ => ordinal(denominator).trim_start_matches(if denominator.is_multiple_of(100) { "one " } else { " " }).into(),
    };
    format!("{} {part}{}", cardinal(numerator), if numerator == 1 { "" } else { "s" })
}

/// Capitals with spaces between them, which is how the phonemizer takes spelled letters.
pub fn letters(text: &str) -> String {
    let capitals = text.chars().filter(|letter| letter.is_alphabetic()).map(|letter| letter.to_uppercase().to_string());
    capitals.collect::<Vec<_>>().join(" ")
}

/// One form of a noun written as `singular|plural`, or as just the singular if the plural adds an s.
pub fn noun(forms: &str, is_one: bool) -> String {
    match (forms.split_once('|'), is_one) {
        (Some((singular, _)), true) => singular.into(),
        (Some((_, plural)), false) => plural.into(),
        (None, true) => forms.into(),
        (None, false) => format!("{forms}s"),
    }
}
