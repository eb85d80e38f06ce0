//! One channel's noise PSD under the neural estimator, for Link and the display.
//!
//! It is each bin's geometric mean over time, weighted by the probability of a pause and by the
//! fraction of the bin's power that the network removes. The network does not read it.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, db_to_power, exp2, lerp, log2};
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::Framing;
use crate::spectrum::stft::POWER_FLOOR;
use crate::suppress::estimator::GainEstimate;

/// In pauses. Longer is steadier, and follows a change of noise later.
const TIME_CONSTANT_S: f32 = 0.3;
/// The weight of a frame of speech, relative to a frame of a pause.
const SPEECH_FRAME_WEIGHT: f32 = 0.05;
/// log₂ of the ratio of an exponential distribution's mean to its geometric mean.
const LOG_MEAN_BIAS: f32 = 0.832_746;

pub struct NonSpeechPsd {
    power: AlignedBuffer,
    log_power: AlignedBuffer,
    total_weight: AlignedBuffer,
    max_total_weight: f32,
}

impl NonSpeechPsd {
    pub fn new(framing: &Framing) -> Self {
        let mut psd = Self {
            power: framing.allocate_bin_buffer(),
            log_power: framing.allocate_bin_buffer(),
            total_weight: framing.allocate_bin_buffer(),
            max_total_weight: TIME_CONSTANT_S / framing.hop_seconds(),
        };
        psd.reset();
        psd
    }

    pub fn reset(&mut self) {
        self.power.fill(POWER_FLOOR);
        self.log_power.fill(0.0);
        self.total_weight.fill(0.0);
    }

    pub fn power(&self) -> &AlignedBuffer {
        &self.power
    }

    /// Skips a `frame` that contains digital silence.
    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, frame: &AnalysisFrame, estimate: &GainEstimate) {
        if !frame.has_no_silent_hops() {
            return;
        }
        let pause_probability = 1.0 / (1.0 + db_to_power(estimate.likelihood_db));
        let frame_weight = pause_probability.max(SPEECH_FRAME_WEIGHT);
        for vector in self.power.vectors() {
            let noise_fraction = estimate.noise_fraction.load(simd, vector);
            let weight = noise_fraction * noise_fraction * frame_weight;
            let total = (self.total_weight.load(simd, vector) + weight).min(self.max_total_weight);
            let log_power = lerp(
                self.log_power.load(simd, vector),
                log2(frame.power.load(simd, vector)),
                weight / total,
            );
            self.total_weight.store(vector, total);
            self.log_power.store(vector, log_power);
            self.power.store(vector, exp2(log_power + LOG_MEAN_BIAS));
        }
    }
}
