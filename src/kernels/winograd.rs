//! Winograd's minimal filtering: `outputs` results of a `taps`-tap filter from `outputs + taps - 1` multiplications.
//!
//! Inputs and filter are evaluated at `points` points, multiplied there, and interpolated back. The points are 0, pairs
//! `±tan(kπ / points)`, and infinity. Spread evenly around the projective line, they lose about one decimal digit at
//! ten points and under three at sixteen, and the pairs let sums of even and of odd powers serve two points
//! each.

use std::{array, f64::consts::PI};

use crate::simd::Simd;

const MAX_POINTS: usize = 16;
const MAX_PAIRS: usize = MAX_POINTS / 2 - 1;

/// Values at the points are ordered: 0, infinity, then each pair as +, −.
#[derive(Clone, Debug)]
pub struct Winograd {
    outputs: usize,
    /// Coefficients of the Lagrange polynomial of each pair's positive point, by power.
    lagrange: [[f32; MAX_POINTS]; MAX_PAIRS],
    /// Those of the product of `x² - point²` over the pairs, by even power. Both 0 and infinity use it.
    vanishing: [f32; MAX_PAIRS + 1],
    /// `[output][pair]`
    powers: [[f32; MAX_PAIRS]; MAX_POINTS],
}

impl Winograd {
    /// Also gives what each tap adds to each point, `[point][tap]`.
    pub fn new(points: usize, taps: usize) -> (Self, Vec<Vec<f32>>) {
        let positive: Vec<f64> = (1..points / 2).map(|pair| (pair as f64 * PI / points as f64).tan()).collect();
        let mut finite = vec![0.0];
        finite.extend(positive.iter().flat_map(|&point| [point, -point]));
        let others =
            |index: usize| finite.iter().enumerate().filter(move |&(other, _)| other != index).map(|(_, &x)| x);

        let mut filter = vec![vec![0.0; taps]; points];
        filter[1][taps - 1] = 1.0;
        for (index, &point) in finite.iter().enumerate() {
            // The denominator of the Lagrange polynomial goes into the filter, which is transformed only once.
            let denominator: f64 = others(index).map(|other| point - other).product();
            let row = if index == 0 { 0 } else { index + 1 };
            filter[row] = (0..taps).map(|tap| (point.powi(tap as i32) / denominator) as f32).collect();
        }
        let pairs = positive.len();
        let at_zero = with_roots(others(0));
        let method = Self {
            outputs: points + 1 - taps,
            lagrange: array::from_fn(|pair| with_roots(others(2 * pair.min(pairs - 1) + 1))),
            vanishing: array::from_fn(|power| at_zero[2 * power]),
            powers: array::from_fn(|output| {
                array::from_fn(|pair| positive[pair.min(pairs - 1)].powi(output as i32) as f32)
            }),
        };
        (method, filter)
    }

    /// Evaluates `POINTS` rows of `channels` values, `input_stride` apart, into rows `output_stride` apart.
    #[inline(always)]
    pub fn evaluate<S: Simd, const POINTS: usize>(
        &self,
        simd: S,
        (input, input_stride): (&[f32], usize),
        (output, output_stride): (&mut [f32], usize),
        channels: usize,
    ) {
        assert!(channels.is_multiple_of(S::LANES));
        assert!((POINTS - 1) * input_stride + channels <= input.len());
        assert!((POINTS - 1) * output_stride + channels <= output.len());
        let pairs = POINTS / 2 - 1;
        for at in (0..channels).step_by(S::LANES) {
            // SAFETY: the assertions cover `POINTS` rows of whole vectors on both sides.
            unsafe {
                let mut rows = [simd.splat(0.0); POINTS];
                for (index, row) in rows.iter_mut().enumerate() {
                    *row = simd.read(input.as_ptr().add(index * input_stride + at));
                }
                let output = output.as_mut_ptr().add(at);
                // Every polynomial's highest coefficient is 1.
                let (mut zero, mut infinity) = (rows[POINTS - 2], rows[POINTS - 1]);
                for power in 0..pairs {
                    let coefficient = simd.splat(self.vanishing[power]);
                    zero = simd.mul_add(coefficient, rows[2 * power], zero);
                    infinity = simd.mul_add(coefficient, rows[2 * power + 1], infinity);
                }
                simd.write(zero, output);
                simd.write(infinity, output.add(output_stride));
                for (pair, lagrange) in self.lagrange[..pairs].iter().enumerate() {
                    let mut even = rows[POINTS - 2];
                    let mut odd = simd.mul(simd.splat(lagrange[POINTS - 3]), rows[POINTS - 3]);
                    for power in 1..pairs {
                        even = simd.mul_add(simd.splat(lagrange[2 * power]), rows[2 * power], even);
                        odd = simd.mul_add(simd.splat(lagrange[2 * power - 1]), rows[2 * power - 1], odd);
                    }
                    simd.write(simd.add(even, odd), output.add((2 * pair + 2) * output_stride));
                    simd.write(simd.sub(even, odd), output.add((2 * pair + 3) * output_stride));
                }
            }
        }
    }

    /// Turns the products of `channels` outputs at the `POINTS` points, `product_stride` apart, into rows of results.
    #[inline(always)]
    pub fn interpolate<S: Simd, const POINTS: usize>(
        &self,
        simd: S,
        (products, product_stride): (&[f32], usize),
        (output, output_stride): (&mut [f32], usize),
        channels: usize,
    ) {
        assert!(channels.is_multiple_of(S::LANES) && (POINTS - 1) * product_stride + channels <= products.len());
        assert!(self.outputs < POINTS && (self.outputs - 1) * output_stride + channels <= output.len());
        let pairs = POINTS / 2 - 1;
        for at in (0..channels).step_by(S::LANES) {
            // SAFETY: the assertions cover `POINTS` rows of products and `self.outputs` of results, in whole vectors.
            unsafe {
                let products = products.as_ptr().add(at);
                // Even powers weigh the sum of a pair's products, odd powers their difference.
                let mut by_parity = [[simd.splat(0.0); MAX_PAIRS]; 2];
                let [sums, differences] = &mut by_parity;
                for (pair, (sum, difference)) in sums[..pairs].iter_mut().zip(differences).enumerate() {
                    let plus = simd.read(products.add((2 * pair + 2) * product_stride));
                    let minus = simd.read(products.add((2 * pair + 3) * product_stride));
                    (*sum, *difference) = (simd.add(plus, minus), simd.sub(plus, minus));
                }
                for row in 0..POINTS - 1 {
                    if row == self.outputs {
                        break;
                    }
                    let mut sum = match row {
                        0 => simd.read(products),
                        _ if row + 1 == self.outputs => simd.read(products.add(product_stride)),
                        _ => simd.splat(0.0),
                    };
                    for (&power, &term) in self.powers[row][..pairs].iter().zip(&by_parity[row % 2]) {
                        sum = simd.mul_add(simd.splat(power), term, sum);
                    }
                    simd.write(sum, output.as_mut_ptr().add(row * output_stride + at));
                }
            }
        }
    }
}

/// The coefficients, from the constant up, of the product of `x - root`.
fn with_roots(roots: impl Iterator<Item = f64>) -> [f32; MAX_POINTS] {
    let mut coefficients = [0.0; MAX_POINTS];
    coefficients[0] = 1.0;
    for root in roots {
        let before = coefficients;
        coefficients =
            array::from_fn(|power| power.checked_sub(1).map_or(0.0, |lower| before[lower]) - root * before[power]);
    }
    coefficients.map(|coefficient| coefficient as f32)
}
