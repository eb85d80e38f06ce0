//! Estimates each harmonic's complex amplitude by recursive weighted least squares: one scalar
//! Kalman filter per harmonic.
//!
//! The measurement noise is estimated from the harmonic's recent error, so observations during
//! speech and music have little weight.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::complex::Complex;
use crate::math::fft::Spectrum;
use crate::math::vector::{AlignedBuffer, Vector, lane_indices, lerp, splat};
use crate::repair::SILENT_POWER;

/// Covers 8 kHz on 50 Hz mains. Index 0 is unused.
pub const HARMONIC_COUNT: usize = 160;
/// The number of cycles that are averaged into one observation. The estimate refers to the middle
/// one.
pub const WINDOW_CYCLES: usize = 7;
/// The standard deviation of the Gaussian window. Wider resolves a note from a harmonic, and
/// narrower uses shorter pauses.
const WINDOW_SIGMA_CYCLES: f32 = 1.5;
/// The weight of the variance between cycles in the measurement noise. Higher reacts sooner to a
/// word's onset, and converges more slowly.
const WIDEBAND_NOISE_WEIGHT: f32 = 0.2;
/// The squared error counts as measurement noise up to this multiple of the variance between
/// cycles. Higher rejects more interference, and corrects a wrong estimate more slowly.
const CYCLE_VARIANCE_FACTOR: f32 = 0.25;
/// The minimum fraction of the squared error that counts as measurement noise.
const MIN_NOISE_FRACTION: f32 = 0.05;
/// The smoothing coefficient of falling measurement noise, per cycle. Higher uses shorter pauses,
/// and gives chance minima more weight.
const NOISE_RELEASE: f32 = 0.5;
/// The factor on the measurement noise for the correlation between overlapping observations.
const OVERLAP_FACTOR: f32 = 7.0;
/// The variance added per cycle, relative to the harmonic's power. Higher tracks a changing
/// waveform, and cancels a constant one less deeply.
const PROCESS_NOISE: f32 = 1e-7;
/// The smoothing coefficient of the weighted mean error (the bias), per cycle.
const BIAS_SMOOTHING: f32 = 0.02;
/// The squared bias, in multiples of its variance, above which the amplitude is drifting. Lower
/// tracks drift sooner, and reacts more to noise.
const BIAS_THRESHOLD: f32 = 3.0;
/// The fraction of the squared bias above that threshold that is added to the variance per cycle.
const BIAS_PROCESS_NOISE: f32 = 0.05;
/// `c` in the shrinkage `(1 − c·variance/|a|²)₊`. Higher subtracts less estimation noise, and less
/// of weak harmonics.
const SHRINKAGE_FACTOR: f32 = 2.0;
/// The harmonic-to-interference power ratio at which a harmonic has half its weight in the fit.
const MASKING_FACTOR: f32 = 2.0;
/// The squared error, relative to the harmonic's power, at which its fit is 0.
const NEUTRAL_RELATIVE_ERROR: f32 = 0.5;
/// Limits the effect of one masked harmonic on the fit.
const MAX_RELATIVE_ERROR: f32 = 1.5;
/// The number of equal harmonics that give a fit of 1. Fewer give less, since one note can mask
/// them all.
const TYPICAL_HARMONIC_COUNT: f32 = 6.0;

/// The errors that are common to all harmonics in one observation.
#[derive(Default)]
pub struct Measurement {
    /// The errors of the fundamental's phase (radians) and of the natural log of the gain, each as
    /// `(error·precision, precision)`.
    pub phase: (f32, f32),
    pub log_gain: (f32, f32),
    /// The goodness of fit: positive if the harmonics match the prediction, 0 if they are masked,
    /// and otherwise negative.
    pub fit: f32,
    pub is_silent: bool,
}

/// Statistics of the predicted hum.
#[derive(Clone, Copy, Default)]
pub struct CombStatistics {
    /// The mean square.
    pub power: f32,
    /// The number of harmonics whose shrinkage gain exceeds 0.8.
    pub harmonic_count: u32,
    /// The squared distance of the magnitudes from the reference magnitudes, relative to the
    /// reference's power.
    pub magnitude_distance: f32,
}

pub struct HarmonicEstimator {
    /// The harmonics' amplitudes in each recent cycle, oldest first.
    cycles: [Spectrum; WINDOW_CYCLES],
    window: [f32; WINDOW_CYCLES],
    observed: Spectrum,
    /// The variance of the cycles around `observed`.
    cycle_variance: AlignedBuffer,
    amplitude: Spectrum,
    /// The error variance of `amplitude`.
    variance: AlignedBuffer,
    measurement_noise: AlignedBuffer,
    /// Leaky sums of `error / measurement_noise` and of `1 / measurement_noise`.
    bias: Spectrum,
    bias_weight: AlignedBuffer,
    /// The smoothed magnitudes during cancellation, which identify the hum after loss of lock.
    reference_magnitude: AlignedBuffer,
    needs_initialisation: bool,
}

impl HarmonicEstimator {
    pub fn new() -> Self {
        let window: [f32; WINDOW_CYCLES] = std::array::from_fn(|cycle| {
            (-0.5 * ((cycle as f32 - (WINDOW_CYCLES / 2) as f32) / WINDOW_SIGMA_CYCLES).powi(2))
                .exp()
        });
        Self {
            cycles: std::array::from_fn(|_| Spectrum::new(HARMONIC_COUNT)),
            window: window.map(|weight| weight / window.iter().sum::<f32>()),
            observed: Spectrum::new(HARMONIC_COUNT),
            cycle_variance: AlignedBuffer::new(HARMONIC_COUNT),
            amplitude: Spectrum::new(HARMONIC_COUNT),
            variance: AlignedBuffer::new(HARMONIC_COUNT),
            measurement_noise: AlignedBuffer::new(HARMONIC_COUNT),
            bias: Spectrum::new(HARMONIC_COUNT),
            bias_weight: AlignedBuffer::new(HARMONIC_COUNT),
            reference_magnitude: AlignedBuffer::new(HARMONIC_COUNT),
            needs_initialisation: true,
        }
    }

    pub fn reset(&mut self) {
        self.reference_magnitude.fill(0.0);
    }

    /// Reinitialises the estimate at the next observation.
    pub fn restart(&mut self) {
        self.needs_initialisation = true;
    }

    /// The variance between the recent cycles, summed over harmonics, as a mean square.
    pub fn cycle_variance_power(&self) -> f32 {
        2.0 * self.cycle_variance.iter().sum::<f32>()
    }

    /// Drops the oldest cycle, and returns the buffer for the newest.
    pub fn advance_history(&mut self) -> &mut Spectrum {
        self.cycles.rotate_left(1);
        &mut self.cycles[WINDOW_CYCLES - 1]
    }

    /// The time update: applies the predicted changes of `phase` and `log_gain`, and measures the
    /// error against the recent cycles.
    #[simd]
    pub fn observe<S: Simd>(&mut self, simd: S, phase: f32, log_gain: f32) -> Measurement {
        let zero = splat(simd, 0.0);
        let mut sums = [zero; 7];
        for vector in self.measurement_noise.vectors() {
            let harmonic = lane_indices(simd, vector);
            let (mut observed, mut mean_cycle_power) = (Complex::zero(simd), zero);
            for (cycle, &weight) in self.cycles.iter().zip(&self.window) {
                let cycle = cycle.load(simd, vector);
                observed = observed.add_scaled(cycle, splat(simd, weight));
                mean_cycle_power = compute_power(cycle).mul_add(weight, mean_cycle_power);
            }
            self.observed.store(vector, observed);
            let observed_power = compute_power(observed);
            if self.needs_initialisation {
                self.amplitude.store(vector, Complex::zero(simd));
                self.bias.store(vector, Complex::zero(simd));
                self.bias_weight.store(vector, zero);
                self.variance
                    .store(vector, mean_cycle_power * (4.0 * OVERLAP_FACTOR));
                self.measurement_noise.store(vector, observed_power);
            }
            let amplitude = apply_small_change(
                self.amplitude.load(simd, vector),
                harmonic * phase,
                log_gain,
            );
            self.amplitude.store(vector, amplitude);
            let error = observed.subtract(amplitude);

            // A stationary error that is no larger than the hum is estimation error, not
            // measurement noise.
            let cycle_variance = (mean_cycle_power - observed_power).max(0.0);
            self.cycle_variance.store(vector, cycle_variance);
            let excess_magnitude =
                (observed_power.sqrt() - compute_power(amplitude).sqrt()).max(0.0);
            let interference_bound = (cycle_variance * CYCLE_VARIANCE_FACTOR)
                .max(excess_magnitude * excess_magnitude)
                .max(compute_power(error) * MIN_NOISE_FRACTION);
            let instantaneous_noise = cycle_variance.mul_add(
                WIDEBAND_NOISE_WEIGHT,
                compute_power(error)
                    .min(observed_power)
                    .min(interference_bound),
            );
            let measurement_noise = lerp(
                self.measurement_noise.load(simd, vector),
                instantaneous_noise,
                NOISE_RELEASE,
            )
            .max(instantaneous_noise);
            self.measurement_noise.store(vector, measurement_noise);

            let variance = self.variance.load(simd, vector);
            let shrinkage = compute_shrinkage(amplitude, variance);
            let estimate = amplitude.scale(shrinkage);
            let weight = (measurement_noise.mul_add(OVERLAP_FACTOR, variance) * 0.5).recip();
            let precision = compute_power(amplitude) * weight * shrinkage * shrinkage;
            let Complex {
                re: in_phase,
                im: quadrature,
            } = error.multiply_conjugate(estimate);
            let unmasked_fraction = compute_power(estimate)
                / excess_magnitude
                    .mul_add(excess_magnitude, cycle_variance)
                    .mul_add(MASKING_FACTOR, compute_power(estimate));
            let relative_error = (compute_power(observed.subtract(estimate))
                / compute_power(estimate))
            .min(MAX_RELATIVE_ERROR);
            let fit_weight = compute_power(estimate).sqrt().sqrt() * shrinkage * shrinkage;
            let terms = [
                quadrature * weight * harmonic,
                precision * harmonic * harmonic,
                in_phase * weight,
                precision,
                (-relative_error).mul_add(NEUTRAL_RELATIVE_ERROR.recip(), 1.0)
                    * unmasked_fraction
                    * fit_weight,
                fit_weight * fit_weight,
                observed_power,
            ];
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum += term;
            }
        }
        self.needs_initialisation = false;
        let sums = sums.map(|sum| sum.reduce_sum());
        Measurement {
            phase: (sums[0], sums[1]),
            log_gain: (sums[2], sums[3]),
            fit: (sums[4] / (TYPICAL_HARMONIC_COUNT * sums[5] + SILENT_POWER).sqrt())
                .clamp(-2.0, 2.0),
            is_silent: sums[6] < 2.0 * HARMONIC_COUNT as f32 * SILENT_POWER,
        }
    }

    /// Writes the estimate times the conjugate of the observation, divided by a phase-independent
    /// variance. Returns the correlation that an exact match would give.
    #[simd]
    pub fn write_cross_spectrum<S: Simd>(&self, simd: S, cross_spectrum: &mut Spectrum) -> f32 {
        let mut matched_correlation = splat(simd, 0.0);
        for vector in self.measurement_noise.vectors() {
            let amplitude = self.amplitude.load(simd, vector);
            let estimate = amplitude.scale(compute_shrinkage(
                amplitude,
                self.variance.load(simd, vector),
            ));
            let observed = self.observed.load(simd, vector);
            let difference = compute_power(observed).sqrt() - compute_power(estimate).sqrt();
            let variance = difference * difference
                + self.cycle_variance.load(simd, vector) * CYCLE_VARIANCE_FACTOR
                + compute_power(estimate) * MIN_NOISE_FRACTION;
            // The floor gives no weight to a harmonic whose estimate is 0.
            let weight = (variance + SILENT_POWER * 1e3).recip();
            let product = estimate.multiply_conjugate(observed).scale(weight);
            cross_spectrum.store(vector, product);
            matched_correlation += compute_power(estimate) * weight;
        }
        matched_correlation.reduce_sum()
    }

    /// Advances the fundamental's phase by `angle` radians, which need not be small.
    #[simd]
    pub fn shift_phase<S: Simd>(&mut self, simd: S, angle: f32) {
        for vector in self.measurement_noise.vectors() {
            let angles = lane_indices(simd, vector) * angle;
            let cosine = Vector::from_fn(simd, |lane| angles[lane].cos());
            let sine = Vector::from_fn(simd, |lane| angles[lane].sin());
            let rotated = self
                .amplitude
                .load(simd, vector)
                .multiply(Complex::new((cosine, sine)));
            self.amplitude.store(vector, rotated);
        }
    }

    /// The measurement update: applies the common corrections `phase` and `log_gain`, then corrects
    /// each harmonic by its Kalman gain times the remaining error.
    #[simd]
    pub fn correct<S: Simd>(&mut self, simd: S, phase: f32, log_gain: f32) {
        for vector in self.measurement_noise.vectors() {
            let angle = lane_indices(simd, vector) * phase;
            let amplitude = apply_small_change(self.amplitude.load(simd, vector), angle, log_gain);
            let error = self.observed.load(simd, vector).subtract(amplitude);
            let measurement_noise = self.measurement_noise.load(simd, vector) * OVERLAP_FACTOR;

            let bias = self
                .bias
                .load(simd, vector)
                .scale(splat(simd, 1.0 - BIAS_SMOOTHING));
            let bias = bias.add_scaled(error, measurement_noise.recip());
            let weight = self.bias_weight.load(simd, vector) * (1.0 - BIAS_SMOOTHING)
                + measurement_noise.recip();
            let bias_variance = weight.recip();
            // Limiting the drift to the harmonic's power keeps a sustained note out of the
            // estimate.
            let drift_power = (compute_power(bias.scale(bias_variance))
                - bias_variance * BIAS_THRESHOLD)
                .min(compute_power(amplitude) + bias_variance)
                .max(0.0);

            let variance = self.variance.load(simd, vector)
                + compute_power(amplitude) * PROCESS_NOISE
                + drift_power * BIAS_PROCESS_NOISE;
            let gain = variance / (variance + measurement_noise);
            let amplitude = amplitude.add_scaled(error, gain);
            let bias = bias.add_scaled(error, -gain * weight);
            self.amplitude.store(vector, amplitude);
            self.variance.store(vector, gain * measurement_noise);
            self.bias.store(vector, bias);
            self.bias_weight.store(vector, weight);
        }
    }

    /// Writes the amplitudes, after shrinkage and a further change of `phase` and `log_gain`, to
    /// `prediction`. Updates the reference magnitudes with the coefficient `reference_smoothing`.
    #[simd]
    pub fn predict<S: Simd>(
        &mut self,
        simd: S,
        (phase, log_gain): (f32, f32),
        reference_smoothing: f32,
        prediction: &mut Spectrum,
    ) -> CombStatistics {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let mut sums = [zero; 4];
        for vector in self.measurement_noise.vectors() {
            let amplitude = self.amplitude.load(simd, vector);
            let shrinkage = compute_shrinkage(amplitude, self.variance.load(simd, vector));
            let angle = lane_indices(simd, vector) * phase;
            let predicted = apply_small_change(amplitude.scale(shrinkage), angle, log_gain);
            prediction.store(vector, predicted);

            let (magnitude, reference_magnitude) = (
                compute_power(predicted).sqrt(),
                self.reference_magnitude.load(simd, vector),
            );
            self.reference_magnitude.store(
                vector,
                lerp(reference_magnitude, magnitude, reference_smoothing),
            );
            sums[0] += compute_power(predicted) * 2.0;
            sums[1] += shrinkage.simd_gt(0.8).select(one, zero);
            sums[2] += compute_power(Complex::new((magnitude - reference_magnitude, zero)));
            sums[3] += compute_power(Complex::new((reference_magnitude, zero)));
        }
        let sums = sums.map(|sum| sum.reduce_sum());
        CombStatistics {
            power: sums[0],
            harmonic_count: sums[1] as u32,
            magnitude_distance: sums[2] / sums[3],
        }
    }
}

#[inline(always)]
fn compute_shrinkage<S: Simd>(amplitude: Complex<S>, variance: Vector<S>) -> Vector<S> {
    (-(variance + SILENT_POWER) * SHRINKAGE_FACTOR / compute_power(amplitude) + 1.0).max(0.0)
}

/// `z·e^(log_gain + j·angle)`, for small changes.
#[inline(always)]
fn apply_small_change<S: Simd>(z: Complex<S>, angle: Vector<S>, log_gain: f32) -> Complex<S> {
    let tangent = angle * (angle * angle).mul_add(1.0 / 24.0, 0.5);
    let scale = splat(angle.simd, 1.0 + log_gain) / tangent.mul_add(tangent, 1.0);
    let (cosine, sine) = (
        (-tangent).mul_add(tangent, 1.0) * scale,
        tangent * scale * 2.0,
    );
    z.multiply(Complex::new((cosine, sine)))
}

/// `|z|²`, with a floor that keeps quotients finite.
#[inline(always)]
fn compute_power<S: Simd>(z: Complex<S>) -> Vector<S> {
    z.power_with_floor(SILENT_POWER)
}
