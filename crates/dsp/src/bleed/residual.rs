//! Suppression of the bleed that the linear filters leave: misadjustment, and reverb beyond their
//! last tap. Its power is `λ = u·Σ p·|r|² + v·Y`, where `Y` is the decaying envelope of the predicted
//! power. A decision-directed Wiener gain removes it, down to the track's noise floor.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::buffer::LazyBuffer;
use super::signal::Signal;
use crate::math::complex::Complex;
use crate::math::fft::Spectrum;
use crate::math::vector::{LANES, Vector, lerp, splat};
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::stft::POWER_FLOOR;

/// `u` and `v`. Higher attenuates more bleed in the pauses, and more of the target in double talk.
const PREDICTION_VARIANCE_WEIGHT: f32 = 1.5;
const ENVELOPE_WEIGHT: f32 = 0.012;
/// The decay factor of `Y` per hop. Higher suppresses longer reverb, and more of the target after
/// it.
const ENVELOPE_DECAY: f32 = 0.95;
/// The decision-directed weight of the previous frame. Higher gives less musical noise, and
/// attenuates onsets.
const PRIOR_SNR_SMOOTHING: f32 = 0.75;
/// Minimum tracking of the noise floor: the power's smoothing coefficient, and the minimum's rise
/// factor, per hop.
const POWER_SMOOTHING: f32 = 0.1;
const NOISE_RISE: f32 = 1.004;
/// The output's floor, as a fraction of that minimum. Lower removes more bleed, and biases the
/// noise estimators downward.
const NOISE_FLOOR_FRACTION: f32 = 0.15;
/// The smoothing per hop of the powers behind the reported attenuation.
const METER_SMOOTHING: f32 = 0.02;
/// A frame's weight in those powers is the cancelled fraction of its power, raised to this
/// exponent.
const METER_EXPONENT: i32 = 16;

/// The state of one vector of bins.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Band {
    envelope: [f32; LANES],
    smoothed_power: [f32; LANES],
    noise_power: [f32; LANES],
    previous_clean_power: [f32; LANES],
}

impl Band {
    /// The gain for a frame whose error has the power `power`.
    #[inline(always)]
    fn compute_gain<S: Simd>(
        &mut self,
        simd: S,
        [power, predicted, prediction_variance]: [Vector<S>; 3],
    ) -> Vector<S> {
        let envelope = lerp(
            predicted,
            Vector::load_array_ref(simd, &self.envelope),
            ENVELOPE_DECAY,
        );
        let smoothed = lerp(
            Vector::load_array_ref(simd, &self.smoothed_power),
            power,
            POWER_SMOOTHING,
        );
        let noise = (Vector::load_array_ref(simd, &self.noise_power) * NOISE_RISE).min(smoothed);
        let residual = envelope.mul_add(
            ENVELOPE_WEIGHT,
            prediction_variance * PREDICTION_VARIANCE_WEIGHT,
        );
        let previous = Vector::load_array_ref(simd, &self.previous_clean_power);
        let clean = lerp((power - residual).max(0.0), previous, PRIOR_SNR_SMOOTHING);
        let gain = (clean / (clean + residual)).max(1e-4);
        envelope.store_array(&mut self.envelope);
        smoothed.store_array(&mut self.smoothed_power);
        noise.store_array(&mut self.noise_power);
        (power * gain)
            .mul_add(gain, POWER_FLOOR)
            .store_array(&mut self.previous_clean_power);
        let floor = noise * NOISE_FLOOR_FRACTION;
        gain.max((floor / power).min(1.0).sqrt())
    }
}

pub struct ResidualSuppressor {
    bands: LazyBuffer<Band>,
    /// The spectrum that was subtracted from the latest frame.
    pub removed: Spectrum,
    /// The latest frame's input power minus its output power.
    pub removed_power: f32,
    /// Smoothed input and output power, weighted toward the frames that are bleed alone.
    meter_powers: [f32; 2],
}

impl ResidualSuppressor {
    pub fn new(vector_count: usize, bin_count: usize) -> Self {
        Self {
            bands: LazyBuffer::new(vector_count),
            removed: Spectrum::new(bin_count),
            removed_power: 0.0,
            meter_powers: [POWER_FLOOR; 2],
        }
    }

    pub fn reset(&mut self) {
        self.bands.clear();
        for band in self.bands.iter_mut() {
            band.noise_power = [1.0; LANES];
        }
        self.meter_powers = [POWER_FLOOR; 2];
    }

    /// The power ratio of input to output.
    pub fn attenuation(&self) -> f32 {
        self.meter_powers[0] / self.meter_powers[1]
    }

    /// Subtracts the fraction `depth` of the bleed's amplitude from `frame`.
    #[simd]
    pub fn process<S: Simd>(
        &mut self,
        simd: S,
        signal: &Signal,
        depth: f32,
        frame: &mut AnalysisFrame,
    ) {
        let [mut input_sum, mut output_sum, mut error_sum] = [splat(simd, 0.0); 3];
        let spectra = signal
            .input
            .iter()
            .zip(&*signal.error)
            .zip(signal.history.frame(0));
        for (vector, (band, ((input, error), limited_error))) in
            self.bands.iter_mut().zip(spectra).enumerate()
        {
            let input = Complex::load(simd, input);
            let predicted = input
                .subtract(Complex::load(simd, error))
                .power_with_floor(POWER_FLOOR);
            let error = Complex::load(simd, limited_error);
            let prediction_variance = signal.prediction_variance.load(simd, vector);
            let gain = band.compute_gain(
                simd,
                [
                    error.power_with_floor(POWER_FLOOR),
                    predicted,
                    prediction_variance,
                ],
            );
            let removed = input.subtract(error.scale(gain)).scale(splat(simd, depth));
            let output = input.subtract(removed);
            self.removed.store(vector, removed);
            frame.spectrum.store(vector, output);
            frame
                .power
                .store(vector, output.power_with_floor(POWER_FLOOR));
            input_sum += input.power();
            output_sum += output.power();
            error_sum += error.power();
        }
        let (input_power, output_power) = (input_sum.reduce_sum(), output_sum.reduce_sum());
        self.removed_power = input_power - output_power;
        let cancelled = 1.0 - error_sum.reduce_sum() / (input_power + POWER_FLOOR);
        let smoothing = METER_SMOOTHING * cancelled.max(0.5).powi(METER_EXPONENT);
        for (mean, power) in self
            .meter_powers
            .iter_mut()
            .zip([input_power, output_power])
        {
            *mean += smoothing * (power + POWER_FLOOR - *mean);
        }
    }
}
