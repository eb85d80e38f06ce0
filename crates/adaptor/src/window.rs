//! Workarounds for bugs in baseview 0.4.2 that need system calls.

use nice_plug_egui::baseview::{HandlerError, WindowContext};

/// The system's scale factor, where it is known before a window opens. In some Windows hosts,
/// baseview sizes its window by this but draws at the scale that it was opened with, or else at 1.
pub fn get_system_scale() -> Option<f64> {
    #[cfg(windows)]
    {
        #[link(name = "user32")]
        unsafe extern "system" {
            safe fn GetDpiForSystem() -> u32;
        }
        Some(f64::from(GetDpiForSystem()) / 96.0)
    }
    #[cfg(not(windows))]
    None
}

/// On Linux each window loads OpenGL on its own thread, and unloads it on closing. That crashes the
/// host if another window's thread is exiting, and so running the library's thread destructor.
pub fn pin_opengl_libraries() {
    #[cfg(target_os = "linux")]
    for library in [c"libEGL.so.1", c"libGL.so.1"] {
        // SAFETY: the window is about to load one of these itself. A missing one is not an error.
        unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NODELETE) };
    }
}

/// Subscribes a new X11 window to the Present extension's completion events.
///
/// baseview draws on such an event, and requests one only after the previous one has arrived. It
/// subscribes when the window is mapped, but its 16 ms repaint timer can make the first request
/// before that. The event is then lost, and the window is never drawn.
#[cfg(target_os = "linux")]
pub fn subscribe_to_frame_events(window: &WindowContext) -> Result<(), HandlerError> {
    use raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle};
    use x11rb::connection::{Connection, RequestConnection};
    use x11rb::protocol::present::{ConnectionExt, EventMask, X11_EXTENSION_NAME};
    use x11rb::xcb_ffi::XCBConnection;

    let handle = window.platform_handle();
    let (Ok(RawDisplayHandle::Xcb(display)), Ok(RawWindowHandle::Xcb(window))) = (
        handle.display_handle().map(|display| display.as_raw()),
        handle.window_handle().map(|window| window.as_raw()),
    ) else {
        return Ok(());
    };
    let Some(pointer) = display.connection else {
        return Ok(());
    };
    // SAFETY: `handle` keeps the connection open, and `false` leaves its ownership with baseview.
    let connection = unsafe { XCBConnection::from_raw_xcb_connection(pointer.as_ptr(), false) }?;
    // Without the extension, baseview draws on a timer.
    if connection
        .extension_information(X11_EXTENSION_NAME)?
        .is_some()
    {
        let (event_id, mask) = (connection.generate_id()?, EventMask::COMPLETE_NOTIFY);
        let request = connection.present_select_input(event_id, window.window.get(), mask)?;
        request.check()?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn subscribe_to_frame_events(_: &WindowContext) -> Result<(), HandlerError> {
    Ok(())
}
