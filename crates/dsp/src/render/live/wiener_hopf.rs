//! The causal filter nearest to a frequency response `G`, in squared error weighted by a spectrum `W`.
//!
//! Its taps solve the Wiener–Hopf equations `R·h = r`, where `R` is the Toeplitz autocorrelation of
//! `W` and `r` the correlation of `G·W`. With `W = |W⁺|²` and `W⁺` of minimum phase, the solution is
//! `H = [G·W⁺]₊ / W⁺`, where `[·]₊` keeps the causal part. `W⁺` comes from the cepstrum of `W`.
//! That takes five FFTs, whereas Levinson's recursion is quadratic in the tap count.

use std::f32::consts::{LN_2, TAU};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::complex::Complex;
use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::{AlignedBuffer, Vector, evaluate_polynomial, exp2, log2, splat};

/// The fraction of the taps that is tapered. Higher reduces the ripple from the truncation, and the
/// frequency resolution.
const TAPER_FRACTION: f32 = 0.4;

/// The problem to solve, for each bin of the solver's FFT.
pub struct Target {
    /// `W`, which is positive.
    pub weight: AlignedBuffer,
    /// `|G|`.
    pub magnitude: AlignedBuffer,
    pub phase_turns: AlignedBuffer,
}

impl Target {
    pub fn new(fft_size: usize) -> Self {
        let zeros = AlignedBuffer::new(fft_size / 2 + 1);
        Self {
            weight: zeros.clone(),
            magnitude: zeros.clone(),
            phase_turns: zeros,
        }
    }
}

pub struct WienerHopf {
    fft: Fft,
    /// Keeps the causal half of the cepstrum. Its taper shortens `W⁺`, which reduces time aliasing.
    lifter: AlignedBuffer,
    /// `W⁺`.
    spectral_factor: Spectrum,
    scratch: Spectrum,
    taper: AlignedBuffer,
    complement_taps: AlignedBuffer,
}

impl WienerHopf {
    pub fn new(fft_size: usize, tap_count: usize) -> Self {
        let scratch = Spectrum::new(fft_size / 2 + 1);
        Self {
            fft: Fft::new(fft_size),
            lifter: AlignedBuffer::from_fn(fft_size, |quefrency| match quefrency {
                0 => 0.5,
                _ => (2.0 - 4.0 * quefrency as f32 / fft_size as f32).clamp(0.0, 1.0),
            }),
            spectral_factor: scratch.clone(),
            scratch,
            taper: AlignedBuffer::from_fn(tap_count, |tap| {
                ((tap_count - tap) as f32 / (tap_count as f32 * TAPER_FRACTION)).min(1.0)
            }),
            complement_taps: AlignedBuffer::new(tap_count),
        }
    }

    /// The taps of `1 − H`.
    pub fn complement_taps(&self) -> &AlignedBuffer {
        &self.complement_taps
    }

    /// A constant response is causal, so the weighted mean of `|G|` is subtracted from `G` and added
    /// to the first tap. The FFTs' time aliasing then has no effect on a flat `G`, however small.
    #[simd]
    pub fn solve<S: Simd>(&mut self, simd: S, target: &Target) {
        let scale = 1.0 / self.fft.samples.len() as f32;
        let [mut weight_sum, mut magnitude_sum] = [splat(simd, 0.0); 2];
        for vector in target.weight.vectors() {
            let weight = target.weight.load(simd, vector);
            self.scratch.store(
                vector,
                Complex::new((log2(weight) * scale, splat(simd, 0.0))),
            );
            weight_sum += weight;
            magnitude_sum = weight.mul_add(target.magnitude.load(simd, vector), magnitude_sum);
        }
        let mean_magnitude = magnitude_sum.reduce_sum() / weight_sum.reduce_sum();
        self.fft.inverse(&self.scratch);
        for vector in self.lifter.vectors() {
            let cepstrum = self.fft.samples.load(simd, vector);
            self.fft
                .samples
                .store(vector, cepstrum * self.lifter.load(simd, vector));
        }
        self.fft.forward(&mut self.scratch);

        for vector in target.weight.vectors() {
            let log_factor = self.scratch.load(simd, vector);
            let factor = from_polar(exp2(log_factor.re), log_factor.im * (LN_2 / TAU));
            self.spectral_factor.store(vector, factor);
            let mut response = from_polar(
                target.magnitude.load(simd, vector),
                target.phase_turns.load(simd, vector),
            );
            response.re -= mean_magnitude;
            self.scratch.store(vector, factor.multiply(response));
        }
        self.fft.inverse(&self.scratch);
        let causal_length = self.fft.samples.len() / 2;
        self.fft.samples[causal_length..].fill(0.0);
        self.fft.forward(&mut self.scratch);

        for vector in target.weight.vectors() {
            let factor = self.spectral_factor.load(simd, vector);
            let product = self.scratch.load(simd, vector).multiply_conjugate(factor);
            let quotient_scale = splat(simd, -scale * scale) / factor.power();
            self.scratch.store(vector, product.scale(quotient_scale));
        }
        self.fft.inverse(&self.scratch);
        for vector in self.taper.vectors() {
            let taps = self.fft.samples.load(simd, vector) * self.taper.load(simd, vector);
            self.complement_taps.store(vector, taps);
        }
        self.complement_taps[0] += 1.0 - mean_magnitude;
    }
}

/// Returns the real and imaginary parts: Taylor series of the half angle, then the double-angle
/// formulas.
#[inline(always)]
fn from_polar<S: Simd>(magnitude: Vector<S>, turns: Vector<S>) -> Complex<S> {
    let half = (turns - turns.round_ties_even()) * (TAU / 2.0);
    let square = half * half;
    let cosine = evaluate_polynomial(
        square,
        [1.0, -1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0],
    );
    let sine = half
        * evaluate_polynomial(
            square,
            [
                1.0,
                -1.0 / 6.0,
                1.0 / 120.0,
                -1.0 / 5_040.0,
                1.0 / 362_880.0,
            ],
        );
    Complex::new((
        cosine.mul_sub(cosine, sine * sine) * magnitude,
        cosine * sine * (magnitude + magnitude),
    ))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::math::vector::LANES;

    /// The taps for a weight and a gain given as functions of the angular frequency.
    fn solve(weight: impl Fn(f32) -> f32, gain: impl Fn(f32) -> f32) -> Vec<f32> {
        const FFT_SIZE: usize = 256;
        let tabulate = |function: &dyn Fn(f32) -> f32| {
            let padded_length = (FFT_SIZE / 2 + 1).next_multiple_of(LANES);
            AlignedBuffer::from_fn(padded_length, |bin| {
                function(TAU * bin as f32 / FFT_SIZE as f32)
            })
        };
        let target = Target {
            weight: tabulate(&weight),
            magnitude: tabulate(&gain),
            ..Target::new(FFT_SIZE)
        };
        let mut solver = WienerHopf::new(FFT_SIZE, 96);
        dispatch!(Level::new(), simd => solver.solve(simd, &target));
        let mut taps: Vec<f32> = solver.complement_taps().iter().map(|tap| -tap).collect();
        taps[0] += 1.0;
        taps
    }

    fn assert_taps(taps: &[f32], expected: impl Fn(usize) -> f64) {
        for (lag, &tap) in taps.iter().enumerate() {
            assert!(
                (f64::from(tap) - expected(lag)).abs() < 2e-4,
                "tap {lag}: {tap} against {}",
                expected(lag)
            );
        }
    }

    fn formant_spectrum(angle: f32) -> f32 {
        0.05 + 1.0 / (1.1 - (angle - 0.6).cos()) / (1.1 - (angle + 0.6).cos())
    }

    #[test]
    fn a_flat_gain_gives_an_impulse_for_any_weight() {
        assert_taps(&solve(formant_spectrum, |_| 0.7), |lag| {
            if lag == 0 { 0.7 } else { 0.0 }
        });
    }

    /// A signal with pole 0.8 and unit power in unit white noise has the filter `0.375 / (1 − 0.5/z)`.
    #[test]
    fn a_first_order_signal_in_white_noise_gives_the_closed_form_filter() {
        let signal = |angle: f32| 0.36 / (1.64 - 1.6 * angle.cos());
        let taps = solve(
            |angle| signal(angle) + 1.0,
            |angle| signal(angle) / (signal(angle) + 1.0),
        );
        assert_taps(&taps, |lag| 0.375 * 0.5f64.powi(lag as i32));
    }

    #[test]
    fn the_taps_match_gaussian_elimination_of_the_same_equations() {
        let gain = |angle: f32| 0.1 + 0.9 / (1.0 + (4.0 * (angle.cos() - 0.3)).powi(2));
        let taps = solve(formant_spectrum, gain);
        let size = taps.len();
        let compute_correlation = |spectrum: &dyn Fn(f32) -> f32| -> Vec<f64> {
            let angles = (0..2048).map(|step| std::f64::consts::TAU * f64::from(step) / 2048.0);
            (0..size)
                .map(|lag| {
                    angles
                        .clone()
                        .map(|angle| f64::from(spectrum(angle as f32)) * (angle * lag as f64).cos())
                        .sum()
                })
                .collect()
        };
        let (autocorrelation, cross_correlation) = (
            compute_correlation(&formant_spectrum),
            compute_correlation(&|angle| formant_spectrum(angle) * gain(angle)),
        );
        let mut rows: Vec<Vec<f64>> = (0..size)
            .map(|row| {
                (0..size)
                    .map(|column| autocorrelation[row.abs_diff(column)])
                    .chain([cross_correlation[row]])
                    .collect()
            })
            .collect();
        for pivot in 0..size {
            let pivot_row = rows[pivot].clone();
            for (_, row) in rows
                .iter_mut()
                .enumerate()
                .filter(|(index, _)| *index != pivot)
            {
                let factor = row[pivot] / pivot_row[pivot];
                row.iter_mut()
                    .zip(&pivot_row)
                    .for_each(|(value, pivot_value)| *value -= factor * pivot_value);
            }
        }
        assert_taps(&taps, |lag| rows[lag][size] / rows[lag][lag]);
    }
}
