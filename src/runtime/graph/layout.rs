//! Operations that view, move or convert values without computing new ones.

use std::ops::Range;

use ggml_sys::*;

use super::Tensor;
use crate::{DType, Shape, ggml::shape};

fn signed(shape: Shape) -> [i64; 4] {
    shape.map(|len| len as i64)
}

impl Tensor<'_> {
    pub(super) fn is_contiguous(self) -> bool {
        // SAFETY: the tensor is live.
        unsafe { ggml_is_contiguous(self.raw) }
    }

    pub fn contiguous(self) -> Self {
        if !self.is_contiguous() {
            return self.copy();
        }
        // ggml calls a view contiguous whatever the strides of its axes of length 1, yet some operations assert on them.
        let ([_, row, plane, volume], [a, b, c, d]) = (self.fields().nb, signed(self.shape()));
        if [plane, volume] == [row * self.len(1), plane * self.len(2)] {
            return self;
        }
        // SAFETY: the source is contiguous and has as many elements.
        self.graph
            .record(self.dtype(), self.shape(), |context| unsafe { ggml_reshape_4d(context, self.raw, a, b, c, d) })
    }

    /// Copies only if the values of a row are not side by side.
    pub(super) fn with_contiguous_rows(self) -> Self {
        let dtype = self.dtype();
        if Some(self.fields().nb[0]) == dtype.byte_len(dtype.block_len()) { self } else { self.copy() }
    }

    /// Whether rows follow each other directly, and volumes follow their planes.
    pub(super) fn has_gapless_planes(self) -> bool {
        let [element, row, plane, volume] = self.fields().nb;
        row == element * self.len(0) && (self.len(3) == 1 || volume == plane * self.len(2))
    }

    /// A contiguous copy, which later changes to a state do not reach.
    pub fn copy(self) -> Self {
        if self.dtype().is_quantized() {
            return self.mismatch("copy", &[]);
        }
        // SAFETY: any unquantized tensor can be copied.
        let copy = self.graph.record(self.dtype(), self.shape(), |context| unsafe { ggml_cont(context, self.raw) });
        copy.bounded_by(self.index_bound())
    }

    /// Converts between the floating-point types.
    pub fn to(self, dtype: DType) -> Self {
        if self.dtype() == dtype {
            return self;
        }
        if !(is_float(self.dtype()) && is_float(dtype)) {
            return self.mismatch("conversion", &[]);
        }
        // SAFETY: both types are floating-point.
        self.graph.record(dtype, self.shape(), |context| unsafe { ggml_cast(context, self.raw, dtype.id()) })
    }

    pub fn reshape(self, axes: &[usize]) -> Self {
        let shape = shape::padded(axes);
        if shape::elements(shape) != shape::elements(self.shape()) {
            return self.mismatch(&format!("reshape to {axes:?}"), &[]);
        }
        if shape == self.shape() {
            return self;
        }
        let (source, [a, b, c, d]) = (self.contiguous(), signed(shape));
        // SAFETY: the source is contiguous and has as many elements.
        self.graph.record(self.dtype(), shape, |context| unsafe { ggml_reshape_4d(context, source.raw, a, b, c, d) })
    }

    /// A view whose axis `i` is this tensor's axis `order[i]`.
    pub fn permute(self, order: [usize; 4]) -> Self {
        let destinations = [0, 1, 2, 3].map(|axis| order.iter().position(|&source| source == axis).map(|to| to as i32));
        let [Some(a), Some(b), Some(c), Some(d)] = destinations else { return self.mismatch("permutation", &[]) };
        if a != 0 && self.dtype().is_quantized() {
            return self.mismatch("permutation", &[]);
        }
        let shape = order.map(|axis| self.len(axis));
        // SAFETY: the four destinations are distinct axes.
        self.graph.record(self.dtype(), shape, |context| unsafe { ggml_permute(context, self.raw, a, b, c, d) })
    }

    /// A view with axes 0 and 1 swapped.
    pub fn transpose(self) -> Self {
        self.permute([1, 0, 2, 3])
    }

    /// A view of a range along one axis.
    pub fn slice(self, axis: usize, range: Range<usize>) -> Self {
        let mut shape = self.shape();
        if range == (0..shape[axis]) {
            return self;
        }
        if range.is_empty() || range.end > shape[axis] || (axis == 0 && self.dtype().is_quantized()) {
            return self.mismatch(&format!("slice {range:?} along axis {axis}"), &[]);
        }
        shape[axis] = range.len();
        let source = self.with_contiguous_rows();
        let strides = source.fields().nb;
        source.view(shape, [strides[1], strides[2], strides[3]], range.start * strides[axis])
    }

    /// `PARTS` equal slices along an axis.
    pub fn split<const PARTS: usize>(self, axis: usize) -> [Self; PARTS] {
        let len = self.len(axis) / PARTS;
        if len * PARTS != self.len(axis) {
            return [self.mismatch("split", &[]); PARTS];
        }
        std::array::from_fn(|part| self.slice(axis, part * len..(part + 1) * len))
    }

    /// A view of the contiguous values with any strides for axes 1 to 3, counted in elements like the offset.
    pub fn restride(self, shape: Shape, strides: [usize; 3], offset: usize) -> Self {
        let count = shape::elements(self.shape());
        let reach =
            |end: usize, axis: usize| end.saturating_add(shape[axis + 1].wrapping_sub(1).saturating_mul(strides[axis]));
        let end = (0..3).fold(offset.saturating_add(shape[0]), reach);
        // ggml also wants room for a contiguous tensor of the view's shape.
        match self.dtype().byte_len(1) {
            Some(size) if end <= count && offset.saturating_add(shape::elements(shape)) <= count => {
                self.contiguous().view(shape, strides.map(|stride| stride * size), offset * size)
            }
            _ => self.mismatch(&format!("view as {shape:?}"), &[]),
        }
    }

    /// The caller has checked that the view lies within this tensor.
    pub(super) fn view(self, shape: Shape, [row, plane, volume]: [usize; 3], offset: usize) -> Self {
        let [a, b, c, d] = signed(shape);
        // SAFETY: the tensor is live.
        let room = unsafe { ggml_nbytes(self.root_raw()) }.checked_sub(self.fields().view_offs + offset);
        if self.dtype().byte_len(shape::elements(shape)) > room {
            return self.mismatch(&format!("view as {shape:?}"), &[]);
        }
        // SAFETY: the view lies within its source, also by ggml's own measure.
        self.graph.record(self.dtype(), shape, |context| unsafe {
            ggml_view_4d(context, self.raw, a, b, c, d, row, plane, volume, offset)
        })
    }

    pub fn concat(self, other: Self, axis: usize) -> Self {
        let mut shape = self.shape();
        let fits = (0..4).all(|each| each == axis || shape[each] == other.len(each));
        if !fits || self.dtype() != other.dtype() || ![DType::F32, DType::I32].contains(&self.dtype()) {
            return self.mismatch("concatenation", &[other]);
        }
        shape[axis] += other.len(axis);
        let (first, second) = (self.with_contiguous_rows(), other.with_contiguous_rows());
        // SAFETY: the types and the other axes are equal.
        let joined = self
            .graph
            .record(self.dtype(), shape, |context| unsafe { ggml_concat(context, first.raw, second.raw, axis as i32) });
        joined.bounded_by(self.index_bound().zip(other.index_bound()).map(|(a, b)| a.max(b)))
    }

    /// Adds zeros at the ends of an axis.
    pub fn pad(self, axis: usize, before: usize, after: usize) -> Self {
        if (before, after) == (0, 0) {
            return self;
        }
        let (source, mut shape, mut pads) = (self.floats(), self.shape(), [[0; 2]; 4]);
        shape[axis] = shape[axis].saturating_add(before).saturating_add(after);
        pads[axis] = [before as i32, after as i32];
        let [[a, b], [c, d], [e, f], [g, h]] = pads;
        // SAFETY: the source is F32, and `record` has checked that the padded length fits 32 bits.
        self.graph
            .record(DType::F32, shape, |context| unsafe { ggml_pad_ext(context, source.raw, a, b, c, d, e, f, g, h) })
    }

    /// Repeats the first and last entries of an axis.
    pub fn pad_with_edges(self, axis: usize, before: usize, after: usize) -> Self {
        let edge = |at: usize, count: usize| {
            let mut shape = self.shape();
            shape[axis] = count;
            self.slice(axis, at..at + 1).repeat(&shape)
        };
        let padded = if before > 0 { edge(0, before).concat(self, axis) } else { self };
        if after > 0 { padded.concat(edge(self.len(axis) - 1, after), axis) } else { padded }
    }

    /// Tiles the tensor up to a shape.
    pub fn repeat(self, axes: &[usize]) -> Self {
        let shape = shape::padded(axes);
        if !self.broadcasts_to(shape) {
            return self.mismatch(&format!("repetition to {axes:?}"), &[]);
        }
        let (source, [a, b, c, d]) = (self.floats(), signed(shape));
        // SAFETY: each length divides the new one.
        self.graph.record(DType::F32, shape, |context| unsafe { ggml_repeat_4d(context, source.raw, a, b, c, d) })
    }

    /// Writes this tensor into a state, or a view of one, of the same shape.
    pub fn store(self, target: Self) {
        if self.shape() != target.shape() || !is_float(self.dtype()) || !is_float(target.dtype()) || !target.is_state()
        {
            self.mismatch("store", &[target]);
            return;
        }
        // SAFETY: the shapes are equal, the types convertible, and the target writable.
        self.graph.record(target.dtype(), target.shape(), |context| unsafe { ggml_cpy(context, self.raw, target.raw) });
    }

    pub(super) fn is_state(self) -> bool {
        self.graph.builder.borrow().recording.state_tensors.contains_key(&self.root_raw())
    }

    pub(super) fn broadcasts_to(self, shape: Shape) -> bool {
        self.shape().into_iter().zip(shape).all(|(len, whole)| whole.is_multiple_of(len))
    }

    /// Contiguous F32, which every backend takes for every operation.
    pub(super) fn floats(self) -> Self {
        self.to(DType::F32).contiguous()
    }
}

pub(super) fn is_float(dtype: DType) -> bool {
    [DType::F32, DType::F16, DType::BF16].contains(&dtype)
}
