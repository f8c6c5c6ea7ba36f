//! What a caller hands over with a request. The large parts are shared between requests, and count towards the budget.

use std::{path::PathBuf, sync::OnceLock};

use breeze_audio::Clip;
use breeze_error::{Result, error};
use breeze_models::{Reference, SpeechOptions, VoiceChoice};
use breeze_runtime::{Compute, Shared};
use breeze_task::Pacer;
use breeze_text::Pronunciations;
use serde::Deserialize;

/// What one entry of a pronunciation table takes besides its text.
const ENTRY_BYTES: usize = 128;

/// All but the text, which arrives through the task's mailbox.
#[derive(Default)]
pub struct Request {
    pub options: SpeechOptions,
    /// A JSON list of `[word, respelling]` pairs.
    pub pronunciations: Option<String>,
    /// The bytes of a saved voice.
    pub voice: Option<Vec<u8>>,
    pub reference: Option<ReferenceSource>,
}

/// A clip to clone, before it is decoded.
#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReferenceSource {
    pub path: Option<PathBuf>,
    /// If given, `bytes` are `f32` samples rather than a file.
    pub sample_rate: Option<u32>,
    pub text: Option<String>,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// A request that its engine has room for.
pub(crate) struct Accepted {
    pub options: SpeechOptions,
    pub reference: Option<AcceptedReference>,
    lexicon: Option<Shared<Lexicon>>,
    _counted: Option<Shared<()>>,
}

pub(crate) struct AcceptedReference(Shared<ReferenceSource>);

/// Read by the first request that needs it, so not on the caller's thread.
struct Lexicon {
    json: String,
    table: OnceLock<Option<Pronunciations>>,
}

impl PartialEq for Lexicon {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl Request {
    pub(crate) fn accept(self, compute: &Compute) -> Result<Accepted> {
        let Self { mut options, pronunciations, voice, reference } = self;
        if let Some(bytes) = voice {
            options.voice = Some(cloned_voice(bytes, compute)?);
        }
        let share = |json: String| {
            let bytes = 2 * json.len() + ENTRY_BYTES * json.matches("],[").count();
            compute.share(Lexicon { json, table: OnceLock::new() }, bytes)
        };
        let reference = reference.map(|reference| reference.accept(compute)).transpose()?;
        let lexicon = pronunciations.map(share).transpose()?;
        Ok(Accepted { options, reference, lexicon, _counted: compute.count_request() })
    }
}

pub(crate) fn cloned_voice(bytes: Vec<u8>, compute: &Compute) -> Result<VoiceChoice> {
    let len = bytes.len();
    compute.share(bytes, len).map(VoiceChoice::Cloned)
}

impl Accepted {
    pub fn pronunciations(&self) -> Result<Pronunciations> {
        let Some(lexicon) = &self.lexicon else { return Ok(Pronunciations::default()) };
        let table = lexicon.table.get_or_init(|| serde_json::from_str(&lexicon.json).ok().map(Pronunciations::new));
        table.clone().ok_or_else(|| error!(InvalidOption, "pronunciations must be pairs of strings"))
    }
}

impl ReferenceSource {
    pub(crate) fn accept(self, compute: &Compute) -> Result<AcceptedReference> {
        let len = self.bytes.len();
        compute.share(self, len).map(AcceptedReference)
    }
}

impl AcceptedReference {
    pub async fn decode(self, pacer: &Pacer) -> Result<Reference> {
        let (text, source) = (self.0.text.clone(), self.0);
        let clip = pacer.in_background(move |control| match (&source.path, source.sample_rate) {
            (Some(path), _) => Clip::open(path, || control.check()),
            (None, Some(rate)) => {
                Clip::from_samples(source.bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect(), rate)
            }
            (None, None) => Clip::decode(source.bytes.clone()),
        });
        Ok(Reference { clip: clip.await?, text })
    }
}
