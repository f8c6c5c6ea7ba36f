//! Chinese characters, spelled in the keys of the Cangjie input method.
//!
//! The table is lines of `glyph<TAB>code` in the makers' order. Two passes over it for each piece take milliseconds,
//! and so no index is kept.

use std::{borrow::Cow, collections::HashMap};

use breeze_error::Result;
use breeze_weights::formats::gguf::Metadata;
use icu_properties::{CodePointMapData, props::GeneralCategory};

use super::Variant;
use crate::{Checkpoint, Context};

pub const FILE: &str = "Cangjie5_TC.json";
pub const KEY: &str = "chatterbox.text.cangjie";

pub fn read(checkpoint: &Checkpoint) -> Result<String> {
    checkpoint.json::<Vec<String>>(FILE).map(|lines| lines.join("\n"))
}

/// A model that came from tts-cpp's files has none. It is then taken from beside the model, or from the hub.
pub async fn table<'a>(metadata: &'a Metadata, context: &Context) -> Result<Cow<'a, str>> {
    if let Some(table) = metadata.optional::<&str>(KEY)? {
        return Ok(table.into());
    }
    let path = match context.folder.as_ref().map(|folder| folder.join(FILE)).filter(|path| path.is_file()) {
        Some(path) => path,
        None => (context.download(Variant::Multilingual.repository(), FILE).await)
            .map_err(|error| error.within(format_args!("Chinese needs {FILE} beside the model")))?,
    };
    let checkpoint = Checkpoint { files: vec![(FILE.into(), path)] };
    context.session.pacer().in_background(move |_| read(&checkpoint).map(Cow::Owned)).await
}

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
