//! Marks samples as they come, with the same result however they are cut.
//!
//! The makers resample to 32 kHz and back. Frames of the same duration at 24 kHz have the same bins, so we stay there,
//! and add only the change to the speech. They also spare frames whose summed level is under a twentieth of the
//! loudest's, which takes the whole clip to know. But on their scale that is below -170 dB, where a change is nothing.

use std::{any::Any, f32::consts::LN_10, ops::Range, sync::Arc};

use breeze_error::{Result, error};
use breeze_nn::Stft;
use breeze_runtime::{Input, Session};
use realfft::{ComplexToReal, RealFftPlanner};

use super::network::{BINS, MARGIN, NAME, Network};

const POINTS: usize = 1536;
const HALF: usize = POINTS / 2;
const HOP: usize = 240;
/// The makers' frames have more points, and their magnitudes are larger by as much.
const MAGNITUDE_SCALE: f32 = 2048.0 / POINTS as f32;
/// The network sees levels from -180 to 15 dB as 0 to 1.
const LEAST_MAGNITUDE: f32 = 1e-9;
const DECADES: f32 = 195.0 / 20.0;
const FRAMES_AT_ONCE: usize = 300;

/// The default one marks nothing.
#[derive(Default)]
pub struct WatermarkStream<'a>(Option<Marking<'a>>);

struct Marking<'a> {
    network: &'a Network,
    session: &'a Session,
    _weights: Option<Box<dyn Any + Send + Sync>>,
    stft: Stft,
    inverse: Arc<dyn ComplexToReal<f32>>,
    piece: Piece,
}

#[derive(Default)]
struct Piece {
    samples: Vec<f32>,
    /// The windowed frames of the change, added where they overlap. It starts half a frame before the samples.
    change: Vec<f32>,
    frames_marked: usize,
    samples_sent: usize,
}

impl<'a> WatermarkStream<'a> {
    pub(super) fn new(network: Option<&'a Network>, session: &'a Session) -> Result<Self> {
        let Some(network) = network else { return Ok(Self(None)) };
        let weights = (!session.is_dry_run()).then(|| network.stage.hold()).transpose()?;
        Ok(Self(Some(Marking {
            network,
            session,
            _weights: weights.map(|weights| Box::new(weights) as _),
            stft: Stft::new(POINTS, HOP)?,
            inverse: RealFftPlanner::new().plan_fft_inverse(POINTS),
            piece: Piece::default(),
        })))
    }

    /// Takes a piece's next samples, at 24 kHz, and gives those that are settled: all but the last 220 ms or so.
    pub async fn push(&mut self, samples: Vec<f32>) -> Result<Vec<f32>> {
        let Some(marking) = &mut self.0 else { return Ok(samples) };
        marking.piece.samples.extend(samples);
        let whole_frames = (marking.piece.samples.len() + HOP).saturating_sub(HALF + 1) / HOP;
        marking.mark(whole_frames.saturating_sub(MARGIN), whole_frames).await?;
        Ok(marking.send((marking.piece.frames_marked * HOP).saturating_sub(HALF)))
    }

    /// Gives the rest of the piece, and starts a new one.
    pub async fn finish(&mut self) -> Result<Vec<f32>> {
        let Some(marking) = self.0.as_mut().filter(|marking| !marking.piece.samples.is_empty()) else {
            return Ok(Vec::new());
        };
        let len = marking.piece.samples.len();
        marking.piece.samples.resize(len.max(HALF + 1), 0.0);
        let frames = marking.stft.frames(marking.piece.samples.len());
        marking.mark(frames, frames).await?;
        let rest = marking.send(len);
        marking.piece = Piece::default();
        Ok(rest)
    }
}

impl Marking<'_> {
    /// Marks the frames up to `end`, of the `known` ones.
    async fn mark(&mut self, end: usize, known: usize) -> Result<()> {
        while self.piece.frames_marked < end {
            let marked = self.piece.frames_marked..end.min(self.piece.frames_marked + FRAMES_AT_ONCE);
            self.mark_window(marked.start.saturating_sub(MARGIN)..known.min(marked.end + MARGIN), marked).await?;
        }
        Ok(())
    }

    async fn mark_window(&mut self, seen: Range<usize>, marked: Range<usize>) -> Result<()> {
        let Self { network, session, stft, inverse, piece, .. } = self;
        let mut bins = Vec::with_capacity(seen.len() * BINS);
        session.timed(NAME, || {
            stft.analyze(&piece.samples, seen.clone(), |frame| bins.extend_from_slice(&frame[..BINS]))
        })?;
        let level = |power: f32| (power.sqrt() * MAGNITUDE_SCALE / LEAST_MAGNITUDE).max(1.0).log10() / DECADES;
        let levels: Vec<f32> = bins.iter().map(|bin| level(bin.norm_sqr())).collect();
        let [rises] = session
            .run(NAME, [Input::floats(&levels, &[BINS, seen.len()])], |_, [levels]| [network.apply(levels)])
            .await?;

        piece.change.resize((marked.end - 1) * HOP + POINTS, 0.0);
        piece.frames_marked = marked.end;
        let (mut spectrum, mut change, mut scratch) =
            (inverse.make_input_vec(), inverse.make_output_vec(), inverse.make_scratch_vec());
        let mut add_frame = |frame: usize| {
            let row = frame - seen.start;
            spectrum.fill(Default::default());
            for ((changed, bin), rise) in spectrum.iter_mut().zip(&bins[row * BINS..]).zip(rises.row(row)) {
                *changed = bin * (rise * DECADES * LN_10).exp_m1() / POINTS as f32;
            }
            spectrum[0].im = 0.0;
            inverse.process_with_scratch(&mut spectrum, &mut change, &mut scratch)?;
            let windowed = change.iter().zip(stft.window()).map(|(value, weight)| value * weight);
            piece.change[frame * HOP..].iter_mut().zip(windowed).for_each(|(sum, value)| *sum += value);
            Ok(())
        };
        let added: Result<(), realfft::FftError> = session.timed(NAME, || marked.clone().try_for_each(&mut add_frame));
        added.map_err(|cause| error!(Internal, "{cause}"))
    }

    /// The marked samples from the last that was sent up to `end`.
    fn send(&mut self, end: usize) -> Vec<f32> {
        let Piece { samples, change, frames_marked, samples_sent } = &mut self.piece;
        let marked =
            |at: usize| (samples[at] + change[at + HALF] / self.stft.overlap(at, *frames_marked)).clamp(-1.0, 1.0);
        (std::mem::replace(samples_sent, end)..end).map(marked).collect()
    }
}
