//! Turns the bytes of an audio file into mono samples, through symphonia.

mod opus;
mod wav;

use std::{
    io::{Cursor, ErrorKind},
    panic,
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
type Decoder = Box<dyn FnMut(&Packet) -> Result<Option<(Vec<f32>, u32)>>>;

/// The samples and their rate.
pub fn decode(mut bytes: Vec<u8>) -> Result<(Vec<f32>, u32)> {
    wav::repair_lengths(&mut bytes);
    panic::catch_unwind(|| decode_container(bytes)).unwrap_or_else(|_| Err(undecodable("the file is damaged")))
}

fn decode_container(bytes: Vec<u8>) -> Result<(Vec<f32>, u32)> {
    let source = MediaSourceStream::new(Box::new(Cursor::new(bytes)), MediaSourceStreamOptions::default());
    let mut reader = symphonia::default::get_probe()
        .probe(&Hint::new(), source, FormatOptions::default(), MetadataOptions::default())
        .map_err(undecodable)?;
    decode_track(&mut *reader)
}

fn decode_track(reader: &mut dyn FormatReader) -> Result<(Vec<f32>, u32)> {
    let (track_id, parameters) = reader
        .default_track(TrackType::Audio)
        .and_then(|track| Some((track.id, track.codec_params.as_ref()?.audio()?)))
        .ok_or_else(|| undecodable("it has no audio track"))?;
    let mut decode = decoder(parameters)?;
    let (mut samples, mut sample_rate) = (Vec::new(), None);
    loop {
        let packet = match reader.next_packet() {
            Ok(Some(packet)) if packet.track_id == track_id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            // A recording that was cut off is good as far as it goes.
            Err(CodecError::IoError(cause)) if cause.kind() == ErrorKind::UnexpectedEof => break,
            Err(cause) => return Err(undecodable(cause)),
        };
        let Some((block, rate)) = decode(&packet)? else { continue };
        ensure!(
            *sample_rate.get_or_insert(rate) == rate,
            InvalidAudio,
            "The clip changes its sample rate midway. Export it again as one recording"
        );
        check_extent(samples.len() + block.len(), rate)?;
        samples.extend(block);
    }
    Ok((samples, sample_rate.ok_or_else(|| undecodable("it holds no sound"))?))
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
