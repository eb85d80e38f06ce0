//! Cards of controls, each laid out from the parameters declared in a [`Group`].

use egui::{Align2, Rect, Stroke, Ui, vec2};
use quell_dsp::{Group, Kind, Param};

use super::controls::Controls;
use super::history::History;
use super::knob::{ROW_HEIGHT, draw_knob, draw_large_knob, draw_row_knob};
use super::layout::{GAP, PADDING, split_columns, take_bottom, take_left, take_top, take_with_gap};
use super::theme::{self, regular_font};
use super::widgets::{draw_card, show_choice};
use super::{control_status, gain_curve};

fn is_number(param: &Param) -> bool {
    matches!(param.spec().kind, Kind::Number { .. })
}

fn get_numeric_params(group: Group) -> impl Iterator<Item = Param> + Clone {
    group.params().filter(is_number)
}

/// The choice and switch parameters of `group`, except Bypass, which is in the header.
fn get_choice_params(group: Group) -> impl Iterator<Item = Param> + Clone {
    group
        .params()
        .filter(|param| !is_number(param) && *param != Param::Bypass)
}

/// Shows the first number of [`Group::Main`] as the large knob, and the others with status lines.
pub fn show_main(
    ui: &mut Ui,
    rect: Rect,
    controls: &mut Controls,
    history: &History,
    with_choices: bool,
) {
    let mut params = get_numeric_params(Group::Main);
    let Some(first) = params.next() else {
        return;
    };
    let (_, mut body) = draw_card(ui, rect, first.spec().name);
    let row_height = (0.105 * body.height()).clamp(ROW_HEIGHT + 1.0, ROW_HEIGHT + 10.0);
    for param in get_choice_params(Group::Main).filter(|_| with_choices) {
        show_choice(ui, take_bottom(&mut body, 22.0), controls, param);
    }
    let mut rows = take_bottom(&mut body, row_height * params.clone().count() as f32);
    take_bottom(&mut body, GAP);
    draw_large_knob(ui, body, controls, first, "Use no more than you need");
    for param in params {
        let row = take_top(&mut rows, row_height);
        ui.painter()
            .hline(row.x_range(), row.top(), Stroke::new(1.0, theme::RAISED));
        let status = control_status::get_status(param, &controls.settings(), history);
        let row = row.shrink2(vec2(0.0, 2.0));
        draw_row_knob(ui, row, controls, param, Some(status));
    }
}

/// Shows a one-row card with the options of `param`, at most `width` points wide. Returns the
/// unused part of the row.
pub fn show_single_choice(
    ui: &Ui,
    rect: Rect,
    width: f32,
    controls: &mut Controls,
    param: Param,
) -> Rect {
    let mut line = draw_card(ui, rect, param.spec().name)
        .0
        .translate(vec2(0.0, 1.0));
    let width = line.width().min(width);
    let options_rect = take_left(&mut line, width).shrink2(vec2(0.0, 2.0));
    show_choice(ui, options_rect, controls, param);
    line
}

/// Shows the suppression rule, its gain curve and the knobs of [`Group::Method`].
pub fn show_method(ui: &mut Ui, rect: Rect, controls: &mut Controls) {
    let (_, mut body) = draw_card(ui, rect, Group::Method.name());
    for param in get_choice_params(Group::Method) {
        show_named_choice(ui, take_top(&mut body, 26.0), 32.0, controls, param);
    }
    show_knob_row(ui, &mut body, controls, Group::Method);
    gain_curve::show(ui, body, &controls.settings());
}

/// Shows the numeric parameters of `group` in a row removed from the bottom of `body`.
pub fn show_knob_row(ui: &mut Ui, body: &mut Rect, controls: &mut Controls, group: Group) {
    let row = take_with_gap(body, take_bottom, ROW_HEIGHT);
    for (cell, param) in
        split_columns(row, get_numeric_params(group).count()).zip(get_numeric_params(group))
    {
        draw_row_knob(ui, cell, controls, param, None);
    }
}

/// Shows one card per group, side by side: its knobs, then its choices stacked vertically.
pub fn show_group_row(ui: &mut Ui, mut row: Rect, controls: &mut Controls, groups: &[Group]) {
    /// Width of the choice column, in knob cells.
    const CHOICE_CELLS: f32 = 2.7;
    const LINE_GAP: f32 = 4.0;
    let count_cells = |group: Group| {
        get_numeric_params(group).count() as f32
            + get_choice_params(group)
                .next()
                .map_or(0.0, |_| CHOICE_CELLS)
    };
    let margins = groups.len() as f32 * (GAP + 2.0 * PADDING) - GAP;
    let cell_width =
        (row.width() - margins) / groups.iter().map(|&group| count_cells(group)).sum::<f32>();
    for &group in groups {
        let rect = take_with_gap(
            &mut row,
            take_left,
            cell_width * count_cells(group) + 2.0 * PADDING,
        );
        let (_, mut body) = draw_card(ui, rect, group.name());
        for param in get_numeric_params(group) {
            draw_knob(ui, take_left(&mut body, cell_width), controls, param);
        }
        let line_height =
            (body.height() + LINE_GAP) / get_choice_params(group).count() as f32 - LINE_GAP;
        for param in get_choice_params(group) {
            show_named_choice(ui, take_top(&mut body, line_height), 42.0, controls, param);
            take_top(&mut body, LINE_GAP);
        }
    }
}

fn show_named_choice(
    ui: &Ui,
    mut line: Rect,
    name_width: f32,
    controls: &mut Controls,
    param: Param,
) {
    ui.painter().text(
        take_left(&mut line, name_width).left_center(),
        Align2::LEFT_CENTER,
        param.spec().name,
        regular_font(11.0),
        theme::LABEL,
    );
    show_choice(ui, line, controls, param);
}
