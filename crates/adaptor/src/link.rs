//! State that a plugin shares with its adaptor, outside nice-plug's interface.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::buffer_adapter::BufferAdapter;
use crate::latency::Latency;
use crate::lock;
use crate::sidechain::Sidechain;

#[derive(Clone, Copy)]
pub struct AudioFormat {
    pub sample_rate: f32,
    pub input_count: usize,
    pub output_count: usize,
    pub max_block_size: usize,
}

/// Reports a latency change or a modified state to the host. Each plugin format implements it.
pub(crate) trait Notifier: Send + Sync {
    /// Reports any changes, or schedules the report. Any thread may call it.
    fn report_changes(&self);

    /// Runs a task that was posted with [`HostLink::post_task`].
    fn run_task(&self) {}
}

#[derive(Default)]
pub struct HostLink {
    pub(crate) latency: Latency,
    pub(crate) sidechain: Sidechain,
    /// Passes the format and the latency from the plugin's `activate` to the adaptor's.
    activation: Mutex<Option<(AudioFormat, u32)>>,
    is_dirty: AtomicBool,
    is_reset_requested: AtomicBool,
    pub(crate) host_name: OnceLock<String>,
    notifier: OnceLock<Weak<dyn Notifier>>,
    task_poster: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl HostLink {
    /// Records a change of a parameter that the latency depends on. Real-time safe.
    pub fn invalidate_latency(&self) {
        self.latency.invalidate();
    }

    /// Records a change of the saved state that is not a parameter's. Real-time safe.
    pub fn mark_dirty(&self) {
        self.is_dirty.store(true, SeqCst);
    }

    /// Reports the recorded changes. Those made during a call from the host need no such call.
    pub fn notify_host(&self) {
        if let Some(notifier) = self.notifier() {
            notifier.report_changes();
        }
    }

    /// The name from VST3's `IHostApplication`, if the host implements it.
    pub fn host_name(&self) -> Option<&str> {
        self.host_name.get().map(String::as_str)
    }

    /// Call it when the plugin's `activate` succeeds. `latency` is in samples.
    pub fn set_activated(&self, format: AudioFormat, latency: u32) {
        *lock(&self.activation) = Some((format, latency));
    }

    /// During `activate`: whether the host is responding to the plugin's report of a new latency.
    pub fn is_latency_restart(&self) -> bool {
        self.latency.is_restart_pending()
    }

    /// During `reset`: whether the host asked for it. nice-plug also resets when processing resumes.
    pub fn take_reset_request(&self) -> bool {
        self.is_reset_requested.swap(false, SeqCst)
    }

    /// During `process`: calls `reader` with the next `sample_count` samples of each sidechain
    /// channel. There are no channels if the host passed none.
    pub fn read_sidechain<T>(&self, sample_count: usize, reader: impl FnOnce(&[&[f32]]) -> T) -> T {
        self.sidechain.read(sample_count, reader)
    }

    /// `task_poster` must make nice-plug's GUI executor call [`Self::run_task`].
    pub fn set_task_poster(&self, task_poster: impl Fn() + Send + Sync + 'static) {
        self.task_poster.get_or_init(|| Box::new(task_poster));
    }

    pub fn run_task(&self) {
        if let Some(notifier) = self.notifier() {
            notifier.run_task();
        }
    }

    pub(crate) fn post_task(&self) {
        if let Some(task_poster) = self.task_poster.get() {
            task_poster();
        }
    }

    pub(crate) fn set_notifier(&self, notifier: Weak<dyn Notifier>) {
        self.notifier.get_or_init(|| notifier);
    }

    fn notifier(&self) -> Option<Arc<dyn Notifier>> {
        self.notifier.get()?.upgrade()
    }

    /// Allocates the buffers for the activation that has just succeeded, and returns its latency.
    pub(crate) fn finish_activation(&self) -> Option<(BufferAdapter, u32)> {
        self.latency.set_restart_pending(false);
        let (format, latency) = lock(&self.activation).take()?;
        self.latency.set_sample_rate(format.sample_rate);
        let buffer_adapter = BufferAdapter::new(format);
        self.sidechain.allocate(buffer_adapter.capacity());
        Some((buffer_adapter, latency))
    }

    /// Whether [`Self::mark_dirty`] has been called since the last call.
    #[inline]
    pub fn take_dirty(&self) -> bool {
        self.is_dirty.load(SeqCst) && self.is_dirty.swap(false, SeqCst)
    }

    pub(crate) fn set_reset_requested(&self, is_requested: bool) {
        self.is_reset_requested.store(is_requested, SeqCst);
    }
}
