//! Each bin's minimum power over a sliding window of 2.6 to 3.8 s, and the window's peak level.

use std::array;

use fearless_simd::prelude::*;

use crate::math::vector::{AlignedBuffer, Vector, exp2, splat};
use crate::neural::bands::AUDIBLE_BINS;

/// The sliding window is `BLOCK_COUNT` blocks of `BLOCK_STEPS` steps, of which the latest is
/// incomplete. A longer window keeps longer notes, and removes a new tone later.
const BLOCK_COUNT: usize = 3;
const BLOCK_STEPS: usize = 40;
/// The log₂ power of the blocks before the first step, so that no bin starts as persistent.
const LOG_SILENCE: f32 = -110.0;

pub struct Persistence {
    /// Each bin's minimum log₂ power in the window, and the same as linear power.
    pub log_minimum: AlignedBuffer,
    pub minimum: AlignedBuffer,
    block_minima: [AlignedBuffer; BLOCK_COUNT],
    block_peaks: [f32; BLOCK_COUNT],
    step_index: usize,
}

impl Persistence {
    pub fn new() -> Self {
        let make_silence = || AlignedBuffer::from_fn(AUDIBLE_BINS, |_| LOG_SILENCE);
        Self {
            log_minimum: make_silence(),
            minimum: AlignedBuffer::new(AUDIBLE_BINS),
            block_minima: array::from_fn(|_| make_silence()),
            block_peaks: [LOG_SILENCE; BLOCK_COUNT],
            step_index: 0,
        }
    }

    pub fn reset(&mut self) {
        for minima in &mut self.block_minima {
            minima.fill(LOG_SILENCE);
        }
        (self.block_peaks, self.step_index) = ([LOG_SILENCE; BLOCK_COUNT], 0);
    }

    /// `log_power` is each bin's smoothed log₂ power, and `log_total` the log₂ power of the whole step.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, log_power: &AlignedBuffer, log_total: f32) {
        let block_index = self.step_index / BLOCK_STEPS;
        if self.step_index.is_multiple_of(BLOCK_STEPS) {
            self.block_minima[block_index].fill(f32::MAX);
            self.block_peaks[block_index] = LOG_SILENCE;
        }
        self.step_index = (self.step_index + 1) % (BLOCK_COUNT * BLOCK_STEPS);
        self.block_peaks[block_index] = self.block_peaks[block_index].max(log_total);
        for vector in log_power.vectors() {
            let latest_minima = &mut self.block_minima[block_index];
            let mut minimum = latest_minima
                .load(simd, vector)
                .min(log_power.load(simd, vector));
            latest_minima.store(vector, minimum);
            for minima in &self.block_minima {
                minimum = minimum.min(minima.load(simd, vector));
            }
            self.log_minimum.store(vector, minimum);
            self.minimum.store(vector, exp2(minimum));
        }
    }

    /// 1 where `log_power` is within 3 dB of the bin's minimum, falling to 0 at 9 dB, and 0 above 20 kHz.
    #[inline(always)]
    pub fn compute_weight<S: Simd>(&self, log_power: Vector<S>, vector: usize) -> Vector<S> {
        if !self.log_minimum.vectors().contains(&vector) {
            return splat(log_power.simd, 0.0);
        }
        let distance = log_power - self.log_minimum.load(log_power.simd, vector);
        distance.mul_add(-0.5, 1.5).max(0.0).min(1.0)
    }

    /// The highest `log_total` in the window.
    pub fn log_peak(&self) -> f32 {
        self.block_peaks.into_iter().fold(f32::MIN, f32::max)
    }
}
