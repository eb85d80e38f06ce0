//! Temporal cepstrum smoothing (Breithaupt, Gerkmann and Martin 2008).
//!
//! Speech is concentrated in the envelope and pitch coefficients, which get short time constants.
//! The random spectral peaks that cause musical noise spread over the others, which get long ones.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::cosine::CosineTransform;
use crate::math::vector::{AlignedBuffer, lerp, splat};
use crate::spectrum::framing::{Framing, SPEECH_BINS, SPEECH_VECTORS};

/// Time constants. Longer ones leave less musical noise, and smear speech more.
const LEVEL_TIME_CONSTANT_S: f32 = 0.004;
const ENVELOPE_TIME_CONSTANT_S: f32 = 0.015;
const FINE_STRUCTURE_TIME_CONSTANT_S: f32 = 0.2;
const PITCH_TIME_CONSTANT_S: f32 = 0.008;
/// The time constant with which a coefficient's smoothing returns to its base after a pitch peak.
const PITCH_RELEASE_TIME_CONSTANT_S: f32 = 0.1;

/// Upper coefficient indices of the level and tilt, and of the formants.
const LEVEL_QUEFRENCY: f32 = 4.0;
const ENVELOPE_QUEFRENCY: f32 = 26.0;
/// Periods of 500 to 70 Hz; a coefficient is 1/16 ms.
const PITCH_QUEFRENCIES: Range<usize> = 32..224;
/// The voicing threshold on the cepstral peak. Lower detects weaker voices, with more false alarms.
const PITCH_PEAK_THRESHOLD: f32 = 0.5;

/// Prevents a coefficient that decays to zero from becoming denormal.
const DENORMAL_OFFSET: f32 = 1e-12;

/// The transform and the smoothing coefficients, which all channels share.
pub struct Cepstrum {
    transform: CosineTransform,
    coefficients: AlignedBuffer,
    base_smoothing: AlignedBuffer,
    pitch_smoothing: f32,
    release_smoothing: f32,
}

/// One signal's smoothed cepstrum, and the current smoothing coefficient of each quefrency.
pub struct CepstralState {
    smoothed: AlignedBuffer,
    smoothing: AlignedBuffer,
}

impl CepstralState {
    pub fn new() -> Self {
        Self {
            smoothed: AlignedBuffer::new(SPEECH_BINS),
            smoothing: AlignedBuffer::new(SPEECH_BINS),
        }
    }

    pub fn reset(&mut self) {
        self.smoothed.fill(0.0);
        self.smoothing.fill(0.0);
    }
}

impl Cepstrum {
    pub fn new(framing: &Framing) -> Self {
        let compute_base_smoothing = |quefrency: usize| {
            framing.smoothing_coefficient(match quefrency as f32 {
                q if q < LEVEL_QUEFRENCY => LEVEL_TIME_CONSTANT_S,
                q if q < ENVELOPE_QUEFRENCY => ENVELOPE_TIME_CONSTANT_S,
                _ => FINE_STRUCTURE_TIME_CONSTANT_S,
            })
        };
        Self {
            transform: CosineTransform::new(SPEECH_BINS),
            coefficients: AlignedBuffer::new(SPEECH_BINS),
            base_smoothing: AlignedBuffer::from_fn(SPEECH_BINS, compute_base_smoothing),
            pitch_smoothing: framing.smoothing_coefficient(PITCH_TIME_CONSTANT_S),
            release_smoothing: framing.smoothing_coefficient(PITCH_RELEASE_TIME_CONSTANT_S),
        }
    }

    /// Writes the smoothed speech bins of `log_spectrum` to those of `smoothed`.
    #[simd]
    pub fn smooth_spectrum<S: Simd>(
        &mut self,
        simd: S,
        state: &mut CepstralState,
        log_spectrum: &AlignedBuffer,
        smoothed: &mut AlignedBuffer,
    ) {
        let scale = 0.5 / SPEECH_BINS as f32;
        let input = (log_spectrum, log_spectrum[SPEECH_BINS - 1]);
        self.transform
            .apply(simd, input, scale, &mut self.coefficients);

        if let Some(pitch) = find_pitch_peak(simd, &self.coefficients) {
            state.smoothing[pitch - 1..=pitch + 1].fill(self.pitch_smoothing);
        }
        for vector in 0..SPEECH_VECTORS {
            let base = self.base_smoothing.load(simd, vector);
            let smoothing = state.smoothing.load(simd, vector).max(base);
            let coefficient = self.coefficients.load(simd, vector) + DENORMAL_OFFSET;
            state.smoothed.store(
                vector,
                lerp(state.smoothed.load(simd, vector), coefficient, smoothing),
            );
            state
                .smoothing
                .store(vector, lerp(smoothing, base, self.release_smoothing));
        }
        self.transform
            .apply(simd, (&state.smoothed, 0.0), 1.0, smoothed);
    }
}

#[inline(always)]
fn find_pitch_peak<S: Simd>(simd: S, coefficients: &AlignedBuffer) -> Option<usize> {
    let candidates = &coefficients[PITCH_QUEFRENCIES];
    let mut maximum = splat(simd, 0.0);
    for chunk in candidates.as_chunks().0 {
        maximum = maximum.max(*chunk);
    }
    let peak = maximum.reduce_max();
    let position = || candidates.iter().position(|&value| value == peak);
    (peak > PITCH_PEAK_THRESHOLD)
        .then(position)
        .flatten()
        .map(|index| PITCH_QUEFRENCIES.start + index)
}
