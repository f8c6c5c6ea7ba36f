//! Banks of triangular filters that turn a spectrum into mel bands.

pub struct MelFilters {
    /// Each band's first bin, and its weights from there on.
    bands: Vec<(usize, Vec<f32>)>,
    bins: usize,
}

impl MelFilters {
    /// librosa's, from 0 to `highest` hertz: on Slaney's scale, and each of the same area.
    pub fn slaney(sample_rate: u32, points: usize, bands: usize, highest: f64) -> Self {
        // The scale is linear up to 1 kHz, which is 15 mels, and rises by 27 mels for each factor of 6.4 from there.
        let step = 6.4_f64.ln() / 27.0;
        let top = if highest < 1e3 { highest * 0.015 } else { 15.0 + (highest / 1e3).ln() / step };
        let hertz = |edge: usize| match top * edge as f64 / (bands + 1) as f64 {
            mel if mel < 15.0 => mel / 0.015,
            mel => 1e3 * ((mel - 15.0) * step).exp(),
        };
        Self::new(sample_rate, points, bands, |band, frequency| {
            let edges = [band, band + 1, band + 2].map(hertz);
            triangle(edges, frequency) * 2.0 / (edges[2] - edges[0])
        })
    }

    /// Kaldi's, from 20 Hz up: straight on its own scale, and each of height 1.
    pub fn kaldi(sample_rate: u32, points: usize, bands: usize) -> Self {
        let mel = |hertz: f64| 1127.0 * (hertz / 700.0).ln_1p();
        let (lowest, highest) = (mel(20.0), mel(f64::from(sample_rate) / 2.0));
        let place = |edge: usize| lowest + (highest - lowest) * edge as f64 / (bands + 1) as f64;
        Self::new(sample_rate, points, bands, |band, frequency| {
            triangle([band, band + 1, band + 2].map(place), mel(frequency))
        })
    }

    fn new(sample_rate: u32, points: usize, bands: usize, weight: impl Fn(usize, f64) -> f64) -> Self {
        let bins = points / 2 + 1;
        let band = |band| {
            let weights = (0..bins).map(|bin| weight(band, bin as f64 * f64::from(sample_rate) / points as f64) as f32);
            let first = weights.clone().position(|weight| weight > 0.0).unwrap_or(0);
            (first, weights.skip(first).take_while(|&weight| weight > 0.0).collect())
        };
        Self { bands: (0..bands).map(band).collect(), bins }
    }

    /// The bands of one frame.
    pub fn apply(&self, spectrum: &[f32]) -> impl Iterator<Item = f32> {
        let band =
            |(first, weights): &(usize, Vec<f32>)| spectrum.iter().skip(*first).zip(weights).map(|(a, b)| a * b).sum();
        self.bands.iter().map(band)
    }

    /// The weights of every bin, band by band.
    pub fn to_matrix(&self) -> Vec<f32> {
        let weight = |(first, weights): &(usize, Vec<f32>), bin: usize| weights.get(bin.wrapping_sub(*first)).copied();
        self.bands.iter().flat_map(|band| (0..self.bins).map(move |bin| weight(band, bin).unwrap_or(0.0))).collect()
    }
}

fn triangle([low, middle, high]: [f64; 3], at: f64) -> f64 {
    ((at - low) / (middle - low)).min((high - at) / (high - middle)).max(0.0)
}
