//! Checkpoints that `torch.save` wrote: a zip archive of one pickle, and a file of raw numbers for each storage.

pub mod pickle;

use std::{collections::HashMap, path::Path};

use breeze_error::{Result, ensure, error};
use breeze_system::MappedFile;
use bytes::Bytes;
use pickle::View;
use rawzip::{CompressionMethod, ZipArchive};

use super::{
    recognise::Format,
    tensor_file::{TensorFile, Tensors},
};
use crate::source::{SourceTensor, element_count};

pub const PICKLE: &str = "data.pkl";
const MOST_FILES: usize = 1 << 17;

pub fn open(path: &Path) -> Result<TensorFile> {
    let file = Format::Zip.open(path)?;
    let tensors = read_tensors(&file).map_err(|error| file.blame(error))?;
    // Each file's header brought in the pages around it.
    file.release(file.as_ref());
    Ok(TensorFile { file, tensors })
}

fn read_tensors(file: &MappedFile) -> Result<Tensors> {
    let bytes = file.share();
    let broken =
        |cause| error!(ModelInvalid, "the PyTorch archive is truncated or damaged ({cause}). Download it again.");
    let archive = ZipArchive::from_slice(&bytes[..]).map_err(broken)?;
    let (mut entries, mut places) = (archive.entries(), HashMap::new());
    while let Some(entry) = entries.next_entry().map_err(broken)? {
        ensure!(places.len() < MOST_FILES, ModelInvalid, "it holds too many files");
        // All lie in one folder, whose name varies.
        let name = entry.file_path().as_bytes().splitn(2, |&byte| byte == b'/').last().unwrap_or_default();
        places.insert(name, (entry.compression_method(), entry.wayfinder()));
    }
    let read = |name: &str| -> Result<Bytes> {
        let missing = || error!(ModelInvalid, "it lacks {name:.64}, so it is not a whole PyTorch checkpoint");
        let &(method, place) = places.get(name.as_bytes()).ok_or_else(missing)?;
        ensure!(method == CompressionMethod::STORE, ModelInvalid, "it is compressed. Save it again with torch.save.");
        let contents = bytes.slice_ref(archive.get_entry(place).map_err(broken)?.data());
        file.release_around(&contents);
        Ok(contents)
    };
    ensure!(read("byteorder").map_or(true, |order| order != "big"), ModelInvalid, "its numbers are big-endian");
    let pickle = read(PICKLE)?;
    let open = |(name, view): (String, View)| {
        let storage = read(&format!("data/{:.64}", view.storage))?;
        let tensor = tensor_of(view, file, &storage).map_err(|error| error.within(&name))?;
        Ok((name, Ok(tensor)))
    };
    pickle::tensors(&pickle)?.into_iter().map(open).collect()
}

fn tensor_of(
    View { encoding, offset, shape, strides, .. }: View,
    file: &MappedFile,
    storage: &Bytes,
) -> Result<SourceTensor> {
    let (count, (_, size)) = (element_count(&shape)?, encoding.block());
    if count == 0 {
        return encoding.tensor(shape, file, Bytes::new());
    }
    let mut axes = shape.iter().zip(&strides);
    let span = axes.try_fold(1_usize, |span, (&len, &stride)| span.checked_add((len - 1).checked_mul(stride)?));
    // A tensor that repeats its elements could be any size, however small its file.
    let span = span.filter(|&span| count <= span && span <= (storage.len() / size).saturating_sub(offset));
    let span = span.ok_or_else(|| error!(ModelInvalid, "the shape {shape:?} does not fit its storage"))?;
    let stored = encoding.tensor(vec![span], file, storage.slice(offset * size..(offset + span) * size))?;
    stored.strided(shape, &strides)
}

#[cfg(test)]
mod tests;
