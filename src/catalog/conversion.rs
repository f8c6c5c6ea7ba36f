//! Converting and quantizing within a memory budget. Both stream, so the budget is a check before they start.

use std::path::Path;

use breeze_error::Result;
use breeze_models::{Checkpoint, Family};
use breeze_runtime::{BudgetOption, DType, over_budget};
use breeze_system::{available_cores, memory};
use breeze_task::{Control, Phase};
use breeze_weights::{
    formats::gguf::Gguf,
    quantize::{QuantizationType, QuantizeOptions, quantize},
};

use crate::resolve::family_of;

// These are fitted to the peaks that bench/conversion-memory.js measures.
/// The addon's code, and ggml's.
const OVERHEAD: usize = 10 << 20;
/// One chunk of a tensor: the file's pages around it, its floats, and its bytes as written.
const BYTES_PER_CORE: usize = 3 << 20;
/// A checkpoint's graph or index.
const STRUCTURE_BYTES: usize = 10 << 20;
/// While it is parsed, a tokenizer takes this many times its size on disk.
const PARSED_GROWTH: usize = 5;
/// Metadata is held once as values and once as the new header, with room to grow.
const METADATA_COPIES: usize = 3;

pub struct Converter<'a> {
    budget: Option<usize>,
    pub control: &'a Control,
}

impl<'a> Converter<'a> {
    pub fn new(budget: Option<&BudgetOption>, control: &'a Control) -> Result<Self> {
        Ok(Self { budget: BudgetOption::resolve(budget)?.host, control })
    }

    pub fn convert(&self, family: &dyn Family, checkpoint: &Checkpoint, dtype: DType, output: &Path) -> Result<()> {
        let texts = checkpoint.files.iter().filter(|(name, _)| name.ends_with(".json"));
        let text_bytes = texts.map(|(_, path)| file_bytes(path)).sum::<usize>();
        memory::mark_this_thread();
        let writer = family.convert(checkpoint, dtype);
        // Parsing leaves many small blocks, which would count against the writing, and against an engine after it.
        memory::return_free_memory();
        let (writer, metadata) = (writer?, text_bytes.saturating_mul(METADATA_COPIES));
        let held = text_bytes.saturating_mul(PARSED_GROWTH).max(metadata.saturating_add(writer.held_bytes()));
        self.check("Converting this model", held.saturating_add(STRUCTURE_BYTES))?;
        writer.write(output, Phase::Convert, self.control)
    }

    /// Returns warnings.
    pub fn quantize(&self, file: &Gguf, output: &Path, options: QuantizeOptions) -> Result<Vec<String>> {
        self.check("Quantizing this model", file.header_bytes().saturating_mul(METADATA_COPIES))?;
        quantize(file, output, family_of(file)?.quantization_policy(), options, self.control)
    }

    /// Nobody is there to read a warning, so a depth decoder is kept at the precision that needs none.
    pub fn narrow(&self, input: &Path, output: &Path, kind: QuantizationType) -> Result<()> {
        let file = Gguf::open(input)?;
        let depth = family_of(&file)?.quantization_policy().depth;
        let depth = depth.and((kind != QuantizationType::F16).then_some(QuantizationType::Q8_0));
        self.quantize(&file, output, QuantizeOptions { kind, depth }).map(drop)
    }

    fn check(&self, subject: &str, held: usize) -> Result<()> {
        let needed = held.saturating_add(OVERHEAD + BYTES_PER_CORE * available_cores());
        self.budget
            .filter(|&budget| needed > budget)
            .map_or(Ok(()), |budget| Err(over_budget(subject, "host", needed, budget)))
    }
}

fn file_bytes(path: &Path) -> usize {
    path.metadata().map_or(0, |status| status.len() as usize)
}
