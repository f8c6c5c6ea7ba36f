//! Turns the bytes of an audio file into mono samples, through symphonia.

mod opus;
mod wav;

use std::{
    io::{Cursor, ErrorKind, Read, Seek},
    panic::{self, AssertUnwindSafe},
};

use breeze_error::{Error, Result, ensure, error};
use breeze_system::log;
use opus::OpusClip;
use symphonia::core::{
    codecs::audio::{AudioCodecParameters, AudioDecoderOptions, well_known::CODEC_ID_OPUS},
    errors::Error as CodecError,
    formats::{FormatOptions, FormatReader, TrackType, probe::Hint},
    io::{MediaSourceStream, MediaSourceStreamOptions},
    meta::MetadataOptions,
    packet::Packet,
};

use crate::extent::check_extent;

/// Gives a packet's mono samples and their rate, or nothing if it is damaged.
type Decoder = Box<dyn FnMut(&Packet) -> Result<Option<(Vec<f32>, u32)>> + Send>;

/// The samples of a clip, and their rate.
pub fn decode(bytes: Vec<u8>) -> Result<(Vec<f32>, u32)> {
    let (mut track, mut samples) = (Track::open(Cursor::new(bytes))?, Vec::new());
    while let Some((block, rate)) = track.next_block()? {
        check_extent(samples.len() + block.len(), rate)?;
        samples.extend(block);
    }
    Ok((samples, track.sample_rate()?))
}

/// A file's sound, decoded as it is asked for.
pub struct Track {
    reader: Box<dyn FormatReader>,
    id: u32,
    decode: Decoder,
    sample_rate: Option<u32>,
}

impl Track {
    pub fn open(file: impl Read + Seek + Send + Sync + 'static) -> Result<Self> {
        catching_panics(|| {
            let file = wav::Repaired::new(file).map_err(undecodable)?;
            let source = MediaSourceStream::new(Box::new(file), MediaSourceStreamOptions::default());
            let reader = symphonia::default::get_probe()
                .probe(&Hint::new(), source, FormatOptions::default(), MetadataOptions::default())
                .map_err(undecodable)?;
            let (id, parameters) = reader
                .default_track(TrackType::Audio)
                .and_then(|track| Some((track.id, track.codec_params.as_ref()?.audio()?)))
                .ok_or_else(|| undecodable("it has no audio track"))?;
            Ok(Self { id, decode: decoder(parameters)?, reader, sample_rate: None })
        })
    }

    /// That of the blocks so far.
    pub fn sample_rate(&self) -> Result<u32> {
        self.sample_rate.ok_or_else(|| undecodable("it holds no sound"))
    }

    /// Mono samples, and their rate, which is the same for all.
    pub fn next_block(&mut self) -> Result<Option<(Vec<f32>, u32)>> {
        catching_panics(|| {
            loop {
                let packet = match self.reader.next_packet() {
                    Ok(Some(packet)) if packet.track_id == self.id => packet,
                    Ok(Some(_)) => continue,
                    Ok(None) => return Ok(None),
                    // A recording that was cut off is good as far as it goes.
                    Err(CodecError::IoError(cause)) if cause.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                    Err(cause) => return Err(undecodable(cause)),
                };
                let Some((block, rate)) = (self.decode)(&packet)? else { continue };
                ensure!(
                    *self.sample_rate.get_or_insert(rate) == rate,
                    InvalidAudio,
                    "The clip changes its sample rate midway. Export it again as one recording"
                );
                return Ok(Some((block, rate)));
            }
        })
    }
}

/// Some damage makes symphonia panic. A track is not used again after an error.
fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(undecodable("the file is damaged")))
}

fn decoder(parameters: &AudioCodecParameters) -> Result<Decoder> {
    if parameters.codec == CODEC_ID_OPUS {
        let channels = parameters.channels.as_ref().map_or(1, |channels| channels.count());
        ensure!(channels <= 2, InvalidAudio, "The clip is Opus of {channels} channels. Export it in mono or stereo");
        let mut decoder = OpusClip::new(parameters.extra_data.as_deref()).map_err(undecodable)?;
        return Ok(Box::new(move |packet| Ok(decoder.decode(packet).map(|samples| (samples, opus::SAMPLE_RATE)))));
    }
    // The default options trim the encoder delay of MP3 and Vorbis. That of AAC stays, as a moment of silence.
    let mut decoder = symphonia::default::get_codecs()
        .make_audio_decoder(parameters, &AudioDecoderOptions::default())
        .map_err(undecodable)?;
    let mut interleaved = Vec::<f32>::new();
    Ok(Box::new(move |packet| match decoder.decode(packet) {
        Ok(block) => {
            let channels = block.spec().channels().count().max(1);
            block.copy_to_vec_interleaved(&mut interleaved);
            let mixed = interleaved.chunks_exact(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32);
            Ok(Some((mixed.collect(), block.spec().rate())))
        }
        // An MP3 cut from a longer one starts with frames that refer to lost data.
        Err(cause @ (CodecError::DecodeError(_) | CodecError::IoError(_))) => {
            log!("skipping a damaged audio packet: {cause}");
            Ok(None)
        }
        Err(cause) => Err(undecodable(cause)),
    }))
}

fn undecodable(reason: impl std::fmt::Display) -> Error {
    error!(InvalidAudio, "Cannot decode the clip ({reason}). Give a WAV, MP3, FLAC, Ogg, Opus or M4A file")
}
