//! Roman numerals, which are numbers only as a heading, or after a name or a word such as "chapter".

use super::{abbreviations::starts_sentences, spell};
use crate::{
    characters::{is_capitalized, roman_value},
    context::Context,
    markup::{BLOCK_END, HEADING_END, LINE_END},
    scanner::{Scanner, is_listed, require},
};

const RULERS: &str = "Alexander Alfonso Amenhotep Benedict Boniface Carlos Catherine Charles Christian Clement \
    Cleopatra Constantine Darius David Edward Elizabeth Felipe Ferdinand Francis Frederick George Gregory Gustav \
    Harald Henri Henry Innocent Isabella Ivan James John Joseph Julius Leo Leopold Louis Ludwig Mary Mehmed Napoleon \
    Nicholas Otto Paul Peter Philip Pius Ramesses Ramses Richard Robert Thutmose Urban Victor Wilhelm William";
const NUMBERED: &str = "act appendix article book bowl category chapter class division episode grade level mark part \
    phase scene schedule section stage tier title type unit vol. volume war";
/// Words that follow "Charles I" or "Part I" but not the pronoun.
const AFTER_NUMERAL: &str = "of and in is to the";

/// Whether a numeral that opens its line stands alone there, or before a title.
fn is_heading(numeral: &str, scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        let is_one_letter = numeral.len() == 1;
        if !is_one_letter
            && (ahead.eat_text(": ") || ahead.eat_text(" - ") || ahead.eat_text(" – ") || ahead.eat_text(" — "))
        {
            return numeral != "XL" && numeral != "IV" || ahead.sees(char::is_uppercase);
        }
        let has_stop = ahead.eat('.');
        ahead.eat(' ');
        match ahead.peek() {
            _ if numeral == "L" || numeral == "XL" => false,
            Some(HEADING_END) => true,
            Some(BLOCK_END) => !is_one_letter || has_stop,
            Some(LINE_END) | None => !is_one_letter,
            Some(_) => false,
        }
    })
}

pub fn roman(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let previous = context.previous.as_str();
    let numeral = scanner.take_letters();
    let value = roman_value(numeral).filter(|_| scanner.at_word_end())?;
    if context.before == BLOCK_END {
        return is_heading(numeral, scanner).then(|| spell::cardinal(value));
    }
    require(context.before == ' ' && !previous.is_empty())?;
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
