//! A watchdog for stationary noise that the network does not track.
//!
//! After an edit to a clip with a much lower floor and back, the feature history makes the returning
//! room tone resemble programme, and the network holds its estimate for as long as that lasts. From a
//! reset history it classifies the same input correctly.

use super::features::Features;

/// 1.5 s. Shorter recovers sooner, and resets more often during cymbals and whispers.
const TIMEOUT_STEPS: u8 = 48;
/// Only bins within this log₂ power of the loudest band (21 dB) are counted.
const AUDIBLE_RANGE: f32 = 7.0;
/// A bin this far above the estimate, in log₂ power (3.6 dB), is underestimated.
const MIN_UNDERESTIMATE: f32 = 1.2;

#[derive(Default)]
pub struct StuckStateDetector {
    stuck_step_count: u8,
}

impl StuckStateDetector {
    /// Returns true after `TIMEOUT_STEPS` consecutive steps outside an entry in which over 75 % of the
    /// audible bins are noise-like, and over 2.5 % are noise-like and underestimated by `log_noise`.
    #[inline(always)]
    pub fn update(&mut self, features: &Features, log_noise: &[f32]) -> bool {
        let max_band_level = features
            .mean_log_power
            .iter()
            .copied()
            .fold(f32::MIN, f32::max);
        let (mut audible_count, mut noise_like_count, mut underestimated_count) = (0, 0, 0);
        for ((level, is_noise_like), noise) in features.classify_bins().zip(log_noise) {
            let is_audible = level > max_band_level - AUDIBLE_RANGE;
            let is_underestimated = level > noise + MIN_UNDERESTIMATE;
            audible_count += u32::from(is_audible);
            noise_like_count += u32::from(is_audible & is_noise_like);
            underestimated_count += u32::from(is_audible & is_noise_like & is_underestimated);
        }
        let is_stuck = features.levels.entry() == 0.0
            && 4 * noise_like_count > 3 * audible_count
            && 40 * underestimated_count > audible_count;
        self.stuck_step_count = if is_stuck {
            self.stuck_step_count % TIMEOUT_STEPS + 1
        } else {
            0
        };
        self.stuck_step_count == TIMEOUT_STEPS
    }
}
