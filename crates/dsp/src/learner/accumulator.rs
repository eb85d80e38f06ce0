//! One channel's mean noise power: over the pauses, or over all frames if they are stationary.

use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::{Framing, SPEECH_BINS};

/// The minimum duration of noise for a profile. With less, the variance of each bin is too high.
pub const MIN_LEARN_SECONDS: f32 = 0.25;

/// A pause starts once the likelihood ratio has been below this threshold for this duration. Both
/// are fixed, so that the gate's parameters do not affect a capture.
const PAUSE_THRESHOLD_DB: f32 = -6.0;
const MIN_PAUSE_SECONDS: f64 = 0.06;

/// The stationarity threshold on `ln(mean power) − mean(ln power)` of a bin, in nepers. The value is
/// 0.58 for Gaussian noise and 0 for a constant tone, and exceeds this for notes and syllables.
const MAX_LOG_MEAN_RATIO: f64 = 0.66;
/// A sustained chord is stationary over a short time, so for a capture shorter than this the
/// threshold is scaled down in proportion, unless the latest frame is below the pause threshold.
const FULL_CONFIDENCE_SECONDS: f64 = 2.0;
/// Lower bins are excluded from the stationarity test, because rumble is never stationary.
const FIRST_STATIONARITY_BIN: usize = 3;

/// Accumulates in `f64`, so that hours of frames lose no precision.
struct PowerSum {
    power: Box<[f64]>,
    frame_count: f64,
}

impl PowerSum {
    fn add(&mut self, power: &[f32]) {
        for (sum, &power) in self.power.iter_mut().zip(power) {
            *sum += f64::from(power);
        }
        self.frame_count += 1.0;
    }
}

pub struct NoiseAccumulator {
    pause_sum: PowerSum,
    total_sum: PowerSum,
    /// The sum of `ln power` over all frames, for each bin below 8 kHz.
    log_power_sum: Box<[f64]>,
    is_stationary: bool,
    below_threshold_seconds: f64,
    /// Whether every frame was digital silence. None before the first frame.
    is_all_silence: Option<bool>,
    hop_seconds: f64,
}

impl NoiseAccumulator {
    pub fn new(framing: &Framing) -> Self {
        let allocate_sum = || PowerSum {
            power: vec![0.0; framing.bin_count()].into(),
            frame_count: 0.0,
        };
        Self {
            pause_sum: allocate_sum(),
            total_sum: allocate_sum(),
            log_power_sum: vec![0.0; framing.bin_count().min(SPEECH_BINS)].into(),
            is_stationary: false,
            below_threshold_seconds: 0.0,
            is_all_silence: None,
            hop_seconds: framing.hop_seconds().into(),
        }
    }

    pub fn reset(&mut self) {
        for sum in [&mut self.pause_sum, &mut self.total_sum] {
            sum.power.fill(0.0);
            sum.frame_count = 0.0;
        }
        self.log_power_sum.fill(0.0);
        self.is_stationary = false;
        self.below_threshold_seconds = 0.0;
        self.is_all_silence = None;
    }

    pub fn add_frame(&mut self, frame: &AnalysisFrame, likelihood_db: f32) {
        self.is_all_silence = Some(frame.is_silent() && self.is_all_silence.unwrap_or(true));
        if !frame.has_no_silent_hops() {
            return;
        }
        self.below_threshold_seconds = f64::from(likelihood_db < PAUSE_THRESHOLD_DB)
            * (self.below_threshold_seconds + self.hop_seconds);
        if self.below_threshold_seconds > MIN_PAUSE_SECONDS {
            self.pause_sum.add(&frame.power);
        }
        self.total_sum.add(&frame.power);

        // The bins are weighted by their mean amplitude.
        let (mut weighted_ratio, mut total_weight) = (0.0, 0.0);
        let frame_count = self.total_sum.frame_count;
        let log_sums = self.log_power_sum.iter_mut().enumerate();
        for (bin, log_sum) in log_sums.skip(FIRST_STATIONARITY_BIN) {
            *log_sum += f64::from(frame.power[bin].ln());
            let mean_power = self.total_sum.power[bin] / frame_count;
            weighted_ratio += mean_power.sqrt() * (mean_power.ln() - *log_sum / frame_count);
            total_weight += mean_power.sqrt();
        }
        let confidence = match self.below_threshold_seconds > 0.0 {
            true => 1.0,
            false => (frame_count * self.hop_seconds / FULL_CONFIDENCE_SECONDS).min(1.0),
        };
        self.is_stationary = weighted_ratio < MAX_LOG_MEAN_RATIO * confidence * total_weight;
    }

    fn has_min_duration(&self, sum: &PowerSum) -> bool {
        sum.frame_count * self.hop_seconds >= MIN_LEARN_SECONDS.into()
    }

    fn select_noise_sum(&self) -> &PowerSum {
        if self.is_stationary && !self.has_min_duration(&self.pause_sum) {
            &self.total_sum
        } else {
            &self.pause_sum
        }
    }

    pub fn noise_seconds(&self) -> f32 {
        (self.select_noise_sum().frame_count * self.hop_seconds) as f32
    }

    pub fn has_enough_noise(&self) -> bool {
        self.noise_seconds() >= MIN_LEARN_SECONDS
    }

    /// Whether the input is long enough for a profile, and fails the stationarity test.
    pub fn is_non_stationary(&self) -> bool {
        !self.is_stationary && self.has_min_duration(&self.total_sum)
    }

    pub fn is_all_silence(&self) -> bool {
        self.is_all_silence == Some(true)
    }

    /// Leaves `density` unchanged unless [`Self::has_enough_noise`].
    pub fn write_density(&self, power_per_density: f32, density: &mut [f32]) {
        if self.has_enough_noise() {
            let PowerSum { power, frame_count } = self.select_noise_sum();
            for (density, sum) in density.iter_mut().zip(power) {
                *density = (sum / frame_count) as f32 / power_per_density;
            }
        }
    }
}
