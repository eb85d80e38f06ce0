//! The VAD timeline: likelihood ratio, threshold, state and gate attenuation. Repaired clicks are
//! marked on the same time axis.

use egui::{Align2, Color32, Pos2, Rect, Stroke, Ui, pos2, vec2};
use quell_dsp::{Param, VadState};

use super::controls::Controls;
use super::history::{History, TimelineSample};
use super::layout::{take_bottom, take_left, take_top};
use super::numeric_input::handle_input;
use super::plot::{Plot, X_AXIS_HEIGHT, Y_AXIS_WIDTH, format_signed};
use super::theme::{self, regular_font};
use super::widgets::{add_accessible_label, draw_caption, draw_card, draw_focus_ring, draw_legend};
use crate::monitor::HISTORY_FRAMES;

const MIN_LIKELIHOOD_DB: f32 = -24.0;
const MAX_LIKELIHOOD_DB: f32 = 30.0;
const STATES: [VadState; 4] = [
    VadState::Silence,
    VadState::SpeechPending,
    VadState::Speech,
    VadState::SilencePending,
];

/// Returns the label and colour of `state`.
fn get_state_style(state: VadState) -> (&'static str, Color32) {
    match state {
        VadState::Silence => ("Silence", theme::SILENCE),
        VadState::SpeechPending => ("Speech pending", theme::SPEECH_PENDING),
        VadState::Speech => ("Speech", theme::SPEECH),
        VadState::SilencePending => ("Silence pending", theme::SILENCE_PENDING),
    }
}

pub fn show(ui: &Ui, rect: Rect, controls: &mut Controls, history: &History) {
    let (row, mut body) = draw_card(ui, rect, "Speech");
    draw_legend(ui.painter(), row, &STATES.map(get_state_style));
    take_left(&mut body, Y_AXIS_WIDTH);
    take_bottom(&mut body, X_AXIS_HEIGHT);
    let duration_lane = take_top(&mut body, 16.0);
    let has_clicks = history.timeline.iter().any(|sample| sample.click_count > 0);
    let click_lane = (has_clicks || controls.is_on(Param::Clicks)).then(|| {
        let lane = take_bottom(&mut body, 11.0);
        take_bottom(&mut body, 2.0);
        lane
    });
    let gate_lane = take_bottom(&mut body, 14.0);
    take_bottom(&mut body, 2.0);
    let state_lane = take_bottom(&mut body, 12.0);
    take_bottom(&mut body, 2.0);

    let time_range = -history.span_seconds()..=0.0;
    let plot = Plot::new(
        ui,
        body,
        time_range.clone(),
        MIN_LIKELIHOOD_DB..=MAX_LIKELIHOOD_DB,
    );
    let state_plot = Plot::new(ui, state_lane, time_range.clone(), 0.0..=1.0);
    let gate_plot = Plot::new(ui, gate_lane, time_range.clone(), 0.0..=1.0);
    let click_plot = click_lane.map(|lane| Plot::new(ui, lane, time_range, 0.0..=1.0));
    let bottom_plot = click_plot.as_ref().unwrap_or(&gate_plot);
    state_plot.draw_y_tick(0.5, "State");
    gate_plot.draw_y_tick(0.5, "Gate");
    for age_seconds in 1..=history.span_seconds() as i32 {
        plot.draw_x_tick(-age_seconds as f32, "");
        bottom_plot.draw_x_tick(
            -age_seconds as f32,
            &format!("{} s", format_signed(-age_seconds)),
        );
    }
    bottom_plot.draw_x_tick(0.0, "now");
    for (db, label) in [(-20.0, "−20"), (0.0, "0 dB"), (20.0, "20")] {
        plot.draw_y_tick(db, label);
    }

    let frame_width = body.width() / HISTORY_FRAMES as f32;
    let map_x = |index: usize| body.right() - (history.timeline.len() - index) as f32 * frame_width;
    let compute_trace = |y: &dyn Fn(&TimelineSample) -> f32| -> Vec<Pos2> {
        history
            .timeline
            .iter()
            .enumerate()
            .map(|(index, sample)| pos2(map_x(index + 1), y(sample)))
            .collect()
    };
    // High-SNR speech often exceeds the axis range. Clamping keeps the trace visible at the edge.
    let visible_range = body.y_range().shrink(0.5);
    plot.draw_area(
        compute_trace(&|sample| visible_range.clamp(plot.map_y(sample.likelihood_db))),
        Stroke::new(1.0, theme::INPUT),
    );
    let max_gate_db = history
        .timeline
        .iter()
        .map(|sample| sample.gate_db)
        .fold(controls.value(Param::Gate), f32::max);
    let gate_trace =
        compute_trace(&|sample| gate_plot.map_y(0.9 - 0.8 * sample.gate_db / max_gate_db.max(1.0)));
    gate_plot.draw_area(gate_trace, Stroke::new(1.25, theme::ACCENT));

    let mut run_start = 0;
    for (index, sample) in history.timeline.iter().enumerate() {
        if history
            .timeline
            .get(index + 1)
            .is_none_or(|next| next.vad != sample.vad)
        {
            let run =
                Rect::from_x_y_ranges(map_x(run_start)..=map_x(index + 1), state_lane.y_range());
            state_plot
                .painter
                .rect_filled(run, 0.0, get_state_style(sample.vad).1);
            run_start = index + 1;
        }
    }
    if let Some(lane) = click_plot {
        lane.draw_y_tick(0.5, "Clicks");
        let timeline = history.timeline.iter().enumerate();
        for (index, _) in timeline.filter(|(_, sample)| sample.click_count > 0) {
            lane.painter.vline(
                map_x(index),
                lane.rect.y_range(),
                Stroke::new(1.0, theme::ATTENUATION),
            );
        }
    }
    draw_duration_bars(ui, duration_lane, controls, history);
    show_threshold_line(ui, &plot, controls);
}

/// Draws Min Speech and Min Silence as bars on the timeline's time scale. A pending state fills its
/// bar, and is confirmed when the bar is full.
fn draw_duration_bars(ui: &Ui, lane: Rect, controls: &Controls, history: &History) {
    let state = history
        .timeline
        .back()
        .map(|sample| sample.vad)
        .filter(|_| history.levels.is_some());
    let state_frame_count = history
        .timeline
        .iter()
        .rev()
        .take_while(|sample| Some(sample.vad) == state)
        .count();
    let elapsed_width = state_frame_count as f32 / HISTORY_FRAMES as f32 * lane.width();
    let painter = ui.painter();

    let mut position = lane.left_top() + vec2(0.0, 6.0);
    for (param, pending) in [
        (Param::MinSpeech, VadState::SpeechPending),
        (Param::MinSilence, VadState::SilencePending),
    ] {
        let name = draw_caption(painter, position, Align2::LEFT_CENTER, param.spec().name);
        let length =
            (controls.value(param) / 1000.0 / history.span_seconds() * lane.width()).max(1.0);
        let bar = Align2::LEFT_CENTER
            .anchor_size(pos2(name.right() + 5.0, position.y), vec2(length, 5.0));
        let colour = get_state_style(pending).1;
        painter.rect_filled(bar, 1.0, colour.gamma_multiply(0.6));
        if state == Some(pending) {
            painter.rect_filled(
                bar.with_max_x(bar.left() + elapsed_width.min(length)),
                1.0,
                colour,
            );
        }
        position.x = bar.right() + 12.0;
    }
    if let Some((name, _)) = state.map(get_state_style) {
        let position = pos2(lane.right(), position.y);
        let text = painter.text(
            position,
            Align2::RIGHT_CENTER,
            name,
            regular_font(10.5),
            theme::TEXT,
        );
        add_accessible_label(ui, text, "speech state", name);
    }
}

fn show_threshold_line(ui: &Ui, plot: &Plot, controls: &mut Controls) {
    let host_param = controls.params.host_param(Param::Threshold);
    let drag_range = plot.map_y(host_param.to_plain(0.0)) - plot.map_y(host_param.to_plain(1.0));
    let y = plot.map_y(controls.value(Param::Threshold));
    let drag_rect = Rect::from_x_y_ranges(plot.rect.x_range(), y - 6.0..=y + 6.0);
    let response = handle_input(
        ui,
        drag_rect,
        "Threshold line",
        controls,
        Param::Threshold,
        drag_range,
    );

    let width = if response.hovered() || response.dragged() {
        2.0
    } else {
        1.0
    };
    plot.painter
        .hline(plot.rect.x_range(), y, Stroke::new(width, theme::TEXT));
    let label_rect =
        Align2::LEFT_CENTER.anchor_size(pos2(plot.rect.left() + 4.0, y), vec2(60.0, 14.0));
    plot.painter.rect_filled(label_rect, 7.0, theme::TEXT);
    plot.painter.text(
        label_rect.center(),
        Align2::CENTER_CENTER,
        "Threshold",
        regular_font(10.0),
        theme::BACKGROUND,
    );
    draw_focus_ring(ui, &response.with_new_rect(label_rect.expand(1.0)), 8.0);
}
