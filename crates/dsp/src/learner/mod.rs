//! Captures a noise [`Profile`], independently of any [`Engine`](crate::Engine).
//!
//! ```text
//! declicker ─► DC removal ─► STFT ─┬─► noise PSD ─► γ ─► ξ ─► likelihood ratio ─┐
//!                                  └────────────────────────────────────► accumulator
//! ```

mod accumulator;

use std::iter;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

pub use self::accumulator::MIN_LEARN_SECONDS;
use self::accumulator::NoiseAccumulator;
use crate::block::{BufferError, validate_block};
use crate::math::vector::AlignedBuffer;
use crate::noise::{NoiseEstimator, NoiseNetwork, Profile};
use crate::preprocessor::{Preprocessor, RepairSettings};
use crate::settings::{Mode, NoiseSource, Rule, Settings};
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::{ConfigError, Framing, validate_channel_count};
use crate::spectrum::ring::Cursor;
use crate::spectrum::stft::{Stft, power_per_density};
use crate::speech::likelihood::LikelihoodRatio;
use crate::suppress::decision_directed::DecisionDirected;
use crate::suppress::observation::Observation;
use crate::timing::Timing;

/// The window with the least leakage. A profile that is captured with it serves both modes.
const ANALYSIS_MODE: Mode = Mode::Studio;
/// The decision-directed smoothing factor of the pause detector, for which its threshold is tuned.
const ALPHA: f32 = 0.98;

/// The progress or the result of a noise profile capture.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum LearnStatus {
    /// No capture has started.
    #[default]
    Idle,
    /// A capture is in progress.
    Learning {
        /// The duration of the noise captured so far.
        seconds: f32,
    },
    /// The capture produced a profile.
    Captured,
    /// The input had less than [`MIN_LEARN_SECONDS`] of noise.
    TooShort,
    /// The input was digital silence.
    Silent,
    /// The input was music or speech without pauses.
    NotNoise,
}

struct ChannelState {
    preprocessor: Preprocessor,
    frame: AnalysisFrame,
    noise_estimator: NoiseEstimator,
    decision_directed: DecisionDirected,
    accumulator: NoiseAccumulator,
}

/// Captures a noise profile from the pauses of a stream, or from all of it if it is stationary.
///
/// ```
/// use quell_dsp::{LearnStatus, Profile, ProfileLearner, Settings};
///
/// let mut random = fastrand::Rng::with_seed(1);
/// let noise: Vec<f32> = (0..48_000).map(|_| 0.02 * (random.f32() - 0.5)).collect();
///
/// let mut learner = ProfileLearner::new(48_000.0, 1)?;
/// learner.start(&Settings::default());
/// learner.push(&[noise])?;
/// let mut profile = Profile::default();
/// assert_eq!(learner.finish(&mut profile), LearnStatus::Captured);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ProfileLearner {
    simd_level: Level,
    framing: Framing,
    cursor: Cursor,
    hop_fractions: AlignedBuffer,
    repair_settings: RepairSettings,
    channels: Box<[ChannelState]>,
    stft: Stft,
    noise_network: NoiseNetwork,
    observation: Observation,
    prior_snr: AlignedBuffer,
    likelihood_ratio: LikelihoodRatio,
}

impl ProfileLearner {
    /// Allocates all state.
    pub fn new(sample_rate: f32, channel_count: usize) -> Result<Self, ConfigError> {
        let framing = Framing::new(sample_rate)?;
        validate_channel_count(channel_count)?;
        let cursor = Cursor::new(&framing, framing.window_samples);
        let create_channel = |_| ChannelState {
            preprocessor: Preprocessor::new(sample_rate, &cursor),
            frame: AnalysisFrame::new(&framing),
            noise_estimator: NoiseEstimator::new(&framing),
            decision_directed: DecisionDirected::new(&framing),
            accumulator: NoiseAccumulator::new(&framing),
        };
        let mut learner = Self {
            simd_level: Level::new(),
            framing,
            cursor,
            hop_fractions: framing.compute_hop_fractions(),
            repair_settings: RepairSettings::default(),
            channels: (0..channel_count).map(create_channel).collect(),
            stft: Stft::new(&framing),
            noise_network: NoiseNetwork::new(),
            observation: Observation::new(&framing),
            prior_snr: framing.allocate_bin_buffer(),
            likelihood_ratio: LikelihoodRatio::new(&framing),
        };
        learner.start(&Settings::default());
        Ok(learner)
    }

    /// Discards the previous capture and starts a new one. If `settings` enable the declicker, the
    /// input is declicked. Hum is kept, so that the profile is valid for any value of Hum.
    pub fn start(&mut self, settings: &Settings) {
        let settings = settings.sanitised();
        let timing = Timing::new(&self.framing, &settings);
        self.repair_settings = RepairSettings::new(&settings, timing).with_full_offset_removal();
        self.cursor.rewind();
        for channel in &mut self.channels {
            channel.preprocessor.reset();
            channel.frame.reset();
            channel.noise_estimator.reset(ANALYSIS_MODE);
            channel.decision_directed.reset();
            channel.accumulator.reset();
        }
    }

    /// Analyses one slice per channel, of equal lengths. Returns the number of frames completed.
    pub fn push(&mut self, channels: &[impl AsRef<[f32]>]) -> Result<usize, BufferError> {
        let lengths = channels.iter().map(|samples| samples.as_ref().len());
        let block_length = validate_block(lengths, self.channels.len())?;
        let (mut start, mut frame_count) = (0, 0);
        while start < block_length {
            let sample_count = (block_length - start).min(self.cursor.contiguous_sample_count(0));
            for (channel, samples) in channels.iter().enumerate() {
                self.write_samples(channel, &samples.as_ref()[start..][..sample_count]);
            }
            frame_count += usize::from(self.advance(sample_count));
            start += sample_count;
        }
        Ok(frame_count)
    }

    /// The duration of the noise captured so far, in the channel that has the most.
    pub fn captured_seconds(&self) -> f32 {
        let durations = self.accumulators().map(NoiseAccumulator::noise_seconds);
        durations.fold(0.0, f32::max)
    }

    /// Allocates a profile that [`Self::finish`] can fill without allocating.
    pub fn allocate_profile(&self) -> Profile {
        let mut profile = Profile::default();
        let _ = profile.reset(&self.framing, self.channels.len());
        profile
    }

    /// Returns the result of the capture so far, which may continue afterwards. `profile` is
    /// overwritten only on [`LearnStatus::Captured`]. A channel with too little noise gets a density
    /// of 0, for which the engine uses its adaptive estimate.
    pub fn finish(&self, profile: &mut Profile) -> LearnStatus {
        if self.accumulators().any(NoiseAccumulator::has_enough_noise) {
            let densities = profile.reset(&self.framing, self.channels.len());
            for (accumulator, density) in self.accumulators().zip(densities) {
                accumulator.write_density(power_per_density(&self.framing), density);
            }
            LearnStatus::Captured
        } else if self.accumulators().any(NoiseAccumulator::is_non_stationary) {
            LearnStatus::NotNoise
        } else if self.accumulators().all(NoiseAccumulator::is_all_silence) {
            LearnStatus::Silent
        } else {
            LearnStatus::TooShort
        }
    }

    fn accumulators(&self) -> impl Iterator<Item = &NoiseAccumulator> {
        self.channels.iter().map(|channel| &channel.accumulator)
    }

    fn write_samples(&mut self, channel: usize, samples: &[f32]) {
        let preprocessor = &mut self.channels[channel].preprocessor;
        let position = (
            &self.cursor,
            &self.hop_fractions[self.cursor.hop_offset()..],
        );
        dispatch!(self.simd_level, simd => preprocessor.write_samples(simd, &self.repair_settings, position, samples));
    }

    /// Returns whether the samples completed a hop, in which case its frame is analysed.
    fn advance(&mut self, sample_count: usize) -> bool {
        let is_hop_complete = self.cursor.advance(sample_count);
        if is_hop_complete {
            dispatch!(self.simd_level, simd => self.analyse_frames(simd));
        }
        is_hop_complete
    }

    #[simd]
    fn analyse_frames<S: Simd>(&mut self, simd: S) {
        for channel in &mut self.channels {
            let (frame, estimator) = (&mut channel.frame, &mut channel.noise_estimator);
            let samples = (channel.preprocessor.repaired(), &self.cursor);
            frame.analyse(simd, &mut self.stft, ANALYSIS_MODE, samples);
            let network = &mut self.noise_network;
            estimator.update(simd, network, NoiseSource::Auto, ANALYSIS_MODE, frame);

            let input = iter::once((&*frame, &*estimator));
            self.observation.combine_channels(simd, input, 1.0);
            let (posterior_snr, prior_snr) = (&self.observation.posterior_snr, &mut self.prior_snr);
            channel
                .decision_directed
                .estimate(simd, ALPHA, Rule::Stsa, posterior_snr, prior_snr);
            let likelihood_db = self
                .likelihood_ratio
                .compute_db(simd, prior_snr, posterior_snr);
            channel.accumulator.add_frame(frame, likelihood_db);
        }
    }
}
