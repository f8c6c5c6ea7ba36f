//! The boxes of an MP4 file that has one track of mono AAC.

use breeze_error::{Result, error};
use mp4_atom::{
    Audio, Dinf, Dref, DrefEntry, Edts, Elst, ElstEntry, Encode, Esds, FourCC, Ftyp, Hdlr, Mdhd, Mdia, Mfhd, Minf,
    Moof, Moov, Mp4a, Mvex, Mvhd, Smhd, Stbl, Stco, StscEntry, Stsd, StszSamples, SttsEntry, Tfdt, Tfhd, Tkhd, Traf,
    Trak, Trex, Trun, TrunEntry, TrunSamples, Url,
    esds::{DecoderConfig, DecoderSpecific, EsDescriptor},
};

use super::codec::internal;

/// The samples in a frame of AAC. The first frame holds only the encoder's delay.
pub const FRAME: u32 = 1024;
/// The rates that AAC's header numbers.
const NUMBERED_RATES: [u32; 12] =
    [96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8000];
/// A player finds a frame by adding up the sizes of those before it in its chunk.
const FRAMES_PER_CHUNK: usize = 256;
const TRACK_ID: u32 = 1;

pub struct Track {
    pub sample_rate: u32,
    pub bitrate: u32,
    /// Of each frame, in bytes.
    pub sizes: Vec<u32>,
    /// The samples that are to be heard.
    pub length: u64,
}

pub fn file_type(brand: &[u8; 4]) -> Result<Vec<u8>> {
    let compatible_brands = [brand, b"mp42", b"isom"].map(FourCC::new).into();
    bytes_of(&Ftyp { major_brand: FourCC::new(brand), minor_version: 0, compatible_brands })
}

/// What comes before the frames, given their bytes in all.
pub fn data_header(bytes: u64) -> Result<Vec<u8>> {
    Ok([offset(bytes + 8)?.to_be_bytes(), *b"mdat"].concat())
}

impl Track {
    pub fn bytes(&self) -> u64 {
        self.sizes.iter().copied().map(u64::from).sum()
    }

    /// The index of a file whose frames start at byte `start`. Its size does not depend on that, or on theirs.
    pub fn index(&self, start: u64) -> Result<Vec<u8>> {
        let (count, mut position) = (self.sizes.len(), start);
        let mut movie = self.movie()?;
        let table = &mut movie.trak[0].mdia.minf.stbl;
        table.stts.entries = self.durations();
        table.stsz.samples = StszSamples::Different { sizes: self.sizes.clone() };
        let mut offsets = Vec::new();
        for (first_chunk, sizes) in (1..).zip(self.sizes.chunks(FRAMES_PER_CHUNK)) {
            if first_chunk == 1 || sizes.len() < FRAMES_PER_CHUNK {
                let samples_per_chunk = sizes.len() as u32;
                table.stsc.entries.push(StscEntry { first_chunk, samples_per_chunk, sample_description_index: 1 });
            }
            offsets.push(offset(position)?);
            position += sizes.iter().copied().map(u64::from).sum::<u64>();
        }
        table.stco = Some(Stco { entries: offsets });
        movie.trak[0].mdia.mdhd.duration = (self.length + u64::from(FRAME)).min(count as u64 * u64::from(FRAME));
        bytes_of(&movie)
    }

    /// What opens a stream, whose frames then come in fragments that each have their own index.
    pub fn stream_header(&self) -> Result<Vec<u8>> {
        let defaults = Trex { track_id: TRACK_ID, default_sample_description_index: 1, ..Trex::default() };
        bytes_of(&Moov { mvex: Some(Mvex { mehd: None, trex: vec![defaults] }), ..self.movie()? })
    }

    /// Every frame is whole but the last, which ends with the samples.
    fn durations(&self) -> Vec<SttsEntry> {
        let whole = (self.sizes.len() as u32).saturating_sub(1);
        let last = (self.length + u64::from(FRAME)).saturating_sub(u64::from(whole) * u64::from(FRAME));
        [(whole, FRAME), (1, last.clamp(1, FRAME.into()) as u32)]
            .map(|(sample_count, sample_delta)| SttsEntry { sample_count, sample_delta })
            .into()
    }

    fn movie(&self) -> Result<Moov> {
        let (timescale, duration) = (self.sample_rate, self.length);
        let edit = ElstEntry { segment_duration: duration, media_time: Some(FRAME.into()), media_rate: 1.into() };
        let table = Stbl {
            stsd: Stsd { codecs: vec![self.description()?.into()] },
            stco: Some(Stco::default()),
            ..Stbl::default()
        };
        let media = Mdia {
            mdhd: Mdhd { timescale, language: "und".into(), ..Mdhd::default() },
            hdlr: Hdlr { handler: FourCC::new(b"soun"), name: "Speech".into() },
            minf: Minf {
                smhd: Some(Smhd::default()),
                dinf: Dinf { dref: Dref { entries: vec![DrefEntry::Url(Url::default())] } },
                stbl: table,
                ..Minf::default()
            },
        };
        let track = Trak {
            tkhd: Tkhd {
                track_id: TRACK_ID,
                duration,
                enabled: true,
                in_movie: true,
                volume: 1.into(),
                ..Tkhd::default()
            },
            edts: Some(Edts { elst: Some(Elst { entries: vec![edit] }) }),
            mdia: media,
            ..Trak::default()
        };
        // An audiobook's chapters become a second track.
        let mvhd = Mvhd { timescale, duration, rate: 1.into(), volume: 1.into(), next_track_id: 3, ..Mvhd::default() };
        Ok(Moov { mvhd, trak: vec![track], ..Moov::default() })
    }

    fn description(&self) -> Result<Mp4a> {
        let (mpeg4_audio, audio_stream, low_complexity) = (0x40, 5, 2);
        let number = NUMBERED_RATES.iter().position(|rate| *rate == self.sample_rate);
        let (number, rate) =
            number.zip(u16::try_from(self.sample_rate).ok()).ok_or_else(|| internal("no such rate"))?;
        let specific = DecoderSpecific { profile: low_complexity, freq_index: number as u8, chan_conf: 1, raw: vec![] };
        let dec_config = DecoderConfig {
            object_type_indication: mpeg4_audio,
            stream_type: audio_stream,
            max_bitrate: self.bitrate,
            avg_bitrate: self.bitrate,
            dec_specific: Some(specific),
            ..DecoderConfig::default()
        };
        Ok(Mp4a {
            audio: Audio { data_reference_index: 1, channel_count: 1, sample_size: 16, sample_rate: rate.into() },
            esds: Esds { es_desc: EsDescriptor { dec_config, ..EsDescriptor::default() } },
            btrt: None,
            taic: None,
        })
    }
}

/// What comes before some frames in a stream. `frames_before` is how many have gone out.
pub fn fragment(sequence_number: u32, frames_before: u64, sizes: &[u32]) -> Result<Vec<u8>> {
    let entry = |&size| TrunEntry { duration: Some(FRAME), size: Some(size), ..TrunEntry::default() };
    let index = |data_offset| {
        let run =
            Trun { data_offset: Some(data_offset), samples: TrunSamples::Explicit(sizes.iter().map(entry).collect()) };
        let track = Traf {
            tfhd: Tfhd { track_id: TRACK_ID, default_base_is_moof: true, ..Tfhd::default() },
            tfdt: Some(Tfdt { base_media_decode_time: frames_before * u64::from(FRAME) }),
            trun: vec![run],
            ..Traf::default()
        };
        bytes_of(&Moof { mfhd: Mfhd { sequence_number }, traf: vec![track] })
    };
    let header = data_header(sizes.iter().copied().map(u64::from).sum())?;
    Ok([index((index(0)?.len() + header.len()) as i32)?, header].concat())
}

fn offset(bytes: u64) -> Result<u32> {
    u32::try_from(bytes).map_err(|_| error!(Limit, "An MP4 file can hold 4 GB. Lower the bitrate, or make several"))
}

fn bytes_of(part: &impl Encode) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    part.encode(&mut bytes).map_err(internal)?;
    Ok(bytes)
}
