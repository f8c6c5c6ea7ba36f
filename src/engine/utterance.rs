//! One request from start to end: text in, pieces through the model, chunks out.

use std::path::PathBuf;

use breeze_audio::Clip;
use breeze_error::{Result, ensure};
use breeze_models::{Context, Model, Reference, SpeechOptions};
use breeze_task::{Pacer, Pause};
use breeze_text::{Segment, Splitter, TextOptions};
use serde::Deserialize;

use crate::{delivery::Delivery, scheduling::mailbox::Mailbox};

/// Far above any model's own limit, which an endless stream would never get to.
const MOST_PHONEME_BYTES: usize = 1 << 16;

/// A clip to clone, before it is decoded.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReferenceSource {
    pub path: Option<PathBuf>,
    /// If given, `bytes` are `f32` samples rather than a file.
    pub sample_rate: Option<u32>,
    pub text: Option<String>,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl ReferenceSource {
    pub(super) async fn decode(self, pacer: &Pacer) -> Result<Reference> {
        let Self { path, sample_rate, text, bytes } = self;
        let clip = pacer.in_background(move |_| match (path, sample_rate) {
            (Some(path), _) => Clip::open(&path),
            (None, Some(rate)) => {
                Clip::from_samples(bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect(), rate)
            }
            (None, None) => Clip::decode(bytes),
        });
        Ok(Reference { clip: clip.await?, text })
    }
}

pub(super) async fn speak(
    model: &dyn Model,
    options: &SpeechOptions,
    context: &Context,
    mailbox: &Mailbox,
) -> Result<()> {
    let session = &context.session;
    session.checkpoint().await?;
    let _admission = session.admit().await?;
    let model_rate = model.info().sample_rate;
    let mut delivery = Delivery::new(session, mailbox, model_rate, options.sample_rate.unwrap_or(model_rate))?;
    let mut speaker = model.speaker(options, context).await?;
    let rules = speaker.text_rules();
    let mut splitter = Splitter::new(TextOptions {
        normalize: options.normalize.unwrap_or(true),
        english: rules.english,
        limit: rules.limit,
        tags: rules.tags,
        pronunciations: options.pronunciations.clone(),
    });
    // Phonemes are one piece, whatever their length, and are taken as they are.
    let mut phonemes = options.phonemes.then(String::new);
    loop {
        let (text, is_last) = std::mem::take(&mut *mailbox.text.lock());
        match &mut phonemes {
            Some(phonemes) => phonemes.push_str(&text),
            None => splitter.push(&text),
        }
        drop(text);
        let gathered = phonemes.as_ref().map_or(0, String::len);
        ensure!(gathered <= MOST_PHONEME_BYTES, Limit, "Phonemes are spoken as one piece, and these are far too many");
        if is_last {
            splitter.finish();
        }
        while let Some(segment) = phonemes
            .take_if(|_| is_last)
            .map(Segment::verbatim)
            .or_else(|| session.timed("text", || splitter.next_segment()))
        {
            delivery.begin(&segment);
            match &segment {
                Segment::Speech(piece) => speaker.speak(piece, &mut delivery).await?,
                Segment::Pause { seconds, .. } => delivery.silence(*seconds).await?,
                Segment::Skipped { .. } => {}
            }
            delivery.end()?;
            delivery.send_remarks();
            session.checkpoint().await?;
        }
        if is_last {
            return Ok(());
        }
        session.pacer().pause(Pause::NeedsText).await?;
    }
}
