//! The parent window in which a plugin's editor is embedded.

mod input;
#[cfg_attr(windows, path = "win32.rs")]
#[cfg_attr(not(windows), path = "x11.rs")]
mod native;

use std::time::Duration;

use anyhow::{Context, Result};
use clack_extensions::gui::{GuiConfiguration, GuiSize, PluginGui};

use crate::plugin::{Plugin, require_extension};
pub use input::InputEvent;
use native::NativeWindow;

/// An open editor, at the top left of the screen. Close it with [`Plugin::close_editor`].
pub struct EditorWindow {
    parent: NativeWindow,
    gui: PluginGui,
}

impl EditorWindow {
    /// Injects `input` through the window system. X11 requires `xdotool`.
    pub fn send_input(&self, input: InputEvent) -> Result<()> {
        self.parent.send_input(input)
    }

    /// Returns the on-screen colour at (`x`, `y`), in pixels from the window's top left corner.
    pub fn read_pixel(&self, x: u16, y: u16) -> Result<u32> {
        self.parent.read_pixel(x, y)
    }

    /// The X11 id, for tools such as `import`.
    #[cfg(target_os = "linux")]
    pub fn id(&self) -> u32 {
        self.parent.id
    }
}

impl Plugin {
    /// Opens the editor, and suggests `scale` pixels per point. On Windows the system's scale
    /// factor takes precedence.
    pub fn open_editor(&mut self, scale: f64) -> Result<EditorWindow> {
        self.open_editor_with_delay(scale, Duration::ZERO)
    }

    /// [`Self::open_editor`], with `delay` between creating the editor and showing it.
    pub fn open_editor_with_delay(&mut self, scale: f64, delay: Duration) -> Result<EditorWindow> {
        let parent = NativeWindow::open()?;
        let gui: PluginGui = require_extension(&self.instance)?;
        let handle = self.instance.plugin_handle();
        gui.create(
            &handle,
            GuiConfiguration {
                api_type: parent.handle().api_type(),
                is_floating: false,
            },
        )?;
        gui.set_scale(&handle, scale)?;
        parent.resize(gui.get_size(&handle).context("the editor has no size")?)?;
        // SAFETY: `parent` lives until `close_editor` has destroyed the editor.
        unsafe { gui.set_parent(&handle, parent.handle()) }?;
        std::thread::sleep(delay);
        gui.show(&handle)?;
        Ok(EditorWindow { parent, gui })
    }

    /// The editor's size in pixels.
    pub fn editor_size(&mut self, window: &EditorWindow) -> Result<(u32, u32)> {
        let size = window.gui.get_size(&self.instance.plugin_handle());
        size.map(|size| (size.width, size.height))
            .context("the editor has no size")
    }

    /// Resizes the window as a user would, to the nearest size that the editor accepts.
    pub fn resize_editor(&mut self, window: &EditorWindow, width: u32, height: u32) -> Result<()> {
        let handle = self.instance.plugin_handle();
        let size = window.gui.adjust_size(&handle, GuiSize { width, height });
        let size = size.context("the editor cannot be resized")?;
        window.parent.resize(size)?;
        Ok(window.gui.set_size(&handle, size)?)
    }

    /// [`Plugin::idle`], and applies the editor's pending resize request, if any.
    pub fn idle_editor(&mut self, window: &EditorWindow) -> Result<()> {
        window.parent.dispatch_events();
        self.idle();
        let requested_size = self
            .instance
            .access_shared_handler(|host| host.requested_size.lock().ok()?.take());
        requested_size.map_or(Ok(()), |size| window.parent.resize(size))
    }

    pub fn close_editor(&mut self, window: EditorWindow) {
        window.gui.destroy(&self.instance.plugin_handle());
    }
}
