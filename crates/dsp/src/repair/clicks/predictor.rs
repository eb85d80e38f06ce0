//! Linear prediction by Burg's method, with a weight for each block of `LANES` samples.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, LANES, Vector, load_unaligned, splat};
use crate::repair::SILENT_POWER;

/// The number of samples before a fit's first block. It bounds the predictor's order.
pub const WARM_UP_LENGTH: usize = 2 * LANES;
/// The white noise that regularises a fit, relative to the signal's power (−34 dB). Higher limits
/// the filter's gain in empty bands, and whitens less.
const WHITE_NOISE_CORRECTION: f32 = 4e-4;

/// `taps` is the prediction-error filter: 1, followed by the negated predictor coefficients.
pub struct LinearPredictor<const TAP_COUNT: usize> {
    pub taps: [f32; TAP_COUNT],
    /// The lattice's errors, after one vector of zeros. `backward` is delayed by one sample, so each
    /// stage combines equal indices.
    forward: AlignedBuffer,
    backward: AlignedBuffer,
}

impl<const TAP_COUNT: usize> LinearPredictor<TAP_COUNT> {
    pub fn new(max_block_count: usize) -> Self {
        const { assert!(TAP_COUNT <= WARM_UP_LENGTH && TAP_COUNT.is_multiple_of(LANES)) };
        let errors = AlignedBuffer::new(LANES + WARM_UP_LENGTH + max_block_count * LANES);
        Self {
            taps: Self::make_identity_filter(),
            forward: errors.clone(),
            backward: errors,
        }
    }

    pub fn reset(&mut self) {
        self.taps = Self::make_identity_filter();
    }

    fn make_identity_filter() -> [f32; TAP_COUNT] {
        std::array::from_fn(|tap| f32::from(tap == 0))
    }

    /// `samples` holds `WARM_UP_LENGTH` samples, followed by one block for each of `weights`.
    #[simd]
    pub fn fit<S: Simd>(&mut self, simd: S, samples: &[f32], weights: &[f32]) {
        let end = LANES + samples.len();
        self.forward[LANES..end].copy_from_slice(samples);
        self.backward[LANES..end].copy_from_slice(samples);
        let (mut taps, mut reflection, mut noise_energy) = (Self::make_identity_filter(), 0.0, 0.0);
        for order in 1..TAP_COUNT {
            let mut reversed_taps = [0.0; TAP_COUNT];
            for (reversed_tap, tap) in reversed_taps.iter_mut().zip(taps[..=order].iter().rev()) {
                *reversed_tap = *tap;
            }
            // The correlation and the energy that white noise of unit energy would give.
            let (noise_correlation, noise_gain) =
                (dot(simd, &taps, &reversed_taps), dot(simd, &taps, &taps));
            let (correlation, energy) = self.apply_stage(simd, reflection, weights);
            if order == 1 {
                noise_energy = WHITE_NOISE_CORRECTION * energy + SILENT_POWER;
            }
            reflection = -(correlation + noise_energy * noise_correlation)
                / (energy + noise_energy * noise_gain);
            for (tap, reversed_tap) in taps.iter_mut().zip(reversed_taps) {
                *tap += reflection * reversed_tap;
            }
        }
        self.taps = taps;
    }

    /// Applies one lattice stage. Returns the weighted correlation and mean energy of the resulting
    /// forward and backward errors, which determine the next reflection coefficient.
    #[inline(always)]
    fn apply_stage<S: Simd>(&mut self, simd: S, reflection: f32, weights: &[f32]) -> (f32, f32) {
        let end = LANES + WARM_UP_LENGTH + weights.len() * LANES;
        let (forward, backward) = (&mut self.forward[..end], &mut self.backward[..end]);
        let [mut sum_energy, mut difference_energy] = [splat(simd, 0.0); 2];
        // Newest first, because each block reads the last error of the block before it.
        for (block, &weight) in weights.iter().enumerate().rev() {
            let start = LANES + WARM_UP_LENGTH + block * LANES;
            let (forward_error, backward_error) =
                update_errors(simd, forward, backward, start, reflection);
            let (sum, difference) = (
                forward_error + backward_error,
                forward_error - backward_error,
            );
            sum_energy = (sum * sum).mul_add(weight, sum_energy);
            difference_energy = (difference * difference).mul_add(weight, difference_energy);
        }
        for block in (1..=WARM_UP_LENGTH / LANES).rev() {
            update_errors(simd, forward, backward, block * LANES, reflection);
        }
        // `(f ± b)² = f² + b² ± 2fb` takes fewer multiplications than the three products.
        (
            0.25 * (sum_energy - difference_energy).reduce_sum(),
            0.25 * (sum_energy + difference_energy).reduce_sum(),
        )
    }
}

/// Applies a lattice stage in place to the `LANES` errors from `start`, and returns the results.
#[inline(always)]
fn update_errors<S: Simd>(
    simd: S,
    forward: &mut [f32],
    backward: &mut [f32],
    start: usize,
    reflection: f32,
) -> (Vector<S>, Vector<S>) {
    let forward = &mut forward[start - 1..start + LANES];
    let backward = &mut backward[start - 1..start + LANES];
    let forward_error =
        load_unaligned(simd, backward, 1).mul_add(reflection, load_unaligned(simd, forward, 1));
    let backward_error =
        load_unaligned(simd, forward, 0).mul_add(reflection, load_unaligned(simd, backward, 0));
    forward_error.store_slice(&mut forward[1..]);
    backward_error.store_slice(&mut backward[1..]);
    (forward_error, backward_error)
}

/// Returns the FIR filter's output for the `LANES` samples from `start`.
#[inline(always)]
pub fn filter_forward<S: Simd, const TAP_COUNT: usize>(
    simd: S,
    taps: &[f32; TAP_COUNT],
    samples: &[f32],
    start: usize,
) -> Vector<S> {
    let samples = &samples[start + 1 - TAP_COUNT..][..TAP_COUNT - 1 + LANES];
    let mut sums = [splat(simd, 0.0); 2];
    for (lag, &tap) in taps.iter().enumerate() {
        sums = [
            sums[1],
            load_unaligned(simd, samples, TAP_COUNT - 1 - lag).mul_add(tap, sums[0]),
        ];
    }
    sums[0] + sums[1]
}

/// As [`filter_forward`], with the time-reversed filter.
#[inline(always)]
pub fn filter_backward<S: Simd, const TAP_COUNT: usize>(
    simd: S,
    taps: &[f32; TAP_COUNT],
    samples: &[f32],
    start: usize,
) -> Vector<S> {
    let mut reversed = *taps;
    reversed.reverse();
    filter_forward(simd, &reversed, samples, start + TAP_COUNT - 1)
}

/// The dot product over the whole vectors of `first`.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, first: &[f32], second: &[f32]) -> f32 {
    let mut sum = splat(simd, 0.0);
    for (first, second) in first.as_chunks().0.iter().zip(second.as_chunks().0) {
        sum =
            Vector::load_array_ref(simd, first).mul_add(Vector::load_array_ref(simd, second), sum);
    }
    sum.reduce_sum()
}
