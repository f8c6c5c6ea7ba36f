//! Joins chapters that were encoded one by one, as AAC, into an M4B file. Their frames are copied as they are.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use breeze_error::{Error, Result, error};
use breeze_system::AtomicFile;
use breeze_task::Control;
use mp4ameta::{Img, MediaType, Userdata};
use serde::Deserialize;
use symphonia::{
    core::{
        formats::{FormatOptions, FormatReader},
        io::{MediaSourceStream, MediaSourceStreamOptions},
    },
    default::formats::AdtsReader,
};

use super::{
    codec::internal,
    mp4::{self, FRAME, Track},
};

/// Of the two lists of chapters that players look for, Nero's holds no more than this.
const MOST_LISTED: usize = 255;

#[derive(Deserialize)]
pub struct Chapter {
    pub title: String,
    /// ADTS, at the same rate as the others.
    pub file: PathBuf,
}

#[derive(Deserialize)]
pub struct Audiobook {
    pub title: Option<String>,
    pub author: Option<String>,
    pub chapters: Vec<Chapter>,
    /// JPEG or PNG.
    #[serde(skip)]
    pub cover: Option<Vec<u8>>,
}

impl Audiobook {
    /// Gives the second at which each chapter starts, and then the length.
    pub fn write(self, target: &Path, control: &Control) -> Result<Vec<f64>> {
        let failed = |cause: io::Error| Error::io("write", target, &cause);
        let output = AtomicFile::create(target).map_err(failed)?;
        let mut writer = BufWriter::new(output.file());
        let header = |bytes| Ok([mp4::file_type(b"M4B ")?, mp4::data_header(bytes)?].concat());
        writer.write_all(&header(0)?).map_err(failed)?;

        let (mut track, mut starts) = (Track { sample_rate: 0, bitrate: 0, sizes: Vec::new(), length: 0 }, Vec::new());
        for Chapter { file, .. } in &self.chapters {
            // Each chapter opens with a frame of delay, and that of the first is not played.
            starts.push(track.sizes.len() as u64 * u64::from(FRAME));
            track.sample_rate = read_frames(file, |frame| {
                track.sizes.push(frame.len() as u32);
                control.check().and_then(|()| writer.write_all(frame).map_err(failed))
            })?;
        }
        track.length = (track.sizes.len() as u64).saturating_sub(1) * u64::from(FRAME);
        track.bitrate = (8 * track.bytes() * u64::from(track.sample_rate) / track.length.max(1)) as u32;
        let header = header(track.bytes())?;
        writer.write_all(&track.index(header.len() as u64)?).map_err(failed)?;
        writer.rewind().and_then(|()| writer.write_all(&header)).and_then(|()| writer.flush()).map_err(failed)?;
        drop(writer);

        starts.push(track.length);
        let seconds: Vec<_> = starts.iter().map(|&start| start as f64 / f64::from(track.sample_rate)).collect();
        let tagged = self.tags(&seconds).write_to(&mut output.file().try_clone().map_err(failed)?);
        tagged.map_err(|cause| match cause.kind {
            mp4ameta::ErrorKind::Io(cause) => failed(cause),
            _ => internal(cause),
        })?;
        output.publish().map_err(failed)?;
        Ok(seconds)
    }

    fn tags(self, starts: &[f64]) -> Userdata {
        let mut tags = Userdata::default();
        tags.set_media_type(MediaType::AudioBook);
        if let Some(title) = self.title {
            tags.set_album(&title);
            tags.set_title(title);
        }
        if let Some(author) = self.author {
            tags.set_album_artist(&author);
            tags.set_artist(author);
        }
        match self.cover {
            Some(image) if image.starts_with(b"\x89PNG") => tags.set_artwork(Img::png(image)),
            Some(image) if image.starts_with(b"\xff\xd8") => tags.set_artwork(Img::jpeg(image)),
            _ => {}
        }
        let chapters = self.chapters.into_iter().zip(starts).map(|(chapter, &start)| {
            let title = &chapter.title[..chapter.title.floor_char_boundary(MOST_LISTED)];
            mp4ameta::Chapter::new(Duration::from_secs_f64(start), title)
        });
        *tags.chapter_track_mut() = chapters.collect();
        if tags.chapter_track().len() <= MOST_LISTED {
            *tags.chapter_list_mut() = tags.chapter_track().into();
        }
        tags
    }
}

/// Gives the file's sample rate.
fn read_frames(path: &Path, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<u32> {
    let damaged = || error!(Io, "{} is damaged. Delete it, and that chapter will be spoken again", path.display());
    let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
    let source = MediaSourceStream::new(Box::new(file), MediaSourceStreamOptions::default());
    let mut reader = AdtsReader::try_new(source, FormatOptions::default()).map_err(|_| damaged())?;
    while let Some(packet) = reader.next_packet().map_err(|_| damaged())? {
        take(&packet.data)?;
    }
    reader.tracks().first().and_then(|track| track.codec_params.as_ref()?.audio()?.sample_rate).ok_or_else(damaged)
}
