//! The two ends of making an audiobook: reading its chapters, and joining their speech.

use std::path::PathBuf;

use breeze_audio::encode::audiobook::Audiobook;
use breeze_book::Book;
use breeze_error::{Result, error};
use breeze_task::Control;
use encoding_rs::Encoding;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum BookTask {
    ReadEpub {
        path: PathBuf,
        encoding: String,
    },
    Divide {
        document: String,
    },
    /// `epub` gives the cover.
    Bind {
        book: Audiobook,
        epub: Option<PathBuf>,
        output: PathBuf,
    },
}

impl BookTask {
    pub fn run(self, control: &Control) -> Result<Value> {
        Ok(match self {
            Self::ReadEpub { path, encoding } => {
                let known = Encoding::for_label_no_replacement(encoding.as_bytes());
                let encoding = known.ok_or_else(|| error!(InvalidOption, "There is no encoding '{encoding}'"))?;
                json!(breeze_book::read_epub(&path, encoding, control)?)
            }
            Self::Divide { document } => json!(Book::from_document(&document)),
            Self::Bind { book, epub, output } => {
                // Hours of speech are not lost to a book that has been moved meanwhile.
                let cover = epub.and_then(|path| breeze_book::read_cover(&path, control).ok()?);
                json!(Audiobook { cover, ..book }.write(&output, control)?)
            }
        })
    }
}
