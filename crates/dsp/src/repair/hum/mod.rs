//! The hum canceller. `search` detects mains hum, `tracker` predicts its waveform, `subtractor`
//! subtracts the prediction, and `mismatch` suspends the subtraction when it adds power.
//!
//! The model is the harmonic comb `g·Σ aₖ·e^(jkφ)`, with one phase `φ`, one gain `g`, and a complex
//! amplitude `aₖ` for harmonic `k`. An STFT frame cannot resolve these harmonics from speech, but
//! one second of signal can.

mod alignment;
mod comb;
mod harmonics;
mod kalman;
mod low_band;
mod mismatch;
mod phase;
mod search;
mod subtractor;
mod tracker;
mod wavetable;
mod whitening;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use self::mismatch::MismatchDetector;
use self::search::{FREQUENCY_TOLERANCE_HZ, HumSearch};
use self::subtractor::Subtractor;
pub use self::subtractor::{BypassRing, HumGains};
use self::tracker::{LockStatus, Tracker};
use super::SILENT_POWER;
use crate::math::vector::{AlignedBuffer, power_to_db};

/// Reacquisition timeout after loss of lock, in searches (four per second of non-silent input).
const REACQUIRE_TIMEOUT_SEARCHES: u32 = 16;
/// The `magnitude_distance` below which lost hum counts as reacquired. Higher resumes sooner, and
/// accepts a different sound at the same fundamental more often.
const MAX_MAGNITUDE_DISTANCE: f32 = 0.3;

/// The hum that is being cancelled.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct HumReport {
    /// The fundamental frequency.
    pub fundamental_hz: f32,
    /// The number of harmonics whose amplitude estimate is significant.
    pub harmonic_count: u32,
    /// The level of the removed hum, in dBFS.
    pub removed_db: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    /// The tracker runs and nothing is subtracted. While `timeout_searches` is above 0, lost hum is
    /// reacquired without a confirmed detection.
    Acquiring {
        timeout_searches: u32,
    },
    Cancelling,
}

pub struct HumCanceller {
    search: HumSearch,
    tracker: Tracker,
    detector: MismatchDetector,
    subtractor: Subtractor,
    /// The predicted hum for one block of `detector`.
    prediction: AlignedBuffer,
    state: State,
}

impl HumCanceller {
    pub fn new(sample_rate: f32) -> Self {
        let detector = MismatchDetector::new(sample_rate);
        Self {
            search: HumSearch::new(sample_rate),
            tracker: Tracker::new(sample_rate),
            prediction: AlignedBuffer::new(detector.remaining_count()),
            detector,
            subtractor: Subtractor::new(sample_rate),
            state: State::Idle,
        }
    }

    pub fn reset(&mut self) {
        self.search.reset();
        self.subtractor.reset();
        self.state = State::Idle;
    }

    /// Subtracts the predicted hum from `samples` and adds it to `bypass`, scaled by `gains`. It
    /// adds no latency: a mismatch reverts only samples within the lookahead of `bypass`.
    #[simd]
    pub fn process<S: Simd>(
        &mut self,
        simd: S,
        gains: HumGains,
        samples: &mut [f32],
        mut bypass: BypassRing,
    ) {
        let mut start = 0;
        while start < samples.len() {
            let is_tracking = self.state != State::Idle;
            let mut sample_count =
                (samples.len() - start).min(self.search.low_band.remaining_count());
            if is_tracking {
                sample_count = sample_count
                    .min(self.tracker.wavetable.remaining_count())
                    .min(self.detector.remaining_count());
            }
            let block = &mut samples[start..start + sample_count];
            let ends_hop = self.search.low_band.push(block);
            if is_tracking {
                let hum = &mut self.prediction[..sample_count];
                let ends_cycle = self.tracker.wavetable.process(block, hum);
                let is_active = self.state == State::Cancelling
                    && !self.detector.is_mismatched()
                    && !self.tracker.is_fit_outlier;
                self.detector.push(simd, block, hum);
                self.subtractor.process(
                    is_active.then_some(gains),
                    hum,
                    block,
                    &mut bypass.samples[bypass.index..],
                );
                if ends_cycle {
                    self.update_tracker(simd);
                }
            }
            bypass.index += sample_count;
            if is_tracking && self.detector.is_mismatched() {
                self.subtractor
                    .revert(self.detector.change_point_age(), &mut bypass);
            } else if is_tracking && self.tracker.is_fit_outlier {
                self.subtractor.revert(bypass.lookahead, &mut bypass);
            }
            if ends_hop && self.search.update(simd) {
                self.apply_detection();
            }
            start += sample_count;
        }
    }

    /// None unless hum is being attenuated.
    pub fn report(&self) -> Option<HumReport> {
        let (comb, gains) = (self.tracker.comb, self.subtractor.gains());
        let fraction = gains.subtracted - gains.bypassed;
        (self.state == State::Cancelling && fraction > 0.0).then(|| HumReport {
            fundamental_hz: self.tracker.frequency_hz(),
            harmonic_count: comb.harmonic_count,
            removed_db: power_to_db(comb.power * fraction * fraction + SILENT_POWER),
        })
    }

    /// The hum power (mean square) that is removed from the suppressor's input.
    pub fn subtracted_power(&self) -> f32 {
        self.tracker.comb.power * (1.0 - (1.0 - self.subtractor.gains().subtracted).powi(2))
    }

    /// The hum power (mean square) that is added to the suppressor's output.
    pub fn bypassed_power(&self) -> f32 {
        self.tracker.comb.power * self.subtractor.gains().bypassed.powi(2)
    }

    fn update_tracker<S: Simd>(&mut self, simd: S) {
        let (tracker, is_cancelling) = (&mut self.tracker, self.state == State::Cancelling);
        let lock = tracker.update(simd, is_cancelling, self.detector.is_mismatched());
        if lock != LockStatus::Locked {
            tracker.start(tracker.mean_frequency_hz);
            // A detection of different hum keeps its count.
            let lost_hz = tracker.mean_frequency_hz;
            self.search
                .detection
                .take_if(|detection| is_near(detection.frequency_hz, lost_hz));
            if is_cancelling {
                self.state = State::Acquiring {
                    timeout_searches: REACQUIRE_TIMEOUT_SEARCHES,
                };
            }
        } else if matches!(
            self.state,
            State::Acquiring {
                timeout_searches: 1..
            }
        ) && tracker.is_locked()
            && tracker.comb.magnitude_distance < MAX_MAGNITUDE_DISTANCE
        {
            self.state = State::Cancelling;
        }
    }

    fn apply_detection(&mut self) {
        let tracker = &mut self.tracker;
        let is_locked = tracker.is_locked();
        let is_tracked_frequency =
            |frequency_hz: f32| is_near(frequency_hz, tracker.frequency_hz());
        self.state = match (self.state, self.search.detection) {
            (State::Idle, None)
            | (
                State::Acquiring {
                    timeout_searches: 0,
                },
                None,
            ) => State::Idle,
            (State::Idle, Some(detection)) => {
                tracker.reset();
                self.detector.reset();
                tracker.start(detection.frequency_hz);
                State::Acquiring {
                    timeout_searches: 0,
                }
            }
            (State::Acquiring { .. }, Some(detection))
                if detection.is_confirmed
                    && is_tracked_frequency(detection.frequency_hz)
                    && (!detection.is_near_peak || tracker.is_unmodulated())
                    && tracker.has_stable_lock() =>
            {
                State::Cancelling
            }
            (state, Some(detection))
                if !is_tracked_frequency(detection.frequency_hz)
                    && (state
                        == State::Acquiring {
                            timeout_searches: 0,
                        }
                        || detection.is_confirmed && !is_locked) =>
            {
                tracker.start(detection.frequency_hz);
                State::Acquiring {
                    timeout_searches: 0,
                }
            }
            (State::Acquiring { timeout_searches }, _) => State::Acquiring {
                timeout_searches: timeout_searches.saturating_sub(1),
            },
            (State::Cancelling, _) => State::Cancelling,
        };
    }
}

/// Whether a detected and a tracked fundamental belong to the same hum.
fn is_near(detected_hz: f32, tracked_hz: f32) -> bool {
    (detected_hz - tracked_hz).abs() < 2.0 * FREQUENCY_TOLERANCE_HZ
}
