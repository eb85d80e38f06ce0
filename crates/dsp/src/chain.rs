//! The stages in signal order. [`Chain::process_samples`] runs the time-domain ones, and
//! [`Chain::process_frame`] runs the others once per hop.
//!
//! ```text
//! preprocessor ─► STFT ─► bleed ─► noise PSD ─► suppression ─┬─► renderer ───► mixer
//!                                                            └─► VAD ─► gate ──┘
//! ```

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::bleed::{BleedCanceller, BleedSettings, MAX_REFERENCE_CHANNELS};
use crate::frame_stats::{ChannelStats, FrameStats};
use crate::math::vector::AlignedBuffer;
use crate::noise::{NoiseEstimator, NoiseNetwork, Profile};
use crate::preprocessor::{Preprocessor, RepairSettings};
use crate::render::mixer::{Mixer, MixerControls, MixerInputs};
use crate::render::{RenderInput, RenderStage};
use crate::settings::{NoiseSource, Settings};
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::{Framing, MAX_CHANNELS};
use crate::spectrum::leakage::Leakage;
use crate::spectrum::ring::Cursor;
use crate::spectrum::stft::Stft;
use crate::speech::detector::SpeechDetector;
use crate::speech::vad::{SpeechChange, VadSettings};
use crate::suppress::{Suppression, SuppressionSettings};
use crate::timing::Timing;

pub struct Chain {
    framing: Framing,
    cursor: Cursor,
    hop_fractions: AlignedBuffer,
    /// The delays in effect. They change to those of the settings while the output is faded out.
    timing: Timing,
    /// After a change of the declicker's latency, the output is muted until the old samples are out.
    mute_samples_remaining: usize,
    /// Input samples in completed hops since the history was cleared.
    elapsed_samples: u64,

    repair_settings: RepairSettings,
    preprocessors: Box<[Preprocessor]>,
    stft: Stft,
    frames: Box<[AnalysisFrame]>,
    bleed: BleedCanceller,
    leakage: Leakage,
    noise_network: NoiseNetwork,
    noise_estimators: Box<[NoiseEstimator]>,
    suppression: Suppression,
    renderer: RenderStage,
    detector: SpeechDetector,
    mixer: Mixer,
}

impl Chain {
    pub fn new(framing: Framing, channel_count: usize) -> Self {
        let max_latency_settings = Settings {
            lookahead: f32::MAX,
            clicks: f32::MAX,
            ..Settings::default()
        };
        let timing = Timing::new(&framing, &max_latency_settings.sanitised());
        let cursor = Cursor::new(&framing, timing.latency());
        let mut stft = Stft::new(&framing);
        Self {
            framing,
            cursor,
            hop_fractions: framing.compute_hop_fractions(),
            timing,
            mute_samples_remaining: 0,
            elapsed_samples: 0,
            repair_settings: RepairSettings::default(),
            preprocessors: (0..channel_count)
                .map(|_| {
                    Preprocessor::new(framing.sample_rate, &cursor)
                        .with_hum_canceller(framing.sample_rate)
                })
                .collect(),
            frames: (0..channel_count)
                .map(|_| AnalysisFrame::new(&framing))
                .collect(),
            bleed: BleedCanceller::new(&framing, channel_count),
            leakage: Leakage::new(&framing, stft.fft()),
            stft,
            noise_network: NoiseNetwork::new(),
            noise_estimators: (0..channel_count)
                .map(|_| NoiseEstimator::new(&framing))
                .collect(),
            suppression: Suppression::new(&framing, channel_count),
            renderer: RenderStage::new(&framing, channel_count, &cursor),
            detector: SpeechDetector::new(channel_count),
            mixer: Mixer::new(&framing, channel_count),
        }
    }

    /// Clears all state except the noise estimate and the bleed canceller's filters.
    pub fn clear_history(&mut self) {
        self.cursor.rewind();
        self.elapsed_samples = 0;
        self.preprocessors.iter_mut().for_each(Preprocessor::reset);
        self.frames.iter_mut().for_each(AnalysisFrame::reset);
        self.bleed.clear_history();
        self.suppression.reset_keeping_noise_estimate();
        self.renderer.reset();
        self.detector.reset();
    }

    pub fn reset_bleed_filters(&mut self) {
        self.bleed.reset();
    }

    pub fn reset_noise_estimate(&mut self) {
        self.suppression.reset();
        for estimator in &mut self.noise_estimators {
            estimator.reset(self.timing.mode);
        }
    }

    /// Applies `settings` without ramps. Valid only before the first sample.
    pub fn apply_settings_immediately(&mut self, settings: &Settings) {
        self.timing = Timing::new(&self.framing, settings);
        self.mute_samples_remaining = 0;
        self.repair_settings = RepairSettings::new(settings, self.timing);
        self.bleed
            .apply_settings_immediately(BleedSettings::new(settings));
        self.suppression.set_link_immediately(settings.link);
        self.renderer.set_mode(self.timing.mode, &self.cursor);
        self.mixer.reset(MixerControls::new(settings));
    }

    pub fn has_profile(&self) -> bool {
        let mut estimators = self.noise_estimators.iter();
        estimators.any(NoiseEstimator::has_profile)
    }

    pub fn set_profile(&mut self, profile: Option<&Profile>) {
        let (channel_count, framing) = (self.noise_estimators.len(), &self.framing);
        for (channel, estimator) in self.noise_estimators.iter_mut().enumerate() {
            estimator.set_profile(&self.leakage, |density| {
                if let Some(profile) = profile {
                    let density = &mut density[..framing.bin_count()];
                    profile.resample(channel, channel_count, framing.bin_hz(), density);
                }
            });
        }
    }

    /// The number of samples of the current hop that have been processed.
    pub fn hop_offset(&self) -> usize {
        self.cursor.hop_offset()
    }

    /// The maximum length for [`Self::process_samples`]: until the hop ends or a read index wraps.
    #[inline]
    pub fn contiguous_sample_count(&self) -> usize {
        let count_at = |delay| self.cursor.contiguous_sample_count(delay);
        count_at(self.timing.suppressor_latency).min(count_at(self.timing.latency()))
    }

    /// Replaces one channel's input `samples` with its output.
    #[simd]
    pub fn process_samples<S: Simd>(&mut self, simd: S, channel: usize, samples: &mut [f32]) {
        let (cursor, preprocessor) = (&self.cursor, &mut self.preprocessors[channel]);
        let hop_fractions = &self.hop_fractions[cursor.hop_offset()..];
        preprocessor.write_samples(
            simd,
            &self.repair_settings,
            (cursor, hop_fractions),
            samples,
        );
        let repaired = &preprocessor.repaired()[cursor.write_range(samples.len())];
        self.renderer
            .filter_samples(simd, channel, cursor, repaired);

        let read_index = cursor.delayed_index(self.timing.suppressor_latency);
        let inputs = MixerInputs {
            dry: &preprocessor.dry()[cursor.delayed_index(self.timing.latency())..],
            repaired: &preprocessor.repaired()[read_index..],
            removed: &self.renderer.removed(channel)[read_index..],
            bypassed: &preprocessor.bypassed()[read_index..],
        };
        self.mixer.mix(channel, hop_fractions, inputs, samples);
    }

    #[inline]
    pub fn write_reference(
        &mut self,
        reference: [Option<&[f32]>; MAX_REFERENCE_CHANNELS],
        sample_count: usize,
    ) {
        self.bleed.write_reference(reference, sample_count);
    }

    /// Call once all channels have processed `sample_count` samples. Returns whether a hop is
    /// complete, in which case [`Self::process_frame`] must follow.
    #[inline]
    pub fn advance(&mut self, sample_count: usize) -> bool {
        self.cursor.advance(sample_count)
    }

    #[simd]
    pub fn process_frame<S: Simd>(
        &mut self,
        simd: S,
        settings: &Settings,
        observer: &mut dyn FnMut(&FrameStats),
    ) {
        self.elapsed_samples += self.framing.hop_samples as u64;
        let is_audible = self.update_timing(Timing::new(&self.framing, settings));
        self.repair_settings = RepairSettings::new(settings, self.timing);

        self.analyse_frames(simd, BleedSettings::new(settings));
        let suppression_settings = SuppressionSettings::new(settings, self.timing.mode);
        if !suppression_settings.is_neural() {
            self.estimate_noise(simd, settings.noise);
        }
        let channels = self.frames.iter().zip(&self.noise_estimators);
        self.suppression
            .process(simd, &suppression_settings, channels.clone());
        let is_warming_up = suppression_settings.is_warming_up(channels);
        self.render_frames(simd, suppression_settings.is_neural());
        self.detect_speech(VadSettings::new(&self.framing, settings), is_warming_up);
        self.mixer.set_targets(
            MixerControls::new(settings),
            is_audible,
            self.detector.gate_attenuations_db(settings.gate),
        );
        self.report_frame(simd, settings, &suppression_settings, observer);
    }

    /// Adopts `target` if the output has faded out. Returns whether the output should be audible.
    fn update_timing(&mut self, target: Timing) -> bool {
        self.mute_samples_remaining = self
            .mute_samples_remaining
            .saturating_sub(self.framing.hop_samples);
        if target != self.timing && self.mixer.is_faded_out() {
            self.renderer.set_mode(target.mode, &self.cursor);
            if target.declicker_latency != self.timing.declicker_latency {
                let preprocessors = self.preprocessors.iter_mut();
                preprocessors.for_each(Preprocessor::reset_declicker);
                self.mute_samples_remaining = target.latency();
            }
            self.timing = target;
        }
        target == self.timing && self.mute_samples_remaining == 0
    }

    #[inline(always)]
    fn analyse_frames<S: Simd>(&mut self, simd: S, bleed_settings: BleedSettings) {
        for (frame, preprocessor) in self.frames.iter_mut().zip(&self.preprocessors) {
            let samples = (preprocessor.repaired(), &self.cursor);
            frame.analyse(simd, &mut self.stft, self.timing.mode, samples);
        }
        let dry_hops = self
            .preprocessors
            .iter()
            .map(|preprocessor| &preprocessor.dry()[self.cursor.past_hop_range(1)]);
        self.bleed.process(
            simd,
            (bleed_settings, self.timing),
            &mut self.stft,
            dry_hops,
            &mut self.frames,
        );
    }

    #[inline(always)]
    fn estimate_noise<S: Simd>(&mut self, simd: S, source: NoiseSource) {
        for (estimator, frame) in self.noise_estimators.iter_mut().zip(&self.frames) {
            estimator.update(
                simd,
                &mut self.noise_network,
                source,
                self.timing.mode,
                frame,
            );
        }
    }

    #[inline(always)]
    fn render_frames<S: Simd>(&mut self, simd: S, removes_transients: bool) {
        for (channel, frame) in self.frames.iter().enumerate() {
            let input = RenderInput {
                frame,
                removed_bleed: self.bleed.removed_spectrum(channel),
                repaired: self.preprocessors[channel].repaired(),
                suppression: &self.suppression,
                removes_transients,
            };
            self.renderer
                .render_frame(simd, self.stft.fft(), channel, &self.cursor, input);
        }
    }

    fn detect_speech(&mut self, mut vad_settings: VadSettings, is_warming_up: bool) {
        if is_warming_up {
            // Speech stays pending, which holds the gate open, until there is a noise estimate.
            vad_settings.min_speech_samples = usize::MAX;
        }
        let outputs = self.suppression.outputs().iter();
        self.detector.update(
            outputs.map(|output| output.likelihood_db),
            &vad_settings,
            self.timing.lookahead_samples,
        );
    }

    #[inline(always)]
    fn report_frame<S: Simd>(
        &mut self,
        simd: S,
        settings: &Settings,
        suppression_settings: &SuppressionSettings,
        observer: &mut dyn FnMut(&FrameStats),
    ) {
        let preprocessors = self.preprocessors.iter_mut();
        let click_count = preprocessors.map(Preprocessor::take_click_count).sum();
        let hum_cancellers = self
            .preprocessors
            .iter()
            .filter_map(Preprocessor::hum_canceller);
        let hum = hum_cancellers
            .clone()
            .filter_map(|canceller| canceller.report())
            .max_by(|first, second| first.removed_db.total_cmp(&second.removed_db))
            .filter(|_| !settings.bypass && settings.mix > 0.0);

        let mut channels = [ChannelStats::default(); MAX_CHANNELS];
        let gates = self.detector.gate_attenuations_db(settings.gate);
        for (channel, (canceller, gate_attenuation_db)) in hum_cancellers.zip(gates).enumerate() {
            channels[channel] = ChannelStats {
                power: &self.frames[channel].power,
                noise_power: self.suppression.noise_power(
                    suppression_settings,
                    channel,
                    &self.noise_estimators[channel],
                ),
                removal: &self.suppression.outputs()[channel].removal,
                gate_attenuation_db,
                subtracted_hum_power: canceller.subtracted_power(),
                bypassed_hum_power: canceller.bypassed_power(),
            };
        }
        let vad = self.detector.vad();
        observer(&FrameStats {
            seconds: self.compute_frame_seconds(0),
            vad: vad.state(),
            speech_change: self.detector.has_changed().then(|| SpeechChange {
                is_speech: vad.state().is_speech(),
                seconds: self.compute_frame_seconds(vad.pending_samples()),
            }),
            hum,
            bleed: self.bleed.status(),
            click_count,
            likelihood_db: self.detector.likelihood_db(),
            channels: &channels[..self.frames.len()],
            removed_bleed_power: self.bleed.removed_power(),
            // The non-speech PSD is measured, so Noise Bias does not scale it.
            noise_bias_db: settings.bias * f32::from(!suppression_settings.is_neural()),
            is_bypassed: settings.bypass,
            framing: self.framing,
            simd_level: simd.level(),
        });
    }

    /// The input time of the centre of the frame that is `age_samples` older than the latest.
    fn compute_frame_seconds(&self, age_samples: usize) -> f64 {
        let delay = self.framing.window_samples / 2 + self.timing.declicker_latency + age_samples;
        self.elapsed_samples.saturating_sub(delay as u64) as f64
            / f64::from(self.framing.sample_rate)
    }
}
