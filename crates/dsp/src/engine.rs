//! The public block interface: splits blocks of any size at hop boundaries, and applies the settings.

use fearless_simd::{Level, dispatch};

use crate::block::{BufferError, validate_block, validate_reference};
use crate::chain::Chain;
use crate::frame_stats::FrameStats;
use crate::math::instructions::InstructionSet;
use crate::noise::Profile;
use crate::settings::Settings;
use crate::spectrum::framing::{ConfigError, Framing, validate_channel_count};
use crate::timing::Timing;

/// The noise suppressor for one stream of a fixed sample rate and channel count.
pub struct Engine {
    simd_level: Level,
    framing: Framing,
    channel_count: usize,
    settings: Settings,
    chain: Chain,
    /// Before the first sample, settings and profiles apply immediately instead of ramping.
    has_started: bool,
}

impl Engine {
    /// Uses the widest SIMD instruction set that this processor supports.
    pub fn new(
        sample_rate: f32,
        channel_count: usize,
        settings: &Settings,
    ) -> Result<Self, ConfigError> {
        Self::with_instruction_set(InstructionSet::Widest, sample_rate, channel_count, settings)
    }

    /// Like [`Self::new`], with a limit on the SIMD instruction set.
    pub fn with_instruction_set(
        instruction_set: InstructionSet,
        sample_rate: f32,
        channel_count: usize,
        settings: &Settings,
    ) -> Result<Self, ConfigError> {
        let framing = Framing::new(sample_rate)?;
        validate_channel_count(channel_count)?;
        let mut engine = Self {
            simd_level: instruction_set.level(),
            framing,
            channel_count,
            settings: settings.resolved(),
            chain: Chain::new(framing, channel_count),
            has_started: false,
        };
        engine.reset();
        Ok(engine)
    }

    /// Takes effect from the next hop, with a ramp. The engine treats [`Settings::learn`] as a
    /// bypass; a [`ProfileLearner`](crate::ProfileLearner) captures the profile.
    pub fn set_settings(&mut self, settings: &Settings) {
        if *settings == self.settings {
            return;
        }
        self.settings = settings.resolved();
        if !self.has_started {
            self.chain.apply_settings_immediately(&self.settings);
        }
    }

    /// Sets a noise profile of any sample rate and channel count, or removes the current one.
    pub fn set_profile(&mut self, profile: Option<&Profile>) {
        let profile = profile.filter(|profile| profile.channel_count() > 0);
        let had_profile = self.chain.has_profile();
        self.chain.set_profile(profile);
        if !self.has_started && (had_profile || profile.is_some()) {
            self.chain.reset_noise_estimate();
        }
    }

    /// The latency in samples under the latest settings.
    pub fn latency(&self) -> usize {
        Timing::new(&self.framing, &self.settings).latency()
    }

    /// Whether the next block reads the settings if it has `sample_count` samples. The first block
    /// does, and so does any that completes a hop.
    pub fn reads_settings_within(&self, sample_count: usize) -> bool {
        !self.has_started || self.chain.hop_offset() + sample_count >= self.framing.hop_samples
    }

    /// The time between two frames.
    pub fn hop_seconds(&self) -> f32 {
        self.framing.hop_seconds()
    }

    /// Clears all state except the profile, which initialises the noise estimate if there is one.
    pub fn reset(&mut self) {
        self.chain.reset_bleed_filters();
        self.reset_keeping_noise_estimate();
        self.chain.reset_noise_estimate();
    }

    /// Like [`Self::reset`], but keeps the noise estimate and the bleed canceller's filters.
    pub fn reset_keeping_noise_estimate(&mut self) {
        self.chain.clear_history();
        self.chain.apply_settings_immediately(&self.settings);
        self.has_started = false;
    }

    /// Denoises one slice per channel in place. The slices have equal lengths, which may be 0.
    pub fn process(&mut self, channels: &mut [impl AsMut<[f32]>]) -> Result<(), BufferError> {
        self.process_observed(channels, &mut |_| {})
    }

    /// Like [`Self::process`], and calls `observer` after each frame is analysed.
    pub fn process_observed(
        &mut self,
        channels: &mut [impl AsMut<[f32]>],
        observer: &mut dyn FnMut(&FrameStats),
    ) -> Result<(), BufferError> {
        self.process_with_reference(channels, &[] as &[&[f32]], observer)
    }

    /// Like [`Self::process_observed`], with the sidechain for Bleed. `reference` has 0, 1 or 2
    /// channels, each as long as the block.
    pub fn process_with_reference(
        &mut self,
        channels: &mut [impl AsMut<[f32]>],
        reference: &[impl AsRef<[f32]>],
        observer: &mut dyn FnMut(&FrameStats),
    ) -> Result<(), BufferError> {
        let lengths = channels.iter_mut().map(|samples| samples.as_mut().len());
        let block_length = validate_block(lengths, self.channel_count)?;
        let reference_lengths = reference.iter().map(|samples| samples.as_ref().len());
        validate_reference(reference_lengths, block_length)?;

        let mut start = 0;
        while start < block_length {
            let sample_count = (block_length - start).min(self.chain.contiguous_sample_count());
            let range = start..start + sample_count;
            for (channel, samples) in channels.iter_mut().enumerate() {
                self.process_samples(channel, &mut samples.as_mut()[range.clone()]);
            }
            let reference_samples = std::array::from_fn(|channel| {
                Some(&reference.get(channel)?.as_ref()[range.clone()])
            });
            self.chain.write_reference(reference_samples, sample_count);
            self.has_started = true;
            if self.chain.advance(sample_count) {
                self.process_frame(observer);
            }
            start = range.end;
        }
        Ok(())
    }

    // These two are not generic, so that the SIMD code is compiled once, in this crate.
    fn process_samples(&mut self, channel: usize, samples: &mut [f32]) {
        dispatch!(self.simd_level, simd => self.chain.process_samples(simd, channel, samples));
    }

    fn process_frame(&mut self, observer: &mut dyn FnMut(&FrameStats)) {
        dispatch!(self.simd_level, simd => self.chain.process_frame(simd, &self.settings, observer));
    }
}
