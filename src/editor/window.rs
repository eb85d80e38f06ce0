//! The editor's life cycle in a host's window.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crossbeam::atomic::AtomicCell;
use egui::{Context, ViewportCommand, vec2};
use nice_plug::context::gui::GuiContext;
use nice_plug::editor::dpi::{LogicalSize, NativeSize};
use nice_plug::editor::{Editor, HostMethods, ParentWindowHandle, ResizeHint, SpawnedEditor};
use nice_plug_egui::baseview::{HandlerError, WindowSize};
use nice_plug_egui::{EguiEditorState, EguiNiceSettings, Frame, NiceEguiApp, create_egui_editor};
use quell_adaptor::PluginModel;
use quell_adaptor::window::{get_system_scale, pin_opengl_libraries, subscribe_to_frame_events};

use super::handle::{Handle, to_native_size};
use super::keys::get_key_capture;
use super::panel::{EditorSession, Panel};
use super::resizer::{ResizeRequester, create_resizer};
use super::theme;
use super::window_thread::WindowThread;
use crate::monitor::Monitor;
use crate::params::QuellParams;
use crate::view::View;

/// Creates a new egui editor each time the window opens, so that it starts at the project's size
/// and frees all its memory on close.
#[derive(Clone)]
pub struct QuellEditor {
    params: Arc<QuellParams>,
    monitor: Arc<Monitor>,
    session: EditorSession,
    system_scale: Arc<AtomicCell<f64>>,
    /// The open window's actual size, which differs from the view's if the host rejected a resize.
    window_size: Arc<AtomicCell<Option<NativeSize<u32>>>>,
    /// Set by [`super::resizer`].
    is_size_fixed: Arc<AtomicBool>,
}

impl QuellEditor {
    pub fn new(params: Arc<QuellParams>, monitor: Arc<Monitor>) -> Self {
        Self {
            params,
            monitor,
            session: EditorSession::default(),
            system_scale: Arc::new(AtomicCell::new(get_system_scale().unwrap_or(1.0))),
            window_size: Arc::default(),
            is_size_fixed: Arc::default(),
        }
    }

    fn store_window_size(&self, size: WindowSize) {
        self.system_scale.store(size.scale_factor);
        let native = NativeSize::from_logical_or_physical(size.logical, size.physical);
        self.window_size.store(Some(native));
    }
}

impl Editor for QuellEditor {
    type Handle = Handle;

    fn spawn(
        &self,
        parent: Option<ParentWindowHandle>,
        wait_for_parent: bool,
        fallback_scale_factor: Option<f64>,
        gui_context: GuiContext,
        mut host: Option<HostMethods>,
    ) -> Result<SpawnedEditor<Self::Handle>, Box<dyn Error>> {
        pin_opengl_libraries();
        let view = self.params.view.get();
        let (size, zoom) = (view.size(), view.zoom);
        let thread = WindowThread::default();
        let (host_name, api) = (
            self.params.host_link().host_name(),
            gui_context.plugin_api(),
        );
        let (resize_requester, resizer) = host
            .take_if(|_| cfg!(target_os = "linux"))
            .map(|host| create_resizer(host, host_name, api, self.is_size_fixed.clone()))
            .unzip();
        create_egui_editor(
            EguiEditorState::from_size(LogicalSize::new(size.x, size.y), zoom),
            self.monitor.repaint.clone(),
            EguiNiceSettings::new()
                .with_tile("Quell")
                .with_resize_hint(self.resize_hint()),
            App {
                editor: self.clone(),
                ctx: Context::default(),
                panel: None,
                thread: thread.clone(),
                resize_requester,
                zoom,
            },
        )
        .ok_or("create_egui_editor returned no editor")?
        .spawn(
            parent,
            wait_for_parent,
            fallback_scale_factor.or_else(get_system_scale),
            gui_context,
            host,
        )
        .map(|editor| Handle::wrap(editor, thread, resizer, self.params.view.clone()))
    }

    fn size(&self) -> NativeSize<u32> {
        self.window_size.load().unwrap_or_else(|| {
            let view = self.params.view.get();
            to_native_size(view.size(), view.zoom, self.system_scale.load())
        })
    }

    /// A window keeps this hint for its lifetime, so it allows every view. [`Handle`] enforces the
    /// current limits.
    fn resize_hint(&self) -> ResizeHint {
        if self.is_size_fixed.load(SeqCst) {
            return ResizeHint::default();
        }
        ResizeHint::resizable().with_min_logical_size(get_min_window_size())
    }
}

fn get_min_window_size() -> LogicalSize<f32> {
    let size = View::COMPACT_SIZE * *View::ZOOM_RANGE.start();
    LogicalSize::new(size.x, size.y)
}

struct App {
    editor: QuellEditor,
    ctx: Context,
    panel: Option<Panel>,
    thread: WindowThread,
    /// If `None`, baseview resizes the window and notifies the host.
    resize_requester: Option<ResizeRequester>,
    /// egui's zoom in the previous frame.
    zoom: f32,
}

impl NiceEguiApp for App {
    fn build(
        &mut self,
        ctx: Context,
        host: GuiContext,
        frame: &mut Frame,
    ) -> Result<(), HandlerError> {
        self.thread.register();
        subscribe_to_frame_events(frame.baseview_window())?;
        theme::install(&ctx);
        self.ctx = ctx;
        frame.set_clear_color(theme::BACKGROUND.into());
        let editor = self.editor.clone();
        (editor.system_scale).store(frame.baseview_window().scale_factor());
        let preset_directory =
            dirs::config_dir().map(|config| config.join("Quell").join("presets"));
        self.panel = Some(Panel::new(
            editor.params,
            editor.monitor,
            host,
            editor.session,
            preset_directory,
        ));
        Ok(())
    }

    fn ui(&mut self, ui: &mut egui::Ui, frame: &mut Frame) {
        let Some(panel) = &mut self.panel else {
            return;
        };
        panel.show(ui);
        frame.set_key_capture(get_key_capture(ui.ctx()));

        let (window, zoom) = (frame.baseview_window().size(), ui.ctx().zoom_factor());
        self.editor.store_window_size(window);
        if std::mem::replace(&mut self.zoom, zoom) != zoom {
            // Overrides egui-baseview, which would scale the window along with the zoom.
            let size = vec2(window.logical.width as f32, window.logical.height as f32);
            ui.send_viewport_cmd(ViewportCommand::InnerSize(size / zoom));
        }
        // A pointer over the window implies that the host has mapped it.
        if let Some(requester) = &mut self.resize_requester
            && ui.input(|input| input.pointer.has_pointer())
        {
            requester.lower_min_size(get_min_window_size().into());
        }
        match (panel.take_size_request(), &mut self.resize_requester) {
            (Some(size), Some(requester)) => {
                let size = LogicalSize::new(size.x, size.y);
                requester.request_size(size.to_physical(window.scale_factor));
            }
            (Some(size), None) => ui.send_viewport_cmd(ViewportCommand::InnerSize(size / zoom)),
            (None, _) => {}
        }
    }

    fn resized(&mut self, size: WindowSize) {
        // egui-baseview includes egui's zoom in the scale factor and the logical size.
        let system_scale = size.scale_factor / f64::from(self.ctx.zoom_factor());
        let size = WindowSize::from_physical(size.physical, system_scale);
        self.editor.store_window_size(size);
        self.editor.params.view.update(|view| {
            if !view.compact {
                view.width = size.logical.width as f32 / view.zoom;
                view.height = size.logical.height as f32 / view.zoom;
            }
        });
        // baseview does not redraw after every resize by the host.
        self.editor.monitor.repaint.request_repaint();
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.editor.window_size.store(None);
    }
}
