//! Whole numbers, decimals, fractions and ordinals, alone or with a unit.

use super::{
    abbreviations::LABELLED,
    amount::{Amount, digits, is_adjective, scale_word, take_whole},
    money, spell, units,
};
use crate::{
    characters::is_capitalized,
    scanner::{Scanner, is_listed, look_up, require},
    token::Context,
};

/// Letters that scale any number; money has more.
const SCALE_LETTERS: [(&str, &str); 6] =
    [("k", "thousand"), ("m", "million"), ("K", "thousand"), ("M", "million"), ("B", "billion"), ("bn", "billion")];

/// "Room 12B" and "221B Baker Street".
fn is_label(scanner: &Scanner, context: &Context) -> bool {
    (context.previous.len() > 2 && is_listed(LABELLED, &context.previous)) || is_capitalized(scanner.next_word())
}

fn amount_here<'a>(scanner: &mut Scanner<'a>, context: &Context) -> Option<Amount<'a>> {
    // ".5" is a number only where a word could start.
    require(!scanner.sees(|first| first == '.') || " \n(-$=~".contains(context.before))?;
    Amount::take(scanner)
}

/// A number with a unit or a currency after it.
pub fn measure(scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(!context.before.is_ascii_alphabetic() || context.before == 'x')?;
    let amount = amount_here(scanner, context)?;
    if let Some(words) = scanner.attempt(|scanner| money::suffixed(scanner, &amount)) {
        return Some(words);
    }
    if let Some(inches) = scanner.attempt(|scanner| inches_after_feet(scanner, &amount)) {
        return Some(format!("{} foot {inches}", amount.words()));
    }
    let scale = scanner.attempt(scale_word);
    let is_hyphenated = scanner.sees(|next| next == '-');
    let unit = units::take(scanner, &amount, context)?;
    let is_one = (amount.is_one() && scale.is_none()) || is_hyphenated || is_adjective(scanner, context);
    let words = [Some(amount.words()), scale, Some(spell::noun(unit, is_one))];
    Some(words.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

/// The `'11"` of a height.
fn inches_after_feet(scanner: &mut Scanner, feet: &Amount) -> Option<String> {
    require(feet.whole.len() == 1 && scanner.eat('\''))?;
    let inches = digits(scanner)?.parse().ok().filter(|inches| *inches < 12)?;
    let _ = scanner.eat('"') || scanner.eat_text("''");
    Some(spell::cardinal(inches))
}

pub fn ordinal(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let value = take_whole(scanner).parse().ok()?;
    is_listed("st nd rd th", scanner.take_letters()).then(|| spell::ordinal(value))
}

/// Any number that no other rule reads.
pub fn plain(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let amount = amount_here(scanner, context)?;
    let words = amount.words();
    let ending = scanner.attempt(|scanner| {
        let letters = scanner.take_letters();
        require(scanner.at_word_end() && !context.before.is_alphabetic())?;
        // 4K and 8K are pictures.
        require(!(letters == "K" && is_listed("two four eight", &words)))?;
        require(!(letters == "B" && amount.decimals.is_empty() && is_label(scanner, context)))?;
        look_up(&SCALE_LETTERS, letters).or((letters == "x").then_some("times")).map(String::from)
    });
    let ending = ending.or_else(|| scanner.attempt(exponent)).or_else(|| {
        scanner.attempt(|scanner| {
            require((scanner.eat('x') || scanner.eat_text(" x ")) && scanner.sees_digit()).map(|()| "by".into())
        })
    });
    Some(match ending {
        Some(ending) => format!("{words} {ending}"),
        None => words,
    })
}

/// The `e-3` of scientific notation.
fn exponent(scanner: &mut Scanner) -> Option<String> {
    scanner.take_any("eE")?;
    let sign = if scanner.take_any("+-") == Some('-') { "minus " } else { "" };
    let power = digits(scanner).filter(|power| power.len() <= 3)?.parse().ok()?;
    scanner.at_word_end().then(|| format!("times ten to the {sign}{}", spell::cardinal(power)))
}
