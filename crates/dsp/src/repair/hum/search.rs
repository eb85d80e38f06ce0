//! Detects hum four times per second, and distinguishes it from a sustained note.
//!
//! Hum is close to 50 or 60 Hz, is weaker than the programme, and is present in the minimum of the
//! power over time. A comb that meets fewer of these criteria needs more consecutive detections.

use fearless_simd::prelude::*;

use super::comb::{CombCandidate, CombSearch};
use super::low_band::{BIN_COUNT, HISTORY_LENGTH, HOP_SIZE, LowBand, UNIT_SINUSOID_POWER};
use crate::math::vector::AlignedBuffer;
use crate::noise::levels::{MAX_PEAK_DISTANCE, ProgrammeLevels, from_db};
use crate::repair::SILENT_POWER;

const SEARCH_INTERVAL_HOPS: usize = 8;
/// The hops after silence in which the smoothed power is still rising.
const SETTLING_HOPS: usize = 8;
/// The non-silent hops before the first search (0.5 s). Fewer raise the chance coherence.
const MIN_HISTORY_HOPS: usize = 16;
/// A detection needs this many harmonics above `MIN_COHERENCE`, and a score above `MIN_SCORE`.
/// Lower values detect weaker hum, and more chords.
const MIN_HARMONIC_COUNT: usize = 3;
const MIN_COHERENCE: f32 = 0.15;
const MIN_SCORE: f32 = 0.9;
/// The score that a chord's partials do not reach by chance.
const STRONG_SCORE: f32 = 2.0;
/// A transformer or motor may emit only one of the lowest three harmonics. That is detected above
/// this coherence, within the relative offset `SINGLE_HARMONIC_OFFSET`.
const SINGLE_HARMONIC_COHERENCE: f32 = 0.6;
const SINGLE_HARMONIC_OFFSET: f32 = 0.003;
/// Power grids stay well within this relative offset. Generators and tape at the wrong speed may
/// exceed it.
const TYPICAL_OFFSET: f32 = 0.008;
/// The notes G♯1, A♯1 and B1 lie beyond this relative offset.
const MAX_GRID_OFFSET: f32 = 0.022;
/// The note G1 (49 Hz) lies below this, with a margin for sharp tuning.
const MIN_MAINS_HZ: f32 = 49.3;
/// The ratio of the short-term to the long-term minimum, in log₂ power, that marks an onset. Lower
/// protects softer notes, and delays the cancellation of more hum.
const ONSET_THRESHOLD: f32 = 3.5;
/// The factor on the long-term minimum per search without a detection (1 dB/s).
const MINIMUM_RISE_FACTOR: f32 = 1.06;
/// A comb is weaker than the programme if the peak level exceeds it by this much, in log₂ power.
const MIN_PEAK_TO_HUM_RATIO: f32 = from_db(9.0);
/// A comb is the noise floor if the floor exceeds it by less than this, in log₂ power.
const MAX_FLOOR_TO_HUM_RATIO: f32 = from_db(5.0);
/// Hum this far below the peak level, in log₂ power, is masked and is not cancelled. The suppressor
/// attenuates it in the pauses.
const MASKING_RATIO: f32 = from_db(50.0);
/// The consecutive detections that confirm a comb. An onset adds `EXTRA_DETECTIONS`, and so does a
/// weak or off-nominal comb. More protect longer notes, and delay the cancellation.
const MIN_DETECTIONS: u32 = 3;
const EXTRA_DETECTIONS: u32 = 12;
/// Detections whose fundamentals differ by less than this belong to the same comb.
pub const FREQUENCY_TOLERANCE_HZ: f32 = 0.12;

#[derive(Clone, Copy)]
pub struct HumDetection {
    pub frequency_hz: f32,
    /// Whether the comb is not a note, and has had enough consecutive detections.
    pub is_confirmed: bool,
    /// Whether the comb is within `MIN_PEAK_TO_HUM_RATIO` of the peak level.
    pub is_near_peak: bool,
    detection_count: u32,
    was_missed: bool,
    has_onset: bool,
}

pub struct HumSearch {
    pub low_band: LowBand,
    comb_search: CombSearch,
    interval_hop_index: usize,
    history_hop_count: usize,
    /// Each bin's minimum power since the previous search.
    short_term_minimum: AlignedBuffer,
    /// The minimum of `short_term_minimum` over time, which rises by `MINIMUM_RISE_FACTOR`.
    long_term_minimum: AlignedBuffer,
    levels: ProgrammeLevels,
    pub detection: Option<HumDetection>,
}

impl HumSearch {
    pub fn new(sample_rate: f32) -> Self {
        let low_band = LowBand::new(sample_rate);
        Self {
            comb_search: CombSearch::new(&low_band),
            low_band,
            interval_hop_index: 0,
            history_hop_count: 0,
            short_term_minimum: AlignedBuffer::new(BIN_COUNT),
            long_term_minimum: AlignedBuffer::new(BIN_COUNT),
            levels: ProgrammeLevels::default(),
            detection: None,
        }
    }

    pub fn reset(&mut self) {
        self.low_band.reset();
        (
            self.interval_hop_index,
            self.history_hop_count,
            self.detection,
        ) = (0, 0, None);
        self.levels = ProgrammeLevels::default();
    }

    /// Call at the end of each hop of `low_band`. Returns whether a search ran.
    pub fn update<S: Simd>(&mut self, simd: S) -> bool {
        let Some(mean_square) = self.low_band.analyse(simd) else {
            if self.history_hop_count > 0 {
                self.reset();
            }
            return false;
        };
        self.history_hop_count = (self.history_hop_count + 1).min(HISTORY_LENGTH / HOP_SIZE);
        self.levels.update((mean_square + SILENT_POWER).log2());
        if self.history_hop_count <= SETTLING_HOPS {
            self.short_term_minimum.fill(f32::MAX);
            self.long_term_minimum.fill(f32::MAX);
            return false;
        }
        for (short_term_minimum, power) in self
            .short_term_minimum
            .iter_mut()
            .zip(self.low_band.smoothed_power.iter())
        {
            *short_term_minimum = short_term_minimum.min(*power);
        }
        self.interval_hop_index = (self.interval_hop_index + 1) % SEARCH_INTERVAL_HOPS;
        if self.interval_hop_index > 0 || self.history_hop_count < MIN_HISTORY_HOPS {
            return false;
        }

        // Overlap-add is incomplete at both ends of the history.
        let candidate = self.comb_search.find_best(
            simd,
            &self.low_band,
            (self.history_hop_count - 2) * HOP_SIZE,
        );
        self.detection = self.classify_candidate(&candidate);
        let rise_factor = if self.detection.is_some() {
            1.0
        } else {
            MINIMUM_RISE_FACTOR
        };
        for (long_term_minimum, short_term_minimum) in self
            .long_term_minimum
            .iter_mut()
            .zip(self.short_term_minimum.iter_mut())
        {
            *long_term_minimum = (*long_term_minimum * rise_factor)
                .min(std::mem::replace(short_term_minimum, f32::MAX));
        }
        true
    }

    fn classify_candidate(&self, candidate: &CombCandidate) -> Option<HumDetection> {
        let CombCandidate {
            frequency_hz,
            offset,
            coherences,
            score,
        } = *candidate;
        let harmonic_count = coherences
            .iter()
            .filter(|&&coherence| coherence > MIN_COHERENCE)
            .count();
        let is_single_harmonic = offset < SINGLE_HARMONIC_OFFSET
            && coherences[..3]
                .iter()
                .any(|&coherence| coherence > SINGLE_HARMONIC_COHERENCE);
        let (mut onset_strength, mut power) = (0.0, 0.0);
        for (index, weight) in coherences.into_iter().enumerate() {
            let bin = self.low_band.bin_index((index + 1) as f32 * frequency_hz);
            onset_strength += weight
                * (self.short_term_minimum[bin] / self.long_term_minimum[bin])
                    .max(1.0)
                    .log2();
            if weight > MIN_COHERENCE {
                power += self.short_term_minimum[bin] / UNIT_SINUSOID_POWER;
            }
        }
        let log_power = (power + SILENT_POWER).log2();
        let peak_to_hum_ratio = self.levels.peak() - log_power;
        let is_masked = peak_to_hum_ratio > MASKING_RATIO;
        if is_masked
            || !(is_single_harmonic || harmonic_count >= MIN_HARMONIC_COUNT && score > MIN_SCORE)
        {
            // One missed detection is tolerated, since a word can mask the comb.
            let previous = self.detection.filter(|previous| !previous.was_missed)?;
            return Some(HumDetection {
                was_missed: true,
                is_confirmed: false,
                ..previous
            });
        }

        let previous = self.detection.filter(|previous| {
            (previous.frequency_hz - frequency_hz).abs() < FREQUENCY_TOLERANCE_HZ
        });
        let has_onset = onset_strength > ONSET_THRESHOLD * coherences.iter().sum::<f32>()
            && previous.is_none_or(|previous| previous.has_onset);
        let detection_count =
            previous.map_or(1, |previous| previous.detection_count.saturating_add(1));
        let is_strong = score >= STRONG_SCORE;
        let is_near_peak = peak_to_hum_ratio < MIN_PEAK_TO_HUM_RATIO;
        let is_floor =
            (self.levels.floor()).is_some_and(|floor| floor - log_power < MAX_FLOOR_TO_HUM_RATIO);
        let is_note = has_onset && peak_to_hum_ratio < MAX_PEAK_DISTANCE
            || offset > TYPICAL_OFFSET && is_near_peak
            || (frequency_hz < MIN_MAINS_HZ || offset > MAX_GRID_OFFSET)
                && (has_onset || !is_strong)
            || offset > MAX_GRID_OFFSET && !is_floor;
        let is_atypical = offset > TYPICAL_OFFSET || !(is_strong || is_single_harmonic);
        let required_count =
            MIN_DETECTIONS + (u32::from(has_onset) + u32::from(is_atypical)) * EXTRA_DETECTIONS;
        let is_confirmed = !is_note && detection_count >= required_count;
        Some(HumDetection {
            frequency_hz,
            is_confirmed,
            is_near_peak,
            detection_count,
            was_missed: false,
            has_onset,
        })
    }
}
