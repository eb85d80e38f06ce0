//! Tracks the latency that was last reported to the host.
//!
//! The latency itself is not stored: it is a function of the parameters and the sample rate.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use atomic_float::AtomicF32;

use crate::PluginModel;

#[derive(Default)]
pub(crate) struct Latency {
    /// In Hz, and 0 until the host sets it.
    sample_rate: AtomicF32,
    is_active: AtomicBool,
    /// The value, in samples, that the host has read or has been told to read.
    reported_samples: AtomicU32,
    /// A parameter or the sample rate has changed since the last comparison with `reported_samples`.
    is_stale: AtomicBool,
    /// The plugin has requested a restart for a new latency, and the host has not yet responded.
    is_restart_pending: AtomicBool,
}

impl Latency {
    pub fn set_sample_rate(&self, sample_rate: f32) {
        self.sample_rate.store(sample_rate, SeqCst);
        self.invalidate();
    }

    pub fn is_active(&self) -> bool {
        self.is_active.load(SeqCst)
    }

    pub fn set_active(&self, is_active: bool) {
        self.is_active.store(is_active, SeqCst);
    }

    pub fn invalidate(&self) {
        self.is_stale.store(true, SeqCst);
    }

    pub fn compute_samples(&self, model: &dyn PluginModel) -> u32 {
        match self.sample_rate.load(SeqCst) {
            0.0 => 0,
            sample_rate => model.compute_latency(sample_rate),
        }
    }

    /// Returns the tail length in samples: `latency_samples` plus the model's decay time.
    pub fn compute_tail_samples(&self, model: &dyn PluginModel, latency_samples: u32) -> u32 {
        latency_samples
            .saturating_add((model.decay_seconds() * self.sample_rate.load(SeqCst)) as u32)
    }

    /// Returns the latency, once per invalidation, if the plugin is active and the latency differs
    /// from `reported_samples`.
    #[inline]
    pub fn take_change(&self, model: &dyn PluginModel) -> Option<u32> {
        let needs_comparison =
            self.is_stale.load(SeqCst) && self.is_active() && self.is_stale.swap(false, SeqCst);
        needs_comparison
            .then(|| self.compute_samples(model))
            .filter(|&latency_samples| latency_samples != self.reported_samples())
    }

    pub fn reported_samples(&self) -> u32 {
        self.reported_samples.load(SeqCst)
    }

    /// Returns true if `latency_samples` differs from the value reported before.
    pub fn set_reported_samples(&self, latency_samples: u32) -> bool {
        self.reported_samples.swap(latency_samples, SeqCst) != latency_samples
    }

    pub fn is_restart_pending(&self) -> bool {
        self.is_restart_pending.load(SeqCst)
    }

    /// Returns the previous value.
    pub fn set_restart_pending(&self, is_pending: bool) -> bool {
        self.is_restart_pending.swap(is_pending, SeqCst)
    }
}
