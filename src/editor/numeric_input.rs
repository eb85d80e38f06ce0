//! Input handling shared by all numeric controls: drag, wheel, keys, reset and text entry.

use egui::text::{CCursor, CCursorRange};
use egui::{
    Align2, CursorIcon, Event, EventFilter, FontId, Id, Key, Margin, Modifiers, MouseWheelUnit,
    Rect, Response, Role, Sense, TextEdit, Ui, WidgetInfo, vec2,
};
use quell_dsp::{Kind, Param, ParseError};

use super::controls::Controls;
use super::theme;
use super::widgets::add_tooltip;

/// Multiplier on a drag or a step while Shift is held.
const FINE_FACTOR: f32 = 0.1;
/// Touchpad scroll distance, in points, that equals one wheel tick.
const POINTS_PER_TICK: f32 = 24.0;

/// Makes `rect` a control for `param`, with the accessible name `name`. Dragging up by `drag_range`
/// points covers the whole range; a negative `drag_range` inverts the direction.
pub fn handle_input(
    ui: &Ui,
    rect: Rect,
    name: &str,
    controls: &mut Controls,
    param: Param,
    drag_range: f32,
) -> Response {
    let response = ui.interact(rect, get_control_id(name), Sense::click_and_drag());
    let is_fine = ui.input(|input| input.modifiers.shift);
    if response.drag_started() || response.clicked() {
        controls.normalised_drag_value = controls.normalised_value(param);
        response.request_focus();
    }
    if response.dragged() {
        let normalised_delta =
            -response.drag_delta().y / drag_range * if is_fine { FINE_FACTOR } else { 1.0 };
        controls.normalised_drag_value =
            (controls.normalised_drag_value + normalised_delta).clamp(0.0, 1.0);
        controls.set_dragged(
            param,
            controls
                .params
                .host_param(param)
                .to_plain(controls.normalised_drag_value),
        );
    }
    if response.double_clicked() {
        controls.set(param, param.spec().default);
    }
    if response.hovered() {
        let (ticks, is_fine) = read_wheel_ticks(ui);
        step_value(controls, param, ticks * drag_range.signum(), is_fine);
    }
    if response.has_focus() {
        handle_keys(ui, &response, controls, param, drag_range.signum());
    }
    response.widget_info(|| WidgetInfo::slider(true, controls.value(param).into(), name));
    add_tooltip(response, param).on_hover_and_drag_cursor(CursorIcon::ResizeVertical)
}

/// Returns this frame's wheel ticks, and whether Shift was held.
fn read_wheel_ticks(ui: &Ui) -> (f32, bool) {
    let accumulate = |(ticks, is_fine), event: &Event| match *event {
        Event::MouseWheel {
            unit,
            delta,
            modifiers,
            ..
        } => {
            // Some systems report horizontal scrolling while Shift is held.
            let scroll = if modifiers.shift && delta.y == 0.0 {
                delta.x
            } else {
                delta.y
            };
            let units_per_tick = if unit == MouseWheelUnit::Point {
                POINTS_PER_TICK
            } else {
                1.0
            };
            (ticks + scroll / units_per_tick, modifiers.shift)
        }
        _ => (ticks, is_fine),
    };
    ui.input(|input| input.events.iter().fold((0.0, false), accumulate))
}

fn handle_keys(ui: &Ui, response: &Response, controls: &mut Controls, param: Param, up_sign: f32) {
    let arrow_filter = EventFilter {
        horizontal_arrows: true,
        vertical_arrows: true,
        ..Default::default()
    };
    ui.memory_mut(|memory| memory.set_focus_lock_filter(response.id, arrow_filter));
    for event in ui.input(|input| input.events.clone()) {
        let Event::Key {
            key,
            pressed: true,
            modifiers,
            ..
        } = event
        else {
            continue;
        };
        match key {
            Key::ArrowUp => step_value(controls, param, up_sign, modifiers.shift),
            Key::ArrowDown => step_value(controls, param, -up_sign, modifiers.shift),
            Key::ArrowRight => step_value(controls, param, 1.0, modifiers.shift),
            Key::ArrowLeft => step_value(controls, param, -1.0, modifiers.shift),
            Key::Home => controls.set(param, controls.params.host_param(param).to_plain(0.0)),
            Key::End => controls.set(param, controls.params.host_param(param).to_plain(1.0)),
            Key::Enter => {
                ui.input_mut(|input| input.consume_key(modifiers, Key::Enter));
                begin_text_entry(ui, controls, param);
            }
            _ => {}
        }
    }
}

/// Changes `param` by `count` steps. A step is about 2 % of the normalised range, rounded to the
/// 1-2-5 series. The change is at least one unit of the last displayed decimal.
fn step_value(controls: &mut Controls, param: Param, count: f32, is_fine: bool) {
    let Kind::Number { decimals, .. } = param.spec().kind else {
        return;
    };
    if count == 0.0 {
        return;
    }
    let host_param = controls.params.host_param(param);
    let normalised = controls.normalised_value(param).clamp(0.01, 0.99);
    let span = host_param.to_plain(normalised + 0.01) - host_param.to_plain(normalised - 0.01);
    let decade = 10_f32.powf(span.log10().floor());
    let rounded_step = decade
        * match span / decade {
            ..1.5 => 1.0,
            1.5..3.0 => 2.0,
            3.0..7.0 => 5.0,
            _ => 10.0,
        };
    let magnitude = rounded_step * count.abs() * if is_fine { FINE_FACTOR } else { 1.0 };
    let magnitude = magnitude.max(0.1_f32.powi(decimals as i32));
    controls.set_debounced(param, controls.value(param) + magnitude.copysign(count));
}

fn get_control_id(name: &str) -> Id {
    Id::unique(("number", name))
}

fn get_field_id(param: Param) -> Id {
    Id::unique(("field", param.spec().id))
}

fn begin_text_entry(ui: &Ui, controls: &mut Controls, param: Param) {
    let text = param.format(controls.value(param));
    let mut state = TextEdit::load_state(ui.ctx(), get_field_id(param)).unwrap_or_default();
    let selection = CCursorRange::two(CCursor::new(0), CCursor::new(text.chars().count()));
    state.cursor.set_char_range(Some(selection));
    state.store(ui.ctx(), get_field_id(param));
    ui.memory_mut(|memory| memory.request_focus(get_field_id(param)));
    controls.text_entry = Some((param, text));
}

/// Shows the value and unit, with the accessible name "`<parameter>` value". A click opens a text
/// field.
pub fn show_value_field(
    ui: &mut Ui,
    rect: Rect,
    controls: &mut Controls,
    param: Param,
    font: FontId,
    align: Align2,
) {
    let name = format!("{} value", param.spec().name);
    if let Some((_, text)) = controls
        .text_entry
        .as_mut()
        .filter(|(edited_param, _)| *edited_param == param)
    {
        let field = TextEdit::singleline(text)
            .id(get_field_id(param))
            .font(font)
            .char_limit(24)
            .margin(Margin::symmetric(2, 1))
            .align(align);
        if !ui.put(rect, field).accessible_name(name).has_focus() {
            let is_cancelled = ui.input(|input| input.key_pressed(Key::Escape));
            end_text_entry(controls, is_cancelled);
            if ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter)) {
                ui.memory_mut(|memory| memory.request_focus(get_control_id(param.spec().name)));
            }
        }
        return;
    }
    let response = ui.interact(rect, Id::unique(&name), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &name));
    if response.hovered() {
        ui.painter().rect_filled(rect, 4.0, theme::RAISED);
    }
    let text = param.format(controls.value(param)).replace('-', "−");
    ui.painter().text(
        align.pos_in_rect(&rect.shrink2(vec2(3.0, 0.0))),
        align,
        text,
        font,
        theme::TEXT,
    );
    if add_tooltip(response, param)
        .on_hover_cursor(CursorIcon::Text)
        .clicked()
    {
        end_text_entry(controls, false);
        begin_text_entry(ui, controls, param);
    }
}

fn end_text_entry(controls: &mut Controls, is_cancelled: bool) {
    let Some((param, text)) = controls.text_entry.take().filter(|_| !is_cancelled) else {
        return;
    };
    match parse_value(param, &text) {
        Ok(value) => {
            controls.message = None;
            controls.set(param, value);
        }
        Err(error) => controls.show_error(error.to_string()),
    }
}

/// Parses `text` as a value of `param`. The meter shows attenuation as negative, so an attenuation
/// may be typed with either sign.
fn parse_value(param: Param, text: &str) -> Result<f32, ParseError> {
    let is_attenuation = matches!(
        param.spec().kind,
        Kind::Number {
            min: 0.0,
            unit: "dB",
            ..
        }
    );
    param.parse(text).or_else(|error| {
        let magnitude = text
            .trim()
            .strip_prefix(['-', '−'])
            .filter(|_| is_attenuation);
        magnitude
            .and_then(|magnitude| param.parse(magnitude).ok())
            .ok_or(error)
    })
}
