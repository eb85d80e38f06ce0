//! Phase-synchronous analysis and wavetable synthesis of one mains cycle. The input is accumulated
//! into a table indexed by the oscillator's phase, and the prediction is read from another.
//!
//! Both directions interpolate linearly, so one FFT per cycle replaces an oscillator per harmonic,
//! at any sample rate.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::harmonics::HARMONIC_COUNT;
use crate::math::complex::Complex;
use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::{AlignedBuffer, LANES, lane_indices, lerp, load_unaligned};

/// Entries per cycle. This size keeps the interpolation images 60 dB below a buzz.
const TABLE_SIZE: usize = 1024;
const FRACTION_BITS: u32 = u32::BITS - TABLE_SIZE.ilog2();
const PHASE_UNITS_PER_CYCLE: f64 = (1u64 << u32::BITS) as f64;

pub struct CycleWavetable {
    sample_rate: f32,
    phase: u32,
    phase_increment: u32,
    /// For each table index, the sum of the samples whose phase lies between it and the next index.
    sums: AlignedBuffer,
    /// The same sums weighted by the fractional phase, stored at the next index, so that the last
    /// entry carries into the next cycle.
    fraction_sums: AlignedBuffer,
    previous_cycle: AlignedBuffer,
    /// The rising half of a Hann window.
    fade_in: AlignedBuffer,
    /// The inverse of linear interpolation's sinc² response at each harmonic.
    droop_compensation: AlignedBuffer,
    /// One cycle of a crossfade from the previous prediction to `latest_cycle`.
    table: AlignedBuffer,
    latest_cycle: AlignedBuffer,
    fft: Fft,
    spectrum: Spectrum,
}

impl CycleWavetable {
    pub fn new(sample_rate: f32) -> Self {
        Self {
            sample_rate,
            phase: 0,
            phase_increment: 1,
            sums: AlignedBuffer::new(TABLE_SIZE),
            fraction_sums: AlignedBuffer::new(TABLE_SIZE + 1),
            previous_cycle: AlignedBuffer::new(TABLE_SIZE),
            fade_in: AlignedBuffer::from_fn(TABLE_SIZE, |index| {
                (0.5 * PI * index as f32 / TABLE_SIZE as f32).sin().powi(2)
            }),
            droop_compensation: AlignedBuffer::from_fn(HARMONIC_COUNT, |harmonic| {
                let angle = PI * harmonic.max(1) as f32 / TABLE_SIZE as f32;
                (angle / angle.sin()).powi(2)
            }),
            table: AlignedBuffer::new(TABLE_SIZE + 1),
            latest_cycle: AlignedBuffer::new(TABLE_SIZE),
            fft: Fft::new(TABLE_SIZE),
            spectrum: Spectrum::new(TABLE_SIZE / 2 + 1),
        }
    }

    pub fn reset(&mut self) {
        for buffer in [
            &mut self.sums,
            &mut self.fraction_sums,
            &mut self.previous_cycle,
            &mut self.table,
            &mut self.latest_cycle,
        ] {
            buffer.fill(0.0);
        }
        self.phase = 0;
    }

    /// Returns the frequency after quantisation to a whole `phase_increment`.
    pub fn set_frequency(&mut self, frequency_hz: f64) -> f64 {
        let resolution_hz = f64::from(self.sample_rate) / PHASE_UNITS_PER_CYCLE;
        self.phase_increment = (frequency_hz / resolution_hz).round() as u32;
        f64::from(self.phase_increment) * resolution_hz
    }

    /// The number of samples until the cycle ends, which is the longest input of [`Self::process`].
    pub fn remaining_count(&self) -> usize {
        ((u32::MAX - self.phase) / self.phase_increment) as usize + 1
    }

    /// Accumulates `samples` and writes their predicted `hum`. Returns whether they completed a
    /// cycle.
    #[inline(always)]
    pub fn process(&mut self, samples: &[f32], hum: &mut [f32]) -> bool {
        let ends_cycle = samples.len() == self.remaining_count();
        let (sums, fraction_sums) = (
            &mut self.sums[..TABLE_SIZE],
            &mut self.fraction_sums[1..=TABLE_SIZE],
        );
        let (table, mut phase) = (&self.table[..=TABLE_SIZE], self.phase);
        for (sample, hum) in samples.iter().zip(hum) {
            let index = (phase >> FRACTION_BITS) as usize;
            let fraction = (phase % (1 << FRACTION_BITS)) as f32 / (1 << FRACTION_BITS) as f32;
            sums[index] += sample;
            fraction_sums[index] += sample * fraction;
            *hum = table[index] + fraction * (table[index + 1] - table[index]);
            phase = phase.wrapping_add(self.phase_increment);
        }
        self.phase = phase;
        ends_cycle
    }

    /// Writes each harmonic's complex amplitude under a Hann window over the last two cycles.
    #[simd]
    pub fn analyse_cycle<S: Simd>(&mut self, simd: S, amplitudes: &mut Spectrum) {
        for vector in self.sums.vectors() {
            let folded = self.sums.load(simd, vector) + self.fraction_sums.load(simd, vector)
                - load_unaligned(simd, &self.fraction_sums, vector * LANES + 1);
            let (previous_cycle, fade_in) = (
                self.previous_cycle.load(simd, vector),
                self.fade_in.load(simd, vector),
            );
            self.fft
                .samples
                .store(vector, lerp(folded, previous_cycle, fade_in));
            self.previous_cycle.store(vector, folded);
        }
        self.sums.fill(0.0);
        self.fraction_sums[0] = self.fraction_sums[TABLE_SIZE];
        self.fraction_sums[1..].fill(0.0);
        self.fft.forward(&mut self.spectrum);
        let cycles_per_sample = (f64::from(self.phase_increment) / PHASE_UNITS_PER_CYCLE) as f32;
        for vector in self.droop_compensation.vectors() {
            let harmonic = lane_indices(simd, vector);
            let is_below_nyquist =
                harmonic.simd_gt(0.0) & (harmonic * cycles_per_sample).simd_lt(0.49);
            let droop_compensation = self.droop_compensation.load(simd, vector);
            let scale = is_below_nyquist.select(
                droop_compensation * cycles_per_sample,
                droop_compensation * 0.0,
            );
            amplitudes.store(vector, self.spectrum.load(simd, vector).scale(scale));
        }
    }

    /// Fills the table for the next cycle, which crossfades to `amplitudes`.
    #[simd]
    pub fn synthesise_cycle<S: Simd>(&mut self, simd: S, amplitudes: &Spectrum) {
        for vector in 0..=TABLE_SIZE / 2 / LANES {
            self.spectrum.store(vector, Complex::zero(simd));
        }
        for vector in self.droop_compensation.vectors() {
            let droop_compensation = self.droop_compensation.load(simd, vector);
            self.spectrum.store(
                vector,
                amplitudes.load(simd, vector).scale(droop_compensation),
            );
        }
        self.fft.inverse(&self.spectrum);
        for vector in self.latest_cycle.vectors() {
            let (previous, next) = (
                self.latest_cycle.load(simd, vector),
                self.fft.samples.load(simd, vector),
            );
            self.table.store(
                vector,
                lerp(previous, next, self.fade_in.load(simd, vector)),
            );
            self.latest_cycle.store(vector, next);
        }
        self.table[TABLE_SIZE] = self.latest_cycle[0];
    }
}
