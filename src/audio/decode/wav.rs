//! A program that writes WAV to a pipe cannot go back to fill in the lengths. It leaves zero, or a huge guess.

const RIFF_LENGTH: std::ops::Range<usize> = 4..8;
const FIRST_CHUNK: usize = 12;

/// Makes the header agree with the bytes that are there. Other formats are left alone.
pub fn repair_lengths(bytes: &mut [u8]) {
    if !bytes.starts_with(b"RIFF") || bytes.get(RIFF_LENGTH.end..FIRST_CHUNK) != Some(b"WAVE") {
        return;
    }
    // The one value that symphonia reads as "unknown".
    bytes[RIFF_LENGTH].fill(0xff);
    let mut chunks = &mut bytes[FIRST_CHUNK..];
    while let Some(([name @ .., a, b, c, d], rest)) = chunks.split_first_chunk_mut::<8>() {
        let length = u32::from_le_bytes([*a, *b, *c, *d]);
        if name == b"data" {
            let available = u32::try_from(rest.len()).unwrap_or(u32::MAX);
            if length == 0 || length > available {
                [*a, *b, *c, *d] = available.to_le_bytes();
            }
            return;
        }
        // Chunks are padded to an even length.
        chunks = rest.get_mut(length.saturating_add(length % 2) as usize..).unwrap_or_default();
    }
}
