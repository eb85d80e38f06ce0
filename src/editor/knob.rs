//! Knobs, in three sizes.

use std::f32::consts::PI;

use egui::{Align2, Color32, Mesh, Painter, Pos2, Rect, Stroke, Ui, Vec2, vec2};
use quell_dsp::Param;

use super::control_status::{ControlStatus, get_inactive_reason};
use super::controls::Controls;
use super::layout::{take_bottom, take_left, take_right, take_top};
use super::numeric_input::{handle_input, show_value_field};
use super::theme::{self, bold_font, regular_font};
use super::widgets::{add_accessible_label, draw_caption, draw_focus_ring};

/// Minimum height of a [`draw_row_knob`], in points.
pub const ROW_HEIGHT: f32 = 36.0;
/// Drag distance for a knob's full range, in points. Trades speed for precision.
const DRAG_RANGE_POINTS: f32 = 240.0;
/// Rotation to each side of vertical, in radians.
const HALF_SWEEP: f32 = 0.75 * PI;

/// Calls `draw` at reduced opacity if `param` has no effect.
fn fade_if_inactive(
    ui: &mut Ui,
    controls: &mut Controls,
    param: Param,
    draw: impl FnOnce(&mut Ui, &mut Controls),
) {
    let opacity = ui.opacity();
    if get_inactive_reason(param, &controls.settings()).is_some() {
        ui.multiply_opacity(0.4);
    }
    draw(ui, controls);
    ui.set_opacity(opacity);
}

/// Draws a knob with its name above and its value below.
pub fn draw_knob(ui: &mut Ui, mut rect: Rect, controls: &mut Controls, param: Param) {
    let name_position = take_top(&mut rect, 15.0).center();
    let field = take_bottom(&mut rect, 18.0).shrink2(vec2(2.0, 0.0));
    fade_if_inactive(ui, controls, param, |ui, controls| {
        let centred = Align2::CENTER_CENTER;
        ui.painter().text(
            name_position,
            centred,
            param.spec().name,
            regular_font(11.0),
            theme::LABEL,
        );
        draw_dial(ui, rect.translate(vec2(0.0, 2.0)), controls, param, 3.5);
        show_value_field(ui, field, controls, param, regular_font(11.5), centred);
    });
}

/// Draws a knob with two text rows to its right: the name and value, then `status` if any.
pub fn draw_row_knob(
    ui: &mut Ui,
    mut rect: Rect,
    controls: &mut Controls,
    param: Param,
    status: Option<ControlStatus>,
) {
    const LINE_HEIGHT: f32 = 17.0;
    const FIELD_WIDTH: f32 = 56.0;
    let size = rect.height().min(ROW_HEIGHT + 6.0);
    let dial_rect = take_left(&mut rect, size).translate(vec2(-2.0, 1.0));
    let mut lower =
        Rect::from_center_size(rect.center(), vec2(rect.width() - 4.0, 2.0 * LINE_HEIGHT));
    let mut upper = take_top(&mut lower, LINE_HEIGHT);
    let (field, align, name_font, name_colour) = match status {
        Some(_) => {
            let field = take_right(&mut upper, FIELD_WIDTH).translate(vec2(5.0, 0.0));
            (field, Align2::RIGHT_CENTER, bold_font(12.5), theme::TEXT)
        }
        None => {
            let field = lower.with_max_x(lower.right().min(lower.left() + FIELD_WIDTH));
            (
                field.translate(vec2(-3.0, 0.0)),
                Align2::LEFT_CENTER,
                regular_font(11.0),
                theme::LABEL,
            )
        }
    };
    fade_if_inactive(ui, controls, param, |ui, controls| {
        let (name_position, name) = (upper.left_center(), param.spec().name);
        ui.painter().text(
            name_position,
            Align2::LEFT_CENTER,
            name,
            name_font,
            name_colour,
        );
        draw_dial(ui, dial_rect, controls, param, 3.0);
        show_value_field(ui, field, controls, param, regular_font(11.5), align);
    });
    let (text, text_colour) = match &status {
        Some(ControlStatus::Active(text)) => (text.as_str(), theme::ACCENT),
        Some(ControlStatus::Inactive(text)) => (*text, theme::MUTED_TEXT),
        None => return,
    };
    let text_rect = ui.painter().text(
        lower.left_center(),
        Align2::LEFT_CENTER,
        text,
        regular_font(10.5),
        text_colour,
    );
    add_accessible_label(
        ui,
        text_rect,
        param.spec().id,
        &format!("{}: {text}", param.spec().name),
    );
}

/// Draws the large knob with a tick scale, and its value and `hint` below.
pub fn draw_large_knob(ui: &mut Ui, rect: Rect, controls: &mut Controls, param: Param, hint: &str) {
    const FOOTER_HEIGHT: f32 = 40.0;
    let size = rect.width().min(rect.height() - FOOTER_HEIGHT);
    let mut rect = Rect::from_center_size(rect.center(), vec2(rect.width(), size + FOOTER_HEIGHT));
    let dial_rect = take_top(&mut rect, size);
    let (painter, centre, radius) = (ui.painter(), dial_rect.center(), size / 2.0 - 19.0);
    for tick in 0..=12_u8 {
        let normalised = f32::from(tick) / 12.0;
        let get_point = |offset: f32| centre + (radius + offset) * get_direction(normalised);
        if tick % 2 == 0 {
            let value = controls.params.host_param(param).to_plain(normalised);
            draw_caption(
                painter,
                get_point(10.0),
                Align2::CENTER_CENTER,
                value.round(),
            );
        } else {
            painter.circle_filled(get_point(6.0), 1.0, theme::SILENCE);
        }
    }
    painter.text(
        rect.center_bottom(),
        Align2::CENTER_BOTTOM,
        hint,
        regular_font(10.5),
        theme::MUTED_TEXT,
    );
    draw_dial(
        ui,
        Rect::from_center_size(centre, Vec2::splat(2.0 * radius)),
        controls,
        param,
        (radius / 10.0).clamp(5.0, 7.0),
    );
    let field = Rect::from_center_size(rect.center_top() + vec2(0.0, 9.0), vec2(116.0, 30.0));
    show_value_field(
        ui,
        field,
        controls,
        param,
        bold_font(if size < 150.0 { 20.0 } else { 24.0 }),
        Align2::CENTER_CENTER,
    );
}

/// The unit vector from a knob's centre toward `normalised` (0–1) on its arc.
fn get_direction(normalised: f32) -> Vec2 {
    Vec2::angled((2.0 * normalised - 1.0) * HALF_SWEEP - PI / 2.0)
}

fn draw_dial(ui: &Ui, rect: Rect, controls: &mut Controls, param: Param, track_width: f32) {
    let rect = Rect::from_center_size(rect.center(), Vec2::splat(rect.size().min_elem()));
    let response = handle_input(
        ui,
        rect,
        param.spec().name,
        controls,
        param,
        DRAG_RANGE_POINTS,
    );
    let (painter, centre) = (ui.painter(), rect.center());
    let radius = rect.width() / 2.0 - track_width / 2.0 - 2.0;
    let get_point = |normalised: f32, radius: f32| centre + radius * get_direction(normalised);
    let draw_arc = |from: f32, to: f32, colour: Color32| {
        let segment_count = ((to - from).abs() * radius).ceil().max(1.0) as usize;
        let get_vertex = |step| {
            get_point(
                from + (to - from) * step as f32 / segment_count as f32,
                radius,
            )
        };
        painter.line(
            (0..=segment_count).map(get_vertex).collect(),
            Stroke::new(track_width, colour),
        );
        for end in [from, to] {
            painter.circle_filled(get_point(end, radius), track_width / 2.0, colour);
        }
    };
    let normalised = controls.normalised_value(param);
    draw_arc(0.0, 1.0, theme::RAISED);
    draw_arc(
        controls.params.host_param(param).normalise(0.0),
        normalised,
        theme::ACCENT,
    );

    let cap_radius = radius - 1.1 * track_width - 1.5;
    draw_cap(
        painter,
        centre,
        cap_radius,
        response.hovered() || response.dragged(),
    );
    let indicator = [
        get_point(normalised, 0.45 * cap_radius),
        get_point(normalised, 0.86 * cap_radius),
    ];
    let indicator_width = 0.55 * track_width;
    painter.line_segment(indicator, Stroke::new(indicator_width, theme::TEXT));
    for end in indicator {
        painter.circle_filled(end, indicator_width / 2.0, theme::TEXT);
    }
    let ring = Rect::from_center_size(centre, Vec2::splat(2.0 * cap_radius));
    draw_focus_ring(ui, &response.with_new_rect(ring), cap_radius);
}

/// Draws a disc with a vertical gradient.
fn draw_cap(painter: &Painter, centre: Pos2, radius: f32, is_highlighted: bool) {
    const SIDE_COUNT: u32 = 64;
    let top_colour = if is_highlighted {
        theme::SILENCE
    } else {
        theme::HOVER
    };
    let mut mesh = Mesh::default();
    for side in 0..SIDE_COUNT {
        let normal = Vec2::angled(2.0 * PI * side as f32 / SIDE_COUNT as f32);
        mesh.colored_vertex(
            centre + radius * normal,
            top_colour.lerp_to_gamma(theme::GRID, 0.5 + 0.5 * normal.y),
        );
        mesh.add_triangle(0, side, (side + 1) % SIDE_COUNT);
    }
    painter.circle_filled(
        centre + vec2(0.0, 0.05 * radius + 0.5),
        radius + 0.5,
        theme::BACKGROUND,
    );
    painter.add(mesh);
    // A mesh is not anti-aliased, so this outline smooths its edge.
    painter.circle_stroke(centre, radius - 0.75, Stroke::new(1.25, theme::HOVER));
}
