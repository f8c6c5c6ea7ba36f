//! Tensors on the host: what goes into a graph, and what comes out.

use std::ops::Range;

use crate::{DType, Shape, ggml::shape};

/// Values in ggml's order, axis 0 first. Indices come out as whole numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub shape: Shape,
    pub values: Vec<f32>,
}

impl Array {
    /// `[row_len, rows]`, with as many rows as `values` holds.
    pub fn from_rows(row_len: usize, values: Vec<f32>) -> Self {
        Self { shape: [row_len, values.len() / row_len.max(1), 1, 1], values }
    }

    pub fn rows(&self) -> usize {
        self.shape[1] * self.shape[2] * self.shape[3]
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.shape[0]..][..self.shape[0]]
    }

    pub fn input(&self) -> Input<'_> {
        Input::floats(&self.values, &self.shape)
    }

    /// Some of the rows, as `[row_len, rows]`.
    pub fn input_rows(&self, rows: Range<usize>) -> Input<'_> {
        let row_len = self.shape[0];
        Input::floats(&self.values[rows.start * row_len..rows.end * row_len], &[row_len, rows.len()])
    }
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Input<'a> {
    pub fn floats(values: &'a [f32], shape: &[usize]) -> Self {
        Self { dtype: DType::F32, shape: shape::padded(shape), bytes: bytemuck::cast_slice(values) }
    }

    /// Ids or positions. They are checked against every table that the graph looks them up in.
    pub fn indices(values: &'a [i32], shape: &[usize]) -> Self {
        Self { dtype: DType::I32, shape: shape::padded(shape), bytes: bytemuck::cast_slice(values) }
    }
}
