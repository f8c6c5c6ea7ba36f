//! A recording from start to end: excerpts through the model in another voice, chunks out.

use breeze_audio::Excerpt;
use breeze_error::{Result, error};
use breeze_models::{Context, Model};
use breeze_task::{Phase, Progress};

use crate::{
    delivery::Delivery,
    request::{Accepted, AcceptedReference},
    scheduling::mailbox::Mailbox,
};

/// It has a place only while it prepares or works on an excerpt, so other requests get their turns.
pub(super) async fn convert(
    model: &dyn Model,
    mut request: Accepted,
    source: AcceptedReference,
    context: &Context,
    mailbox: &Mailbox,
) -> Result<()> {
    let (session, info) = (&context.session, model.info());
    let conversion =
        model.conversion().ok_or_else(|| error!(InvalidOption, "{} cannot convert voices", info.family))?;
    let (pacer, reference) = (session.pacer(), request.take_reference()?);
    let preparing = pacer.take_place().await?;
    let mut recording = source.open(conversion.sample_rate, pacer).await?;
    let cloned = request.with_voice_of(reference, model, context).await?;
    let options = cloned.as_ref().unwrap_or(&request.options);
    let mut delivery = Delivery::new(session, mailbox, info.sample_rate, options)?;
    let mut speaker = model.speaker(options, context).await?;
    drop(preparing);

    let total = milliseconds(recording.seconds());
    let report = |loaded| pacer.control().report(Progress { phase: Phase::Speak, file: String::new(), loaded, total });
    report(0);
    loop {
        let place = pacer.take_place().await?;
        let excerpt;
        (excerpt, recording) = pacer.in_background(move |_| Ok((recording.next_excerpt()?, recording))).await?;
        let Some(excerpt) = excerpt else { return Ok(()) };
        let (words, end) = (words_of(source.text(), &excerpt), excerpt.seconds.end);
        delivery.begin_excerpt(&*speaker)?;
        speaker.convert(excerpt, words, &mut delivery).await?;
        delivery.end()?;
        drop(place);
        delivery.send_remarks();
        report(milliseconds(end));
        session.checkpoint().await?;
    }
}

fn milliseconds(seconds: f64) -> u64 {
    (1000.0 * seconds).round() as u64
}

/// The part of a transcript that matches an excerpt's share of the speech. Nothing aligns the two more closely.
fn words_of<'t>(transcript: &'t str, excerpt: &Excerpt) -> &'t str {
    // Chinese has no spaces, and may be cut after any character.
    let is_in_word = |character: char| !character.is_whitespace() && character < '\u{3000}';
    let place = |share: f64| {
        let before = &transcript[..transcript.floor_char_boundary((share * transcript.len() as f64) as usize)];
        if share < 1.0 { before.trim_end_matches(is_in_word).len() } else { transcript.len() }
    };
    transcript[place(excerpt.speech.start)..place(excerpt.speech.end)].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transcript_is_shared_out_in_whole_words() {
        let parts = |text| {
            [0.0..0.3, 0.3..0.3, 0.3..0.7, 0.7..1.0]
                .map(|speech| words_of(text, &Excerpt { samples: Vec::new(), seconds: 0.0..0.0, speech }))
        };
        assert_eq!(parts("one two three four five"), ["one", "", "two three", "four five"]);
        assert_eq!(parts("一二三四五六七八九十"), ["一二三", "", "四五六七", "八九十"]);
        assert_eq!(parts(""), [""; 4]);
    }
}
