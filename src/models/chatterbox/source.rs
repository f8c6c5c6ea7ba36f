//! The files that a model is converted from: the makers', or a pair of tts-cpp's.

use breeze_error::{Result, bail, ensure};
use breeze_weights::{
    formats::{gguf::Gguf, open_tensors, tensor_file::TensorFile},
    source::SourceTensor,
};

use super::{Variant, layout::normalized_parts, text, tts_cpp, watermark};
use crate::{Checkpoint, Location};

pub const BUILT_IN_VOICE: &str = "conds.pt";

pub struct Source {
    pub variant: Variant,
    pub t3: Part,
    pub s3gen: Part,
}

/// One file, whose tensors are asked for by the makers' names.
pub enum Part {
    Makers(TensorFile),
    TtsCpp(Gguf),
}

/// All that the makers publish of a variant, with T3's file first.
pub fn published_files(variant: Variant, t3: &str) -> Vec<String> {
    [&[t3], &variant.weight_files()[1..], text::files(variant), &[BUILT_IN_VOICE]]
        .concat()
        .into_iter()
        .map(String::from)
        .collect()
}

/// Two variants share a repository. Naming a T3 file chooses between them, and admits later ones of the same design.
pub fn find_files(location: &Location) -> Option<Result<Vec<String>>> {
    let mut names = location.chosen().map_or_else(|| location.list("", ".safetensors"), |chosen| vec![chosen.into()]);
    names.sort_by_key(|name| Variant::of_t3_file(name).is_none_or(|variant| variant.weight_files()[0] != name));
    let mut found = names.iter().filter_map(|name| Some(files_of(location, Variant::of_t3_file(name)?, name)));
    let Some(first) = found.next() else { return tts_cpp::find_pair(location).map(Ok) };
    Some(first.or_else(|fault| found.find(Result::is_ok).unwrap_or(Err(fault))))
}

fn files_of(location: &Location, variant: Variant, t3: &str) -> Result<Vec<String>> {
    let mut files = published_files(variant, t3);
    files.retain(|name| ![BUILT_IN_VOICE, text::CANGJIE_FILE].contains(&name.as_str()) || location.contains(name));
    if let Some(missing) = files.iter().find(|name| !location.contains(name)) {
        bail!(
            ModelInvalid,
            "{location} needs {missing} as well. Download it from huggingface.co/{}",
            variant.repository()
        );
    }
    files.extend(location.contains(watermark::FILE).then(|| watermark::FILE.into()));
    Ok(files)
}

impl Source {
    pub fn open(checkpoint: &Checkpoint) -> Result<Self> {
        let makers = checkpoint.files.iter().find_map(|(name, path)| Some((Variant::of_t3_file(name)?, path)));
        let Some((variant, t3)) = makers else {
            let (variant, [t3, s3gen]) = tts_cpp::open(checkpoint)?;
            return Ok(Self { variant, t3: Part::TtsCpp(t3), s3gen: Part::TtsCpp(s3gen) });
        };
        let s3gen = open_tensors(checkpoint.path(variant.weight_files()[1])?)?;
        Ok(Self { variant, t3: Part::Makers(open_tensors(t3)?), s3gen: Part::Makers(s3gen) })
    }
}

impl Part {
    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::Makers(file) => file.contains(name),
            Self::TtsCpp(file) => file.tensor(&tts_cpp::tensor_name(name)).is_some(),
        }
    }

    /// A weight that is stored as lengths and directions comes multiplied out.
    pub fn tensor(&self, name: &str) -> Result<SourceTensor> {
        match self {
            Self::Makers(file) => {
                let older = ["g", "v"].map(|part| format!("{name}_{part}"));
                let is_split = |[lengths, _]: &[String; 2]| name.ends_with("weight") && file.contains(lengths);
                match [normalized_parts(name), older].into_iter().find(is_split) {
                    Some([lengths, directions]) => {
                        multiplied_out(name, file.tensor(&lengths)?, file.tensor(&directions)?)
                    }
                    None => file.tensor(name),
                }
            }
            Self::TtsCpp(file) => file.source_named(&tts_cpp::tensor_name(name)),
        }
    }
}

/// Scales each entry of the first axis to its length.
fn multiplied_out(name: &str, lengths: SourceTensor, directions: SourceTensor) -> Result<SourceTensor> {
    let shape = directions.shape().to_vec();
    let &[rows, second @ (1..), third @ (1..)] = shape.as_slice() else {
        bail!(ModelInvalid, "{name} has the shape {shape:?}")
    };
    ensure!(lengths.shape() == [rows, 1, 1], ModelInvalid, "{name} does not have {rows} lengths");
    Ok(SourceTensor::computed(shape, move || {
        let mut values = directions.to_vec()?;
        for (row, length) in values.chunks_exact_mut(second * third).zip(lengths.to_vec()?) {
            let scale = f64::from(length) / row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
            row.iter_mut().for_each(|value| *value = (f64::from(*value) * scale) as f32);
        }
        Ok(values)
    }))
}
