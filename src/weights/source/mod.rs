//! Lazy tensors of a checkpoint. A converter names them and chains transforms; nothing is read until one is written.

mod stored;

use std::{fmt, ops::Range, sync::Arc};

use breeze_error::{Result, ensure, error};
pub(super) use stored::Encoding;

/// Values handled at a time: small enough for the processor's cache and for a prompt abort.
pub const CHUNK_LEN: usize = 128 << 10;

/// Fills a slice with the values from a given index on. It is only asked for values within its tensor.
pub type Reader = Box<dyn Fn(usize, &mut [f32]) -> Result<()> + Send + Sync>;

/// A recipe for a tensor's values as `f32`, in PyTorch's order: the last axis is contiguous.
///
/// Most recipes stream. `permute` and `computed` need a whole tensor in memory, and hold it only while it is read.
#[derive(Clone)]
pub struct SourceTensor {
    shape: Vec<usize>,
    open: Arc<dyn Fn() -> Result<Reader> + Send + Sync>,
    held_bytes: usize,
}

/// The number of elements, unless the bytes of such a tensor could not be addressed. An empty axis excuses no other.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    let bound = shape.iter().try_fold(size_of::<f64>(), |bytes, &size| bytes.checked_mul(size.max(1)));
    ensure!(
        bound.is_some_and(|bytes| isize::try_from(bytes).is_ok()),
        ModelInvalid,
        "the shape {shape:?} is too large"
    );
    Ok(shape.iter().product())
}

impl SourceTensor {
    fn new(shape: impl Into<Vec<usize>>, open: impl Fn() -> Result<Reader> + Send + Sync + 'static) -> Self {
        Self { shape: shape.into(), open: Arc::new(open), held_bytes: 0 }
    }

    fn holding(self, held_bytes: usize) -> Self {
        Self { held_bytes, ..self }
    }

    fn whole_bytes(&self) -> usize {
        self.shape.iter().fold(size_of::<f32>(), |bytes, &len| bytes.saturating_mul(len))
    }

    /// What reading it keeps in memory besides one chunk.
    pub(super) fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// A tensor whose values `fill(first_element, out)` makes on demand, in any order and on any thread.
    pub fn from_fn(shape: impl Into<Vec<usize>>, fill: impl Fn(usize, &mut [f32]) + Send + Sync + 'static) -> Self {
        let fill = Arc::new(fill);
        Self::new(shape, move || {
            let fill = Arc::clone(&fill);
            Ok(Box::new(move |first, out| {
                fill(first, out);
                Ok(())
            }))
        })
    }

    /// Values that do not fill the shape are an error when the tensor is read.
    pub fn from_vec(shape: impl Into<Vec<usize>>, values: Vec<f32>) -> Self {
        let values = Arc::new(values);
        Self::in_memory(shape.into(), move || Ok(Arc::clone(&values)))
    }

    /// A tensor made whole when it is read, for transforms that mix several tensors, such as weight normalisation.
    pub fn computed(
        shape: impl Into<Vec<usize>>,
        compute: impl Fn() -> Result<Vec<f32>> + Send + Sync + 'static,
    ) -> Self {
        let tensor = Self::in_memory(shape.into(), move || compute().map(Arc::new));
        // Its sources are taken to be as large as it is.
        Self { held_bytes: tensor.whole_bytes().saturating_mul(2), ..tensor }
    }

    /// Element by element, from one or more tensors of one shape.
    pub fn combined<const N: usize>(parts: [Self; N], combine: fn([f32; N]) -> f32) -> Result<Self> {
        let shape = parts[0].shape.clone();
        ensure!(parts.iter().all(|part| part.shape == shape), ModelInvalid, "cannot combine {parts:?}");
        Ok(Self::computed(shape, move || {
            let parts = parts.iter().map(Self::to_vec).collect::<Result<Vec<_>>>()?;
            Ok((0..parts[0].len()).map(|at| combine(std::array::from_fn(|part| parts[part][at]))).collect())
        }))
    }

    fn in_memory(shape: Vec<usize>, load: impl Fn() -> Result<Arc<Vec<f32>>> + Send + Sync + 'static) -> Self {
        Self::new(shape.clone(), move || {
            let values = load()?;
            let count = values.len();
            ensure!(count == element_count(&shape)?, ModelInvalid, "{count} values do not fill the shape {shape:?}");
            Ok(Box::new(move |first, out| {
                out.copy_from_slice(&values[first..first + out.len()]);
                Ok(())
            }))
        })
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn reader(&self) -> Result<Reader> {
        element_count(&self.shape)?;
        (self.open)()
    }

    pub fn to_vec(&self) -> Result<Vec<f32>> {
        let count = element_count(&self.shape)?;
        let read = self.reader()?;
        let mut values = Vec::new();
        values.try_reserve_exact(count).map_err(|_| error!(Limit, "No memory for a tensor of {count} values"))?;
        values.resize(count, 0.0);
        for (index, chunk) in values.chunks_mut(CHUNK_LEN).enumerate() {
            read(index * CHUNK_LEN, chunk)?;
        }
        Ok(values)
    }

    pub fn reshape(&self, shape: impl Into<Vec<usize>>) -> Result<Self> {
        let (from, shape) = (&self.shape, shape.into());
        ensure!(element_count(&shape)? == element_count(from)?, ModelInvalid, "cannot reshape {from:?} to {shape:?}");
        Ok(Self { shape, ..self.clone() })
    }

    /// Fails unless the shapes differ only by axes of length 1, which a GGUF file may lack.
    pub fn with_shape(&self, expected: &[usize]) -> Result<Self> {
        let (found, is_long) = (&self.shape, |&&len: &&usize| len != 1);
        let fits = found.iter().filter(is_long).eq(expected.iter().filter(is_long));
        ensure!(fits, ModelInvalid, "it has the shape {found:?}, and the other tensors call for {expected:?}");
        self.reshape(expected)
    }

    /// Axis `i` of the result is axis `axes[i]` of this tensor.
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        let from = &self.shape;
        element_count(from)?;
        let is_permutation = axes.len() == from.len() && (0..from.len()).all(|axis| axes.contains(&axis));
        ensure!(is_permutation, ModelInvalid, "cannot order the axes of {from:?} as {axes:?}");
        let shape: Vec<usize> = axes.iter().map(|&axis| from[axis]).collect();
        let strides: Vec<usize> = axes.iter().map(|&axis| from[axis + 1..].iter().product()).collect();
        self.strided(shape, &strides)
    }

    /// The tensor whose steps along each axis are `strides` of these values. The caller keeps them within the values.
    pub(super) fn strided(&self, shape: Vec<usize>, strides: &[usize]) -> Result<Self> {
        let is_in_order =
            |axis: usize| shape[axis] == 1 || strides[axis] == shape[axis + 1..].iter().product::<usize>();
        if (0..shape.len()).all(is_in_order) {
            return self.reshape(shape);
        }
        // Innermost first: each axis's size, and its stride in the source.
        let walk: Vec<(usize, usize)> = shape.iter().copied().zip(strides.iter().copied()).rev().collect();
        let source = self.clone();
        Ok(Self::new(shape, move || {
            let (values, walk) = (source.to_vec()?, walk.clone());
            Ok(Box::new(move |first, out| {
                gather(&values, &walk, first, out);
                Ok(())
            }))
        })
        .holding(self.whole_bytes().saturating_add(self.held_bytes)))
    }

    pub fn map(&self, change: impl Fn(f32) -> f32 + Send + Sync + 'static) -> Self {
        let (source, change) = (self.clone(), Arc::new(change));
        Self::new(self.shape.clone(), move || {
            let (read, change) = (source.reader()?, Arc::clone(&change));
            Ok(Box::new(move |first, out| {
                read(first, out)?;
                out.iter_mut().for_each(|value| *value = change(*value));
                Ok(())
            }))
        })
        .holding(self.held_bytes)
    }

    /// A range of the first axis.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        element_count(&self.shape)?;
        let inner = match self.shape.split_first() {
            Some((&size, inner)) if range.start <= range.end && range.end <= size => inner,
            _ => return Err(error!(ModelInvalid, "cannot take rows {range:?} of the shape {:?}", self.shape)),
        };
        let skipped = range.start * inner.iter().product::<usize>();
        let source = self.clone();
        Ok(Self::new([&[range.len()], inner].concat(), move || {
            let read = source.reader()?;
            Ok(Box::new(move |first, out| read(skipped + first, out)))
        })
        .holding(self.held_bytes))
    }

    /// Joins tensors along their first axis.
    pub fn concat(parts: &[Self]) -> Result<Self> {
        let mismatch = || error!(ModelInvalid, "cannot join {parts:?} along the first axis");
        let inner = parts.first().and_then(|part| part.shape.get(1..)).ok_or_else(mismatch)?;
        let rows = parts.iter().try_fold(0_usize, |rows, part| {
            part.shape.split_first().filter(|(_, rest)| *rest == inner).and_then(|(&size, _)| rows.checked_add(size))
        });
        let shape = [&[rows.ok_or_else(mismatch)?], inner].concat();
        let (held_bytes, parts) = (parts.iter().map(Self::held_bytes).fold(0, usize::saturating_add), parts.to_vec());
        let joined = Self::new(shape, move || {
            let open = |part: &Self| Ok((element_count(&part.shape)?, part.reader()?));
            let readers = parts.iter().map(open).collect::<Result<Vec<_>>>()?;
            Ok(Box::new(move |mut first, mut out| {
                for (count, read) in &readers {
                    if first < *count && !out.is_empty() {
                        let (inside, beyond) = out.split_at_mut(out.len().min(count - first));
                        read(first, inside)?;
                        out = beyond;
                    }
                    first = first.saturating_sub(*count);
                }
                Ok(())
            }))
        });
        Ok(joined.holding(held_bytes))
    }
}

/// The scale and shift that do what a batch norm does with its running statistics.
pub fn fold_batch_norm(
    [gain, offset]: [SourceTensor; 2],
    [mean, variance]: [SourceTensor; 2],
) -> Result<[SourceTensor; 2]> {
    // PyTorch's default.
    const EPSILON: f32 = 1e-5;
    let scale = SourceTensor::combined([gain, variance], |[gain, variance]| gain / (variance + EPSILON).sqrt())?;
    let shift = SourceTensor::combined([offset, mean, scale.clone()], |[offset, mean, scale]| offset - mean * scale)?;
    Ok([scale, shift])
}

/// Reads a permuted view of `values`, one run of the innermost axis at a time.
fn gather(values: &[f32], walk: &[(usize, usize)], mut position: usize, mut out: &mut [f32]) {
    let Some(&(run_len, step)) = walk.first() else { return };
    while !out.is_empty() {
        let (start, _) = walk
            .iter()
            .fold((0, position), |(start, rest), (size, stride)| (start + rest % size * stride, rest / size));
        let (run, rest) = out.split_at_mut(out.len().min(run_len - position % run_len));
        run.iter_mut().enumerate().for_each(|(index, value)| *value = values[start + index * step]);
        position += run.len();
        out = rest;
    }
}

impl fmt::Debug for SourceTensor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "tensor {:?}", self.shape)
    }
}

#[cfg(test)]
mod tests;
