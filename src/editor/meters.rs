//! Meters for the input level, the output level and the attenuation between them.

use egui::{Align2, Rect, Ui, remap_clamp, vec2};

use super::history::History;
use super::layout::{split_columns, take_bottom, take_left};
use super::plot::format_signed;
use super::theme::{self, regular_font};
use super::widgets::{add_accessible_label, draw_caption, draw_card};

const MIN_LEVEL_DB: i32 = -80;

pub fn show(ui: &Ui, rect: Rect, history: &History) {
    let (_, mut body) = draw_card(ui, rect, "Levels");
    let painter = ui.painter();
    let axis = take_left(&mut body, 24.0);
    let name_row = take_bottom(&mut body, 14.0);
    let readout_row = take_bottom(&mut body, 18.0);
    let map_y = |db: f32| remap_clamp(db, MIN_LEVEL_DB as f32..=0.0, body.bottom()..=body.top());
    for db in (MIN_LEVEL_DB..=0).step_by(20) {
        let position = egui::pos2(
            axis.right(),
            body.y_range().shrink(5.0).clamp(map_y(db as f32)),
        );
        draw_caption(
            painter,
            position,
            Align2::RIGHT_CENTER,
            if db == 0 {
                "0 dB".into()
            } else {
                format_signed(db)
            },
        );
    }

    let levels = history
        .levels
        .as_ref()
        .map(|levels| (levels.input_total.db(), levels.output_total.db()));
    let levels = levels.filter(|&(input, _)| input > MIN_LEVEL_DB as f32);
    // Level bars start at the bottom, and the attenuation bar starts at the top.
    let meters = [
        (
            "In",
            theme::INPUT,
            body.bottom(),
            levels.map(|(input, _)| input),
        ),
        (
            "Out",
            theme::ACCENT,
            body.bottom(),
            levels.map(|(_, output)| output),
        ),
        (
            "Cut",
            theme::ATTENUATION,
            body.top(),
            levels.map(|(input, output)| (output - input).min(0.0)),
        ),
    ];
    for (column, (name, colour, origin_y, db)) in split_columns(body, meters.len()).zip(meters) {
        let track = Rect::from_center_size(column.center(), vec2(14.0, column.height()));
        painter.rect_filled(track, 3.0, theme::PLOT_BACKGROUND);
        if let Some(db) = db {
            painter.rect_filled(
                Rect::from_x_y_ranges(
                    track.x_range(),
                    origin_y.min(map_y(db))..=origin_y.max(map_y(db)),
                ),
                3.0,
                colour,
            );
        }
        let get_cell = |row: Rect| Rect::from_x_y_ranges(column.x_range(), row.y_range());
        let readout = db.map_or("–".into(), |db| format_signed(db.round() as i32));
        painter.text(
            get_cell(readout_row).center_bottom(),
            Align2::CENTER_BOTTOM,
            &readout,
            regular_font(11.5),
            theme::TEXT,
        );
        draw_caption(
            painter,
            get_cell(name_row).center_bottom(),
            Align2::CENTER_BOTTOM,
            name,
        );
        add_accessible_label(
            ui,
            get_cell(readout_row),
            name,
            &format!("{name}: {readout} dB"),
        );
    }
}
