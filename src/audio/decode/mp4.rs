//! Finds the encoder delay and padding of an MP4 file, which symphonia does not trim.

use std::ops::Range;

/// The part of the decoded sound that was recorded, in seconds. `None` for other formats, or if the file does not say.
pub fn audible_span(bytes: &[u8]) -> Option<Range<f64>> {
    let movie = find(bytes, &[b"moov"])?;
    let is_sound = |track: &&[u8]| find(track, &[b"mdia", b"hdlr"]).and_then(|body| body.get(8..12)) == Some(b"soun");
    let track = children(movie, b"trak").find(is_sound)?;
    let (ticks_per_second, duration) = clock(find(track, &[b"mdia", b"mdhd"])?)?;
    let ticks = gapless_tag(movie).or_else(|| {
        // A fragmented file gives no duration.
        Some(edit_start(track)?..if duration == 0 { u64::MAX } else { duration })
    })?;
    let seconds = |ticks: u64| ticks as f64 / ticks_per_second as f64;
    (ticks_per_second > 0 && !ticks.is_empty()).then(|| seconds(ticks.start)..seconds(ticks.end))
}

/// A media header's ticks per second and duration.
fn clock(header: &[u8]) -> Option<(u64, u64)> {
    let width = time_width(header)?;
    let offset = 4 + 2 * width;
    Some((number(header, offset, 4)?, number(header, offset + 4, width)?))
}

/// Where the edit list starts playing. Edits that only wait, marked by a negative time, are passed over.
fn edit_start(track: &[u8]) -> Option<u64> {
    let list = find(track, &[b"edts", b"elst"])?;
    let width = time_width(list)?;
    let edit = list.get(8..)?.chunks_exact(2 * width + 4).find(|edit| edit[width] < 0x80)?;
    number(edit, width, width)
}

/// Apple's encoders write a tag of hexadecimal fields instead: zero, delay, padding, length.
fn gapless_tag(movie: &[u8]) -> Option<Range<u64>> {
    let tags = find(find(movie, &[b"udta", b"meta"])?.get(4..)?, &[b"ilst"])?;
    let tag =
        children(tags, b"----").find(|tag| find(tag, &[b"name"]).is_some_and(|name| name.ends_with(b"iTunSMPB")))?;
    let text = str::from_utf8(find(tag, &[b"data"])?.get(8..)?).ok()?;
    let field = |index| u64::from_str_radix(text.split_ascii_whitespace().nth(index)?, 16).ok();
    let delay = field(1)?;
    Some(delay..delay.checked_add(field(3)?)?)
}

/// The bytes in a time field, which depend on the box's version.
fn time_width(body: &[u8]) -> Option<usize> {
    body.first().map(|&version| if version == 1 { 8 } else { 4 })
}

fn number(bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
    Some(bytes.get(offset..offset + width)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn find<'a>(bytes: &'a [u8], path: &[&'static [u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(bytes, |parent, name| children(parent, name).next())
}

/// The bodies of the boxes with this name.
fn children<'a>(mut bytes: &'a [u8], name: &'static [u8; 4]) -> impl Iterator<Item = &'a [u8]> {
    let next_box = move || {
        let (header_length, length) = match number(bytes, 0, 4)? {
            0 => (8, bytes.len() as u64),
            1 => (16, number(bytes, 8, 8)?),
            length => (8, length),
        };
        let (whole, rest) = bytes.split_at_checked(usize::try_from(length).ok()?)?;
        bytes = rest;
        Some((whole.get(4..8)?, whole.get(header_length..)?))
    };
    std::iter::from_fn(next_box).filter(move |(found, _)| found == name).map(|(_, body)| body)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn boxed(name: &str, parts: &[&[u8]]) -> Vec<u8> {
        let body = parts.concat();
        [&(body.len() as u32 + 8).to_be_bytes(), name.as_bytes(), &body].concat()
    }

    #[test]
    fn the_gapless_tag_gives_the_span() {
        let header = boxed("mdhd", &[&[0; 12], &8448_u32.to_be_bytes(), &20480_u32.to_be_bytes()]);
        let track = boxed("trak", &[&boxed("mdia", &[&header, &boxed("hdlr", &[&[0; 8], b"soun"])])]);
        let fields = boxed("data", &[&[0; 8], b" 00000000 00000840 000005C0 0000000000004200 00000000"]);
        let tag = boxed("----", &[&boxed("name", &[&[0; 4], b"iTunSMPB"]), &fields]);
        let tags = boxed("udta", &[&boxed("meta", &[&[0; 4], &boxed("ilst", &[&tag])])]);
        assert_eq!(audible_span(&boxed("moov", &[&track, &tags])), Some(0.25..2.25));
        assert_eq!(audible_span(&boxed("moov", &[&track])), None);
    }
}
