//! The VAD's background spectrum, by minimum statistics (Martin 2001).
//!
//! The noise estimate excludes possible programme, such as a crowd or music behind a voice, so with it
//! alone the VAD would classify these as speech. A minimum over neighbouring bins removes partials
//! first, so that a sustained note never enters the background.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, LANES, db_to_power, load_unaligned};
use crate::spectrum::framing::{Framing, SPEECH_BINS};

/// The time constant of the power average. Longer lowers the variance, and fills short pauses.
const SMOOTHING_SECONDS: f32 = 0.075;
/// The minimum starts from the mean of this many frames, because a single periodogram has deep
/// nulls.
const WARMUP_FRAME_COUNT: u8 = 14;
/// Higher tracks a rising background sooner, and absorbs more of a long phrase.
const RISE_DB_PER_SECOND: f32 = 5.0;
/// The width in bins of the minimum over frequency, which exceeds that of a partial.
const NEIGHBOURHOOD_BINS: usize = 5;
/// The power ratio of the mean to the minimum. Higher misses weak speech; lower gives false alarms
/// in a crowd.
const BIAS_COMPENSATION: f32 = 3.4;
/// -60 dB. The estimate is at least this fraction of the current minimum, or it would take minutes
/// to recover from a fade.
const MIN_RATIO: f32 = 1e-6;

pub struct MinimumStatisticsEstimator {
    power: AlignedBuffer,
    /// Padded with one vector at each end.
    smoothed: AlignedBuffer,
    frame_count: u8,
    smoothing: f32,
    rise_per_frame: f32,
}

impl MinimumStatisticsEstimator {
    pub fn new(framing: &Framing) -> Self {
        Self {
            power: AlignedBuffer::new(SPEECH_BINS),
            smoothed: AlignedBuffer::from_fn(SPEECH_BINS + 2 * LANES, |_| f32::MAX),
            frame_count: 0,
            smoothing: framing.smoothing_coefficient(SMOOTHING_SECONDS),
            rise_per_frame: db_to_power(RISE_DB_PER_SECOND * framing.hop_seconds()),
        }
    }

    pub fn power(&self) -> &AlignedBuffer {
        &self.power
    }

    pub fn reset(&mut self) {
        self.power.fill(0.0);
        self.frame_count = 0;
    }

    /// Updates the estimate with a frame whose power is `snr` times `noise`.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, snr: &AlignedBuffer, noise: &AlignedBuffer) {
        self.frame_count = self.frame_count.saturating_add(1);
        let smoothing = self.smoothing.max(1.0 / f32::from(self.frame_count));
        for vector in self.power.vectors() {
            let power = snr.load(simd, vector) * noise.load(simd, vector);
            let decayed = self.smoothed.load(simd, vector + 1) * (1.0 - smoothing);
            self.smoothed
                .store(vector + 1, power.mul_add(smoothing, decayed));
        }
        for vector in self.power.vectors() {
            let first = (vector + 1) * LANES - NEIGHBOURHOOD_BINS / 2;
            let mut minimum = load_unaligned(simd, &self.smoothed, first);
            for neighbour in 1..NEIGHBOURHOOD_BINS {
                minimum = minimum.min(load_unaligned(simd, &self.smoothed, first + neighbour));
            }
            let compensated = minimum * BIAS_COMPENSATION;
            let upper_bound = if self.frame_count > WARMUP_FRAME_COUNT {
                self.power.load(simd, vector) * self.rise_per_frame
            } else {
                compensated
            };
            self.power.store(
                vector,
                upper_bound.min(compensated).max(compensated * MIN_RATIO),
            );
        }
    }
}
