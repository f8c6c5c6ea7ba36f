//! A program that writes WAV to a pipe cannot go back to fill in the lengths. It leaves zero, or a huge guess.

use std::io::{self, Read, Seek, SeekFrom};

use symphonia::core::io::MediaSource;

/// Where the length of the whole stands.
const RIFF_LENGTH: u64 = 4;
const FIRST_CHUNK: u64 = 12;
/// Many times what any program puts before the samples.
const MOST_CHUNKS: usize = 1000;

/// A file whose header reads as if it agreed with the bytes that are there. Other formats are left alone.
pub struct Repaired<R> {
    file: R,
    len: u64,
    position: u64,
    /// Each length that is replaced, by its place.
    lengths: Vec<(u64, u32)>,
}

impl<R: Read + Seek> Repaired<R> {
    pub fn new(mut file: R) -> io::Result<Self> {
        let len = file.seek(SeekFrom::End(0))?;
        let lengths = repairs(&mut file, len)?;
        file.rewind()?;
        Ok(Self { file, len, position: 0, lengths })
    }
}

fn repairs(file: &mut (impl Read + Seek), len: u64) -> io::Result<Vec<(u64, u32)>> {
    let mut word_at = |place: u64| {
        let mut word = [0; 4];
        if place + 4 <= len {
            file.seek(SeekFrom::Start(place))?;
            file.read_exact(&mut word)?;
        }
        Ok::<_, io::Error>(word)
    };
    if [word_at(0)?, word_at(8)?] != [*b"RIFF", *b"WAVE"] {
        return Ok(Vec::new());
    }
    // The one value that symphonia reads as "unknown".
    let (mut lengths, mut chunk) = (vec![(RIFF_LENGTH, u32::MAX)], FIRST_CHUNK);
    for _ in 0..MOST_CHUNKS {
        let Some(rest) = len.checked_sub(chunk + 8) else { break };
        let length = u32::from_le_bytes(word_at(chunk + 4)?);
        if word_at(chunk)? == *b"data" {
            let available = u32::try_from(rest).unwrap_or(u32::MAX);
            lengths.extend((length == 0 || length > available).then_some((chunk + 4, available)));
            break;
        }
        // Chunks are padded to an even length.
        chunk += 8 + u64::from(length).next_multiple_of(2);
    }
    Ok(lengths)
}

impl<R: Read> Read for Repaired<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let within = self.position..self.position + count as u64;
        let bytes = self.lengths.iter().flat_map(|&(place, length)| (place..).zip(length.to_le_bytes()));
        for (place, byte) in bytes.filter(|(place, _)| within.contains(place)) {
            buffer[(place - within.start) as usize] = byte;
        }
        self.position = within.end;
        Ok(count)
    }
}

impl<R: Seek> Seek for Repaired<R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(target)?;
        Ok(self.position)
    }
}

impl<R: Read + Seek + Send + Sync> MediaSource for Repaired<R> {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.len)
    }
}
