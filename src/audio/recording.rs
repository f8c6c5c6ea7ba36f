//! A recording of any length up to the limit, given out in excerpts that end at its quietest moments.
//!
//! It is decoded twice, so that it is never in memory whole: once to check it and find its pauses, and then as its
//! excerpts are asked for.

use std::{fs::File, io::Cursor, ops::Range, path::PathBuf, sync::Arc};

use breeze_error::{Error, Result, ensure};
use breeze_system::read_file_or_pipe;

use crate::{
    Resampler,
    decode::Track,
    extent::{MAX_FILE_BYTES, check_amplitudes, check_audible, check_rate, level},
};

const MAX_MINUTES: u64 = 30;
/// Excerpts are whole steps, each of which is whole frames of every model.
const STEP_MILLISECONDS: u64 = 80;
/// In steps: 10 to 20 s, which a model's memory plan has room for.
const EXCERPT_STEPS: Range<usize> = 125..251;
/// In steps: of a recording, and so of its last excerpt.
const FEWEST_STEPS: usize = 5;
/// A step is speech if it is within 30 dB of the loudest.
const SPEECH_SHARE: f64 = 0.03;
const BLOCK_SAMPLES: usize = 8192;

#[derive(Clone)]
pub struct SharedBytes(pub Arc<dyn AsRef<[u8]> + Send + Sync>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

pub enum RecordingSource {
    /// A file or a pipe.
    Path(PathBuf),
    /// The bytes of a file.
    File(SharedBytes),
    /// The bytes of `f32` samples, and their rate.
    Samples(SharedBytes, u32),
}

/// Gives the next mono samples and their rate.
type Blocks = Box<dyn FnMut() -> Result<Option<(Vec<f32>, u32)>> + Send>;

pub struct Excerpt {
    pub samples: Vec<f32>,
    /// Within the recording.
    pub seconds: Range<f64>,
    /// The shares of the recording's speech that come before its start and its end, from 0 to 1.
    pub speech: Range<f64>,
}

pub struct Recording {
    blocks: Blocks,
    resampler: Resampler,
    sample_rate: u32,
    /// At that rate.
    length: usize,
    /// Of each step.
    levels: Vec<f64>,
    steps_given: usize,
    /// Decoded beyond the last excerpt.
    ahead: Vec<f32>,
}

impl RecordingSource {
    fn blocks(&self) -> Result<Blocks> {
        let mut track = match self {
            Self::Path(path) => Track::open(File::open(path).map_err(|cause| Error::io("read", path, &cause))?)?,
            Self::File(bytes) => Track::open(Cursor::new(bytes.clone()))?,
            Self::Samples(bytes, rate) => {
                let (bytes, rate, mut numbers) = (bytes.clone(), *rate, 0..);
                return Ok(Box::new(move || {
                    let mut blocks = bytes.as_ref().as_chunks().0.chunks(BLOCK_SAMPLES);
                    let block = numbers.next().and_then(|number| blocks.nth(number));
                    Ok(block.map(|block| (block.iter().copied().map(f32::from_ne_bytes).collect(), rate)))
                }));
            }
        };
        Ok(Box::new(move || track.next_block()))
    }

    /// A pipe can be read only once, so its bytes are kept.
    fn repeatable(self, go_on: impl Fn() -> Result<()>) -> Result<Self> {
        match self {
            Self::Path(path) if !path.is_file() => {
                let (bytes, most) = (read_file_or_pipe(&path, MAX_FILE_BYTES + 1, go_on)?, MAX_FILE_BYTES >> 20);
                ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, Limit, "A pipe may bring {most} MiB. Give a file");
                Ok(Self::File(SharedBytes(Arc::new(bytes))))
            }
            other => Ok(other),
        }
    }
}

impl Recording {
    /// Reads it through, for as long as `go_on` allows. Its excerpts will be at `sample_rate`.
    pub fn open(source: RecordingSource, sample_rate: u32, go_on: impl Fn() -> Result<()>) -> Result<Self> {
        let source = source.repeatable(&go_on)?;
        let named = |error: Error| match &source {
            RecordingSource::Path(path) => error.within(path.display()),
            _ => error,
        };
        let (levels, length, own_rate) = source.blocks().and_then(|blocks| survey(blocks, go_on)).map_err(named)?;
        Ok(Self {
            blocks: source.blocks()?,
            resampler: Resampler::new(own_rate, sample_rate)?,
            sample_rate,
            length: (length as u64 * u64::from(sample_rate)).div_ceil(own_rate.into()) as usize,
            levels,
            steps_given: 0,
            ahead: Vec::new(),
        })
    }

    pub fn seconds(&self) -> f64 {
        self.length as f64 / f64::from(self.sample_rate)
    }

    pub fn next_excerpt(&mut self) -> Result<Option<Excerpt>> {
        let steps = self.steps_given..self.steps_given + first_cut(&self.levels[self.steps_given..]);
        if steps.is_empty() {
            return Ok(None);
        }
        let [start, end] = [steps.start, steps.end].map(|step| start_of(step, self.sample_rate).min(self.length));
        while self.ahead.len() < end - start {
            let Some((block, _)) = (self.blocks)()? else {
                self.ahead.extend(self.resampler.flush()?);
                break;
            };
            self.ahead.extend(self.resampler.push(&block)?);
        }
        let is_as_before = self.ahead.len() >= end - start && self.ahead.iter().all(|sample| sample.is_finite());
        ensure!(is_as_before, InvalidAudio, "The recording changed while it was being read");
        self.steps_given = steps.end;
        let rate = f64::from(self.sample_rate);
        Ok(Some(Excerpt {
            samples: self.ahead.drain(..end - start).collect(),
            seconds: start as f64 / rate..end as f64 / rate,
            speech: self.speech_before(steps.start)..self.speech_before(steps.end),
        }))
    }

    fn speech_before(&self, step: usize) -> f64 {
        let floor = SPEECH_SHARE * self.levels.iter().copied().fold(0.0, f64::max);
        let count = |levels: &[f64]| levels.iter().filter(|&&level| level > floor).count() as f64;
        count(&self.levels[..step]) / count(&self.levels)
    }
}

fn start_of(step: usize, sample_rate: u32) -> usize {
    (step as u64 * STEP_MILLISECONDS * u64::from(sample_rate) / 1000) as usize
}

/// The level of each step, the number of samples, and their rate.
fn survey(mut blocks: Blocks, go_on: impl Fn() -> Result<()>) -> Result<(Vec<f64>, usize, u32)> {
    let (mut levels, mut rest, mut length, mut own_rate) = (Vec::new(), Vec::new(), 0, 0);
    while let Some((block, rate)) = blocks()? {
        go_on()?;
        check_rate(rate)?;
        check_amplitudes(&block, length)?;
        (length, own_rate) = (length + block.len(), rate);
        ensure!(
            length as u64 <= 60 * MAX_MINUTES * u64::from(rate),
            Limit,
            "The recording is too long: over {MAX_MINUTES} minutes. Convert it in parts"
        );
        rest.extend(block);
        while start_of(levels.len() + 1, rate) <= length {
            let step_len = start_of(levels.len() + 1, rate) - start_of(levels.len(), rate);
            levels.push(level(rest.drain(..step_len).as_slice()));
        }
    }
    let shortest = FEWEST_STEPS as u64 * STEP_MILLISECONDS;
    ensure!(levels.len() >= FEWEST_STEPS, InvalidAudio, "The recording is too short. Give at least {shortest} ms");
    levels.extend((!rest.is_empty()).then(|| level(&rest)));
    check_audible(levels.iter().copied().fold(0.0, f64::max))?;
    Ok((levels, length, own_rate))
}

/// How many of these steps the next excerpt takes. Two steps on either side of a cut tell a pause from a consonant.
fn first_cut(levels: &[f64]) -> usize {
    if levels.len() < EXCERPT_STEPS.end {
        return levels.len();
    }
    let around = |cut: usize| levels[cut - 2..cut + 2].iter().sum::<f64>();
    let cuts = EXCERPT_STEPS.start..EXCERPT_STEPS.end.min(levels.len() - FEWEST_STEPS);
    cuts.rev().min_by(|&left, &right| around(left).total_cmp(&around(right))).unwrap_or(EXCERPT_STEPS.start)
}

#[cfg(test)]
mod tests {
    use breeze_error::ErrorCode;

    use super::*;
    use crate::Clip;

    fn open(samples: &[f32], rate: u32) -> Result<Recording> {
        let bytes: Vec<u8> = samples.iter().flat_map(|sample| sample.to_ne_bytes()).collect();
        Recording::open(RecordingSource::Samples(SharedBytes(Arc::new(bytes)), rate), 16_000, || Ok(()))
    }

    /// A tone with pauses of 0.4 s that start at these times.
    fn tone(seconds: f64, rate: u32, pauses: &[f64]) -> Vec<f32> {
        let sample = |time: f64| {
            let rests = pauses.iter().any(|pause| (*pause..pause + 0.4).contains(&time));
            if rests { 0.0 } else { 0.3 * (time * 1500.0).sin() as f32 }
        };
        (0..(seconds * f64::from(rate)) as usize).map(|index| sample(index as f64 / f64::from(rate))).collect()
    }

    fn excerpts(mut recording: Recording) -> Vec<Excerpt> {
        std::iter::from_fn(|| recording.next_excerpt().unwrap()).collect()
    }

    #[test]
    fn excerpts_end_in_pauses_and_make_up_the_resampled_whole() {
        let samples = tone(47.123, 22_050, &[3.0, 14.0, 31.5]);
        let parts = excerpts(open(&samples, 22_050).unwrap());
        let [first, second, third] = &parts[..] else { panic!("{} excerpts", parts.len()) };
        assert!((14.1..14.3).contains(&first.seconds.end) && (31.6..31.8).contains(&second.seconds.end));
        assert_eq!([first.speech.start, third.speech.end], [0.0, 1.0]);
        assert!((first.speech.end - 13.6 / 45.9).abs() < 0.01, "{:?}", first.speech);
        let whole = Clip::from_samples(samples, 22_050).unwrap().resampled(16_000).unwrap();
        assert!(parts.into_iter().flat_map(|part| part.samples).eq(whole.samples));
    }

    #[test]
    fn with_no_pause_no_excerpt_is_too_long_or_too_short() {
        for seconds in [0.4, 20.0, 20.001, 20.4, 40.01] {
            let parts = excerpts(open(&tone(seconds, 8000, &[]), 8000).unwrap());
            assert!(parts.iter().all(|part| (6400..=320_000).contains(&part.samples.len())), "{seconds}");
            assert_eq!(parts.len() == 1, seconds <= 20.0);
        }
    }

    #[test]
    fn what_cannot_be_converted_is_refused_before_any_excerpt() {
        let mut broken = tone(200.0, 8000, &[]);
        broken[1_500_000] = f32::NAN;
        let cases = [
            (broken, ErrorCode::InvalidAudio, "Sample 1500000"),
            (vec![0.25; 80_000], ErrorCode::InvalidAudio, "silent"),
            (tone(0.39, 8000, &[]), ErrorCode::InvalidAudio, "too short"),
            (Vec::new(), ErrorCode::InvalidAudio, "too short"),
            (vec![0.0; 8000 * 1800 + 1], ErrorCode::Limit, "over 30 minutes"),
        ];
        for (samples, code, words) in cases {
            let error = open(&samples, 8000).err().unwrap();
            assert!(error.code == code && error.message.contains(words), "{error}");
        }
    }
}
