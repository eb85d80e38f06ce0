//! The proxy `clap_host` passed to nice-plug. It always has `clap.gui`, and never `clap.latency`.
//!
//! nice-plug passes its own host pointer to each extension, and the real host may accept only its
//! own pointer. So every call that nice-plug makes is delegated from here.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

use clap_sys::ext::gui::{CLAP_EXT_GUI, clap_host_gui};
use clap_sys::ext::latency::{CLAP_EXT_LATENCY, clap_host_latency};
use clap_sys::ext::params::{CLAP_EXT_PARAMS, clap_host_params};
use clap_sys::ext::state::{CLAP_EXT_STATE, clap_host_state};
use clap_sys::ext::thread_check::{CLAP_EXT_THREAD_CHECK, clap_host_thread_check};
use clap_sys::host::clap_host;

#[repr(C)]
pub struct Host {
    /// The first field, so that a pointer to it can be cast to a `Host` pointer.
    proxy: clap_host,
    real: *const clap_host,
    extensions: OnceLock<HostExtensions>,
}

// SAFETY: the pointers are never written through, and callers follow CLAP's threading rules.
unsafe impl Send for Host {}
unsafe impl Sync for Host {}

/// The real host's function tables.
struct HostExtensions {
    core: Option<clap_host>,
    gui: Option<clap_host_gui>,
    latency: Option<clap_host_latency>,
    params: Option<clap_host_params>,
    state: Option<clap_host_state>,
    thread_check: Option<clap_host_thread_check>,
}

/// Defines functions that call the real host's, or do nothing if it lacks them.
macro_rules! delegate {
    ($($table:ident.$name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        unsafe extern "C" fn $name(host: *const clap_host, $($argument: $type),*) $(-> $result)? {
            // SAFETY: these functions are reached only through a `Host`.
            let host = unsafe { &*host.cast::<Host>() };
            match host.extensions().$table.and_then(|table| table.$name) {
                // SAFETY: the real host gets its own pointer.
                Some(function) => unsafe { function(host.real, $($argument),*) },
                None => Default::default(),
            }
        }
    )*};
}

delegate! {
    core.request_restart();
    core.request_process();
    core.request_callback();
    gui.resize_hints_changed();
    gui.request_resize(width: u32, height: u32) -> bool;
    gui.request_show() -> bool;
    gui.request_hide() -> bool;
    gui.closed(was_destroyed: bool);
    latency.changed();
    params.rescan(flags: u32);
    params.clear(id: u32, flags: u32);
    params.request_flush();
    state.mark_dirty();
    thread_check.is_main_thread() -> bool;
    thread_check.is_audio_thread() -> bool;
}

static GUI: clap_host_gui = clap_host_gui {
    resize_hints_changed: Some(resize_hints_changed),
    request_resize: Some(request_resize),
    request_show: Some(request_show),
    request_hide: Some(request_hide),
    closed: Some(closed),
};

static PARAMS: clap_host_params = clap_host_params {
    rescan: Some(rescan),
    clear: Some(clear),
    request_flush: Some(request_flush),
};

static THREAD_CHECK: clap_host_thread_check = clap_host_thread_check {
    is_main_thread: Some(is_main_thread),
    is_audio_thread: Some(is_audio_thread),
};

unsafe extern "C" fn get_extension(host: *const clap_host, id: *const c_char) -> *const c_void {
    // SAFETY: nice-plug passes the proxy and a C string.
    let (extensions, id) = unsafe { ((*host.cast::<Host>()).extensions(), CStr::from_ptr(id)) };
    if id == CLAP_EXT_GUI {
        ptr::from_ref(&GUI).cast()
    } else if id == CLAP_EXT_PARAMS {
        ptr::from_ref(&PARAMS).cast()
    } else if id == CLAP_EXT_THREAD_CHECK && extensions.thread_check.is_some() {
        ptr::from_ref(&THREAD_CHECK).cast()
    } else {
        ptr::null()
    }
}

impl Host {
    /// # Safety
    /// `real` points to a valid host that outlives the returned proxy.
    pub unsafe fn new(real: *const clap_host) -> Self {
        Self {
            proxy: clap_host {
                get_extension: Some(get_extension),
                request_restart: Some(request_restart),
                request_process: Some(request_process),
                request_callback: Some(request_callback),
                ..unsafe { *real }
            },
            real,
            extensions: OnceLock::new(),
        }
    }

    pub fn as_ptr(&self) -> *const clap_host {
        ptr::from_ref(self).cast()
    }

    pub fn request_restart(&self) {
        // SAFETY: the pointer is to a `Host`.
        unsafe { request_restart(self.as_ptr()) }
    }

    pub fn request_callback(&self) {
        // SAFETY: the pointer is to a `Host`.
        unsafe { request_callback(self.as_ptr()) }
    }

    /// CLAP allows this only on the main thread.
    pub fn mark_dirty(&self) {
        // SAFETY: the pointer is to a `Host`.
        unsafe { mark_dirty(self.as_ptr()) }
    }

    /// CLAP allows this only during activation.
    pub fn report_latency_change(&self) {
        // SAFETY: the pointer is to a `Host`.
        unsafe { changed(self.as_ptr()) }
    }

    /// First called from the plugin's `init`. CLAP forbids querying host extensions earlier.
    fn extensions(&self) -> &HostExtensions {
        // SAFETY: each id is paired with its own type.
        self.extensions.get_or_init(|| unsafe {
            HostExtensions {
                core: Some(*self.real),
                gui: self.query_extension(CLAP_EXT_GUI),
                latency: self.query_extension(CLAP_EXT_LATENCY),
                params: self.query_extension(CLAP_EXT_PARAMS),
                state: self.query_extension(CLAP_EXT_STATE),
                thread_check: self.query_extension(CLAP_EXT_THREAD_CHECK),
            }
        })
    }

    unsafe fn query_extension<T: Copy>(&self, id: &CStr) -> Option<T> {
        unsafe {
            let table = (*self.real).get_extension?(self.real, id.as_ptr());
            table.cast::<T>().as_ref().copied()
        }
    }
}
