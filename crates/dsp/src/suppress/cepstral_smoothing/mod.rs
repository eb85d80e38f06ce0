//! The Polish parameter: a cepstrally smoothed a priori SNR, and the speech presence probability.
//!
//! The smoothed SNR is interpolated with the decision-directed one in the log domain. The gain is
//! then `G^p · floor^(1−p)`, where `p` is the speech presence probability (Cohen and Berdugo 2001).

mod cepstrum;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::spectrum::framing::{Framing, SPEECH_VECTORS};
use cepstrum::{CepstralState, Cepstrum};

use crate::math::vector::{
    AlignedBuffer, DB_PER_POWER_DOUBLING, LANES, compute_moving_average, exp2, lerp, log2,
};

/// The factor on the noise PSD. Higher leaves less residual noise, and attenuates weak speech.
const OVER_SUBTRACTION: f32 = 1.7;
/// The floor on `γ − 1` (a power ratio). Higher is smoother, and attenuates less under speech.
const MIN_INSTANT_SNR: f32 = 0.004;
/// Compensates the bias of averaging in the log domain.
const SMOOTHING_BIAS_DB: f32 = 1.0;
/// The weight of the smoothed SNR against the decision-directed one, at Polish 50 % and 100 %.
const HALF_POLISH_WEIGHT: f32 = 0.58;
const FULL_POLISH_WEIGHT: f32 = 0.9;
/// Noise exceeds this γ with probability 6·10⁻⁶, so the excess bypasses the smoothing.
const SMOOTHING_BYPASS_SNR: f32 = 12.0;
/// The fraction of that excess that is a lower bound on ξ. Higher sharpens onsets and noise peaks.
const SMOOTHING_BYPASS_FRACTION: f32 = 0.12;

/// The smoothed SNR at which the presence probability starts to rise, in a pause and in speech.
/// Lower preserves more weak speech, and passes more noise.
const PAUSE_PRESENCE_THRESHOLD_DB: f32 = -7.0;
const SPEECH_PRESENCE_THRESHOLD_DB: f32 = -26.0;
/// The further rise in SNR at which the presence probability reaches 1.
const PRESENCE_RANGE_DB: f32 = 7.0;
/// The frame likelihood ratio at which speech activity starts to rise, and its range up to 1.
const ACTIVITY_THRESHOLD_DB: f32 = -11.5;
const ACTIVITY_RANGE_DB: f32 = 8.0;
/// Longer preserves more of a word's decay, and passes more noise between words.
const ACTIVITY_RELEASE_S: f32 = 0.08;

/// Above 8 kHz speech has no resolved harmonics, so the SNR is averaged over frequency and time
/// instead. A larger average gives less musical noise, and smears fricatives.
const HIGH_BAND_STRIDE_BINS: usize = 3;
const HIGH_BAND_TAP_COUNT: usize = 9;
const HIGH_BAND_TIME_CONSTANT_S: f32 = 0.02;

/// Maps Polish from 0–50 % to 0–1, and saturates above.
fn compute_strength(polish_percent: f32) -> f32 {
    (polish_percent / 50.0).min(1.0)
}

/// Maps Polish from 50–100 % to 0–1.
fn compute_extra_strength(polish_percent: f32) -> f32 {
    (polish_percent / 50.0 - 1.0).max(0.0)
}

/// The factor on the noise PSD for a value of Polish.
pub fn compute_over_subtraction(polish_percent: f32) -> f32 {
    1.0 + compute_strength(polish_percent) * (OVER_SUBTRACTION - 1.0)
}

/// Buffers that all channels share.
pub struct CepstralWorkspace {
    cepstrum: Cepstrum,
    /// log₂ of the instantaneous SNR, with one vector of padding for the frequency average.
    instant_log_snr: AlignedBuffer,
}

impl CepstralWorkspace {
    pub fn new(framing: &Framing) -> Self {
        Self {
            cepstrum: Cepstrum::new(framing),
            instant_log_snr: AlignedBuffer::new(framing.padded_bin_count() + LANES),
        }
    }
}

pub struct CepstralSnrSmoother {
    cepstral_state: CepstralState,
    /// log₂ of the smoothed SNR over [`MIN_INSTANT_SNR`].
    smoothed_log_snr: AlignedBuffer,
    /// From 0 in a pause to 1 in speech.
    activity: f32,
    hop_seconds: f32,
    high_band_smoothing: f32,
}

impl CepstralSnrSmoother {
    pub fn new(framing: &Framing) -> Self {
        Self {
            cepstral_state: CepstralState::new(),
            smoothed_log_snr: framing.allocate_bin_buffer(),
            activity: 0.0,
            hop_seconds: framing.hop_seconds(),
            high_band_smoothing: framing.smoothing_coefficient(HIGH_BAND_TIME_CONSTANT_S),
        }
    }

    pub fn reset(&mut self) {
        self.cepstral_state.reset();
        self.smoothed_log_snr.fill(0.0);
        self.activity = 0.0;
    }

    /// Advances the smoothed SNR and the speech activity by one frame.
    #[simd]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        workspace: &mut CepstralWorkspace,
        posterior_snr: &AlignedBuffer,
        likelihood_db: f32,
    ) {
        let frame_activity =
            ((likelihood_db - ACTIVITY_THRESHOLD_DB) / ACTIVITY_RANGE_DB).clamp(0.0, 1.0);
        self.activity = frame_activity.max(self.activity - self.hop_seconds / ACTIVITY_RELEASE_S);

        for vector in posterior_snr.vectors() {
            let snr = posterior_snr.load(simd, vector) - 1.0;
            workspace.instant_log_snr.store(
                vector,
                log2((snr * (1.0 / MIN_INSTANT_SNR)).max(1.0)) + 1e-6,
            );
        }
        workspace.cepstrum.smooth_spectrum(
            simd,
            &mut self.cepstral_state,
            &workspace.instant_log_snr,
            &mut self.smoothed_log_snr,
        );
        for vector in SPEECH_VECTORS..posterior_snr.vectors().end {
            let mean = compute_moving_average::<S, HIGH_BAND_TAP_COUNT, HIGH_BAND_STRIDE_BINS>(
                simd,
                &workspace.instant_log_snr,
                vector * LANES,
            );
            self.smoothed_log_snr.store(
                vector,
                lerp(
                    self.smoothed_log_snr.load(simd, vector),
                    mean,
                    self.high_band_smoothing,
                ),
            );
        }
    }

    /// Refines `prior_snr` and writes `presence`.
    #[simd]
    pub fn refine_prior_snr<S: Simd>(
        &self,
        simd: S,
        polish_percent: f32,
        posterior_snr: &AlignedBuffer,
        prior_snr: &mut AlignedBuffer,
        presence: &mut AlignedBuffer,
    ) {
        let strength = compute_strength(polish_percent);
        let weight = strength * HALF_POLISH_WEIGHT
            + compute_extra_strength(polish_percent) * (FULL_POLISH_WEIGHT - HALF_POLISH_WEIGHT);
        let offset = MIN_INSTANT_SNR.log2() + SMOOTHING_BIAS_DB / DB_PER_POWER_DOUBLING;
        let threshold_db = PAUSE_PRESENCE_THRESHOLD_DB
            + self.activity * (SPEECH_PRESENCE_THRESHOLD_DB - PAUSE_PRESENCE_THRESHOLD_DB);
        for vector in posterior_snr.vectors() {
            let smoothed_log_snr = self.smoothed_log_snr.load(simd, vector) + offset;
            let bypass_snr = (posterior_snr.load(simd, vector) - SMOOTHING_BYPASS_SNR)
                * (SMOOTHING_BYPASS_FRACTION * strength);
            let interpolated_snr = exp2(lerp(
                log2(prior_snr.load(simd, vector)),
                smoothed_log_snr,
                weight,
            ));
            prior_snr.store(vector, interpolated_snr.max(bypass_snr));
            let probability = smoothed_log_snr.mul_add(
                DB_PER_POWER_DOUBLING / PRESENCE_RANGE_DB,
                -threshold_db / PRESENCE_RANGE_DB,
            );
            presence.store(
                vector,
                probability
                    .max(bypass_snr * 0.6)
                    .max(0.0)
                    .min(1.0)
                    .mul_add(strength, 1.0 - strength),
            );
        }
    }
}
