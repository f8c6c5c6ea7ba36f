//! Roman numerals, which are numbers only after a name or a word such as "chapter".

use super::{abbreviations::starts_sentences, spell};
use crate::{
    characters::is_capitalized,
    scanner::{Scanner, is_listed, look_up, require},
    token::Context,
};

const RULERS: &str = "Alexander Alfonso Amenhotep Benedict Boniface Carlos Catherine Charles Christian Clement \
    Cleopatra Constantine Darius David Edward Elizabeth Felipe Ferdinand Francis Frederick George Gregory Gustav \
    Harald Henri Henry Innocent Isabella Ivan James John Joseph Julius Leo Leopold Louis Ludwig Mary Mehmed Napoleon \
    Nicholas Otto Paul Peter Philip Pius Ramesses Ramses Richard Robert Thutmose Urban Victor Wilhelm William";
const NUMBERED: &str = "act appendix article book bowl category chapter class division episode grade level mark part \
    phase scene schedule section stage tier title type unit vol. volume war";
/// Words that follow "Charles I" or "Part I" but not the pronoun.
const AFTER_NUMERAL: &str = "of and in is to the";
const SIGNS: [(char, u64); 4] = [('I', 1), ('V', 5), ('X', 10), ('L', 50)];
const ONES: [&str; 10] = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"];
const TENS: [&str; 9] = ["", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX"];

fn value(numeral: &str) -> Option<u64> {
    look_up(&SIGNS, numeral.chars().next()?)?;
    (1..90).find(|value| numeral.strip_prefix(TENS[value / 10]) == Some(ONES[value % 10])).map(|value| value as u64)
}

pub fn roman(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let previous = context.previous.as_str();
    require(context.before == ' ' && !previous.is_empty())?;
    let numeral = scanner.take_letters();
    let value = value(numeral).filter(|_| scanner.at_word_end())?;
    let is_possessive = scanner.attempt(|scanner| require(scanner.eat_text("'s") && scanner.at_word_end())).is_some();
    require(!scanner.look(|ahead| ahead.take_any("'-").is_some() && ahead.sees(char::is_alphabetic)))?;
    let is_ruler = is_capitalized(previous) && is_listed(RULERS, previous);
    let is_numbered = is_listed(NUMBERED, previous);
    let is_number = if numeral.len() > 1 {
        let is_title = is_capitalized(previous) && !starts_sentences(previous);
        is_ruler || is_numbered || (is_title && value < 30 && (context.after_name || numeral != "IV"))
    } else {
        // One letter may be the pronoun, or an initial as in "John V. Smith".
        let next = scanner.next_word();
        let before_surname = scanner
            .look(|ahead| ahead.eat('.') && is_capitalized(ahead.next_word()) && !starts_sentences(ahead.next_word()));
        let is_pronoun = numeral == "I" && !next.is_empty() && !is_listed(AFTER_NUMERAL, next) && previous != "War";
        numeral != "L" && !is_pronoun && is_capitalized(previous) && (is_numbered || (is_ruler && !before_surname))
    };
    require(is_number)?;
    let words = if is_ruler { format!("the {}", spell::ordinal(value)) } else { spell::cardinal(value) };
    Some(if is_possessive { words + "'s" } else { words })
}
