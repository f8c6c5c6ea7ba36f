//! The rule sets that spell a language's whole numbers, in the form that `spelling.rs` reads.

use std::collections::BTreeMap;

use serde_json::Value;

use super::packages::{Packages, Result, entries, text};

/// A rule set is kept if its name is made of these. The others are for cases that only a parser of the sentence could
/// choose between.
const NAME_PARTS: &str = "spellout numbering year cardinal ordinal masculine feminine neuter common reale plural \
    adjective n r s m native attributive sinokorean";

/// Digits after the decimal mark that are named as tenths, hundredths and so on, where a language does that.
const MOST_NAMED_DIGITS: usize = 6;

type Sets = BTreeMap<String, Vec<(String, String)>>;

/// The word in the rule for decimals or for negative numbers. A language that names its tenths has none for the mark.
pub fn word_in(packages: &Packages, tag: &str, descriptor: &str) -> Result<Option<String>> {
    let sets = read_sets(packages, tag)?;
    // Korean's plain numbering has no negative numbers.
    let found = ["spellout-numbering", "spellout-cardinal-sinokorean"]
        .iter()
        .find_map(|set| special_rule(&sets, set, descriptor));
    let Some((_, body)) = found.filter(|_| descriptor == "-x" || named_decimals(&sets).is_none()) else {
        return Ok(None);
    };
    let words: Vec<&str> = body.split(['<', '>']).filter(|part| !part.starts_with('%')).collect();
    // Japanese has a mark there, which is said as this.
    Ok(Some(words.concat().trim().replace('・', "点")))
}

/// The rule that the set `name` ends up at, and the name of its set.
fn special_rule<'a>(sets: &'a Sets, mut name: &'a str, descriptor: &str) -> Option<(&'a str, &'a str)> {
    loop {
        let rules = sets.get(name)?;
        name = match rules.iter().find(|(own, _)| own == descriptor) {
            Some((_, body)) if !body.starts_with('=') => return Some((name, body)),
            Some((_, body)) => references(body).next()?,
            None => references(&rules[0].1).next().filter(|_| rules.len() == 1)?,
        };
    }
}

/// For "three wholes, five tenths": the bodies of `decimal-0`, for the whole part, and of `decimal-N` for N digits.
fn named_decimals(sets: &Sets) -> Option<Vec<String>> {
    let (name, body) = special_rule(sets, "spellout-numbering", "x.x")?;
    let (whole, parts) = body.split_once(">%")?;
    let parts =
        sets.get(parts.trim_end_matches('>')).filter(|rules| rules[0].0 == "10" && !rules[0].1.ends_with("<<"))?;
    let bodies = [whole].into_iter().chain(parts.iter().take(MOST_NAMED_DIGITS).map(|(_, body)| body.as_str()));
    Some(bodies.map(|body| body.replace(['[', ']'], "").replace("<<", &format!("<%{name}<"))).collect())
}

/// Each set is its rules with `;` between them, and a rule is `base:divisor:body`. A divisor that is the base's own power
/// of ten is left out.
pub fn compile(packages: &Packages, tag: &str) -> Result<BTreeMap<String, String>> {
    let sets = read_sets(packages, tag)?;
    let is_plain = |name: &str| name.split('-').all(|part| NAME_PARTS.split_whitespace().any(|known| known == part));
    // An ordinal's suffix can show its case.
    let has_suffix = |name: &str| name.starts_with("digits-") || sets.contains_key(&name.replace("spellout", "digits"));
    let mut wanted: Vec<&str> =
        sets.keys().map(String::as_str).filter(|name| is_plain(name) || has_suffix(name)).collect();
    wanted.retain(|name| name.starts_with("spellout-") || name.starts_with("digits-"));
    let decimals = named_decimals(&sets).unwrap_or_default();
    wanted.extend(decimals.iter().flat_map(|body| references(body)));
    let mut compiled: BTreeMap<_, _> = decimals
        .iter()
        .enumerate()
        .map(|(digits, body)| (format!("decimal-{digits}"), format!("0:1:{body}")))
        .collect();
    while let Some(name) = wanted.pop() {
        if compiled.contains_key(name) {
            continue;
        }
        let mut rules = Vec::new();
        for (descriptor, body) in sets.get(name).ok_or_else(|| format!("{tag} has no {name}"))? {
            let descriptor = descriptor.replace(',', "");
            let (base, radix) = descriptor.split_once('/').unwrap_or((&descriptor, "10"));
            let Ok(base) = base.parse::<u64>() else { continue };
            let power = |radix: u64| radix.pow(base.max(1).ilog(radix));
            let divisor = Some(power(radix.parse()?)).filter(|&divisor| divisor != power(10));
            rules.push(format!("{base}:{}:{body}", divisor.map(|divisor| divisor.to_string()).unwrap_or_default()));
            wanted.extend(references(body));
        }
        compiled.insert(name.to_owned(), rules.join(";"));
    }
    Ok(compiled)
}

/// Each rule's descriptor and body.
fn read_sets(packages: &Packages, tag: &str) -> Result<Sets> {
    let rule = |pair: &Value| {
        let body = text(&pair[1]).replace('←', "<").replace('→', ">").replace("%%", "%_");
        (text(&pair[0]), body.trim_start_matches('\'').trim_end_matches(';').to_owned())
    };
    let mut sets = BTreeMap::new();
    // A region inherits the groups that it lacks.
    for tag in [tag.split('-').next().unwrap_or(tag), tag] {
        let groups = packages.read(&format!("cldr-rbnf/rbnf/{tag}"), "/rbnf/rbnf")?;
        for (name, rules) in entries(&groups).flat_map(|(_, group)| entries(group)) {
            let rules = rules.as_array().into_iter().flatten().map(rule).collect();
            sets.insert(name.replace("%%", "%_").trim_start_matches('%').to_owned(), rules);
        }
    }
    Ok(sets)
}

fn references(body: &str) -> impl Iterator<Item = &str> {
    body.split('%').skip(1).filter_map(|rest| rest.split(['<', '>', '=']).next())
}
