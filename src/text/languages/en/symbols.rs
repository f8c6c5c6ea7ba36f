//! Signs and symbols, many of which depend on what is around them.

use super::{amount::Amount, money::Currency, spell, units};
use crate::{
    scanner::{Scanner, is_listed, look_up, require},
    token::Context,
};

/// Longest first where one starts another.
const ALWAYS: &[(&str, &str)] = &[
    ("+/-", "plus or minus"),
    ("<=", "less than or equal to"),
    (">=", "greater than or equal to"),
    ("!=", "does not equal"),
    ("->", "to"),
    ("=>", "to"),
    ("===", "equals"),
    ("==", "equals"),
    ("&&", "and"),
    ("&", "and"),
    ("@", "at"),
    ("+", "plus"),
    ("=", "equals"),
    ("%", "percent"),
    ("°", "degrees"),
    ("±", "plus or minus"),
    ("×", "times"),
    ("÷", "divided by"),
    ("≈", "approximately"),
    ("≠", "does not equal"),
    ("≤", "less than or equal to"),
    ("≥", "greater than or equal to"),
    ("→", "to"),
    ("⇒", "to"),
    ("√", "the square root of"),
    ("∞", "infinity"),
    ("§", "section"),
    ("¶", "paragraph"),
    ("©", "copyright"),
    ("№", "number"),
];
const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const POWERS: [(&str, &str); 2] = [("2", "squared"), ("3", "cubed")];
const PER_WORDS: &str = "second minute hour day night week month year person user unit piece share gallon mile";

/// The words for a symbol. They are empty for one that only separates.
pub fn read(scanner: &mut Scanner, context: &Context) -> Option<String> {
    if let Some(words) =
        scanner.attempt(|scanner| power(scanner, context)).or_else(|| scanner.attempt(|at| per(at, context)))
    {
        return Some(words);
    }
    if let Some(&(_, words)) = ALWAYS.iter().find(|(symbol, _)| scanner.eat_text(symbol)) {
        return Some(words.into());
    }
    // A lone dollar sign is more often a prompt or the edge of a formula.
    if let Some(currency) = scanner.attempt(|scanner| Currency::take(scanner).filter(|found| found.name != "dollar")) {
        return Some(spell::noun(currency.name, false));
    }
    let symbol = scanner.take()?;
    contextual(symbol, scanner, context).map(String::from)
}

fn starts_number(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        ahead.attempt(Currency::take);
        Amount::take(ahead).is_some()
    })
}

fn contextual(symbol: char, scanner: &Scanner, context: &Context) -> Option<&'static str> {
    let after_word = context.before.is_alphanumeric();
    let stands_apart = || context.before == ' ' && scanner.sees(|next| next == ' ');
    let before_number = || {
        scanner.look(|ahead| {
            ahead.eat(' ');
            ahead.eat('-');
            starts_number(ahead)
        })
    };
    let between_numbers = || context.after_number && before_number();
    Some(match symbol {
        '-' | '–' if " \n([=/:~".contains(context.before) && starts_number(scanner) => "minus",
        '-' | '–' if between_numbers() && starts_equation(scanner) => "minus",
        '-' | '–' if between_numbers() => "to",
        '-' | '–' if after_word && is_weekday_range(scanner, context) => "to",
        '.' if !scanner.sees(char::is_alphabetic) => return None,
        '.' if after_word && scanner.sees(|next| next.is_ascii_lowercase()) => "dot",
        '.' if context.before == ' '
            || (after_word && scanner.look(|ahead| is_listed("com org net", ahead.take_letters()))) =>
        {
            "dot"
        }
        ':' if context.after_number && scanner.sees_digit() => "to",
        '/' if between_numbers() && (stands_apart() || starts_equation(scanner)) => "divided by",
        '/' if context.after_number && scanner.look(|ahead| is_listed("5 10 20 100", ahead.take_digits())) => "out of",
        '/' if between_numbers() => "",
        '/' if stands_apart() || context.before == '<' => "",
        '/' => "slash",
        '*' if between_numbers() => "times",
        '#' if scanner.sees_digit() => "number",
        '#' if is_listed("C F G D A", &context.previous) && after_word => "sharp",
        '#' if !after_word && scanner.sees(char::is_alphabetic) => "hashtag",
        '~' if between_numbers() && after_word => "to",
        '~' if before_number() => "about",
        '<' if stands_apart() || before_number() => "less than",
        '>' if stands_apart() || before_number() => "greater than",
        '*' | '#' | '~' | '<' | '>' | '^' | '$' | '{' | '}' | '•' | '·' | '†' | '‡' | '←' => "",
        _ => return None,
    })
}

fn is_weekday_range(scanner: &Scanner, context: &Context) -> bool {
    let is_weekday = |word: &str| is_listed(super::dates::SHORT_WEEKDAYS, word);
    is_weekday(&context.previous) && is_weekday(scanner.look(Scanner::take_letters))
}

/// Whether only arithmetic lies between here and an equals sign.
fn starts_equation(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        ahead.take_up_to(24, |next| next.is_ascii_digit() || " +-*/×÷()".contains(next));
        ahead.eat('=')
    })
}

/// `x²`, `10⁻⁶` and `2^8`.
fn power(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let (is_negative, digits): (bool, String) = if scanner.eat('^') {
        require(context.before.is_alphanumeric() || context.before == ')')?;
        (scanner.eat('-'), scanner.take_digits().into())
    } else {
        let digit = |raised: char| char::from_digit(SUPERSCRIPTS.chars().position(|known| known == raised)? as u32, 10);
        (scanner.eat('⁻'), scanner.take_up_to(8, |next| digit(next).is_some()).chars().filter_map(digit).collect())
    };
    require(!digits.is_empty())?;
    // After a longer word it marks a footnote.
    if !context.after_number
        && context.before != ')'
        && context.previous.chars().count() != 1
        && context.previous != "mc"
    {
        return Some(spell::integer(&digits));
    }
    let named = look_up(&POWERS, &digits).filter(|_| !is_negative).map(String::from);
    named.or_else(|| {
        Some(format!("to the power of {}{}", if is_negative { "minus " } else { "" }, spell::integer(&digits)))
    })
}

/// The `/h` of `50 km/h` and the `/month` of `$5/month`.
fn per(scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(scanner.eat('/'))?;
    if let Some(word) = scanner.attempt(|at| Some(at.take_letters()).filter(|word| is_listed(PER_WORDS, word))) {
        let is_rate =
            context.after_number || (context.previous.ends_with('s') && !is_listed(PER_WORDS, &context.previous));
        return is_rate.then(|| format!("per {word}"));
    }
    require(context.after_number)?;
    let is_squared = scanner.look(|ahead| ahead.eat_text("s²"));
    let name = if is_squared && scanner.eat_text("s²") { "second squared" } else { units::take_name(scanner)?.1 };
    Some(format!("per {}", spell::noun(name, true)))
}
