//! Makes a smaller GGUF file from a larger one. What may shrink, and how far, is data that each family supplies.

use std::{fmt, path::Path, str::FromStr};

use breeze_error::{Error, Result, ensure, error};
use breeze_runtime::DType;
use breeze_system::real_path;
use breeze_task::{Control, Phase};

use crate::formats::gguf::{Gguf, GgufWriter, TensorInfo};

/// Biases and norms are vectors, which are never quantized. These patterns catch any that is stored as a matrix.
const NEVER_QUANTIZED: &[&str] = &["*bias", "*norm.weight"];
/// llama.cpp's summary of a file's types.
const FILE_TYPE_KEY: &str = "general.file_type";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuantizationType {
    F16,
    Q8_0,
    Q6K,
    Q4K,
    Q3K,
    Q2K,
}

impl QuantizationType {
    pub const ALL: [Self; 6] = [Self::F16, Self::Q8_0, Self::Q6K, Self::Q4K, Self::Q3K, Self::Q2K];

    /// The tensor type, and the value of `general.file_type`.
    const fn traits(self) -> (DType, u32) {
        match self {
            Self::F16 => (DType::F16, 1),
            Self::Q8_0 => (DType::Q8_0, 7),
            Self::Q6K => (DType::Q6K, 18),
            Self::Q4K => (DType::Q4K, 14),
            Self::Q3K => (DType::Q3K, 11),
            Self::Q2K => (DType::Q2K, 10),
        }
    }

    pub const fn dtype(self) -> DType {
        self.traits().0
    }

    pub const fn name(self) -> &'static str {
        self.dtype().name()
    }
}

impl FromStr for QuantizationType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            error!(
                InvalidOption,
                "Unknown quantization {name:?}. Use one of: {}.",
                Self::ALL.map(Self::name).join(", ")
            )
        })
    }
}

impl fmt::Display for QuantizationType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuantizeOptions {
    pub kind: QuantizationType,
    /// The type for the policy's depth group; by default `kind`.
    pub depth: Option<QuantizationType>,
}

/// A family's rules. Only matrices are ever changed. In a pattern, `*` stands for any text.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// Whether F32 means "keep this exact": true where the converter writes everything else as F16.
    pub keep_f32: bool,
    /// Tensors that are copied bit for bit.
    pub untouched: &'static [&'static str],
    /// Tensors that go no lower than Q8_0.
    pub embeddings: &'static [&'static str],
    pub depth: Option<DepthGroup>,
}

/// The tensors that the `depth` option governs.
#[derive(Clone, Copy, Debug)]
pub struct DepthGroup {
    pub tensors: &'static [&'static str],
    /// Given when any of them ends up below Q8_0.
    pub warning: &'static str,
}

impl Policy {
    fn depth_group_of(&self, tensor: &TensorInfo) -> Option<DepthGroup> {
        self.depth.filter(|group| matches_any(group.tensors, &tensor.name))
    }

    /// The type that the rules ask for; `None` for a tensor that they protect.
    fn target(&self, tensor: &TensorInfo, options: QuantizeOptions) -> Option<DType> {
        let &[row_len, rows] = tensor.shape.as_slice() else { return None };
        let protected = row_len <= 1
            || rows <= 1
            || matches!(tensor.dtype, DType::I32 | DType::I64)
            || (self.keep_f32 && tensor.dtype == DType::F32)
            || matches_any(NEVER_QUANTIZED, &tensor.name)
            || matches_any(self.untouched, &tensor.name);
        if protected {
            return None;
        }
        let mut wanted = self.depth_group_of(tensor).and(options.depth).unwrap_or(options.kind).dtype();
        if is_coarser(wanted, DType::Q8_0) && matches_any(self.embeddings, &tensor.name) {
            wanted = DType::Q8_0;
        }
        [wanted, DType::Q8_0, DType::F16].into_iter().find(|dtype| row_len.is_multiple_of(dtype.block_len()))
    }
}

/// Whether `dtype` spends fewer bits on a value than `other`.
fn is_coarser(dtype: DType, other: DType) -> bool {
    let common_len = dtype.block_len().max(other.block_len());
    dtype.byte_len(common_len) < other.byte_len(common_len)
}

pub fn matches_any(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, name))
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |inner, part| Some(inner.split_once(part)?.1))).is_some()
}

/// Writes `input` to `output` with its matrices quantized and all its metadata. Returns warnings for the user.
pub fn quantize(
    input: &Gguf,
    output: &Path,
    policy: &Policy,
    options: QuantizeOptions,
    control: &Control,
) -> Result<Vec<String>> {
    let takes_options = options.depth.is_none() || policy.depth.is_some();
    ensure!(takes_options, InvalidOption, "This model has no depth decoder. Leave `depth` out.");
    let overwrites_input =
        real_path(output).is_ok_and(|output| real_path(input.path()).is_ok_and(|input| input == output));
    ensure!(!overwrites_input, InvalidOption, "The output is the input file, which would be lost. Give another path.");

    let mut writer = GgufWriter::new();
    *writer.metadata_mut() = input.metadata().clone();
    let (mut eligible, mut changed, mut requantized, mut already_coarser) = (0, 0, 0, 0);
    let mut depth_warning = None;
    for tensor in input.tensors() {
        let target = policy.target(tensor, options);
        // More bits cannot bring back what an earlier quantization lost.
        let is_coarser_already = target.is_some_and(|target| is_coarser(tensor.dtype, target));
        let dtype = target.filter(|_| !is_coarser_already).unwrap_or(tensor.dtype);
        eligible += usize::from(target.is_some());
        already_coarser += usize::from(is_coarser_already);
        if dtype == tensor.dtype {
            writer.copy(&tensor.name, input, tensor);
        } else {
            writer.add(&tensor.name, input.source(tensor)?, dtype);
            changed += 1;
            requantized += usize::from(tensor.dtype.is_quantized());
        }
        if is_coarser(dtype, DType::Q8_0) {
            depth_warning = depth_warning.or(policy.depth_group_of(tensor).map(|group| group.warning));
        }
    }
    if changed > 0 && input.metadata().contains(FILE_TYPE_KEY) {
        writer.metadata_mut().set(FILE_TYPE_KEY, options.kind.traits().1);
    }
    writer.write(output, Phase::Quantize, control)?;

    let advice = "Start from an F16 file or the checkpoint.";
    let warnings = [
        depth_warning.map(String::from),
        (eligible == 0).then(|| format!("No tensor of this file may be quantized, so the output is a copy. {advice}")),
        (requantized > 0).then(|| format!("{requantized} tensors were quantized twice, which costs quality. {advice}")),
        (already_coarser > 0).then(|| {
            format!("{already_coarser} tensors already had fewer bits than asked for, and keep them. {advice}")
        }),
    ];
    Ok(warnings.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests;
