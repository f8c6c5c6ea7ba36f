//! Checks an EPUB's ZIP archive before any of it is parsed, since the parser unpacks whatever it is asked for.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use breeze_error::{Error, Result, ensure, error};
use breeze_task::Control;
use quick_xml::{Reader, events::Event};
use zip::{ZipArchive, result::ZipError};

const MOST_FILES: usize = 20_000;
/// Unpacked, pictures and recordings included.
const MOST_BYTES: u64 = 2 << 30;
/// Unpacked: of one file that is read into memory, and of all of a book's text. A long novel has 2 MB.
pub const MOST_TEXT_BYTES: u64 = 32 << 20;
const DEEPEST_LIST: usize = 1000;
/// These are never parsed, so they may be larger.
const MEDIA_SIGNATURES: [&[u8]; 7] = [b"\xff", b"\x89PNG", b"GIF8", b"RIFF", b"ID3", b"OggS", b"\0\0\0"];
/// The two ways in which a book that is free to read hides its fonts.
const FONT_SCRAMBLERS: [&str; 2] = ["http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"];

/// Gives the file, once every entry has been unpacked within the limits and has matched its checksum.
pub fn open(path: &Path, control: &Control) -> Result<BufReader<File>> {
    let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    ensure!(archive.len() <= MOST_FILES, Limit, "The EPUB is too large: it holds over {MOST_FILES} files");
    let fits = archive.decompressed_size().is_none_or(|bytes| bytes <= MOST_BYTES.into());
    ensure!(fits, Limit, "The EPUB is too large: it unpacks to over {} GiB", MOST_BYTES >> 30);
    let mut room = MOST_BYTES;
    for index in 0..archive.len() {
        room -= check_entry(&mut archive, index, room, control)?;
    }
    if let Ok(list) = archive.by_name("META-INF/encryption.xml") {
        check_encryption(Reader::from_reader(BufReader::new(list)))?;
    }
    Ok(archive.into_inner())
}

/// Gives its unpacked size, which the archive may have understated.
fn check_entry(archive: &mut ZipArchive<impl Read + Seek>, index: usize, room: u64, control: &Control) -> Result<u64> {
    let mut entry = archive.by_index(index).map_err(|cause| match cause {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => encrypted(),
        cause => damaged(cause),
    })?;
    let mut content = Vec::new();
    let mut size = (&mut entry).take(8).read_to_end(&mut content).map_err(damaged)? as u64;
    // The byte-order mark of UTF-16 starts as JPEG and MP3 do.
    let is_media =
        MEDIA_SIGNATURES.iter().any(|signature| content.starts_with(signature)) && !content.starts_with(b"\xff\xfe");
    let limit = if is_media { room } else { room.min(MOST_TEXT_BYTES) };
    loop {
        let fits = size.max(entry.size()) <= limit;
        ensure!(fits, Limit, "The EPUB is too large: a file in it is over {} MiB", limit >> 20);
        control.check()?;
        match (&mut entry).take(1 << 20).read_to_end(&mut content).map_err(damaged)? {
            0 => return check_depth(&content).map(|()| size),
            more => size += more as u64,
        }
        if is_media {
            content.clear();
        }
    }
}

/// The parser follows a table of contents by recursion, and a stack that overflows ends the process.
fn check_depth(content: &[u8]) -> Result<()> {
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    let (mut reader, mut depth) = (Reader::from_str(&text), 0_usize);
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) = (false, true, true);
    let nests = |name: &str| matches!(name, "li" | "navPoint" | "pageTarget");
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) if nests(tag.local_name().as_ref()) => depth += 1,
            Ok(Event::End(tag)) if nests(tag.local_name().as_ref()) => depth = depth.saturating_sub(1),
            Ok(Event::Eof) | Err(_) => return Ok(()),
            _ => {}
        }
        ensure!(depth <= DEEPEST_LIST, Io, "{}", damaged("its lists are nested without end").message);
    }
}

fn check_encryption(mut list: Reader<impl io::BufRead>) -> Result<()> {
    let mut buffer = Vec::new();
    loop {
        match list.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == "EncryptionMethod" => {
                let algorithm = tag.try_get_attribute("Algorithm").map_err(damaged)?;
                if !algorithm.is_some_and(|algorithm| FONT_SCRAMBLERS.contains(&&*algorithm.value)) {
                    return Err(encrypted());
                }
            }
            Event::Eof => return Ok(()),
            _ => buffer.clear(),
        }
    }
}

fn encrypted() -> Error {
    error!(Io, "The EPUB is encrypted, by a password or by DRM. Only a book that is not encrypted can be read")
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(Io, "The EPUB is damaged ({cause}). Download or export it again")
}
