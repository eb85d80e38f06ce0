//! The statistical gain estimator: noise PSD → γ → decision-directed ξ → cepstral smoothing → rule.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::cepstral_smoothing::{CepstralSnrSmoother, CepstralWorkspace, compute_over_subtraction};
use super::decision_directed::DecisionDirected;
use super::estimator::{EstimatorSettings, GainEstimate};
use super::observation::{Channels, Observation};
use crate::math::vector::{AlignedBuffer, db_to_power, lerp, log2};
use crate::spectrum::framing::Framing;
use crate::speech::background::MinimumStatisticsEstimator;
use crate::speech::likelihood::LikelihoodRatio;

/// Buffers and tables that all statistical estimators share.
pub struct StatisticalWorkspace {
    observation: Observation,
    prior_snr: AlignedBuffer,
    presence_probability: AlignedBuffer,
    likelihood: LikelihoodRatio,
    cepstral: CepstralWorkspace,
}

impl StatisticalWorkspace {
    pub fn new(framing: &Framing) -> Self {
        Self {
            observation: Observation::new(framing),
            prior_snr: framing.allocate_bin_buffer(),
            presence_probability: framing.allocate_bin_buffer(),
            likelihood: LikelihoodRatio::new(framing),
            cepstral: CepstralWorkspace::new(framing),
        }
    }
}

pub struct StatisticalEstimator {
    decision_directed: DecisionDirected,
    smoother: CepstralSnrSmoother,
    background: MinimumStatisticsEstimator,
}

impl StatisticalEstimator {
    pub fn new(framing: &Framing) -> Self {
        Self {
            decision_directed: DecisionDirected::new(framing),
            smoother: CepstralSnrSmoother::new(framing),
            background: MinimumStatisticsEstimator::new(framing),
        }
    }

    pub fn reset(&mut self) {
        self.decision_directed.reset();
        self.smoother.reset();
        self.background.reset();
    }

    #[simd]
    pub fn process<'a, S: Simd>(
        &mut self,
        simd: S,
        (workspace, log_floor): (&mut StatisticalWorkspace, &AlignedBuffer),
        settings: &EstimatorSettings,
        channels: impl Channels<'a>,
        estimate: &mut GainEstimate,
    ) {
        let StatisticalWorkspace {
            observation,
            prior_snr,
            presence_probability,
            likelihood,
            cepstral,
        } = workspace;
        let polish_percent = settings.polish_percent;
        let noise_scale = db_to_power(settings.bias_db) * compute_over_subtraction(polish_percent);
        observation.combine_channels(simd, channels, noise_scale);
        let (posterior_snr, noise_power) = (&observation.posterior_snr, &observation.noise_power);
        if observation.has_no_silent_hops {
            self.background.update(simd, posterior_snr, noise_power);
        }
        self.decision_directed.estimate(
            simd,
            settings.alpha,
            settings.rule,
            posterior_snr,
            prior_snr,
        );

        let ratio_db = likelihood.compute_db(simd, prior_snr, posterior_snr);
        // A profile defines the background, so the minimum statistics are not used with one.
        estimate.likelihood_db = if observation.uses_profile {
            ratio_db
        } else {
            let floors = [noise_power, self.background.power()];
            likelihood.compute_db_over_background(simd, prior_snr, posterior_snr, floors)
        };
        self.smoother
            .update(simd, cepstral, posterior_snr, ratio_db);
        self.smoother.refine_prior_snr(
            simd,
            polish_percent,
            posterior_snr,
            prior_snr,
            presence_probability,
        );

        for vector in log_floor.vectors() {
            let (prior, posterior) = (
                prior_snr.load(simd, vector),
                posterior_snr.load(simd, vector),
            );
            let floor = log_floor.load(simd, vector);
            let log_gain = log2(settings.rule.power_gain(prior, posterior))
                .min(0.0)
                .max(floor);
            let presence = presence_probability.load(simd, vector);
            estimate
                .log_gain
                .store(vector, lerp(floor, log_gain, presence));
            let input_power = posterior.max(1.0) * noise_power.load(simd, vector);
            estimate.input_power.store(vector, input_power);
        }
    }
}
