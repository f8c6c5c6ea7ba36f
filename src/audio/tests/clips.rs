use std::path::{Path, PathBuf};

use breeze_error::{ErrorCode, Result};

use super::*;
use crate::{Clip, MAX_CLIP_SECONDS};

const PCM: u16 = 1;
const FLOAT: u16 = 3;
/// Each fixture with the agreement, in decibels, that its codec must reach. A shift of one sample would give 18.
const FIXTURES: [(&str, f64); 5] =
    [("tone.flac", 80.0), ("tone-alac.m4a", 80.0), ("tone.mp3", 22.0), ("tone.ogg", 22.0), ("tone-aac.m4a", 22.0)];
const OPUS_FIXTURES: [&str; 2] = ["tone.opus", "tone-stereo.webm"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixtures/audio").join(name)
}

fn chunk(name: &str, body: &[u8]) -> Vec<u8> {
    [name.as_bytes(), &(body.len() as u32).to_le_bytes(), body].concat()
}

#[derive(Clone, Copy, Debug)]
struct Wav {
    encoding: u16,
    bits: u16,
    channels: u16,
    rate: u32,
    extensible: bool,
}

const PLAIN: Wav = Wav { encoding: PCM, bits: 16, channels: 1, rate: 16_000, extensible: false };

impl Wav {
    fn write(self, interleaved: &[f32]) -> Vec<u8> {
        let frame_bytes = self.channels * self.bits / 8;
        let mut format =
            [if self.extensible { 0xfffe } else { self.encoding }, self.channels].map(u16::to_le_bytes).concat();
        format.extend([self.rate, self.rate * u32::from(frame_bytes)].map(u32::to_le_bytes).concat());
        format.extend([frame_bytes, self.bits].map(u16::to_le_bytes).concat());
        if self.extensible {
            format.extend([22, self.bits, (1 << self.channels) - 1, 0, self.encoding].map(u16::to_le_bytes).concat());
            format.extend(b"\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71");
        }
        let data: Vec<u8> = interleaved.iter().flat_map(|&sample| self.encode(sample)).collect();
        chunk("RIFF", &[b"WAVE".to_vec(), chunk("fmt ", &format), chunk("data", &data)].concat())
    }

    fn encode(self, sample: f32) -> Vec<u8> {
        let integer = (f64::from(sample) * 2_f64.powi(i32::from(self.bits) - 1)).round() as i64;
        match (self.encoding, self.bits) {
            (FLOAT, 32) => sample.to_le_bytes().into(),
            (FLOAT, _) => f64::from(sample).to_le_bytes().into(),
            (_, 8) => vec![(integer + 128) as u8],
            (_, bits) => integer.to_le_bytes()[..usize::from(bits / 8)].into(),
        }
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, code: ErrorCode, words: &str) {
    let error = result.err().unwrap();
    assert!(error.code == code && error.message.contains(words), "{error:?}");
}

#[test]
fn every_kind_of_wav_gives_the_same_tone() {
    for (encoding, bits) in [(PCM, 8), (PCM, 16), (PCM, 24), (PCM, 32), (FLOAT, 32), (FLOAT, 64)] {
        for (channels, rate, extensible) in
            [(1, 8_000, false), (2, 44_100, false), (1, 48_000, true), (6, 96_000, true)]
        {
            let wav = Wav { encoding, bits, channels, rate, extensible };
            let mono = tone(440.0, rate, 3000);
            // The tone is in the first channel alone.
            let frames: Vec<f32> = mono
                .iter()
                .flat_map(|&sample| (0..channels).map(move |at| if at == 0 { sample } else { 0.0 }))
                .collect();
            let expected: Vec<f32> = mono.iter().map(|sample| sample / f32::from(channels)).collect();
            let clip = Clip::decode(wav.write(&frames)).unwrap();
            assert_eq!(clip.sample_rate, rate);
            assert!(agreement(&clip.samples, &expected) > 6.0 * f64::from(bits.min(20) - 1), "{wav:?}");
        }
    }
}

#[test]
fn a_streamed_wav_is_read_to_its_end() {
    let mut bytes = PLAIN.write(&tone(440.0, 16_000, 3001));
    let expected = Clip::decode(bytes.clone()).unwrap();
    assert_eq!(expected.samples.len(), 3001);
    // The pipe closed in the middle of a sample.
    bytes.push(0);
    for (riff_length, data_length) in [(0, 0), (36, 0), (u32::MAX, u32::MAX), (0x7fff_f024, 0x7fff_f000_u32)] {
        bytes[4..8].copy_from_slice(&riff_length.to_le_bytes());
        bytes[40..44].copy_from_slice(&data_length.to_le_bytes());
        assert!(Clip::decode(bytes.clone()).unwrap() == expected, "{data_length:x}");
    }
}

#[test]
fn compressed_clips_keep_their_length_and_timing() {
    for (name, required) in FIXTURES {
        // ffmpeg's AAC has whole frames of 1024 samples, and one of silence comes first.
        let (delay, len) = if name == "tone-aac.m4a" { (1024, 8192) } else { (0, 6615) };
        let clip = Clip::open(&fixture(name), || Ok(())).unwrap();
        assert_eq!((clip.sample_rate, clip.samples.len()), (22_050, len), "{name}");
        let agreement = agreement(&clip.samples[delay..][..6615], &tone(440.0, 22_050, 6615));
        assert!(agreement > required, "{name}: {agreement} dB");
    }
}

#[test]
fn opus_in_ogg_or_webm_keeps_its_timing() {
    for name in OPUS_FIXTURES {
        let clip = Clip::open(&fixture(name), || Ok(())).unwrap();
        // WebM's last packet is whole.
        let most = if name == "tone.opus" { 14_401 } else { 14_400 + 960 };
        assert!(clip.sample_rate == 48_000 && (14_400..=most).contains(&clip.samples.len()), "{}", clip.samples.len());
        let agreement = agreement(&clip.samples[..14_400], &tone(440.0, 48_000, 14_400));
        assert!(agreement > 22.0, "{name}: {agreement} dB");
    }
}

#[test]
fn damaged_files_give_a_clip_or_a_coded_error() {
    let names = FIXTURES.map(|(name, _)| name).into_iter().chain(OPUS_FIXTURES);
    for bytes in names.map(|name| std::fs::read(fixture(name)).unwrap()).chain([PLAIN.write(&[0.25; 100])]) {
        for position in (0..bytes.len()).step_by(bytes.len() / 150) {
            let mut damaged = bytes.clone();
            damaged[position] ^= 0xff;
            for error in [damaged, bytes[..position].to_vec()].into_iter().filter_map(|bytes| Clip::decode(bytes).err())
            {
                assert!(matches!(error.code, ErrorCode::InvalidAudio | ErrorCode::Limit), "{error:?}");
            }
        }
    }
}

#[test]
fn what_is_not_audio_is_refused_with_the_formats_that_work() {
    for bytes in [Vec::new(), b"<!DOCTYPE html><p>Not found".to_vec(), PLAIN.write(&[])] {
        assert_refused(Clip::decode(bytes), ErrorCode::InvalidAudio, "WAV, MP3");
    }
    assert_refused(Clip::open(&fixture("absent.wav"), || Ok(())), ErrorCode::Io, "absent.wav");
}

#[test]
fn decoding_stops_at_the_limit() {
    let mut bytes = Wav { bits: 8, rate: 8_000, ..PLAIN }.write(&[]);
    bytes.extend(vec![128; MAX_CLIP_SECONDS as usize * 8_000]);
    assert_eq!(Clip::decode(bytes.clone()).unwrap().seconds(), 120.0);
    bytes.push(128);
    assert_refused(Clip::decode(bytes), ErrorCode::Limit, "too long");
}

#[test]
fn impossible_samples_and_rates_are_refused() {
    for sample in [f32::NAN, f32::NEG_INFINITY, 32_767.0] {
        assert_refused(Clip::from_samples(vec![0.0, sample], 16_000), ErrorCode::InvalidAudio, "Sample 1");
        let bytes = Wav { encoding: FLOAT, bits: 32, ..PLAIN }.write(&[sample]);
        assert_refused(Clip::decode(bytes), ErrorCode::InvalidAudio, "Sample 0");
    }
    for rate in [0, 44, u32::MAX] {
        assert_refused(Clip::from_samples(vec![0.0], rate), ErrorCode::InvalidAudio, "sample rate");
    }
}

#[test]
fn unusable_clips_say_why() {
    let clip = |samples| Clip::from_samples(samples, 8_000).unwrap();
    let quiet = clip(tone(200.0, 8_000, 16_000).iter().map(|sample| sample / 100.0).collect());
    assert_eq!(quiet.check_usable(2.0, 2.0), Ok(()));
    assert_refused(quiet.check_usable(3.0, 30.0), ErrorCode::InvalidAudio, "too short");
    assert_refused(quiet.check_usable(0.5, 1.0), ErrorCode::Limit, "too long");
    for samples in [vec![], vec![0.0; 8_000], vec![0.3; 8_000]] {
        assert_refused(clip(samples).check_usable(0.0, 30.0), ErrorCode::InvalidAudio, "silent");
    }
}
