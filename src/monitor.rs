//! Data from the audio thread to the editor: a lock-free queue of frame snapshots, and atomics for
//! the sample rate and the Learn status.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use atomic_float::AtomicF32;
use crossbeam::queue::ArrayQueue;
use nice_plug_egui::RepaintNotifier;
use quell_dsp::{FrameReport, FrameStats, LearnStatus, Settings, Snapshot};

use crate::processor::compute_latency;

/// Length of the scrolling displays in STFT frames: about 6 s at an 8 ms hop.
pub const HISTORY_FRAMES: usize = 768;
/// Input level in dBFS below which a frame counts as silent. No display shows a lower level.
const SILENCE_THRESHOLD_DB: f32 = -119.0;
/// Queue capacity in STFT frames, about 1 s. Costs memory, and covers hosts that render ahead in
/// long blocks.
const QUEUE_CAPACITY: usize = 128;

#[derive(Default)]
pub struct Monitor {
    /// Allocated when an editor first opens.
    queue: OnceLock<ArrayQueue<Snapshot>>,
    subscriber_count: AtomicUsize,
    /// Consecutive frames below `SILENCE_THRESHOLD_DB`, saturating at `HISTORY_FRAMES`.
    silent_frame_count: AtomicUsize,
    sample_rate: AtomicF32,
    learn_status_code: AtomicU8,
    learn_seconds: AtomicF32,
    pub(crate) repaint: RepaintNotifier,
}

impl Monitor {
    pub(crate) fn has_subscribers(&self) -> bool {
        self.subscriber_count.load(Relaxed) > 0
    }

    /// Queues a snapshot of `frame` for the editor, or drops it if the queue is full.
    pub fn push_frame(&self, frame: &FrameStats) {
        let snapshot = frame.to_snapshot();
        if snapshot.input_level_db() >= SILENCE_THRESHOLD_DB {
            self.silent_frame_count.store(0, Relaxed);
        } else if self.silent_frame_count.load(Relaxed) < HISTORY_FRAMES {
            self.silent_frame_count.fetch_add(1, Relaxed);
        } else {
            // Many hosts send silence while stopped. Stop repainting once it fills the history.
            return;
        }
        // A push to a full queue can spin while the consumer is preempted inside `pop`, so one slot
        // stays free.
        if let Some(queue) = self.queue.get()
            && queue.len() + 1 < QUEUE_CAPACITY
            && queue.push(snapshot).is_ok()
        {
            self.repaint.request_repaint();
        }
    }

    pub fn set_sample_rate(&self, sample_rate: f32) {
        self.sample_rate.store(sample_rate, Relaxed);
        self.repaint.request_repaint();
    }

    /// Returns the latency as (samples, milliseconds), or `None` before the first activation.
    pub fn compute_latency(&self, settings: &Settings) -> Option<(u32, f32)> {
        let sample_rate = Some(self.sample_rate.load(Relaxed)).filter(|&rate| rate > 0.0)?;
        let latency_samples = compute_latency(sample_rate, settings);
        Some((
            latency_samples,
            1000.0 * latency_samples as f32 / sample_rate,
        ))
    }

    pub fn set_learn_status(&self, status: LearnStatus) {
        let status_code = match status {
            LearnStatus::Learning { seconds } => {
                self.learn_seconds.store(seconds, Relaxed);
                1
            }
            LearnStatus::Captured => 2,
            LearnStatus::TooShort => 3,
            LearnStatus::Silent => 4,
            LearnStatus::NotNoise => 5,
            _ => 0,
        };
        if self.learn_status_code.swap(status_code, Relaxed) != status_code {
            self.repaint.request_repaint();
        }
    }

    pub fn learn_status(&self) -> LearnStatus {
        match self.learn_status_code.load(Relaxed) {
            1 => LearnStatus::Learning {
                seconds: self.learn_seconds.load(Relaxed),
            },
            2 => LearnStatus::Captured,
            3 => LearnStatus::TooShort,
            4 => LearnStatus::Silent,
            5 => LearnStatus::NotNoise,
            _ => LearnStatus::Idle,
        }
    }
}

/// The consumer end of the [`Monitor`]'s queue. Snapshots are taken only while a subscriber exists.
pub struct FrameSubscriber(Arc<Monitor>);

impl FrameSubscriber {
    pub fn new(monitor: Arc<Monitor>) -> Self {
        let queue = monitor
            .queue
            .get_or_init(|| ArrayQueue::new(QUEUE_CAPACITY));
        while queue.pop().is_some() {}
        monitor.subscriber_count.fetch_add(1, Relaxed);
        Self(monitor)
    }

    /// Pops the queued frames, oldest first. Yields at most `QUEUE_CAPACITY` reports, so it
    /// terminates even if the producer is faster.
    pub fn drain_reports(&self) -> impl Iterator<Item = FrameReport> {
        (0..QUEUE_CAPACITY).map_while(|_| Some(self.0.queue.get()?.pop()?.to_report()))
    }
}

impl Drop for FrameSubscriber {
    fn drop(&mut self) {
        self.0.subscriber_count.fetch_sub(1, Relaxed);
    }
}
