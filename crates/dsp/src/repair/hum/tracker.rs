//! Tracks hum once per cycle: first the phase and the gain that all harmonics have in common, then
//! each harmonic's complex amplitude.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;

use super::alignment::{PhaseAligner, SHIFT_VARIANCE};
use super::harmonics::{
    CombStatistics, HARMONIC_COUNT, HarmonicEstimator, Measurement, WINDOW_CYCLES,
};
use super::kalman::{KalmanFilter, StateModel};
use super::phase::PhaseEstimator;
use super::wavetable::CycleWavetable;
use crate::math::fft::Spectrum;

/// The delay from the centre of the observation window to the present.
const LAG_CYCLES: usize = WINDOW_CYCLES / 2 + 1;
/// The natural log of the gain, and its slope per cycle.
const GAIN_MODEL: StateModel = StateModel {
    decay: [0.993, 0.0],
    modulation_frequency: 0.0,
    initial_variance: [0.0; 5],
    process_noise: [1e-8, 3e-11, 0.0, 0.0, 0.0],
    max_noise_scale: 1e5,
};
/// The longest time for which a mismatch freezes the estimate while a phase shift is sought. Longer
/// survives more masking, and delays a restart on different hum.
const REALIGN_TIMEOUT_CYCLES: usize = 30;
/// While the lock quality exceeds this, a fit below `OUTLIER_FIT` is a mismatch.
const MIN_OUTLIER_LOCK_QUALITY: f32 = 0.4;
const OUTLIER_FIT: f32 = -0.25;
/// The CUSUM of the negated fit at which the lock is lost. Lower restarts sooner, and more often by
/// chance.
const MAX_MISMATCH_CUSUM: f32 = 7.0;
/// The CUSUM's drift per cycle: the negative fit that masking causes by chance.
const CUSUM_DRIFT: f32 = 0.05;
/// The lock is also lost after `UNLOCKED_TIMEOUT_CYCLES` with the lock quality below this.
const MIN_LOCK_QUALITY: f32 = 0.04;
const UNLOCKED_TIMEOUT_CYCLES: u32 = 500;
/// Cancellation of new hum starts above this lock quality, below `MAX_STABLE_CUSUM`, and after
/// `MIN_STABLE_CYCLES`. Looser limits start sooner, and accept more low voices.
const MIN_STABLE_LOCK_QUALITY: f32 = 0.2;
const MAX_STABLE_CUSUM: f32 = 0.3;
const MIN_STABLE_CYCLES: usize = 20;
/// The minimum ratio of the comb's power to the variance between cycles (8 dB). Lower accepts more
/// sequenced bass lines.
const MIN_UNMODULATED_RATIO: f32 = 6.3;
/// An estimate with no significant harmonic restarts after this time, which resets its variance.
const ACQUISITION_TIMEOUT_CYCLES: usize = 40;
/// The smoothing coefficient of the lock quality and the mean frequency, per cycle.
const LOCK_SMOOTHING: f32 = 0.01;
/// The largest relative deviation from the initial frequency.
const PULL_IN_RANGE: f64 = 0.05;

pub struct Tracker {
    pub wavetable: CycleWavetable,
    harmonics: HarmonicEstimator,
    aligner: PhaseAligner,
    prediction: Spectrum,
    /// In radians, relative to a reference oscillator at `start_hz`.
    phase: PhaseEstimator,
    log_gain: KalmanFilter,
    start_hz: f64,
    /// The wavetable's phase advance over that reference in each recent cycle, oldest first.
    phase_advances: [f64; LAG_CYCLES + 1],
    cycle_count: usize,
    mismatch_cusum: f32,
    /// Counts up in each cycle with a frozen estimate, and down in each other cycle.
    mismatched_cycles: usize,
    /// Whether the latest cycle's fit was an outlier despite a high lock quality.
    pub is_fit_outlier: bool,
    unlocked_cycles: u32,
    /// The smoothed frequency, from which the tracker restarts after loss of lock.
    pub mean_frequency_hz: f32,
    /// The smoothed fit of the prediction.
    lock_quality: f32,
    pub comb: CombStatistics,
}

#[derive(PartialEq)]
pub enum LockStatus {
    Locked,
    Lost,
    Silent,
}

impl Tracker {
    pub fn new(sample_rate: f32) -> Self {
        Self {
            wavetable: CycleWavetable::new(sample_rate),
            harmonics: HarmonicEstimator::new(),
            aligner: PhaseAligner::new(),
            prediction: Spectrum::new(HARMONIC_COUNT),
            phase: PhaseEstimator::default(),
            log_gain: KalmanFilter::default(),
            start_hz: 0.0,
            phase_advances: [0.0; LAG_CYCLES + 1],
            cycle_count: 0,
            mismatch_cusum: 0.0,
            mismatched_cycles: 0,
            is_fit_outlier: false,
            unlocked_cycles: 0,
            mean_frequency_hz: 0.0,
            lock_quality: 0.0,
            comb: CombStatistics::default(),
        }
    }

    pub fn reset(&mut self) {
        self.wavetable.reset();
        self.harmonics.reset();
    }

    pub fn start(&mut self, frequency_hz: f32) {
        self.start_hz = self.wavetable.set_frequency(frequency_hz.into());
        self.phase = PhaseEstimator::new();
        self.log_gain = KalmanFilter::new(GAIN_MODEL);
        (self.mismatched_cycles, self.is_fit_outlier) = (0, false);
        self.harmonics.restart();
        self.unlocked_cycles = 0;
        (self.phase_advances, self.cycle_count, self.mismatch_cusum) =
            ([0.0; LAG_CYCLES + 1], 0, 0.0);
        (self.mean_frequency_hz, self.lock_quality, self.comb) =
            (frequency_hz, 0.0, CombStatistics::default());
    }

    pub fn frequency_hz(&self) -> f32 {
        (self.start_hz * (1.0 + self.phase.best_filter().slope() / TAU)) as f32
    }

    pub fn is_locked(&self) -> bool {
        self.lock_quality > MIN_LOCK_QUALITY
    }

    /// Whether the phase has been more coherent than that of a voice.
    pub fn has_stable_lock(&self) -> bool {
        self.lock_quality > MIN_STABLE_LOCK_QUALITY
            && self.cycle_count > MIN_STABLE_CYCLES
            && self.mismatch_cusum < MAX_STABLE_CUSUM
    }

    /// Whether the variance between cycles is low. That of a sequence of notes is high.
    pub fn is_unmodulated(&self) -> bool {
        self.comb.power > MIN_UNMODULATED_RATIO * self.harmonics.cycle_variance_power()
    }

    /// Call at the end of each cycle. The reference of [`CombStatistics::magnitude_distance`] is
    /// updated only while `is_cancelling`.
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        is_cancelling: bool,
        is_mismatched: bool,
    ) -> LockStatus {
        self.wavetable
            .analyse_cycle(simd, self.harmonics.advance_history());
        self.cycle_count = self.cycle_count.saturating_add(1);
        if self.cycle_count <= WINDOW_CYCLES {
            return LockStatus::Locked;
        }

        let phase_change = self.phase.advance() - self.phase_advances[0];
        self.log_gain.advance();
        let log_gain = self.take_gain_change();
        let measurement = self.harmonics.observe(simd, phase_change as f32, log_gain);
        if measurement.is_silent {
            return LockStatus::Silent;
        }
        self.is_fit_outlier =
            self.lock_quality > MIN_OUTLIER_LOCK_QUALITY && measurement.fit < OUTLIER_FIT;
        if is_cancelling && (is_mismatched || self.is_fit_outlier) {
            self.realign_phase(simd);
        } else {
            self.mismatched_cycles = self.mismatched_cycles.saturating_sub(1);
            self.apply_measurement(simd, &measurement);
        }

        let [start, end] = [LAG_CYCLES, LAG_CYCLES + 1]
            .map(|cycle_count| self.phase.best_filter().predict_value(cycle_count));
        let frequency_offset = (end - start) / TAU;
        if self.mismatch_cusum > MAX_MISMATCH_CUSUM
            || self.mismatched_cycles > REALIGN_TIMEOUT_CYCLES
            || self.cycle_count > ACQUISITION_TIMEOUT_CYCLES && self.comb.harmonic_count == 0
            || self.unlocked_cycles > UNLOCKED_TIMEOUT_CYCLES
            || !(-PULL_IN_RANGE..PULL_IN_RANGE).contains(&frequency_offset)
        {
            return LockStatus::Lost;
        }

        let frequency_hz = self
            .wavetable
            .set_frequency(self.start_hz * (1.0 + frequency_offset));
        self.phase_advances.rotate_left(1);
        self.phase_advances[LAG_CYCLES] = TAU * (frequency_hz / self.start_hz - 1.0);
        let predicted_change = (
            (end - self.phase_advances.iter().sum::<f64>()) as f32,
            self.log_gain.predict_value(LAG_CYCLES + 1) as f32,
        );
        let reference_smoothing = if is_cancelling {
            4.0 * LOCK_SMOOTHING
        } else {
            0.0
        };
        self.comb = self.harmonics.predict(
            simd,
            predicted_change,
            reference_smoothing,
            &mut self.prediction,
        );
        self.wavetable.synthesise_cycle(simd, &self.prediction);
        LockStatus::Locked
    }

    /// Freezes the estimate until the whole observation window follows the edit, then shifts its
    /// phase to match.
    fn realign_phase<S: Simd>(&mut self, simd: S) {
        self.mismatched_cycles += 1;
        if self.mismatched_cycles >= WINDOW_CYCLES
            && let Some(angle) = self.aligner.find_shift(simd, &self.harmonics)
        {
            self.harmonics.shift_phase(simd, angle);
            self.phase.add_variance(SHIFT_VARIANCE);
            (self.mismatch_cusum, self.is_fit_outlier) = (0.0, false);
        }
    }

    fn take_gain_change(&mut self) -> f32 {
        let change = self.log_gain.value();
        self.log_gain.shift_origin(change);
        change as f32
    }

    fn apply_measurement<S: Simd>(&mut self, simd: S, measurement: &Measurement) {
        let phase = self.phase.correct(measurement.phase);
        self.log_gain.correct(measurement.log_gain);
        let log_gain = self.take_gain_change();
        self.harmonics.correct(simd, phase as f32, log_gain);

        self.mismatch_cusum = (self.mismatch_cusum - measurement.fit - CUSUM_DRIFT).max(0.0);
        self.unlocked_cycles = if self.is_locked() {
            0
        } else {
            self.unlocked_cycles + 1
        };
        let smoothing = LOCK_SMOOTHING.max(((self.cycle_count - WINDOW_CYCLES) as f32).recip());
        self.lock_quality += smoothing * (measurement.fit - self.lock_quality);
        self.mean_frequency_hz += smoothing * (self.frequency_hz() - self.mean_frequency_hz);
    }
}
