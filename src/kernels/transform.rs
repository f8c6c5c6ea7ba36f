//! Convolution with fewer multiplications. A tile of rows and the filter are both evaluated at some points, multiplied
//! there, and interpolated back to the tile's results.

use crate::{
    fourier,
    simd::{Simd, Vectorized},
    winograd::Winograd,
};

#[derive(Clone, Debug)]
pub struct Transform {
    pub points: usize,
    /// A long filter may be cut into `groups` of `taps`, whose products are summed before interpolation.
    pub groups: usize,
    pub taps: usize,
    /// The results of a tile.
    pub outputs: usize,
    /// `[point][tap]`
    pub filter: Vec<Vec<f32>>,
    /// `None` for Fourier's.
    winograd: Option<Box<Winograd>>,
}

impl Transform {
    /// At 6, 8, 10 or 16 `points`, in the groups that need the fewest multiplications.
    pub fn winograd(points: usize, total_taps: usize) -> Self {
        let outputs_with = |groups: usize| (points + 1).saturating_sub(total_taps.div_ceil(groups));
        let cost = |&groups: &usize| (groups << 16) / outputs_with(groups);
        let groups = (1..=total_taps).filter(|&groups| outputs_with(groups) >= 2).min_by_key(cost).unwrap_or(1);
        let taps = total_taps.div_ceil(groups);
        let (method, filter) = Winograd::new(points, taps);
        Self { points, groups, taps, outputs: outputs_with(groups), filter, winograd: Some(Box::new(method)) }
    }

    /// Of 16 or 32 rows, which are more than the taps.
    pub fn fourier(len: usize, taps: usize) -> Self {
        let (points, filter) = (fourier::points(len), fourier::filter(len, taps));
        Self { points, groups: 1, taps, outputs: len + 1 - taps, filter, winograd: None }
    }

    /// Multiplications per output, input channel and output channel.
    pub fn cost(&self) -> f32 {
        (self.points * self.groups) as f32 / self.outputs as f32
    }

    /// The rows after a tile's results that interpolation overwrites.
    pub fn spill(&self) -> usize {
        if self.winograd.is_some() { 0 } else { self.taps - 1 }
    }
}

/// One tile, one way or the other. Each slice comes with the stride of its rows.
pub struct Tile<'a, const IS_BACK: bool> {
    pub transform: &'a Transform,
    pub from: (&'a [f32], usize),
    pub to: (&'a mut [f32], usize),
    pub channels: usize,
}

pub type Evaluation<'a> = Tile<'a, false>;
pub type Interpolation<'a> = Tile<'a, true>;

impl<const IS_BACK: bool> Vectorized for Tile<'_, IS_BACK> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { transform, from, to, channels } = self;
        macro_rules! either {
            ($forth:expr, $back:expr $(, $method:ident)?) => {
                if IS_BACK { $back($($method,)? simd, from, to, channels) } else { $forth($($method,)? simd, from, to, channels) }
            };
        }
        match (transform.winograd.as_deref(), transform.points) {
            (Some(method), 6) => either!(Winograd::evaluate::<S, 6>, Winograd::interpolate::<S, 6>, method),
            (Some(method), 8) => either!(Winograd::evaluate::<S, 8>, Winograd::interpolate::<S, 8>, method),
            (Some(method), 10) => either!(Winograd::evaluate::<S, 10>, Winograd::interpolate::<S, 10>, method),
            (Some(method), _) => either!(Winograd::evaluate::<S, 16>, Winograd::interpolate::<S, 16>, method),
            (None, 23) => either!(fourier::evaluate::<S, 16>, fourier::interpolate::<S, 16>),
            (None, _) => either!(fourier::evaluate::<S, 32>, fourier::interpolate::<S, 32>),
        }
    }
}
