//! Chinese characters, spelled in the keys of the Cangjie input method, for a model that has no tokens for them.
//!
//! The table is lines of `glyph<TAB>code`. Two passes over it for each piece take milliseconds, and so no index is kept.

use std::collections::HashMap;

use icu_properties::{CodePointMapData, props::GeneralCategory};

/// Each glyph that the table has becomes a token for each key, then for each digit of its rank among the glyphs that
/// share its code (unless it is the first), then an end token.
pub fn spell(text: &str, table: &str) -> String {
    let entries = || {
        table
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(glyph, rest)| (glyph, rest.split('\t').next().unwrap_or(rest)))
    };
    let is_glyph =
        |character: char| CodePointMapData::<GeneralCategory>::new().get(character) == GeneralCategory::OtherLetter;
    let characters = || text.split_inclusive(|_| true);
    let mut codes: HashMap<&str, Option<&str>> =
        characters().filter(|glyph| glyph.starts_with(is_glyph)).map(|glyph| (glyph, None)).collect();
    for (glyph, code) in entries() {
        codes.entry(glyph).and_modify(|last| *last = Some(code));
    }
    let mut sharers: HashMap<&str, Vec<&str>> = codes.values().flatten().map(|&code| (code, Vec::new())).collect();
    for (glyph, code) in entries() {
        sharers.entry(code).and_modify(|glyphs| glyphs.push(glyph));
    }
    let spelled = |glyph: &str| {
        let code = (*codes.get(glyph)?)?;
        let rank = sharers.get(code)?.iter().position(|&other| other == glyph)?;
        let keys = if rank == 0 { format!("{code}.") } else { format!("{code}{rank}.") };
        Some(keys.chars().flat_map(|key| ['[', 'c', 'j', '_', key, ']']).collect())
    };
    characters().map(|glyph| spelled(glyph).unwrap_or_else(|| glyph.to_owned())).collect()
}
