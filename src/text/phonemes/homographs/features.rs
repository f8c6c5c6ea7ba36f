//! What the words around a homograph say about it.

use super::pairs::VERB_PAIRS;
use crate::phonemes::{
    grammar::{Place, closed_class, is_among},
    tokens::{Kind, Token},
};

/// Words on each side that hint at the topic, and that the grammar rules may read.
const REACH: usize = 10;
const NUMBER_WORDS: &str = "one two three four five six seven eight nine ten eleven twelve fifteen nineteen twenty \
    thirty forty fifty sixty hundred thousand million first second third";
/// The first that fits names the class of a word that no list has.
const ENDINGS: [(&str, &str); 8] = [
    ("ly", "ADVERB"),
    ("ing", "ING"),
    ("ed", "ED"),
    ("'s", "OWNER"),
    ("al ive ous ic ful able ible ary less est ish ian", "ADJECTIVE"),
    ("tion sion ment ity ness ence ance ship ism ist ure er or", "NOUN"),
    ("ss", "WORD"),
    ("s", "PLURAL"),
];

/// Those that start with the word are its own. Those that start with `*` are shared by all the verb pairs.
pub fn of(tokens: &[Token], index: usize) -> Vec<String> {
    let Some(own) = tokens[index].word() else { return Vec::new() };
    let word = &own.lower_case;
    let at = |offset: isize| index.checked_add_signed(offset).and_then(|index| tokens.get(index));
    let [left3, left2, left, right, right2] = [-3, -2, -1, 1, 2].map(|offset| name(at(offset)));
    let [class_left2, class_left, class_right, class_right2] = [-2, -1, 1, 2].map(|offset| class(at(offset)));
    let case = match own.spelling.starts_with(char::is_uppercase) {
        false => "lower",
        true if at(-1).is_none_or(|before| before.word().is_none()) => "opening",
        true => "capital",
    };
    let (rule, governor) = by_rules(tokens, index);
    let near = [
        format!("left {left}"),
        format!("right {right}"),
        format!("left2 {left2}"),
        format!("right2 {right2}"),
        format!("lefts {left2} {left}"),
        format!("after {class_left}"),
        format!("before {class_right}"),
        format!("case {case}"),
        format!("rule {rule}"),
    ];
    let mut features = vec![word.clone()];
    features.extend(near.iter().map(|feature| format!("{word} {feature}")));
    if is_among(word, VERB_PAIRS) {
        let form = if word.ends_with('s') { "s" } else { "plain" };
        let more = [
            format!("left3 {left3}"),
            format!("governor {governor}"),
            format!("rights {right} {right2}"),
            format!("afters {class_left2} {class_left}"),
            format!("befores {class_right} {class_right2}"),
            format!("between {class_left} {class_right}"),
            format!("{form} after {class_left}"),
            format!("{form} between {class_left} {class_right}"),
            format!("{left} then {class_right}"),
            format!("{class_left2} then {left}"),
            format!("{case} before {class_right}"),
            format!("left ends {}", ending(&left)),
            format!("right ends {}", ending(&right)),
        ];
        features.extend(near.iter().chain(&more).map(|feature| format!("* {feature}")));
    } else {
        let around = tokens.iter().take(index + REACH + 1).skip(index.saturating_sub(REACH)).filter_map(Token::word);
        features.extend(
            around.filter(|near| near.lower_case != *word).map(|near| format!("{word} near {}", near.lower_case)),
        );
        features.sort_unstable();
        features.dedup();
    }
    features
}

fn name(token: Option<&Token>) -> String {
    match token.map(|token| &token.kind) {
        Some(Kind::Word(word)) => word.lower_case.clone(),
        Some(Kind::Mark(mark)) => mark.to_string(),
        _ => ".".into(),
    }
}

fn ending(word: &str) -> &str {
    word.get(word.len().saturating_sub(3)..).unwrap_or(word)
}

fn class(token: Option<&Token>) -> &'static str {
    let word = match token.map(|token| &token.kind) {
        Some(Kind::Word(word)) => word,
        Some(Kind::Mark(',' | ';' | '—')) => return "COMMA",
        Some(Kind::Mark('“' | '”' | '(' | ')')) => return "BRACKET",
        _ => return "STOP",
    };
    let lower_case = &word.lower_case;
    closed_class(lower_case).unwrap_or_else(|| {
        match ENDINGS.iter().find(|(ends, _)| ends.split(' ').any(|end| lower_case.ends_with(end))) {
            _ if lower_case.split('-').next().is_some_and(|first| is_among(first, NUMBER_WORDS)) => "NUMBER",
            Some((_, "OWNER")) => "OWNER",
            _ if word.spelling.starts_with(char::is_uppercase) => "NAME",
            found => found.map_or("WORD", |(_, class)| class),
        }
    })
}

/// What the grammar rules make of the word, and the word that governs it.
fn by_rules(tokens: &[Token], index: usize) -> (&'static str, String) {
    fn lower_case(token: &Token) -> Option<&str> {
        token.word().map(|word| word.lower_case.as_str())
    }
    let mut words: Vec<&str> = tokens[..index].iter().rev().take(REACH).map_while(lower_case).collect();
    words.reverse();
    let before = words.len();
    words.extend(tokens[index..].iter().take(REACH).map_while(lower_case));
    let place = Place { words: &words, index: before };
    let rule = place.tags().into_iter().find(|&tag| tag != "FINAL").unwrap_or_default();
    (rule, place.governor().to_owned())
}
