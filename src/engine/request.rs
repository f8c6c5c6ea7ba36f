//! What a caller hands over with a request. The large parts are shared between requests, and count towards the budget.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use breeze_audio::{Clip, Recording, RecordingSource, SharedBytes};
use breeze_error::{Result, ensure, error};
use breeze_models::{Context, Model, Reference, SpeechOptions, VoiceChoice};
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

/// A clip to clone or a recording to convert, before it is decoded.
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
    reference: Option<AcceptedReference>,
    lexicon: Option<Shared<Lexicon>>,
    _counted: Option<Shared<()>>,
}

#[derive(Clone)]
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

fn cloned_voice(bytes: Vec<u8>, compute: &Compute) -> Result<VoiceChoice> {
    let len = bytes.len();
    compute.share(bytes, len).map(VoiceChoice::Cloned)
}

impl Accepted {
    pub fn take_reference(&mut self) -> Result<Option<AcceptedReference>> {
        let has_both = self.reference.is_some() && self.options.voice.is_some();
        ensure!(!has_both, InvalidOption, "Give a voice or a reference, not both");
        Ok(self.reference.take())
    }

    /// The options with a voice that is cloned from the reference, if there is one.
    pub async fn with_voice_of(
        &self,
        reference: Option<AcceptedReference>,
        model: &dyn Model,
        context: &Context,
    ) -> Result<Option<SpeechOptions>> {
        let Some(reference) = reference else { return Ok(None) };
        let bytes = model.create_voice(&reference.decode(context.session.pacer()).await?, context).await?;
        Ok(Some(SpeechOptions { voice: Some(cloned_voice(bytes, context.session.compute())?), ..self.options.clone() }))
    }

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

impl AsRef<[u8]> for AcceptedReference {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl AcceptedReference {
    pub fn text(&self) -> &str {
        self.0.text.as_deref().unwrap_or_default()
    }

    /// As a recording whose excerpts are at `sample_rate`.
    pub async fn open(&self, sample_rate: u32, pacer: &Pacer) -> Result<Recording> {
        let bytes = SharedBytes(Arc::new(self.clone()));
        let source = match (&self.0.path, self.0.sample_rate) {
            (Some(path), _) => RecordingSource::Path(path.clone()),
            (None, Some(rate)) => RecordingSource::Samples(bytes, rate),
            (None, None) => RecordingSource::File(bytes),
        };
        pacer.in_background(move |control| Recording::open(source, sample_rate, || control.check())).await
    }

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
