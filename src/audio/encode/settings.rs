//! What a caller asks of an encoder, and the sample rate and bit rate that follow from it.

use std::ops::RangeInclusive;

use breeze_error::{Result, ensure, error};
use serde::Deserialize;

const MP3_RATES: [u32; 9] = [8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000];
const OPUS_RATES: [u32; 5] = [8000, 12_000, 16_000, 24_000, 48_000];
/// AAC has higher ones too, which few players take.
const AAC_RATES: [u32; 9] = MP3_RATES;
const FLAC_HIGHEST_RATE: u32 = 96_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Wav,
    Pcm,
    Mulaw,
    Alaw,
    Mp3,
    Opus,
    Flac,
    Aac,
    M4a,
}

/// The JavaScript API has checked their ranges, and that the format takes them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub format: Format,
    /// Of the samples that will come.
    pub source_rate: u32,
    /// Of the output, if the caller chose it.
    pub sample_rate: Option<u32>,
    /// In bits a second.
    pub bitrate: Option<u32>,
    pub bit_depth: Option<u8>,
    pub frame_ms: Option<u32>,
    /// The samples that will come, if that is known.
    pub length: Option<u64>,
    /// Whether the first bytes can be replaced at the end, as a file's can and a stream's cannot.
    pub is_seekable: bool,
}

impl Format {
    /// `None` if it has any.
    fn rates(self) -> Option<&'static [u32]> {
        match self {
            Self::Wav | Self::Pcm | Self::Flac => None,
            Self::Mulaw | Self::Alaw => Some(&[8000]),
            Self::Mp3 => Some(&MP3_RATES),
            Self::Opus => Some(&OPUS_RATES),
            Self::Aac | Self::M4a => Some(&AAC_RATES),
        }
    }

    fn bitrates_at(self, sample_rate: u32) -> RangeInclusive<u32> {
        match self {
            Self::Mp3 if sample_rate >= 32_000 => 32_000..=320_000,
            Self::Mp3 if sample_rate >= 16_000 => 8000..=160_000,
            Self::Mp3 => 8000..=64_000,
            Self::Aac | Self::M4a => 8000..=6 * sample_rate,
            _ => 0..=u32::MAX,
        }
    }
}

impl Settings {
    /// The source's own if the format has it, or else the nearest above, or else the highest.
    pub fn output_rate(&self) -> Result<u32> {
        let name = format!("{:?}", self.format).to_lowercase();
        let Some(rates) = self.format.rates() else {
            let highest = if self.format == Format::Flac { FLAC_HIGHEST_RATE } else { u32::MAX };
            ensure!(self.sample_rate <= Some(highest), InvalidOption, "{name} goes up to {highest} Hz");
            return Ok(self.sample_rate.unwrap_or(self.source_rate.min(highest)));
        };
        let is_known = self.sample_rate.is_none_or(|chosen| rates.contains(&chosen));
        ensure!(is_known, InvalidOption, "The sampleRate of {name} is one of {rates:?}. Or leave it out");
        let fits = |rate: &u32| {
            self.sample_rate.is_none_or(|chosen| chosen == *rate)
                && self.bitrate.is_none_or(|bitrate| self.format.bitrates_at(*rate).contains(&bitrate))
        };
        let mut usable = rates.iter().copied().filter(fits);
        usable.clone().find(|rate| *rate >= self.source_rate).or_else(|| usable.next_back()).ok_or_else(|| {
            let rate = self.sample_rate.unwrap_or(rates[rates.len() - 1]);
            let (least, most) = self.format.bitrates_at(rate).into_inner();
            error!(InvalidOption, "The bitrate of {name} at {rate} Hz is from {least} to {most}")
        })
    }

    /// By default enough that speech loses nothing that is easily heard.
    pub fn bitrate_at(&self, sample_rate: u32) -> u32 {
        self.bitrate.unwrap_or(match (self.format, sample_rate) {
            (Format::Opus, _) | (_, ..16_000) => 32_000,
            (_, ..32_000) => 64_000,
            _ => 96_000,
        })
    }
}
