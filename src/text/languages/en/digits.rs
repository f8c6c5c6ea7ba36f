//! Numbers that name something rather than count it: telephone numbers, codes and versions.

use super::{amount::digits, spell};
use crate::{
    scanner::{Scanner, is_listed, require},
    token::Context,
};

const CODE_CUES: &str = "call dial code pin zip ext ext. extension passcode password otp id account ticket tel phone";
const MAX_GROUPS: usize = 6;

/// Telephone, card and similar numbers, digit by digit with a comma between groups.
pub fn grouped(scanner: &mut Scanner, _: &Context) -> Option<String> {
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
        if is_digit_string(&groups, &separators, has_plus) && ahead.at_word_end() {
            (count, *scanner) = (groups.len(), ahead);
        }
        let Some(separator) = ahead.take_any(" -.").or(in_brackets.map(|_| ' ')) else { break };
        separators.push(separator);
    }
    require(count > 0)?;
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

/// Digits after a word such as "code" or a state's letters, and long runs without commas.
pub fn code(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let code = digits(scanner)?;
    require(!scanner.look(|ahead| ahead.take_any(".,").is_some() && ahead.sees_digit()))?;
    let previous = context.previous.as_str();
    let after_state = previous.len() == 2 && previous.bytes().all(|letter| letter.is_ascii_uppercase());
    let is_cued = code.len() >= 3 && is_listed(CODE_CUES, previous);
    let is_code = is_cued || (after_state && code.len() == 5) || (code.len() >= 7 && !code.ends_with("000"));
    is_code.then(|| spell::digits(code))
}
