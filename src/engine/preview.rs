//! What would be said, without running the model.

use breeze_error::Result;
use breeze_models::{Context, Model};
use breeze_text::{Cut, Piece, Span};

use crate::{
    front_end::FrontEnd,
    gaps::Gaps,
    phonemes::PhonemeSource,
    request::Accepted,
    scheduling::mailbox::{Mailbox, PreviewPiece, PreviewWord},
};

/// Leaves the pieces in the mailbox. A silent one is no piece to a listener, so it joins the one before it; at the
/// start of the text, the one after it, unless it holds a pause.
pub(super) async fn preview(
    model: &dyn Model,
    request: Accepted,
    context: &Context,
    mailbox: &Mailbox,
    phonemes: &PhonemeSource,
) -> Result<()> {
    let mut front_end = FrontEnd::new(model, &request.options, request.pronunciations()?, context).await?;
    let (mut held, mut is_heard, mut gaps) = (PreviewPiece::default(), false, Gaps::new(&request.options));
    while let Some(piece) = front_end.next_piece(mailbox, phonemes).await? {
        held.pause += gaps.before(&piece);
        if !piece.is_silent() && is_heard {
            held.pause = in_microseconds(held.pause);
            mailbox.pieces.lock().push(std::mem::take(&mut held));
        }
        is_heard |= !piece.is_silent() || matches!(piece.cut, Cut::Pause(_));
        gaps.pass(&piece);
        held.cut = cut_name(gaps.cut());
        add(&mut held, piece);
        context.session.checkpoint().await?;
    }
    if !held.text.is_empty() {
        mailbox.pieces.lock().push(held);
    }
    Ok(())
}

/// So that 300 ms is 0.3 rather than the nearest `f32`.
fn in_microseconds(seconds: f64) -> f64 {
    (seconds * 1e6).round() / 1e6
}

fn cut_name(cut: Cut) -> &'static str {
    match cut {
        Cut::Word => "word",
        Cut::Clause => "clause",
        Cut::Sentence => "sentence",
        Cut::Paragraph => "paragraph",
        Cut::Heading => "heading",
        Cut::Pause(_) => "pause",
    }
}

fn add(shown: &mut PreviewPiece, piece: Piece) {
    let symbols: Vec<char> = piece.reading().chars().collect();
    if !piece.is_silent() {
        shown.words.extend(piece.words.into_iter().map(|word| PreviewWord {
            from: word.source.start,
            to: word.source.end,
            spoken: piece.spoken[word.spoken].into(),
            phonemes: symbols[word.phonemes].iter().collect(),
            text: word.text,
        }));
        shown.spoken = piece.spoken;
    }
    // What is silent may stand in the language of the next speech.
    if !piece.spans.is_empty() || shown.spoken.is_empty() {
        shown.language = piece.style.language.tag;
    }
    for span in &piece.spans {
        let field = if matches!(span, Span::Phonemes(_)) { &mut shown.phonemes } else { &mut shown.letters };
        field.push_str(span.as_str());
    }
    if let Cut::Pause(seconds) = piece.cut {
        shown.pause = in_microseconds(shown.pause + f64::from(seconds));
    }
    shown.text.push_str(&piece.source);
    shown.warnings.extend(piece.warnings);
}
