//! Where the table comes from that spells Chinese characters in Cangjie keys.

use std::{ops::Deref, path::Path};

use breeze_error::Result;
use breeze_runtime::Shared;
use breeze_weights::formats::gguf::Metadata;

use super::Variant;
use crate::{Checkpoint, Context, repository_named};

pub const FILE: &str = "Cangjie5_TC.json";
pub const KEY: &str = "chatterbox.text.cangjie";

pub fn read(checkpoint: &Checkpoint) -> Result<String> {
    checkpoint.json::<Vec<String>>(FILE).map(|lines| lines.join("\n"))
}

pub enum Table<'a> {
    BuiltIn(&'a str),
    Read(Shared<String>),
}

impl Deref for Table<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::BuiltIn(table) => table,
            Self::Read(table) => table,
        }
    }
}

/// A model that came from tts-cpp's files has none. It is then taken from beside the model, or from the hub.
pub async fn table<'a>(metadata: &'a Metadata, context: &Context) -> Result<Table<'a>> {
    if let Some(table) = metadata.optional::<&str>(KEY)? {
        return Ok(Table::BuiltIn(table));
    }
    let read_file = |path: &Path| read(&Checkpoint { files: vec![(FILE.into(), path.into())] });
    let table = match context.folder.as_ref().map(|folder| folder.join(FILE)).filter(|path| path.is_file()) {
        Some(path) => context.session.pacer().in_background(move |_| read_file(&path)).await?,
        None => (context.download(repository_named(Variant::Multilingual.repository())?, FILE, read_file).await)
            .map_err(|error| error.within(format_args!("Chinese needs {FILE} beside the model")))?,
    };
    let bytes = table.len();
    context.session.compute().share(table, bytes).map(Table::Read)
}
