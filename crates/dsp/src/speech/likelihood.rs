//! The likelihood ratio test for speech in one frame.
//!
//! Under Gaussian models of noise and of speech plus noise, a bin's log-likelihood ratio is
//! `γξ/(1+ξ) − ln(1+ξ)`, and a frame's is the mean over its bins (Sohn, Kim and Sung 1999).

use std::f32::consts::{LN_2, LOG10_E};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, Vector, log2, power_to_db, splat};
use crate::spectrum::framing::{Framing, SPEECH_BINS};

/// The evaluated band, which excludes rumble and includes sibilants.
const LOW_HZ: f32 = 120.0;
const HIGH_HZ: f32 = 6500.0;

/// Bins below `VOICING_HZ` have the weight `VOICING_WEIGHT`, because voiced speech has power there
/// and breath noise has little.
const VOICING_HZ: f32 = 600.0;
const VOICING_WEIGHT: f32 = 6.0;

/// The lower bound of the result. In noise the mean log-likelihood ratio is often negative.
pub const MIN_LIKELIHOOD_DB: f32 = -30.0;

/// Converts a network's log odds to the scale of the likelihood ratio, so that one Threshold
/// applies to both.
pub fn log_odds_to_db(log_odds: f32) -> f32 {
    /// Higher detects more breaths and reverb tails as speech, and lower misses more quiet words.
    const OFFSET_DB: f32 = -5.5;
    (log_odds * (10.0 * LOG10_E) + OFFSET_DB).max(MIN_LIKELIHOOD_DB)
}

pub struct LikelihoodRatio {
    weights: AlignedBuffer,
}

impl LikelihoodRatio {
    pub fn new(framing: &Framing) -> Self {
        let hz_to_bin = |hz: f32| (hz / framing.bin_hz()).round() as usize;
        let band = hz_to_bin(LOW_HZ)..hz_to_bin(HIGH_HZ);
        let compute_emphasis = |index: usize| {
            if index < hz_to_bin(VOICING_HZ) {
                VOICING_WEIGHT
            } else {
                1.0
            }
        };
        let total: f32 = band.clone().map(compute_emphasis).sum();
        let compute_weight =
            |index| f32::from(band.contains(&index)) * compute_emphasis(index) / total;
        Self {
            weights: AlignedBuffer::from_fn(SPEECH_BINS, compute_weight),
        }
    }

    /// The mean log-likelihood ratio in decibels, relative to the noise PSD.
    #[simd]
    pub fn compute_db<S: Simd>(
        &self,
        simd: S,
        prior_snr: &AlignedBuffer,
        posterior_snr: &AlignedBuffer,
    ) -> f32 {
        self.compute_mean_db(
            simd,
            prior_snr,
            posterior_snr,
            #[inline(always)]
            |_| splat(simd, 1.0),
        )
    }

    /// The same, relative to the maximum of `noise` and `background` in each bin.
    #[simd]
    pub fn compute_db_over_background<S: Simd>(
        &self,
        simd: S,
        prior_snr: &AlignedBuffer,
        posterior_snr: &AlignedBuffer,
        [noise, background]: [&AlignedBuffer; 2],
    ) -> f32 {
        self.compute_mean_db(
            simd,
            prior_snr,
            posterior_snr,
            #[inline(always)]
            |vector| {
                let noise = noise.load(simd, vector);
                noise / noise.max(background.load(simd, vector))
            },
        )
    }

    #[inline(always)]
    fn compute_mean_db<S: Simd>(
        &self,
        simd: S,
        prior_snr: &AlignedBuffer,
        posterior_snr: &AlignedBuffer,
        scale: impl Fn(usize) -> Vector<S>,
    ) -> f32 {
        let mut mean = splat(simd, 0.0);
        for vector in self.weights.vectors() {
            let scale = scale(vector);
            let prior = prior_snr.load(simd, vector) * scale;
            let evidence = posterior_snr.load(simd, vector) * scale * (prior / (prior + 1.0));
            let ratio = log2(prior + 1.0).mul_add(-LN_2, evidence);
            mean = ratio.mul_add(self.weights.load(simd, vector), mean);
        }
        power_to_db(mean.reduce_sum()).max(MIN_LIKELIHOOD_DB)
    }
}
