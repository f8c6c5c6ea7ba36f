//! AAC-LC, as bare frames (ADTS) or in an MP4 file (M4A).

use breeze_error::Result;
use syom::{EncodeOptions, EncodedFrame, Encoder};

use super::{
    codec::{Codec, internal},
    mp4::{self, FRAME, Track},
};

const BRAND: &[u8; 4] = b"M4A ";

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Adts,
    /// For a known number of samples. A player can start such a file before it has all of it.
    IndexFirst(u64),
    IndexLast,
    /// For a stream, whose start cannot be written again.
    Fragments,
}

pub struct Aac {
    encoder: Box<Encoder>,
    container: Container,
    /// It has the sizes of all frames, unless they have gone out with their own headers.
    track: Track,
    fragments_sent: u32,
}

impl Aac {
    pub fn new(sample_rate: u32, bitrate: u32, container: Container) -> Result<Self> {
        let options = EncodeOptions::adts().with_bitrate_bps(bitrate);
        let encoder = Box::new(Encoder::new(sample_rate, 1, &options).map_err(internal)?);
        Ok(Self {
            encoder,
            container,
            track: Track { sample_rate, bitrate, sizes: Vec::new(), length: 0 },
            fragments_sent: 0,
        })
    }

    /// `None` ends the samples.
    fn write(&mut self, samples: Option<&[f32]>, output: &mut Vec<u8>) -> Result<()> {
        let (start, frames_before) = (output.len(), self.encoder.frames());
        let keep = |frame: EncodedFrame| {
            if self.container == Container::Adts {
                output.extend(frame.au);
            } else {
                output.extend(frame.payload);
                self.track.sizes.push(frame.payload.len() as u32);
            }
            Ok(())
        };
        match samples {
            Some(samples) => self.encoder.feed(&[samples], keep).map(drop),
            None => self.encoder.finish(keep).map(drop),
        }
        .map_err(internal)?;
        if self.container == Container::Fragments && !self.track.sizes.is_empty() {
            self.fragments_sent += 1;
            let sizes = std::mem::take(&mut self.track.sizes);
            output.splice(start..start, mp4::fragment(self.fragments_sent, frames_before, &sizes)?);
        }
        Ok(())
    }

    fn index_first(&self, length: u64) -> Result<Vec<u8>> {
        let (mut sizes, length) = (self.track.sizes.clone(), length.max(1));
        sizes.resize(length.div_ceil(FRAME.into()) as usize + 1, 0);
        let track = Track { sizes, length, ..self.track };
        let (before, after) = (mp4::file_type(BRAND)?, mp4::data_header(track.bytes())?);
        let start = before.len() + track.index(0)?.len() + after.len();
        Ok([before, track.index(start as u64)?, after].concat())
    }
}

impl Codec for Aac {
    fn header(&self) -> Result<Vec<u8>> {
        Ok(match self.container {
            Container::Adts => Vec::new(),
            Container::IndexFirst(length) => self.index_first(length)?,
            Container::IndexLast => [mp4::file_type(BRAND)?, mp4::data_header(self.track.bytes())?].concat(),
            Container::Fragments => [mp4::file_type(BRAND)?, self.track.stream_header()?].concat(),
        })
    }

    fn push(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()> {
        if samples.is_empty() { Ok(()) } else { self.write(Some(samples), output) }
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Result<()> {
        // The encoder refuses to encode nothing.
        if self.encoder.samples() == 0 {
            self.write(Some(&[0.0]), output)?;
        }
        self.write(None, output)?;
        if self.container == Container::IndexLast {
            self.track.length = self.encoder.samples();
            output.extend(self.track.index(self.header()?.len() as u64)?);
        }
        Ok(())
    }
}
