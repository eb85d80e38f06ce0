//! The bleed canceller: a multi-reference, STFT-domain adaptive filter with a residual suppressor.
//!
//! ```text
//! sidechain ─► STFT ─┬─► delay estimator ─► path filters ─► residual suppressor ─► spectrum
//! track's spectra ───┘
//! ```

mod buffer;
mod coupling;
mod delay;
mod filter;
mod residual;
mod separator;
mod sidechain;
mod signal;

use fearless_simd::prelude::*;

use self::residual::ResidualSuppressor;
pub use self::separator::MAX_MICROPHONES;
use self::separator::Separator;
pub use self::sidechain::MAX_REFERENCE_CHANNELS;
use self::sidechain::Sidechain;
use crate::math::fft::Spectrum;
use crate::math::vector::{LANES, db_to_power, power_to_db};
use crate::settings::{BleedSource, Mode, Settings};
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::{Framing, SPEECH_VECTORS};
use crate::spectrum::stft::Stft;
use crate::timing::Timing;

/// Bins above this frequency pass unchanged.
const MAX_FREQUENCY_HZ: f32 = 24_000.0;
/// The duration of a ramp of `depth` from 0 to 1. Shorter can click.
const RAMP_SECONDS: f32 = 0.03;

/// The state of the bleed canceller.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum BleedStatus {
    /// Bleed or Reduction is 0, or Mode is Live.
    Off,
    /// The sidechain is absent, silent or a copy of the track. With Bleed Source on `channels`, the
    /// track is silent, or has one channel or more than [`MAX_MICROPHONES`].
    NoReference,
    /// The reference is not silent, and is not correlated with the track.
    NotFound,
    /// The measurements of the channel with the highest attenuation.
    Cancelling {
        /// The delay from the reference to the track.
        delay_ms: f32,
        /// The attenuation of the track.
        attenuation_db: f32,
    },
}

/// The settings that the canceller reads.
#[derive(Clone, Copy)]
pub struct BleedSettings {
    /// None if the canceller is off.
    source: Option<BleedSource>,
    /// The target fraction of the bleed's amplitude to subtract.
    depth: f32,
}

impl BleedSettings {
    pub fn new(settings: &Settings) -> Self {
        Self {
            source: settings.active_bleed_source(),
            depth: 1.0 - db_to_power(-settings.reduction * settings.bleed / 200.0),
        }
    }
}

pub struct BleedCanceller {
    sidechain: Sidechain,
    separator: Separator,
    suppressors: Box<[ResidualSuppressor]>,
    /// The source for which the path filters were adapted. They are retained while Bleed is 0.
    connected_source: Option<BleedSource>,
    /// None while the canceller is off.
    source: Option<BleedSource>,
    /// The fraction of the bleed's amplitude that is subtracted.
    depth: f32,
    hop_seconds: f32,
}

impl BleedCanceller {
    pub fn new(framing: &Framing, channel_count: usize) -> Self {
        let bin_count = framing.padded_bin_count();
        let vector_count = ((MAX_FREQUENCY_HZ / framing.bin_hz()) as usize / LANES + 1)
            .clamp(SPEECH_VECTORS, bin_count / LANES);
        Self {
            sidechain: Sidechain::new(framing),
            separator: Separator::new(framing, channel_count, vector_count),
            suppressors: (0..channel_count)
                .map(|_| ResidualSuppressor::new(vector_count, bin_count))
                .collect(),
            connected_source: None,
            source: None,
            depth: 0.0,
            hop_seconds: framing.hop_seconds(),
        }
    }

    /// Clears the signal history and the path filters.
    pub fn reset(&mut self) {
        (self.source, self.connected_source, self.depth) = (None, None, 0.0);
    }

    /// Clears the signal history, and retains the path filters.
    pub fn clear_history(&mut self) {
        if self.source.is_some() {
            self.sidechain.clear();
            self.separator.clear_history();
        }
    }

    /// Applies `settings` without a ramp.
    pub fn apply_settings_immediately(&mut self, settings: BleedSettings) {
        self.apply_settings(settings, 1.0);
    }

    /// Moves the depth by at most `max_step`. A change of source waits until the depth is 0.
    fn apply_settings(&mut self, settings: BleedSettings, max_step: f32) {
        let BleedSettings { source, depth } = settings;
        if source != self.source {
            self.depth = (self.depth - max_step).max(0.0);
            if self.depth > 0.0 {
                return;
            }
            self.source = source;
            if let Some(source) = source
                && self.connected_source.replace(source) != Some(source)
            {
                self.separator.connect(source);
                self.suppressors
                    .iter_mut()
                    .for_each(ResidualSuppressor::reset);
            }
            self.clear_history();
        }
        if source.is_some() {
            self.depth = depth.clamp(self.depth - max_step, self.depth + max_step);
        }
    }

    /// Stores `sample_count` sidechain samples that lie within one hop.
    pub fn write_reference(
        &mut self,
        reference: [Option<&[f32]>; MAX_REFERENCE_CHANNELS],
        sample_count: usize,
    ) {
        if self.source == Some(BleedSource::Sidechain) {
            self.sidechain.write(reference, sample_count);
        }
    }

    /// Between hops: removes the bleed from each channel's analysis frame.
    #[inline(always)]
    pub fn process<'a, S: Simd>(
        &mut self,
        simd: S,
        (settings, timing): (BleedSettings, Timing),
        stft: &mut Stft,
        track_hops: impl Iterator<Item = &'a [f32]>,
        frames: &mut [AnalysisFrame],
    ) {
        let max_step = match timing.mode {
            Mode::Studio => self.hop_seconds / RAMP_SECONDS,
            Mode::Live => 1.0,
        };
        self.apply_settings(settings, max_step);
        let Some(source) = self.source else {
            return;
        };
        if source == BleedSource::Sidechain {
            self.sidechain
                .analyse(simd, stft, track_hops, timing.declicker_latency);
        }
        self.separator
            .process(simd, frames.iter().chain(self.sidechain.frames()));
        let states = self.suppressors.iter_mut().zip(&self.separator.signals);
        for (frame, (suppressor, signal)) in frames.iter_mut().zip(states) {
            if signal.is_cancelled() {
                suppressor.process(simd, signal, self.depth, frame);
            }
        }
    }

    fn active_suppressor(&self, channel: usize) -> Option<&ResidualSuppressor> {
        (self.source.is_some() && self.separator.signals[channel].is_cancelled())
            .then(|| &self.suppressors[channel])
    }

    /// The spectrum that was subtracted from the latest frame of `channel`. None if it is
    /// unchanged.
    pub fn removed_spectrum(&self, channel: usize) -> Option<&Spectrum> {
        Some(&self.active_suppressor(channel)?.removed)
    }

    /// The power removed from the latest frames, summed over bins and channels.
    pub fn removed_power(&self) -> f32 {
        (0..self.suppressors.len())
            .filter_map(|channel| Some(self.active_suppressor(channel)?.removed_power))
            .sum()
    }

    pub fn status(&self) -> BleedStatus {
        if self.source.is_none() {
            return BleedStatus::Off;
        }
        let maximum = self
            .separator
            .delays()
            .map(|(channel, delay_hops)| (self.suppressors[channel].attenuation(), delay_hops))
            .max_by(|first, second| first.0.total_cmp(&second.0));
        match maximum {
            Some((attenuation, delay_hops)) => BleedStatus::Cancelling {
                delay_ms: 1000.0 * delay_hops * self.hop_seconds,
                attenuation_db: power_to_db(attenuation),
            },
            None if self.separator.has_reference() => BleedStatus::NotFound,
            None => BleedStatus::NoReference,
        }
    }
}
