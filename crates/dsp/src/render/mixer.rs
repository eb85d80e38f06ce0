//! Gate, Mix, Listen, Bypass and the fade around a change of latency, as two ramped weights:
//! `output = a·dry + b·removed`. `removed` includes what the time-domain stages subtracted, so the
//! output equals the input exactly when no stage changes it.
//!
//! Ramps span whole hops, so the output does not depend on the block size.

use crate::math::vector::db_to_power;
use crate::settings::{Listen, Settings};
use crate::spectrum::framing::Framing;
use crate::spectrum::ring::MAX_SAMPLE;

/// The duration of a control's ramp from 0 to 1. Shorter responds sooner, and can click.
const RAMP_SECONDS: f32 = 0.03;
/// The duration of the fade-out and of the fade-in around a change of latency.
const FADE_SECONDS: f32 = 0.015;

/// The controls that all channels share, each from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct MixerControls {
    /// 0 with Bypass on.
    enabled: f32,
    mix: f32,
    /// 1 with Listen on `removed`.
    listen_removed: f32,
}

impl MixerControls {
    pub fn new(settings: &Settings) -> Self {
        Self {
            enabled: f32::from(!settings.bypass),
            mix: settings.mix / 100.0,
            listen_removed: f32::from(settings.listen == Listen::Removed),
        }
    }

    /// The total removed signal is `mix · (dry − gate_gain · (dry − removed))`.
    fn compute_weights(&self, fade_gain: f32, gate_gain: f32) -> Weights {
        let removed_weight = self.enabled * self.mix * (2.0 * self.listen_removed - 1.0);
        let dry_weight = 1.0 - self.enabled * self.listen_removed;
        Weights {
            dry: fade_gain * (dry_weight + removed_weight * (1.0 - gate_gain)),
            removed: fade_gain * removed_weight * gate_gain,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Weights {
    dry: f32,
    removed: f32,
}

/// One channel's signals, time-aligned, and each at least as long as the output.
pub struct MixerInputs<'a> {
    pub dry: &'a [f32],
    pub repaired: &'a [f32],
    /// What the suppressor subtracts from `repaired`.
    pub removed: &'a [f32],
    /// What the time-domain stages subtracted from `repaired` and add back to the output.
    pub bypassed: &'a [f32],
}

pub struct Mixer {
    controls: MixerControls,
    fade_gain: f32,
    /// Each channel's weights at the start and the end of the current output hop.
    ramps: Box<[[Weights; 2]]>,
    hop_seconds: f32,
}

impl Mixer {
    pub fn new(framing: &Framing, channel_count: usize) -> Self {
        Self {
            controls: MixerControls::default(),
            fade_gain: 1.0,
            ramps: vec![Default::default(); channel_count].into(),
            hop_seconds: framing.hop_seconds(),
        }
    }

    /// Applies `controls` without a ramp, with the gates open.
    pub fn reset(&mut self, controls: MixerControls) {
        (self.controls, self.fade_gain) = (controls, 1.0);
        self.ramps.fill([controls.compute_weights(1.0, 1.0); 2]);
    }

    /// Call between hops. Starts the next hop's ramps, with the controls slew-limited to `target`.
    pub fn set_targets(
        &mut self,
        target: MixerControls,
        is_audible: bool,
        gate_attenuations_db: impl Iterator<Item = f32>,
    ) {
        let slew = |value: &mut f32, target: f32, seconds: f32| {
            let max_step = self.hop_seconds / seconds;
            *value = target.clamp(*value - max_step, *value + max_step);
        };
        let controls = &mut self.controls;
        slew(&mut controls.enabled, target.enabled, RAMP_SECONDS);
        slew(&mut controls.mix, target.mix, RAMP_SECONDS);
        slew(
            &mut controls.listen_removed,
            target.listen_removed,
            RAMP_SECONDS,
        );
        slew(&mut self.fade_gain, is_audible.into(), FADE_SECONDS);
        for (ramp, attenuation_db) in self.ramps.iter_mut().zip(gate_attenuations_db) {
            let gate_gain = db_to_power(-attenuation_db / 2.0);
            *ramp = [ramp[1], controls.compute_weights(self.fade_gain, gate_gain)];
        }
    }

    pub fn is_faded_out(&self) -> bool {
        self.fade_gain == 0.0
    }

    /// `hop_fractions` is each output sample's position in the hop, from 0 to 1.
    #[inline(always)]
    pub fn mix(
        &self,
        channel: usize,
        hop_fractions: &[f32],
        inputs: MixerInputs,
        output: &mut [f32],
    ) {
        let [start, end] = self.ramps[channel];
        let inputs = inputs
            .dry
            .iter()
            .zip(inputs.repaired)
            .zip(inputs.removed.iter().zip(inputs.bypassed));
        for ((output, fraction), ((dry, repaired), (removed, bypassed))) in
            output.iter_mut().zip(hop_fractions).zip(inputs)
        {
            let removed = dry - repaired - bypassed + removed;
            let sample = dry * (start.dry + fraction * (end.dry - start.dry))
                + removed * (start.removed + fraction * (end.removed - start.removed));
            *output = sample.clamp(-MAX_SAMPLE, MAX_SAMPLE);
        }
    }
}
