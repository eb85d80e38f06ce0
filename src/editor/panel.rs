//! The editor's full and compact layouts, and its per-frame update.
//!
//! ```text
//! name, view │ presets, A/B, undo    latency, zoom, Bypass     name, view │ presets, undo, zoom, Bypass
//! Main       │ spectrum                           │ levels     Main       │ spectrum           │ levels
//!            │ spectrogram                │ Method                        │ Noise
//! Noise      │ timeline                   │                               │ Listen │ Mode, latency
//!            │ Speech and gate      │ Output
//! ```

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use egui::{Context, CursorIcon, Id, Rect, Role, Sense, Stroke, Ui, Vec2, WidgetInfo, vec2};
use nice_plug::context::gui::GuiContext;
use quell_adaptor::{PluginModel, lock};
use quell_dsp::{Group, Param};

use super::controls::Controls;
use super::history::{History, interpolate_repeated_bands};
use super::layout::{GAP, take_bottom, take_left, take_right, take_top, take_with_gap};
use super::noise_card::NoiseCard;
use super::preset_state::PresetState;
use super::presets::Presets;
use super::spectrogram::Spectrogram;
use super::undo::{Direction, UndoHistory};
use super::window_sizer::WindowSizer;
use super::{banner, cards, compare, header, keys, meters, spectrum, theme, timeline};
use crate::monitor::{FrameSubscriber, Monitor};
use crate::params::QuellParams;
use crate::view::View;

const MIN_SIDEBAR_WIDTH: f32 = 196.0;

/// Editor state that persists while the window is closed. Not saved with the project.
#[derive(Clone, Default)]
pub struct EditorSession(Arc<Mutex<Option<(PresetState, UndoHistory)>>>);

pub struct Panel {
    controls: Controls,
    session: EditorSession,
    presets: Presets,
    noise: NoiseCard,
    monitor: Arc<Monitor>,
    subscriber: FrameSubscriber,
    history: History,
    spectrogram: Spectrogram,
    sizer: WindowSizer,
}

impl Panel {
    pub fn new(
        params: Arc<QuellParams>,
        monitor: Arc<Monitor>,
        host: GuiContext,
        session: EditorSession,
        preset_directory: Option<PathBuf>,
    ) -> Self {
        Self {
            sizer: WindowSizer::new(params.view.get()),
            noise: NoiseCard::new(&params.settings()),
            controls: Controls::new(params, host),
            session,
            presets: Presets::new(preset_directory),
            subscriber: FrameSubscriber::new(Arc::clone(&monitor)),
            monitor,
            history: History::default(),
            spectrogram: Spectrogram::default(),
        }
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let ctx = ui.ctx().clone();
        keys::ignore_space(&ctx);
        self.controls.begin_frame(&ctx);
        self.read_frame_reports(&ctx);
        let session = self.session.clone();
        let mut session = lock(&session.0);
        let (preset_state, undo_history) = session.get_or_insert_with(|| {
            let profile = self.controls.params.profile.get();
            (
                self.presets.create_initial_state(&self.controls),
                UndoHistory::new(profile),
            )
        });
        let previous_preset_state = preset_state.clone();

        let (window, view) = (ctx.content_rect(), self.controls.params.view.get());
        ui.painter().rect_filled(window, 0.0, theme::BACKGROUND);
        let size = window.size().max(view.min_size());
        let mut area = Rect::from_min_size(window.min, size).shrink(8.0);
        let top = take_with_gap(&mut area, take_top, 30.0);
        let top = top.with_max_y(top.bottom() - 2.0);
        let undo_direction = self.show_header(ui, top, view, preset_state, undo_history);
        if view.compact {
            self.show_compact_view(ui, area);
        } else {
            self.show_full_view(ui, area);
            show_resize_grip(ui, window, &self.controls.params, &mut self.sizer);
        }

        if undo_direction.is_some() {
            self.controls.end_all_gestures();
        }
        if undo_history.record(&mut self.controls, previous_preset_state, preset_state) {
            ctx.request_repaint();
        }
        if let Some(direction) = undo_direction {
            undo_history.apply_step(direction, &mut self.controls, preset_state);
        }
        drop(session);
        self.controls.end_frame(&ctx);
        self.sizer.update(&ctx, self.controls.params.view.get());
    }

    fn read_frame_reports(&mut self, ctx: &Context) {
        let now = self.controls.now();
        for mut report in self.subscriber.drain_reports() {
            for bands in [
                &mut report.input_db,
                &mut report.noise_db,
                &mut report.output_db,
                &mut report.removed_db,
            ] {
                interpolate_repeated_bands(bands);
            }
            self.history.push(&report, now);
            self.spectrogram.push(&report);
        }
        self.history.clear_levels_on_timeout(ctx, now);
    }

    /// Takes the pending window size request, in points at a zoom of 1.
    pub fn take_size_request(&mut self) -> Option<Vec2> {
        self.sizer.take_request()
    }

    fn show_header(
        &mut self,
        ui: &Ui,
        mut row: Rect,
        view: View,
        preset_state: &mut PresetState,
        undo_history: &UndoHistory,
    ) -> Option<Direction> {
        let controls = &mut self.controls;
        header::show_logo_and_view_toggle(ui, &mut row, &controls.params);
        let preset_menu_rect = take_with_gap(
            &mut row,
            take_left,
            if view.compact { 176.0 } else { 200.0 },
        );
        self.presets
            .show_preset_menu(ui, preset_menu_rect, controls, preset_state);
        if !view.compact {
            self.presets.show_save_button(
                ui,
                take_with_gap(&mut row, take_left, 50.0),
                controls,
                preset_state,
            );
            take_left(&mut row, GAP);
            compare::show(ui, &mut row, controls, &mut preset_state.comparison);
            take_left(&mut row, GAP);
        }
        let undo_direction =
            header::show_undo_buttons(ui, &mut row, undo_history, controls.is_on(Param::Learn));
        header::show_zoom_and_bypass(ui, &mut row, controls);
        if !view.compact {
            take_right(&mut row, GAP);
            header::show_latency(
                ui,
                row,
                "Latency ",
                self.monitor.compute_latency(&controls.settings()),
            );
        }
        undo_direction
    }

    fn show_full_view(&mut self, ui: &mut Ui, mut area: Rect) {
        let (controls, history) = (&mut self.controls, &self.history);
        let sidebar_width = (0.195 * area.width()).clamp(MIN_SIDEBAR_WIDTH, 240.0);
        let mut sidebar = take_with_gap(&mut area, take_left, sidebar_width);
        let noise_card = take_with_gap(&mut sidebar, take_bottom, 208.0);
        cards::show_main(ui, sidebar, controls, history, true);
        self.noise.show(ui, noise_card, controls, &self.monitor);

        let group_row_height = (0.18 * area.height()).clamp(114.0, 128.0);
        let group_row = take_with_gap(&mut area, take_bottom, group_row_height);
        banner::show(ui, &mut area, controls);
        let lower_height = 0.58 * area.height();
        let mut lower = take_with_gap(&mut area, take_bottom, lower_height);
        meters::show(ui, take_with_gap(&mut area, take_right, 136.0), history);
        spectrum::show(ui, area, controls, history);
        let method_card = take_with_gap(&mut lower, take_right, sidebar_width);
        let timeline_height = 0.44 * lower.height() + 42.0;
        let timeline_card = take_with_gap(&mut lower, take_bottom, timeline_height);
        self.spectrogram.show(ui, lower);
        timeline::show(ui, timeline_card, controls, history);
        cards::show_method(ui, method_card, controls);
        cards::show_group_row(ui, group_row, controls, &[Group::Speech, Group::Output]);
    }

    fn show_compact_view(&mut self, ui: &mut Ui, mut area: Rect) {
        let (controls, history) = (&mut self.controls, &self.history);
        let main_card = take_with_gap(&mut area, take_left, MIN_SIDEBAR_WIDTH);
        cards::show_main(ui, main_card, controls, history, false);
        let mut bottom_row = take_with_gap(&mut area, take_bottom, 30.0);
        let noise_card = take_with_gap(&mut area, take_bottom, 86.0);
        banner::show(ui, &mut area, controls);
        meters::show(ui, take_with_gap(&mut area, take_right, 124.0), history);
        spectrum::show_compact(ui, area, controls, history);
        self.noise
            .show_compact(ui, noise_card, controls, &self.monitor);

        let listen_card = take_with_gap(&mut bottom_row, take_left, 178.0);
        cards::show_single_choice(ui, listen_card, 122.0, controls, Param::Listen);
        let latency_rect = cards::show_single_choice(ui, bottom_row, 78.0, controls, Param::Mode);
        let latency = self.monitor.compute_latency(&controls.settings());
        header::show_latency(ui, latency_rect, "", latency);
    }
}

/// Shows a resize grip, for hosts whose plugin windows have no draggable border.
fn show_resize_grip(ui: &Ui, window: Rect, params: &QuellParams, sizer: &mut WindowSizer) {
    let grip = Rect::from_min_max(window.max - Vec2::splat(14.0), window.max);
    let response = ui.interact(grip, Id::unique("resize"), Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, "Resize"));
    if let Some(pointer) = response
        .interact_pointer_pos()
        .filter(|_| response.drag_delta() != Vec2::ZERO)
    {
        let (view, zoom) = (params.view.get(), ui.ctx().zoom_factor());
        let size = (pointer - window.min + grip.size() / 2.0) * zoom / view.zoom;
        sizer.request_size(view.constrain_size(size).round() * view.zoom);
    }
    if response.drag_stopped() {
        params.host_link().mark_dirty();
    }
    let corner = window.max - Vec2::splat(2.0);
    for offset in [4.0, 8.0] {
        let endpoints = [corner - vec2(offset, 0.0), corner - vec2(0.0, offset)];
        ui.painter()
            .line_segment(endpoints, Stroke::new(1.0, theme::MUTED_TEXT));
    }
    response.on_hover_and_drag_cursor(CursorIcon::ResizeNwSe);
}
