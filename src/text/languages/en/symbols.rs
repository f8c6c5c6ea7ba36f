//! Signs and symbols, many of which depend on what is around them.

use super::{
    amount::starts_number,
    arithmetic::{self, follows_operand, starts_operand},
    currency::Currency,
    notation, spell, units,
    vocabulary::leads_on,
};
use crate::{
    context::{Context, Role},
    markup::BLOCK_END,
    scanner::{Scanner, is_listed, require},
};

/// Longest first where one starts another.
const ALWAYS: &[(&str, &str)] = &[
    ("+/-", "plus or minus"),
    ("<=", "less than or equal to"),
    (">=", "greater than or equal to"),
    ("!=", "does not equal"),
    ("<->", "to and from"),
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
    ("§", "section"),
    ("¶", "paragraph"),
    ("©", "copyright"),
    ("№", "number"),
];
const BOOKS: &str = "Psalm Psalms Genesis Exodus Isaiah Jeremiah Matthew Luke Acts Job Proverbs Deuteronomy Numbers";
const PER_WORDS: &str = "second minute hour day night week month year person user unit piece share gallon mile";

/// The words for a symbol. They are empty for one that only separates.
pub fn read(scanner: &mut Scanner, context: &Context) -> Option<String> {
    if let Some(words) = scanner
        .attempt(|scanner| arithmetic::power(scanner, context))
        .or_else(|| scanner.attempt(|at| per(at, context)))
    {
        return Some(words);
    }
    if let Some(&(_, words)) = ALWAYS.iter().find(|(symbol, _)| scanner.eat_text(symbol)) {
        return Some(words.into());
    }
    // At the start of a line it is a shell's prompt.
    let is_prompt = context.before == BLOCK_END
        && scanner.look(|ahead| ahead.eat('$') && ahead.sees(|next| next == ' ') && !leads_on(ahead.next_word()));
    if let Some(currency) = scanner.attempt(|scanner| Currency::take(scanner).filter(|_| !is_prompt)) {
        return Some(spell::noun(currency.name, currency.name == "dollar"));
    }
    let symbol = scanner.take()?;
    let named = || notation::sign(symbol).or_else(|| notation::greek_letter(symbol));
    contextual(symbol, scanner, context).or_else(named).map(String::from)
}

/// One Greek letter among Latin ones. A Greek word is left for a voice that can say it.
pub fn greek_letter(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let is_greek = |letter: char| matches!(letter, '\u{370}'..='\u{3FF}' | '\u{1F00}'..='\u{1FFF}');
    let name = notation::greek_letter(scanner.take()?)?;
    let among_greek = is_greek(context.before)
        || scanner.sees(is_greek)
        || scanner.next_word().chars().filter(|&letter| is_greek(letter)).count() > 1;
    (!among_greek).then(|| name.into())
}

fn contextual(symbol: char, scanner: &Scanner, context: &Context) -> Option<&'static str> {
    let after_word = context.before.is_alphanumeric();
    let stands_apart = || context.before == ' ' && scanner.sees(|next| next == ' ');
    let before_number = || {
        scanner.look(|ahead| {
            ahead.eat(' ');
            ahead.take_any("-−");
            starts_number(ahead)
        })
    };
    let between_numbers = || context.after_number && before_number();
    let between_operands = || follows_operand(context) && starts_operand(scanner);
    let is_calculation = || {
        context.has_arithmetic
            || scanner.look(|ahead| {
                ahead.take_up_to(24, |next| next.is_ascii_digit() || " +-−*/×÷().,$".contains(next));
                ahead.eat('=')
            })
    };
    // "A/B", "I/O" and "y/n" are alternatives.
    let is_ratio = || {
        let has_number = context.last != Role::Letter || !scanner.sees(char::is_alphabetic);
        is_calculation()
            || (has_number && !context.previous.starts_with(char::is_uppercase) && !scanner.sees(char::is_uppercase))
            || is_listed("x", &context.previous)
    };
    Some(match symbol {
        '-' | '–' if is_weekday_range(scanner, context) => "to",
        '-' | '–' | '−' => return arithmetic::dash(symbol, scanner, context).or((symbol == '−').then_some("")),
        '(' => return arithmetic::opening_bracket(scanner, context),
        '!' => return arithmetic::is_factorial(scanner, context).then_some("factorial"),
        '.' if !scanner.sees(char::is_alphabetic) => return None,
        '.' if after_word && scanner.sees(|next| next.is_ascii_lowercase()) => "dot",
        '.' if context.before == ' '
            || (after_word && scanner.look(|ahead| is_listed("com org net", ahead.take_letters()))) =>
        {
            "dot"
        }
        // "Psalm 119:105".
        ':' if context.after_number && scanner.sees_digit() => {
            if context.recent.get(1).is_some_and(|word| is_listed(BOOKS, word)) { "" } else { "to" }
        }
        '/' if between_numbers() && (stands_apart() || is_calculation() || !scanner.sees_digit()) => "divided by",
        '/' if context.after_number
            && scanner.look(|ahead| is_listed("5 10 20 100", ahead.take_digits()))
            && !is_listed("20 80 90", &context.previous) =>
        {
            "out of"
        }
        '/' if between_numbers() => "",
        '/' if between_operands() && is_ratio() => "over",
        '/' if stands_apart() && (context.has_equals || is_calculation()) => "divided by",
        '/' if context.before == '<' => "",
        '/' => "slash",
        '*' | '·' if between_operands() => "times",
        '*' if stands_apart()
            && !context.previous.is_empty()
            && (before_number() || context.has_equals || follows_operand(context)) =>
        {
            "times"
        }
        '*' if after_word && (before_number() || context.has_equals) => "times",
        '#' if scanner.sees_digit() => "number",
        '#' if is_listed("C F G D A", &context.previous) && after_word => "sharp",
        '#' if !after_word && scanner.sees(char::is_alphabetic) => "hashtag",
        '~' if between_numbers() && after_word => "to",
        '~' if before_number() => "about",
        '<' if stands_apart() || before_number() || between_operands() => "less than",
        '>' if stands_apart()
            || before_number()
            || (between_operands() && context.last != Role::Letter)
            || (between_operands() && context.before != ' ' && scanner.sees(char::is_alphabetic)) =>
        {
            "greater than"
        }
        '*' | '#' | '~' | '<' | '>' | '^' | '$' | '{' | '}' | '|' | '`' | '•' | '·' | '†' | '‡' | '←' => "",
        _ => return None,
    })
}

fn is_weekday_range(scanner: &Scanner, context: &Context) -> bool {
    let is_weekday = |word: &str| is_listed(super::dates::SHORT_WEEKDAYS, word);
    is_weekday(&context.previous)
        && is_weekday(if context.before == ' ' { scanner.next_word() } else { scanner.look(Scanner::take_letters) })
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
