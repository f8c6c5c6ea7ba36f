//! A cloned voice, and its `.breeze` file, which we share with the C++ port.
//!
//! Numbers are 32-bit little-endian, and a string is its length and its UTF-8. In order: `BRZV`, the version, the sample
//! rate, the counts of codebooks and of frames, the transcript, in version 2 a description and a counted list of pairs of
//! strings, and then the codes, frame by frame.

use std::path::Path;

use breeze_error::{Result, ensure, error};
use breeze_system::read_at_most;

use super::config::MOST_CODEBOOKS;

const MAGIC: &[u8] = b"BRZV";
const PLAIN_VERSION: usize = 1;
const DESCRIBED_VERSION: usize = 2;
/// Above the largest file that the format's own limits allow.
const MOST_FILE_BYTES: u64 = 48 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Voice {
    pub sample_rate: u32,
    pub codebooks: usize,
    pub transcript: String,
    /// Frame by frame.
    pub codes: Vec<usize>,
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| error!(InvalidOption, "The voice is truncated. Create it again"))
    }

    fn number(&mut self) -> Result<usize> {
        Ok(self.take(size_of::<u32>())?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn string(&mut self) -> Result<&'a [u8]> {
        let len = self.number()?;
        self.take(len)
    }
}

impl Voice {
    /// `path` is a regular file.
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(&read_at_most(path, MOST_FILE_BYTES)?).map_err(|error| error.within(path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let body = bytes.strip_prefix(MAGIC);
        let mut reader =
            Reader(body.ok_or_else(|| error!(InvalidOption, "This is not a Breeze voice. Make one with createVoice"))?);
        let version = reader.number()?;
        let is_known = [PLAIN_VERSION, DESCRIBED_VERSION].contains(&version);
        ensure!(is_known, InvalidOption, "The voice's format is version {version}. Update breeze-tts to open it");
        let (sample_rate, codebooks, frames) = (reader.number()? as u32, reader.number()?, reader.number()?);
        let is_possible = (1..=MOST_CODEBOOKS).contains(&codebooks) && frames > 0;
        ensure!(is_possible, InvalidOption, "The voice claims {frames} frames of {codebooks} codes. Create it again");
        let transcript = str::from_utf8(reader.string()?)
            .map_err(|_| error!(InvalidOption, "The voice's transcript is not UTF-8. Create it again"))?;
        if version == DESCRIBED_VERSION {
            reader.string()?;
            for _ in 0..reader.number()?.saturating_mul(2) {
                reader.string()?;
            }
        }
        let codes = (0..frames.saturating_mul(codebooks)).map(|_| reader.number()).collect::<Result<_>>()?;
        Ok(Self { sample_rate, codebooks, transcript: transcript.into(), codes })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let encode =
            |numbers: &[usize]| numbers.iter().flat_map(|&number| (number as u32).to_le_bytes()).collect::<Vec<_>>();
        let header = [PLAIN_VERSION, self.sample_rate as usize, self.codebooks, self.frames(), self.transcript.len()];
        [MAGIC, &encode(&header), self.transcript.as_bytes(), &encode(&self.codes)].concat()
    }

    pub fn frames(&self) -> usize {
        self.codes.len() / self.codebooks
    }
}

/// What must hold for any bytes at all, for the mutation test and the fuzz target. Gives whether they are a voice.
#[cfg(any(test, fuzzing))]
pub fn exercise(bytes: &[u8]) -> bool {
    let parsed = Voice::parse(bytes);
    match &parsed {
        Ok(voice) => assert_eq!(Voice::parse(&voice.to_bytes()), parsed),
        Err(error) => assert_eq!(error.code, breeze_error::ErrorCode::InvalidOption),
    }
    parsed.is_ok()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    const PLAIN: &[u8] = b"BRZV\x01\0\0\0\xc0\x5d\0\0\x02\0\0\0\x01\0\0\0\x03\0\0\0\xe4\xbd\xa0\x07\0\0\0\xff\x07\0\0";
    const DESCRIBED: &[u8] = b"BRZV\x02\0\0\0\xc0\x5d\0\0\x02\0\0\0\x01\0\0\0\x03\0\0\0\xe4\xbd\xa0\
        \x04\0\0\0warm\x01\0\0\0\x03\0\0\0age\x02\0\0\0XL\x07\0\0\0\xff\x07\0\0";

    #[test]
    fn both_versions_are_read_and_the_first_is_written() {
        let voice = Voice { sample_rate: 24_000, codebooks: 2, transcript: "你".into(), codes: vec![7, 2047] };
        assert_eq!(Voice::parse(PLAIN).unwrap(), voice);
        assert_eq!(Voice::parse(DESCRIBED).unwrap(), voice);
        assert_eq!(voice.to_bytes(), PLAIN);
    }

    #[test]
    fn a_file_cut_anywhere_is_called_truncated() {
        for len in MAGIC.len()..DESCRIBED.len() {
            assert!(Voice::parse(&DESCRIBED[..len]).unwrap_err().message.contains("truncated"), "{len}");
        }
    }

    #[test]
    fn mutated_files_are_refused_or_read_consistently() {
        let mut random = Pcg64::seed_from_u64(4);
        let accepted = (0..20_000).filter(|round| {
            let mut bytes = [PLAIN, DESCRIBED][round % 2].to_vec();
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..bytes.len());
                match random.random_range(0..4) {
                    0 => bytes[at] = random.random(),
                    1 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xff),
                    2 => bytes.insert(at, random.random_range(0..3)),
                    _ => drop(bytes.remove(at)),
                }
            }
            exercise(&bytes)
        });
        assert!((1000..19_000).contains(&accepted.count()));
    }
}
