//! The short-time Fourier transform, from a ring of samples to a spectrum.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::AlignedBuffer;
use crate::settings::Mode;
use crate::spectrum::framing::{Framing, OVERLAP};
use crate::spectrum::ring::Cursor;

/// Added to every bin's power (-260 dBFS), so that no ratio divides by zero or becomes denormal.
pub const POWER_FLOOR: f32 = 1e-26;

/// The window's equivalent noise bandwidth, `π²/8`. The bin powers of a full-scale sine sum to this.
pub const NOISE_BANDWIDTH_BINS: f32 = 1.2337;

/// The fraction of Live's window that decays. Lower detects onsets sooner, and raises the sidelobes.
pub const LIVE_DECAY_FRACTION: f32 = 0.1;

/// Square-root Hann analysis, scaled so that a full-scale sine has power 1.
pub struct Stft {
    fft: Fft,
    hop_samples: usize,
    studio_window: AlignedBuffer,
    /// Asymmetric, with its peak near the newest sample. It has the same energy as Studio's, so a
    /// noise estimate is valid in both modes.
    live_window: AlignedBuffer,
}

impl Stft {
    pub fn new(framing: &Framing) -> Self {
        let size = framing.window_samples as f32;
        Self {
            fft: Fft::new(framing.window_samples),
            hop_samples: framing.hop_samples,
            studio_window: create_window(framing, PI / size, 0.5),
            live_window: create_window(framing, PI / size, LIVE_DECAY_FRACTION),
        }
    }

    /// The transform of the window's size, which later stages borrow.
    pub fn fft(&mut self) -> &mut Fft {
        &mut self.fft
    }

    /// Transforms the latest window of `ring`.
    #[simd]
    pub fn analyse<S: Simd>(
        &mut self,
        simd: S,
        mode: Mode,
        (ring, cursor): (&[f32], &Cursor),
        spectrum: &mut Spectrum,
        power: &mut AlignedBuffer,
    ) {
        let window = match mode {
            Mode::Studio => &self.studio_window,
            Mode::Live => &self.live_window,
        };
        let segments = self
            .fft
            .samples
            .chunks_exact_mut(self.hop_samples)
            .zip(window.chunks_exact(self.hop_samples));
        for (segment, (frame, window)) in segments.enumerate() {
            let samples = &ring[cursor.past_hop_range(OVERLAP - segment)];
            for ((windowed, weight), sample) in frame.iter_mut().zip(window).zip(samples) {
                *windowed = weight * sample;
            }
        }
        self.fft.forward(spectrum);
        for vector in power.vectors() {
            power.store(
                vector,
                spectrum.load(simd, vector).power_with_floor(POWER_FLOOR),
            );
        }
    }
}

/// A bin's expected power for noise with a PSD of 1 per hertz.
pub fn power_per_density(framing: &Framing) -> f32 {
    framing.bin_hz() * PI * PI / 4.0
}

/// A sine window with the peak `scale`, which decays over the last `decay_fraction` of its length.
pub fn create_window(framing: &Framing, scale: f32, decay_fraction: f32) -> AlignedBuffer {
    AlignedBuffer::from_fn(framing.window_samples, |index| {
        let position = (index as f32 + 0.5) / framing.window_samples as f32;
        scale
            * (PI / 2.0
                * (position / (1.0 - decay_fraction)).min((1.0 - position) / decay_fraction))
            .sin()
    })
}
