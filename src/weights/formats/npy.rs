//! One NumPy array in a `.npy` file: a header that is a Python dictionary, then the numbers.

use std::path::Path;

use breeze_error::{Result, bail, error};
use breeze_runtime::DType;
use breeze_system::MappedFile;

use super::recognise::{Format, truncated};
use crate::source::{Encoding, SourceTensor, element_count};

/// The magic word, then the version's two bytes.
const SIGNATURE_LEN: usize = 8;
const MOST_AXES: usize = 8;

pub fn open(path: &Path) -> Result<SourceTensor> {
    let file = Format::Npy.open(path)?;
    parse(&file).map_err(|error| file.blame(error))
}

fn parse(file: &MappedFile) -> Result<SourceTensor> {
    let bytes = file.share();
    let (header, data) = split(&bytes).ok_or_else(|| truncated("its header"))?;
    let (description, shape, is_column_major) =
        fields(header).ok_or_else(|| error!(ModelInvalid, "it has no valid NumPy header"))?;
    let encoding = match description {
        "<f8" => Encoding::F64,
        "<f4" => Encoding::Ggml(DType::F32),
        "<f2" => Encoding::Ggml(DType::F16),
        "<i8" => Encoding::Ggml(DType::I64),
        "<i4" => Encoding::Ggml(DType::I32),
        other => bail!(ModelInvalid, "its type {:?} is not supported. Save it as float32.", format!("{other:.16}")),
    };
    let data = data.get(..element_count(&shape)? * encoding.block().1).ok_or_else(|| truncated("its numbers"))?;
    if !is_column_major {
        return encoding.tensor(shape, file, bytes.slice_ref(data));
    }
    let axes: Vec<usize> = (0..shape.len()).rev().collect();
    encoding.tensor(shape.into_iter().rev().collect(), file, bytes.slice_ref(data))?.permute(&axes)
}

fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match bytes.split_first_chunk::<SIGNATURE_LEN>()? {
        ([.., 1, _], rest) => {
            rest.split_first_chunk().and_then(|(len, rest)| rest.split_at_checked(u16::from_le_bytes(*len).into()))
        }
        (_, rest) => {
            rest.split_first_chunk().and_then(|(len, rest)| rest.split_at_checked(u32::from_le_bytes(*len) as usize))
        }
    }
}

/// From `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
fn fields(header: &[u8]) -> Option<(&str, Vec<usize>, bool)> {
    let header = str::from_utf8(header).ok()?;
    let value = |key: &str| Some(header.split_once(key)?.1.trim_start().strip_prefix(':')?.trim_start());
    let (description, _) = value("'descr'")?.strip_prefix('\'')?.split_once('\'')?;
    let (lengths, _) = value("'shape'")?.strip_prefix('(')?.split_once(')')?;
    let lengths = lengths.split(',').map(str::trim).filter(|len| !len.is_empty()).take(MOST_AXES + 1);
    let shape: Vec<usize> = lengths.map(|len| len.parse().ok()).collect::<Option<_>>()?;
    (shape.len() <= MOST_AXES).then_some((description, shape, value("'fortran_order'")?.starts_with("True")))
}

#[cfg(test)]
mod tests {
    use crate::testing::{assert_ramp, sample};

    #[test]
    fn arrays_are_read_in_either_order_and_version() {
        for name in ["sample.npy", "columns.npy"] {
            assert_ramp(super::open(&sample(name)), &[2, 3]);
        }
    }
}
