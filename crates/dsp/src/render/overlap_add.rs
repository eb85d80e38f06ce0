//! Studio mode: weighted overlap-add synthesis of the removed spectrum.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::AlignedBuffer;
use crate::spectrum::framing::{Framing, OVERLAP};
use crate::spectrum::ring::Cursor;
use crate::spectrum::stft::create_window;

/// Compensates the gains of the analysis window, the FFT and the overlap.
const SYNTHESIS_SCALE: f32 = 2.0 / (PI * OVERLAP as f32);

pub struct OverlapAdd {
    hop_samples: usize,
    window: AlignedBuffer,
    removed_spectrum: Spectrum,
}

impl OverlapAdd {
    pub fn new(framing: &Framing) -> Self {
        Self {
            hop_samples: framing.hop_samples,
            window: create_window(framing, SYNTHESIS_SCALE, 0.5),
            removed_spectrum: Spectrum::new(framing.padded_bin_count()),
        }
    }

    /// Overlap-adds `gain · spectrum + offset` onto the latest window of `ring`.
    #[simd]
    pub fn synthesise<S: Simd>(
        &mut self,
        simd: S,
        fft: &mut Fft,
        spectrum: &Spectrum,
        (gain, offset): (&AlignedBuffer, Option<&Spectrum>),
        (ring, cursor): (&mut [f32], &Cursor),
    ) {
        for vector in gain.vectors() {
            let mut bins = spectrum.load(simd, vector).scale(gain.load(simd, vector));
            if let Some(offset) = offset {
                bins = bins.add(offset.load(simd, vector));
            }
            self.removed_spectrum.store(vector, bins);
        }
        fft.inverse(&self.removed_spectrum);
        ring[cursor.past_hop_range(1)].fill(0.0);
        let segments = fft
            .samples
            .chunks_exact(self.hop_samples)
            .zip(self.window.chunks_exact(self.hop_samples));
        for (segment, (samples, weights)) in segments.enumerate() {
            let sums = &mut ring[cursor.past_hop_range(OVERLAP - segment)];
            for ((sum, weight), sample) in sums.iter_mut().zip(weights).zip(samples) {
                *sum += weight * sample;
            }
        }
    }

    /// Scales the complete samples in `ring` to the partial sums that earlier frames would have left,
    /// so that overlap-add continues from the causal filter without a discontinuity.
    pub fn restore_partial_sums(&self, ring: &mut [f32], cursor: &Cursor) {
        for segment in 1..OVERLAP {
            let samples = &mut ring[cursor.past_hop_range(OVERLAP + 1 - segment)];
            for (offset, sample) in samples.iter_mut().enumerate() {
                let earlier_weights = self.window[segment * self.hop_samples + offset..]
                    .iter()
                    .step_by(self.hop_samples);
                let energy: f32 = earlier_weights.map(|weight| weight.powi(2)).sum();
                *sample *= energy * PI / SYNTHESIS_SCALE;
            }
        }
    }
}
