//! Opus, which symphonia finds in Ogg, WebM and MP4 but cannot decode.

use breeze_system::log;
use opus_pure::{MAX_PACKET_SAMPLES, OpusDecoder};
use symphonia::core::packet::Packet;

pub const SAMPLE_RATE: u32 = 48_000;

pub struct OpusClip {
    decoder: OpusDecoder,
    /// What is left of the encoder's delay.
    to_skip: usize,
}

impl OpusClip {
    /// `head` is the track's identification header. MP4 has another form of it, and there the delay stays.
    pub fn new(head: Option<&[u8]>) -> opus_pure::Result<Self> {
        let to_skip = match head.and_then(|head| head.strip_prefix(b"OpusHead")) {
            Some([_version, _channels, low, high, ..]) => u16::from_le_bytes([*low, *high]).into(),
            _ => 0,
        };
        Ok(Self { decoder: OpusDecoder::new(SAMPLE_RATE as i32, 1)?, to_skip })
    }

    /// One channel, or nothing if the packet is damaged.
    pub fn decode(&mut self, packet: &Packet) -> Option<Vec<f32>> {
        let mut samples = vec![0.0; MAX_PACKET_SAMPLES];
        let decoded = self.decoder.decode(&packet.data, MAX_PACKET_SAMPLES, &mut samples);
        let count = decoded.inspect_err(|cause| log!("skipping a damaged audio packet: {cause}")).ok()?;
        samples.truncate(count.saturating_sub(packet.trim_end.get() as usize));
        self.to_skip -= samples.drain(..self.to_skip.min(samples.len())).len();
        Some(samples)
    }
}
