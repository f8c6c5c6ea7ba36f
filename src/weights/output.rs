//! Writes a weight file of any format: tensors in chunks on all cores, and the whole file or none of it.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    path::Path,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering},
    thread,
};

use breeze_error::{Error, Result, bail, error};
use breeze_runtime::DType;
use breeze_system::{AtomicFile, MappedFile, available_cores};
use breeze_task::{Control, Phase, Progress};
use bytes::Bytes;
use parking_lot::Mutex;

use crate::source::{CHUNK_LEN, SourceTensor, element_count};

/// Bytes copied at a time from one file to another.
const COPY_LEN: usize = 1 << 20;
/// From here on a value rounds to infinity in half precision, which quantized blocks use for their scales too.
const F16_OVERFLOW: f32 = 65520.0;
/// The same bound for bfloat16.
const BF16_OVERFLOW: f32 = f32::from_bits(0x7f7f_8000);
/// An `f32` holds every integer up to here.
const EXACT_INTEGERS: f32 = 16_777_216.0;

/// A stretch of the output. Parts follow each other without gaps.
#[derive(Clone)]
pub enum Part {
    Literal(Vec<u8>),
    Tensor { name: String, tensor: SourceTensor, dtype: DType },
    Copy { file: MappedFile, bytes: Bytes },
}

impl Part {
    pub fn size(&self) -> Result<u64> {
        let size = match self {
            Self::Literal(bytes) => bytes.len(),
            Self::Copy { bytes, .. } => bytes.len(),
            Self::Tensor { name, tensor, dtype } => {
                let shape = tensor.shape();
                let count = element_count(shape).map_err(|error| error.within(name))?;
                let size = dtype.byte_len(row_len(shape)).and(dtype.byte_len(count));
                size.ok_or_else(|| error!(ModelInvalid, "{name}: rows of {shape:?} do not fit {}", dtype.name()))?
            }
        };
        Ok(size as u64)
    }
}

/// A tensor that a writer has been given, with what a header says of it.
pub struct Entry {
    pub name: String,
    pub dtype: DType,
    /// In PyTorch's order.
    pub shape: Vec<usize>,
    pub data: Part,
}

impl Entry {
    pub fn new(name: String, tensor: SourceTensor, dtype: DType) -> Self {
        Self { name: name.clone(), dtype, shape: tensor.shape().to_vec(), data: Part::Tensor { name, tensor, dtype } }
    }
}

fn row_len(shape: &[usize]) -> usize {
    shape.last().copied().unwrap_or(1)
}

/// Writes the whole file, or leaves `target` as it was.
pub fn write_parts(target: &Path, parts: &[Part], phase: Phase, control: &Control) -> Result<()> {
    control.check()?;
    let failed = |cause| Error::io("write", target, &cause);
    let sizes = parts.iter().map(Part::size).collect::<Result<Vec<_>>>()?;
    let total = sizes.iter().try_fold(0_u64, |total, &size| total.checked_add(size));
    let total = total.ok_or_else(|| error!(Limit, "{} would be too large", target.display()))?;

    let partial = AtomicFile::create(target).map_err(failed)?;
    let sink = Sink { file: Mutex::new(partial.file()), target, phase, control, total, written: AtomicU64::new(0) };
    let mut offset = 0;
    for (part, size) in parts.iter().zip(sizes) {
        sink.write_part(offset, part)?;
        offset += size;
    }
    control.check()?;
    partial.publish().map_err(failed)
}

struct Sink<'a> {
    file: Mutex<&'a File>,
    target: &'a Path,
    phase: Phase,
    control: &'a Control,
    total: u64,
    written: AtomicU64,
}

impl Sink<'_> {
    fn write_part(&self, offset: u64, part: &Part) -> Result<()> {
        match part {
            Part::Literal(bytes) => self.write_at(offset, bytes),
            Part::Copy { file, bytes } => bytes.chunks(COPY_LEN).enumerate().try_for_each(|(index, chunk)| {
                self.write_at(offset + (index * COPY_LEN) as u64, chunk)?;
                file.release_around(chunk);
                Ok(())
            }),
            Part::Tensor { name, tensor, dtype } => self.write_tensor(offset, name, tensor, *dtype),
        }
    }

    fn write_tensor(&self, offset: u64, name: &str, tensor: &SourceTensor, dtype: DType) -> Result<()> {
        let count = element_count(tensor.shape())?;
        let read = tensor.reader().map_err(|error| error.within(name))?;
        // Blocks are encoded one by one, so a chunk need only end where a block does, however long a row is.
        let chunk_len = CHUNK_LEN.next_multiple_of(dtype.block_len());
        let size = |count| dtype.byte_len(count).ok_or_else(|| error!(Internal, "{name}: a chunk splits a block"));
        in_parallel(count.div_ceil(chunk_len), |index, (values, words): &mut (Vec<f32>, Vec<u64>)| {
            let first = index * chunk_len;
            values.resize(chunk_len.min(count - first), 0.0);
            read(first, values).and_then(|()| check_range(values, dtype)).map_err(|error| error.within(name))?;
            // Kept as words, so that the bytes are aligned for any type.
            let byte_len = size(values.len())?;
            words.resize(byte_len.div_ceil(size_of::<u64>()), 0);
            let encoded = &mut bytemuck::cast_slice_mut(words)[..byte_len];
            dtype.encode(values, values.len(), encoded);
            self.write_at(offset + size(first)? as u64, encoded)
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.control.check()?;
        let mut file = self.file.lock();
        let outcome: io::Result<()> = file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes));
        outcome.map_err(|cause| Error::io("write", self.target, &cause))?;
        // Reported under the lock, so that progress never goes back.
        let loaded = self.written.fetch_add(bytes.len() as u64, Ordering::Relaxed) + bytes.len() as u64;
        let name = self.target.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.control.report(Progress { phase: self.phase, file: name, loaded, total: self.total });
        Ok(())
    }
}

/// Refuses values that `dtype` would silently turn into something else.
fn check_range(values: &[f32], dtype: DType) -> Result<()> {
    let (limit, whole) = match dtype {
        DType::F32 => (f32::INFINITY, false),
        DType::BF16 => (BF16_OVERFLOW, false),
        DType::I32 | DType::I64 => (EXACT_INTEGERS, true),
        _ => (F16_OVERFLOW, false),
    };
    let fits = |value: f32| value.abs() < limit && (!whole || value.fract() == 0.0);
    // A pass with no early exit is vectorised; the search runs only on failure.
    if values.iter().fold(true, |all, &value| all & fits(value)) {
        return Ok(());
    }
    match values.iter().find(|&&value| !fits(value)) {
        Some(value) if value.is_finite() => {
            bail!(ModelInvalid, "the value {value} does not fit {}. Store the model as f32.", dtype.name())
        }
        _ => bail!(ModelInvalid, "a value is not finite (NaN or infinity). The checkpoint is damaged."),
    }
}

/// Runs `work(index, scratch)` for every index below `count` on all cores, and stops at the first error.
fn in_parallel<S: Default>(count: usize, work: impl Fn(usize, &mut S) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let drain = || {
        let mut scratch = S::default();
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < count)
            .try_for_each(|index| work(index, &mut scratch))
            .inspect_err(|_| next.store(count, Ordering::Relaxed))
    };
    let threads = if count > 1 { available_cores().min(count) } else { 1 };
    thread::scope(|scope| {
        // A thread that cannot be started only leaves more for the others.
        let helpers: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, drain)).collect();
        helpers.into_iter().fold(drain(), |outcome, helper| {
            outcome.and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}
