//! Averages the power of the four frames in each 32 ms step of the noise estimate.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, splat};
use crate::neural::bands::AUDIBLE_BINS;
use crate::spectrum::framing::{Framing, OVERLAP};
use crate::spectrum::stft::POWER_FLOOR;

/// Both spectra extend to at least 20 kHz, with `POWER_FLOOR` above the Nyquist frequency.
pub struct FrameAverager {
    pub mean_power: AlignedBuffer,
    pub latest_power: AlignedBuffer,
    frame_count: usize,
}

impl FrameAverager {
    pub fn new(framing: &Framing) -> Self {
        let make_floor = |bin_count| AlignedBuffer::from_fn(bin_count, |_| POWER_FLOOR);
        Self {
            mean_power: make_floor(framing.padded_bin_count().max(AUDIBLE_BINS)),
            latest_power: make_floor(AUDIBLE_BINS),
            frame_count: 0,
        }
    }

    pub fn reset(&mut self) {
        self.frame_count = 0;
    }

    /// Returns whether this frame completed the step.
    #[simd]
    pub fn add_frame<S: Simd>(&mut self, simd: S, power: &AlignedBuffer) -> bool {
        for vector in power.vectors() {
            let partial_mean = match self.frame_count {
                0 => splat(simd, 0.0),
                _ => self.mean_power.load(simd, vector),
            };
            let frame_weight = 1.0 / OVERLAP as f32;
            self.mean_power.store(
                vector,
                power.load(simd, vector).mul_add(frame_weight, partial_mean),
            );
        }
        self.frame_count = (self.frame_count + 1) % OVERLAP;
        if self.frame_count == 0 {
            let audible_bins = ..power.len().min(AUDIBLE_BINS);
            self.latest_power[audible_bins].copy_from_slice(&power[audible_bins]);
        }
        self.frame_count == 0
    }
}
