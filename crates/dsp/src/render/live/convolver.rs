//! Direct convolution with a cross-fade from each filter to the next.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::onset_limiter::{OnsetBand, OnsetLimiter};
use crate::math::vector::{AlignedBuffer, LANES, lane_indices, lerp};
use crate::spectrum::framing::Framing;
use crate::spectrum::ring::Cursor;

/// The inner loop takes this many taps, a vector apart, so that they share sample loads.
const TAP_GROUP_SIZE: usize = 6;
/// The number of output vectors that the inner loop accumulates.
const TILE_VECTORS: usize = 4;

/// The cross-fade as a fraction of a hop. Shorter responds to onsets sooner, and adds modulation
/// distortion.
const FADE_FRACTION: f32 = 0.3;

/// The filter's length as a fraction of the window. Longer resolves harmonics better, at more CPU cost.
const LENGTH_FRACTION: f32 = 0.185;

pub fn compute_tap_count(framing: &Framing) -> usize {
    ((framing.window_samples as f32 * LENGTH_FRACTION) as usize).next_multiple_of(2 * LANES)
}

/// One channel's filter, and a linear buffer of its recent input.
pub struct Convolver {
    /// The filter that is fading in and the one before it, in reverse order.
    taps: AlignedBuffer,
    previous_taps: AlignedBuffer,
    /// One filter length of past input, followed by the current hop.
    input: AlignedBuffer,
    /// The current hop filtered by each of the two filters, and their cross-fade.
    current_output: AlignedBuffer,
    previous_output: AlignedBuffer,
    removed: AlignedBuffer,
    limiter: OnsetLimiter,
    hop_samples: usize,
    fade_samples: usize,
}

impl Convolver {
    pub fn new(framing: &Framing) -> Self {
        let padded_tap_count = compute_tap_count(framing).next_multiple_of(TAP_GROUP_SIZE * LANES);
        // The last tile may extend past the hop.
        let allocate_hop = || AlignedBuffer::new(framing.hop_samples + TILE_VECTORS * LANES);
        Self {
            taps: AlignedBuffer::new(padded_tap_count),
            previous_taps: AlignedBuffer::new(padded_tap_count),
            input: AlignedBuffer::new(padded_tap_count + allocate_hop().len()),
            current_output: allocate_hop(),
            previous_output: allocate_hop(),
            removed: allocate_hop(),
            limiter: OnsetLimiter::new(framing),
            hop_samples: framing.hop_samples,
            fade_samples: (framing.hop_samples as f32 * FADE_FRACTION) as usize,
        }
    }

    pub fn reset(&mut self) {
        for values in [&mut self.taps, &mut self.previous_taps, &mut self.input] {
            values.fill(0.0);
        }
        self.limiter.reset();
    }

    /// Starts a cross-fade to `taps`, and copies the history from the input's ring. Call between hops.
    /// `power_and_removal` and `onset_band` are for [`OnsetLimiter::start_hop`].
    #[simd]
    pub fn set_taps<S: Simd>(
        &mut self,
        simd: S,
        taps: &AlignedBuffer,
        power_and_removal: [&AlignedBuffer; 2],
        onset_band: OnsetBand,
        (ring, cursor): (&[f32], &Cursor),
    ) {
        self.limiter.start_hop(simd, power_and_removal, onset_band);
        std::mem::swap(&mut self.taps, &mut self.previous_taps);
        for (reversed_vector, vector) in self.taps.vectors().rev().zip(taps.vectors()) {
            self.taps
                .store(reversed_vector, taps.load(simd, vector).reverse());
        }
        for (age, segment) in self.input[..self.taps.len()]
            .rchunks_mut(self.hop_samples)
            .enumerate()
        {
            segment.copy_from_slice(
                &ring[cursor.past_hop_range(age + 1)][self.hop_samples - segment.len()..],
            );
        }
    }

    /// Filters the samples that start `offset` into the hop.
    #[simd]
    pub fn filter_samples<S: Simd>(
        &mut self,
        simd: S,
        offset: usize,
        input: &[f32],
        output: &mut [f32],
    ) {
        let end = offset + input.len();
        self.input[self.taps.len()..][offset..end].copy_from_slice(input);
        let (samples, fade_end) = (&self.input[1..], self.fade_samples.next_multiple_of(LANES));
        convolve(
            simd,
            &self.taps,
            samples,
            offset..end,
            &mut self.current_output,
        );
        let fading = offset..end.min(fade_end);
        convolve(
            simd,
            &self.previous_taps,
            samples,
            fading,
            &mut self.previous_output,
        );

        let fade_step = 1.0 / self.fade_samples as f32;
        for vector in offset / LANES..end.div_ceil(LANES) {
            let mut removed = self.current_output.load(simd, vector);
            if vector * LANES < fade_end {
                let fade_fraction = ((lane_indices(simd, vector) + 1.0) * fade_step).min(1.0);
                removed = lerp(
                    self.previous_output.load(simd, vector),
                    removed,
                    fade_fraction,
                );
            }
            self.removed.store(vector, removed);
        }
        self.limiter.limit(simd, &self.removed, offset..end, output);
    }
}

/// `output[n] = Σ taps[j]·samples[n + j]` for `n` in `range`, and for some past its end.
#[simd]
fn convolve<S: Simd>(
    simd: S,
    taps: &[f32],
    samples: &[f32],
    range: Range<usize>,
    output: &mut [f32],
) {
    let step = TILE_VECTORS * S::f32s::LEN;
    for index in range.clone().step_by(step) {
        if range.end - index > step / 2 {
            convolve_tile::<S, TILE_VECTORS>(simd, taps, &samples[index..], &mut output[index..]);
        } else {
            convolve_tile::<S, { TILE_VECTORS / 2 }>(
                simd,
                taps,
                &samples[index..],
                &mut output[index..],
            );
        }
    }
}

/// `N` vectors of output. Each sample is summed in the same order, whatever its position in a tile.
#[inline(always)]
fn convolve_tile<S: Simd, const N: usize>(
    simd: S,
    taps: &[f32],
    samples: &[f32],
    output: &mut [f32],
) {
    let width = S::f32s::LEN;
    let [mut even, mut odd] = [[S::f32s::splat(simd, 0.0); N]; 2];
    for (group, taps) in taps.chunks_exact(TAP_GROUP_SIZE * width).enumerate() {
        let samples = &samples[group * TAP_GROUP_SIZE * width..][..(N + TAP_GROUP_SIZE) * width];
        for phase in 0..width {
            for tap in 0..TAP_GROUP_SIZE {
                let sums = if tap % 2 == 0 { &mut even } else { &mut odd };
                for (vector, sum) in sums.iter_mut().enumerate() {
                    let samples = &samples[(vector + tap) * width + phase..][..width];
                    *sum =
                        S::f32s::from_slice(simd, samples).mul_add(taps[tap * width + phase], *sum);
                }
            }
        }
    }
    for (vector, (even, odd)) in even.into_iter().zip(odd).enumerate() {
        (even + odd).store_slice(&mut output[vector * width..][..width]);
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::InstructionSet::{Avx2, Baseline, Widest};

    #[test]
    fn convolve_tiled_convolution_matches_the_direct_sum() {
        let mut rng = fastrand::Rng::with_seed(1);
        let [taps, samples] =
            [192, 400].map(|len| AlignedBuffer::from_fn(len, |_| rng.f32() - 0.5));
        for set in [Widest, Avx2, Baseline] {
            let mut output = [0.0; 200];
            dispatch!(set.level(), simd => convolve(simd, &taps, &samples, 3..88, &mut output));
            for index in 3..88 {
                let sum: f32 = taps.iter().zip(&samples[index..]).map(|(a, b)| a * b).sum();
                assert!((output[index] - sum).abs() < 1e-5, "{set:?} at {index}");
            }
        }
    }
}
