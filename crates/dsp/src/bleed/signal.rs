//! One microphone or sidechain channel: its spectra before and after cancellation.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::buffer::{LazyBuffer, SpectrumHistory};
use super::coupling::MEASURED_HOPS;
use super::delay::{BLOCK_HOPS, count_side_blocks};
use super::filter::SPAN_HOPS;
use crate::math::complex::{Complex, ComplexBlock};
use crate::math::fft::Spectrum;
use crate::math::vector::{AlignedBuffer, DB_PER_POWER_DOUBLING, LANES, lerp, log2, splat};
use crate::spectrum::framing::{Framing, SPEECH_BINS, SPEECH_VECTORS};
use crate::spectrum::stft::POWER_FLOOR;

/// The smoothing coefficient per hop of `attenuation_db`. Higher disables a diverged filter sooner,
/// and toggles more often.
const VALIDATION_SMOOTHING: f32 = 0.15;
/// The hysteresis of `is_prediction_valid`: it is set above `VALID_DB` and cleared below
/// `INVALID_DB`.
const VALID_DB: f32 = 0.3;
const INVALID_DB: f32 = -2.0;
/// The limit of one bin's attenuation, in log₂ power (±30 dB).
const MAX_LOG_ATTENUATION: f32 = 10.0;
/// The smoothing coefficient of `ψ` per hop. Higher resumes adaptation sooner after double talk,
/// with a noisier step size.
const ERROR_SMOOTHING: f32 = 0.3;
/// The weights of `Σ p·|r|²` and `ψ` in the innovation variance. Higher adapts more slowly, and is
/// more robust to double talk.
const PREDICTION_VARIANCE_WEIGHT: f32 = 0.7;
const ERROR_WEIGHT: f32 = 2.5;
/// Cancellation may raise a bin's power by this factor. The bound keeps mutual paths stable.
const MAX_POWER_GAIN: f32 = 8.0;

pub struct Signal {
    pub input: LazyBuffer<ComplexBlock>,
    /// `input` minus the predictions of all paths into this signal.
    pub error: LazyBuffer<ComplexBlock>,
    /// The recent errors, which are the input of the paths out of this signal.
    pub history: SpectrumHistory,
    /// The recent inputs at unit magnitude, one for every `BLOCK_HOPS` hops.
    pub phase_history: SpectrumHistory,
    /// The mean over the bins below 8 kHz of the input's level minus the error's.
    attenuation_db: f32,
    /// Whether `attenuation_db` shows that the prediction lowers the level. If not, the input is
    /// unchanged.
    pub is_prediction_valid: bool,
    /// The predictions' error variance, `Σ p·|r|²`.
    pub prediction_variance: AlignedBuffer,
    /// The reciprocal of the error's expected power.
    pub innovation_precision: AlignedBuffer,
    /// `ψ`, the smoothed power of `error`.
    error_power: AlignedBuffer,
    /// Whether a running path leads into this signal.
    pub has_bleed: bool,
}

impl Signal {
    pub fn new(framing: &Framing, vector_count: usize) -> Self {
        let block_count = count_side_blocks(framing) + 1;
        Self {
            input: LazyBuffer::new(vector_count),
            error: LazyBuffer::new(vector_count),
            history: SpectrumHistory::new(
                vector_count,
                block_count * BLOCK_HOPS + SPAN_HOPS.max(MEASURED_HOPS),
            ),
            phase_history: SpectrumHistory::new(SPEECH_VECTORS, block_count),
            attenuation_db: 0.0,
            is_prediction_valid: false,
            prediction_variance: AlignedBuffer::new(vector_count * LANES),
            innovation_precision: AlignedBuffer::new(vector_count * LANES),
            error_power: AlignedBuffer::new(vector_count * LANES),
            has_bleed: false,
        }
    }

    pub fn clear_history(&mut self) {
        self.history.clear();
        self.phase_history.clear();
    }

    pub fn reset(&mut self) {
        self.attenuation_db = 0.0;
        self.is_prediction_valid = false;
        self.error_power.fill(0.0);
        self.has_bleed = false;
    }

    #[simd]
    pub fn push<S: Simd>(&mut self, simd: S, spectrum: &Spectrum) {
        let blocks = self.input.iter_mut().zip(self.history.advance());
        for (vector, (input, newest)) in blocks.enumerate() {
            let bins = spectrum.load(simd, vector);
            bins.store(input);
            bins.store(newest);
        }
        self.prediction_variance.fill(0.0);
    }

    #[simd]
    pub fn push_phase<S: Simd>(&mut self, simd: S) {
        for (phase, input) in self.phase_history.advance().iter_mut().zip(&*self.input) {
            let input = Complex::load(simd, input);
            let magnitude = input.power_with_floor(POWER_FLOOR).sqrt();
            input.scale(magnitude.recip()).store(phase);
        }
    }

    /// Writes the error, limited by `MAX_POWER_GAIN`, to the newest frame of `history`.
    #[simd]
    pub fn store_error_in_history<S: Simd>(&mut self, simd: S) {
        let spectra = self.input.iter().zip(&*self.error);
        for (newest, (input, error)) in self.history.newest_mut().iter_mut().zip(spectra) {
            let error = Complex::load(simd, error);
            let limit = Complex::load(simd, input).power() * MAX_POWER_GAIN;
            let gain = (limit / error.power_with_floor(POWER_FLOOR))
                .min(1.0)
                .sqrt();
            error.scale(gain).store(newest);
        }
    }

    #[simd]
    pub fn update_attenuation<S: Simd>(&mut self, simd: S) {
        let mut sum = splat(simd, 0.0);
        for (input, error) in self.input.iter().zip(&self.error[..SPEECH_VECTORS]) {
            let input_power = Complex::load(simd, input).power_with_floor(POWER_FLOOR);
            let error_power = Complex::load(simd, error).power_with_floor(POWER_FLOOR);
            sum += (log2(input_power) - log2(error_power))
                .max(-MAX_LOG_ATTENUATION)
                .min(MAX_LOG_ATTENUATION);
        }
        let attenuation_db = sum.reduce_sum() * DB_PER_POWER_DOUBLING / SPEECH_BINS as f32 + 1e-9;
        self.attenuation_db += VALIDATION_SMOOTHING * (attenuation_db - self.attenuation_db);
        let threshold_db = if self.is_prediction_valid {
            INVALID_DB
        } else {
            VALID_DB
        };
        self.is_prediction_valid = self.attenuation_db > threshold_db;
        if !self.is_prediction_valid {
            self.history.newest_mut().copy_from_slice(&self.input);
        }
    }

    pub fn is_diverged(&self) -> bool {
        self.attenuation_db < INVALID_DB
    }

    /// Whether the newest frame of `history` has had a prediction subtracted.
    pub fn is_cancelled(&self) -> bool {
        self.has_bleed && self.is_prediction_valid
    }

    #[simd]
    pub fn update_innovation_precision<S: Simd>(&mut self, simd: S) {
        for (vector, error) in self.error.iter().enumerate() {
            let power = Complex::load(simd, error).power_with_floor(POWER_FLOOR);
            let smoothed = lerp(self.error_power.load(simd, vector), power, ERROR_SMOOTHING);
            self.error_power.store(vector, smoothed);
            let prediction_variance = self.prediction_variance.load(simd, vector);
            let variance =
                prediction_variance.mul_add(PREDICTION_VARIANCE_WEIGHT, smoothed * ERROR_WEIGHT);
            self.innovation_precision.store(vector, variance.recip());
        }
    }
}
