//! A plugin library's entry points. They wrap nice-plug 0.4.2 to work around its bugs, and
//! delegate every other call. All of the plugin's `unsafe` code is in this crate.
//!
//! A plugin implements [`PluginModel`], passes it to [`register_model`] and invokes [`export!`].
//! Paths in the table are under nice-plug's `src/wrapper`. [`window`] covers baseview's bugs.
//!
//! | Bug | Where | Handled in |
//! |---|---|---|
//! | Panics or crashes on a block whose channel counts differ from the layout's, or with null buffers | `util/buffer_management.rs` | `buffer_adapter` |
//! | Reads null or omitted sidechain buffers, and compares the sidechain's layout with the main bus | `util/buffer_management.rs`, `process`, `setBusArrangements` | `sidechain` |
//! | Panics on a block that arrives before or during activation | `process` | both formats |
//! | Panics on the parameter index after the last, and does not flag lists | `getParameterInfo`, `ext_params_get_info` | both formats |
//! | Reports a new latency only from `process`, and no tail before the first block | `set_latency_samples` | `latency` |
//! | Cannot mark the project as modified | | both formats |
//! | Does not clear the host's silence flags on the outputs | `process` | both formats |
//! | Reports fixed speakers for 4 and 8 channels, and treats one side of a stereo bus as mono | `getBusArrangement`, `setBusArrangements` | `vst3::buses` |
//! | Ignores a controller value while processing is on | `setParamNormalized` | `vst3::controller_values` |
//! | On Linux, calls the host from the window's thread and from a worker thread | `vst3/context.rs`, `schedule_gui` | `vst3::notifier` |
//! | Resets the plugin whenever processing starts, and never lets it sleep | `start_processing`, `process` | `clap::instance` |
//! | Requests a restart after each activation that sets a latency, and around each export | `Task::LatencyChanged`, `ext_render_set` | `clap::instance` |
//! | Panics if the host has no `clap.gui` | `ext_gui_create` | `clap::host` |

use std::sync::{Mutex, MutexGuard, PoisonError};

mod buffer_adapter;
#[doc(hidden)]
pub mod clap;
mod latency;
mod link;
mod model;
mod param;
mod sidechain;
#[doc(hidden)]
pub mod vst3;
pub mod window;

pub use link::{AudioFormat, HostLink};
pub use model::{ParamEntry, PluginModel, register_model};
pub use param::HostParam;
pub use sidechain::MAX_SIDECHAIN_CHANNELS;

/// Locks plain data, which a panic on another thread cannot have left inconsistent.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Exports the CLAP and VST3 entry points of `$plugin`. Use it once in a library.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        const _: () = {
            #[unsafe(export_name = "clap_entry")]
            static CLAP_ENTRY: $crate::clap::Entry = $crate::clap::create_entry::<$plugin>();

            #[unsafe(export_name = "GetPluginFactory")]
            extern "system" fn get_factory() -> *mut ::std::ffi::c_void {
                $crate::vst3::create_factory::<$plugin>()
            }

            // VST3 hosts require a load and an unload function, whose names depend on the system.
            #[cfg_attr(windows, unsafe(export_name = "InitDll"))]
            #[cfg_attr(target_os = "macos", unsafe(export_name = "bundleEntry"))]
            #[cfg_attr(target_os = "linux", unsafe(export_name = "ModuleEntry"))]
            extern "C" fn load_module() -> bool {
                true
            }

            #[cfg_attr(windows, unsafe(export_name = "ExitDll"))]
            #[cfg_attr(target_os = "macos", unsafe(export_name = "bundleExit"))]
            #[cfg_attr(target_os = "linux", unsafe(export_name = "ModuleExit"))]
            extern "C" fn unload_module() -> bool {
                true
            }
        };
    };
}
