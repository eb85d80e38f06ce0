//! Plots the suppression rule's gain against the a priori SNR ξ, using the engine's implementation.

use egui::{Align2, Pos2, Rect, Shape, Stroke, Ui, pos2};
use quell_dsp::{Rule, Settings};

use super::layout::{take_bottom, take_left, take_top};
use super::plot::{Plot, X_AXIS_HEIGHT, Y_AXIS_WIDTH, format_signed};
use super::theme;
use super::widgets::{draw_caption, draw_legend};

const SNR_LIMIT_DB: i32 = 20;
const MIN_GAIN_DB: i32 = -40;

pub fn show(ui: &Ui, mut body: Rect, settings: &Settings) {
    let row = take_top(&mut body, 24.0);
    draw_legend(
        ui.painter(),
        row,
        &[
            ("Gain", theme::ACCENT),
            ("Wiener", theme::INPUT),
            ("Floor", theme::ATTENUATION),
        ],
    );
    take_left(&mut body, Y_AXIS_WIDTH - 4.0);
    let axis = take_bottom(&mut body, X_AXIS_HEIGHT);
    take_bottom(&mut body, X_AXIS_HEIGHT);

    let snr_limit_db = SNR_LIMIT_DB as f32;
    let plot = Plot::new(
        ui,
        body,
        -snr_limit_db..=snr_limit_db,
        MIN_GAIN_DB as f32..=2.0,
    );
    for db in (-SNR_LIMIT_DB..=SNR_LIMIT_DB).step_by(10) {
        plot.draw_x_tick(db as f32, &format_signed(db));
    }
    for db in (MIN_GAIN_DB..0).step_by(10) {
        plot.draw_y_tick(db as f32, &format_signed(db));
    }
    plot.draw_y_tick(0.0, "0 dB");
    draw_caption(
        ui.painter(),
        axis.center_bottom(),
        Align2::CENTER_BOTTOM,
        "Signal to noise, dB",
    );

    // The gain with the a posteriori SNR at its expected value, γ = 1 + ξ.
    let compute_curve = |rule: Rule| -> Vec<Pos2> {
        let compute_point = |snr_db: i32| {
            let prior_snr = 10_f32.powf(snr_db as f32 / 10.0);
            plot.map_point(
                snr_db as f32,
                20.0 * rule.gain(prior_snr, 1.0 + prior_snr).min(1.0).log10(),
            )
        };
        (-SNR_LIMIT_DB..=SNR_LIMIT_DB).map(compute_point).collect()
    };
    let floor_line = [body.left(), body.right()].map(|x| pos2(x, plot.map_y(-settings.reduction)));
    plot.painter.extend(Shape::dashed_line(
        &floor_line,
        Stroke::new(1.0, theme::ATTENUATION),
        4.0,
        3.0,
    ));
    plot.painter
        .line(compute_curve(Rule::Wiener), Stroke::new(1.0, theme::INPUT));
    plot.draw_area(
        compute_curve(settings.rule),
        Stroke::new(2.0, theme::ACCENT),
    );
}
