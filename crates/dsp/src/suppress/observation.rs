//! Combines any number of channels into one a posteriori SNR γ.
//!
//! A bin's γ is `max(mean γ, max γ − ln C)` over the `C` channels that are not silent. The mean is
//! exact for a signal common to all. The second term preserves a signal in only one channel, and on
//! noise alone exceeds any threshold no more often than a single channel's γ.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::rule::{MAX_SNR, MIN_SNR};
use crate::math::vector::AlignedBuffer;
use crate::noise::NoiseEstimator;
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::Framing;

/// An iterator over each channel's latest frame and noise estimator.
pub trait Channels<'a>:
    ExactSizeIterator<Item = (&'a AnalysisFrame, &'a NoiseEstimator)> + Clone
{
}
impl<'a, T: ExactSizeIterator<Item = (&'a AnalysisFrame, &'a NoiseEstimator)> + Clone> Channels<'a>
    for T
{
}

pub struct Observation {
    pub posterior_snr: AlignedBuffer,
    /// The mean over the channels, times the bias.
    pub noise_power: AlignedBuffer,
    /// Whether any channel's window is free of digital silence.
    pub has_no_silent_hops: bool,
    /// Whether any channel's noise comes from a profile.
    pub uses_profile: bool,
    /// The running maximum of γ while the channels are combined.
    max_snr: AlignedBuffer,
}

impl Observation {
    pub fn new(framing: &Framing) -> Self {
        Self {
            posterior_snr: framing.allocate_bin_buffer(),
            noise_power: framing.allocate_bin_buffer(),
            has_no_silent_hops: false,
            uses_profile: false,
            max_snr: framing.allocate_bin_buffer(),
        }
    }

    #[simd]
    pub fn combine_channels<'a, S: Simd>(
        &mut self,
        simd: S,
        channels: impl Channels<'a>,
        bias: f32,
    ) {
        let all_silent = channels.clone().all(|(frame, _)| frame.is_silent());
        self.has_no_silent_hops = channels
            .clone()
            .any(|(frame, _)| frame.has_no_silent_hops());
        self.uses_profile = channels.clone().any(|(_, noise)| noise.uses_profile());
        let active_channels = channels.filter(|(frame, _)| all_silent || !frame.is_silent());
        let active_count = active_channels.clone().count();
        let (inverse_count, log_count) = (1.0 / active_count as f32, (active_count as f32).ln());
        for (index, (frame, estimator)) in active_channels.enumerate() {
            let noise_power = estimator.power();
            for vector in self.posterior_snr.vectors() {
                let power = frame.power.load(simd, vector);
                // Bounds γ by `MAX_SNR` where the noise PSD is zero.
                let mut noise =
                    (noise_power.load(simd, vector) * bias).max(power * (1.0 / MAX_SNR));
                let mut maximum = power / noise;
                let mut sum = maximum;
                if index > 0 {
                    sum += self.posterior_snr.load(simd, vector);
                    maximum = maximum.max(self.max_snr.load(simd, vector));
                    noise += self.noise_power.load(simd, vector);
                }
                if index + 1 == active_count {
                    sum = (sum * inverse_count).max(maximum - log_count).max(MIN_SNR);
                    noise *= inverse_count;
                } else {
                    self.max_snr.store(vector, maximum);
                }
                self.posterior_snr.store(vector, sum);
                self.noise_power.store(vector, noise);
            }
        }
    }
}
