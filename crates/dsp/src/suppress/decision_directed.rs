//! The decision-directed estimate of the a priori SNR (Ephraim and Malah 1984):
//!
//! `ξ[n] = α·|ŝ[n−1]|²/ν[n−1] + (1−α)·max(γ[n]−1, 0)`
//!
//! `ν` is the noise PSD, and `ŝ` the rule's estimate before cepstral smoothing, the floor and the gate.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, lerp};
use crate::settings::Rule;
use crate::spectrum::framing::Framing;

/// -25 dB. Lower cuts deeper, and lets more musical noise through.
const MIN_PRIOR_SNR: f32 = 0.003_162_278;

pub struct DecisionDirected {
    /// `|ŝ|²/ν` of the previous frame.
    previous_snr: AlignedBuffer,
    min_prior_snr: f32,
}

impl DecisionDirected {
    pub fn new(framing: &Framing) -> Self {
        Self::with_min_prior_snr(framing.padded_bin_count(), MIN_PRIOR_SNR)
    }

    pub fn with_min_prior_snr(bin_count: usize, min_prior_snr: f32) -> Self {
        Self {
            previous_snr: AlignedBuffer::new(bin_count),
            min_prior_snr,
        }
    }

    pub fn reset(&mut self) {
        self.previous_snr.fill(0.0);
    }

    #[simd]
    pub fn estimate<S: Simd>(
        &mut self,
        simd: S,
        alpha: f32,
        rule: Rule,
        posterior_snr: &AlignedBuffer,
        prior_snr: &mut AlignedBuffer,
    ) {
        for vector in posterior_snr.vectors() {
            let posterior = posterior_snr.load(simd, vector);
            let previous = self.previous_snr.load(simd, vector);
            let prior = lerp((posterior - 1.0).max(0.0), previous, alpha).max(self.min_prior_snr);
            self.previous_snr
                .store(vector, rule.power_gain(prior, posterior) * posterior);
            prior_snr.store(vector, prior);
        }
    }
}
