//! The source of a neural source-filter vocoder: sines at the harmonics of a pitch, with noise, mixed to one signal.
//!
//! Its phases are summed on the host in `f64`: over a sentence they outgrow the precision of `f32`.

use std::f64::consts::TAU;

use breeze_error::{Result, ensure};
use breeze_runtime::{Array, Session};
use breeze_weights::Loader;
use realfft::num_complex::Complex;

use crate::Noise;

const SINE_AMPLITUDE: f64 = 0.1;
/// In hertz. At or below it a frame has only noise.
const VOICED_ABOVE: f32 = 10.0;
const VOICED_NOISE: f32 = 0.003;
const UNVOICED_NOISE: f32 = SINE_AMPLITUDE as f32 / 3.0;
const MOST_HARMONICS: usize = 64;

/// Where a frame's pitch holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PitchSpan {
    /// Over the frame's own samples. Overtones start at random phases. This is HiFT's way.
    OwnFrame,
    /// From the centre of the frame before to its own, because phases are summed by frame and then interpolated.
    /// This is StyleTTS 2's way.
    UpToCentre,
}

/// One harmonic during one frame. Its phase and its step from sample to sample are in turns.
struct Tone {
    amplitude: f64,
    start: f64,
    step: f64,
}

pub struct HarmonicSource {
    /// Of the fundamental and each overtone.
    weights: Vec<f32>,
    bias: f32,
    sample_rate: u32,
    frame_len: usize,
    span: PitchSpan,
}

impl HarmonicSource {
    /// Reads the mix: `weight`, `[harmonics, 1]`, and `bias`.
    pub fn load(loader: &Loader, sample_rate: u32, frame_len: usize, span: PitchSpan) -> Result<Self> {
        let harmonics = loader.shape("weight")?[0];
        ensure!(harmonics <= MOST_HARMONICS, ModelInvalid, "its source has {harmonics} harmonics");
        let (weights, bias) = (loader.tensor("weight", &[harmonics])?.to_vec(), loader.tensor("bias", &[1])?.to_vec());
        Ok(Self { weights, bias: bias[0], sample_rate, frame_len, span })
    }

    /// Samples for a pitch in hertz by frame. `temperature` scales the noise; at 0 nothing is random.
    pub async fn render(&self, session: &Session, pitch: &[f32], noise: Noise, temperature: f32) -> Result<Vec<f32>> {
        let mut samples = Vec::new();
        self.extend(session, &mut samples, pitch, noise, temperature).await?;
        Ok(samples)
    }

    /// Completes the samples of a pitch that has grown since they were made. It needs [`PitchSpan::OwnFrame`].
    pub async fn extend(
        &self,
        session: &Session,
        samples: &mut Vec<f32>,
        pitch: &[f32],
        noise: Noise,
        temperature: f32,
    ) -> Result<()> {
        let done = samples.len() / self.frame_len;
        samples.resize(pitch.len() * self.frame_len, 0.0);
        session.timed("source", || self.add_sines(pitch, done, noise.at(0), temperature, samples));
        for (index, (frame, &hertz)) in samples.chunks_exact_mut(self.frame_len).zip(pitch).enumerate().skip(done) {
            session.timed("source", || {
                for (sample, noise) in frame.iter_mut().zip(self.noise_of(hertz, noise.at(index + 1), temperature)) {
                    *sample = (voicing(hertz) * *sample + noise + self.bias).tanh();
                }
            });
            session.checkpoint().await?;
        }
        Ok(())
    }

    /// What [`breeze_runtime::Tensor::source_spectrum_on_cuda`] makes the same samples of: the tones and the noise.
    pub fn parts(&self, pitch: &[f32], noise: Noise, temperature: f32) -> [Array; 2] {
        let mut tones = Vec::new();
        self.for_each_frame(pitch, noise.at(0), temperature, |frame, harmonics| {
            // Near zero, where `f32` is finest.
            let values = |tone: &Tone| [tone.amplitude, tone.start - tone.start.round(), tone.step - tone.step.round()];
            tones.extend(harmonics.iter().flat_map(values).map(|value| value as f32));
            tones.push(pitch.get(frame).copied().map_or(0.0, voicing));
        });
        let mut offsets = Vec::with_capacity(pitch.len() * self.frame_len);
        for (index, &hertz) in pitch.iter().enumerate() {
            let noise = self.noise_of(hertz, noise.at(index + 1), temperature);
            offsets.extend(noise.take(self.frame_len).map(|noise| noise + self.bias));
        }
        [Array::from_rows(3 * self.weights.len() + 1, tones), Array::from_rows(self.frame_len, offsets)]
    }

    /// A frame's pitch starts so many samples early.
    pub fn lead(&self) -> usize {
        if self.span == PitchSpan::OwnFrame { 0 } else { self.frame_len.div_ceil(2) }
    }

    fn noise_of(&self, hertz: f32, noise: Noise, temperature: f32) -> impl Iterator<Item = f32> {
        // The harmonics' independent noises mix to one of this deviation.
        let spread = temperature * self.weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
        let level = if hertz > VOICED_ABOVE { VOICED_NOISE } else { UNVOICED_NOISE };
        noise.normal().map(move |draw| level * spread * draw)
    }

    /// Gives `take` the tones of each frame, and of one more.
    fn for_each_frame(&self, pitch: &[f32], noise: Noise, temperature: f32, mut take: impl FnMut(usize, &[Tone])) {
        let len = self.frame_len;
        // A frame's first sample is `first_step` steps past its phase.
        let (first_step, scatter) = match self.span {
            PitchSpan::OwnFrame => (1.0, temperature.min(1.0)),
            PitchSpan::UpToCentre => (0.5 * ((len + 1) % 2) as f64, 0.0),
        };
        let starts = noise.uniform().take(self.weights.len()).enumerate();
        let mut turns: Vec<f64> =
            starts.map(|(index, draw)| if index == 0 { 0.0 } else { f64::from(scatter * (draw - 0.5)) }).collect();
        let mut tones = Vec::with_capacity(turns.len());
        // Before the first centre and after the last, the interpolated phase stands still.
        for (frame, &hertz) in pitch.iter().chain(&[0.0]).enumerate() {
            tones.clear();
            for (index, (turns, &weight)) in turns.iter_mut().zip(&self.weights).enumerate() {
                let step = (f64::from(hertz) * (index + 1) as f64 / f64::from(self.sample_rate)).rem_euclid(1.0);
                let end = (*turns + step * len as f64).fract();
                let (start, step) =
                    if frame == 0 && self.lead() > 0 { (end, 0.0) } else { (*turns + first_step * step, step) };
                tones.push(Tone { amplitude: SINE_AMPLITUDE * f64::from(weight), start, step });
                *turns = end;
            }
            take(frame, &tones);
        }
    }

    /// The first `done` frames only advance the phases.
    fn add_sines(&self, pitch: &[f32], done: usize, noise: Noise, temperature: f32, samples: &mut [f32]) {
        let mut phasors = Vec::with_capacity(self.weights.len());
        self.for_each_frame(pitch, noise, temperature, |frame, tones| {
            let phasor =
                |tone: &Tone| (Complex::from_polar(tone.amplitude, TAU * tone.start), Complex::cis(TAU * tone.step));
            phasors.clear();
            phasors.extend(tones.iter().filter(|_| frame >= done).map(phasor));
            let [start, end] = [frame, frame + 1]
                .map(|frame| (frame.max(done) * self.frame_len).saturating_sub(self.lead()).min(samples.len()));
            for sample in &mut samples[start..end] {
                *sample = phasors.iter().map(|(phasor, _)| phasor.im).sum::<f64>() as f32;
                phasors.iter_mut().for_each(|(phasor, rotation)| *phasor *= *rotation);
            }
        });
    }
}

fn voicing(hertz: f32) -> f32 {
    f32::from(hertz > VOICED_ABOVE)
}
