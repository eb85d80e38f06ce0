//! Compares the power of the input with that of the residual (input − predicted hum), after both
//! pass the residual's prediction-error filter. That filter removes most of a voice or a note at
//! any level.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, LANES, load_unaligned, splat};
use crate::repair::SILENT_POWER;

/// The filter has `ORDER` coefficients, padded to `TAP_COUNT`, and is fitted to `HISTORY_LENGTH` samples.
const ORDER: usize = 24;
const TAP_COUNT: usize = 2 * LANES;
const HISTORY_LENGTH: usize = 128;
/// The time between fits. Longer keeps an edit out of the filter for longer, and tracks speech less
/// closely.
const FIT_INTERVAL_SECONDS: f32 = 0.016;
/// The time constant of the whitened powers. Shorter reacts sooner, with more variance.
const POWER_SECONDS: f32 = 0.002;

/// The input, then the residual.
type SignalPair = [f32; 2];

pub struct Whitener {
    decimation: usize,
    block_fill: usize,
    /// The sums of the current block, plain and under a rising ramp, and the last block's under the ramp.
    /// Together they make a triangular decimation filter.
    sums: SignalPair,
    ramp_sums: SignalPair,
    previous_ramp_sums: SignalPair,
    /// Oldest first. Decimated samples are appended after `HISTORY_LENGTH` until the next fit.
    histories: [AlignedBuffer; 2],
    appended_count: usize,
    /// The number of appended samples that `powers` includes.
    filtered_count: usize,
    fit_interval: usize,
    /// The prediction-error filter, with the tap for the newest sample last.
    taps: AlignedBuffer,
    /// Forward and backward prediction errors, with a vector of zeros after them.
    errors: [AlignedBuffer; 2],
    power_smoothing: f32,
    powers: SignalPair,
}

impl Whitener {
    /// The input is decimated by the integer factor that comes closest to `decimated_rate`.
    pub fn new(sample_rate: f32, decimated_rate: f32) -> Self {
        let fit_interval = (FIT_INTERVAL_SECONDS * decimated_rate).round() as usize;
        Self {
            decimation: (sample_rate / decimated_rate).round() as usize,
            block_fill: 0,
            sums: [0.0; 2],
            ramp_sums: [0.0; 2],
            previous_ramp_sums: [0.0; 2],
            histories: [(); 2].map(|()| AlignedBuffer::new(HISTORY_LENGTH + fit_interval)),
            appended_count: 0,
            filtered_count: 0,
            fit_interval,
            taps: AlignedBuffer::new(TAP_COUNT),
            errors: [(); 2].map(|()| AlignedBuffer::new(HISTORY_LENGTH + LANES)),
            power_smoothing: (POWER_SECONDS * decimated_rate).recip(),
            powers: [SILENT_POWER; 2],
        }
    }

    pub fn reset(&mut self) {
        for history in &mut self.histories {
            history.fill(0.0);
        }
        self.taps.fill(0.0);
        (self.block_fill, self.appended_count, self.filtered_count) = (0, 0, 0);
        self.powers = [SILENT_POWER; 2];
        [self.sums, self.ramp_sums, self.previous_ramp_sums] = [[0.0; 2]; 3];
    }

    /// From −1, where subtracting the prediction removes all the power, to 1, where the input is
    /// silent and the residual is not.
    pub fn added_power_fraction(&self) -> f32 {
        let [input, residual] = self.powers;
        (residual - input) / (residual + input)
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, input: &[f32], prediction: &[f32]) {
        let step = (self.decimation as f32).recip();
        // Local copies stay in registers.
        let (mut sums, mut ramp_sums, mut block_fill) =
            (self.sums, self.ramp_sums, self.block_fill);
        for (&sample, &hum) in input.iter().zip(prediction) {
            let ramp = block_fill as i32 as f32 * step;
            for (index, value) in [sample, sample - hum].into_iter().enumerate() {
                sums[index] += value;
                ramp_sums[index] += value * ramp;
            }
            block_fill += 1;
            if block_fill == self.decimation {
                self.finish_block(simd, sums, ramp_sums);
                (sums, ramp_sums, block_fill) = ([0.0; 2], [0.0; 2], 0);
            }
        }
        (self.sums, self.ramp_sums, self.block_fill) = (sums, ramp_sums, block_fill);
        self.update_powers(simd);
    }

    /// Filters the decimated samples that were appended since the last call. A vector load just
    /// after a scalar store stalls, so this is not done for each sample as it is appended.
    #[inline(always)]
    fn update_powers<S: Simd>(&mut self, simd: S) {
        for end in HISTORY_LENGTH + self.filtered_count..HISTORY_LENGTH + self.appended_count {
            for (power, history) in self.powers.iter_mut().zip(&self.histories) {
                let filtered = dot(
                    simd,
                    &history[end + 1 - TAP_COUNT..][..TAP_COUNT],
                    &self.taps,
                );
                *power += self.power_smoothing * (filtered * filtered + SILENT_POWER - *power);
            }
        }
        self.filtered_count = self.appended_count;
    }

    #[inline(always)]
    fn finish_block<S: Simd>(&mut self, simd: S, sums: SignalPair, ramp_sums: SignalPair) {
        let newest = HISTORY_LENGTH + self.appended_count;
        for (index, history) in self.histories.iter_mut().enumerate() {
            history[newest] = self.previous_ramp_sums[index] + sums[index] - ramp_sums[index];
        }
        self.previous_ramp_sums = ramp_sums;
        self.appended_count += 1;
        if self.appended_count == self.fit_interval {
            self.update_powers(simd);
            (self.appended_count, self.filtered_count) = (0, 0);
            for history in &mut self.histories {
                history.copy_within(self.fit_interval.., 0);
            }
            self.fit_filter(simd);
        }
    }

    /// Burg's method. `backward[n]` pairs with `forward[n + 1]`, and each stage drops one pair.
    #[simd]
    fn fit_filter<S: Simd>(&mut self, simd: S) {
        let [forward, backward] = &mut self.errors;
        for errors in [&mut *forward, &mut *backward] {
            errors[..HISTORY_LENGTH].copy_from_slice(&self.histories[1][..HISTORY_LENGTH]);
        }
        let mut coefficients = [0.0; TAP_COUNT];
        coefficients[0] = 1.0;
        for order in 1..=ORDER {
            backward[HISTORY_LENGTH - order] = 0.0;
            let (forward_errors, backward_errors) =
                (&forward[1..=HISTORY_LENGTH], &backward[..HISTORY_LENGTH]);
            let energy = dot(simd, forward_errors, forward_errors)
                + dot(simd, backward_errors, backward_errors);
            let reflection =
                -2.0 * dot(simd, forward_errors, backward_errors) / (energy + SILENT_POWER);
            for vector in 0..HISTORY_LENGTH / LANES {
                let forward_errors = load_unaligned(simd, forward, vector * LANES + 1);
                let backward_errors = backward.load(simd, vector);
                forward.store(vector, backward_errors.mul_add(reflection, forward_errors));
                backward.store(vector, forward_errors.mul_add(reflection, backward_errors));
            }
            let previous = coefficients;
            for lag in 1..=order {
                coefficients[lag] += reflection * previous[order - lag];
            }
        }
        coefficients.reverse();
        self.taps.copy_from_slice(&coefficients);
    }
}

/// The lengths are equal, and a multiple of `LANES`.
#[inline(always)]
fn dot<S: Simd>(simd: S, first: &[f32], second: &[f32]) -> f32 {
    let mut sum = splat(simd, 0.0);
    for index in (0..first.len()).step_by(LANES) {
        sum = load_unaligned(simd, first, index).mul_add(load_unaligned(simd, second, index), sum);
    }
    sum.reduce_sum()
}
