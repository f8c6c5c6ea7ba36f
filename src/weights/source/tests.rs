use std::sync::atomic::{AtomicUsize, Ordering};

use breeze_error::ErrorCode::ModelInvalid;

use super::*;
use crate::testing::{assert_ramp, assert_refused, ramp};

/// Reads in pieces of every length, which must all agree.
fn values(tensor: &SourceTensor) -> Vec<f32> {
    let (whole, read) = (tensor.to_vec().unwrap(), tensor.reader().unwrap());
    for piece_len in 1..whole.len() {
        let mut pieces = vec![f32::NAN; whole.len()];
        pieces.chunks_mut(piece_len).enumerate().for_each(|(index, piece)| read(index * piece_len, piece).unwrap());
        assert_eq!(pieces, whole);
    }
    whole
}

#[test]
fn permute_orders_axes_as_numpy_does() {
    let permuted = ramp(&[2, 2, 3]).map(|value| value + 2.0).permute(&[2, 0, 1]).unwrap();
    assert_eq!(permuted.shape(), [3, 2, 2]);
    assert_eq!(values(&permuted), [0., 3., 6., 9., 1., 4., 7., 10., 2., 5., 8., 11.]);
    assert_ramp(permuted.map(|value| value - 2.0).permute(&[1, 2, 0]), &[2, 2, 3]);
    assert_ramp(ramp(&[2, 1, 3]).permute(&[1, 0, 2]), &[1, 2, 3]);
    assert_ramp(ramp(&[0, 3]).permute(&[1, 0]), &[3, 0]);
}

#[test]
fn slices_and_joins_follow_the_first_axis() {
    let rows = |range| ramp(&[4, 2]).slice(range).unwrap();
    let joined = SourceTensor::concat(&[rows(3..4), rows(1..1), rows(0..2), rows(2..3)]).unwrap();
    assert_eq!(joined.shape(), [4, 2]);
    assert_eq!(values(&joined), [4., 5., -2., -1., 0., 1., 2., 3.]);
}

#[test]
fn nothing_is_computed_until_it_is_read() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let tensor = SourceTensor::computed([2, CHUNK_LEN], || {
        CALLS.fetch_add(1, Ordering::Relaxed);
        Ok(vec![1.0; 2 * CHUNK_LEN])
    });
    let tensor = tensor.permute(&[1, 0]).unwrap().map(|value| -value).reshape([2 * CHUNK_LEN]).unwrap();
    assert_eq!(CALLS.load(Ordering::Relaxed), 0);
    assert!(tensor.to_vec().unwrap() == vec![-1.0; 2 * CHUNK_LEN]);
    assert_eq!(CALLS.load(Ordering::Relaxed), 1);
}

#[test]
fn transforms_that_do_not_fit_are_errors() {
    let matrix = ramp(&[2, 3]);
    assert_refused(matrix.reshape([7]), ModelInvalid, "cannot reshape");
    assert_refused(matrix.reshape([usize::MAX, 2, 0]), ModelInvalid, "too large");
    assert_refused(matrix.permute(&[1, 1]), ModelInvalid, "axes");
    assert_refused(matrix.permute(&[0]), ModelInvalid, "axes");
    assert_refused(matrix.slice(1..3), ModelInvalid, "rows");
    assert_refused(ramp(&[]).slice(0..1), ModelInvalid, "rows");
    assert_refused(SourceTensor::concat(&[matrix, ramp(&[3, 2])]), ModelInvalid, "cannot join");
    assert_refused(SourceTensor::combined([ramp(&[2]), ramp(&[3])], |[a, b]| a + b), ModelInvalid, "cannot combine");
    assert_refused(SourceTensor::concat(&[]), ModelInvalid, "cannot join");
    assert_refused(SourceTensor::from_vec([3], vec![0.0; 2]).to_vec(), ModelInvalid, "do not fill");
}
