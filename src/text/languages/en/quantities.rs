//! Whole numbers, decimals, fractions and ordinals, alone or with a unit.

use super::{
    abbreviations::LABELLED,
    amount::{Amount, digits, is_adjective, scale_word, slashed_pair, take_whole},
    arithmetic::{is_in_calculation, is_maths},
    money, spell, units,
};
use crate::{
    characters::is_capitalized,
    context::{Context, Role},
    scanner::{Scanner, is_listed, look_up, require},
};

/// Letters that scale any number; money has more.
const SCALE_LETTERS: [(&str, &str); 6] =
    [("k", "thousand"), ("m", "million"), ("K", "thousand"), ("M", "million"), ("B", "billion"), ("bn", "billion")];

/// Words after a length that it does not describe, as it does "screen" in `a 27" screen`.
const AFTER_LENGTHS: &str = "long wide tall high deep thick away apart across and but from above below each when with for \
    was were are the per off over under";

/// "Room 12B" and "221B Baker Street".
fn is_label(scanner: &Scanner, context: &Context) -> bool {
    (context.previous.len() > 2 && is_listed(LABELLED, &context.previous)) || is_capitalized(scanner.next_word())
}

fn amount_here<'a>(scanner: &mut Scanner<'a>, context: &Context) -> Option<Amount<'a>> {
    // ".5" is a number only where a word could start.
    require(!scanner.sees(|first| first == '.') || " \n(-−$=~*+/×".contains(context.before))?;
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
    if let Some(words) = scanner.attempt(|scanner| marked_length(scanner, &amount, context)) {
        return Some(words);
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
    require(feet.whole.len() <= 2 && scanner.eat('\''))?;
    let is_spaced = scanner.take_any(" -").is_some();
    let inches = digits(scanner)?.parse().ok().filter(|inches| *inches < 12)?;
    require(scanner.eat('"') || scanner.eat_text("''") || !is_spaced)?;
    Some(spell::cardinal(inches))
}

/// `27"` and `8'`, unless the mark closes a quotation. After degrees they are seconds and minutes.
fn marked_length(scanner: &mut Scanner, amount: &Amount, context: &Context) -> Option<String> {
    let is_double = scanner.eat('"') || scanner.eat_text("''");
    require((is_double || scanner.eat('\'')) && !context.open_quotes[usize::from(!is_double)])?;
    let is_angle = context.recent.iter().take(2).any(|word| word.contains('°'));
    require(is_angle || scanner.at_word_end() || scanner.look(|ahead| ahead.eat('x') && ahead.sees_digit()))?;
    let name = [["foot|feet", "inch|inches"], ["minute", "second"]][usize::from(is_angle)][usize::from(is_double)];
    let next = scanner.next_word();
    let describes = !is_angle && next.len() > 2 && !is_listed(AFTER_LENGTHS, next);
    Some(format!("{} {}", amount.words(), spell::noun(name, amount.is_one() || describes)))
}

/// `1/36`, `22/7` and `3/4ths`. Usual fractions with a unit, and pairs such as `24/7`, are left to other rules.
pub fn slashed(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let is_in_name = context.before.is_alphabetic() || (context.before == '-' && context.last == Role::Other);
    require(context.before != '/' && !is_in_name)?;
    let (above, below) = slashed_pair(scanner)?;
    let ending = scanner.attempt(|scanner| require(is_listed("st nd rd th ths rds nds", scanner.take_letters())));
    if ending.is_some() {
        return Some(spell::fraction(above, below).replace("quarter", "fourth")).filter(|_| below > 1);
    }
    let is_calculated = is_maths(scanner, context)
        || context.has_recent(6, "probability chance odds fraction ratio")
        || scanner.next_word() == "of";
    let is_idiom = matches!((above, below), (24, 7) | (9, 11) | (7, 11) | (20, 20))
        || above + below == 100 && above.is_multiple_of(5) && above > 5;
    let is_score = matches!(below, 5 | 10 | 20 | 100) && above <= below && above > 1
        || scanner.next_word() == "stars"
        || context.has_recent(4, "score scored rated rating");
    let is_years = (1000..2200).contains(&above) && (below == above + 1 || below == (above + 1) % 100);
    if is_years {
        return Some(format!(
            "{} {}",
            spell::year(above),
            if below < 100 { spell::pair(below) } else { spell::year(below) }
        ));
    }
    require(scanner.at_word_end() && !scanner.sees(|next| next == '%') && (is_calculated || !(is_idiom || is_score)))?;
    if spell::has_fraction_name(above, below) {
        return Some(spell::fraction(above, below)).filter(|_| !matches!(below, 2..=9 | 12 | 16 | 32 | 64));
    }
    let link = if scanner.next_visible() == Some('=') { "divided by" } else { "over" };
    Some(format!("{} {link} {}", spell::cardinal(above), spell::cardinal(below)))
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
        let next = scanner.next_word();
        let compares = next.ends_with("er") || is_listed("more less as speedup", next);
        let is_term = scanner.next_visible().is_some_and(|next| "²³^".contains(next))
            || scanner.look(|ahead| ahead.eat_text(" - ") || ahead.eat_text(" − "));
        // In `3x - 2` and `2k + 1` the letter is a variable.
        let is_variable = match letters {
            "x" => !compares && (is_term || is_maths(scanner, context)),
            "k" => amount.whole.len() == 1 && amount.decimals.is_empty() && is_in_calculation(scanner, context),
            _ => false,
        };
        require(!is_variable)?;
        look_up(&SCALE_LETTERS, letters).or((letters == "x").then_some("times")).map(String::from)
    });
    let ending = ending.or_else(|| scanner.attempt(exponent));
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
