//! FLAC of 16 bits, frame by frame.

use breeze_error::Result;
use flacenc::{
    bitsink::ByteSink,
    component::{BitRepr, Stream, StreamInfo},
    config,
    error::{Verified, Verify},
    source::{Context, Fill, FrameBuf},
};

use super::codec::{Codec, Frames, internal, to_integer};

const BITS: usize = 16;
/// In seconds. A frame is the power of two that lasts at least this long.
const SHORTEST_FRAME: f64 = 0.04;

pub struct Flac {
    info: StreamInfo,
    frames: Frames,
    frames_written: usize,
    /// The checksum of the samples.
    context: Context,
}

impl Flac {
    pub fn new(sample_rate: u32, length: Option<u64>) -> Result<Self> {
        let frames = Frames::new(((SHORTEST_FRAME * f64::from(sample_rate)) as usize).next_power_of_two());
        let mut info = StreamInfo::new(sample_rate as usize, 1, BITS).map_err(internal)?;
        info.set_block_sizes(frames.length, frames.length).map_err(internal)?;
        // Zero stands for unknown.
        info.set_frame_sizes(0, 0).map_err(internal)?;
        info.set_total_samples(length.unwrap_or(0) as usize);
        Ok(Self { info, frames, frames_written: 0, context: Context::new(BITS, 1) })
    }

    fn write(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()> {
        // Linear prediction keeps a window for each length of frame for as long as its thread lives.
        let config = configuration(samples.len() >= self.frames.length)?;
        let mut buffer = FrameBuf::with_size(1, self.frames.length).map_err(internal)?;
        for frame in samples.chunks(self.frames.length) {
            let integers: Vec<i32> = frame.iter().map(|&sample| to_integer(sample).into()).collect();
            (&mut buffer, &mut self.context).fill_interleaved(&integers).map_err(internal)?;
            let frame = flacenc::encode_fixed_size_frame(&config, &buffer, self.frames_written, &self.info);
            output.extend(bytes_of(&frame.map_err(internal)?)?);
            self.frames_written += 1;
        }
        Ok(())
    }
}

impl Codec for Flac {
    fn header(&self) -> Result<Vec<u8>> {
        bytes_of(&Stream::with_stream_info(self.info.clone()))
    }

    fn push(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()> {
        let whole = self.frames.push(samples);
        self.write(&whole, output)
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Result<()> {
        let last = std::mem::take(&mut self.frames.rest);
        self.write(&last, output)?;
        self.info.set_total_samples(self.context.total_samples());
        self.info.set_md5_digest(&self.context.md5_digest());
        Ok(())
    }
}

fn configuration(predicts_linearly: bool) -> Result<Verified<config::Encoder>> {
    let mut config = config::Encoder::default();
    config.subframe_coding.use_lpc = predicts_linearly;
    config.into_verified().map_err(|(_, cause)| internal(cause))
}

fn bytes_of(part: &impl BitRepr) -> Result<Vec<u8>> {
    let mut sink = ByteSink::new();
    part.write(&mut sink).map_err(internal)?;
    Ok(sink.into_inner())
}
