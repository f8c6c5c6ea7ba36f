//! What tests of graphs and models share.

use std::sync::Arc;

use super::{Array, Compute, Device, Pacer, Session};
use crate::control::Control;

/// On the CPU, with two threads so that kernels are shared out.
pub fn session() -> Session {
    let compute = Compute::new(Device::cpu().unwrap(), 2).unwrap();
    Session::new(Arc::new(compute), Arc::new(Pacer::new(Control::default())))
}

/// Irregular values between -1 and 1.
pub fn wave(row_len: usize, rows: usize) -> Array {
    Array::from_rows(row_len, (0..row_len * rows).map(|index| ((index * index) as f64 * 0.731).sin() as f32).collect())
}

/// The length of the difference over that of `expected`.
pub fn relative_error(actual: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let error: f64 = actual.iter().zip(expected).map(|(&a, &e)| (f64::from(a) - f64::from(e)).powi(2)).sum();
    (error / expected.iter().map(|&e| f64::from(e).powi(2)).sum::<f64>()).sqrt()
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f32], tolerance: f64) {
    let error = relative_error(actual, expected);
    assert!(error < tolerance, "the relative error is {error:e}, not under {tolerance:e}");
}
