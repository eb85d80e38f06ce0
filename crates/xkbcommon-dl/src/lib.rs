//! The part of libxkbcommon that baseview calls, loaded at run time.
//!
//! baseview 0.4.2 creates a keymap of about 75 kB for each X11 window and never releases it. Here
//! a state takes ownership of the caller's keymap reference, so both are freed with the window.
//!
//! `xkb_keymap_unref` is private on purpose. A baseview that releases the keymap itself then fails
//! to compile, instead of freeing it twice: delete this crate and the root manifest's `[patch]`.

// The names are libxkbcommon's.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

pub type xkb_keycode_t = u32;
pub type xkb_context = c_void;
pub type xkb_keymap = c_void;
pub type xkb_state = c_void;

#[repr(C)]
pub enum xkb_context_flags {
    XKB_CONTEXT_NO_FLAGS = 0,
}

#[repr(C)]
pub enum xkb_keymap_compile_flags {
    XKB_KEYMAP_COMPILE_NO_FLAGS = 0,
}

#[repr(C)]
pub enum xkb_key_direction {
    XKB_KEY_UP = 0,
    XKB_KEY_DOWN = 1,
}

pub struct XkbCommon {
    pub xkb_context_new: unsafe extern "C" fn(xkb_context_flags) -> *mut xkb_context,
    pub xkb_context_unref: unsafe extern "C" fn(*mut xkb_context),
    pub xkb_state_key_get_utf8:
        unsafe extern "C" fn(*mut xkb_state, xkb_keycode_t, *mut c_char, usize) -> c_int,
    pub xkb_state_update_key:
        unsafe extern "C" fn(*mut xkb_state, xkb_keycode_t, xkb_key_direction) -> c_uint,
    pub xkb_state_unref: unsafe extern "C" fn(*mut xkb_state),
    xkb_keymap_unref: unsafe extern "C" fn(*mut xkb_keymap),
    _library: Library,
}

/// `None` if the system lacks the library. baseview then assumes a US keyboard.
pub fn xkbcommon_option() -> Option<&'static XkbCommon> {
    // SAFETY: the types are those of xkbcommon.h, and `_library` keeps the functions loaded.
    static LOADED: LazyLock<Option<XkbCommon>> = LazyLock::new(|| unsafe {
        let library = Library::new("libxkbcommon.so.0").ok()?;
        Some(XkbCommon {
            xkb_context_new: *library.get(b"xkb_context_new").ok()?,
            xkb_context_unref: *library.get(b"xkb_context_unref").ok()?,
            xkb_state_key_get_utf8: *library.get(b"xkb_state_key_get_utf8").ok()?,
            xkb_state_update_key: *library.get(b"xkb_state_update_key").ok()?,
            xkb_state_unref: *library.get(b"xkb_state_unref").ok()?,
            xkb_keymap_unref: *library.get(b"xkb_keymap_unref").ok()?,
            _library: library,
        })
    });
    LOADED.as_ref()
}

pub mod x11 {
    use super::*;

    pub type xcb_connection_t = c_void;
    type NewStateFn =
        unsafe extern "C" fn(*mut xkb_keymap, *mut xcb_connection_t, i32) -> *mut xkb_state;

    pub struct XkbCommonX11 {
        pub xkb_x11_get_core_keyboard_device_id: unsafe extern "C" fn(*mut xcb_connection_t) -> i32,
        pub xkb_x11_keymap_new_from_device: unsafe extern "C" fn(
            *mut xkb_context,
            *mut xcb_connection_t,
            i32,
            xkb_keymap_compile_flags,
        ) -> *mut xkb_keymap,
        /// Unlike libxkbcommon's function, this takes ownership of the caller's keymap reference.
        pub xkb_x11_state_new_from_device: NewStateFn,
        new_state: NewStateFn,
        common: &'static XkbCommon,
        _library: Library,
    }

    pub fn xkbcommon_x11_option() -> Option<&'static XkbCommonX11> {
        // SAFETY: as above, with the types of xkbcommon-x11.h.
        static LOADED: LazyLock<Option<XkbCommonX11>> = LazyLock::new(|| unsafe {
            let library = Library::new("libxkbcommon-x11.so.0").ok()?;
            Some(XkbCommonX11 {
                xkb_x11_get_core_keyboard_device_id: *library
                    .get(b"xkb_x11_get_core_keyboard_device_id")
                    .ok()?,
                xkb_x11_keymap_new_from_device: *library
                    .get(b"xkb_x11_keymap_new_from_device")
                    .ok()?,
                xkb_x11_state_new_from_device: new_state_owning_keymap,
                new_state: *library.get(b"xkb_x11_state_new_from_device").ok()?,
                common: xkbcommon_option()?,
                _library: library,
            })
        });
        LOADED.as_ref()
    }

    unsafe extern "C" fn new_state_owning_keymap(
        keymap: *mut xkb_keymap,
        connection: *mut xcb_connection_t,
        device_id: i32,
    ) -> *mut xkb_state {
        let x11 = xkbcommon_x11_option()
            .expect("this function is reachable only after libxkbcommon-x11 has loaded");
        // SAFETY: the state holds its own reference, and the caller has transferred this one.
        unsafe {
            let state = (x11.new_state)(keymap, connection, device_id);
            (x11.common.xkb_keymap_unref)(keymap);
            state
        }
    }
}
