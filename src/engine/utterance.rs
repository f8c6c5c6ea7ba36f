//! One request from start to end: text in, pieces through the model, chunks out.

use breeze_error::{Result, ensure};
use breeze_models::{Context, Model, SpeechOptions};
use breeze_text::Cut;

use crate::{
    delivery::Delivery,
    front_end::FrontEnd,
    request::{Accepted, cloned_voice},
    scheduling::mailbox::Mailbox,
};

/// It has a place only while it prepares its voice or speaks a piece, so never while it waits for text.
pub(super) async fn speak(
    model: &dyn Model,
    mut request: Accepted,
    context: &Context,
    mailbox: &Mailbox,
) -> Result<()> {
    let (session, reference) = (&context.session, request.reference.take());
    let (pacer, options) = (session.pacer(), &request.options);
    session.checkpoint().await?;
    ensure!(reference.is_none() || options.voice.is_none(), InvalidOption, "Give a voice or a reference, not both");

    let preparing = pacer.take_place().await?;
    let mut delivery = Delivery::new(session, mailbox, model.info().sample_rate, options)?;
    let mut front_end = FrontEnd::new(model, options, request.pronunciations()?, context).await?;
    let mut cloned = None;
    if let Some(reference) = reference {
        let bytes = model.create_voice(&reference.decode(pacer).await?, context).await?;
        cloned = Some(SpeechOptions { voice: Some(cloned_voice(bytes, session.compute())?), ..options.clone() });
    }
    let mut speaker = model.speaker(cloned.as_ref().unwrap_or(options), context).await?;
    drop(preparing);

    while let Some(piece) = front_end.next_piece(mailbox).await? {
        delivery.begin(&piece);
        if !piece.is_silent() {
            let _speaking = pacer.take_place().await?;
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
