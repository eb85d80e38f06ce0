//! The banner above the displays: a message, or a warning while Learn is on or Listen is on
//! Removed.

use egui::text::LayoutJob;
use egui::{Color32, Rect, Ui, vec2};
use quell_dsp::Listen;

use super::controls::Controls;
use super::layout::{PADDING, take_right, take_top, take_with_gap};
use super::theme::{self, bold_font};
use super::widgets::{add_accessible_label, show_button};

const DISMISS_WIDTH: f32 = 66.0;

/// Draws the banner, if any, and removes its height from the top of `area`.
pub fn show(ui: &Ui, area: &mut Rect, controls: &mut Controls) {
    if let Some(message) = &controls.message {
        let colour = if message.is_error {
            theme::ATTENUATION
        } else {
            theme::INPUT
        };
        let mut rect = draw_banner(ui, area, &message.text, colour, DISMISS_WIDTH).shrink(3.0);
        let dismiss_rect = take_top(&mut take_right(&mut rect, DISMISS_WIDTH), 22.0);
        if show_button(ui, dismiss_rect, "Dismiss", "Dismiss", false).clicked() {
            controls.message = None;
        }
        return;
    }
    let settings = controls.settings();
    let warning = match (settings.learn, settings.listen == Listen::Removed) {
        (true, true) => "Learn is on, and Listen is on Removed. Change both before you export.",
        (true, false) => "Learn is on: the audio passes unchanged. Turn it off before you export.",
        (false, true) => {
            "You are hearing only what is removed. Set Listen to Output before you export."
        }
        (false, false) => return,
    };
    draw_banner(ui, area, warning, theme::WARNING, 0.0);
}

fn draw_banner(ui: &Ui, area: &mut Rect, text: &str, colour: Color32, reserved_width: f32) -> Rect {
    let width = area.width() - reserved_width - 2.0 * PADDING;
    let mut job = LayoutJob::simple(text.into(), bold_font(12.0), theme::BACKGROUND, width);
    job.wrap.max_rows = 3;
    let galley = ui.painter().layout_job(job);
    let rect = take_with_gap(area, take_top, galley.size().y + 13.0);
    ui.painter().rect_filled(rect, 8.0, colour);
    ui.painter().galley(
        rect.left_top() + vec2(PADDING, 6.5),
        galley,
        theme::BACKGROUND,
    );
    add_accessible_label(ui, rect, "banner", text);
    rect
}
