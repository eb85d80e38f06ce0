//! The display state accumulated from the audio thread's frame reports.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::time::Duration;

use egui::emath::ease_in_ease_out;
use quell_dsp::{BleedStatus, FrameReport, HumReport, REPORT_BAND_COUNT, VadState};

use crate::monitor::HISTORY_FRAMES;

/// Time constant of the spectrum and meters. A longer one reduces flicker but blurs onsets.
const SMOOTHING_SECONDS: f32 = 0.06;
/// Time without a frame after which the audio counts as stopped. Must exceed a host's longest
/// block.
const AUDIO_TIMEOUT_SECONDS: f64 = 0.5;
/// Minimum time between updates of a numeric readout. Trades responsiveness for legibility.
const READOUT_INTERVAL_SECONDS: f64 = 0.5;
const FLOOR_DB: f32 = -160.0;

/// Below a few hundred hertz several bands map to one FFT bin, giving runs of equal values.
/// Replaces these with a smooth interpolation between the runs' midpoints.
pub fn interpolate_repeated_bands(bands: &mut [f32; REPORT_BAND_COUNT]) {
    let (mut run_end, original) = (0, *bands);
    let midpoints = original
        .chunk_by(|a, b| a == b && *a > FLOOR_DB)
        .map(|run| {
            run_end += run.len();
            run_end - run.len().div_ceil(2)
        });
    let mut start_index = 0;
    for end_index in midpoints {
        for (index, band) in bands[start_index..end_index].iter_mut().enumerate() {
            let fraction = ease_in_ease_out(index as f32 / (end_index - start_index) as f32);
            *band = egui::lerp(original[start_index]..=original[end_index], fraction);
        }
        start_index = end_index;
    }
}

/// The VAD's output and the number of repaired clicks for one frame.
#[derive(Clone, Copy)]
pub struct TimelineSample {
    pub likelihood_db: f32,
    pub gate_db: f32,
    pub vad: VadState,
    pub click_count: u32,
}

/// A level that is smoothed as power and read in dB.
#[derive(Clone, Copy, Default)]
pub struct SmoothedLevel(f32);

impl SmoothedLevel {
    fn update(&mut self, db: f32, coefficient: f32) {
        self.0 += coefficient * (10_f32.powf(0.1 * db.max(FLOOR_DB)) - self.0);
    }

    pub fn db(self) -> f32 {
        (10.0 * self.0.log10()).max(FLOOR_DB)
    }
}

pub struct Levels {
    pub input: [SmoothedLevel; REPORT_BAND_COUNT],
    pub noise: [SmoothedLevel; REPORT_BAND_COUNT],
    pub output: [SmoothedLevel; REPORT_BAND_COUNT],
    pub input_total: SmoothedLevel,
    pub output_total: SmoothedLevel,
}

#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub timeline: VecDeque<TimelineSample>,
    /// The smoothed levels, or `None` while the audio is stopped.
    pub levels: Option<Box<Levels>>,
    /// Updated every `READOUT_INTERVAL_SECONDS`, or at once when its state changes.
    pub hum: Option<HumReport>,
    hum_update_time: f64,
    /// Updated on the same schedule as `hum`.
    pub bleed: Option<BleedStatus>,
    bleed_update_time: f64,
    seconds_per_frame: Option<f32>,
    last_frame_time: f64,
}

impl History {
    pub fn push(&mut self, report: &FrameReport, now: f64) {
        if self.timeline.len() == HISTORY_FRAMES {
            self.timeline.pop_front();
        }
        let &FrameReport {
            likelihood_db,
            gate_attenuation_db,
            vad,
            click_count,
            seconds_per_frame,
            ..
        } = report;
        self.timeline.push_back(TimelineSample {
            likelihood_db,
            gate_db: gate_attenuation_db,
            vad,
            click_count,
        });
        // After the hum stops, the engine briefly reports a fundamental with no harmonics.
        let hum = report.hum.filter(|hum| hum.harmonic_count > 0);
        if self.hum.is_some() != hum.is_some()
            || now >= self.hum_update_time + READOUT_INTERVAL_SECONDS
        {
            (self.hum, self.hum_update_time) = (hum, now);
        }
        let is_same_state = |bleed| discriminant(&bleed) == discriminant(&report.bleed);
        if !self.bleed.is_some_and(is_same_state)
            || now >= self.bleed_update_time + READOUT_INTERVAL_SECONDS
        {
            (self.bleed, self.bleed_update_time) = (Some(report.bleed), now);
        }
        self.seconds_per_frame = Some(seconds_per_frame);
        self.last_frame_time = now;

        let levels = self.levels.get_or_insert_with(|| {
            let (total, bands) = (
                SmoothedLevel::default(),
                [SmoothedLevel::default(); REPORT_BAND_COUNT],
            );
            Box::new(Levels {
                input: bands,
                noise: bands,
                output: bands,
                input_total: total,
                output_total: total,
            })
        });
        let coefficient = 1.0 - (-seconds_per_frame / SMOOTHING_SECONDS).exp();
        for (bands, reported) in [
            (&mut levels.input, &report.input_db),
            (&mut levels.noise, &report.noise_db),
            (&mut levels.output, &report.output_db),
        ] {
            bands
                .iter_mut()
                .zip(reported)
                .for_each(|(level, &db)| level.update(db, coefficient));
        }
        levels
            .input_total
            .update(report.input_level_db, coefficient);
        levels
            .output_total
            .update(report.output_level_db, coefficient);
    }

    /// Clears the spectrum and meters `AUDIO_TIMEOUT_SECONDS` after the last frame, so they do not
    /// freeze.
    pub fn clear_levels_on_timeout(&mut self, ctx: &egui::Context, now: f64) {
        match self.last_frame_time + AUDIO_TIMEOUT_SECONDS - now {
            remaining_seconds if remaining_seconds > 0.0 && self.levels.is_some() => {
                ctx.request_repaint_after(Duration::from_secs_f64(remaining_seconds));
            }
            _ => self.levels = None,
        }
    }

    /// The time span of the scrolling displays.
    pub fn span_seconds(&self) -> f32 {
        const DEFAULT_HOP_SECONDS: f32 = 0.008;
        HISTORY_FRAMES as f32 * self.seconds_per_frame.unwrap_or(DEFAULT_HOP_SECONDS)
    }
}
