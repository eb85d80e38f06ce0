//! The DCT-I, which is the spectrum of an even-symmetric sequence, by a real FFT of half its length.
//!
//! Of `N + 1` values `f`, the FFT takes `f[j] + f[N−j] − 2·sin(πj/N)·(f[j] − f[N−j])`. Its real parts
//! are then the even coefficients, and its imaginary parts the differences between successive odd ones.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::fft::{Fft, Spectrum};
use super::vector::{AlignedBuffer, LANES, PrefixSum, splat};

pub struct CosineTransform {
    fft: Fft,
    spectrum: Spectrum,
    sines: AlignedBuffer,
    cosines: AlignedBuffer,
    prefix_sum: PrefixSum,
}

impl CosineTransform {
    pub fn new(size: usize) -> Self {
        debug_assert!(size.is_multiple_of(2 * LANES));
        let compute_angle = |index| PI * index as f32 / size as f32;
        Self {
            fft: Fft::new(size),
            spectrum: Spectrum::new(size / 2 + 1),
            sines: AlignedBuffer::from_fn(size, |index| -2.0 * compute_angle(index).sin()),
            cosines: AlignedBuffer::from_fn(size, |index| compute_angle(index).cos()),
            prefix_sum: PrefixSum::new(1.0),
        }
    }

    /// Writes `N` coefficients, times `scale`, of `N` values from `input` and `last` after them.
    #[simd]
    pub fn apply<S: Simd>(
        &mut self,
        simd: S,
        (input, last): (&AlignedBuffer, f32),
        scale: f32,
        output: &mut AlignedBuffer,
    ) {
        let vectors = self.sines.vectors();
        let (mut next_vector, mut first_odd) = (splat(simd, last), splat(simd, 0.0));
        for (vector, opposite) in vectors.clone().zip(vectors.clone().rev()) {
            let (values, opposite) = (input.load(simd, vector), input.load(simd, opposite));
            let mirrored = opposite.slide::<1>(next_vector).reverse();
            let (sum, difference) = (values + mirrored, values - mirrored);
            let folded = difference.mul_add(self.sines.load(simd, vector), sum);
            self.fft.samples.store(vector, folded * scale);
            first_odd = difference.mul_add(self.cosines.load(simd, vector), first_odd);
            next_vector = opposite;
        }
        self.fft.forward(&mut self.spectrum);
        let mut previous_odd = first_odd.reduce_sum() * scale;
        for vector in 0..vectors.end / 2 {
            let bins = self.spectrum.load(simd, vector);
            let cumulative_difference = self.prefix_sum.apply(bins.im);
            let (low, high) = bins.re.interleave(-cumulative_difference + previous_odd);
            output.store(2 * vector, low);
            output.store(2 * vector + 1, high);
            previous_odd -= cumulative_difference[LANES - 1];
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_transform_matches_the_dct_definition() {
        const SIZE: usize = 256;
        let mut rng = fastrand::Rng::with_seed(1);
        let (input, last) = (AlignedBuffer::from_fn(SIZE, |_| 30.0 * rng.f32()), 7.0);
        let (mut transform, mut output) = (CosineTransform::new(SIZE), AlignedBuffer::new(SIZE));
        dispatch!(Level::new(), simd => transform.apply(simd, (&input, last), 0.01, &mut output));
        let sequence: Vec<f32> = [&input[..], &[last]].concat();
        for (index, &actual) in output.iter().enumerate() {
            let compute_term = |position: usize| {
                let angle = std::f64::consts::PI * (position * index) as f64 / SIZE as f64;
                f64::from(sequence[position.min(2 * SIZE - position)]) * angle.cos()
            };
            let expected = 0.01 * (0..2 * SIZE).map(compute_term).sum::<f64>();
            assert!((f64::from(actual) - expected).abs() < 1e-4, "{index}");
        }
    }
}
