//! Bytes to text, as they arrive.

use encoding_rs::{Decoder, DecoderResult, Encoding};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;

#[napi]
pub struct NativeTextDecoder {
    /// `None` after the last bytes, because a finished decoder panics.
    decoder: Option<Decoder>,
}

/// `None` if no encoding has this WHATWG label. A byte-order mark overrides the label, and is removed.
#[napi(catch_unwind)]
pub fn text_decoder(label: String) -> Option<NativeTextDecoder> {
    let encoding = Encoding::for_label_no_replacement(label.as_bytes())?;
    Some(NativeTextDecoder { decoder: Some(encoding.new_decoder()) })
}

#[napi]
impl NativeTextDecoder {
    /// `None` if the bytes are not valid in the encoding.
    #[napi(catch_unwind)]
    pub fn decode(&mut self, bytes: Uint8ArraySlice<'_>, is_last: bool) -> Option<String> {
        let mut decoder = self.decoder.take()?;
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len())?);
        let (result, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, is_last);
        self.decoder = (!is_last).then_some(decoder);
        (result == DecoderResult::InputEmpty).then_some(text)
    }
}
