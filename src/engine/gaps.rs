//! How long the listener waits between pieces.
//!
//! A sentence is spoken before it is known whether a paragraph ends with it, or a `<break>` follows. So its pause is
//! settled only when the next speech is ready, and the last piece has none.

use breeze_models::{Pauses, SpeechOptions};
use breeze_text::{Cut, Piece};

/// In seconds, at the normal speed.
const CLAUSE: f32 = 0.15;
const SENTENCE: f32 = 0.55;
const PARAGRAPH: f32 = 0.9;
const HEADING: f32 = 1.15;

pub struct Gaps {
    /// `None` leaves the model's own silences.
    chosen: Option<Pauses>,
    /// The strongest since the last speech.
    cut: Cut,
    /// Of the last speech, if there has been any.
    speed: Option<f32>,
}

impl Gaps {
    pub fn new(options: &SpeechOptions) -> Self {
        Self { chosen: options.pauses(), cut: Cut::Word, speed: None }
    }

    /// The seconds of silence that are due before `piece`. A `<break>` takes the place of any other pause.
    pub fn before(&self, piece: &Piece) -> f64 {
        let (Some(chosen), Some(speed), false) = (self.chosen, self.speed, piece.is_silent()) else { return 0.0 };
        let sentence = chosen.sentence.unwrap_or(SENTENCE);
        // What the caller left alone is never shorter than a weaker cut's pause that the caller chose.
        let paragraph = chosen.paragraph.unwrap_or(PARAGRAPH.max(sentence));
        let seconds = match self.cut {
            Cut::Word | Cut::Pause(_) => 0.0,
            Cut::Clause => chosen.clause.unwrap_or(CLAUSE),
            Cut::Sentence => sentence,
            Cut::Paragraph => paragraph,
            Cut::Heading => chosen.heading.unwrap_or(HEADING.max(paragraph)),
        };
        f64::from(seconds) / f64::from(speed)
    }

    pub fn pass(&mut self, piece: &Piece) {
        if !piece.is_silent() {
            (self.cut, self.speed) = (piece.cut, Some(piece.style.speed_or(1.0)));
        } else if piece.cut > self.cut {
            self.cut = piece.cut;
        }
    }

    pub fn cut(&self) -> Cut {
        self.cut
    }
}
