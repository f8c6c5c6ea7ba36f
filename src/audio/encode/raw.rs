//! Samples one by one: PCM, the two laws of telephony (G.711), and WAV, which is PCM with a header.

use audio_codec_algorithms::{encode_alaw, encode_ulaw};
use breeze_error::{Result, ensure};

use super::{
    codec::{Codec, Frames, to_integer},
    settings::{Format, Settings},
};

#[derive(Clone, Copy, PartialEq)]
enum Coding {
    Integer,
    Float,
    Mulaw,
    Alaw,
}

pub struct Raw {
    coding: Coding,
    frames: Frames,
    /// For a WAV file.
    sample_rate: Option<u32>,
    /// In samples, once it is known.
    length: Option<u64>,
    written: u64,
}

impl Raw {
    pub fn new(settings: &Settings, sample_rate: u32, length: Option<u64>) -> Result<Self> {
        let coding = match (settings.format, settings.bit_depth) {
            (Format::Mulaw, _) => Coding::Mulaw,
            (Format::Alaw, _) => Coding::Alaw,
            (_, Some(32)) => Coding::Float,
            _ => Coding::Integer,
        };
        let thousandths = settings.frame_ms.map_or(1000, |duration| u64::from(duration) * u64::from(sample_rate));
        ensure!(
            thousandths > 0 && thousandths.is_multiple_of(1000),
            InvalidOption,
            "At {sample_rate} Hz, frameMs gives no whole number of samples. Give a sampleRate such as 16000"
        );
        let (frames, sample_rate) =
            (Frames::new(thousandths as usize / 1000), (settings.format == Format::Wav).then_some(sample_rate));
        Ok(Self { coding, frames, sample_rate, length, written: 0 })
    }

    pub fn frame_bytes(&self) -> usize {
        self.frames.length * self.sample_bytes()
    }

    fn sample_bytes(&self) -> usize {
        match self.coding {
            Coding::Integer => 2,
            Coding::Float => 4,
            Coding::Mulaw | Coding::Alaw => 1,
        }
    }

    fn write(&mut self, samples: Vec<f32>, output: &mut Vec<u8>) {
        self.written += samples.len() as u64;
        let samples = samples.into_iter();
        match self.coding {
            Coding::Integer => output.extend(samples.map(to_integer).flat_map(i16::to_le_bytes)),
            Coding::Float => output.extend(samples.flat_map(f32::to_le_bytes)),
            Coding::Mulaw => output.extend(samples.map(to_integer).map(encode_ulaw)),
            Coding::Alaw => output.extend(samples.map(to_integer).map(encode_alaw)),
        }
    }
}

impl Codec for Raw {
    fn header(&self) -> Result<Vec<u8>> {
        let Some(sample_rate) = self.sample_rate else { return Ok(Vec::new()) };
        let (width, tag) = (self.sample_bytes() as u16, if self.coding == Coding::Float { 3_u16 } else { 1 });
        // Readers take the largest size to mean "to the end of the file".
        let size = |extra: u64| {
            let bytes = self.length.and_then(|length| u32::try_from(length * u64::from(width) + extra).ok());
            bytes.unwrap_or(u32::MAX).to_le_bytes()
        };
        let fields: [&[u8]; 12] = [
            b"RIFF",
            &size(36),
            b"WAVEfmt ",
            &16_u32.to_le_bytes(),
            &tag.to_le_bytes(),
            &1_u16.to_le_bytes(),
            &sample_rate.to_le_bytes(),
            &sample_rate.saturating_mul(width.into()).to_le_bytes(),
            &width.to_le_bytes(),
            &(8 * width).to_le_bytes(),
            b"data",
            &size(0),
        ];
        Ok(fields.concat())
    }

    fn push(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()> {
        let whole = self.frames.push(samples);
        self.write(whole, output);
        Ok(())
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Result<()> {
        let last = self.frames.finish(0);
        self.write(last, output);
        self.length = Some(self.written);
        Ok(())
    }
}
