//! The CLAP entry point and its factory.

/// Calls a function in one of nice-plug's tables, none of which is null.
macro_rules! call_inner {
    ($function:expr, $($argument:expr),*) => {
        $function.map(|function| unsafe { function($($argument),*) }).unwrap_or_default()
    };
}

mod host;
mod instance;
mod ports;

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

pub use clap_sys::entry::clap_plugin_entry as Entry;
use clap_sys::factory::plugin_factory::{CLAP_PLUGIN_FACTORY_ID, clap_plugin_factory};
use clap_sys::host::clap_host;
use clap_sys::plugin::{clap_plugin, clap_plugin_descriptor};
use clap_sys::version::CLAP_VERSION;
use nice_plug::prelude::ClapPlugin;
use nice_plug::wrapper::clap::PluginDescriptor;

pub const fn create_entry<P: ClapPlugin>() -> Entry {
    Entry {
        clap_version: CLAP_VERSION,
        init: Some(init),
        deinit: Some(deinit),
        get_factory: Some(get_factory::<P>),
    }
}

/// A library exports one plugin, so one static serves every `P`.
fn get_descriptor<P: ClapPlugin>() -> &'static PluginDescriptor {
    static DESCRIPTOR: OnceLock<PluginDescriptor> = OnceLock::new();
    DESCRIPTOR.get_or_init(PluginDescriptor::for_plugin::<P>)
}

extern "C" fn init(_path: *const c_char) -> bool {
    true
}

extern "C" fn deinit() {}

unsafe fn matches_id(id: *const c_char, expected: &CStr) -> bool {
    // SAFETY: hosts pass C strings.
    !id.is_null() && unsafe { CStr::from_ptr(id) } == expected
}

unsafe extern "C" fn get_factory<P: ClapPlugin>(id: *const c_char) -> *const c_void {
    let factory: &'static clap_plugin_factory = const {
        &clap_plugin_factory {
            get_plugin_count: Some(get_plugin_count),
            get_plugin_descriptor: Some(get_plugin_descriptor::<P>),
            create_plugin: Some(create_plugin::<P>),
        }
    };
    match unsafe { matches_id(id, CLAP_PLUGIN_FACTORY_ID) } {
        true => ptr::from_ref(factory).cast(),
        false => ptr::null(),
    }
}

extern "C" fn get_plugin_count(_: *const clap_plugin_factory) -> u32 {
    1
}

extern "C" fn get_plugin_descriptor<P: ClapPlugin>(
    _: *const clap_plugin_factory,
    index: u32,
) -> *const clap_plugin_descriptor {
    match index {
        0 => get_descriptor::<P>().clap_plugin_descriptor(),
        _ => ptr::null(),
    }
}

unsafe extern "C" fn create_plugin<P: ClapPlugin>(
    _: *const clap_plugin_factory,
    host: *const clap_host,
    id: *const c_char,
) -> *const clap_plugin {
    if host.is_null() || !unsafe { matches_id(id, get_descriptor::<P>().clap_id()) } {
        return ptr::null();
    }
    // SAFETY: in CLAP the host outlives its plugins.
    unsafe { instance::create::<P>(host) }
}
