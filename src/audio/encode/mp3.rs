//! MP3 at a constant bit rate. No frame borrows bits from another, so each goes out at once, and streams can be joined.

use breeze_error::Result;
use rusty_mp3::{
    Mp3Encode,
    encode::lametag::{self, ENCODER_DELAY, TagInfo, TagStats},
    encoder_header,
    header::FrameHeader,
};

use super::codec::{Codec, Frames, internal};

pub struct Mp3 {
    encoder: Box<Mp3Encode>,
    header: FrameHeader,
    frames: Frames,
    received: u64,
    /// Silence before the samples, beyond the encoder's own.
    priming: usize,
    /// For the first frame of a file, which tells players its exact length. A stream has none.
    totals: Option<TagStats>,
}

impl Mp3 {
    pub fn new(sample_rate: u32, bitrate: u32, is_seekable: bool) -> Result<Self> {
        let header = encoder_header(sample_rate, 1, bitrate / 1000).map_err(internal)?;
        let frames = Frames::new(header.version.samples_per_frame());
        let totals = is_seekable.then(|| TagStats::new(lametag::tag_header(&header).frame_size()));
        Ok(Self { encoder: Box::default(), header, frames, received: 0, priming: 0, totals })
    }

    fn write(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()> {
        for frame in samples.chunks(self.frames.length) {
            let bytes = self.encoder.encode_frame(&self.header, &[frame], None).map_err(internal)?;
            if let Some(totals) = &mut self.totals {
                totals.add_frame(&bytes);
            }
            output.extend(bytes);
        }
        Ok(())
    }
}

impl Codec for Mp3 {
    fn header(&self) -> Result<Vec<u8>> {
        let delay = ENCODER_DELAY + self.priming;
        let padding = lametag::padding_for(self.received, delay, self.frames.length) as usize;
        let (header, info) = (lametag::tag_header(&self.header), TagInfo { vbr: false, delay, padding });
        Ok(self.totals.as_ref().map(|totals| lametag::tag_frame(&header, totals, &info)).unwrap_or_default())
    }

    fn push(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()> {
        self.received += samples.len() as u64;
        let whole = self.frames.push(samples);
        self.write(&whole, output)
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Result<()> {
        let length = self.frames.length;
        // Decoders cannot trim both ends in one frame.
        if self.received < length as u64 {
            self.priming = lametag::extra_priming(self.received, length);
            self.frames.rest.splice(..0, std::iter::repeat_n(0.0, self.priming));
        }
        let total = lametag::frames_for(self.received, ENCODER_DELAY + self.priming, length) * length as u64;
        let last = self.frames.finish((total - self.received) as usize - self.priming);
        self.write(&last, output)
    }
}
