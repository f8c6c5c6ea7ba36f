//! Numbers that name something rather than count it: telephone numbers, codes and versions.

use super::{
    amount::{digits, is_plural, scale_word},
    arithmetic::{is_in_calculation, is_maths},
    spell, units,
};
use crate::{
    context::{Context, Role},
    phonemes::is_listed_word,
    scanner::{Scanner, is_listed, require},
};

const TELEPHONE_CUES: &str = "call calls calling called dial ring phone telephone tel tel. mobile cell fax text hotline \
    helpline whatsapp contact reach ext ext. extension";
const CODE_CUES: &str = "code codes pin zip postcode passcode password otp id account acct ticket ending ends order \
    confirmation tracking reference ref booking reservation invoice serial policy case claim member membership passport \
    license licence routing card cvv cvc ssn isbn token combination";
/// The cues that still hold before a word such as "is". "The order is 500" may be an amount.
const NAMING_CUES: &str =
    "code pin zip postcode passcode password otp id cvv cvc ssn isbn token combination number digits ending ends";
/// What may stand between a cue and its digits.
const FILLERS: &str = "is was are be will now number no no. # in with at on me us him her them to your my our the new again \
    today below follows following as";
const AMOUNT_CUES: &str = "population total sum about around approximately over under nearly almost exactly between from \
    seats holds costs cost weighs reached equals answer result pages ages of";
const MAX_GROUPS: usize = 6;

/// Whether what follows a number says that it counts or measures.
fn is_amount(scanner: &Scanner) -> bool {
    let has_unit = scanner.look(|ahead| {
        ahead.eat(' ');
        units::take_name(ahead).is_some_and(|(symbol, _)| symbol != "in")
    });
    has_unit || is_plural(scanner.next_word()) || scanner.look(scale_word).is_some()
}

fn follows_telephone_cue(context: &Context) -> bool {
    is_listed(TELEPHONE_CUES, context.word_before(FILLERS)) && !is_listed("in with", &context.previous)
}

fn follows_code_cue(context: &Context) -> bool {
    let cue = context.word_before(FILLERS);
    let between = || context.recent.iter().take_while(|word| *word != cue);
    let is_named = between().any(|word| is_listed("number no no. #", word));
    let is_linked = between().next().is_some();
    // "Ending in 2024" is a year, unless a card ends so.
    let is_ending = is_listed("ending ends", cue);
    let has_owner = || context.has_recent(8, "card account number phone visa mastercard amex debit credit one");
    // "The code for the gate is 4821".
    let is_subject =
        is_listed("is was", &context.previous) && context.has_recent(7, "code pin passcode password otp combination");
    is_subject
        || is_listed("digits", cue)
        || if is_ending {
            has_owner()
        } else {
            is_listed(CODE_CUES, cue) && (is_named || !is_linked || is_listed(NAMING_CUES, cue))
        }
}

/// "482913 is your code", and "Enter 4821 to confirm".
fn precedes_code_cue(scanner: &Scanner, context: &Context) -> bool {
    scanner.look(|ahead| {
        let mut words = std::iter::from_fn(|| ahead.eat(' ').then(|| ahead.take_letters())).take(6);
        match words.next() {
            Some("is" | "as") => words.any(|word| is_listed("code pin otp passcode password", word)),
            Some("to") => is_listed("enter use type", &context.previous),
            _ => is_listed("enter", &context.previous),
        }
    })
}

/// Sections of the American tax code that have become names, such as `401(k)`.
pub fn tax_section(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let number: u64 = digits(scanner).filter(|number| is_listed("401 403 457 501", number))?.parse().ok()?;
    let letter = scanner
        .attempt(|at| at.take_any("(").and(at.take_any("kbc")).filter(|_| at.eat(')')))
        .or_else(|| scanner.take_any("kK").filter(|_| number == 401))?;
    Some(format!("{} {} {letter}", spell::cardinal(number / 100), spell::pair(number % 100)))
        .filter(|_| !scanner.sees(char::is_alphabetic))
}

/// `INV-2024-001` and `31/31/100`: three or more parts, whose hyphens make no ranges and whose slashes no fractions.
pub fn serial(scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(!context.before.is_alphanumeric() && !"-/.".contains(context.before))?;
    let (start, mut parts) = (*scanner, Vec::new());
    let is_part = |next: char| next.is_ascii_alphanumeric();
    parts.push(scanner.take_up_to(12, is_part));
    while parts.len() < 8
        && let Some(part) =
            scanner.attempt(|at| at.take_any("-/").map(|_| at.take_up_to(12, is_part)).filter(|part| !part.is_empty()))
    {
        parts.push(part);
    }
    let is_number = |part: &&str| part.bytes().all(|digit| digit.is_ascii_digit());
    require(parts.len() > 2 && parts.iter().copied().filter(is_number).count() > 1)?;
    // "5-10-year" is a range, "2-for-1" a phrase and "x-2-3" a sum.
    let before_last_number = &parts[..parts.iter().rposition(is_number)?];
    let is_label = |part: &&str| {
        !is_number(part)
            && (part.contains(char::is_uppercase) || (part.len() > 1 && !is_listed_word(part)) || parts.len() > 4)
    };
    let is_serial =
        before_last_number.iter().any(is_label) || (parts.iter().all(is_number) && !scanner.since(start).contains('-'));
    require(
        is_serial
            && scanner.at_word_end()
            && !is_in_calculation(scanner, context)
            && !scanner.look(|ahead| ahead.take_any(".:").is_some() && ahead.sees_digit()),
    )?;
    let same_kind = |left: &u8, right: &u8| {
        left.is_ascii_digit() == right.is_ascii_digit() && left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric()
    };
    let words =
        scanner.since(start).as_bytes().chunk_by(same_kind).map(String::from_utf8_lossy).filter_map(
            |run| match &*run {
                "-" => None,
                "/" => Some("slash".into()),
                _ if is_years(&[&run]) && is_number(&&*run) => run.parse().ok().map(spell::year),
                _ if is_number(&&*run) => Some(if run.len() > 2 { spell::digits(&run) } else { spell::integer(&run) }),
                _ => Some(run.into_owned()),
            },
        );
    Some(words.collect::<Vec<String>>().join(" "))
}

/// `1-800-FLOWERS`.
pub fn vanity_number(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let has_one = scanner.eat_text("1-");
    let area = digits(scanner)
        .filter(|area| area.len() == 3 && (has_one || is_listed("800 888 877 866 855 844 833", area)))?;
    let mut words = vec![if area.ends_with("00") { spell::integer(area) } else { spell::digits(area) }];
    let mut has_letters = false;
    while let Some(part) = scanner.attempt(|at| {
        Some(at.take_any("-").map(|_| at.take_up_to(12, |next| next.is_ascii_uppercase() || next.is_ascii_digit()))?)
            .filter(|part| !part.is_empty() && at.at_word_end())
    }) {
        let runs = part
            .as_bytes()
            .chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit())
            .map(String::from_utf8_lossy);
        let said = runs.map(|run| {
            if run.starts_with(char::is_numeric) {
                spell::digits(&run)
            } else if is_listed_word(&run.to_lowercase()) {
                run.to_lowercase()
            } else {
                run.into_owned()
            }
        });
        let said = said.collect::<Vec<_>>().join(" ");
        match words.last_mut().filter(|_| has_letters) {
            Some(last) => last.extend([" ", &said]),
            None => words.push(said),
        }
        has_letters |= part.contains(char::is_alphabetic);
    }
    has_letters.then(|| format!("{}{}", if has_one { "one, " } else { "" }, words.join(", ")))
}

/// Telephone, card and similar numbers, digit by digit with a comma between groups.
pub fn grouped(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let has_plus = scanner.eat('+');
    let mut ahead = *scanner;
    let (mut groups, mut separators) = (Vec::new(), String::new());
    let mut count = 0;
    while groups.len() < MAX_GROUPS {
        let in_brackets = ahead.attempt(|ahead| {
            require(ahead.eat('('))?;
            digits(ahead).filter(|_| ahead.eat(')'))
        });
        let Some(group) = in_brackets.or_else(|| digits(&mut ahead)) else { break };
        groups.push(group);
        let total: usize = groups.iter().map(|group| group.len()).sum();
        let is_cued = || {
            groups.len() > 1
                && total >= 6
                && !separators.contains('.')
                && (follows_telephone_cue(context) || follows_code_cue(context))
        };
        // "It seats 125-1250" and "125-1250 people" are ranges.
        let is_range = || {
            groups.len() == 2
                && !groups.iter().any(|group| group.starts_with('0'))
                && !has_plus
                && (is_amount(&ahead) || is_listed(AMOUNT_CUES, &context.previous))
        };
        if (is_digit_string(&groups, &separators, has_plus) || is_cued()) && ahead.at_word_end() && !is_range() {
            (count, *scanner) = (groups.len(), ahead);
        }
        let Some(separator) = ahead.take_any(" -.").or(in_brackets.map(|_| ' ')) else { break };
        separators.push(separator);
    }
    require(
        count > 0 && scanner.next_visible() != Some('=') && !(context.has_equals && context.last == Role::Operator),
    )?;
    let words: Vec<_> = groups.iter().take(count).map(|group| spell::digits(group)).collect();
    Some(format!("{}{}", if has_plus { "plus " } else { "" }, words.join(", ")))
}

fn is_digit_string(groups: &[&str], separators: &str, has_plus: bool) -> bool {
    let lengths: Vec<usize> = groups.iter().map(|group| group.len()).collect();
    let total: usize = lengths.iter().sum();
    // A decimal point is no separator.
    let is_decimal = separators.matches('.').count() == 1;
    let is_hyphenated = separators.chars().all(|separator| separator == '-');
    match lengths[..] {
        _ if is_decimal => false,
        [_, ..] if has_plus => (8..=15).contains(&total),
        // "500-1000" is a range.
        [3, 4] => is_hyphenated && !(groups[0].ends_with('0') && groups[1].ends_with('0')),
        [5, 4] => is_hyphenated,
        [4, 3, 3] if matches!(groups[0], "1800" | "1300") => true,
        [3, 3, 4] | [1, 3, 3, 4] | [4, 4, 4, 4] => {
            !groups.iter().all(|group| group.ends_with("00")) && !is_years(groups)
        }
        [_, _, ..] if groups[0].starts_with('0') && groups[0].len() > 1 => total >= 9,
        [_, _, _, ..] => is_hyphenated && total >= 9,
        _ => false,
    }
}

fn is_years(groups: &[&str]) -> bool {
    groups.iter().all(|group| group.len() == 4 && (group.starts_with("19") || group.starts_with("20")))
}

/// Versions and network addresses, such as `1.2.10`.
pub fn dotted(scanner: &mut Scanner, _: &Context) -> Option<String> {
    let mut parts = vec![spell::integer(digits(scanner)?)];
    while parts.len() < MAX_GROUPS
        && let Some(part) = scanner.attempt(|scanner| require(scanner.eat('.')).and_then(|()| digits(scanner)))
    {
        parts.push(spell::integer(part));
    }
    (parts.len() > 2).then(|| parts.join(" dot "))
}

/// Digits that a word such as "code" or a state's letters introduce, and runs too long to be an amount.
pub fn code(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let code = digits(scanner).filter(|code| code.len() >= 3)?;
    require(!scanner.look(|ahead| ahead.take_any(".,").is_some() && ahead.sees_digit()))?;
    let (previous, length) = (context.previous.as_str(), code.len());
    let after_state = previous.ends_with(|last: char| last.is_ascii_uppercase())
        && previous.trim_start_matches([',', ' ']).len() == 2;
    // "ab9453" is one code.
    let is_attached = context.before.is_ascii_alphabetic();
    // "The case 2020" and "reach 10000" need a surer cue.
    let is_doubtful = (is_years(&[code]) || code.ends_with("000")) && !context.has_recent(7, NAMING_CUES);
    let follows_cue = !is_doubtful
        && (follows_code_cue(context)
            || follows_telephone_cue(context)
            || (is_attached && context.has_recent(5, NAMING_CUES)));
    let is_named = follows_cue || (length >= 4 && precedes_code_cue(scanner, context));
    let is_counted =
        || is_listed(AMOUNT_CUES, context.word_before(FILLERS)) || is_maths(scanner, context) || code.ends_with("000");
    let is_long = (length >= 10 || (length >= 5 && is_attached) || (length >= 7 && context.has_recent(2, "number #")))
        && !is_counted();
    let is_code = (is_named || is_long || (after_state && length == 5))
        && !is_amount(scanner)
        && !is_in_calculation(scanner, context);
    (is_code || length > 15).then(|| spell::digits(code))
}
