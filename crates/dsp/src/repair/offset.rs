//! Removes a DC offset from the analysed signal, where time-varying gains would modulate it into
//! noise.
//!
//! The estimate is the recursive mean of the hops' means, with shrinkage by their variance. Unlike
//! a high-pass filter, it leaves a signal with no offset unchanged.

use super::SILENT_POWER;
use crate::math::vector::LANES;

/// The smoothing coefficient per hop of the mean and its variance (0.5 s). Higher tracks a drifting
/// offset, with more variance.
const MEAN_SMOOTHING: f32 = 0.016;
/// The coefficient per hop of each low-pass stage. Lower keeps more hum and bass out of the
/// variance.
const LOW_PASS_SMOOTHING: f32 = 0.15;
/// The smoothing coefficient per hop of the subtracted offset. Higher settles sooner, with an
/// audible step.
const OUTPUT_SMOOTHING: f32 = 0.25;
/// The hops before the first estimate. Fewer cannot distinguish an offset from a low note.
const MIN_HOP_COUNT: f32 = 8.0;
/// The hop count saturates here (2 s), where the start-up terms of the uncertainty are negligible.
const MAX_HOP_COUNT: f32 = 250.0;
/// A hop whose mean square is below this fraction of the offset's square cannot contain it.
const ABSENT_POWER_RATIO: f32 = 0.25;
/// -160 dBFS. An amplitude below it counts as zero.
const MIN_OFFSET: f32 = 1e-8;

#[derive(Default)]
struct OffsetEstimator {
    hop_count: f32,
    mean: f32,
    /// The hops' means after one and two low-pass stages.
    low_passed: [f32; 2],
    /// Around `mean`: of the hops' means, and of those after both stages.
    variances: [f32; 2],
    /// The mean variance of the samples within a hop.
    sample_variance: f32,
}

impl OffsetEstimator {
    fn update(&mut self, hop_mean: f32, hop_variance: f32) {
        self.hop_count = (self.hop_count + 1.0).min(MAX_HOP_COUNT);
        let [low_pass_smoothing, mean_smoothing] =
            [LOW_PASS_SMOOTHING, MEAN_SMOOTHING].map(|weight| weight.max(self.hop_count.recip()));
        let [first_stage, second_stage] = &mut self.low_passed;
        *first_stage += low_pass_smoothing * (hop_mean - *first_stage);
        *second_stage += low_pass_smoothing * (*first_stage - *second_stage);
        self.sample_variance +=
            mean_smoothing * (hop_variance + SILENT_POWER - self.sample_variance);
        self.mean += mean_smoothing * (hop_mean - self.mean);
        for (variance, value) in self.variances.iter_mut().zip([hop_mean, *second_stage]) {
            *variance += mean_smoothing * ((value - self.mean).powi(2) + SILENT_POWER - *variance);
        }
    }

    /// Hum and notes add to the uncertainty only at start-up, until they average out. A pitch near
    /// the hop rate aliases to constant hop means, so only `sample_variance` reveals it.
    fn estimate_offset(&self) -> f32 {
        let uncertainty = 2.0 * self.variances[1]
            + self.sample_variance / self.hop_count.powi(2)
            + self.variances[0] * (MIN_HOP_COUNT / self.hop_count).powi(2);
        let power = self.mean * self.mean;
        if self.hop_count < MIN_HOP_COUNT || power <= uncertainty {
            return 0.0;
        }
        self.mean * (1.0 - (uncertainty / power).powi(2))
    }
}

#[derive(Default)]
pub struct OffsetRemover {
    estimator: OffsetEstimator,
    /// The subtracted offset and the part that bypasses the suppressor, at the start and the end of
    /// the current hop.
    subtracted: [f32; 2],
    bypassed: [f32; 2],
}

impl OffsetRemover {
    /// Call between hops with the previous hop's input. `gain` is the amplitude gain of the offset.
    #[inline(always)]
    pub fn update(&mut self, hop: &[f32], gain: f32) {
        let (mut sums, mut energies) = ([0.0; LANES], [0.0; LANES]);
        for chunk in hop.chunks(LANES) {
            for ((sum, energy), sample) in sums.iter_mut().zip(&mut energies).zip(chunk) {
                *sum += sample;
                *energy += sample * sample;
            }
        }
        let [mean, mean_square] =
            [sums, energies].map(|lanes| lanes.iter().sum::<f32>() / hop.len() as f32);
        let mut smoothing = OUTPUT_SMOOTHING;
        if mean_square <= ABSENT_POWER_RATIO * self.subtracted[1].powi(2) {
            (self.estimator, smoothing) = (OffsetEstimator::default(), 1.0);
        } else {
            self.estimator
                .update(mean, (mean_square - mean * mean).max(0.0));
        }
        let offset = if gain < 1.0 {
            self.estimator.estimate_offset()
        } else {
            0.0
        };
        for (ramp, target) in [
            (&mut self.subtracted, offset),
            (&mut self.bypassed, offset * gain),
        ] {
            let next = ramp[1] + smoothing * (target - ramp[1]);
            *ramp = [ramp[1], if next.abs() < MIN_OFFSET { 0.0 } else { next }];
        }
    }

    /// `progress` is each sample's position in the hop, from 0 to 1.
    #[inline(always)]
    pub fn process(&self, progress: &[f32], samples: &mut [f32], bypassed: &mut [f32]) {
        let interpolate = |[start, end]: [f32; 2], progress: f32| start + progress * (end - start);
        for ((sample, bypassed), &progress) in samples.iter_mut().zip(bypassed).zip(progress) {
            *sample -= interpolate(self.subtracted, progress);
            *bypassed = interpolate(self.bypassed, progress);
        }
    }
}
