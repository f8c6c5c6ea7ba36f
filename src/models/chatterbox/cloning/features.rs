//! What the cloning models are shown of a clip. Each was trained on a spectrogram of its own kind.

use std::{f64::consts::TAU, ops::Range};

use breeze_audio::{Clip, MelFilters};
use breeze_error::{Result, error};
use breeze_nn::Stft;
use breeze_runtime::Array;
use breeze_task::Control;
use realfft::RealFftPlanner;

use super::lowpass::{SOXR, TORCHAUDIO};
use crate::chatterbox::{
    Variant,
    config::{MEL_BINS, SAMPLE_RATE},
};

pub const SPEAKER_BANDS: usize = 40;
pub const TOKENIZER_BANDS: usize = 128;
pub const X_VECTOR_BANDS: usize = 80;
/// All three models listen at this rate, in frames of 25 ms every 10 ms.
pub const RATE: u32 = 16_000;
pub const FRAME: usize = 400;
const HOP: usize = 160;
const HIGHEST_HERTZ: f64 = 8000.0;
const FLOW_SECONDS: u32 = 10;
const TURBO_LUFS: f64 = -27.0;

/// Each is `[bands, frames]`.
pub struct Features {
    pub for_speaker: Array,
    pub for_t3_tokens: Array,
    pub for_flow_tokens: Array,
    pub for_x_vector: Array,
    /// The flow's prompt.
    pub mel: Array,
}

impl Features {
    pub fn of(clip: &Clip, variant: Variant, control: &Control) -> Result<Self> {
        let mut clip = clip.resampled(SAMPLE_RATE)?;
        control.check()?;
        if let Some(loudness) = (variant == Variant::Turbo).then(|| clip.loudness()).flatten() {
            let gain = 10_f64.powf((TURBO_LUFS - loudness) / 20.0) as f32;
            clip.samples.iter_mut().for_each(|sample| *sample *= gain);
        }
        let for_t3 = SOXR.resample(&clip.samples);
        control.check()?;
        let prompt = start(&clip.samples, FLOW_SECONDS * SAMPLE_RATE);
        let for_s3gen = TORCHAUDIO.resample(prompt);
        Ok(Self {
            for_speaker: power_bands(trimmed(&for_t3), SPEAKER_BANDS)?,
            for_t3_tokens: whisper_bands(start(&for_t3, RATE * if variant == Variant::Turbo { 15 } else { 6 }))?,
            for_flow_tokens: whisper_bands(&for_s3gen)?,
            for_x_vector: kaldi_bands(&for_s3gen)?,
            mel: flow_mel(prompt)?,
        })
    }
}

pub fn filters(bands: usize) -> MelFilters {
    MelFilters::slaney(RATE, FRAME, bands, HIGHEST_HERTZ)
}

fn start(samples: &[f32], most: u32) -> &[f32] {
    &samples[..samples.len().min(most as usize)]
}

/// Without the ends that are over 20 dB below the loudest part.
fn trimmed(samples: &[f32]) -> &[f32] {
    const STEP: usize = 512;
    const REACH: usize = 1024;
    let around = |middle: usize| &samples[middle.saturating_sub(REACH)..samples.len().min(middle + REACH)];
    let energy = |step: usize| around(step * STEP).iter().map(|&sample| f64::from(sample).powi(2)).sum();
    let energies: Vec<f64> = (0..=samples.len() / STEP).map(energy).collect();
    let floor = energies.iter().copied().fold(0.0, f64::max) / 100.0;
    let is_loud = |&energy: &f64| energy > floor;
    match (energies.iter().position(is_loud), energies.iter().rposition(is_loud)) {
        (Some(first), Some(last)) => &samples[first * STEP..samples.len().min((last + 1) * STEP)],
        _ => samples,
    }
}

/// Adds to `bands` those of each frame, whose bins' powers go through `scale` first.
fn analyze(
    stft: &Stft,
    samples: &[f32],
    frames: Range<usize>,
    filters: &MelFilters,
    scale: fn(f32) -> f32,
    bands: &mut Vec<f32>,
) -> Result<()> {
    stft.analyze(samples, frames, |bins| {
        let spectrum: Vec<f32> = bins.iter().map(|bin| scale(bin.norm_sqr())).collect();
        bands.extend(filters.apply(&spectrum));
    })
}

fn power_bands(samples: &[f32], count: usize) -> Result<Array> {
    let (stft, mut bands) = (Stft::new(FRAME, HOP)?, Vec::new());
    analyze(&stft, samples, 0..stft.frames(samples.len()), &filters(count), |power| power, &mut bands)?;
    Ok(Array::from_rows(count, bands))
}

/// Logarithms within 80 dB of the largest, scaled to about -1 to 1. The last frame is left out.
pub fn whisper_bands(samples: &[f32]) -> Result<Array> {
    let mut bands = power_bands(samples, TOKENIZER_BANDS)?.values;
    bands.truncate(bands.len() - TOKENIZER_BANDS);
    let floor = (bands.iter().copied().fold(0.0, f32::max) * 1e-8).max(1e-10);
    Ok(Array::from_rows(TOKENIZER_BANDS, bands.into_iter().map(|power| power.max(floor).log10() / 4.0 + 1.0).collect()))
}

/// Logarithms of magnitudes. A frame is centred on its 20 ms, and so is an odd one of a transform with half the hop.
fn flow_mel(samples: &[f32]) -> Result<Array> {
    const POINTS: usize = 1920;
    const STEP: usize = 480;
    let (stft, mut bands) = (Stft::new(POINTS, STEP / 2)?, Vec::new());
    let filters = MelFilters::slaney(SAMPLE_RATE, POINTS, MEL_BINS, HIGHEST_HERTZ);
    for frame in (0..samples.len() / STEP).map(|index| 2 * index + 1) {
        analyze(&stft, samples, frame..frame + 1, &filters, |power| (power + 1e-9).sqrt(), &mut bands)?;
    }
    Ok(Array::from_rows(MEL_BINS, bands.into_iter().map(|band| band.max(1e-5).ln()).collect()))
}

/// Kaldi's filter bank, less each band's mean over time.
fn kaldi_bands(samples: &[f32]) -> Result<Array> {
    const POINTS: usize = 512;
    const PREEMPHASIS: f32 = 0.97;
    let povey = |at: usize| (0.5 - 0.5 * (TAU * at as f64 / (FRAME - 1) as f64).cos()).powf(0.85) as f32;
    let (window, filters) = (Vec::from_iter((0..FRAME).map(povey)), MelFilters::kaldi(RATE, POINTS, X_VECTOR_BANDS));
    let transform = RealFftPlanner::new().plan_fft_forward(POINTS);
    let (mut bins, mut bands) = (transform.make_output_vec(), Vec::new());
    for frame in samples.windows(FRAME).step_by(HOP) {
        let mean = frame.iter().sum::<f32>() / FRAME as f32;
        let emphasized = |at: usize| frame[at] - mean - PREEMPHASIS * (frame[at.saturating_sub(1)] - mean);
        let mut padded: Vec<f32> = window.iter().enumerate().map(|(at, weight)| emphasized(at) * weight).collect();
        padded.resize(POINTS, 0.0);
        transform.process(&mut padded, &mut bins).map_err(|cause| error!(Internal, "{cause}"))?;
        let powers: Vec<f32> = bins.iter().map(|bin| bin.norm_sqr()).collect();
        bands.extend(filters.apply(&powers).map(|power| power.max(f32::EPSILON).ln()));
    }
    let frames = bands.len() / X_VECTOR_BANDS;
    for band in 0..X_VECTOR_BANDS {
        let mean = bands.iter().skip(band).step_by(X_VECTOR_BANDS).copied().map(f64::from).sum::<f64>() / frames as f64;
        bands.iter_mut().skip(band).step_by(X_VECTOR_BANDS).for_each(|value| *value -= mean as f32);
    }
    Ok(Array::from_rows(X_VECTOR_BANDS, bands))
}
