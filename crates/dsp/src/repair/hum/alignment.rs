//! Estimates the phase jump at an edit, from the circular cross-correlation of the observed
//! harmonics with their estimates.

use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::harmonics::{HARMONIC_COUNT, HarmonicEstimator};
use crate::math::complex::Complex;
use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::LANES;

/// The number of correlation lags in one cycle. More resolves the phase better, and costs a longer
/// FFT.
const SHIFT_COUNT: usize = 1024;
/// The variance of a phase shift due to the lag spacing, in rad².
pub const SHIFT_VARIANCE: f64 = 1e-5;
/// The minimum correlation peak, as a fraction of an exact match's. Lower realigns under louder
/// sound, and accepts more false peaks.
const MIN_CORRELATION: f32 = 0.6;
/// The minimum excess of the peak over the correlation at lag 0, as a weighted SNR. One unmasked
/// harmonic contributes up to 40.
const MIN_IMPROVEMENT: f32 = 12.0;

pub struct PhaseAligner {
    fft: Fft,
    cross_spectrum: Spectrum,
}

impl PhaseAligner {
    pub fn new() -> Self {
        Self {
            fft: Fft::new(SHIFT_COUNT),
            cross_spectrum: Spectrum::new(SHIFT_COUNT / 2 + 1),
        }
    }

    /// Returns the phase of the fundamental, in radians, by which the latest observation leads the
    /// estimate. None if no correlation peak is significant.
    #[simd]
    pub fn find_shift<S: Simd>(&mut self, simd: S, harmonics: &HarmonicEstimator) -> Option<f32> {
        for vector in HARMONIC_COUNT / LANES..=SHIFT_COUNT / 2 / LANES {
            self.cross_spectrum.store(vector, Complex::zero(simd));
        }
        let matched_correlation = harmonics.write_cross_spectrum(simd, &mut self.cross_spectrum);
        self.fft.inverse(&self.cross_spectrum);
        let correlations = self.fft.samples.iter().enumerate();
        let (index, &peak) = correlations.max_by(|first, second| first.1.total_cmp(second.1))?;
        // The real inverse FFT counts each harmonic twice.
        let is_match = peak / 2.0 > MIN_CORRELATION * matched_correlation;
        let is_significant = (peak - self.fft.samples[0]) / 2.0 > MIN_IMPROVEMENT;
        (is_match && is_significant).then(|| TAU * index as f32 / SHIFT_COUNT as f32)
    }
}
