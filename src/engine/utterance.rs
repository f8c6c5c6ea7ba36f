//! One request from start to end: text in, pieces through the model, chunks out.

use std::sync::Arc;

use breeze_error::Result;
use breeze_models::{Context, Model, Speaker, SpeechOptions, VoiceChoice};
use breeze_runtime::Session;
use breeze_text::{Cut, Piece};

use crate::{
    ahead::{Ahead, Rounds, Sessions},
    delivery::Delivery,
    front_end::FrontEnd,
    phonemes::PhonemeSource,
    pieces::Pieces,
    request::Accepted,
    scheduling::mailbox::Mailbox,
};

/// It has a place only while it prepares its voice or speaks a piece, so never while it waits for text.
pub(super) async fn speak(
    model: &dyn Model,
    mut request: Accepted,
    context: &Context,
    mailbox: &Mailbox,
    phonemes: &PhonemeSource,
) -> Result<()> {
    let (session, reference) = (&context.session, request.take_reference()?);
    let (pacer, options) = (session.pacer(), &request.options);
    session.checkpoint().await?;

    let preparing = pacer.take_place().await?;
    let mut delivery = Delivery::new(session, mailbox, model.info().sample_rate, options)?;
    let front_end = FrontEnd::new(model, options, request.pronunciations()?, context).await?;
    let cloned = request.with_voice_of(reference, model, context).await?;
    let mut speaker = model.speaker(cloned.as_ref().unwrap_or(options), context).await?;
    drop(preparing);

    let (mut pieces, sessions) = (Pieces::new(front_end, mailbox, phonemes), Sessions::default());
    while let Some(first) = pieces.peek().await? {
        // The request's own speaker lasts throughout. One that `<voice>` or a language brings lasts for its turn.
        let voice = first.style.voice.clone();
        let guest_options =
            voice.clone().map(|name| SpeechOptions { voice: Some(VoiceChoice::Name(name)), ..options.clone() });
        let mut guest = None;
        if let Some(options) = &guest_options {
            let _preparing = pacer.take_place().await?;
            guest = Some(model.speaker(options, context).await?);
        }
        let speaker: &mut dyn Speaker = if let Some(guest) = &mut guest { &mut **guest } else { &mut *speaker };
        let rounds = Rounds::new(session);
        let ahead = Ahead::new(&rounds, &sessions, &voice);
        rounds.around(speak_in(&voice, ahead, &mut pieces, speaker, &mut delivery, session)).await?;
    }
    Ok(())
}

/// Up to the first piece in another voice.
async fn speak_in<'a>(
    voice: &Option<String>,
    mut ahead: Ahead<'_, 'a>,
    pieces: &mut Pieces<'_>,
    speaker: &mut (dyn Speaker + 'a),
    delivery: &mut Delivery<'_>,
    session: &Session,
) -> Result<()> {
    loop {
        let (piece, is_begun) = match ahead.first(pieces, speaker, delivery).await {
            Some(piece) => (Some(piece), true),
            None => (pieces.next_in(voice).await?.map(Arc::new), false),
        };
        let Some(piece) = piece else { return Ok(()) };
        let place = begin(&piece, speaker, delivery, session).await?;
        if is_begun {
            ahead.speak_first(pieces, speaker, delivery).await?;
        } else if place.is_some() {
            speaker.speak(&delivery.as_spoken(&piece, speaker), delivery).await?;
        }
        delivery.end()?;
        drop(place);
        finish(piece.cut, delivery, session).await?;
    }
}

/// Gives the place that the piece holds, unless it is silent.
async fn begin<'a>(
    piece: &Piece,
    speaker: &mut dyn Speaker,
    delivery: &mut Delivery<'_>,
    session: &'a Session,
) -> Result<Option<impl Send + use<'a>>> {
    delivery.pause_before(piece).await?;
    // Taken first, since what a piece needs on its way out is too much for every waiting request to keep.
    let place = if piece.is_silent() { None } else { Some(session.pacer().take_place().await?) };
    delivery.begin(piece, speaker)?;
    Ok(place.map(|place| (place, session.compute().ahead.count_speaking())))
}

async fn finish(cut: Cut, delivery: &mut Delivery<'_>, session: &Session) -> Result<()> {
    if let Cut::Pause(seconds) = cut {
        delivery.silence(seconds.into(), false).await?;
    }
    delivery.send_remarks();
    session.checkpoint().await
}
