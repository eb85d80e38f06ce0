//! The top row: name, view, presets, A/B, undo, latency, zoom and Bypass.

use egui::{Align2, Pos2, Rect, Stroke, Ui, Vec2, vec2};
use quell_dsp::Param;

use super::controls::Controls;
use super::layout::{GAP, take_left, take_right, take_with_gap};
use super::theme::{self, bold_font, regular_font};
use super::undo::{Direction, UndoHistory};
use super::widgets::{
    add_accessible_label, show_button, show_button_face, show_menu, show_menu_button, show_switch,
};
use crate::params::QuellParams;
use crate::view::View;

const ZOOM_STEP_PERCENT: usize = 25;

/// Shows the logo and the view toggle, and removes their width from the left of `row`. On the left,
/// the toggle stays under the pointer, and stays visible if the host rejects the resize.
pub fn show_logo_and_view_toggle(ui: &Ui, row: &mut Rect, params: &QuellParams) {
    draw_logo(ui, take_left(row, 110.0));
    let (text, tooltip_text) = if params.view.get().compact {
        ("Full view", "Show every control and display")
    } else {
        ("Compact", "Show only the main controls, in a small window")
    };
    if show_button(ui, take_with_gap(row, take_left, 86.0), text, text, false)
        .on_hover_text(tooltip_text)
        .clicked()
    {
        params.update_view_by_user(|view| view.compact = !view.compact);
    }
}

/// Shows the zoom menu and Bypass, and removes their width from the right of `row`.
pub fn show_zoom_and_bypass(ui: &Ui, row: &mut Rect, controls: &mut Controls) {
    let bypass_rect = take_with_gap(row, take_right, 62.0);
    show_zoom_menu(ui, take_with_gap(row, take_right, 66.0), &controls.params);
    show_switch(ui, bypass_rect, controls, Param::Bypass);
}

/// Draws a damped sinusoid and the product name.
fn draw_logo(ui: &Ui, rect: Rect) {
    let (painter, start) = (ui.painter(), rect.left_center() + vec2(6.0, 0.0));
    let compute_point = |index: u8| {
        let fraction = f32::from(index) / 60.0;
        start
            + vec2(
                30.0 * fraction,
                -12.0 * (1.0 - fraction).powi(2) * (20.0 * fraction).sin(),
            )
    };
    painter.line(
        (0..=60).map(compute_point).collect(),
        Stroke::new(2.0, theme::ACCENT),
    );
    painter.text(
        start + vec2(38.0, 0.0),
        Align2::LEFT_CENTER,
        "Quell",
        bold_font(20.0),
        theme::TEXT,
    );
}

fn show_zoom_menu(ui: &Ui, rect: Rect, params: &QuellParams) {
    let to_percent = |zoom: f32| (100.0 * zoom).round() as usize;
    let current = to_percent(params.view.get().zoom);
    let button = show_menu_button(ui, rect, "Zoom", &format!("{current} %"))
        .on_hover_text("Size of the text and controls");
    show_menu(&button, |ui| {
        let percent_range =
            to_percent(*View::ZOOM_RANGE.start())..=to_percent(*View::ZOOM_RANGE.end());
        for percent in percent_range.step_by(ZOOM_STEP_PERCENT) {
            if ui
                .selectable_label(percent == current, format!("{percent} %"))
                .clicked()
            {
                params.update_view_by_user(|view| view.zoom = percent as f32 / 100.0);
            }
        }
    });
}

/// Shows Undo and Redo, and removes their width from the left of `row`. Returns the clicked
/// direction.
pub fn show_undo_buttons(
    ui: &Ui,
    row: &mut Rect,
    undo_history: &UndoHistory,
    is_learning: bool,
) -> Option<Direction> {
    let mut clicked = None;
    for (direction, name, x_sign) in [
        (Direction::Undo, "Undo", -1.0),
        (Direction::Redo, "Redo", 1.0),
    ] {
        let rect = take_left(row, 28.0);
        take_left(row, GAP / 2.0);
        // A profile restored during Learn would be overwritten when Learn ends.
        let step_name = undo_history
            .next_step_name(direction)
            .filter(|_| !is_learning);
        let (response, text_colour) = show_button_face(ui, rect, name, step_name.map(|_| false));
        draw_curved_arrow(ui, rect.center(), x_sign, Stroke::new(1.5, text_colour));
        let tooltip_text = match step_name {
            Some(step_name) => format!("{name} {step_name}"),
            None if is_learning => "End Learn first".to_owned(),
            None => format!("Nothing to {}", name.to_lowercase()),
        };
        if response.on_hover_text(tooltip_text).clicked() {
            clicked = Some(direction);
        }
    }
    clicked
}

/// `x_sign` is −1 for an arrow that points left and 1 for right.
fn draw_curved_arrow(ui: &Ui, centre: Pos2, x_sign: f32, stroke: Stroke) {
    let to_screen = |offset: Vec2| centre + vec2(x_sign * offset.x, offset.y);
    let tip = vec2(5.5, -2.5);
    let arc = (0..=12_u8).map(|step| {
        let angle = (90.0 + 15.0 * f32::from(step)).to_radians();
        vec2(-1.5, 1.5) + 4.0 * Vec2::angled(angle)
    });
    let shaft = [vec2(2.0, 5.5)].into_iter().chain(arc).chain([tip]);
    ui.painter().line(shaft.map(to_screen).collect(), stroke);
    let head = [tip + vec2(-3.5, -3.5), tip, tip + vec2(-3.5, 3.5)];
    ui.painter().line(head.map(to_screen).into(), stroke);
}

/// Shows `latency` (samples, milliseconds) at the right end of `row`, unless it is `None`.
pub fn show_latency(ui: &Ui, row: Rect, prefix: &str, latency: Option<(u32, f32)>) {
    let Some((samples, ms)) = latency else {
        return;
    };
    let text = format!("{prefix}{ms:.1} ms");
    let rect = ui.painter().text(
        row.right_center(),
        Align2::RIGHT_CENTER,
        &text,
        regular_font(11.5),
        theme::LABEL,
    );
    let latency_params = Param::ALL.into_iter().filter(|p| p.changes_latency());
    let latency_params: Vec<_> = latency_params.map(|param| param.spec().name).collect();
    add_accessible_label(ui, rect, "latency", &format!("Latency {ms:.1} ms")).on_hover_text(
        format!(
            "A latency of {samples} samples, reported to the host. These set it: {}.",
            latency_params.join(", ")
        ),
    );
}
