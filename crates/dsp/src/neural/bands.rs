//! Pools STFT bins into the bands that the networks read.

use fearless_simd::prelude::*;

use crate::math::vector::{LANES, Vector, splat};

/// Windows last nearly 32 ms at every rate, so this many bins always reach about 20 kHz.
pub const AUDIBLE_BINS: usize = 640;

/// Declares `BANDS`, `EDGES` and `pool` for runs of bands, given as `band count * width in bins`.
macro_rules! bands {
    ($($count:literal * $width:literal),*) => {
        pub const BANDS: usize = 0 $(+ $count)*;

        /// The first bin of each band, and the end of the last.
        pub const EDGES: [usize; BANDS + 1] = $crate::neural::bands::compute_edges(&[$(($count, $width)),*]);

        /// Writes each band's mean of `bins`.
        #[inline(always)]
        pub fn pool<S: fearless_simd::Simd>(simd: S, bins: &[f32], means: &mut [f32]) {
            let mut band = 0;
            $(
                let run = band..band + $count;
                band = run.end;
                $crate::neural::bands::pool_run::<S, $width>(simd, &bins[EDGES[run.start]..], &mut means[run]);
            )*
            debug_assert_eq!(band, BANDS);
        }
    };
}
pub(crate) use bands;

pub const fn compute_edges<const N: usize>(runs: &[(usize, usize)]) -> [usize; N] {
    let (mut edges, mut band, mut run) = ([0; N], 0, 0);
    while run < runs.len() {
        let end = band + runs[run].0;
        while band < end {
            edges[band + 1] = edges[band] + runs[run].1;
            band += 1;
        }
        run += 1;
    }
    assert!(edges[N - 1] == AUDIBLE_BINS);
    edges
}

/// The width is a constant so that each sum unrolls.
#[inline(always)]
pub fn pool_run<S: Simd, const WIDTH: usize>(simd: S, bins: &[f32], means: &mut [f32]) {
    for (mean, band_bins) in means.iter_mut().zip(bins.as_chunks::<WIDTH>().0) {
        let (vectors, remainder) = band_bins.as_chunks::<LANES>();
        let mut sum: f32 = remainder.iter().sum();
        if !vectors.is_empty() {
            let mut lane_sums = splat(simd, 0.0);
            for vector in vectors {
                lane_sums += Vector::load_array_ref(simd, vector);
            }
            sum += lane_sums.reduce_sum();
        }
        *mean = sum * (1.0 / WIDTH as f32);
    }
}
