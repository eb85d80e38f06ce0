//! From spectra and noise PSDs to gains, for one channel or for all that are linked.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::floor::Floor;
use super::observation::Channels;
use super::statistical::{StatisticalEstimator, StatisticalWorkspace};
use super::voice::{NeuralEstimator, NeuralWorkspace};
use crate::math::vector::AlignedBuffer;
use crate::settings::{Mode, NoiseSource, Rule, Settings};
use crate::spectrum::framing::Framing;
use crate::speech::likelihood::MIN_LIKELIHOOD_DB;

/// The parameters that the gain estimators read.
#[derive(Clone, Copy)]
pub struct EstimatorSettings {
    pub is_neural: bool,
    /// The mode whose window made the frames.
    pub mode: Mode,
    pub rule: Rule,
    pub alpha: f32,
    pub bias_db: f32,
    pub polish_percent: f32,
    pub reverb_percent: f32,
}

impl EstimatorSettings {
    pub fn new(settings: &Settings, mode: Mode) -> Self {
        Self {
            is_neural: settings.noise == NoiseSource::Voice,
            mode,
            rule: settings.rule,
            alpha: settings.alpha,
            bias_db: settings.bias,
            polish_percent: settings.polish,
            reverb_percent: settings.reverb,
        }
    }
}

/// Tables and buffers that all suppressors share.
pub struct Workspace {
    pub floor: Floor,
    statistical: StatisticalWorkspace,
    neural: NeuralWorkspace,
}

impl Workspace {
    pub fn new(framing: &Framing) -> Self {
        Self {
            floor: Floor::new(framing),
            statistical: StatisticalWorkspace::new(framing),
            neural: NeuralWorkspace::new(framing),
        }
    }
}

/// An estimator's output for one frame.
pub struct GainEstimate {
    /// log₂ of each bin's power gain, from the floor to 0.
    pub log_gain: AlignedBuffer,
    /// Proportional to the power of the input. It weights the error of Live's filter.
    pub input_power: AlignedBuffer,
    /// The fraction of each bin's power that is noise. Only the neural estimator writes it.
    pub noise_fraction: AlignedBuffer,
    /// The evidence for speech, in the unit of Threshold.
    pub likelihood_db: f32,
}

enum GainEstimator {
    Statistical(StatisticalEstimator),
    Neural(NeuralEstimator),
}

pub struct Suppressor {
    active: GainEstimator,
    /// The other variant, allocated so that Noise can switch on the audio thread.
    standby: GainEstimator,
    needs_reset: bool,
    estimate: GainEstimate,
}

impl Suppressor {
    pub fn new(framing: &Framing, workspace: &Workspace, channel_count: usize) -> Self {
        let neural = NeuralEstimator::new(framing, &workspace.neural, channel_count);
        Self {
            active: GainEstimator::Statistical(StatisticalEstimator::new(framing)),
            standby: GainEstimator::Neural(neural),
            needs_reset: true,
            estimate: GainEstimate {
                log_gain: framing.allocate_bin_buffer(),
                input_power: framing.allocate_bin_buffer(),
                noise_fraction: framing.allocate_bin_buffer(),
                likelihood_db: MIN_LIKELIHOOD_DB,
            },
        }
    }

    pub fn reset(&mut self) {
        self.needs_reset = true;
    }

    /// Does not reset the voice network, whose recurrent state is its noise estimate.
    pub fn reset_keeping_noise_estimate(&mut self) {
        self.needs_reset |= matches!(self.active, GainEstimator::Statistical(_));
    }

    pub fn estimate(&self) -> &GainEstimate {
        &self.estimate
    }

    #[simd]
    pub fn process<'a, S: Simd>(
        &mut self,
        simd: S,
        workspace: &mut Workspace,
        settings: &EstimatorSettings,
        channels: impl Channels<'a>,
    ) {
        if matches!(self.active, GainEstimator::Neural(_)) != settings.is_neural {
            std::mem::swap(&mut self.active, &mut self.standby);
            self.needs_reset = true;
        }
        let needs_reset = std::mem::take(&mut self.needs_reset);
        let log_floor = workspace.floor.log_gain();
        match &mut self.active {
            GainEstimator::Statistical(estimator) => {
                if needs_reset {
                    estimator.reset();
                }
                let workspace = (&mut workspace.statistical, log_floor);
                estimator.process(simd, workspace, settings, channels, &mut self.estimate);
            }
            GainEstimator::Neural(estimator) => {
                if needs_reset {
                    estimator.reset(&workspace.neural);
                }
                let workspace = (&mut workspace.neural, log_floor);
                let frames = channels.map(|(frame, _)| frame);
                estimator.process(simd, workspace, settings, frames, &mut self.estimate);
            }
        }
    }
}
