//! The makers' `punc_norm`: the punctuation that each model was trained on.

use super::Variant;

/// Applied in this order. Turbo leaves out those that are marked `false`.
const REPLACEMENTS: [(&str, &str, bool); 12] = [
    ("...", ", ", false),
    ("…", ", ", true),
    (":", ",", true),
    (" - ", ", ", false),
    (";", ", ", false),
    ("—", "-", true),
    ("–", "-", true),
    (" ,", ",", true),
    ("“", "\"", true),
    ("”", "\"", true),
    ("‘", "'", true),
    ("’", "'", true),
];
const ENDINGS: [char; 5] = ['.', '!', '?', '-', ','];
const WIDE_ENDINGS: [char; 5] = ['、', '，', '。', '？', '！'];

pub fn normalize(text: &str, variant: Variant) -> String {
    let mut characters = text.chars();
    let capitalized: String = match characters.next() {
        Some(first) if first.is_lowercase() => first.to_uppercase().chain(characters).collect(),
        _ => text.into(),
    };
    let spaced = capitalized.split_whitespace().collect::<Vec<_>>().join(" ");
    let replacements = REPLACEMENTS.iter().filter(|(.., in_turbo)| *in_turbo || variant != Variant::Turbo);
    let replaced = replacements.fold(spaced, |text, (from, to, _)| text.replace(from, to));
    let text = replaced.trim_end_matches(' ');
    let is_ended = text.ends_with(ENDINGS) || (variant == Variant::Multilingual && text.ends_with(WIDE_ENDINGS));
    if is_ended { text.into() } else { format!("{text}.") }
}
