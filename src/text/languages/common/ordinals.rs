//! Ordinals in digits, and Roman numerals.

use super::{
    amount::Amount,
    rules::{Rules, has_word, pairs},
    words::eat_own_stop,
};
use crate::{
    characters::{is_word_part, roman_value},
    context::Context,
    scanner::{Scanner, require},
};

/// `3e`, `1.ª`, `5-й`: with a suffix that people write, or that CLDR does.
pub fn suffixed(rules: Rules, scanner: &mut Scanner, _: &Context) -> Option<String> {
    let number = Amount::take_whole(rules, scanner)?.plain()?;
    require(scanner.sees(|next| next != ' '))?;
    let by_cldr = |scanner: &mut Scanner| {
        rules.locale.written_ordinals(number).into_iter().find_map(|(written, set)| {
            let suffix =
                written.strip_prefix(&number.to_string()).filter(|suffix| suffix.contains(char::is_alphabetic))?;
            let words = rules.locale.spell(&set, number)?;
            eat_suffix(scanner, suffix).map(|()| words)
        })
    };
    scanner.attempt(|scanner| by_habit(rules, scanner, number)).or_else(|| by_cldr(scanner))
}

fn by_habit(rules: Rules, scanner: &mut Scanner, number: u64) -> Option<String> {
    let (suffix, form) =
        pairs(rules.vocabulary().ordinal_suffixes).find(|(suffix, _)| eat_suffix(scanner, suffix).is_some())?;
    // The sign for degrees often stands in for the raised letter, and the other way round.
    let next = scanner.next_word();
    let before_noun = next.chars().count() > 1 && !rules.habits.is_small_word(next);
    require(suffix != "°" || before_noun || rules.locale.month_named(next).is_some())?;
    require(suffix != "º" || !["C", "F"].contains(&next))?;
    let is_shortened = form == "masculine" && before_noun && rules.habits.form_before(next) == Some("masculine");
    rules.ordinal(number, if is_shortened { "masculine-adjective" } else { form })
}

/// Hindi writes its nasal in either of two ways, or not at all.
fn eat_suffix(scanner: &mut Scanner, suffix: &str) -> Option<()> {
    scanner.attempt(|scanner| {
        for wanted in suffix.chars() {
            require(if "ँं".contains(wanted) {
                scanner.take_up_to(1, |next| "ँं".contains(next)).len() < 4
            } else {
                scanner.eat(wanted)
            })?;
        }
        require(scanner.at_word_end())
    })
}

/// `3. místo`, in a language whose ordinals have no suffix. Without ordinals in CLDR it is a plain number, but ends no sentence.
pub fn dotted(rules: Rules, scanner: &mut Scanner, _: &Context) -> Option<String> {
    let number = scanner.take_digits().parse().ok()?;
    require(scanner.eat('.') && rules.has_spaces())?;
    let has_suffixes =
        rules.locale.written_ordinals(2).iter().any(|(written, _)| written.contains(char::is_alphabetic));
    require(!has_suffixes && scanner.next_word().starts_with(char::is_lowercase))?;
    Some(rules.ordinal(number, "").filter(|_| number < 1000).unwrap_or_else(|| rules.count(number)))
}

pub fn roman(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let cues = rules.vocabulary().numeral_cues;
    require(!cues.is_empty() && !is_word_part(context.before))?;
    let is_cued = has_word(cues, &context.previous);
    let written = scanner.take_up_to(8, |next| "IVXL".contains(next) || (is_cued && "ivx".contains(next)));
    let value = roman_value(&written.to_ascii_uppercase())?;
    // "Le" and "Ve" are words.
    let may_have_suffix =
        written.len() > 1 || scanner.look(|ahead| ahead.eat_text("er") || ahead.take_any("ºª").is_some());
    if let Some(words) = scanner
        .attempt(|scanner| by_habit(rules, scanner, value).filter(|_| may_have_suffix && !written.ends_with('L')))
    {
        return Some(words);
    }
    require(scanner.at_word_end() && !scanner.sees(|next| "'-".contains(next)))?;
    let after_name = context.previous.starts_with(char::is_uppercase) && context.previous.contains(char::is_lowercase);
    let after_name = after_name && !rules.habits.is_small_word(&context.previous) && !written.contains('L');
    // One letter after a name is more often an initial, and `XL` a size.
    let is_initial =
        written == "X" || scanner.look(|ahead| ahead.eat('.') && rules.habits.opens_sentence(ahead.next_word()));
    let is_ruler = after_name && (written.len() > 1 || !is_initial);
    require(is_cued || is_ruler || (written.len() > 1 && has_word(cues, scanner.next_word())))?;
    let words = rules.habits.numeral(rules, value, context)?;
    if rules.locale.date_pattern().starts_with("d.") {
        eat_own_stop(rules, scanner);
    }
    Some(words)
}
