//! Numbers that count something: money, units, and the noun that follows.

use super::{
    amount::Amount,
    rules::{Rules, has_word},
    words::eat_written,
};
use crate::{
    characters::is_wide,
    context::Context,
    scanner::{Scanner, is_listed, require},
};

const CODES_IN_ANY_CASE: &str = "EUR USD GBP CHF BRL MXN HKD JPY CNY";
/// As in "TOP 10" and "PHP 8".
const CODES_THAT_ARE_WORDS: &str = "ALL AMD BAM BOB CUP CVE GEL MAD MOP PEN PHP SAR SOS TOP";

struct Currency {
    code: String,
    /// Whether it was written as a sign or a word that names no country.
    is_short: bool,
}

/// Its sign may come before the amount or after it.
pub fn money(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let signed = |scanner: &mut Scanner| {
        let is_negative = !context.after_number && context.before.is_whitespace() && scanner.eat('-');
        let currency = currency(rules, scanner)?;
        scanner.eat(' ');
        let amount = Amount::take(rules, scanner, &Context::new())?;
        Some((Amount { is_negative: is_negative || amount.is_negative, ..amount }, currency))
    };
    let (amount, currency) = scanner.attempt(signed).or_else(|| {
        let amount = Amount::take(rules, scanner, context)?;
        scanner.eat_text(",-");
        scanner.eat(' ');
        let currency = scanner.attempt(|scanner| currency(rules, scanner));
        // Only an amount with cents gains from its currency's name being read with it.
        Some((
            amount.clone(),
            currency.or_else(|| named_currency(rules, scanner).filter(|_| amount.decimals.is_some()))?,
        ))
    })?;
    scanner.attempt(|scanner| require(scanner.eat(',') && scanner.take_any("-–").is_some()));
    let words = sum(rules, amount, &currency)?;
    Some(per_unit(rules, scanner, words))
}

fn currency(rules: Rules, scanner: &mut Scanner) -> Option<Currency> {
    let code = |scanner: &mut Scanner| {
        let code = scanner.take_up_to(4, |next| next.is_ascii_alphabetic());
        let is_plain = !code.contains(char::is_lowercase) || is_listed(CODES_IN_ANY_CASE, code);
        let is_code = code.len() == 3 && is_plain && !is_listed(CODES_THAT_ARE_WORDS, code);
        let code = code.to_ascii_uppercase();
        rules.locale.currency(&code, "1").filter(|_| is_code && !scanner.sees(is_spaced_letter)).map(|_| code)
    };
    if let Some(code) = scanner.attempt(code) {
        return Some(Currency { code, is_short: false });
    }
    let first = scanner.take().map(|first| if first == '￥' { '¥' } else { first })?;
    let (rest, code) = take_longest(rules, scanner, rules.locale.currency_signs(first), first)?;
    Some(Currency { code: code.into(), is_short: rest.is_empty() || code == "BRL" })
}

fn named_currency(rules: Rules, scanner: &mut Scanner) -> Option<Currency> {
    let word = scanner.take_letters().to_lowercase();
    let is_named = |code: &&str| {
        let mut names = ["1", "2"].into_iter().filter_map(|count| rules.locale.currency(code, count));
        names.any(|name| rules.habits.short_currency(name).to_lowercase() == word)
    };
    ["EUR", "USD", "BRL"].into_iter().find(is_named).map(|code| Currency { code: code.into(), is_short: true })
}

fn sum(rules: Rules, mut amount: Amount, currency: &Currency) -> Option<String> {
    let has_cents = amount.scale.is_none() && rules.locale.has_cents(&currency.code) && rules.has_spaces();
    let is_below_one = amount.whole == "0";
    let cents = amount.decimals.as_ref().filter(|(_, digits)| has_cents && (digits.len() == 2 || digits == "0"));
    let cents = cents.and_then(|(_, digits)| digits.parse::<u64>().ok());
    let coin = cents.and_then(|cents| rules.habits.cents(&currency.code, cents, !is_below_one));
    // "Zero euros twenty" is nobody's way to say it.
    let cents = cents.filter(|&cents| cents == 0 || !is_below_one || coin.is_some());
    amount.decimals.take_if(|_| cents.is_some());
    if !rules.has_spaces() {
        // A price of 12.50 is said as 12.5.
        let trimmed = amount.decimals.take().map(|(mark, digits)| (mark, digits.trim_end_matches('0').to_owned()));
        amount.decimals = trimmed.filter(|(_, digits)| !digits.is_empty());
    }

    let name = rules.locale.currency(&currency.code, &amount.count())?;
    let name = if currency.is_short { rules.habits.short_currency(name) } else { name };
    let number =
        rules.habits.join(amount.words(rules, rules.habits.form_before(rules.habits.short_currency(name))), name);
    let whole = fill(rules, &rules.locale.money_pattern().replace("{1}", name), &number);
    let Some(cents) = cents.filter(|&cents| cents > 0) else { return Some(whole) };
    let cents = rules.cardinal(cents, coin.and_then(|coin| rules.habits.form_before(coin)));
    let sign = if amount.is_negative { rules.locale.minus() } else { "" };
    let [first, second] = if is_below_one { [sign, ""] } else { [&whole, rules.vocabulary().with_cents] };
    Some(rules.phrase([first, second, &cents, coin.unwrap_or_default()]))
}

pub fn measure(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    // Turkish writes `%20`.
    let is_percent = !context.after_number && rules.locale.tag == "tr" && scanner.eat('%');
    let amount = Amount::take(rules, scanner, context)?;
    let symbol = if is_percent { "%" } else { unit(rules, scanner)? };
    let words = with_unit(rules, &amount, symbol)?;
    Some(per_unit(rules, scanner, words))
}

pub fn with_unit(rules: Rules, amount: &Amount, symbol: &str) -> Option<String> {
    let pattern = rules.locale.unit(symbol, &amount.count())?;
    let noun = noun_of(pattern);
    // "Per cent" is no noun.
    if "%‰".contains(symbol) && (rules.habits.leads_on(noun.split(' ').next()?) || noun.starts_with("per")) {
        return Some(fill(rules, pattern, &amount.words(rules, None)));
    }
    let form = match rules.locale.unit_gender(symbol) {
        Some("inanimate" | "animate" | "personal") => Some("masculine"),
        Some("common") if rules.locale.tag == "sv" => Some("reale"),
        gender => gender.or_else(|| rules.habits.form_before(noun.split(' ').next()?)),
    };
    Some(fill(rules, pattern, &rules.habits.join(amount.words(rules, form), noun)))
}

/// The international symbol of the unit that follows.
fn unit(rules: Rules, scanner: &mut Scanner) -> Option<&'static str> {
    let is_apart = scanner.eat(' ');
    if scanner
        .attempt(|scanner| require(scanner.eat_text("° ") && scanner.take_any("Cc").is_some() && scanner.at_word_end()))
        .is_some()
    {
        return Some("°C");
    }
    let first = scanner.take()?;
    let (rest, symbol) = take_longest(rules, scanner, rules.locale.unit_symbols(first), first)?;
    // In "l'anno" and "m-Wert" it is the start of a word.
    require(
        !first.is_alphabetic()
            || !scanner.look(|ahead| ahead.take_any("'-").is_some() && ahead.sees(char::is_alphabetic)),
    )?;
    // These are also words, or the letters of classes and seats.
    let may_be_word =
        rest.is_empty() && ("AVLt".contains(first) || (first == 's' && rules.vocabulary().symbols.is_empty()));
    let is_verb = symbol == "ha" && ["es", "it", "no", "sv", "hu"].iter().any(|tag| rules.locale.tag.starts_with(tag));
    let before_word = || !scanner.next_word().is_empty() && !rules.habits.leads_on(scanner.next_word());
    require(!((may_be_word || is_verb) && is_apart && before_word()) && (is_apart || first != 'A'))?;
    Some(symbol)
}

/// Adds what a slash and a unit say after `words`.
fn per_unit(rules: Rules, scanner: &mut Scanner, words: String) -> String {
    let per = |scanner: &mut Scanner| {
        require(scanner.eat('/'))?;
        let noun = noun_of(rules.locale.unit(unit(rules, scanner)?, "1")?);
        Some(rules.locale.per_pattern().replace("{1}", noun).replace("{0}", &words))
    };
    scanner.attempt(per).unwrap_or(words)
}

/// A number with no sign or symbol after it.
pub fn plain(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let amount = Amount::take(rules, scanner, context)?;
    // Only a language that has habits needs to wait for the next word.
    let is_known = !rules.vocabulary().leading_words.is_empty();
    let next = if is_known { scanner.next_word() } else { "" };
    if let Some(year @ 1100..=1999) = amount.plain().filter(|_| !amount.is_grouped && rules.has_spaces())
        && rules.habits.is_year(next, context)
    {
        return Some(rules.year(year));
    }
    let is_noun =
        next.chars().count() > 1 && !rules.habits.is_small_word(next) && rules.locale.month_named(next).is_none();
    let is_label = has_word(rules.vocabulary().numeral_cues, &context.previous);
    let Some(form) = rules.habits.form_before(next).filter(|_| is_noun && !is_label && amount.fraction.is_none())
    else {
        return Some(per_unit(rules, scanner, amount.words(rules, None)));
    };
    let words = rules.habits.join(amount.words(rules, Some(form)), next);
    if words.ends_with('\'') {
        scanner.eat(' ');
    }
    Some(words)
}

/// The longest of the `choices` that follows `first`. Each is its text after `first`, and its meaning.
fn take_longest(
    rules: Rules,
    scanner: &mut Scanner,
    choices: Vec<(&'static str, &'static str)>,
    first: char,
) -> Option<(&'static str, &'static str)> {
    // The choices are sorted, so a longer one comes after its own start.
    choices.into_iter().rev().find(|(rest, _)| {
        let is_whole = |scanner: &Scanner| !first.is_alphabetic() || !scanner.sees(is_spaced_letter);
        if rest.is_empty() { is_whole(scanner) } else { eat_written(rules, scanner, rest, false).is_some() }
    })
}

fn is_spaced_letter(next: char) -> bool {
    next.is_alphabetic() && !is_wide(next)
}

fn noun_of(pattern: &'static str) -> &'static str {
    pattern.split("{0}").max_by_key(|part| part.len()).unwrap_or_default().trim()
}

fn fill(rules: Rules, pattern: &str, number: &str) -> String {
    rules.phrase(pattern.replace("{0}", number).replace(" d' ", " d'").split(' '))
}
