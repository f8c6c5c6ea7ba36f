//! Digits that are no amount: telephone numbers and versions. Also the dash between two numbers.

use super::{amount::Amount, rules::Rules};
use crate::{
    context::Context,
    scanner::{Scanner, require},
};

const FEWEST_DIGITS: usize = 7;
const MOST_GROUPS: usize = 8;

pub fn telephone(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(!context.after_number || !scanner.sees(|next| next == '+'))?;
    let (start, has_plus) = (*scanner, scanner.eat('+'));
    let mut groups = vec![take_group(scanner)?];
    let has_prefix = has_plus || groups[0].starts_with('0') || scanner.since(start).starts_with('(');
    while groups.len() < MOST_GROUPS {
        let after_bracket = scanner.since(start).ends_with(')');
        let next = |scanner: &mut Scanner<'_>| {
            let marks = if has_prefix { " -/." } else { "-" };
            require(scanner.take_any(marks).is_some() || after_bracket)
        };
        let Some(group) = scanner.attempt(|scanner| next(scanner).and_then(|()| take_group(scanner))) else { break };
        groups.push(group);
    }
    let lengths: Vec<usize> = groups.iter().map(|group| group.len()).collect();
    let is_round = groups.iter().all(|group| group.ends_with('0'));
    let are_years = groups.iter().all(|group| group.len() == 4 && ("1000".."2200").contains(group));
    let has_shape = match lengths[..] {
        [3..=5, 4] => !is_round && !are_years,
        [_, _, .., last] => last >= 3,
        _ => false,
    };
    let is_whole = !scanner.look(|ahead| ahead.take_any(",:").is_some() && ahead.sees_digit());
    let is_decimal = lengths.len() == 2 && lengths[0] == 1 && scanner.since(start).contains('.');
    require((has_prefix || has_shape) && is_whole && !is_decimal && lengths.iter().sum::<usize>() >= FEWEST_DIGITS)?;
    let spoken = groups.iter().map(|group| rules.habits.telephone(rules, group).unwrap_or_else(|| rules.digits(group)));
    let plus = if has_plus { rules.symbol('+').unwrap_or("+") } else { "" };
    Some(rules.phrase([plus, &spoken.collect::<Vec<_>>().join(if rules.has_spaces() { ", " } else { "，" })]))
}

fn take_group<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    let is_bracketed = scanner.eat('(');
    let digits = scanner.take_digits();
    require(!digits.is_empty() && (!is_bracketed || (digits.len() <= 5 && scanner.eat(')'))))?;
    Some(digits)
}

/// `1.2.3` or `192.168.0.1`, which is no number with groups.
pub fn version(rules: Rules, scanner: &mut Scanner, _: &Context) -> Option<String> {
    let mut parts = vec![scanner.take_digits()];
    while parts.len() < MOST_GROUPS && scanner.look(|ahead| ahead.eat('.') && ahead.sees_digit()) {
        scanner.take();
        parts.push(scanner.take_digits());
    }
    require(parts.len() > 2 && parts[1..].iter().any(|part| part.len() != 3))?;
    let named = rules.vocabulary().address_marks.split(',').next().filter(|dot| !dot.is_empty());
    let dot = named.unwrap_or(rules.locale.mark_word('.'));
    let words = parts
        .iter()
        .flat_map(|&part| [dot.into(), Amount { whole: part.into(), ..Amount::default() }.words(rules, None)]);
    Some(rules.phrase(words.skip(1)))
}

/// A range, a score or a subtraction.
pub fn dash(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let mark = scanner.take_any("-–~～:").filter(|_| context.after_number)?;
    require(
        mark == ':'
            || !context.previous.starts_with('0')
            || !scanner.look(|ahead| ahead.take_digits().len() == 3 && ahead.eat('-')),
    )?;
    let is_spaced = context.before == ' ';
    require(!is_spaced || (mark != ':' && scanner.eat(' ')))?;
    let (second, is_sum) = scanner.look(|ahead| {
        let second = Amount::take_whole(rules, ahead)?.plain()?;
        ahead.take_up_to(24, |next| next.is_ascii_digit() || " +-×*".contains(next));
        Some((second, ahead.sees(|next| next == '=')))
    })?;
    let first = context.previous.parse::<u64>().ok();
    let word = match mark {
        '-' | '–' if is_sum => rules.locale.minus(),
        _ if mark == ':' || first.is_some_and(|first| second <= first && first < 200) => rules.vocabulary().score,
        _ => rules.vocabulary().range,
    };
    Some(word.to_owned()).filter(|word| !word.is_empty())
}
