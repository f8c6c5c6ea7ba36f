//! Reads numbers, dates, money and units in any language that CLDR can spell numbers in.
//!
//! A rule takes what it recognises from the scanner and gives the words for it. Rules run through
//! `Scanner::attempt`, so one that gives up need not put anything back.

mod amount;
mod dates;
mod digits;
mod ordinals;
mod quantities;
mod rules;
mod words;

pub use amount::Amount;
pub use dates::{take_hour, take_minute};
pub use rules::{Habits, Rules, Unknown, Vocabulary, has_ending, has_word};

use crate::{
    characters::is_word_part,
    context::Context,
    punctuation,
    scanner::{Scanner, is_listed, scan},
    token::Kind,
};

type Rule = fn(Rules, &mut Scanner, &Context) -> Option<String>;

/// Each list is in order of precedence.
const AT_DIGIT: &[(Kind, Rule)] = &[
    (Kind::Rewritten, words::address),
    (Kind::Number, dates::numeric_date),
    (Kind::Number, digits::telephone),
    (Kind::Number, digits::version),
    (Kind::Number, dates::day_and_month),
    (Kind::Number, |rules, scanner, context| rules.habits.number(rules, scanner, context)),
    (Kind::Number, dates::time),
    (Kind::Number, dates::lettered_time),
    (Kind::Number, ordinals::suffixed),
    (Kind::Number, ordinals::dotted),
    (Kind::Number, quantities::money),
    (Kind::Number, quantities::measure),
    (Kind::Number, quantities::plain),
];
const AT_LETTER: &[(Kind, Rule)] = &[
    (Kind::Rewritten, words::address),
    (Kind::Number, quantities::money),
    (Kind::Rewritten, words::abbreviation),
    (Kind::Rewritten, ordinals::roman),
];
const AT_SYMBOL: &[(Kind, Rule)] = &[
    (Kind::Number, digits::telephone),
    (Kind::Rewritten, digits::dash),
    (Kind::Number, |rules, scanner, context| rules.habits.number(rules, scanner, context)),
    (Kind::Number, quantities::money),
    (Kind::Number, quantities::measure),
    (Kind::Number, quantities::plain),
    (Kind::Rewritten, words::symbol),
];

/// The reading of what starts here, or `None` if it is spoken as written.
pub fn read(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<(Kind, String)> {
    let candidates = match scanner.peek()? {
        '0'..='9' => AT_DIGIT,
        first if first.is_alphabetic() => AT_LETTER,
        _ => AT_SYMBOL,
    };
    let (kind, words) = candidates
        .iter()
        .find_map(|&(kind, rule)| Some((kind, scanner.attempt(|scanner| rule(rules, scanner, context))?)))?;
    let mut letters = words.chars();
    let initial = letters.next().filter(|initial| context.at_sentence_start && *initial < '\u{10A0}');
    Some((kind, initial.map_or_else(|| words.clone(), |initial| initial.to_uppercase().chain(letters).collect())))
}

/// Whether a line that starts here, like an item of a list, starts with a date or a large ordinal: `3. Mai`.
pub fn starts_with_ordinal(rules: Rules, scanner: &Scanner) -> bool {
    let is_large = || scanner.look(|ahead| ahead.take_digits().len() > 2 && ahead.eat('.'));
    let is_date = || scanner.look(|ahead| dates::day_and_month(rules, ahead, &Context::new()).is_some());
    rules.locale.date_pattern().contains("d.") && (is_large() || is_date())
}

/// The words for `<say-as>`. `None` if the text is not of that kind.
pub fn say_as(rules: Rules, kind: &str, text: &str) -> Option<String> {
    let rule: Rule = match kind {
        "cardinal" | "number" | "fraction" => {
            |rules, scanner, context| Some(Amount::take(rules, scanner, context)?.words(rules, None))
        }
        "ordinal" => |rules, scanner, _| {
            let number = Amount::take_whole(rules, scanner)?.plain()?;
            scanner.eat('.');
            rules.ordinal(number, "")
        },
        "date" => dates::numeric_date,
        "time" => dates::time,
        _ if is_listed("telephone digits", kind) => |rules, scanner, _| {
            let groups = scanner.take_while(|next| next.is_ascii_digit() || " +-/().".contains(next));
            let groups = groups.split(|mark: char| !mark.is_ascii_digit()).filter(|group| !group.is_empty());
            Some(groups.map(|group| rules.digits(group)).collect::<Vec<_>>().join(", "))
        },
        _ => return None,
    };
    let (words, length) = scan(text.trim(), true, |scanner| rule(rules, scanner, &Context::new()))?;
    (length == text.trim().len() && !words.is_empty()).then_some(words)
}

/// Whether a full stop after this text may be part of its last word.
pub fn ends_in_abbreviation(rules: Rules, text: &str) -> bool {
    let word = &text[text.trim_end_matches(is_word_part).len()..];
    let lists = [rules.vocabulary().titles, rules.vocabulary().abbreviations];
    let mut parts = lists.into_iter().flat_map(rules::pairs).flat_map(|(written, _)| written.split_inclusive('.'));
    punctuation::is_abbreviation(word)
        || parts
            .any(|part| part.trim().strip_suffix('.').is_some_and(|stem| stem.to_lowercase() == word.to_lowercase()))
}
