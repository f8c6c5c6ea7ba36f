//! The source of a neural source-filter vocoder: sines at the harmonics of a pitch, with noise, mixed to one signal.
//!
//! It runs on the host in `f64`: a phase that is summed over a sentence outgrows the precision of `f32`.

use std::f64::consts::TAU;

use breeze_error::{Result, ensure};
use breeze_runtime::Session;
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
        // The harmonics' independent noises mix to one of this deviation.
        let spread = temperature * self.weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
        for (index, (frame, &hertz)) in samples.chunks_exact_mut(self.frame_len).zip(pitch).enumerate().skip(done) {
            let (voiced, level) = if hertz > VOICED_ABOVE { (1.0, VOICED_NOISE) } else { (0.0, UNVOICED_NOISE) };
            session.timed("source", || {
                for (sample, draw) in frame.iter_mut().zip(noise.at(index + 1).normal()) {
                    *sample = (voiced * *sample + level * spread * draw + self.bias).tanh();
                }
            });
            session.checkpoint().await?;
        }
        Ok(())
    }

    /// The first `done` frames only advance the phases.
    fn add_sines(&self, pitch: &[f32], done: usize, noise: Noise, temperature: f32, samples: &mut [f32]) {
        let len = self.frame_len;
        // A frame's pitch starts `lead` samples early, and the first of them is `first_step` steps past its phase.
        let (lead, first_step, scatter) = match self.span {
            PitchSpan::OwnFrame => (0, 1.0, temperature.min(1.0)),
            PitchSpan::UpToCentre => (len.div_ceil(2), 0.5 * ((len + 1) % 2) as f64, 0.0),
        };
        let starts = noise.uniform().take(self.weights.len()).enumerate();
        let mut turns: Vec<f64> =
            starts.map(|(index, draw)| if index == 0 { 0.0 } else { f64::from(scatter * (draw - 0.5)) }).collect();
        let mut phasors = Vec::with_capacity(turns.len());
        // Before the first centre and after the last, the interpolated phase stands still.
        for (frame, &hertz) in pitch.iter().chain(&[0.0]).enumerate() {
            phasors.clear();
            for (index, (turns, &weight)) in turns.iter_mut().zip(&self.weights).enumerate() {
                let step = (f64::from(hertz) * (index + 1) as f64 / f64::from(self.sample_rate)).rem_euclid(1.0);
                let end = (*turns + step * len as f64).fract();
                let (start, step) =
                    if frame == 0 && lead > 0 { (end, 0.0) } else { (*turns + first_step * step, step) };
                let amplitude = SINE_AMPLITUDE * f64::from(weight);
                phasors.push((Complex::from_polar(amplitude, TAU * start), Complex::cis(TAU * step)));
                *turns = end;
            }
            let [start, end] =
                [frame, frame + 1].map(|frame| (frame.max(done) * len).saturating_sub(lead).min(samples.len()));
            for sample in &mut samples[start..end] {
                *sample = phasors.iter().map(|(phasor, _)| phasor.im).sum::<f64>() as f32;
                phasors.iter_mut().for_each(|(phasor, rotation)| *phasor *= *rotation);
            }
        }
    }
}
