//! The latency of each stage, and their sum.

use crate::repair::Declicker;
use crate::settings::{Mode, Settings};
use crate::spectrum::framing::{ConfigError, Framing};

/// The mode, and the delays in samples that follow from the settings.
#[derive(Clone, Copy, PartialEq)]
pub struct Timing {
    pub mode: Mode,
    /// 0 while the declicker is out of the signal path.
    pub declicker_latency: usize,
    pub lookahead_samples: usize,
    /// From the preprocessor's output to the engine's, including the lookahead.
    pub suppressor_latency: usize,
}

impl Timing {
    pub fn new(framing: &Framing, settings: &Settings) -> Self {
        let is_studio = usize::from(settings.mode == Mode::Studio);
        let lookahead_samples = is_studio * framing.ms_to_samples(settings.lookahead);
        Self {
            mode: settings.mode,
            declicker_latency: is_studio
                * usize::from(settings.clicks > 0.0)
                * Declicker::compute_latency(framing.sample_rate),
            lookahead_samples,
            suppressor_latency: is_studio * framing.window_samples + lookahead_samples,
        }
    }

    pub fn latency(&self) -> usize {
        self.declicker_latency + self.suppressor_latency
    }
}

impl Settings {
    /// The engine's latency in samples under these settings.
    pub fn latency(&self, sample_rate: f32) -> Result<usize, ConfigError> {
        Ok(Timing::new(&Framing::new(sample_rate)?, &self.sanitised()).latency())
    }
}
