//! One channel's latest STFT frame, which the later stages borrow.

use fearless_simd::prelude::*;

use super::framing::{Framing, OVERLAP};
use super::ring::Cursor;
use super::stft::Stft;
use crate::math::fft::Spectrum;
use crate::math::vector::AlignedBuffer;
use crate::settings::Mode;

/// -200 dBFS. A hop whose peak is at most this is digital silence.
const SILENCE_THRESHOLD: f32 = 1e-10;

pub struct AnalysisFrame {
    pub spectrum: Spectrum,
    pub power: AlignedBuffer,
    /// One bit for each hop in the window, set if it is not digital silence.
    non_silent_hop_mask: u8,
}

impl AnalysisFrame {
    pub fn new(framing: &Framing) -> Self {
        let power = framing.allocate_bin_buffer();
        Self {
            spectrum: Spectrum::new(power.len()),
            power,
            non_silent_hop_mask: 0,
        }
    }

    pub fn reset(&mut self) {
        self.non_silent_hop_mask = 0;
    }

    #[inline(always)]
    pub fn analyse<S: Simd>(
        &mut self,
        simd: S,
        stft: &mut Stft,
        mode: Mode,
        (ring, cursor): (&[f32], &Cursor),
    ) {
        let is_non_silent = ring[cursor.past_hop_range(1)]
            .iter()
            .fold(false, |any, sample| {
                any | (sample.abs() > SILENCE_THRESHOLD)
            });
        self.non_silent_hop_mask =
            (self.non_silent_hop_mask << 1 | u8::from(is_non_silent)) & ((1 << OVERLAP) - 1);
        stft.analyse(
            simd,
            mode,
            (ring, cursor),
            &mut self.spectrum,
            &mut self.power,
        );
    }

    pub fn is_silent(&self) -> bool {
        self.non_silent_hop_mask == 0
    }

    /// A window that contains any digital silence would underestimate the noise PSD.
    pub fn has_no_silent_hops(&self) -> bool {
        self.non_silent_hop_mask.count_ones() as usize == OVERLAP
    }
}
