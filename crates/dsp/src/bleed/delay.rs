//! The delay between two signals, by generalised cross-correlation with the phase transform
//! (GCC-PHAT, Knapp and Carter 1976). It reads only phase, so neither signal's gain matters.
//!
//! The lags are divided into blocks of half a window. Each block has a cross-spectrum between one
//! signal's latest frame and an older frame of the other, whose inverse FFT is the correlation.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::buffer::{LazyBuffer, SpectrumHistory};
use crate::math::complex::{Complex, ComplexBlock};
use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::{LANES, splat};
use crate::spectrum::framing::{Framing, SPEECH_BINS, SPEECH_VECTORS};

const MAX_DELAY_SECONDS: f32 = 0.2;
/// Hops between blocks, and between the frames that are correlated.
pub const BLOCK_HOPS: usize = 2;
/// The time constant of the cross-spectra. Longer detects weaker bleed, and tracks a change of
/// talker later.
const SMOOTHING_SECONDS: f32 = 0.4;
/// The minimum ratio of the peak to its block's RMS. Lower detects weaker bleed, with more false
/// alarms.
const MIN_CREST_FACTOR: f32 = 7.0;
/// The blocks that are searched per update, at one inverse FFT each. More shorten a scan of all
/// lags.
const BLOCKS_PER_UPDATE: usize = 3;
/// The largest difference between the delays of two scans that confirms a detection.
const TOLERANCE_HOPS: f32 = 0.02;
/// A peak below this fraction of the previous scan's is the decay of a source that has stopped.
const MIN_PEAK_RETENTION: f32 = 0.85;
/// Keeps a decaying cross-spectrum out of the subnormal range.
const CROSS_SPECTRUM_FLOOR: f32 = 1e-12;

const FFT_SIZE: usize = 2 * SPEECH_BINS;
const BLOCK_LAGS: usize = FFT_SIZE / 2;

/// The number of blocks on each side of the one around lag 0.
pub fn count_side_blocks(framing: &Framing) -> usize {
    (MAX_DELAY_SECONDS / framing.hop_seconds() / BLOCK_HOPS as f32).ceil() as usize
}

/// The inverse FFT, which all estimators share.
pub struct Correlator {
    fft: Fft,
    spectrum: Spectrum,
}

impl Correlator {
    pub fn new() -> Self {
        Self {
            fft: Fft::new(FFT_SIZE),
            spectrum: Spectrum::new(SPEECH_BINS + 1),
        }
    }
}

/// A correlation peak at the same delay in two successive scans.
#[derive(Clone, Copy)]
pub struct Detection {
    /// The hops by which the first signal lags the second, negative if it leads.
    pub delay_hops: f32,
    /// The normalised peak magnitude, from 0 to 1 for a pure delay.
    pub coherence: f32,
}

#[derive(Clone, Copy, Default)]
struct Peak {
    magnitude: f32,
    crest_factor: f32,
    delay_hops: f32,
}

pub struct DelayEstimator {
    cross_spectra: LazyBuffer<[ComplexBlock; SPEECH_VECTORS]>,
    side_block_count: usize,
    smoothing: f32,
    next_block: usize,
    /// The highest peak of the scan in progress, and of the scan before.
    peak: Peak,
    previous_peak: Peak,
}

impl DelayEstimator {
    pub fn new(framing: &Framing) -> Self {
        let side_block_count = count_side_blocks(framing);
        Self {
            cross_spectra: LazyBuffer::new(2 * side_block_count + 1),
            side_block_count,
            smoothing: framing.smoothing_coefficient(SMOOTHING_SECONDS / BLOCK_HOPS as f32),
            next_block: 0,
            peak: Peak::default(),
            previous_peak: Peak::default(),
        }
    }

    pub fn reset(&mut self) {
        self.cross_spectra.clear();
        self.next_block = 0;
        self.reset_peaks();
    }

    pub fn reset_peaks(&mut self) {
        (self.peak, self.previous_peak) = Default::default();
    }

    /// The delay of the latest scan's peak, if that was significant. It may be unconfirmed.
    pub fn latest_delay_hops(&self) -> Option<f32> {
        (self.previous_peak.crest_factor > MIN_CREST_FACTOR)
            .then_some(self.previous_peak.delay_hops)
    }

    /// Takes both signals' spectra at unit magnitude, every `BLOCK_HOPS` hops.
    #[simd]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        [first, second]: [&SpectrumHistory; 2],
        correlator: &mut Correlator,
    ) -> Option<Detection> {
        let block_count = 2 * self.side_block_count + 1;
        let retention = splat(simd, 1.0 - self.smoothing);
        for block in 0..block_count {
            let first = first.frame(self.side_block_count.saturating_sub(block));
            let second = second.frame(block.saturating_sub(self.side_block_count));
            let frames = first.iter().zip(second);
            for (cross, (first, second)) in self.cross_spectra[block].iter_mut().zip(frames) {
                let previous = Complex::load(simd, cross);
                let decayed = Complex::new((
                    previous.re.mul_add(retention, CROSS_SPECTRUM_FLOOR),
                    previous.im.mul_add(retention, CROSS_SPECTRUM_FLOOR),
                ));
                decayed
                    .add_conjugate_product(Complex::load(simd, first), Complex::load(simd, second))
                    .store(cross);
            }
        }
        let end = (self.next_block + BLOCKS_PER_UPDATE).min(block_count);
        for block in self.next_block..end {
            self.search_block(simd, block, correlator);
        }
        self.next_block = end % block_count;
        if end < block_count {
            return None;
        }
        let peak = std::mem::take(&mut self.peak);
        let previous = std::mem::replace(&mut self.previous_peak, peak);
        let is_confirmed = peak.crest_factor.min(previous.crest_factor) > MIN_CREST_FACTOR
            && peak.magnitude > MIN_PEAK_RETENTION * previous.magnitude
            && (peak.delay_hops - previous.delay_hops).abs() < TOLERANCE_HOPS;
        is_confirmed.then_some(Detection {
            delay_hops: peak.delay_hops,
            coherence: peak.magnitude * self.smoothing / FFT_SIZE as f32,
        })
    }

    /// Returns an upper bound of the block's correlation at any lag, by Parseval's theorem. It costs
    /// far less than the inverse FFT.
    #[inline(always)]
    fn bound_correlation<S: Simd>(&self, simd: S, block: usize) -> f32 {
        let mut energy = splat(simd, 0.0);
        for cross in &self.cross_spectra[block] {
            energy += Complex::load(simd, cross).power();
        }
        (2.0 * FFT_SIZE as f32 * energy.reduce_sum()).sqrt()
    }

    #[inline(always)]
    fn search_block<S: Simd>(&mut self, simd: S, block: usize, correlator: &mut Correlator) {
        let Correlator { fft, spectrum } = correlator;
        if self.bound_correlation(simd, block) < self.peak.magnitude {
            return;
        }
        for (vector, cross) in self.cross_spectra[block].iter().enumerate() {
            let cross = Complex::load(simd, cross);
            spectrum.store(vector, cross);
        }
        spectrum.store(SPEECH_VECTORS, Complex::zero(simd));
        fft.inverse(spectrum);
        // The block's lags lie at both ends of the circular correlation.
        let lag_index = |offset: usize| (offset + FFT_SIZE - BLOCK_LAGS / 2) % FFT_SIZE;
        let [mut maximum, mut energy] = [splat(simd, 0.0); 2];
        for offset in (0..BLOCK_LAGS).step_by(LANES) {
            let value = fft.samples.load(simd, lag_index(offset) / LANES);
            maximum = maximum.max(value.abs());
            energy = value.mul_add(value, energy);
        }
        let magnitude = maximum.reduce_max();
        if magnitude > self.peak.magnitude.max(1.0) {
            let offset = (0..BLOCK_LAGS)
                .position(|offset| fft.samples[lag_index(offset)].abs() == magnitude)
                .unwrap_or(0);
            let blocks = block as f32 - self.side_block_count as f32;
            self.peak = Peak {
                magnitude,
                crest_factor: magnitude / (energy.reduce_sum() / BLOCK_LAGS as f32).sqrt(),
                delay_hops: (blocks + offset as f32 / BLOCK_LAGS as f32 - 0.5) * BLOCK_HOPS as f32,
            };
        }
    }
}
