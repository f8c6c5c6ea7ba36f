//! Removes the silence at both ends of a stream, and keeps that inside it.

/// Loudness is judged over this long, in seconds.
const FRAME: f64 = 0.005;
/// In decibels from the voice's loudness: what may be the start or the end of a sound, such as "th", and what is
/// plainly heard.
const FAINT: f64 = -30.0;
const AUDIBLE: f64 = -21.0;
/// Seconds that are kept, and faded, before the first faint frame and after the last.
const LEAD: f64 = 0.01;
const TAIL: f64 = 0.03;
/// In seconds. At the start of an utterance, a sound that is audible sooner than this after the first sample is taken
/// by a speech recogniser for one that was cut off.
const OPENING: f64 = 0.04;
/// In seconds. Of a longer silence, the earlier part is let through.
const LONGEST_HOLD: f64 = 2.0;

/// The result does not depend on how the input is divided.
pub struct Trimmer {
    rate: f64,
    frame: usize,
    /// Sums of a frame's squares.
    faint: f32,
    audible: f32,
    held: Vec<f32>,
    /// These count samples of the input.
    held_start: usize,
    judged: usize,
    faint_end: usize,
    audible_end: usize,
    least_end: usize,
    /// Where the output starts, once that is known.
    start: Option<usize>,
    /// Whether the output opens an utterance, and has not begun.
    is_opening: bool,
    /// Zeros that were put before the output.
    padding: usize,
}

impl Trimmer {
    /// `loudness` is the voice's, in LUFS.
    pub fn new(sample_rate: u32, loudness: f64, is_opening: bool) -> Self {
        let (rate, frame) = (f64::from(sample_rate), (FRAME * f64::from(sample_rate)) as usize);
        let [faint, audible] =
            [FAINT, AUDIBLE].map(|level| (frame as f64 * 10_f64.powf((loudness + level) / 10.0)) as f32);
        let (held, [held_start, judged, faint_end, audible_end, least_end]) = Default::default();
        Self {
            rate,
            frame,
            faint,
            audible,
            held,
            held_start,
            judged,
            faint_end,
            audible_end,
            least_end,
            start: None,
            is_opening,
            padding: 0,
        }
    }

    /// Seconds that were removed from the start, or if negative added. It is final once any output has come.
    pub fn removed(&self) -> f64 {
        (self.start.unwrap_or(0) as f64 - self.padding as f64) / self.rate
    }

    /// The input up to this time is not trimmed from the end, as a word is said to last until then.
    pub fn keep_until(&mut self, seconds: f64) {
        self.least_end = self.least_end.max((seconds * self.rate).ceil() as usize);
    }

    pub fn push(&mut self, samples: &[f32]) -> Vec<f32> {
        self.held.extend_from_slice(samples);
        let mut settled = 0;
        while let Some(frame) = self.held.get(self.judged - self.held_start..).and_then(|rest| rest.get(..self.frame)) {
            let energy: f32 = frame.iter().map(|sample| sample * sample).sum();
            let has_waited = self.judged - self.faint_end >= self.samples(LONGEST_HOLD);
            if self.start.is_none() && (energy >= self.faint || has_waited) {
                self.begin(if has_waited { 0 } else { self.judged.saturating_sub(self.samples(LEAD)) });
            }
            self.judged += self.frame;
            if energy >= self.faint {
                self.faint_end = self.judged;
            }
            if energy >= self.audible {
                if self.is_opening && self.audible_end == 0 {
                    self.padding = self.samples(OPENING).saturating_sub(self.judged - self.frame - self.held_start);
                }
                self.audible_end = self.judged;
            }
            settled = self.faint_end.max(self.judged.saturating_sub(self.samples(LONGEST_HOLD)));
        }
        let knows_padding = self.audible_end > 0 || self.judged - self.held_start >= self.samples(OPENING);
        if self.start.is_none() || (self.is_opening && !knows_padding) {
            return Vec::new();
        }
        let count = settled.max(self.faint_end).saturating_sub(self.held_start);
        let zeros = std::iter::repeat_n(0.0, if std::mem::take(&mut self.is_opening) { self.padding } else { 0 });
        self.held_start += count;
        zeros.chain(self.held.drain(..count)).collect()
    }

    /// The last samples, and the seconds at the output's end that are too quiet to hear. A stream that is faint
    /// throughout is kept whole.
    pub fn finish(mut self) -> (Vec<f32>, f64) {
        if self.faint_end == 0 {
            return (self.held, 0.0);
        }
        let end = (self.faint_end + self.samples(TAIL)).max(self.least_end);
        self.held.truncate(end.saturating_sub(self.held_start));
        let fade = self.held.len().min(self.samples(TAIL));
        self.held.iter_mut().rev().zip(0..fade).for_each(|(sample, index)| *sample *= index as f32 / fade as f32);
        let sound_end = if self.audible_end > 0 { self.audible_end } else { self.faint_end };
        let quiet = (self.held_start + self.held.len() - sound_end) as f64 / self.rate;
        (self.held, quiet)
    }

    fn begin(&mut self, start: usize) {
        self.held.drain(..start);
        (self.start, self.held_start) = (Some(start), start);
        let fade = (self.judged - start).min(self.samples(LEAD));
        self.held.iter_mut().zip(0..fade).for_each(|(sample, index)| *sample *= index as f32 / fade as f32);
    }

    fn samples(&self, seconds: f64) -> usize {
        (seconds * self.rate) as usize
    }
}
