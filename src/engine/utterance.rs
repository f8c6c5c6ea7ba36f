//! One request from start to end: text in, pieces through the model, chunks out.

use std::path::PathBuf;

use breeze_audio::Clip;
use breeze_error::Result;
use breeze_models::{Context, Model, Reference, SpeechOptions};
use breeze_task::Pacer;
use breeze_text::Cut;
use serde::Deserialize;

use crate::{delivery::Delivery, front_end::FrontEnd, scheduling::mailbox::Mailbox};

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
    let mut delivery = Delivery::new(session, mailbox, model.info().sample_rate, options)?;
    let mut front_end = FrontEnd::new(model, options, context).await?;
    let mut speaker = model.speaker(options, context).await?;
    while let Some(piece) = front_end.next_piece(mailbox).await? {
        delivery.begin(&piece);
        if !piece.is_silent() {
            speaker.speak(&piece, &mut delivery).await?;
        }
        delivery.end()?;
        if let Cut::Pause(seconds) = piece.cut {
            delivery.silence(seconds).await?;
        }
        delivery.send_remarks();
        session.checkpoint().await?;
    }
    Ok(())
}
