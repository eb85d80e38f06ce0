//! Detects channels whose SNRs differ too much for a linked gain.
//!
//! A shared gain opens for the channel with the highest SNR, and passes the other channels' noise.
//! In a stereo pair that preserves the image. Beside a clean lavalier it only passes the boom's noise.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::link::ChannelPowers;
use crate::math::vector::{AlignedBuffer, lerp, splat};
use crate::spectrum::framing::{Framing, SPEECH_BINS};

/// Longer gives a steadier decision, and returns later to a shared gain.
const TIME_CONSTANT_S: f32 = 4.0;
/// 60 dB. It bounds the decay time of the mean after a loud sound.
const MAX_SNR: f32 = 1e6;
/// 18 dB. A source that is panned this far is localised at one loudspeaker, so it has no phantom image.
const MAX_SNR_RATIO: f32 = 63.0;
/// The error in an SNR that is due to the noise estimate.
const SNR_UNCERTAINTY: f32 = 0.25;
/// The fractions of a channel's noise power in mismatched bins that start and end a mismatch.
const START_FRACTION: f32 = 0.6;
const END_FRACTION: f32 = 0.3;

pub struct SnrMismatchDetector {
    /// Each channel's long-term `γ − 1` below 8 kHz.
    mean_snrs: Box<[AlignedBuffer]>,
    max_snr: AlignedBuffer,
    smoothing_coefficient: f32,
    is_mismatched: bool,
}

impl SnrMismatchDetector {
    pub fn new(framing: &Framing, channel_count: usize) -> Self {
        Self {
            mean_snrs: vec![AlignedBuffer::new(SPEECH_BINS); channel_count].into(),
            max_snr: AlignedBuffer::new(SPEECH_BINS),
            smoothing_coefficient: framing.smoothing_coefficient(TIME_CONSTANT_S),
            is_mismatched: false,
        }
    }

    pub fn reset(&mut self) {
        self.mean_snrs.iter_mut().for_each(|snr| snr.fill(0.0));
        self.is_mismatched = false;
    }

    pub fn is_mismatched(&self) -> bool {
        self.is_mismatched
    }

    #[simd]
    pub fn update<'a, S: Simd>(&mut self, simd: S, channels: impl ChannelPowers<'a>) {
        self.max_snr.fill(0.0);
        for ((frame, noise_power), mean_snr) in channels.clone().zip(&mut self.mean_snrs) {
            let coefficient = self.smoothing_coefficient * f32::from(frame.has_no_silent_hops());
            for vector in mean_snr.vectors() {
                let snr = frame.power.load(simd, vector) / noise_power.load(simd, vector);
                let mean = lerp(
                    mean_snr.load(simd, vector),
                    snr.min(MAX_SNR) - 1.0,
                    coefficient,
                );
                mean_snr.store(vector, mean);
                self.max_snr
                    .store(vector, mean.max(self.max_snr.load(simd, vector)));
            }
        }
        // NaN while no bin has an SNR high enough to compare, which leaves the decision as it is.
        let mut max_fraction = f32::NAN;
        for ((frame, noise_power), mean_snr) in channels.zip(&self.mean_snrs) {
            let zero = splat(simd, 0.0);
            let (mut mismatched_power, mut compared_power) = (zero, zero);
            for vector in mean_snr.vectors() {
                let limit = self.max_snr.load(simd, vector) * (1.0 / MAX_SNR_RATIO);
                let power = limit
                    .simd_gt(SNR_UNCERTAINTY)
                    .select(noise_power.load(simd, vector), zero);
                compared_power += power;
                mismatched_power += limit
                    .simd_gt(mean_snr.load(simd, vector))
                    .select(power, zero);
            }
            if frame.has_no_silent_hops() {
                max_fraction =
                    max_fraction.max(mismatched_power.reduce_sum() / compared_power.reduce_sum());
            }
        }
        if max_fraction > START_FRACTION {
            self.is_mismatched = true;
        } else if max_fraction < END_FRACTION {
            self.is_mismatched = false;
        }
    }
}
