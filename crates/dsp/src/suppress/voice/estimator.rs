//! The neural gain estimator: features → voice network → ξ → rule.
//!
//! The network's gain is `G = σ(voice)·σ(dry)^ρ`, where `ρ` is Reverb. Read as an ideal ratio mask,
//! it gives an SNR of `G²/(1−G²)`, and `ξ` is a fixed fraction of that. Noise Bias, Alpha and Rule
//! act on `ξ`, at `γ = 1 + ξ`. The rule's gain is calibrated so that the default settings give `G`.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::features::{BANDS, EDGES, FeatureExtractor, FeatureHistory};
use super::network::{Network, RecurrentState};
use crate::math::vector::{AlignedBuffer, Vector, db_to_power, exp2, log2, sigmoid};
use crate::settings::Rule;
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::Framing;
use crate::speech::likelihood::log_odds_to_db;
use crate::suppress::decision_directed::DecisionDirected;
use crate::suppress::estimator::{EstimatorSettings, GainEstimate};
use crate::suppress::rule::MIN_SNR;

/// The network has already smoothed ξ, so Alpha's time constant is divided by this. Lower makes the
/// default Alpha audible, as a tail of noise after each word.
const ALPHA_EXPONENT: i32 = 200;
/// Below this the smoothing is inaudible, and its coefficient could be denormal.
const MIN_ALPHA: f32 = 0.9;
/// `ξ` over the mask's SNR. The rules converge at a high SNR, so lower makes Rule more audible. It
/// has no effect on the default rule's gain.
const PRIOR_SNR_FRACTION: f32 = 0.5;
/// The limit on `G²`, which is an attenuation of 0.0004 dB.
const MAX_WIENER_GAIN: f32 = 0.9999;

/// Buffers and tables that all neural estimators share.
pub struct NeuralWorkspace {
    extractor: FeatureExtractor,
    network: Network,
    bin_positions: Box<[(u8, f32)]>,
    posterior_snr: AlignedBuffer,
    prior_snr: AlignedBuffer,
    /// `G²` over the power gain of the `stsa` rule.
    calibration: AlignedBuffer,
    band_gain: AlignedBuffer,
    bin_gain: AlignedBuffer,
}

impl NeuralWorkspace {
    pub fn new(framing: &Framing) -> Self {
        let bin_gain = framing.allocate_bin_buffer();
        Self {
            extractor: FeatureExtractor::new(framing),
            network: Network::new(),
            bin_positions: (0..bin_gain.len()).map(locate_bin).collect(),
            posterior_snr: AlignedBuffer::new(BANDS),
            prior_snr: AlignedBuffer::new(BANDS),
            calibration: AlignedBuffer::new(BANDS),
            band_gain: AlignedBuffer::new(BANDS),
            bin_gain,
        }
    }

    /// Writes the amplitude gain that the rule gives each band, interpolated to the bins.
    #[inline(always)]
    fn compute_bin_gains<S: Simd>(&mut self, simd: S, settings: &EstimatorSettings) {
        for vector in self.band_gain.vectors() {
            let power_gain = settings.rule.power_gain(
                self.prior_snr.load(simd, vector),
                self.posterior_snr.load(simd, vector),
            ) * self.calibration.load(simd, vector);
            self.band_gain.store(vector, power_gain.min(1.0).sqrt());
        }
        for (gain, &(band, fraction)) in self.bin_gain.iter_mut().zip(&*self.bin_positions) {
            let [below, above] = [0, 1].map(|step| self.band_gain[usize::from(band) + step]);
            *gain = below + fraction * (above - below);
        }
    }
}

/// The band whose centre is below `bin`, and the bin's fractional position toward the next centre.
fn locate_bin(bin: usize) -> (u8, f32) {
    let centre = |band: usize| (EDGES[band] + EDGES[band + 1] - 1) as f32 / 2.0;
    let band = (0..BANDS - 1)
        .rfind(|&band| centre(band) <= bin as f32)
        .unwrap_or(0);
    let fraction = (bin as f32 - centre(band)) / (centre(band + 1) - centre(band));
    (band as u8, fraction.min(1.0))
}

pub struct NeuralEstimator {
    history: FeatureHistory,
    state: RecurrentState,
    decision_directed: DecisionDirected,
}

impl NeuralEstimator {
    pub fn new(framing: &Framing, workspace: &NeuralWorkspace, channel_count: usize) -> Self {
        Self {
            history: FeatureHistory::new(framing, channel_count),
            state: workspace.network.allocate_state(),
            decision_directed: DecisionDirected::with_min_prior_snr(BANDS, MIN_SNR),
        }
    }

    pub fn reset(&mut self, workspace: &NeuralWorkspace) {
        self.history.reset();
        self.state.reset(&workspace.network);
        self.decision_directed.reset();
    }

    #[simd]
    pub fn process<'a, S: Simd>(
        &mut self,
        simd: S,
        (workspace, log_floor): (&mut NeuralWorkspace, &AlignedBuffer),
        settings: &EstimatorSettings,
        frames: impl Iterator<Item = &'a AnalysisFrame> + Clone,
        estimate: &mut GainEstimate,
    ) {
        let spectra = frames.clone().map(|frame| &frame.spectrum);
        let features = workspace
            .extractor
            .extract(simd, &mut self.history, spectra);
        let (logits, speech_logit) =
            workspace
                .network
                .step(simd, &mut self.state, features, settings.mode);
        estimate.likelihood_db = log_odds_to_db(speech_logit);
        let outputs = [&mut workspace.posterior_snr, &mut workspace.calibration];
        convert_logits_to_snr(simd, settings, logits, outputs);

        self.decision_directed.estimate(
            simd,
            settings.alpha.max(MIN_ALPHA).powi(ALPHA_EXPONENT),
            settings.rule,
            &workspace.posterior_snr,
            &mut workspace.prior_snr,
        );
        workspace.compute_bin_gains(simd, settings);

        for vector in log_floor.vectors() {
            let gain = workspace.bin_gain.load(simd, vector).max(MIN_SNR);
            let log_gain = (log2(gain) * 2.0).min(0.0);
            let noise_fraction = (-gain).mul_add(gain, 1.0).max(1.0 - MAX_WIENER_GAIN);
            let mut input_power = Vector::splat(simd, 0.0);
            for frame in frames.clone() {
                input_power += frame.power.load(simd, vector);
            }
            estimate
                .log_gain
                .store(vector, log_gain.max(log_floor.load(simd, vector)));
            estimate.noise_fraction.store(vector, noise_fraction);
            estimate.input_power.store(vector, input_power);
        }
    }
}

/// `logits` holds each band's voice logit and dry logit in turn.
#[inline(always)]
fn convert_logits_to_snr<S: Simd>(
    simd: S,
    settings: &EstimatorSettings,
    logits: &AlignedBuffer,
    [posterior_snr, calibration]: [&mut AlignedBuffer; 2],
) {
    let inverse_bias = db_to_power(-settings.bias_db);
    let reverb_fraction = settings.reverb_percent / 100.0;
    for vector in posterior_snr.vectors() {
        let (voice, dry) = logits
            .load(simd, 2 * vector)
            .deinterleave(logits.load(simd, 2 * vector + 1));
        let gain = sigmoid(voice) * exp2(log2(sigmoid(dry)) * reverb_fraction);
        let wiener_gain = (gain * gain).max(MIN_SNR).min(MAX_WIENER_GAIN);
        let snr = (wiener_gain * PRIOR_SNR_FRACTION / (-wiener_gain + 1.0)).max(MIN_SNR);
        posterior_snr.store(vector, snr.mul_add(inverse_bias, 1.0));
        calibration.store(vector, wiener_gain / Rule::Stsa.power_gain(snr, snr + 1.0));
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::settings::{Mode, Settings};

    #[test]
    fn the_default_rule_returns_the_networks_gain() {
        let settings = EstimatorSettings::new(&Settings::default(), Mode::Studio);
        let framing = Framing::new(48_000.0).unwrap();
        let mut workspace = NeuralWorkspace::new(&framing);
        let compute_logit = |band: usize| 0.07 * band as f32 - 6.0;
        let logits = AlignedBuffer::from_fn(2 * BANDS, |index| compute_logit(index / 2));
        let outputs = [&mut workspace.posterior_snr, &mut workspace.calibration];
        dispatch!(Level::new(), simd => convert_logits_to_snr(simd, &settings, &logits, outputs));
        workspace.prior_snr =
            AlignedBuffer::from_fn(BANDS, |band| workspace.posterior_snr[band] - 1.0);
        dispatch!(Level::new(), simd => workspace.compute_bin_gains(simd, &settings));
        for (band, gain) in workspace.band_gain.iter().enumerate() {
            let error_db = 20.0 * (gain * (1.0 + (-compute_logit(band)).exp())).log10();
            assert!(error_db.abs() < 0.1, "band {band}: error {error_db} dB");
        }
    }
}
