//! What the matrix products of a graph ask of a device.

use std::ops::AddAssign;

use crate::{DType, Shape, shape};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub bytes: f64,
    pub multiplications: f64,
}

impl Work {
    pub fn of_product(dtype: DType, matrix: Shape, product: Shape) -> Self {
        let bytes = dtype.byte_len(shape::elements(matrix)).unwrap_or(0) as f64;
        Self { bytes, multiplications: matrix[0] as f64 * shape::elements(product) as f64 }
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.multiplications += other.multiplications;
    }
}
