//! The host's handle to an open editor. Wraps egui's handle, and adds size limits that depend on
//! the view and zoom, the requests of [`super::resizer`], and the wait in [`super::window_thread`].

use std::cell::Cell;

use egui::{Vec2, vec2};
use nice_plug::editor::dpi::{LogicalSize, NativeSize};
use nice_plug::editor::{
    EditorHandle, Modifiers, ParentWindowHandle, SpawnedEditor, VirtualKeyCode,
};
use nice_plug_egui::{EguiEditorHandle, baseview};

use super::resizer::Resizer;
use super::window_thread::{WaitOnDrop, WindowThread};
use crate::view::SharedView;

/// Converts a size in points to the host's native units.
pub fn to_native_size(points: Vec2, zoom: f32, system_scale: f64) -> NativeSize<u32> {
    let size = LogicalSize::new(points.x * zoom, points.y * zoom);
    NativeSize::from_size(size.into(), system_scale)
}

/// Fields drop in order: the window closes, and then the wait begins.
pub struct Window {
    inner: baseview::Window,
    /// The scale factor that the window adopted from the host. baseview 0.4.2 does not report it on
    /// X11.
    host_scale: Cell<Option<f64>>,
    resizer: Option<Resizer>,
    _wait: WaitOnDrop,
}

pub struct Handle {
    inner: EguiEditorHandle,
    view: SharedView,
}

impl Handle {
    pub fn wrap(
        editor: SpawnedEditor<EguiEditorHandle>,
        thread: WindowThread,
        resizer: Option<Resizer>,
        view: SharedView,
    ) -> SpawnedEditor<Self> {
        SpawnedEditor {
            handle: Self {
                inner: editor.handle,
                view,
            },
            window: Window {
                inner: editor.window,
                host_scale: Cell::new(None),
                resizer,
                _wait: WaitOnDrop(thread),
            },
        }
    }

    fn constrain_size(&self, size: NativeSize<u32>, window: &Window) -> NativeSize<u32> {
        let view = self.view.get();
        let scale = window
            .host_scale
            .get()
            .unwrap_or(window.inner.size().scale_factor);
        let requested: LogicalSize<f32> = size.to_physical(scale).to_logical(scale);
        let points = view.constrain_size(vec2(requested.width, requested.height) / view.zoom);
        to_native_size(points, view.zoom, scale)
    }
}

impl EditorHandle for Handle {
    type Window = Window;
    type Error = baseview::Error;

    fn run_until_closed(window: Self::Window) -> Result<(), Self::Error> {
        EguiEditorHandle::run_until_closed(window.inner)
    }

    fn set_parent(
        &self,
        parent: ParentWindowHandle,
        window: &Self::Window,
    ) -> Result<(), Self::Error> {
        self.inner.set_parent(parent, &window.inner)
    }

    fn show(&self, window: &Self::Window) -> Result<(), Self::Error> {
        self.inner.show(&window.inner)
    }

    fn hide(&self, window: &Self::Window) -> Result<(), Self::Error> {
        self.inner.hide(&window.inner)
    }

    /// Accepts any size, because some hosts ignore `adjust_size` and have already resized the
    /// container.
    fn set_size(&self, size: NativeSize<u32>, window: &Self::Window) -> Result<(), Self::Error> {
        self.inner.set_size(size, &window.inner)
    }

    fn host_main_thread_callback(&self, window: &Self::Window) {
        self.inner.host_main_thread_callback(&window.inner);
        if let Some(resizer) = &window.resizer {
            resizer.send_request(&window.inner);
        }
    }

    fn adjust_size(&self, size: NativeSize<u32>, window: &Self::Window) -> Option<NativeSize<u32>> {
        Some(self.constrain_size(size, window))
    }

    fn set_fallback_scale_factor(
        &self,
        scale: f64,
        window: &Self::Window,
    ) -> Result<(), Self::Error> {
        let previous_size = window.inner.size().physical;
        self.inner.set_fallback_scale_factor(scale, &window.inner)?;
        // The size is unchanged if the system's scale factor overrides the host's.
        if window.inner.size().physical != previous_size {
            window.host_scale.set(Some(scale));
        }
        Ok(())
    }

    fn on_virtual_key_from_host(
        &self,
        key: VirtualKeyCode,
        is_down: bool,
        modifiers: Modifiers,
    ) -> bool {
        self.inner.on_virtual_key_from_host(key, is_down, modifiers)
    }

    fn state_changed(&self) {
        self.inner.state_changed();
    }

    fn param_value_changed(&self, id: &str, normalised: f32) {
        self.inner.param_value_changed(id, normalised);
    }

    fn param_modulation_changed(&self, id: &str, offset: f32) {
        self.inner.param_modulation_changed(id, offset);
    }
}
