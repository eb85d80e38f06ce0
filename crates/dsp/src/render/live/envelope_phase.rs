//! The minimum phase of the spectral envelope of a gain.
//!
//! A causal filter cannot have both a sloping magnitude and zero phase. With a zero-phase target, the
//! least-squares filter keeps the phase of loud speech, and attenuates the noise beside it by only 10
//! to 13 dB. A target with the minimum phase of its broad slopes has no such conflict. Its fine
//! structure keeps zero phase, which limits the change to the waveform.

use std::f32::consts::{LN_2, PI, TAU};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, LANES, lane_indices, lerp, log2, splat};

/// The length of the lifter on the gain's cepstrum. Longer attenuates more in narrow gaps, and
/// changes the waveform more.
const LIFTER_SECONDS: f32 = 0.000_14;
/// The fraction of the minimum phase that is applied, with the same trade-off.
const PHASE_FRACTION: f32 = 0.9;
/// -40 dB. A lower amplitude gain adds no more phase.
const MIN_GAIN: f32 = 0.01;

/// Each vector of bins is one band of about 1 kHz, which is enough resolution for the lifter.
pub struct EnvelopePhase {
    /// For each band, the contribution of its summed log₂ gain to each cepstral coefficient.
    analysis: Box<[AlignedBuffer]>,
    /// For each band, the phase in turns at its upper edge per unit of each coefficient.
    synthesis: Box<[AlignedBuffer]>,
    cepstrum: AlignedBuffer,
}

impl EnvelopePhase {
    pub fn new(fft_size: usize, sample_rate: f32) -> Self {
        let lifter_length = LIFTER_SECONDS * sample_rate;
        let coefficient_count = lifter_length as usize;
        let compute_edge_angle = |band: usize| TAU * (band * LANES) as f32 / fft_size as f32;
        let tabulate = |compute_entry: &dyn Fn(usize, f32) -> f32| {
            (0..(fft_size / 2 + 1).div_ceil(LANES))
                .map(|band| {
                    AlignedBuffer::from_fn(coefficient_count, |index| {
                        compute_entry(band, (index + 1) as f32)
                    })
                })
                .collect()
        };
        Self {
            analysis: tabulate(&|band, quefrency| {
                let [lower, upper] = [band, band + 1]
                    .map(|edge| (quefrency * compute_edge_angle(edge).min(PI)).sin());
                (upper - lower) / (quefrency * PI * LANES as f32)
            }),
            synthesis: tabulate(&|band, quefrency| {
                let lifter = (2.0 * (1.0 - quefrency / lifter_length)).min(1.0);
                -2.0 * PHASE_FRACTION
                    * lifter
                    * (quefrency * compute_edge_angle(band + 1)).sin()
                    * LN_2
                    / TAU
            }),
            cepstrum: AlignedBuffer::new(coefficient_count),
        }
    }

    #[simd]
    pub fn compute_phase<S: Simd>(
        &mut self,
        simd: S,
        gain: &AlignedBuffer,
        phase_turns: &mut AlignedBuffer,
    ) {
        self.cepstrum.fill(0.0);
        for (band, row) in self.analysis.iter().enumerate() {
            let log_gain = log2(gain.load(simd, band).max(MIN_GAIN)).reduce_sum();
            for vector in row.vectors() {
                let sum = self.cepstrum.load(simd, vector);
                self.cepstrum
                    .store(vector, row.load(simd, vector).mul_add(log_gain, sum));
            }
        }
        let fractions = lane_indices(simd, 0) * (1.0 / LANES as f32);
        let mut lower_phase = splat(simd, 0.0);
        for (band, row) in self.synthesis.iter().enumerate() {
            let mut sum = splat(simd, 0.0);
            for vector in row.vectors() {
                sum = row
                    .load(simd, vector)
                    .mul_add(self.cepstrum.load(simd, vector), sum);
            }
            let upper_phase = splat(simd, sum.reduce_sum());
            phase_turns.store(band, lerp(lower_phase, upper_phase, fractions));
            lower_phase = upper_phase;
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use num_complex::Complex32;

    use super::*;

    #[test]
    fn the_magnitude_of_a_minimum_phase_filter_gives_its_phase() {
        const FFT_SIZE: usize = 768;
        let compute_response =
            |bin| (1.0 + 0.6 * Complex32::cis(-TAU * bin as f32 / FFT_SIZE as f32)) / 1.6;
        let gain = AlignedBuffer::from_fn(FFT_SIZE / 2 + 1, |bin| compute_response(bin).norm());
        let (mut envelope, mut turns) = (EnvelopePhase::new(FFT_SIZE, 48e3), gain.clone());
        dispatch!(Level::new(), simd => envelope.compute_phase(simd, &gain, &mut turns));
        for bin in 0..=FFT_SIZE / 2 {
            let error = TAU * turns[bin] - PHASE_FRACTION * compute_response(bin).arg();
            assert!(error.abs() < 0.03, "bin {bin}: {error} rad");
        }
    }
}
