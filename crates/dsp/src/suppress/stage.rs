//! Every channel's gains: from its own suppressor, or with Link from one that all channels share.

use std::iter;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::estimator::{EstimatorSettings, GainEstimate, Suppressor, Workspace};
use super::floor::FloorSettings;
use super::link::Link;
use super::observation::Channels;
use super::snr_mismatch::SnrMismatchDetector;
use super::voice::NonSpeechPsd;
use crate::math::vector::{AlignedBuffer, exp2, lerp};
use crate::noise::NoiseEstimator;
use crate::settings::{Mode, Settings};
use crate::spectrum::framing::Framing;
use crate::speech::likelihood::MIN_LIKELIHOOD_DB;

/// The cross-fade to or from the shared gain. Shorter exposes the incoming suppressors' convergence.
const LINK_FADE_S: f32 = 0.4;

/// The parameters that this stage reads.
pub struct SuppressionSettings {
    estimator: EstimatorSettings,
    floor: FloorSettings,
    link: bool,
}

impl SuppressionSettings {
    /// `mode` is the one whose window made the frames.
    pub fn new(settings: &Settings, mode: Mode) -> Self {
        Self {
            estimator: EstimatorSettings::new(settings, mode),
            floor: FloorSettings::new(settings),
            link: settings.link,
        }
    }

    /// Whether the voice network computes the gains.
    pub fn is_neural(&self) -> bool {
        self.estimator.is_neural
    }

    /// Whether a channel that is not silent still lacks the noise estimate that its gains need.
    pub fn is_warming_up<'a>(&self, mut channels: impl Channels<'a>) -> bool {
        !self.is_neural()
            && channels.any(|(frame, noise)| noise.is_warming_up() && !frame.is_silent())
    }

    fn select_noise_power<'a>(
        &self,
        noise: &'a NoiseEstimator,
        non_speech_psd: &'a NonSpeechPsd,
    ) -> &'a AlignedBuffer {
        if self.is_neural() {
            non_speech_psd.power()
        } else {
            noise.power()
        }
    }
}

/// One channel's result for the latest frame.
pub struct SuppressionOutput {
    /// One minus the amplitude gain of each bin.
    pub removal: AlignedBuffer,
    /// The evidence for speech, in the unit of Threshold.
    pub likelihood_db: f32,
}

/// The state that linked channels share.
struct LinkGroup {
    suppressor: Suppressor,
    link: Link,
    mismatch: SnrMismatchDetector,
}

pub struct Suppression {
    outputs: Box<[SuppressionOutput]>,
    channel_suppressors: Box<[Suppressor]>,
    non_speech_psds: Box<[NonSpeechPsd]>,
    /// None with one channel.
    group: Option<LinkGroup>,
    /// From 0 with separate gains to 1 with a shared gain.
    link_weight: f32,
    link_weight_step: f32,
    linked_log_gain: AlignedBuffer,
    workspace: Workspace,
}

impl Suppression {
    pub fn new(framing: &Framing, channel_count: usize) -> Self {
        let workspace = Workspace::new(framing);
        let allocate_output = |_| SuppressionOutput {
            removal: framing.allocate_bin_buffer(),
            likelihood_db: MIN_LIKELIHOOD_DB,
        };
        Self {
            outputs: (0..channel_count).map(allocate_output).collect(),
            channel_suppressors: (0..channel_count)
                .map(|_| Suppressor::new(framing, &workspace, 1))
                .collect(),
            non_speech_psds: (0..channel_count)
                .map(|_| NonSpeechPsd::new(framing))
                .collect(),
            group: (channel_count > 1).then(|| LinkGroup {
                suppressor: Suppressor::new(framing, &workspace, channel_count),
                link: Link::new(framing, channel_count),
                mismatch: SnrMismatchDetector::new(framing, channel_count),
            }),
            link_weight: 0.0,
            link_weight_step: framing.hop_seconds() / LINK_FADE_S,
            linked_log_gain: framing.allocate_bin_buffer(),
            workspace,
        }
    }

    pub fn reset(&mut self) {
        self.channel_suppressors
            .iter_mut()
            .for_each(Suppressor::reset);
        self.non_speech_psds
            .iter_mut()
            .for_each(NonSpeechPsd::reset);
        if let Some(group) = &mut self.group {
            group.suppressor.reset();
        }
        self.reset_keeping_noise_estimate();
    }

    pub fn reset_keeping_noise_estimate(&mut self) {
        self.channel_suppressors
            .iter_mut()
            .for_each(Suppressor::reset_keeping_noise_estimate);
        if let Some(group) = &mut self.group {
            group.suppressor.reset_keeping_noise_estimate();
            group.link.reset();
            group.mismatch.reset();
        }
    }

    /// Applies Link without a cross-fade.
    pub fn set_link_immediately(&mut self, link: bool) {
        self.link_weight = self.compute_target_link_weight(link);
    }

    pub fn outputs(&self) -> &[SuppressionOutput] {
        &self.outputs
    }

    /// The noise PSD of `channel`, whose noise estimator is `noise`.
    pub fn noise_power<'a>(
        &'a self,
        settings: &SuppressionSettings,
        channel: usize,
        noise: &'a NoiseEstimator,
    ) -> &'a AlignedBuffer {
        settings.select_noise_power(noise, &self.non_speech_psds[channel])
    }

    /// The input power that the suppressor with the larger weight in `channel` read.
    pub fn input_power(&self, channel: usize) -> &AlignedBuffer {
        let unlinked = &self.channel_suppressors[channel];
        &select_estimate(unlinked, self.group.as_ref(), self.link_weight).input_power
    }

    /// Whether `channel` has the same input power and gains as the channel before it.
    pub fn has_same_gains_as_previous_channel(&self, channel: usize) -> bool {
        let to_bits = |index: usize| bytemuck::cast_slice::<f32, u32>(&self.outputs[index].removal);
        self.link_weight > 0.5 && channel > 0 && to_bits(channel) == to_bits(channel - 1)
    }

    #[simd]
    pub fn process<'a, S: Simd>(
        &mut self,
        simd: S,
        settings: &SuppressionSettings,
        channels: impl Channels<'a>,
    ) {
        self.workspace.floor.update(settings.floor);
        self.ramp_link_weight(settings.link);
        self.estimate_gains(simd, &settings.estimator, channels.clone());
        if settings.estimator.is_neural {
            self.update_non_speech_psds(simd, channels.clone());
        }
        if let Some(group) = &mut self.group {
            let powers = channels
                .clone()
                .zip(&self.non_speech_psds)
                .map(|((frame, noise), psd)| (frame, settings.select_noise_power(noise, psd)));
            if settings.link && !settings.is_warming_up(channels) {
                group.mismatch.update(simd, powers.clone());
            }
            if self.link_weight > 0.0 {
                group.link.update_channel_snr(simd, powers);
            }
        }
        self.write_outputs(simd);
    }

    /// Runs the suppressors that have a weight in the cross-fade.
    #[inline(always)]
    fn estimate_gains<'a, S: Simd>(
        &mut self,
        simd: S,
        settings: &EstimatorSettings,
        channels: impl Channels<'a>,
    ) {
        let workspace = &mut self.workspace;
        if let Some(group) = self.group.as_mut().filter(|_| self.link_weight > 0.0) {
            group
                .suppressor
                .process(simd, workspace, settings, channels.clone());
        }
        if self.link_weight < 1.0 {
            for (suppressor, channel) in self.channel_suppressors.iter_mut().zip(channels) {
                suppressor.process(simd, workspace, settings, iter::once(channel));
            }
        }
    }

    #[inline(always)]
    fn update_non_speech_psds<'a, S: Simd>(&mut self, simd: S, channels: impl Channels<'a>) {
        for (channel, (frame, _)) in channels.enumerate() {
            let unlinked = &self.channel_suppressors[channel];
            let estimate = select_estimate(unlinked, self.group.as_ref(), self.link_weight);
            self.non_speech_psds[channel].update(simd, frame, estimate);
        }
    }

    /// Cross-fades each channel's own estimate with its linked one.
    #[inline(always)]
    fn write_outputs<S: Simd>(&mut self, simd: S) {
        let weight = self.link_weight;
        let smoothstep = weight * weight * (3.0 - 2.0 * weight);
        let group = self.group.as_ref().filter(|_| weight > 0.0);
        for (channel, output) in self.outputs.iter_mut().enumerate() {
            let unlinked = self.channel_suppressors[channel].estimate();
            output.likelihood_db = unlinked.likelihood_db;
            if let Some(group) = group {
                let shared = group.suppressor.estimate();
                let range = [&shared.log_gain, self.workspace.floor.log_gain()];
                let is_idle = group.link.compute_channel_gain(
                    simd,
                    channel,
                    range,
                    &mut self.linked_log_gain,
                );
                if weight > 0.5 {
                    output.likelihood_db = if is_idle {
                        MIN_LIKELIHOOD_DB
                    } else {
                        shared.likelihood_db
                    };
                }
            }
            for vector in output.removal.vectors() {
                let log_gain = match weight {
                    0.0 => unlinked.log_gain.load(simd, vector),
                    1.0 => self.linked_log_gain.load(simd, vector),
                    _ => lerp(
                        unlinked.log_gain.load(simd, vector),
                        self.linked_log_gain.load(simd, vector),
                        smoothstep,
                    ),
                };
                output.removal.store(vector, -exp2(log_gain * 0.5) + 1.0);
            }
        }
    }

    fn compute_target_link_weight(&self, link: bool) -> f32 {
        let can_link = self
            .group
            .as_ref()
            .is_some_and(|group| !group.mismatch.is_mismatched());
        f32::from(link && can_link)
    }

    /// Steps the cross-fade, and resets the incoming suppressors at its start.
    fn ramp_link_weight(&mut self, link: bool) {
        let (target, step) = (self.compute_target_link_weight(link), self.link_weight_step);
        if self.link_weight == 1.0 && target == 0.0 {
            self.channel_suppressors
                .iter_mut()
                .for_each(Suppressor::reset);
        } else if let (Some(group), 0.0, 1.0) = (&mut self.group, self.link_weight, target) {
            group.suppressor.reset();
            group.link.reset();
        }
        self.link_weight = target.clamp(self.link_weight - step, self.link_weight + step);
    }
}

/// The estimate of the suppressor that has the larger weight.
fn select_estimate<'a>(
    unlinked: &'a Suppressor,
    group: Option<&'a LinkGroup>,
    link_weight: f32,
) -> &'a GainEstimate {
    match group {
        Some(group) if link_weight > 0.5 => group.suppressor.estimate(),
        _ => unlinked.estimate(),
    }
}
