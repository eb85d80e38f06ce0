//! The A/B comparison.

use egui::{Rect, Ui};

use super::controls::Controls;
use super::layout::{take_left, take_with_gap};
use super::preset_state::Comparison;
use super::widgets::{show_button, show_segments};

/// Shows the A/B switch and the copy button, and removes their width from the left of `row`.
pub fn show(ui: &Ui, row: &mut Rect, controls: &mut Controls, comparison: &mut Comparison) {
    let current_settings = controls.settings();
    let inactive_index = usize::from(!comparison.is_b_active);
    let names = ["A", "B"].map(String::from);
    let switch_rect = take_with_gap(row, take_left, 60.0);
    let inactive_button = show_segments(ui, switch_rect, "Compare", &names, 1 - inactive_index)
        .swap_remove(inactive_index);
    if inactive_button
        .on_hover_text("Switch between two sets of settings. They share the profile.")
        .clicked()
    {
        comparison.is_b_active = !comparison.is_b_active;
        let settings = comparison
            .inactive_settings
            .replace(current_settings)
            .unwrap_or(current_settings);
        controls.set_all(
            &settings,
            format!("the switch to {}", names[inactive_index]),
        );
    }
    let text = format!("{} → {}", names[1 - inactive_index], names[inactive_index]);
    let copy_rect = take_with_gap(row, take_left, 52.0);
    if show_button(ui, copy_rect, "Copy to the other side", &text, false)
        .on_hover_text(format!("Copy these settings to {}", names[inactive_index]))
        .clicked()
    {
        comparison.inactive_settings = Some(current_settings);
    }
}
