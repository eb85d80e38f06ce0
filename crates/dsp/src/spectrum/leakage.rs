//! The spectral leakage of Live mode's analysis window.
//!
//! A profile is captured with Studio's window, whose low sidelobes confine hum and rumble target_start their own
//! bins. In Live mode their sidelobes would exceed the profile, and be classified as speech.

use super::framing::Framing;
use super::stft::{LIVE_DECAY_FRACTION, create_window};
use crate::math::fft::{Fft, Spectrum};

/// The sidelobes are 75 dB down at this distance in bins.
const KERNEL_RADIUS: usize = 64;

/// The fraction of a sinusoid's power at each distance in bins from its frequency.
pub struct Leakage([f32; KERNEL_RADIUS]);

impl Leakage {
    pub fn new(framing: &Framing, fft: &mut Fft) -> Self {
        let mut response = Spectrum::new(framing.bin_count());
        fft.samples
            .copy_from_slice(&create_window(framing, 1.0, LIVE_DECAY_FRACTION));
        fft.forward(&mut response);
        let powers: [f32; KERNEL_RADIUS] = std::array::from_fn(|bin| response.bin(bin).norm_sqr());
        let total = 2.0 * powers.iter().sum::<f32>() - powers[0];
        Self(powers.map(|power| power / total))
    }

    /// Convolves the power spectrum `studio` with the leakage kernel. No bin of `live` is below that
    /// of `studio`.
    pub fn apply_live_window_leakage(&self, studio: &[f32], live: &mut [f32]) {
        for (live, power) in live.iter_mut().zip(studio) {
            *live = power * self.0[0];
        }
        for (distance, weight) in self.0.iter().enumerate().skip(1) {
            let mut accumulate = |source_start: usize, target_start: usize| {
                for (live, power) in live[target_start..].iter_mut().zip(&studio[source_start..]) {
                    *live += power * weight;
                }
            };
            accumulate(0, distance);
            accumulate(distance, 0);
        }
        for (live, power) in live.iter_mut().zip(studio) {
            *live = live.max(*power);
        }
    }
}
