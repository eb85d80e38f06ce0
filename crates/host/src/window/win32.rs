//! An undecorated Win32 parent window, in a DPI-aware process as in a DAW.

use std::io::Error;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use clack_extensions::gui::{GuiSize, Window};
use windows_sys::Win32::Foundation::HWND;
use windows_sys::Win32::Graphics::Gdi::{GetDC, GetPixel, ReleaseDC};
use windows_sys::Win32::UI::Input::KeyboardAndMouse::*;
use windows_sys::Win32::UI::WindowsAndMessaging::*;
use windows_sys::w;

use super::input::InputEvent;

pub struct NativeWindow(HWND);

// SAFETY, throughout: the window lives as long as `NativeWindow`, which cannot leave its thread.
impl NativeWindow {
    pub fn open() -> Result<Self> {
        let class = WNDCLASSW {
            lpfnWndProc: Some(DefWindowProcW),
            lpszClassName: w!("QuellHost"),
            ..WNDCLASSW::default()
        };
        let (name, style) = (class.lpszClassName, WS_POPUP | WS_VISIBLE | WS_CLIPCHILDREN);
        let none = null_mut();
        let window = unsafe {
            // From the second window on, the first two calls fail harmlessly.
            SetProcessDPIAware();
            RegisterClassW(&class);
            CreateWindowExW(0, name, name, style, 0, 0, 1, 1, none, none, none, null())
        };
        ensure!(!window.is_null(), Error::last_os_error());
        unsafe { SetForegroundWindow(window) };
        Ok(Self(window))
    }

    pub fn handle(&self) -> Window<'static, 'static> {
        unsafe { Window::from_win32_hwnd(self.0) }
    }

    pub fn resize(&self, size: GuiSize) -> Result<()> {
        let result = unsafe { MoveWindow(self.0, 0, 0, size.width as i32, size.height as i32, 1) };
        ensure!(result != 0, Error::last_os_error());
        Ok(())
    }

    pub fn send_input(&self, input: InputEvent) -> Result<()> {
        match input {
            InputEvent::MoveTo(x, y) => unsafe {
                ensure!(
                    SetCursorPos(x as i32, y as i32) != 0,
                    Error::last_os_error()
                );
                mouse_event(MOUSEEVENTF_MOVE, 0, 0, 0, 0);
            },
            InputEvent::Press => unsafe { mouse_event(MOUSEEVENTF_LEFTDOWN, 0, 0, 0, 0) },
            InputEvent::Release => unsafe { mouse_event(MOUSEEVENTF_LEFTUP, 0, 0, 0, 0) },
            // The virtual-key codes of the digits and Enter equal their ASCII codes.
            InputEvent::Key(key) => unsafe {
                let scan_code = MapVirtualKeyW(key.into(), MAPVK_VK_TO_VSC) as u8;
                keybd_event(key as u8, scan_code, 0, 0);
                keybd_event(key as u8, scan_code, KEYEVENTF_KEYUP, 0);
            },
        }
        Ok(())
    }

    pub fn read_pixel(&self, x: u16, y: u16) -> Result<u32> {
        let screen = unsafe { GetDC(null_mut()) };
        ensure!(
            !screen.is_null(),
            "GetDC returned no device context for the screen"
        );
        let colour = unsafe { GetPixel(screen, x.into(), y.into()) };
        unsafe { ReleaseDC(null_mut(), screen) };
        Ok(colour)
    }

    /// Runs the message loop, in which the editor draws and handles input. Returns after one
    /// `WM_PAINT`, because a slow editor always has another one pending.
    pub fn dispatch_events(&self) {
        let mut message = MSG::default();
        while message.message != WM_PAINT
            && unsafe { PeekMessageW(&mut message, null_mut(), 0, 0, PM_REMOVE) } != 0
        {
            unsafe {
                TranslateMessage(&message);
                DispatchMessageW(&message);
            }
        }
    }
}

impl Drop for NativeWindow {
    fn drop(&mut self) {
        unsafe { DestroyWindow(self.0) };
    }
}
