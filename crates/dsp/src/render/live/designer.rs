//! Converts a frame's gains to the weight and the target response of the Wiener–Hopf equations.
//!
//! Both are smoothed over three bins and decimated by two, which applies a Hann lag window to the
//! correlations. The filter is too short to resolve the lost detail, and the FFTs are half the size.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::convolver::compute_tap_count;
use super::envelope_phase::EnvelopePhase;
use super::wiener_hopf::{Target, WienerHopf};
use crate::math::vector::{AlignedBuffer, LANES, Vector, load_unaligned, splat};
use crate::spectrum::framing::{Framing, SPEECH_BINS};

/// -26 dB. It bounds the weight of attenuated bins.
const MIN_GAIN: f32 = 0.05;
/// The output power is added uncompressed with this weight. Higher preserves sustained notes, and
/// attenuates less beside them.
const OUTPUT_POWER_WEIGHT: f32 = 0.6;
/// Tikhonov regularisation, as a fraction of the mean of `W`. It bounds the condition number.
const DIAGONAL_LOADING: f32 = 0.001;

/// A spectrum at the STFT's resolution, padded for [`Self::decimate`].
struct PaddedSpectrum(AlignedBuffer);

impl PaddedSpectrum {
    fn new(decimated_length: usize) -> Self {
        Self(AlignedBuffer::new(2 * (decimated_length + LANES)))
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, vector: usize) -> Vector<S> {
        self.0.load(simd, vector + 1)
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, vector: usize, value: Vector<S>) {
        self.0.store(vector + 1, value);
    }

    /// Extends the `bin_count` bins at both ends.
    #[inline(always)]
    fn extend_edges(&mut self, bin_count: usize) {
        self.0[LANES - 1] = self.0[LANES + 1];
        let mirrored = self.0[LANES + bin_count - 2];
        self.0[LANES + bin_count..].fill(mirrored);
    }

    /// `x[2k−1] + 2·x[2k] + x[2k+1]` for a vector of `k`.
    #[inline(always)]
    fn decimate<S: Simd>(&self, simd: S, vector: usize) -> Vector<S> {
        let bins = &self.0[(2 * vector + 1) * LANES - 1..][..2 * LANES + 2];
        let low = load_unaligned(simd, bins, 1).mul_add(
            2.0,
            load_unaligned(simd, bins, 0) + load_unaligned(simd, bins, 2),
        );
        let high = load_unaligned(simd, bins, LANES + 1).mul_add(
            2.0,
            load_unaligned(simd, bins, LANES) + load_unaligned(simd, bins, LANES + 2),
        );
        low.unzip_low(high)
    }
}

pub struct FilterDesigner {
    bin_count: usize,
    weight: PaddedSpectrum,
    output_power: AlignedBuffer,
    weighted_removal: PaddedSpectrum,
    envelope_phase: EnvelopePhase,
    /// At the decimated resolution.
    target: Target,
    solver: WienerHopf,
}

impl FilterDesigner {
    pub fn new(framing: &Framing) -> Self {
        let fft_size = framing.window_samples / 2;
        let target = Target::new(fft_size);
        let bin_count = framing.bin_count();
        Self {
            bin_count,
            weight: PaddedSpectrum::new(target.weight.len()),
            output_power: AlignedBuffer::new(bin_count),
            weighted_removal: PaddedSpectrum::new(target.weight.len()),
            envelope_phase: EnvelopePhase::new(fft_size, framing.sample_rate),
            target,
            solver: WienerHopf::new(fft_size, compute_tap_count(framing)),
        }
    }

    /// The filter whose output is the signal to remove.
    pub fn taps(&self) -> &AlignedBuffer {
        self.solver.complement_taps()
    }

    /// `removal` is one minus the amplitude gain of each bin.
    #[simd]
    pub fn design<S: Simd>(
        &mut self,
        simd: S,
        input_power: &AlignedBuffer,
        removal: &AlignedBuffer,
    ) {
        self.compute_weights(simd, input_power, removal);
        let target = &mut self.target;
        for vector in target.weight.vectors() {
            let weight = self.weight.decimate(simd, vector);
            let removal = self.weighted_removal.decimate(simd, vector) / weight;
            target.weight.store(vector, weight);
            target.magnitude.store(vector, -removal + 1.0);
        }
        self.envelope_phase
            .compute_phase(simd, &target.magnitude, &mut target.phase_turns);
        self.solver.solve(simd, target);
    }

    /// The main term of `W` is `power^0.25 / gain^1.5`. The compression keeps loud partials from
    /// dominating, and the divisor emphasises attenuated bins, where an error is masked less.
    #[inline(always)]
    fn compute_weights<S: Simd>(
        &mut self,
        simd: S,
        input_power: &AlignedBuffer,
        removal: &AlignedBuffer,
    ) {
        let [mut weight_sum, mut output_sum] = [splat(simd, 0.0); 2];
        for vector in self.output_power.vectors() {
            let power = input_power.load(simd, vector);
            let gain = (-removal.load(simd, vector) + 1.0).max(MIN_GAIN);
            let weight = (power.sqrt() / (gain * gain * gain)).sqrt();
            let output = power * gain * gain;
            self.weight.store(vector, weight);
            self.output_power.store(vector, output);
            weight_sum += weight;
            output_sum += output;
        }

        // The output power is normalised over the speech band, so the sample rate does not matter.
        let bin_count = self.bin_count;
        let weight_scale = bin_count as f32 / weight_sum.reduce_sum();
        let output_scale =
            OUTPUT_POWER_WEIGHT * bin_count.min(SPEECH_BINS) as f32 / output_sum.reduce_sum();
        for vector in self.output_power.vectors() {
            let compressed = self
                .weight
                .load(simd, vector)
                .mul_add(weight_scale, DIAGONAL_LOADING);
            let weight = self
                .output_power
                .load(simd, vector)
                .mul_add(output_scale, compressed);
            self.weight.store(vector, weight);
            self.weighted_removal
                .store(vector, weight * removal.load(simd, vector));
        }
        self.weight.extend_edges(bin_count);
        self.weighted_removal.extend_edges(bin_count);
    }
}
