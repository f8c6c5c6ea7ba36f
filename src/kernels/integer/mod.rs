//! Q8_0 weights times many rows of activations that are rounded to integers.

#[cfg(target_arch = "x86_64")]
mod bytes;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod words;
#[cfg(target_arch = "x86_64")]
mod x64;

use std::ops::Range;

#[cfg(target_arch = "aarch64")]
pub use neon::ByteProduct;
#[cfg(target_arch = "x86_64")]
pub use {bytes::ByteProduct, words::WordProduct, x64::decode};

use crate::product::TILE_ROWS;

/// `rows`, which start with a tile, as tiles.
#[inline(always)]
fn tiles(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    assert!(rows.start.is_multiple_of(TILE_ROWS));
    rows.clone().step_by(TILE_ROWS).map(move |first| first..rows.end.min(first + TILE_ROWS))
}
