//! Suppression rules: a bin's gain from its a priori SNR ξ and a posteriori SNR γ.
//!
//! With `w = ξ/(1+ξ)` and `v = wγ`, each estimator of the amplitude (Ephraim and Malah 1984, 1985)
//! has `G² = w·(w + h(v)/γ)`, where `h` is smooth and lies between 0 and 1. So a quintic in
//! `5/(5+v)` replaces the Bessel functions and integrals, within 0.002 dB, and nothing overflows.

use fearless_simd::{Level, dispatch, prelude::*};

use crate::math::vector::{Vector, splat};
use crate::settings::Rule;

/// SNRs are clamped to ±80 dB, beyond which every rule is at its asymptote.
pub const MIN_SNR: f32 = 1e-8;
pub const MAX_SNR: f32 = 1e8;

impl Rule {
    /// The amplitude gain for SNRs given as power ratios. It exceeds 1 where γ is small.
    pub fn gain(self, prior_snr: f32, posterior_snr: f32) -> f32 {
        dispatch!(Level::baseline(), simd => {
            let clamp_snr = |snr: f32| splat(simd, if snr >= MIN_SNR { snr.min(MAX_SNR) } else { MIN_SNR });
            self.power_gain(clamp_snr(prior_snr), clamp_snr(posterior_snr))[0].sqrt()
        })
    }

    /// `G²`, for SNRs from [`MIN_SNR`] to [`MAX_SNR`].
    #[inline(always)]
    pub(crate) fn power_gain<S: Simd>(
        self,
        prior_snr: Vector<S>,
        posterior_snr: Vector<S>,
    ) -> Vector<S> {
        // The two divisions, and the three pairs of terms, are independent, so they pipeline.
        let (quintic, complement_weight) = get_coefficients(self);
        let (sum, product) = (prior_snr + 1.0, prior_snr * posterior_snr);
        let (x, inverse) = (
            sum / product.mul_add(0.2, sum),
            (sum * posterior_snr).recip(),
        );
        let (wiener, square) = (product * inverse, x * x);
        let low = x.mul_add(quintic[1], quintic[0]);
        let (middle, high) = (
            x.mul_add(quintic[3], quintic[2]),
            x.mul_add(quintic[5], quintic[4]),
        );
        let excess = high.mul_add(square, middle).mul_add(square, low);
        excess.mul_add(
            prior_snr * inverse,
            wiener * wiener.mul_add(1.0 - complement_weight, complement_weight),
        )
    }
}

/// The quintic's coefficients in ascending order, and the weight of `1 − w` added to `h(v)/γ`.
#[inline(always)]
fn get_coefficients(rule: Rule) -> ([f32; 6], f32) {
    let quintic = match rule {
        Rule::Stsa => [0.504672, -0.0678179, 0.610989, -1.53785, 1.84481, -0.569405],
        Rule::Log => [0.00248471, -0.216528, 2.16721, -7.41159, 9.80405, -3.78419],
        Rule::CubeRoot => [0.3424, -0.164361, 1.2309, -3.27811, 3.93091, -1.34968],
        Rule::Power => [1.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        Rule::Wiener | Rule::Subtraction => [0.0; 6],
    };
    (quintic, f32::from(rule == Rule::Subtraction))
}
