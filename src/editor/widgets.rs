//! Cards, buttons and the controls for switches and choices.

use egui::text::{LayoutJob, TextWrapping};
use egui::{
    Align2, Color32, CursorIcon, Id, Painter, Popup, Pos2, Rect, Response, RichText, Role, Sense,
    Stroke, StrokeKind, TextWrapMode, Ui, WidgetInfo, pos2, vec2,
};
use quell_dsp::{Kind, Param};

use super::controls::Controls;
use super::layout::{PADDING, split_columns, take_bottom, take_left, take_right, take_top};
use super::theme::{self, CORNER_RADIUS, bold_font, regular_font};

const TITLE_HEIGHT: f32 = 28.0;
/// A choice with more options than this becomes a menu.
const MAX_SEGMENTS: usize = 3;

/// Draws a titled card. Returns the unused part of its title row, and its body.
pub fn draw_card(ui: &Ui, rect: Rect, title: &str) -> (Rect, Rect) {
    let painter = ui.painter();
    painter.rect_filled(rect, 8.0, theme::CARD);
    let mut body = rect.shrink2(vec2(PADDING, 0.0));
    let mut row = take_top(&mut body, TITLE_HEIGHT);
    take_bottom(&mut body, PADDING - 2.0);
    let title = title.to_uppercase();
    let text = painter.text(
        row.left_center(),
        Align2::LEFT_CENTER,
        title,
        bold_font(10.5),
        theme::MUTED_TEXT,
    );
    take_left(&mut row, text.width() + PADDING);
    (row, body)
}

/// Draws small text for axis labels and captions.
pub fn draw_caption(
    painter: &Painter,
    position: Pos2,
    anchor: Align2,
    text: impl ToString,
) -> Rect {
    painter.text(
        position,
        anchor,
        text,
        regular_font(10.0),
        theme::MUTED_TEXT,
    )
}

/// Draws a colour legend, right-aligned in `row`.
pub fn draw_legend(painter: &Painter, row: Rect, entries: &[(&str, Color32)]) {
    let mut position = row.right_center();
    for &(name, colour) in entries.iter().rev() {
        let text = painter.text(
            position,
            Align2::RIGHT_CENTER,
            name,
            regular_font(10.5),
            theme::LABEL,
        );
        let swatch = Rect::from_center_size(pos2(text.left() - 8.0, position.y), vec2(8.0, 8.0));
        painter.rect_filled(swatch, 2.0, colour);
        position.x = swatch.left() - 10.0;
    }
}

/// Exposes custom-painted `text` to screen readers and tests. `name` must be unique.
pub fn add_accessible_label(ui: &Ui, rect: Rect, name: &str, text: &str) -> Response {
    let response = ui.interact(rect, Id::unique(("text", name)), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    response
}

/// Adds a hover tooltip with the name and help text of `param`.
pub fn add_tooltip(response: Response, param: Param) -> Response {
    response.on_hover_ui(|ui| {
        let spec = param.spec();
        ui.label(
            RichText::new(spec.name)
                .font(bold_font(12.5))
                .color(theme::TEXT),
        );
        ui.label(spec.help);
        if let Kind::Number { .. } = spec.kind {
            let usage_hint =
                "Shift for fine steps. Double-click to reset. Click the value to type.";
            ui.label(
                RichText::new(usage_hint)
                    .font(regular_font(10.5))
                    .color(theme::MUTED_TEXT),
            );
        }
    })
}

pub fn draw_focus_ring(ui: &Ui, response: &Response, radius: f32) {
    if response.has_focus() {
        let stroke = Stroke::new(1.0, theme::ACCENT.gamma_multiply(0.7));
        ui.painter()
            .rect_stroke(response.rect, radius, stroke, StrokeKind::Outside);
    }
}

/// Shows a blank button with the accessible name `name`, disabled if `selected` is `None`. Returns
/// its response and foreground colour.
pub fn show_button_face(
    ui: &Ui,
    rect: Rect,
    name: &str,
    selected: Option<bool>,
) -> (Response, Color32) {
    let (sense, cursor) = match selected {
        Some(_) => (Sense::click(), CursorIcon::PointingHand),
        None => (Sense::hover(), CursorIcon::Default),
    };
    let response = ui.interact(rect, Id::unique(("button", name)), sense);
    response.widget_info(|| {
        WidgetInfo::selected(
            Role::Button,
            selected.is_some(),
            selected == Some(true),
            name,
        )
    });
    let (fill, text_colour) = match selected {
        Some(true) => (theme::WARNING, theme::BACKGROUND),
        Some(false) if response.hovered() => (theme::HOVER, theme::TEXT),
        Some(false) => (theme::RAISED, theme::LABEL),
        None => (theme::CARD, theme::SILENCE),
    };
    ui.painter().rect_filled(rect, CORNER_RADIUS, fill);
    draw_focus_ring(ui, &response, CORNER_RADIUS);
    (response.on_hover_cursor(cursor), text_colour)
}

/// Shows a button labelled `text`, with the accessible name `name`.
pub fn show_button(ui: &Ui, rect: Rect, name: &str, text: &str, selected: bool) -> Response {
    let (response, text_colour) = show_button_face(ui, rect, name, Some(selected));
    ui.painter().text(
        rect.center(),
        Align2::CENTER_CENTER,
        text,
        bold_font(11.5),
        text_colour,
    );
    response
}

/// Shows a toggle in the warning colour while `param` is on. Returns true if it was clicked.
pub fn show_switch(ui: &Ui, rect: Rect, controls: &mut Controls, param: Param) -> bool {
    let (name, is_on) = (param.spec().name, controls.is_on(param));
    let clicked = add_tooltip(show_button(ui, rect, name, name, is_on), param).clicked();
    if clicked {
        controls.set(param, f32::from(!is_on));
    }
    clicked
}

/// Shows a segmented control, with accessible names "`name`: option". Returns each segment's
/// response.
pub fn show_segments(
    ui: &Ui,
    rect: Rect,
    name: &str,
    options: &[String],
    selected_index: usize,
) -> Vec<Response> {
    let painter = ui.painter();
    painter.rect(
        rect,
        CORNER_RADIUS,
        theme::PLOT_BACKGROUND,
        Stroke::new(1.0, theme::GRID),
        StrokeKind::Inside,
    );
    let show_segment = |(index, (cell, option)): (usize, (Rect, &String))| {
        let name = format!("{name}: {option}");
        let response = ui.interact(cell, Id::unique(&name), Sense::click());
        response.widget_info(|| {
            WidgetInfo::selected(Role::RadioButton, true, index == selected_index, &name)
        });
        let text_colour = if index == selected_index {
            painter.rect_filled(cell, CORNER_RADIUS - 1.0, theme::RAISED);
            theme::ACCENT
        } else if response.hovered() {
            theme::TEXT
        } else {
            theme::MUTED_TEXT
        };
        painter.text(
            cell.center(),
            Align2::CENTER_CENTER,
            option,
            bold_font(11.0),
            text_colour,
        );
        draw_focus_ring(ui, &response, CORNER_RADIUS - 1.0);
        response.on_hover_cursor(CursorIcon::PointingHand)
    };
    split_columns(rect.shrink(2.0), options.len())
        .zip(options)
        .enumerate()
        .map(show_segment)
        .collect()
}

pub fn get_option_labels(param: Param) -> Vec<String> {
    let Kind::Choice(options) = param.spec().kind else {
        return vec!["Off".to_owned(), "On".to_owned()];
    };
    let to_label = |id: &&str| match *id {
        "stsa" => "MMSE-STSA".to_owned(),
        _ => id[..1].to_uppercase() + &id[1..].replace('-', " "),
    };
    options.iter().map(to_label).collect()
}

/// Shows a choice or switch: as segments for up to `MAX_SEGMENTS` options, otherwise as a dropdown.
pub fn show_choice(ui: &Ui, rect: Rect, controls: &mut Controls, param: Param) {
    let (labels, selected_index) = (get_option_labels(param), controls.value(param) as usize);
    if labels.len() > MAX_SEGMENTS {
        return show_dropdown(ui, rect, controls, param);
    }
    let responses = show_segments(ui, rect, param.spec().name, &labels, selected_index);
    for (index, response) in responses.into_iter().enumerate() {
        if add_tooltip(response, param).clicked() {
            controls.set(param, index as f32);
        }
    }
}

/// Shows the button that opens a menu, with the accessible name `name`.
pub fn show_menu_button(ui: &Ui, rect: Rect, name: &str, text: &str) -> Response {
    let (response, _) = show_button_face(ui, rect, name, Some(false));
    let mut content_rect = rect.shrink2(vec2(PADDING - 2.0, 0.0));
    let tip = take_right(&mut content_rect, 8.0).center() + vec2(0.0, 2.0);
    let chevron = vec![tip + vec2(-3.5, -3.5), tip, tip + vec2(3.5, -3.5)];
    ui.painter().line(chevron, Stroke::new(1.5, theme::LABEL));
    let mut job = LayoutJob::simple_singleline(text.into(), regular_font(12.0), theme::TEXT);
    job.wrap = TextWrapping::truncate_at_width(content_rect.width());
    let galley = ui.painter().layout_job(job);
    let position = Align2::LEFT_CENTER.anchor_size(content_rect.left_center(), galley.size());
    ui.painter().galley(position.min, galley, theme::TEXT);
    response
}

/// Shows the popup under a [`show_menu_button`].
pub fn show_menu(button: &Response, add_items: impl FnOnce(&mut Ui)) {
    Popup::menu(button).gap(4.0).show(|ui| {
        ui.set_min_width(button.rect.width() - 18.0);
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        ui.spacing_mut().button_padding = vec2(8.0, 4.0);
        ui.spacing_mut().item_spacing.y = 2.0;
        add_items(ui);
    });
}

/// Shows a choice parameter as a dropdown menu.
fn show_dropdown(ui: &Ui, rect: Rect, controls: &mut Controls, param: Param) {
    let (labels, selected_index) = (get_option_labels(param), controls.value(param) as usize);
    let button = add_tooltip(
        show_menu_button(ui, rect, param.spec().name, &labels[selected_index]),
        param,
    );
    show_menu(&button, |ui| {
        for (index, label) in labels.iter().enumerate() {
            if ui
                .selectable_label(index == selected_index, label)
                .clicked()
            {
                controls.set(param, index as f32);
            }
        }
    });
}
