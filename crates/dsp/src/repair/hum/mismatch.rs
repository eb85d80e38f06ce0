//! Detects that subtracting the predicted hum adds power, as it does after an edit, and estimates
//! when that began. It is a one-sided CUSUM test, with a typical delay of 10 to 30 ms.

use fearless_simd::prelude::*;

use super::whitening::Whitener;
use crate::repair::SILENT_POWER;

/// The update rate of the decision.
const BLOCK_RATE_HZ: f32 = 2000.0;
/// The lower rate resolves a voice's harmonics from a plain hum's, and the higher covers a buzz.
const WHITENER_RATES_HZ: [f32; 2] = [2000.0, 8000.0];
/// The CUSUM of the added power fractions at which the prediction mismatches. Lower reacts sooner,
/// and interrupts the subtraction more often by chance.
const CUSUM_THRESHOLD: f32 = 12.0;
/// The CUSUM's upper limit. Higher needs more evidence of a match before the subtraction resumes.
const MAX_CUSUM: f32 = 21.0;
/// The blocks by which an edit may precede the CUSUM's rise from 0. More restores hum from before
/// the edit, and fewer leaves more of the added hum.
const CHANGE_POINT_MARGIN: u16 = 4;
/// The CUSUM's drift, as a multiple of the RMS of the recent positive fractions. Lower detects more
/// edits under music, and raises more alarms when its partials beat with the hum.
const DRIFT_FACTOR: f32 = 3.0;
/// The smoothing coefficient per block of that mean square (0.25 s).
const DRIFT_SMOOTHING: f32 = 0.002;
/// The age of the RMS that sets the drift (48 ms). It exceeds the detection delay, so that an edit
/// does not raise the drift that it is tested against.
const DRIFT_DELAY_BLOCKS: usize = 96;
/// The hum is absent when the input stays below this fraction of the prediction's power for
/// `ABSENT_BLOCK_COUNT` blocks.
const ABSENT_POWER_RATIO: f32 = 0.01;
const ABSENT_BLOCK_COUNT: u16 = 8;

pub struct MismatchDetector {
    whiteners: [Whitener; 2],
    block_size: usize,
    block_fill: usize,
    state: State,
}

struct State {
    /// The block's energy of the input minus `ABSENT_POWER_RATIO` times that of the prediction.
    excess_energy: f32,
    absent_count: u16,
    /// The mean square of the positive fractions, and a ring buffer of its past values.
    null_power: f32,
    null_power_history: [f32; DRIFT_DELAY_BLOCKS],
    ring_index: usize,
    cusum: f32,
    /// The blocks since `cusum` was last 0.
    rise_count: u16,
    is_mismatched: bool,
}

const INITIAL_STATE: State = State {
    excess_energy: 0.0,
    absent_count: 0,
    null_power: 0.0,
    null_power_history: [0.0; DRIFT_DELAY_BLOCKS],
    ring_index: 0,
    cusum: 0.0,
    rise_count: 0,
    is_mismatched: false,
};

impl MismatchDetector {
    pub fn new(sample_rate: f32) -> Self {
        Self {
            whiteners: WHITENER_RATES_HZ.map(|rate| Whitener::new(sample_rate, rate)),
            block_size: (sample_rate / BLOCK_RATE_HZ).round() as usize,
            block_fill: 0,
            state: INITIAL_STATE,
        }
    }

    pub fn reset(&mut self) {
        self.whiteners.iter_mut().for_each(Whitener::reset);
        (self.block_fill, self.state) = (0, INITIAL_STATE);
    }

    pub fn is_mismatched(&self) -> bool {
        self.state.is_mismatched
    }

    /// The estimated number of samples since the edit that caused the mismatch.
    pub fn change_point_age(&self) -> usize {
        let block_count = if self.state.absent_count >= ABSENT_BLOCK_COUNT {
            // The input's level locates the start of a gap to within one block.
            self.state.absent_count.saturating_add(1)
        } else {
            self.state.rise_count.saturating_add(CHANGE_POINT_MARGIN)
        };
        usize::from(block_count) * self.block_size
    }

    /// The number of samples until the next decision, which is the longest input of [`Self::push`].
    pub fn remaining_count(&self) -> usize {
        self.block_size - self.block_fill
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, input: &[f32], prediction: &[f32]) {
        for whitener in &mut self.whiteners {
            whitener.push(simd, input, prediction);
        }
        for (sample, hum) in input.iter().zip(prediction) {
            self.state.excess_energy += sample * sample - ABSENT_POWER_RATIO * hum * hum;
        }
        self.block_fill += input.len();
        if self.block_fill == self.block_size {
            self.block_fill = 0;
            let fractions = self.whiteners.iter().map(Whitener::added_power_fraction);
            self.state.update(fractions.sum());
        }
    }
}

impl State {
    fn update(&mut self, added_fraction: f32) {
        let mut drift = 0.0;
        if !self.is_mismatched {
            let power = added_fraction.max(0.0).powi(2) + SILENT_POWER;
            self.null_power += DRIFT_SMOOTHING * (power - self.null_power);
            drift = DRIFT_FACTOR * self.null_power_history[self.ring_index].sqrt();
            self.null_power_history[self.ring_index] = self.null_power;
            self.ring_index = (self.ring_index + 1) % DRIFT_DELAY_BLOCKS;
        }
        self.cusum = (self.cusum + added_fraction - drift).clamp(0.0, MAX_CUSUM);

        self.absent_count = match std::mem::take(&mut self.excess_energy) < 0.0 {
            true => self.absent_count.saturating_add(1),
            false => 0,
        };
        if self.absent_count >= ABSENT_BLOCK_COUNT {
            self.cusum = MAX_CUSUM;
        }
        self.rise_count = if self.cusum > 0.0 {
            self.rise_count.saturating_add(1)
        } else {
            0
        };
        self.is_mismatched = self.cusum > CUSUM_THRESHOLD || self.is_mismatched && self.cusum > 0.0;
    }
}
