//! What every format does, and what they share in doing so.

use breeze_error::{Error, Result, error};

/// Its samples are from -1 to 1, unless it is one of floats.
pub trait Codec: Send {
    /// The bytes that open the output. After [`Self::finish`] they have the same length, and the totals filled in.
    fn header(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn push(&mut self, samples: &[f32], output: &mut Vec<u8>) -> Result<()>;

    fn finish(&mut self, _output: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }
}

/// Gathers samples into frames of one length.
pub struct Frames {
    pub length: usize,
    /// Less than a frame.
    pub rest: Vec<f32>,
}

impl Frames {
    pub fn new(length: usize) -> Self {
        Self { length, rest: Vec::new() }
    }

    /// The samples of the frames that these complete.
    pub fn push(&mut self, samples: &[f32]) -> Vec<f32> {
        self.rest.extend_from_slice(samples);
        let rest = self.rest.split_off(self.rest.len() - self.rest.len() % self.length);
        std::mem::replace(&mut self.rest, rest)
    }

    /// The rest, with at least `silence` zeros after it, in whole frames.
    pub fn finish(&mut self, silence: usize) -> Vec<f32> {
        self.rest.resize((self.rest.len() + silence).next_multiple_of(self.length), 0.0);
        std::mem::take(&mut self.rest)
    }
}

pub fn to_integer(sample: f32) -> i16 {
    (f64::from(sample) * 32768.0 + 0.5).floor() as i16
}

/// The settings were checked, so a library's refusal is our fault.
pub fn internal(cause: impl std::fmt::Display) -> Error {
    error!(Internal, "Encoding failed: {cause}")
}
