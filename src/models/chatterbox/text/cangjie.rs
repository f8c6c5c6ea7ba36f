//! Where the table comes from that spells Chinese characters in Cangjie keys.

use std::borrow::Cow;

use breeze_error::Result;
use breeze_weights::formats::gguf::Metadata;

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
