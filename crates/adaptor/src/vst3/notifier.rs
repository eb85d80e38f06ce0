//! Every call to the host's `IComponentHandler`, which VST3 allows only on the UI thread.
//!
//! A notification from another thread is queued. It is delivered by nice-plug's GUI executor, by
//! the timer on the host's run loop, or at the end of the host's next call on the UI thread. On
//! Linux with the editor closed, the executor is a worker thread. That thread delivers only if the
//! host has no run loop, as in Ardour 7.3, where the latency would otherwise stay uncompensated.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use crossbeam::atomic::AtomicCell;
use vst3::Steinberg::Linux::IRunLoop;
use vst3::Steinberg::Vst::*;
use vst3::Steinberg::{int32, kNotImplemented, kResultOk, tresult};
use vst3::{Class, ComPtr};

use super::run_loop::Timer;
use crate::link::Notifier;
use crate::{HostLink, PluginModel, lock};

enum Edit {
    Begin(ParamID),
    Perform(ParamID, ParamValue),
    End(ParamID),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LatencyNotification {
    None,
    Queued,
    /// A host with no event loop may drop it. Unless the host reads the latency first, it is
    /// sent again on the UI thread.
    SentByWorker,
}

pub struct Vst3Notifier {
    model: Arc<dyn PluginModel>,
    /// The thread that created the instance.
    ui_thread: ThreadId,
    handler: Mutex<Option<ComPtr<IComponentHandler>>>,
    timer: Mutex<Option<Timer>>,
    edits: Mutex<VecDeque<Edit>>,
    latency_notification: AtomicCell<LatencyNotification>,
    is_dirty: AtomicBool,
    is_running_task: AtomicBool,
}

impl Vst3Notifier {
    pub fn new(model: Arc<dyn PluginModel>) -> Arc<Self> {
        let notifier = Arc::new(Self {
            model,
            ui_thread: thread::current().id(),
            handler: Mutex::new(None),
            timer: Mutex::new(None),
            edits: Mutex::default(),
            latency_notification: AtomicCell::new(LatencyNotification::None),
            is_dirty: AtomicBool::new(false),
            is_running_task: AtomicBool::new(false),
        });
        let weak = Arc::downgrade(&notifier);
        notifier.link().set_notifier(weak);
        notifier
    }

    pub fn set_handler(&self, handler: Option<ComPtr<IComponentHandler>>) {
        *lock(&self.handler) = handler;
    }

    pub fn set_run_loop(self: &Arc<Self>, run_loop: Option<ComPtr<IRunLoop>>) {
        let notifier = Arc::downgrade(self);
        let callback = move || {
            if let Some(notifier) = notifier.upgrade() {
                notifier.deliver(true);
            }
        };
        let timer = run_loop.and_then(|run_loop| Timer::start(run_loop, callback));
        // Unregistering calls the host, so it happens after the lock is released.
        let _previous = std::mem::replace(&mut *lock(&self.timer), timer);
    }

    /// Like [`Notifier::report_changes`], but never calls the host before returning.
    pub fn report_changes_later(&self) {
        if self.queue_changes() {
            // Called on the UI thread, nice-plug's executor would run the task immediately.
            let post_task = || self.post_task();
            thread::scope(|scope| drop(thread::Builder::new().spawn_scoped(scope, post_task)));
        }
    }

    /// Records that the host has read the latency, which ends its response to a notification.
    pub fn acknowledge_latency(&self) {
        self.link().latency.set_restart_pending(false);
        let _ = (self.latency_notification)
            .compare_exchange(LatencyNotification::SentByWorker, LatencyNotification::None);
    }

    fn link(&self) -> &HostLink {
        self.model.host_link()
    }

    fn is_ui_thread(&self) -> bool {
        thread::current().id() == self.ui_thread
    }

    /// Returns true if it queued anything.
    #[inline]
    fn queue_changes(&self) -> bool {
        let latency = self.link().latency.take_change(&*self.model);
        if let Some(latency_samples) = latency {
            self.link().latency.set_reported_samples(latency_samples);
            self.latency_notification.store(LatencyNotification::Queued);
        }
        let is_dirty = self.link().take_dirty();
        if is_dirty {
            self.is_dirty.store(true, SeqCst);
        }
        latency.is_some() || is_dirty
    }

    fn post_task(&self) {
        // nice-plug holds a lock while a task runs. `run_task` rechecks the queues when it ends.
        if !self.is_running_task.load(SeqCst) {
            self.link().post_task();
        }
    }

    fn queue_edit(&self, edit: Edit) -> tresult {
        lock(&self.edits).push_back(edit);
        self.queue_changes();
        if self.is_ui_thread() {
            self.deliver(true);
        } else {
            self.post_task();
        }
        kResultOk
    }

    /// Holds no lock while it calls the host, which may call back into the plugin.
    fn deliver(&self, is_ui_thread: bool) {
        let handler = lock(&self.handler).clone();
        let pop_edit = || lock(&self.edits).pop_front();
        while let Some(edit) = pop_edit() {
            // SAFETY: here and below, the host's handler is kept alive by `handler`.
            handler.as_ref().map(|handler| match edit {
                Edit::Begin(id) => unsafe { handler.beginEdit(id) },
                Edit::Perform(id, value) => unsafe { handler.performEdit(id, value) },
                Edit::End(id) => unsafe { handler.endEdit(id) },
            });
        }
        if self.is_dirty.swap(false, SeqCst)
            && let Some(handler) = handler
                .as_ref()
                .and_then(ComPtr::cast::<IComponentHandler2>)
        {
            unsafe { handler.setDirty(1) };
        }
        let has_latency_notification = if is_ui_thread {
            self.latency_notification.swap(LatencyNotification::None) != LatencyNotification::None
        } else {
            (self.latency_notification)
                .compare_exchange(
                    LatencyNotification::Queued,
                    LatencyNotification::SentByWorker,
                )
                .is_ok()
        };
        if has_latency_notification && let Some(handler) = handler {
            self.link().latency.set_restart_pending(true);
            unsafe { handler.restartComponent(RestartFlags_::kLatencyChanged) };
            if !is_ui_thread {
                self.link().latency.set_restart_pending(false);
            }
        }
    }

    fn has_queued_notification(&self) -> bool {
        self.latency_notification.load() == LatencyNotification::Queued
            || self.is_dirty.load(SeqCst)
            || !lock(&self.edits).is_empty()
    }
}

impl Notifier for Vst3Notifier {
    #[inline]
    fn report_changes(&self) {
        let has_new_changes = self.queue_changes();
        if self.latency_notification.load() == LatencyNotification::None
            && !self.is_dirty.load(SeqCst)
        {
            return;
        }
        if self.is_ui_thread() {
            self.deliver(true);
        } else if has_new_changes {
            self.post_task();
        }
    }

    fn run_task(&self) {
        let is_ui_thread = !cfg!(target_os = "linux") || self.is_ui_thread();
        if !is_ui_thread && lock(&self.timer).is_some() {
            return;
        }
        while self.has_queued_notification() {
            self.is_running_task.store(true, SeqCst);
            self.deliver(is_ui_thread);
            self.is_running_task.store(false, SeqCst);
        }
    }
}

/// The handler that nice-plug is given in place of the host's.
pub struct HandlerProxy(pub Arc<Vst3Notifier>);

impl Class for HandlerProxy {
    type Interfaces = (IComponentHandler,);
}

impl IComponentHandlerTrait for HandlerProxy {
    unsafe fn beginEdit(&self, id: ParamID) -> tresult {
        self.0.queue_edit(Edit::Begin(id))
    }

    unsafe fn performEdit(&self, id: ParamID, value: ParamValue) -> tresult {
        self.0.queue_edit(Edit::Perform(id, value))
    }

    unsafe fn endEdit(&self, id: ParamID) -> tresult {
        self.0.queue_edit(Edit::End(id))
    }

    /// The plugin never asks nice-plug for a restart.
    unsafe fn restartComponent(&self, _: int32) -> tresult {
        kNotImplemented
    }
}
