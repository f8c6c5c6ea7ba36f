//! Spells whole numbers by CLDR's rule-based number formats (Unicode Technical Standard 35, part 3).

use icu_plurals::PluralRuleType;

use crate::{plural, table::Table};

/// Rule sets inside one another. No language comes near it.
const DEEPEST: usize = 48;

#[derive(Clone, Copy)]
struct Rule {
    base: u64,
    divisor: u64,
    body: &'static str,
}

/// A rule, and where it stands in its set.
#[derive(Clone, Copy)]
struct Place {
    set: &'static str,
    index: usize,
}

pub struct Speller {
    tag: &'static str,
    sets: Table,
    depth: usize,
    words: String,
}

/// `None` if the language lacks the set.
pub fn spell(tag: &'static str, sets: Table, set: &str, number: u64) -> Option<String> {
    let mut speller = Speller { tag, sets, depth: 0, words: String::new() };
    speller.by_set(sets.get(set)?, number)?;
    Some(speller.words)
}

fn rules(set: &'static str) -> impl Iterator<Item = Rule> {
    set.split(';').filter_map(|rule| {
        let (base, rest) = rule.split_once(':')?;
        let (base, (divisor, body)) = (base.parse::<u64>().ok()?, rest.split_once(':')?);
        Some(Rule { base, divisor: divisor.parse().unwrap_or_else(|_| 10_u64.pow(base.max(1).ilog10())), body })
    })
}

impl Speller {
    fn by_set(&mut self, set: &'static str, number: u64) -> Option<()> {
        let (index, rule) = rules(set).take_while(|rule| rule.base <= number).enumerate().last()?;
        // The rule for 21 says "twenty-" and the rest, so 30 takes the rule before it.
        let lacks_rest = rule.body.contains('>') && number.is_multiple_of(rule.divisor);
        let steps_back = lacks_rest && !rule.base.is_multiple_of(rule.divisor);
        self.by_rule(Place { set, index: index.checked_sub(steps_back.into())? }, number)
    }

    fn by_rule(&mut self, place: Place, number: u64) -> Option<()> {
        let rule = rules(place.set).nth(place.index).filter(|_| self.depth < DEEPEST)?;
        self.depth += 1;
        let (before, rest) = rule.body.split_once('[').unwrap_or((rule.body, "]"));
        let (optional, after) = rest.split_once(']')?;
        let (with_rest, when_round) = optional.split_once('|').unwrap_or((optional, ""));
        let is_round = rule.base > 0 && [rule.base, number].iter().all(|value| value.is_multiple_of(rule.divisor));
        for part in [before, if is_round { when_round } else { with_rest }, after] {
            self.by_text(part, rule, place, number)?;
        }
        self.depth -= 1;
        Some(())
    }

    fn by_text(&mut self, mut text: &'static str, rule: Rule, place: Place, number: u64) -> Option<()> {
        let (quotient, remainder) = (number / rule.divisor, number % rule.divisor);
        while let Some(start) = text.find(['<', '>', '=', '$']) {
            self.words += &text[..start];
            text = &text[start..];
            if let Some(rest) = text.strip_prefix(">>>") {
                self.by_rule(Place { index: place.index.checked_sub(1)?, ..place }, remainder)?;
                text = rest;
            } else if let Some(rest) = text.strip_prefix("$(") {
                let (choice, rest) = rest.split_once(")$")?;
                self.words += self.plural_form(choice, quotient)?;
                text = rest;
            } else {
                let (mark, rest) = text.split_at(1);
                let (name, rest) = rest.split_once(mark)?;
                let value = if mark == "<" {
                    quotient
                } else if mark == ">" {
                    remainder
                } else {
                    number
                };
                match name.strip_prefix('%') {
                    Some(name) => self.by_set(self.sets.get(name)?, value)?,
                    None if name.is_empty() => self.by_set(place.set, value)?,
                    None => self.words += &value.to_string(),
                }
                text = rest;
            }
        }
        self.words += text;
        Some(())
    }

    /// `choice` is such as `cardinal,one{тысяча}few{тысячи}other{тысяч}`.
    fn plural_form(&self, choice: &'static str, number: u64) -> Option<&'static str> {
        let (kind, forms) = choice.split_once(',')?;
        let kind = if kind == "ordinal" { PluralRuleType::Ordinal } else { PluralRuleType::Cardinal };
        let forms = || forms.split('}').filter_map(|form| form.split_once('{'));
        let own = forms().find(|(name, _)| plural::is_in(name.trim(), &number.to_string(), self.tag, kind));
        own.or_else(|| forms().find(|(name, _)| name.trim() == "other")).map(|(_, form)| form)
    }
}
