//! The noise network's input for each band, every 32 ms. None of it depends on the absolute level.
//!
//! All logarithms are to base 2, so a unit is 3 dB. The network is trained on these definitions and
//! constants, so a change to any of them needs new weights.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::levels::ProgrammeLevels;
use super::persistence::Persistence;
use crate::math::vector::{AlignedBuffer, LANES, Vector, lerp, load_unaligned, log2, splat};
use crate::neural::bands::{AUDIBLE_BINS, bands};

bands!(
    4 * 1,
    3 * 2,
    2 * 3,
    4 * 4,
    4 * 8,
    4 * 16,
    4 * 32,
    4 * 48,
    3 * 64
);

pub const FEATURE_COUNT: usize = 20;

/// Added to each power before its logarithm, as a fraction of the step's total power (−110 dB).
const RELATIVE_POWER_FLOOR: f32 = 1e-11;
/// One-pole coefficient per step of the spectrum. The first `1 / SMOOTHING` steps take a running mean.
const SMOOTHING: f32 = 0.2;
/// In log₂ units per step: the two floors rise at 0.5 and 8 dB/s, and the peaks decay at 2 dB/s.
const FLOOR_RISE_RATES: [f32; 2] = [0.0053, 0.085];
const PEAK_DECAY: f32 = 0.021;
/// Floors and peaks are clamped to this distance from the level (60 dB), which bounds the recovery
/// time after an outlier.
const MAX_TRACKING_DISTANCE: f32 = 20.0;
/// A bin's prominence is its log power minus the mean of the bins at ± this offset, which lie outside
/// the main lobe of a partial.
const PROMINENCE_BINS: usize = 2;

/// One value for each band.
pub type PerBand = [f32; BANDS];

pub struct Features {
    /// A row of `BANDS` values for each feature.
    pub values: AlignedBuffer,
    /// Each band's mean of the log power of its bins.
    pub mean_log_power: AlignedBuffer,
    /// Padded with one vector at each end.
    log_power: AlignedBuffer,
    smoothed_log_power: AlignedBuffer,
    prominence: AlignedBuffer,
    smoothed_prominence: AlignedBuffer,
    bin_statistics: [AlignedBuffer; 5],
    history: FeatureHistory,
    pub levels: ProgrammeLevels,
    pub persistence: Persistence,
}

#[derive(Clone, Copy, Default)]
struct FeatureHistory {
    step_count: f32,
    total_peak: f32,
    level: PerBand,
    smoothed: PerBand,
    prominence_power: PerBand,
    peak: PerBand,
    floors: [PerBand; 2],
    /// `smoothed` when the input was last room tone.
    room_tone: Option<PerBand>,
}

impl Features {
    pub fn new() -> Self {
        let make_bins = || AlignedBuffer::new(AUDIBLE_BINS);
        Self {
            values: AlignedBuffer::new(BANDS * FEATURE_COUNT),
            mean_log_power: AlignedBuffer::new(BANDS),
            log_power: AlignedBuffer::new(AUDIBLE_BINS + 2 * LANES),
            smoothed_log_power: make_bins(),
            prominence: make_bins(),
            smoothed_prominence: make_bins(),
            bin_statistics: array::from_fn(|_| make_bins()),
            history: FeatureHistory::default(),
            levels: ProgrammeLevels::default(),
            persistence: Persistence::new(),
        }
    }

    pub fn reset(&mut self) {
        self.history = FeatureHistory::default();
        self.levels = ProgrammeLevels::default();
        self.persistence.reset();
        for bins in [
            &mut self.smoothed_log_power,
            &mut self.prominence,
            &mut self.smoothed_prominence,
        ] {
            bins.fill(0.0);
        }
    }

    /// Each bin's smoothed log power, and whether it is as stationary and non-tonal as noise.
    #[inline(always)]
    pub fn classify_bins(&self) -> impl Iterator<Item = (f32, bool)> {
        let [deviations, .., prominences] = &self.bin_statistics;
        let is_noise_like = (deviations.iter().zip(prominences.iter()))
            .map(|(&deviation, &prominence)| (deviation < 2.0) & (prominence < 2.0));
        self.smoothed_log_power.iter().copied().zip(is_noise_like)
    }

    /// `power` is the mean of the step's frames, and `latest_power` the last of them.
    #[simd]
    pub fn extract<S: Simd>(
        &mut self,
        simd: S,
        power: &AlignedBuffer,
        latest_power: &AlignedBuffer,
    ) {
        let mut band_power = [0.0; BANDS];
        pool(simd, power, &mut band_power);
        let total_power: f32 = (0..BANDS)
            .map(|band| band_power[band] * (EDGES[band + 1] - EDGES[band]) as f32)
            .sum();
        let is_first_step = self.history.step_count == 0.0;
        self.history.step_count = (self.history.step_count + 1.0).min(1.0 / SMOOTHING);
        let smoothing = 1.0 / self.history.step_count;
        self.measure_bins(
            simd,
            [power, latest_power],
            total_power * RELATIVE_POWER_FLOOR,
            smoothing,
        );

        let mut pooled = [[0.0; BANDS]; 5];
        for (bins, means) in self.bin_statistics.iter().zip(&mut pooled) {
            pool(simd, bins, means);
        }
        pool(simd, &self.log_power[LANES..], &mut self.mean_log_power);

        let (history, log_total_power) = (&mut self.history, total_power.log2());
        self.levels.update(log_total_power);
        self.persistence
            .update(simd, &self.smoothed_log_power, log_total_power);
        let mut persistent_power = [0.0; BANDS];
        pool(simd, &self.persistence.minimum, &mut persistent_power);
        if self.levels.is_room_tone() {
            history.room_tone = Some(history.smoothed);
        }
        let total_peak = if is_first_step {
            log_total_power
        } else {
            history.total_peak
        };
        history.total_peak = (total_peak - PEAK_DECAY)
            .clamp(log_total_power, log_total_power + MAX_TRACKING_DISTANCE);
        for first_index in (0..BANDS).step_by(LANES) {
            let level = log2(
                load_unaligned(simd, &band_power, first_index) + total_power * RELATIVE_POWER_FLOOR,
            );
            let mean_log_power = load_unaligned(simd, &self.mean_log_power, first_index);
            let [
                long_term_deviation,
                short_term_deviation,
                prominence,
                prominence_correlation,
                smoothed_prominence_power,
            ] = &pooled;
            let prominence = load_unaligned(simd, prominence, first_index);

            let previous_level = load_previous(&history.level, first_index, is_first_step, level);
            let previous_prominence = load_previous(
                &history.prominence_power,
                first_index,
                is_first_step,
                prominence,
            );
            let previous_smoothed = load_previous(
                &history.smoothed,
                first_index,
                is_first_step,
                mean_log_power,
            );
            let smoothed = lerp(
                previous_smoothed,
                mean_log_power,
                smoothing.max(2.0 * SMOOTHING),
            );
            let peak = (load_previous(&history.peak, first_index, is_first_step, level)
                - PEAK_DECAY)
                .max(level)
                .min(level + MAX_TRACKING_DISTANCE);
            let mut floors = [smoothed; 2];
            for (index, floor) in floors.iter_mut().enumerate() {
                *floor =
                    (load_previous(&history.floors[index], first_index, is_first_step, smoothed)
                        + FLOOR_RISE_RATES[index])
                        .min(smoothed)
                        .max(smoothed - MAX_TRACKING_DISTANCE);
                floor.store_slice(&mut history.floors[index][first_index..first_index + LANES]);
            }
            level.store_slice(&mut history.level[first_index..first_index + LANES]);
            prominence.store_slice(&mut history.prominence_power[first_index..first_index + LANES]);
            smoothed.store_slice(&mut history.smoothed[first_index..first_index + LANES]);
            peak.store_slice(&mut history.peak[first_index..first_index + LANES]);

            let room_tone_similarity = match &history.room_tone {
                Some(room_tone) => {
                    let distance = smoothed - load_unaligned(simd, room_tone, first_index);
                    distance.mul_add(distance, 1.0).recip()
                }
                None => splat(simd, 0.0),
            };
            let persistent = log2(load_unaligned(simd, &persistent_power, first_index));
            // From 0, where the band is 24 dB above its persistent power, to 1.
            let persistent_fraction = ((persistent - level) * 0.125 + 1.0).max(0.0);
            let persistent_depth = (-persistent + self.persistence.log_peak()).min(24.0);

            // Each is scaled to about unit variance.
            let features: [Vector<S>; FEATURE_COUNT] = [
                (level - log_total_power) * 0.15 + 2.0,
                (level - history.total_peak) * 0.12 + 2.0,
                (level - peak) * 0.2,
                (mean_log_power - floors[0]) * 0.25,
                (mean_log_power - floors[1]) * 0.4,
                (level - previous_level) * 0.7,
                (mean_log_power - previous_smoothed) * 0.7,
                (level - mean_log_power) * 1.2,
                load_unaligned(simd, long_term_deviation, first_index) - 1.0,
                load_unaligned(simd, short_term_deviation, first_index) - 1.0,
                (prominence + 0.01).sqrt() * 0.7 - 1.0,
                (load_unaligned(simd, smoothed_prominence_power, first_index) + 0.01).sqrt() * 0.8
                    - 0.5,
                load_unaligned(simd, prominence_correlation, first_index) * 3.0
                    / (prominence + previous_prominence + 0.1),
                splat(simd, smoothing),
                splat(simd, self.levels.entry() * 2.0),
                splat(simd, (self.levels.height_above_floor() * 0.1).min(2.0)),
                splat(simd, self.levels.depth_below_peak() * 0.15),
                room_tone_similarity * 1.5,
                persistent_fraction * 2.0,
                persistent_fraction * (persistent_depth - 6.0) * 0.2,
            ];
            for (row, feature) in features.into_iter().enumerate() {
                self.values.store(
                    (row * BANDS + first_index) / LANES,
                    feature.max(-5.0).min(5.0),
                );
            }
        }
    }

    /// Computes each bin's log power, `bin_statistics` and the smoothed state.
    #[inline(always)]
    fn measure_bins<S: Simd>(
        &mut self,
        simd: S,
        [power, latest_power]: [&AlignedBuffer; 2],
        min_power: f32,
        smoothing: f32,
    ) {
        for vector in self.prominence.vectors() {
            self.log_power
                .store(vector + 1, log2(power.load(simd, vector) + min_power));
        }
        let [first_bin, last_bin] =
            [LANES, LANES + AUDIBLE_BINS - 1].map(|bin| self.log_power[bin]);
        self.log_power[..LANES].fill(first_bin);
        self.log_power[LANES + AUDIBLE_BINS..].fill(last_bin);

        let [
            long_term_deviation,
            short_term_deviation,
            prominence_power,
            prominence_correlation,
            smoothed_prominence_power,
        ] = &mut self.bin_statistics;
        for vector in self.prominence.vectors() {
            let (log_power, first_index) =
                (self.log_power.load(simd, vector + 1), (vector + 1) * LANES);
            let neighbour_sum =
                load_unaligned(simd, &self.log_power, first_index - PROMINENCE_BINS)
                    + load_unaligned(simd, &self.log_power, first_index + PROMINENCE_BINS);
            // The offset keeps a flat spectrum's smoothed prominence out of the denormals.
            let prominence = neighbour_sum.mul_add(-0.5, log_power) + 1e-9;
            let smoothed = lerp(
                self.smoothed_log_power.load(simd, vector),
                log_power,
                smoothing,
            );
            let smoothed_prominence = lerp(
                self.smoothed_prominence.load(simd, vector),
                prominence,
                smoothing,
            );
            long_term_deviation.store(vector, (log_power - smoothed).abs());
            short_term_deviation.store(
                vector,
                (log2(latest_power.load(simd, vector) + min_power) - log_power).abs(),
            );
            prominence_power.store(vector, prominence * prominence);
            prominence_correlation.store(vector, prominence * self.prominence.load(simd, vector));
            smoothed_prominence_power.store(vector, smoothed_prominence * smoothed_prominence);
            self.smoothed_log_power.store(vector, smoothed);
            self.prominence.store(vector, prominence);
            self.smoothed_prominence.store(vector, smoothed_prominence);
        }
    }
}

/// Loads the previous step's values from `history`, or returns `initial` on the first step.
#[inline(always)]
fn load_previous<S: Simd>(
    history: &PerBand,
    first_index: usize,
    is_first_step: bool,
    initial: Vector<S>,
) -> Vector<S> {
    if is_first_step {
        initial
    } else {
        load_unaligned(initial.simd, history, first_index)
    }
}
