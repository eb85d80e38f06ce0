//! A grid search for the harmonic comb near 50 or 60 Hz with the highest phase coherence.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::low_band::{HISTORY_LENGTH, LowBand};
use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::{AlignedBuffer, LANES};
use crate::repair::SILENT_POWER;

const FFT_SIZE: usize = 4096;
const MAINS_HZ: [f32; 2] = [50.0, 60.0];
/// The largest relative offset from a mains frequency. It covers tape that runs 3 % fast or slow.
const MAX_OFFSET: f32 = 0.033;
/// The relative offset at which the prior halves a score, so that a motor's harmonics do not
/// outscore the mains. Lower favours the nominal frequency more.
const PRIOR_OFFSET: f32 = 0.012;
/// The number of candidate fundamentals on each side of a nominal frequency.
const GRID_STEPS_PER_SIDE: i32 = 48;
/// Each harmonic's weight in the score. Higher harmonics coincide more often with partials of
/// music.
const HARMONIC_WEIGHTS: [f32; COMB_HARMONIC_COUNT] =
    [1.0, 1.0, 1.0, 0.8, 0.7, 0.6, 0.5, 0.5, 0.4, 0.4, 0.4, 0.4];
pub const COMB_HARMONIC_COUNT: usize = 12;
/// The coherence that noise reaches by chance over `HISTORY_LENGTH` samples.
const CHANCE_COHERENCE: f32 = 0.2;

#[derive(Clone, Copy, Debug)]
pub struct CombCandidate {
    pub frequency_hz: f32,
    /// The relative offset from 50 or 60 Hz.
    pub offset: f32,
    /// Each harmonic's coherence, from 0 at the chance level to 1 for a stationary, unmasked
    /// sinusoid.
    pub coherences: [f32; COMB_HARMONIC_COUNT],
    /// The weighted sum of `coherences`.
    pub score: f32,
}

struct GridPoint {
    frequency_hz: f32,
    /// The factor on the score for the offset from nominal.
    prior: f32,
    bins: [u16; COMB_HARMONIC_COUNT],
}

pub struct CombSearch {
    fft: Fft,
    spectrum: Spectrum,
    coherence: AlignedBuffer,
    bin_hz: f32,
    /// The square of each bin's coherence above the chance level.
    squared_excess: Box<[f32; FFT_SIZE / 2]>,
    grid: Box<[GridPoint]>,
}

impl CombSearch {
    pub fn new(low_band: &LowBand) -> Self {
        let bin_hz = low_band.sample_rate / FFT_SIZE as f32;
        let generate_grid = |hz| {
            (-GRID_STEPS_PER_SIDE..=GRID_STEPS_PER_SIDE)
                .map(move |step| hz * (1.0 + MAX_OFFSET * step as f32 / GRID_STEPS_PER_SIDE as f32))
        };
        let compute_bins = |hz: f32| {
            std::array::from_fn(|index| ((index + 1) as f32 * hz / bin_hz).round() as u16)
        };
        Self {
            fft: Fft::new(FFT_SIZE),
            spectrum: Spectrum::new(FFT_SIZE / 2 + 1),
            coherence: AlignedBuffer::new(FFT_SIZE / 2),
            bin_hz,
            squared_excess: Box::new([0.0; _]),
            grid: MAINS_HZ
                .into_iter()
                .flat_map(generate_grid)
                .map(|frequency_hz| GridPoint {
                    frequency_hz,
                    prior: (1.0 + (compute_offset(frequency_hz) / PRIOR_OFFSET).powi(2)).recip(),
                    bins: compute_bins(frequency_hz),
                })
                .collect(),
        }
    }

    /// `sample_count` is the number of non-silent samples in the history of `low_band`.
    #[simd]
    pub fn find_best<S: Simd>(
        &mut self,
        simd: S,
        low_band: &LowBand,
        sample_count: usize,
    ) -> CombCandidate {
        low_band.copy_whitened(&mut self.fft.samples);
        self.fft.forward(&mut self.spectrum);
        let chance_coherence =
            CHANCE_COHERENCE * (HISTORY_LENGTH as f32 / sample_count as f32).sqrt();
        for vector in 0..FFT_SIZE / 2 / LANES {
            let magnitude = self
                .spectrum
                .load(simd, vector)
                .power_with_floor(SILENT_POWER)
                .sqrt();
            let coherence = magnitude * (2.0 / sample_count as f32);
            self.coherence.store(vector, coherence);
            let excess = (coherence - chance_coherence).max(0.0);
            (excess * excess).store_slice(&mut self.squared_excess[vector * LANES..][..LANES]);
        }
        let mut best = (-1.0, &self.grid[0]);
        for point in &self.grid {
            let harmonics = point.bins.iter().zip(HARMONIC_WEIGHTS);
            let score: f32 = harmonics
                .map(|(&bin, weight)| weight * self.squared_excess[usize::from(bin)])
                .sum();
            if score * point.prior > best.0 {
                best = (score * point.prior, point);
            }
        }

        // The fundamental is a weighted least-squares fit to the harmonics' peak frequencies.
        let (coarse_hz, bins) = (best.1.frequency_hz, best.1.bins);
        let peaks = bins.map(|bin| interpolate_peak(&self.coherence, bin.into()));
        let (mut sum, mut weight_sum) = (coarse_hz * 1e-3, 1e-3);
        for (index, (bin, magnitude)) in peaks.into_iter().enumerate() {
            let weight = (magnitude - chance_coherence).max(0.0).powi(2) * (index + 1) as f32;
            sum += weight * bin * self.bin_hz / (index + 1) as f32;
            weight_sum += weight;
        }
        let frequency_hz = sum / weight_sum;
        let coherences: [f32; COMB_HARMONIC_COUNT] = std::array::from_fn(|index| {
            let (bin, magnitude) = peaks[index];
            let frequency_error = (bin * self.bin_hz - frequency_hz * (index + 1) as f32)
                * sample_count as f32
                / low_band.sample_rate;
            ((magnitude * (1.0 - 4.0 * frequency_error * frequency_error) - chance_coherence)
                / (1.0 - chance_coherence))
                .max(0.0)
        });
        CombCandidate {
            frequency_hz,
            offset: compute_offset(frequency_hz),
            coherences,
            score: coherences
                .iter()
                .zip(HARMONIC_WEIGHTS)
                .map(|(coherence, weight)| coherence * weight)
                .sum(),
        }
    }
}

fn compute_offset(hz: f32) -> f32 {
    let [low, high] = MAINS_HZ.map(|mains| (hz - mains).abs() / mains);
    low.min(high)
}

/// Returns the fractional bin and the magnitude of the peak within one bin of `bin`, by parabolic
/// interpolation.
fn interpolate_peak(magnitudes: &[f32], bin: usize) -> (f32, f32) {
    let select_higher = |best: usize, bin: usize| {
        if magnitudes[bin] > magnitudes[best] {
            bin
        } else {
            best
        }
    };
    let peak_bin = select_higher(select_higher(bin, bin - 1), bin + 1);
    let (before, middle, after) = (
        magnitudes[peak_bin - 1],
        magnitudes[peak_bin],
        magnitudes[peak_bin + 1],
    );
    let shift =
        (0.5 * (after - before) / (2.0 * middle - before - after).max(1e-6)).clamp(-0.5, 0.5);
    (
        peak_bin as f32 + shift,
        middle + 0.25 * (after - before) * shift,
    )
}
