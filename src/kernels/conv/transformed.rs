//! A block of a convolution in a transformed domain: see [`Transform`].

use std::ops::Range;

use super::{Block, ConvKernel};
use crate::{
    numbers::{Numbers, PANEL},
    product::{Band, Product, Rows, Scales},
    rounding::RoundRuns,
    scheme::ConvShape,
    simd::Simd,
    transform::{Evaluation, Interpolation, Transform},
};

/// An odd number of cache lines, so that the rows of one transform never compete for a cache set.
fn point_stride(floats: usize) -> usize {
    (floats.div_ceil(PANEL) | 1) * PANEL
}

impl ConvKernel {
    /// Floats for the evaluated input, its scales, and the products, whose room first serves a tile that is to be rounded.
    pub(super) fn transformed_scratch_parts(&self, transform: &Transform) -> [usize; 3] {
        let (tiles, depth) = (self.block_rows / transform.outputs, transform.groups * self.scheme.shape.inputs);
        let evaluated = point_stride(tiles * depth / self.scheme.numbers.in_lane());
        let products = point_stride(tiles * self.band_panels() * PANEL).max(depth);
        [evaluated, tiles.next_multiple_of(PANEL), products].map(|floats| transform.points * floats)
    }
}

impl Block<'_> {
    #[inline(always)]
    pub(super) fn transformed<S: Simd>(
        &self,
        simd: S,
        transform: &Transform,
        input: &[f32],
        results: &mut [f32],
        scratch: &mut [f32],
    ) {
        let scheme = &self.kernel.scheme;
        let (ConvShape { inputs, dilation, .. }, numbers, points) = (scheme.shape, scheme.numbers, transform.points);
        let [evaluated_len, scales_len, _] = self.kernel.transformed_scratch_parts(transform);
        let (evaluated, rest) = scratch.split_at_mut(evaluated_len);
        let (scales, products) = rest.split_at_mut(scales_len);

        // A dilated filter is a plain one on each of `dilation` interleaved phases, so a tile takes every such row.
        let period = transform.outputs * dilation;
        let first_rows = |rows: &Range<usize>| {
            let starts = rows.clone().step_by(period).flat_map(move |start| start..start + dilation);
            (rows.start / transform.outputs..).zip(starts)
        };
        let (rows, depth) = (self.rows.len(), transform.groups * inputs);
        let (tiles, lanes) = (rows.div_ceil(period) * dilation, depth / numbers.in_lane());
        let evaluated_stride = point_stride(tiles * lanes);
        for (tile, row) in first_rows(&(0..rows)) {
            let evaluated = &mut evaluated[tile * lanes..];
            let (floats, stride) =
                if numbers == Numbers::Floats { (&mut *evaluated, evaluated_stride) } else { (&mut *products, depth) };
            for group in 0..transform.groups {
                let from = (&input[(row + group * transform.taps * dilation) * inputs..], dilation * inputs);
                simd.run(Evaluation { transform, from, to: (&mut floats[group * inputs..], stride), channels: inputs });
            }
            if numbers != Numbers::Floats {
                let (values, scales) = (&products[..points * depth], &mut scales[tile * points..][..points]);
                simd.run(RoundRuns { numbers, values, run_len: depth, rounded: (evaluated, evaluated_stride), scales });
            }
        }

        let (weights, panel_len, point_len) = (self.io.input(1), scheme.panel_len(), scheme.point_len);
        for panels in self.bands::<S>() {
            let width = panels.len() * PANEL;
            let product_stride = point_stride(tiles * width);
            for point in 0..points {
                self.prefetch_rows(simd, &panels, &(rows * point / points..rows * (point + 1) / points));
                let is_last = point + 1 == points;
                let next =
                    if is_last { panels.end * panel_len } else { panels.start * panel_len + (point + 1) * point_len };
                let band = Band::new(&weights[point * point_len..], panels.clone(), panel_len);
                let scales = Scales { numbers, values: &scales[point..], stride: points, segment_stride: 0 };
                let rows = Rows { scales, ..Rows::dense(&evaluated[point * evaluated_stride..], tiles, lanes, lanes) };
                let band = band.fetching(weights.as_ptr().wrapping_add(next), point_len);
                Product::new(rows, band, &mut products[point * product_stride..]).compute(simd);
            }
            for strip in self.strips(panels.len(), period) {
                for (tile, row) in first_rows(&strip) {
                    let (from, to) = (&products[tile * width..], &mut results[(row - strip.start) * width..]);
                    let (from, to) = ((from, product_stride), (to, dilation * width));
                    simd.run(Interpolation { transform, from, to, channels: width });
                }
                self.finish(simd, &panels, &strip, results);
            }
        }
    }
}
