//! The band below 1 kHz, whitened by its own short-time magnitude spectrum. Loud and quiet frames
//! then have equal weight, and a peak in the long-term spectrum measures phase coherence, not
//! level.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::complex::Complex;
use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::{AlignedBuffer, LANES, lerp, load_unaligned, splat};
use crate::repair::SILENT_POWER;

const DECIMATED_RATE_HZ: f32 = 2000.0;
/// In decimated samples (128 ms). Shorter cannot resolve adjacent harmonics, and longer does not
/// fit between words.
const FRAME_SIZE: usize = 256;
pub const HOP_SIZE: usize = FRAME_SIZE / 4;
pub const BIN_COUNT: usize = FRAME_SIZE / 2;
/// The number of whitened samples that are stored (1.5 s).
pub const HISTORY_LENGTH: usize = 48 * HOP_SIZE;
/// The `smoothed_power` of a sinusoid whose mean square is 1.
pub const UNIT_SINUSOID_POWER: f32 = (3 * FRAME_SIZE * FRAME_SIZE / 16) as f32;
/// The power gain of whitening and overlap-add for a stationary sinusoid, which is divided out.
const WHITENING_POWER_GAIN: f32 = 27.0;
/// The floor of the whitening divisor, relative to the frame's power (−70 dB). Weaker bins hold
/// rounding error and leakage, and are not amplified.
const WHITENING_FLOOR: f32 = 1e-7;

pub struct LowBand {
    pub sample_rate: f32,
    decimation: usize,
    /// The decimation filter: a cubic B-spline.
    kernel: AlignedBuffer,
    /// `kernel.len()` past samples, followed by the current hop.
    input: AlignedBuffer,
    input_fill: usize,
    frame: AlignedBuffer,
    window: AlignedBuffer,
    fft: Fft,
    spectrum: Spectrum,
    /// The power spectrum, offset by one bin, with a zero at each end.
    power: AlignedBuffer,
    /// The power summed over three adjacent bins, and smoothed over frames.
    pub smoothed_power: AlignedBuffer,
    /// A ring buffer of the whitened signal. A stationary sinusoid has an amplitude near 1.
    whitened: AlignedBuffer,
    newest_hop_index: usize,
}

impl LowBand {
    pub fn new(sample_rate: f32) -> Self {
        let decimation = (sample_rate / DECIMATED_RATE_HZ).round() as usize;
        let cubic_spline = |tap: usize| {
            let distance = ((tap as f32 + 0.5) / decimation as f32 - 2.0).abs();
            ((2.0 - distance).powi(3) - 4.0 * (1.0 - distance).max(0.0).powi(3)) / 6.0
        };
        let kernel =
            AlignedBuffer::from_fn(4 * decimation, |tap| cubic_spline(tap) / decimation as f32);
        Self {
            sample_rate: sample_rate / decimation as f32,
            decimation,
            input: AlignedBuffer::new(kernel.len() + HOP_SIZE * decimation),
            kernel,
            input_fill: 0,
            frame: AlignedBuffer::new(FRAME_SIZE),
            window: AlignedBuffer::from_fn(FRAME_SIZE, |index| {
                (PI * index as f32 / FRAME_SIZE as f32).sin().powi(2)
            }),
            fft: Fft::new(FRAME_SIZE),
            spectrum: Spectrum::new(BIN_COUNT + 1),
            power: AlignedBuffer::new(BIN_COUNT + 2),
            smoothed_power: AlignedBuffer::new(BIN_COUNT),
            whitened: AlignedBuffer::new(HISTORY_LENGTH),
            newest_hop_index: 0,
        }
    }

    pub fn reset(&mut self) {
        for buffer in [
            &mut self.input,
            &mut self.frame,
            &mut self.smoothed_power,
            &mut self.whitened,
        ] {
            buffer.fill(0.0);
        }
        (self.input_fill, self.newest_hop_index) = (0, 0);
    }

    pub fn bin_index(&self, frequency_hz: f32) -> usize {
        (frequency_hz * FRAME_SIZE as f32 / self.sample_rate).round() as usize
    }

    /// The number of samples until the hop ends, which is the longest input of [`Self::push`].
    pub fn remaining_count(&self) -> usize {
        HOP_SIZE * self.decimation - self.input_fill
    }

    /// Returns whether the samples completed a hop.
    pub fn push(&mut self, samples: &[f32]) -> bool {
        self.input[self.kernel.len() + self.input_fill..][..samples.len()].copy_from_slice(samples);
        self.input_fill += samples.len();
        self.remaining_count() == 0
    }

    /// Whitens a completed hop. Returns its mean square, or None if the whole frame is silent.
    #[simd]
    pub fn analyse<S: Simd>(&mut self, simd: S) -> Option<f32> {
        self.frame.copy_within(HOP_SIZE.., 0);
        for (index, sample) in self.frame[FRAME_SIZE - HOP_SIZE..].iter_mut().enumerate() {
            let input = &self.input[(index + 1) * self.decimation..][..self.kernel.len()];
            let mut sum = splat(simd, 0.0);
            for vector in self.kernel.vectors() {
                sum = load_unaligned(simd, input, vector * LANES)
                    .mul_add(self.kernel.load(simd, vector), sum);
            }
            *sample = sum.reduce_sum();
        }
        let mut energy = splat(simd, 0.0);
        for vector in self.kernel.vectors().end..self.input.vectors().end {
            let samples = self.input.load(simd, vector);
            energy = samples.mul_add(samples, energy);
        }
        let mean_square = energy.reduce_sum() / self.input_fill as f32;
        self.input
            .copy_within(self.input_fill..self.input_fill + self.kernel.len(), 0);
        self.input_fill = 0;

        for vector in self.frame.vectors() {
            let windowed = self.frame.load(simd, vector) * self.window.load(simd, vector);
            self.fft.samples.store(vector, windowed);
        }
        self.fft.forward(&mut self.spectrum);
        let mut total_power = splat(simd, 0.0);
        for vector in self.smoothed_power.vectors() {
            let power = self
                .spectrum
                .load(simd, vector)
                .power_with_floor(SILENT_POWER);
            power.store_slice(&mut self.power[vector * LANES + 1..][..LANES]);
            total_power += power;
        }
        let total_power = total_power.reduce_sum();
        for vector in self.smoothed_power.vectors() {
            let power = |offset| load_unaligned(simd, &self.power, vector * LANES + offset);
            let local_power = power(0) + power(1) + power(2) + total_power * WHITENING_FLOOR;
            self.smoothed_power.store(
                vector,
                lerp(self.smoothed_power.load(simd, vector), local_power, 0.5),
            );
            let bins = self.spectrum.load(simd, vector);
            let scale = (local_power * WHITENING_POWER_GAIN).sqrt().recip();
            self.spectrum.store(vector, bins.scale(scale));
        }
        self.spectrum.store(BIN_COUNT / LANES, Complex::zero(simd));
        self.fft.inverse(&self.spectrum);

        self.newest_hop_index = (self.newest_hop_index + HOP_SIZE) % HISTORY_LENGTH;
        self.whitened[self.newest_hop_index..][..HOP_SIZE].fill(0.0);
        for vector in self.frame.vectors() {
            let index = (self.newest_hop_index + HOP_SIZE + HISTORY_LENGTH - FRAME_SIZE
                + vector * LANES)
                % HISTORY_LENGTH
                / LANES;
            let (frame, window) = (
                self.fft.samples.load(simd, vector),
                self.window.load(simd, vector),
            );
            self.whitened.store(
                index,
                frame.mul_add(window, self.whitened.load(simd, index)),
            );
        }
        (total_power > 2.0 * BIN_COUNT as f32 * SILENT_POWER).then_some(mean_square)
    }

    /// Copies the whitened signal to `output`, oldest first, and pads it with zeros.
    pub fn copy_whitened(&self, output: &mut [f32]) {
        let (newer, older) = self.whitened.split_at(self.newest_hop_index + HOP_SIZE);
        output[..older.len()].copy_from_slice(older);
        output[older.len()..HISTORY_LENGTH].copy_from_slice(newer);
        output[HISTORY_LENGTH..].fill(0.0);
    }
}
