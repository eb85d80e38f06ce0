//! Dropout detection, and the lag search of the long-term predictor that fills a dropout.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::predictor::dot;
use super::solver::SEGMENT_LENGTH;
use crate::math::vector::LANES;
use crate::repair::SILENT_POWER;

/// A sample is near-silent below this fraction of the local power (−40 dB). Higher detects dropouts
/// in more noise, and more natural pauses.
const SILENCE_POWER_RATIO: f32 = 1e-4;
/// In samples: 2 ms at the highest internal rate.
pub const MAX_DROPOUT_LENGTH: usize = 7 * LANES;
/// In samples (5 to 20 ms). It contains a multiple of the period of any pitch above 50 Hz.
pub const LAG_RANGE: Range<usize> = 240..961;
/// The number of samples that are correlated on each side of a gap.
const MATCH_LENGTH: usize = 6 * LANES;

#[inline(always)]
pub fn is_near_silent(samples: &[f32], power: f32) -> bool {
    let limit = SILENCE_POWER_RATIO * power;
    samples
        .iter()
        .fold(true, |all, sample| all & (sample * sample < limit))
}

/// Returns the dropout that contains the segment at `segment_start`, if the signal resumes within
/// `MAX_DROPOUT_LENGTH`.
#[inline(always)]
pub fn find_dropout<S: Simd>(
    simd: S,
    samples: &[f32],
    segment_start: usize,
) -> Option<Range<usize>> {
    let compute_power = |offset: usize| {
        dot(simd, &samples[offset..][..MATCH_LENGTH], &samples[offset..]) / MATCH_LENGTH as f32
    };
    let local_power = compute_power(segment_start - SEGMENT_LENGTH - MATCH_LENGTH)
        .min(compute_power(segment_start + MAX_DROPOUT_LENGTH));
    let has_signal = |index: &usize| !is_near_silent(&samples[*index..=*index], local_power);
    let start = (segment_start - SEGMENT_LENGTH..segment_start).rfind(has_signal)? + 1;
    let end = (segment_start..=start + MAX_DROPOUT_LENGTH).find(has_signal)?;
    // A pulse wave has a near-silent segment in every period.
    let mut past = samples[start - LAG_RANGE.end..start].chunks_exact(SEGMENT_LENGTH);
    (end >= segment_start + SEGMENT_LENGTH
        && !past.any(|segment| is_near_silent(segment, local_power)))
    .then_some(start..end)
}

/// Returns the lag and the gain that best predict both sides of `gap`, by normalised
/// cross-correlation. The gain is scaled by the explained fraction of their energy, because the
/// best of many lags overfits.
#[inline(always)]
pub fn find_best_lag<S: Simd>(simd: S, samples: &[f32], gap: &Range<usize>) -> (usize, f32) {
    let (mut best, mut best_explained_energy) = ((LAG_RANGE.start, 0.0), 0.0);
    for lag in LAG_RANGE {
        let (mut correlation, mut energy) = (0.0, SILENT_POWER);
        for offset in [gap.start - MATCH_LENGTH, gap.end] {
            let past = &samples[offset - lag..][..MATCH_LENGTH];
            correlation += dot(simd, past, &samples[offset..]);
            energy += dot(simd, past, past);
        }
        let gain = (correlation / energy).min(2.0);
        if gain * correlation.abs() > best_explained_energy {
            (best, best_explained_energy) = ((lag, gain), gain * correlation);
        }
    }
    let sides =
        [gap.start - MATCH_LENGTH, gap.end].map(|offset| &samples[offset..][..MATCH_LENGTH]);
    let energy = dot(simd, sides[0], sides[0]) + dot(simd, sides[1], sides[1]) + SILENT_POWER;
    (best.0, best.1 * best_explained_energy / energy)
}
