//! Turns a stream of samples into the bytes of an audio format, part by part and in bounded memory.

mod aac;
pub mod audiobook;
mod codec;
mod flac;
mod mp3;
mod mp4;
mod opus;
mod raw;
mod settings;

use aac::{Aac, Container};
use breeze_error::Result;
use codec::Codec;
use flac::Flac;
use mp3::Mp3;
use opus::Opus;
use raw::Raw;
pub use settings::{Format, Settings};

use crate::Resampler;

pub struct Encoder {
    codec: Box<dyn Codec>,
    /// Of the samples, and of the output.
    rates: (u32, u32),
    /// Made by the first push, as its tables take a few milliseconds.
    resampler: Option<Resampler>,
    /// Only floats hold what is beyond full scale.
    clips: bool,
    /// Until the first bytes have gone out.
    header: Vec<u8>,
    /// Of a raw format with `frame_ms`: all output is a whole number of such frames.
    pub frame_bytes: Option<usize>,
}

impl Encoder {
    pub fn new(settings: &Settings) -> Result<Self> {
        let Settings { source_rate, is_seekable, .. } = *settings;
        let sample_rate = settings.output_rate()?;
        let length = settings.length.map(|length| (length * u64::from(sample_rate)).div_ceil(source_rate.into()));
        let (bitrate, mut frame_bytes) = (settings.bitrate_at(sample_rate), None);
        let codec: Box<dyn Codec> = match settings.format {
            Format::Wav | Format::Pcm | Format::Mulaw | Format::Alaw => {
                let raw = Raw::new(settings, sample_rate, length)?;
                frame_bytes = settings.frame_ms.map(|_| raw.frame_bytes());
                Box::new(raw)
            }
            Format::Mp3 => Box::new(Mp3::new(sample_rate, bitrate, is_seekable)?),
            Format::Opus => Box::new(Opus::new(sample_rate, source_rate, bitrate, !is_seekable)?),
            Format::Flac => Box::new(Flac::new(sample_rate, length)?),
            Format::Aac => Box::new(Aac::new(sample_rate, bitrate, Container::Adts)?),
            Format::M4a => {
                let file = length.map_or(Container::IndexLast, Container::IndexFirst);
                Box::new(Aac::new(sample_rate, bitrate, if is_seekable { file } else { Container::Fragments })?)
            }
        };
        let (header, clips) = (codec.header()?, settings.bit_depth != Some(32));
        Ok(Self { codec, rates: (source_rate, sample_rate), resampler: None, clips, header, frame_bytes })
    }

    /// The next bytes. After those for `is_last`, nothing more may be pushed.
    pub fn push(&mut self, mut samples: Vec<f32>, is_last: bool) -> Result<Vec<u8>> {
        let (from, to) = self.rates;
        if from != to && self.resampler.is_none() {
            self.resampler = Some(Resampler::new(from, to)?);
        }
        if let Some(resampler) = &mut self.resampler {
            samples.iter_mut().filter(|sample| !sample.is_finite()).for_each(clip);
            samples = resampler.push(&samples)?;
            if is_last {
                samples.extend(resampler.flush()?);
            }
        }
        if self.clips {
            samples.iter_mut().for_each(clip);
        }
        let mut output = std::mem::take(&mut self.header);
        self.codec.push(&samples, &mut output)?;
        if is_last {
            self.codec.finish(&mut output)?;
        }
        Ok(output)
    }

    /// After the last push: what a file's first bytes are to be replaced with.
    pub fn final_header(&self) -> Result<Vec<u8>> {
        self.codec.header()
    }
}

fn clip(sample: &mut f32) {
    *sample = if sample.is_nan() { 0.0 } else { sample.clamp(-1.0, 1.0) };
}
