//! The network's input features: log power envelopes of the signal around a candidate, after
//! several filters.
//!
//! A click is short in both the forward and the backward prediction error, and has no decay. A drum
//! or a plosive decays slowly, and a glottal pulse repeats at the pitch period.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::predictor::{WARM_UP_LENGTH, filter_backward, filter_forward};
use crate::math::vector::{AlignedBuffer, LANES, Vector, log2};
use crate::repair::SILENT_POWER;

/// The number of newest samples, whose envelopes have a resolution of 8 samples.
pub const RECENT_LENGTH: usize = 24 * LANES;
/// The number of samples before those, at a resolution of 32. It exceeds a low voice's pitch
/// period.
pub const PAST_LENGTH: usize = 64 * LANES;
pub const DETECTION_TAP_COUNT: usize = LANES;
pub const FEATURE_COUNT: usize = 5 * RECENT_LENGTH / 8 + 3 * PAST_LENGTH / 32 + LANES;
/// The floor of a power relative to the candidate's peak (−40 dB).
const RELATIVE_POWER_FLOOR: f32 = 1e-4;
/// Scales log₂ power to a range of a few units.
const FEATURE_SCALE: f32 = 0.2;
/// Scales the click energy fraction of vinyl crackle to about 1.
const CLICK_ENERGY_SCALE: f32 = 300.0;

const DIFFERENCE_TAPS: [f32; 2] = [1.0, -1.0];
/// Passes the two octaves around 3 kHz.
const BAND_PASS_TAPS: [f32; 12] = [
    0.1, 0.2, 0.3, 0.3, 0.2, 0.1, -0.1, -0.2, -0.3, -0.3, -0.2, -0.1,
];

/// Long-term statistics of the signal and of its repairs.
#[derive(Clone, Copy, Default)]
pub struct SignalStatistics {
    /// The smoothed mean squares of the signal and of its prediction error.
    pub power: f32,
    pub error_power: f32,
    /// Leaky sums of the repairs, each weighted by its size relative to `power`, and of their
    /// energy.
    pub repair_count: f32,
    pub repaired_energy: f32,
    /// The leaky sum of the signal's energy, with the same decay.
    pub energy: f32,
}

impl SignalStatistics {
    /// The fraction of the last few seconds' energy that was removed as clicks.
    pub fn click_energy_fraction(&self) -> f32 {
        self.repaired_energy / (self.energy + self.repaired_energy + SILENT_POWER)
    }
}

/// `samples` holds `WARM_UP_LENGTH + PAST_LENGTH + RECENT_LENGTH` samples, followed by a vector of
/// zeros. `peak` is the candidate's error power.
#[simd]
pub fn extract_features<S: Simd>(
    simd: S,
    samples: &[f32],
    taps: &[f32; DETECTION_TAP_COUNT],
    (peak, statistics): (f32, SignalStatistics),
    features: &mut AlignedBuffer,
) {
    let (mut squares, mut output_index) = ([Vector::splat(simd, 0.0); PAST_LENGTH / LANES], 0);
    for envelope in 0..8 {
        let (start, len, segment_length) = if envelope < 5 {
            (WARM_UP_LENGTH + PAST_LENGTH, RECENT_LENGTH, 8)
        } else {
            (WARM_UP_LENGTH, PAST_LENGTH, 32)
        };
        let mut count = len / LANES;
        for (vector, square) in squares[..count].iter_mut().enumerate() {
            let index = start + vector * LANES;
            let filtered = match envelope % 5 {
                0 => filter_forward(simd, taps, samples, index),
                1 => filter_forward(simd, &DIFFERENCE_TAPS, samples, index),
                2 => filter_forward(simd, &[1.0], samples, index),
                3 => filter_forward(simd, &BAND_PASS_TAPS, samples, index),
                _ => filter_backward(simd, taps, samples, index),
            };
            *square = filtered * filtered;
        }
        while count > len / segment_length / LANES {
            count /= 2;
            for vector in 0..count {
                let (even, odd) = squares[2 * vector].deinterleave(squares[2 * vector + 1]);
                squares[vector] = (even + odd) * 0.5;
            }
        }
        for &power in &squares[..count] {
            features.store(output_index, power);
            output_index += 1;
        }
    }
    let mut summary = [peak; LANES];
    summary[..5].copy_from_slice(&[
        statistics.power,
        statistics.error_power,
        statistics.repaired_energy / RECENT_LENGTH as f32,
        (1.0 + statistics.repair_count) * peak,
        CLICK_ENERGY_SCALE * statistics.click_energy_fraction() * peak,
    ]);
    // The means of the first three envelopes before, around and after the candidate.
    let (recent_vectors, past_vectors) = (RECENT_LENGTH / 8 / LANES, PAST_LENGTH / 32 / LANES);
    for (envelope, means) in summary[5..].as_chunks_mut::<3>().0.iter_mut().enumerate() {
        let vectors = [
            5 * recent_vectors + (envelope + 1) * past_vectors - 1,
            envelope * recent_vectors,
            (envelope + 1) * recent_vectors - 1,
        ];
        for (mean, vector) in means.iter_mut().zip(vectors) {
            *mean = features.load(simd, vector).reduce_sum() / LANES as f32;
        }
    }
    features[FEATURE_COUNT - LANES..].copy_from_slice(&summary);
    for vector in features.vectors() {
        let relative = features
            .load(simd, vector)
            .mul_add(peak.recip(), RELATIVE_POWER_FLOOR);
        features.store(vector, log2(relative.min(1e8)) * FEATURE_SCALE);
    }
}
