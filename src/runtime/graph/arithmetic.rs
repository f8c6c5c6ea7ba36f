//! Arithmetic on tensors. Results are F32.

use std::ops::{Add, Div, Mul, Sub};

use ggml_sys::*;

use super::{Tensor, arena::Raw, work::Work};
use crate::{DType, Shape};

type Unary = unsafe extern "C" fn(*mut ggml_context, Raw) -> Raw;
type Binary = unsafe extern "C" fn(*mut ggml_context, Raw, Raw) -> Raw;

macro_rules! unary {
    ($($(#[$note:meta])* $name:ident = $function:ident),+ $(,)?) => {$(
        $(#[$note])*
        pub fn $name(self) -> Self {
            self.unary(self.shape(), $function)
        }
    )+};
}

/// The right operand is tiled to the shape of the left.
macro_rules! operators {
    ($($operator:ident::$name:ident = $function:ident),+) => {$(
        impl $operator for Tensor<'_> {
            type Output = Self;

            fn $name(self, other: Self) -> Self {
                self.binary(other, stringify!($name), $function)
            }
        }
    )+};
}

operators!(Add::add = ggml_add, Sub::sub = ggml_sub, Mul::mul = ggml_mul, Div::div = ggml_div);

impl Add<f32> for Tensor<'_> {
    type Output = Self;

    fn add(self, bias: f32) -> Self {
        self.scale_and_shift(1.0, bias)
    }
}

impl Mul<f32> for Tensor<'_> {
    type Output = Self;

    fn mul(self, scale: f32) -> Self {
        self.scale_and_shift(scale, 0.0)
    }
}

impl Tensor<'_> {
    unary! {
        square = ggml_sqr,
        sqrt = ggml_sqrt,
        log = ggml_log,
        exp = ggml_exp,
        sin = ggml_sin,
        cos = ggml_cos,
        floor = ggml_floor,
        /// 1 above zero, else 0.
        step = ggml_step,
        /// Along axis 0.
        cumulative_sum = ggml_cumsum,
    }

    /// Over axis 0, which keeps a length of 1.
    pub fn sum(self) -> Self {
        self.unary(self.reduced(), ggml_sum_rows)
    }

    /// Over axis 0, which keeps a length of 1.
    pub fn mean(self) -> Self {
        self.unary(self.reduced(), ggml_mean)
    }

    fn reduced(self) -> Shape {
        [1, self.len(1), self.len(2), self.len(3)]
    }

    pub(super) fn unary(self, shape: Shape, function: Unary) -> Self {
        // SAFETY: all of these functions take any contiguous F32 tensor.
        self.with_floats(shape, |context, source| unsafe { function(context, source) })
    }

    pub(super) fn with_floats(self, shape: Shape, create: impl FnOnce(*mut ggml_context, Raw) -> Raw) -> Self {
        let source = self.floats();
        self.graph.record(DType::F32, shape, |context| create(context, source.raw))
    }

    fn binary(self, other: Self, name: &str, function: Binary) -> Self {
        if !other.broadcasts_to(self.shape()) {
            return self.mismatch(name, &[other]);
        }
        let [left, right] = [self, other].map(|operand| operand.to(DType::F32).with_contiguous_rows());
        // SAFETY: both are F32 with contiguous rows, and the right one tiles the left.
        self.graph.record(DType::F32, self.shape(), |context| unsafe { function(context, left.raw, right.raw) })
    }

    pub fn scale_and_shift(self, scale: f32, shift: f32) -> Self {
        // SAFETY: the source is contiguous F32.
        self.with_floats(self.shape(), |context, source| unsafe { ggml_scale_bias(context, source, scale, shift) })
    }

    pub fn clamp(self, min: f32, max: f32) -> Self {
        // SAFETY: the source is contiguous F32.
        self.with_floats(self.shape(), |context, source| unsafe { ggml_clamp(context, source, min, max) })
    }

    /// To zero mean and unit variance along axis 0.
    pub fn standardize(self, epsilon: f32) -> Self {
        // SAFETY: the source is contiguous F32, and `max` turns a negative or NaN epsilon, which ggml asserts on, into 0.
        self.with_floats(self.shape(), |context, source| unsafe { ggml_norm(context, source, epsilon.max(0.0)) })
    }

    /// To a unit root mean square along axis 0.
    pub fn rms_normalize(self, epsilon: f32) -> Self {
        let source = self.to(DType::F32).with_contiguous_rows();
        // SAFETY: the source is F32 with contiguous rows, and the epsilon is neither negative nor NaN.
        self.graph
            .record(DType::F32, self.shape(), |context| unsafe { ggml_rms_norm(context, source.raw, epsilon.max(0.0)) })
    }

    /// `silu(self) * up`
    pub fn swiglu(self, up: Self) -> Self {
        if self.shape() != up.shape() {
            return self.mismatch("SwiGLU", &[up]);
        }
        let [gate, up] = [self, up].map(Self::floats);
        // SAFETY: both are contiguous F32 of one shape.
        self.graph.record(DType::F32, self.shape(), |context| unsafe { ggml_swiglu_split(context, gate.raw, up.raw) })
    }

    /// Every row of `self`, `[k, n, ..]`, times every row of `matrix`, `[k, m, ..]`, giving `[m, n, ..]`. The matrix
    /// may be of any stored type, and is shared by consecutive planes if it has fewer.
    pub fn matmul(self, matrix: Self) -> Self {
        let [depth, rows, planes, volumes] = self.shape();
        let shape = [matrix.len(1), rows, planes, volumes];
        let integers = [DType::I32, DType::I64].contains(&matrix.dtype());
        if integers || matrix.len(0) != depth || !matrix.broadcasts_to([depth, shape[0], planes, volumes]) {
            return self.mismatch("matrix product", &[matrix]);
        }
        let [left, right] = [matrix, self.to(DType::F32)].map(|operand| {
            let transposed = operand.fields().nb[0] > operand.fields().nb[1];
            let would_be_rounded =
                operand.dtype() == DType::F32 && !operand.has_gapless_planes() && self.graph.device().rounds_gaps();
            if transposed || would_be_rounded { operand.copy() } else { operand.with_contiguous_rows() }
        });
        left.count_product(shape);
        // SAFETY: the depths are equal, the matrix's planes tile the others, and neither operand is transposed.
        self.graph.record(DType::F32, shape, |context| unsafe {
            let product = ggml_mul_mat(context, left.raw, right.raw);
            // Left alone, a GPU sums F16 products in F16, which overflows in some models.
            ggml_prec_set_acc(product, GGML_PREC_F32);
            product
        })
    }

    /// Notes that this matrix is multiplied, for the planner to know what the graph would cost the CPU.
    pub(super) fn count_product(self, product: Shape) {
        self.graph.builder.borrow_mut().recording.work += Work::of_product(self.dtype(), self.shape(), product);
    }

    /// `softmax(self * scale + mask)` along axis 0. The mask is `[keys, queries, ..]`, tiled over the other axes.
    pub fn softmax(self, scale: f32, mask: Option<Self>) -> Self {
        if let Some(mask) =
            mask.filter(|mask| mask.shape()[..2] != self.shape()[..2] || !mask.broadcasts_to(self.shape()))
        {
            return self.mismatch("softmax", &[mask]);
        }
        let mask = mask.map_or(std::ptr::null_mut(), |mask| mask.floats().raw);
        // SAFETY: both are contiguous F32, and the mask fits.
        self.with_floats(self.shape(), |context, source| unsafe {
            ggml_soft_max_ext(context, source, mask, scale, 0.0)
        })
    }

    /// Rotary positions on `[head size, heads, time, batch]`, pairing element `j` with `j + head size / 2` at the angle
    /// `position * base^(-2j / head size) / divisors[j]`.
    pub fn rotate(self, positions: Self, base: f32, divisors: Option<Self>) -> Self {
        let head_size = self.len(0);
        let positions_fit = positions.dtype() == DType::I32 && positions.shape() == [self.len(2), 1, 1, 1];
        let divisors_fit = divisors.is_none_or(|divisors| divisors.shape() == [head_size / 2, 1, 1, 1]);
        if !(positions_fit && divisors_fit && head_size.is_multiple_of(2)) {
            return self.mismatch("rotation", &[positions]);
        }
        let (source, positions) = (self.to(DType::F32).with_contiguous_rows(), positions.contiguous());
        let divisors = divisors.map_or(std::ptr::null_mut(), |divisors| divisors.floats().raw);
        // SAFETY: there is one I32 position for each step, and one F32 divisor for each pair.
        self.graph.record(DType::F32, self.shape(), |context| unsafe {
            let size = head_size as i32;
            ggml_rope_ext(
                context,
                source.raw,
                positions.raw,
                divisors,
                size,
                GGML_ROPE_TYPE_NEOX,
                0,
                base,
                1.0,
                0.0,
                1.0,
                0.0,
                0.0,
            )
        })
    }
}
