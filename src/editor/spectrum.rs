//! The spectrum display, with the band parameters as draggable handles.

use egui::{Align2, Color32, Pos2, Rect, Shape, Stroke, Ui, Vec2, lerp, pos2, vec2};
use quell_dsp::{
    BAND_HZ, Group, NoiseSource, REPORT_BAND_COUNT, band_scale, compute_band_centre_hz,
    compute_profile_levels_db,
};

use super::controls::Controls;
use super::history::{History, Levels, SmoothedLevel, interpolate_repeated_bands};
use super::layout::{take_bottom, take_left, take_right};
use super::numeric_input::{handle_input, show_value_field};
use super::plot::{
    Plot, X_AXIS_HEIGHT, Y_AXIS_WIDTH, format_frequency, format_signed, get_log_frequency_range,
};
use super::theme::{self, regular_font};
use super::widgets::{add_accessible_label, draw_caption, draw_card, draw_focus_ring, draw_legend};

/// Height above 0 dB for the bands' names and values, in points.
const LABEL_ROW_HEIGHT: f32 = 16.0;
const MIN_LEVEL_DB: i32 = -120;
/// The multiplier on Reduction at a band parameter's maximum.
const MAX_BAND_SCALE: f32 = 2.0;

const LEGEND: [(&str, Color32); 5] = [
    ("Input", theme::INPUT),
    ("Noise", theme::NOISE),
    ("Output", theme::ACCENT),
    ("Cut", theme::ATTENUATION),
    ("Bands", theme::TEXT),
];

pub fn show(ui: &mut Ui, rect: Rect, controls: &mut Controls, history: &History) {
    let (row, mut body) = draw_card(ui, rect, "Spectrum");
    draw_legend(ui.painter(), row, &LEGEND);
    take_right(&mut body, Y_AXIS_WIDTH + 8.0);
    let ticks_hz = [50.0, 100.0, 200.0, 500.0, 1e3, 2e3, 5e3, 1e4, 2e4];
    let plot = draw_axes(ui, body, LABEL_ROW_HEIGHT, &ticks_hz);
    draw_contents(ui, &plot, controls, history);
    show_band_handles(ui, &plot, controls);
}

/// The compact view's variant, without the band handles.
pub fn show_compact(ui: &Ui, rect: Rect, controls: &Controls, history: &History) {
    let (row, body) = draw_card(ui, rect, "Spectrum");
    draw_legend(ui.painter(), row, &LEGEND[..3]);
    let plot = draw_axes(ui, body, 0.0, &[200.0, 1e3, 5e3, 2e4]);
    draw_contents(ui, &plot, controls, history);
}

/// Draws the grid and labels. `top_margin` is the blank height above 0 dB, in points.
fn draw_axes(ui: &Ui, mut body: Rect, top_margin: f32, ticks_hz: &[f32]) -> Plot {
    take_left(&mut body, Y_AXIS_WIDTH);
    take_bottom(&mut body, X_AXIS_HEIGHT);
    let headroom_db = -MIN_LEVEL_DB as f32 * top_margin / (body.height() - top_margin);
    let plot = Plot::new(
        ui,
        body,
        get_log_frequency_range(),
        MIN_LEVEL_DB as f32..=headroom_db,
    );
    for &hz in ticks_hz {
        plot.draw_x_tick(hz.ln(), &format_frequency(hz));
    }
    plot.draw_x_tick(get_log_frequency_range().min, "20 Hz");
    plot.painter.rect_filled(
        body.with_max_y(body.top() + top_margin),
        3.0,
        theme::PLOT_BACKGROUND,
    );
    let step_db = if body.height() < 130.0 { 40 } else { 20 };
    for db in (MIN_LEVEL_DB..0).step_by(step_db) {
        plot.draw_y_tick(db as f32, &format_signed(db));
    }
    plot.draw_y_tick(0.0, "0 dB");
    plot
}

/// Draws the live spectra while audio is running, and otherwise the noise profile.
fn draw_contents(ui: &Ui, plot: &Plot, controls: &Controls, history: &History) {
    if let Some(levels) = &history.levels {
        return draw_traces(plot, levels);
    }
    let (text, text_colour) = match controls.params.profile.get() {
        Some(profile) => {
            let (text, text_colour) = match controls.settings().noise {
                NoiseSource::Profile => ("Noise profile", theme::NOISE),
                _ => (
                    "Noise profile, not in use",
                    theme::NOISE.gamma_multiply(0.6),
                ),
            };
            let mut bands_db = compute_profile_levels_db(&profile);
            interpolate_repeated_bands(&mut bands_db);
            plot.draw_area(
                compute_trace(plot, bands_db),
                Stroke::new(1.25, text_colour),
            );
            (text, text_colour)
        }
        None => ("No audio", theme::MUTED_TEXT),
    };
    let position = pos2(plot.rect.right() - 8.0, plot.map_y(0.0) + 5.0);
    let text_rect = plot.painter.text(
        position,
        Align2::RIGHT_TOP,
        text,
        regular_font(11.5),
        text_colour,
    );
    add_accessible_label(ui, text_rect, "spectrum", text);
}

fn compute_trace(plot: &Plot, bands_db: [f32; REPORT_BAND_COUNT]) -> Vec<Pos2> {
    let compute_point = |(band, db)| plot.map_point(compute_band_centre_hz(band).ln(), db);
    bands_db
        .into_iter()
        .enumerate()
        .map(compute_point)
        .collect()
}

fn draw_traces(plot: &Plot, levels: &Levels) {
    let to_trace = |levels: &[SmoothedLevel; REPORT_BAND_COUNT]| {
        compute_trace(plot, levels.map(SmoothedLevel::db))
    };
    let (input, output) = (to_trace(&levels.input), to_trace(&levels.output));
    plot.fill_between(
        &input,
        |band| output[band].y,
        |_| theme::ATTENUATION.gamma_multiply(0.3),
    );
    plot.painter.line(input, Stroke::new(1.0, theme::INPUT));
    plot.draw_area(output, Stroke::new(1.5, theme::ACCENT));
    plot.painter
        .line(to_trace(&levels.noise), Stroke::new(1.25, theme::NOISE));
}

/// Shows the band handles. As on an equaliser, dragging a handle down increases the attenuation.
fn show_band_handles(ui: &mut Ui, plot: &Plot, controls: &mut Controls) {
    let (top, bottom) = (
        plot.rect.top() + LABEL_ROW_HEIGHT + 12.0,
        plot.rect.bottom() - 12.0,
    );
    let map_y = |scale: f32| lerp(top..=bottom, scale / MAX_BAND_SCALE);
    for percent in [0, 100, 200] {
        let position = pos2(plot.rect.right() + 5.0, map_y(percent as f32 / 100.0));
        draw_caption(
            ui.painter(),
            position,
            Align2::LEFT_CENTER,
            format!("{percent} %"),
        );
    }
    let settings = controls.settings();
    let compute_point = |hz: f32| pos2(plot.map_x(hz.ln()), map_y(band_scale(&settings, hz)));
    let curve: Vec<Pos2> = (0..REPORT_BAND_COUNT)
        .step_by(3)
        .map(compute_band_centre_hz)
        .map(compute_point)
        .collect();
    let stroke = Stroke::new(1.0, theme::TEXT.gamma_multiply(0.55));
    plot.painter
        .extend(Shape::dashed_line(&curve, stroke, 4.0, 4.0));

    for (param, hz) in Group::Bands.params().zip(BAND_HZ) {
        let centre = pos2(
            plot.map_x(hz.ln()),
            map_y(controls.normalised_value(param) * MAX_BAND_SCALE),
        );
        let handle = Rect::from_center_size(centre, Vec2::splat(20.0));
        let response = handle_input(ui, handle, param.spec().name, controls, param, top - bottom);
        let fill = if response.hovered() || response.dragged() {
            theme::TEXT
        } else {
            theme::RAISED
        };
        ui.painter()
            .circle(centre, 6.0, fill, Stroke::new(1.75, theme::TEXT));
        draw_focus_ring(ui, &response, 10.0);

        let label_anchor = pos2(centre.x, plot.rect.top() + LABEL_ROW_HEIGHT / 2.0);
        plot.painter.text(
            label_anchor,
            Align2::RIGHT_CENTER,
            param.spec().name,
            regular_font(10.5),
            theme::LABEL,
        );
        let field = Align2::LEFT_CENTER
            .anchor_size(label_anchor + vec2(2.0, 0.0), vec2(44.0, LABEL_ROW_HEIGHT));
        show_value_field(
            ui,
            field,
            controls,
            param,
            regular_font(10.5),
            Align2::CENTER_CENTER,
        );
    }
}
