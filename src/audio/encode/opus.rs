//! Opus in Ogg, whose last page tells where the samples end.

use breeze_error::Result;
use opus_pure::{Application, MAX_PACKET_BYTES, OggOpusWriter, OpusEncoder, OpusHead};

use super::codec::{Codec, Frames, internal};

const FRAMES_PER_SECOND: u32 = 50;
/// Ogg counts time at this rate, whatever the encoder's.
const GRANULE_RATE: u32 = 48_000;
/// About a second of speech.
const PAGE_BYTES: usize = 4096;

pub struct Opus {
    encoder: Box<OpusEncoder>,
    /// `None` once it is finished.
    writer: Option<OggOpusWriter<Vec<u8>>>,
    frames: Frames,
    /// Granules in a sample.
    ticks: usize,
    /// The granule after the last sample so far.
    end: i64,
    /// A stream cannot wait for a page to fill.
    is_live: bool,
}

impl Opus {
    pub fn new(sample_rate: u32, source_rate: u32, bitrate: u32, is_live: bool) -> Result<Self> {
        let mut encoder = Box::new(OpusEncoder::new(sample_rate as i32, 1, Application::Audio).map_err(internal)?);
        encoder.bitrate_bps = bitrate as i32;
        let head = OpusHead::for_encoder(&encoder, source_rate);
        let (end, ticks) = (head.pre_skip.into(), (GRANULE_RATE / sample_rate) as usize);
        let writer = Some(OggOpusWriter::new(Vec::new(), head).map_err(internal)?);
        Ok(Self {
            encoder,
            writer,
            frames: Frames::new((sample_rate / FRAMES_PER_SECOND) as usize),
            ticks,
            end,
            is_live,
        })
    }

    fn write(&mut self, samples: &[f32], is_last: bool) -> Result<()> {
        let (Some(writer), length) = (&mut self.writer, self.frames.length) else { return Ok(()) };
        let mut packet = vec![0; MAX_PACKET_BYTES];
        for (later, frame) in (0..samples.len() / length).rev().zip(samples.chunks(length)) {
            let size = self.encoder.encode(frame, length, &mut packet).map_err(internal)?;
            // A page goes out when a packet finds it full.
            writer.set_page_target(if self.is_live && !is_last && later == 0 { 1 } else { PAGE_BYTES });
            let duration = (self.end - writer.granule()).min((length * self.ticks) as i64);
            writer.write_packet_with_duration(&packet[..size], duration as u32).map_err(internal)?;
        }
        Ok(())
    }
}

impl Codec for Opus {
    fn push(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()> {
        self.end += (samples.len() * self.ticks) as i64;
        let whole = self.frames.push(samples);
        self.write(&whole, false)?;
        output.extend(self.writer.as_mut().and_then(OggOpusWriter::get_mut).map(std::mem::take).unwrap_or_default());
        Ok(())
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Result<()> {
        let last = self.frames.finish(self.encoder.lookahead());
        self.write(&last, true)?;
        output.extend(self.writer.take().map(OggOpusWriter::finish).transpose().map_err(internal)?.unwrap_or_default());
        Ok(())
    }
}
