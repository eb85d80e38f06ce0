//! The voice network's inputs, as `training/voice/features.py` defines them. None depends on the level.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::complex::Complex;
use crate::math::fft::Spectrum;
use crate::math::vector::{AlignedBuffer, LANES, Vector, lerp, load_unaligned, log2};
use crate::neural::bands::{AUDIBLE_BINS, bands};
use crate::spectrum::framing::Framing;
use crate::spectrum::stft::POWER_FLOOR;

bands!(128 * 1, 32 * 4, 32 * 12);

pub const FEATURE_COUNT: usize = 6;
/// Bands of zeros on each side of the features, for the tokens at the edges.
pub const PADDING_BANDS: usize = 4;

const MOMENT_COUNT: usize = 7;
const LEVEL_TIME_CONSTANT_S: f32 = 2.0;
const BAND_TIME_CONSTANT_S: f32 = 0.4;
/// The level is the mean power of these bands, from 94 Hz to 8 kHz.
const LEVEL_BANDS: std::ops::Range<usize> = 3..160;
/// Features saturate this far below the running level (a power ratio).
const RELATIVE_POWER_FLOOR: f32 = 1e-9;
/// Smaller real and imaginary parts count as zero, so that no product of two is denormal.
const MIN_AMPLITUDE: f32 = 1e-14;

/// A spectrum's audible bins as separate parts, with a spare vector for the last bin's neighbour.
#[derive(Clone)]
struct SplitSpectrum {
    real: AlignedBuffer,
    imaginary: AlignedBuffer,
}

impl SplitSpectrum {
    fn new() -> Self {
        Self {
            real: AlignedBuffer::new(AUDIBLE_BINS + LANES),
            imaginary: AlignedBuffer::new(AUDIBLE_BINS + LANES),
        }
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, bin: usize) -> Complex<S> {
        Complex::new((
            load_unaligned(simd, &self.real, bin),
            load_unaligned(simd, &self.imaginary, bin),
        ))
    }
}

/// What the features of one channel, or of linked channels, carry from frame to frame.
pub struct FeatureHistory {
    previous_spectra: Box<[SplitSpectrum]>,
    level: RunningWeight,
    level_power: f32,
    band: RunningWeight,
    band_power: AlignedBuffer,
}

/// The total weight of a one-pole average, by which it starts unbiased.
struct RunningWeight {
    coefficient: f32,
    total: f32,
}

impl RunningWeight {
    fn new(coefficient: f32) -> Self {
        Self {
            coefficient,
            total: 0.0,
        }
    }

    /// Returns the fraction by which the average moves toward the next value.
    fn advance(&mut self) -> f32 {
        self.total += self.coefficient * (1.0 - self.total);
        self.coefficient / self.total
    }
}

impl FeatureHistory {
    pub fn new(framing: &Framing, channel_count: usize) -> Self {
        Self {
            previous_spectra: vec![SplitSpectrum::new(); channel_count].into(),
            level: RunningWeight::new(framing.smoothing_coefficient(LEVEL_TIME_CONSTANT_S)),
            level_power: 0.0,
            band: RunningWeight::new(framing.smoothing_coefficient(BAND_TIME_CONSTANT_S)),
            band_power: AlignedBuffer::new(BANDS),
        }
    }

    pub fn reset(&mut self) {
        for spectrum in &mut self.previous_spectra {
            spectrum.real.fill(0.0);
            spectrum.imaginary.fill(0.0);
        }
        (self.level.total, self.band.total, self.level_power) = (0.0, 0.0, 0.0);
        self.band_power.fill(0.0);
    }
}

pub struct FeatureExtractor {
    vector_count: usize,
    spectrum: SplitSpectrum,
    /// The power, then the real part, imaginary part and norm of each of the two phasors.
    bin_moments: [AlignedBuffer; MOMENT_COUNT],
    band_moments: [AlignedBuffer; MOMENT_COUNT],
    /// Band after band, between the padding.
    features: AlignedBuffer,
}

impl FeatureExtractor {
    pub fn new(framing: &Framing) -> Self {
        Self {
            vector_count: framing.padded_bin_count().min(AUDIBLE_BINS + LANES) / LANES,
            spectrum: SplitSpectrum::new(),
            bin_moments: std::array::from_fn(|_| AlignedBuffer::new(AUDIBLE_BINS)),
            band_moments: std::array::from_fn(|_| AlignedBuffer::new(BANDS)),
            features: AlignedBuffer::new((BANDS + 2 * PADDING_BANDS) * FEATURE_COUNT),
        }
    }

    /// Returns the padded features of the sum of the channels' moments.
    #[simd]
    pub fn extract<'a, S: Simd>(
        &mut self,
        simd: S,
        history: &mut FeatureHistory,
        spectra: impl Iterator<Item = &'a Spectrum>,
    ) -> &[f32] {
        for moment in &mut self.bin_moments {
            moment.fill(0.0);
        }
        for (spectrum, previous) in spectra.zip(&mut history.previous_spectra) {
            self.add_moments(simd, spectrum, previous);
        }
        for (bins, bands) in self.bin_moments.iter().zip(&mut self.band_moments) {
            pool(simd, bins, bands);
        }
        self.normalise_moments(simd, history);
        &self.features
    }

    #[inline(always)]
    fn add_moments<S: Simd>(&mut self, simd: S, spectrum: &Spectrum, previous: &mut SplitSpectrum) {
        for vector in 0..self.vector_count {
            let bins = spectrum.load(simd, vector);
            self.spectrum.real.store(vector, flush_to_zero(bins.re));
            self.spectrum
                .imaginary
                .store(vector, flush_to_zero(bins.im));
        }
        // A stationary tone at the centre of bin k advances by k quarter turns in a hop.
        let cosine = Vector::from_fn(simd, |bin| [1.0, 0.0, -1.0, 0.0][bin % 4]);
        let sine = Vector::from_fn(simd, |bin| [0.0, 1.0, 0.0, -1.0][bin % 4]);
        for vector in 0..self.vector_count.min(AUDIBLE_BINS / LANES) {
            let current = self.spectrum.load(simd, vector * LANES);
            let next_bin = self.spectrum.load(simd, vector * LANES + 1);
            let previous_frame = previous.load(simd, vector * LANES);
            let power = current.power();
            let frequency = current
                .multiply_conjugate(previous_frame)
                .multiply_conjugate(Complex::new((cosine, sine)));
            let delay = current.multiply_conjugate(next_bin);
            let moments = [
                power,
                frequency.re,
                frequency.im,
                (power + previous_frame.power()) * 0.5,
                -delay.re,
                -delay.im,
                (power + next_bin.power()) * 0.5,
            ];
            for (sums, moment) in self.bin_moments.iter_mut().zip(moments) {
                sums.store(vector, sums.load(simd, vector) + moment);
            }
        }
        std::mem::swap(&mut self.spectrum, previous);
    }

    #[inline(always)]
    fn normalise_moments<S: Simd>(&mut self, simd: S, history: &mut FeatureHistory) {
        use std::f32::consts::LOG10_2;

        let [power, phasors @ ..] = &self.band_moments;
        let bin_count = |band: usize| (EDGES[band + 1] - EDGES[band]) as f32;
        let total_power: f32 = LEVEL_BANDS.map(|band| power[band] * bin_count(band)).sum();
        let frame_power = total_power / (EDGES[LEVEL_BANDS.end] - EDGES[LEVEL_BANDS.start]) as f32;
        history.level_power +=
            history.level.advance() * (frame_power + POWER_FLOOR - history.level_power);
        let (level, band_fraction) = (history.level_power, history.band.advance());
        let floor = RELATIVE_POWER_FLOOR * level;

        let rows = self.features[PADDING_BANDS * FEATURE_COUNT..].as_chunks_mut::<FEATURE_COUNT>();
        for (vector, rows) in power.vectors().zip(rows.0.chunks_exact_mut(LANES)) {
            let power = power.load(simd, vector);
            let average = lerp(
                history.band_power.load(simd, vector),
                power + floor,
                band_fraction,
            );
            history.band_power.store(vector, average);
            let frequency_scale = (phasors[2].load(simd, vector) + floor).recip();
            let delay_scale = (phasors[5].load(simd, vector) + floor).recip();
            let features: [[f32; LANES]; FEATURE_COUNT] = [
                log2(((power + floor) / level).max(RELATIVE_POWER_FLOOR))
                    .mul_add(LOG10_2 / 2.0, 1.0)
                    .into(),
                log2(power / average + 1e-3).mul_add(LOG10_2, 0.5).into(),
                (phasors[0].load(simd, vector) * frequency_scale).into(),
                (phasors[1].load(simd, vector) * frequency_scale).into(),
                (phasors[3].load(simd, vector) * delay_scale).into(),
                (phasors[4].load(simd, vector) * delay_scale).into(),
            ];
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = features.map(|feature| feature[lane]);
            }
        }
    }
}

#[inline(always)]
fn flush_to_zero<S: Simd>(value: Vector<S>) -> Vector<S> {
    let zero = Vector::splat(value.simd, 0.0);
    value.abs().simd_gt(MIN_AMPLITUDE).select(value, zero)
}
