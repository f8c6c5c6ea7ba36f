//! Transcendental functions on vectors, each within 1e-6 of the exact value (relative, for values above 1).

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};

use crate::simd::Simd;

/// Coefficients from the highest power down.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: S::Vector, coefficients: [f32; N]) -> S::Vector {
    let mut value = simd.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        value = simd.mul_add(value, x, simd.splat(coefficient));
    }
    value
}

#[inline(always)]
fn negate<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    simd.sub(simd.splat(0.0), x)
}

/// Saturates beyond ±40, so that neither it nor its square overflows and nothing becomes a slow denormal.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let x = simd.min(simd.splat(40.0), simd.max(simd.splat(-40.0), x));
    let whole = simd.round(simd.mul(x, simd.splat(LOG2_E)));
    // ln 2 in two parts, the first with so few bits that its product is exact.
    let rest = simd.mul_add(whole, simd.splat(-355.0 / 512.0), x);
    let rest = simd.mul_add(whole, simd.splat(2.121_944_4e-4), rest);
    let taylor = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    simd.mul(polynomial(simd, rest, taylor), simd.exp2_whole(whole))
}

#[inline(always)]
pub fn sigmoid<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let one = simd.splat(1.0);
    simd.div(one, simd.add(one, exp(simd, negate(simd, x))))
}

#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let (one, growth) = (simd.splat(1.0), exp(simd, simd.add(x, x)));
    simd.div(simd.sub(growth, one), simd.add(growth, one))
}

#[inline(always)]
pub fn elu<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let zero = simd.splat(0.0);
    simd.add(simd.max(zero, x), simd.sub(exp(simd, simd.min(zero, x)), simd.splat(1.0)))
}

/// `x * tanh(softplus(x))`, which is `x * n / (n + 2)` with `n = e^x * (e^x + 2)`.
#[inline(always)]
pub fn mish<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let (two, growth) = (simd.splat(2.0), exp(simd, x));
    let n = simd.mul(growth, simd.add(growth, two));
    simd.mul(x, simd.div(n, simd.add(n, two)))
}

/// `max(x, 0) - |x| * erfc(|x| / √2) / 2`, with erfc from Abramowitz and Stegun's formula 7.1.26.
#[inline(always)]
pub fn gelu<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let (one, magnitude) = (simd.splat(1.0), simd.max(x, negate(simd, x)));
    let t = simd.div(one, simd.mul_add(magnitude, simd.splat(0.327_591_1 * FRAC_1_SQRT_2), one));
    let series = polynomial(simd, t, [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0]);
    let minus_half = simd.mul(magnitude, simd.splat(-0.5));
    let erfc = simd.mul(series, exp(simd, simd.mul(minus_half, magnitude)));
    simd.mul_add(minus_half, erfc, simd.max(simd.splat(0.0), x))
}

#[inline(always)]
pub fn gelu_tanh<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    const SLOPE: f32 = 1.595_769; // 2 * sqrt(2 / pi)
    let inner = simd.mul(x, simd.mul_add(simd.mul(x, x), simd.splat(SLOPE * 0.044_715), simd.splat(SLOPE)));
    simd.mul(x, sigmoid(simd, inner))
}

/// `sin(x)²`, whose period of π spares the sign that `sin` would need.
#[inline(always)]
pub fn sine_squared<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let periods = simd.round(simd.mul(x, simd.splat(FRAC_1_PI)));
    // π in two parts, the first with so few bits that its product is exact.
    let rest = simd.mul_add(periods, simd.splat(-201.0 / 64.0), x);
    let rest = simd.mul_add(periods, simd.splat(-9.676_536e-4), rest);
    let taylor = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    let sine = simd.mul(rest, polynomial(simd, simd.mul(rest, rest), taylor));
    simd.mul(sine, sine)
}
