//! CLAP host callbacks. Each records its request in [`Requests`], which the main thread polls.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use clack_extensions::gui::{GuiSize, HostGui, HostGuiImpl};
use clack_extensions::latency::{HostLatency, HostLatencyImpl};
use clack_extensions::params::{
    HostParams, HostParamsImplMainThread, HostParamsImplShared, ParamClearFlags, ParamRescanFlags,
};
use clack_extensions::state::{HostState, HostStateImpl};
use clack_host::prelude::*;

pub struct Host;

impl HostHandlers for Host {
    type Shared<'a> = Requests;
    type MainThread<'a> = MainThread<'a>;
    type AudioProcessor<'a> = ();

    fn declare_extensions(builder: &mut HostExtensions<Self>, requests: &Requests) {
        builder.register::<HostLatency>().register::<HostParams>();
        builder.register::<HostState>();
        if !requests.is_gui_disabled {
            builder.register::<HostGui>();
        }
    }
}

#[derive(Default)]
pub struct Requests {
    pub is_gui_disabled: bool,
    pub restart_count: AtomicUsize,
    pub is_callback_requested: AtomicBool,
    pub has_latency_changed: AtomicBool,
    pub is_dirty: AtomicBool,
    pub is_resize_rejected: AtomicBool,
    pub requested_size: Mutex<Option<GuiSize>>,
}

impl SharedHandler<'_> for Requests {
    fn request_restart(&self) {
        self.restart_count.fetch_add(1, Ordering::SeqCst);
    }

    fn request_process(&self) {}

    fn request_callback(&self) {
        self.is_callback_requested.store(true, Ordering::SeqCst);
    }
}

impl HostParamsImplShared for Requests {
    fn request_flush(&self) {}
}

impl HostGuiImpl for Requests {
    fn resize_hints_changed(&self) {}

    fn request_resize(&self, size: GuiSize) -> Result<(), HostError> {
        if self.is_resize_rejected.load(Ordering::SeqCst) {
            return Err(HostError::Message("resizing is disabled"));
        }
        *self
            .requested_size
            .lock()
            .map_err(|_| HostError::Message("the requested_size mutex is poisoned"))? = Some(size);
        Ok(())
    }

    fn request_show(&self) -> Result<(), HostError> {
        Ok(())
    }

    fn request_hide(&self) -> Result<(), HostError> {
        Ok(())
    }

    fn closed(&self, _was_destroyed: bool) {}
}

pub struct MainThread<'a>(pub &'a Requests);

impl<'a> MainThreadHandler<'a> for MainThread<'a> {}

impl HostLatencyImpl for MainThread<'_> {
    fn changed(&self) {
        self.0.has_latency_changed.store(true, Ordering::SeqCst);
    }
}

impl HostStateImpl for MainThread<'_> {
    fn mark_dirty(&self) {
        self.0.is_dirty.store(true, Ordering::SeqCst);
    }
}

// This host caches no parameter values, so there is nothing to rescan or clear.
impl HostParamsImplMainThread for MainThread<'_> {
    fn rescan(&self, _: ParamRescanFlags) {}

    fn clear(&self, _: ClapId, _: ParamClearFlags) {}
}
