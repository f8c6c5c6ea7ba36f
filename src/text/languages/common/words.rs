//! Abbreviations, addresses and symbols.

use super::rules::{Rules, pairs};
use crate::{
    characters::{is_wide, is_word_part},
    context::Context,
    languages::addresses,
    scanner::{Scanner, is_listed, require},
};

const DOMAINS: &str = "com org net edu gov io ai info eu de at ch es mx ar fr be ca it pt br cn uk me app dev";

pub fn abbreviation(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(!is_word_part(context.before))?;
    let first = scanner.peek()?;
    let starts_alike = |(written, _): &(&str, &str)| {
        written.chars().next().is_some_and(|own| matches(own, first, false) || matches(own, first, true))
    };
    let title = pairs(rules.vocabulary().titles).filter(starts_alike).find(|(written, _)| {
        scanner
            .attempt(|scanner| {
                require(
                    eat_letters(scanner, written, written.starts_with(char::is_lowercase))
                        && ends_word(scanner, written),
                )
            })
            .is_some()
    });
    let other = || {
        pairs(rules.vocabulary().abbreviations).filter(starts_alike).find(|(written, _)| {
            eat_written(rules, scanner, written, written.starts_with(char::is_lowercase)).is_some()
        })
    };
    title.or_else(other).map(|(_, spoken)| spoken.into())
}

/// Takes a symbol or an abbreviation as a whole word. Its last stop is left if it also ends the sentence.
pub fn eat_written(rules: Rules, scanner: &mut Scanner, written: &str, any_case: bool) -> Option<()> {
    let stem = written.strip_suffix('.').unwrap_or(written);
    scanner.attempt(|scanner| {
        require(eat_letters(scanner, stem, any_case) && ends_word(scanner, stem))?;
        if stem != written {
            // Without its stop, a short one could be any word.
            require(
                scanner.sees(|next| next == '.') || stem.contains('.') || (any_case && ["mio", "mrd"].contains(&stem)),
            )?;
            eat_own_stop(rules, scanner);
        }
        Some(())
    })
}

/// Takes the stop of an abbreviation or an ordinal, unless it also ends the sentence.
pub fn eat_own_stop(rules: Rules, scanner: &mut Scanner) {
    scanner.attempt(|scanner| {
        require(scanner.eat('.'))?;
        let goes_on = scanner
            .next_visible()
            .is_some_and(|next| !next.is_whitespace() && !next.is_control() && !"¿¡".contains(next));
        require(goes_on && !rules.habits.opens_sentence(scanner.next_word()))
    });
}

/// A space in `written` may be left out.
fn eat_letters(scanner: &mut Scanner, written: &str, any_case: bool) -> bool {
    written.chars().all(|wanted| scanner.take_if(|next| matches(wanted, next, any_case)).is_some() || wanted == ' ')
}

fn matches(wanted: char, next: char, any_case: bool) -> bool {
    wanted == next || (any_case && next.to_lowercase().eq([wanted]))
}

fn ends_word(scanner: &Scanner, written: &str) -> bool {
    !written.ends_with(|last: char| is_word_part(last) && !is_wide(last) && !"ºª".contains(last))
        || !scanner.sees(|next| is_word_part(next) && !is_wide(next) && !next.is_numeric())
}

pub fn address(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let names = Some(rules.vocabulary().address_marks).filter(|names| !names.is_empty())?;
    let domain = |scanner: &mut Scanner<'_>| {
        require(!is_word_part(context.before) && scanner.sees(|next| next.is_ascii_alphabetic()))?;
        let (name, ending) = addresses::take_joined(scanner, |next| next == '.').rsplit_once('.')?;
        require(
            name.len() > 2
                && is_listed(DOMAINS, ending)
                && !ending.contains(char::is_uppercase)
                && scanner.at_word_end(),
        )?;
        Some(format!("{name}.{ending}{}", addresses::take_joined(scanner, |next| "/.-_".contains(next))))
    };
    let found =
        scanner.attempt(addresses::url).or_else(|| scanner.attempt(|scanner| addresses::email(scanner, context)));
    let address = found.map(String::from).or_else(|| domain(scanner))?;
    let letters = |letters: &str| letters.to_uppercase().chars().map(String::from).collect::<Vec<_>>().join(" ");
    Some(addresses::words(&address, names, |digits| rules.digits(digits), letters))
}

pub fn symbol(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let symbol = scanner.take().filter(|symbol| !symbol.is_alphanumeric())?;
    let between_numbers = || context.after_number && scanner.next_visible().is_some_and(|next| next.is_ascii_digit());
    rules.symbol(symbol).filter(|_| !"*/<>".contains(symbol) || between_numbers()).map(String::from)
}
