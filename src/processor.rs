//! The audio-thread state of an active plugin: keeps the engine in sync with the host.

use std::sync::Arc;

use quell_dsp::{ConfigError, Engine, Param, ProfileLearner, SAMPLE_RATES, Settings};

use crate::monitor::Monitor;
use crate::params::QuellParams;
use crate::profile_store::ProfilePort;

/// Clamps `sample_rate` to `SAMPLE_RATES`, because a failed activation would mute the track.
/// Outside that range the engine's time constants and frequencies scale by the ratio of the two
/// rates.
fn clamp_sample_rate(sample_rate: f32) -> f32 {
    sample_rate.clamp(*SAMPLE_RATES.start(), *SAMPLE_RATES.end())
}

/// The latency in samples that a [`Processor`] has under `settings`.
pub(crate) fn compute_latency(sample_rate: f32, settings: &Settings) -> u32 {
    let latency = settings.latency(clamp_sample_rate(sample_rate));
    latency.unwrap_or(0) as u32
}

/// When a parameter change that alters the latency reaches the engine.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LatencyPolicy {
    /// VST3: a host may compensate for a new latency without reactivating the plugin.
    Immediate,
    /// CLAP: the latency is constant while the plugin is active.
    OnActivation,
}

pub(crate) struct Processor {
    engine: Engine,
    sample_rate: f32,
    channel_count: usize,
    latency_policy: LatencyPolicy,
    params: Arc<QuellParams>,
    monitor: Arc<Monitor>,
    profile_port: ProfilePort,
    /// The settings last applied to the engine.
    settings: Settings,
}

impl Processor {
    pub fn new(
        sample_rate: f32,
        channel_count: usize,
        latency_policy: LatencyPolicy,
        params: Arc<QuellParams>,
        monitor: Arc<Monitor>,
    ) -> Result<Self, ConfigError> {
        let settings = params.settings();
        let mut engine = Engine::new(clamp_sample_rate(sample_rate), channel_count, &settings)?;
        let learner = ProfileLearner::new(clamp_sample_rate(sample_rate), channel_count)?;
        let mut profile_port = params.profile.connect(&mut engine, learner);
        profile_port.update_learn_pass(&mut engine, &settings);
        monitor.set_sample_rate(sample_rate);
        monitor.set_learn_status(profile_port.status());
        Ok(Self {
            engine,
            sample_rate,
            channel_count,
            latency_policy,
            params,
            monitor,
            profile_port,
            settings,
        })
    }

    pub fn has_format(&self, sample_rate: f32, channel_count: usize) -> bool {
        (self.sample_rate, self.channel_count) == (sample_rate, channel_count)
    }

    /// Clears the engine's buffers and state. The noise estimate is kept if `is_latency_restart`.
    pub fn reactivate(&mut self, is_latency_restart: bool) {
        self.update_engine(
            self.profile_port.has_pending_load(),
            LatencyPolicy::Immediate,
        );
        if is_latency_restart {
            self.engine.reset_keeping_noise_estimate();
        } else {
            self.engine.reset();
        }
    }

    pub fn latency(&self) -> u32 {
        self.engine.latency() as u32
    }

    pub fn reset(&mut self) {
        self.sync_from_host(true);
        self.engine.reset();
    }

    /// Applies changed parameters and a newly loaded profile. A change to smoothed parameters alone
    /// is deferred unless `include_smoothed` is true.
    #[inline]
    pub fn sync_from_host(&mut self, include_smoothed: bool) {
        // A state load writes the parameters, then the profile. Reading in the opposite order
        // guarantees that a capture ended by the load cannot overwrite the loaded profile.
        let is_profile_loaded = self.profile_port.has_pending_load();
        let has_changes = self.params.take_dirty_flags(include_smoothed);
        if is_profile_loaded || has_changes {
            self.update_engine(is_profile_loaded, self.latency_policy);
        }
    }

    fn update_engine(&mut self, is_profile_loaded: bool, latency_policy: LatencyPolicy) {
        let mut settings = self.params.settings();
        if latency_policy == LatencyPolicy::OnActivation
            && compute_latency(self.sample_rate, &settings) != self.latency()
        {
            for param in Param::ALL.into_iter().filter(|p| p.changes_latency()) {
                settings.set(param, self.settings.get(param));
            }
        }
        self.settings = settings;
        self.engine.set_settings(&settings);
        self.profile_port
            .update_learn_pass(&mut self.engine, &settings);
        if is_profile_loaded {
            self.profile_port.apply_pending_load(&mut self.engine);
        }
        self.monitor.set_learn_status(self.profile_port.status());
    }

    /// Processes one block in place. Outputs beyond `channel_count` (mono to stereo) are copies of
    /// channel 0.
    pub fn process(&mut self, outputs: &mut [&mut [f32]], sidechain: &[&[f32]]) {
        let sample_count = outputs.first().map_or(0, |first| first.len());
        self.sync_from_host(self.engine.reads_settings_within(sample_count));

        let Some((channels @ [_, ..], extra_outputs)) =
            outputs.split_at_mut_checked(self.channel_count)
        else {
            return;
        };
        if self.profile_port.push_input(channels) {
            self.monitor.set_learn_status(self.profile_port.status());
        }
        let has_subscribers = self.monitor.has_subscribers();
        // A block that the engine rejects passes through unchanged.
        let _ = self
            .engine
            .process_with_reference(channels, sidechain, &mut |frame| {
                if has_subscribers {
                    self.monitor.push_frame(frame);
                }
            });
        for output in extra_outputs {
            output.copy_from_slice(channels[0]);
        }
    }
}
