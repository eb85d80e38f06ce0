//! Resizes an X11 window by sending the request to the host first.
//!
//! baseview resizes its own window and then notifies the host. On X11 the host's container owns
//! that window's geometry: Ardour's intercepts the resize and JUCE's reverts it, so baseview's size
//! and the window's diverge. Here the window changes only to a size that the host has accepted.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use nice_plug::editor::dpi::{PhysicalSize, Size};
use nice_plug::editor::{HostCallbacks, HostMainThreadCaller, HostMethods};
use nice_plug::prelude::PluginApi;
use nice_plug_egui::baseview;
use quell_adaptor::lock;

/// Ardour uses the initial size as the window's minimum. It replaces that minimum, without
/// shrinking the window, when a view that reports itself as non-resizable requests another size.
const HOSTS_WITH_FIXED_MINIMUM: [&str; 2] = ["Ardour", "Mixbus"];

struct PendingRequests {
    size: Option<PhysicalSize<u32>>,
    min_size: Option<Size>,
    main_thread_caller: Box<dyn HostMainThreadCaller>,
}

/// Queues resize requests from the window thread.
pub struct ResizeRequester {
    requests: Arc<Mutex<PendingRequests>>,
    has_fixed_minimum: bool,
}

/// Sends the queued resize requests to the host from the main thread.
pub struct Resizer {
    requests: Arc<Mutex<PendingRequests>>,
    callbacks: RefCell<Box<dyn HostCallbacks>>,
    api: PluginApi,
    /// While true, the editor must report itself to the host as non-resizable.
    is_size_fixed: Arc<AtomicBool>,
}

pub fn create_resizer(
    host: HostMethods,
    host_name: Option<&str>,
    api: PluginApi,
    is_size_fixed: Arc<AtomicBool>,
) -> (ResizeRequester, Resizer) {
    let requests = Arc::new(Mutex::new(PendingRequests {
        size: None,
        min_size: None,
        main_thread_caller: host.main_thread_caller,
    }));
    let is_host = |prefix| host_name.is_some_and(|name| name.starts_with(prefix));
    let requester = ResizeRequester {
        requests: requests.clone(),
        has_fixed_minimum: HOSTS_WITH_FIXED_MINIMUM.into_iter().any(is_host),
    };
    let resizer = Resizer {
        requests,
        callbacks: RefCell::new(host.callbacks),
        api,
        is_size_fixed,
    };
    (requester, resizer)
}

impl ResizeRequester {
    pub fn request_size(&mut self, size: PhysicalSize<u32>) {
        let mut requests = lock(&self.requests);
        requests.size = Some(size);
        requests.main_thread_caller.call_main_thread();
    }

    /// Requests `min_size` as the host window's minimum size, once, and only in
    /// [`HOSTS_WITH_FIXED_MINIMUM`]. The host's window must be mapped.
    pub fn lower_min_size(&mut self, min_size: Size) {
        if std::mem::take(&mut self.has_fixed_minimum) {
            let mut requests = lock(&self.requests);
            requests.min_size = Some(min_size);
            requests.main_thread_caller.call_main_thread();
        }
    }
}

impl Resizer {
    /// Passes the latest request to the host.
    pub fn send_request(&self, window: &baseview::Window) {
        let Ok(mut callbacks) = self.callbacks.try_borrow_mut() else {
            return;
        };
        let scale_factor = window.size().scale_factor;
        let min_size = lock(&self.requests).min_size.take();
        self.is_size_fixed.store(min_size.is_some(), SeqCst);
        if let Some(min_size) = min_size {
            // nice-plug queues both in order, so the next callback follows the host's response.
            let _ = callbacks.request_resize(min_size, scale_factor);
            lock(&self.requests).main_thread_caller.call_main_thread();
            return;
        }
        let Some(size) = lock(&self.requests).size.take() else {
            return;
        };
        let result = callbacks.request_resize(size.into(), scale_factor);
        // A VST3 host accepts a size by calling `onSize`, and a CLAP host by its return value.
        if result.is_ok() && self.api == PluginApi::Clap {
            // It fails only if the window's thread has exited.
            let _ = window.resize(size);
        }
    }
}

impl Drop for Resizer {
    fn drop(&mut self) {
        self.is_size_fixed.store(false, SeqCst);
    }
}
