//! The Noise card: the noise estimate's source, the Learn button and the profile's status.

use egui::{Color32, Rect, Ui, vec2};
use quell_dsp::{Group, LearnStatus, MIN_LEARN_SECONDS, NoiseSource, Param, Settings};

use super::cards::show_knob_row;
use super::controls::Controls;
use super::layout::{take_right, take_top, take_with_gap};
use super::theme::{self, regular_font};
use super::widgets::{add_accessible_label, draw_card, show_choice, show_switch};
use crate::monitor::Monitor;

pub struct NoiseCard {
    /// The noise source during the last Learn pass. Cleared when the source changes, which hides
    /// that pass's result.
    source_during_learn: Option<NoiseSource>,
}

impl NoiseCard {
    pub fn new(settings: &Settings) -> Self {
        Self {
            source_during_learn: Some(settings.noise),
        }
    }

    pub fn show(&mut self, ui: &mut Ui, rect: Rect, controls: &mut Controls, monitor: &Monitor) {
        let (_, mut body) = draw_card(ui, rect, Group::Noise.name());
        show_choice(
            ui,
            take_with_gap(&mut body, take_top, 28.0),
            controls,
            Param::Noise,
        );
        show_learn_button(
            ui,
            take_with_gap(&mut body, take_top, 28.0),
            controls,
            monitor,
        );
        show_knob_row(ui, &mut body, controls, Group::Noise);
        take_top(&mut body, 3.0);
        self.show_status(ui, body, controls, monitor);
    }

    /// The compact view's variant: the source and Learn in the title row, and no knobs.
    pub fn show_compact(
        &mut self,
        ui: &Ui,
        rect: Rect,
        controls: &mut Controls,
        monitor: &Monitor,
    ) {
        let (row, mut body) = draw_card(ui, rect, Group::Noise.name());
        let mut row = row.with_min_y(row.top() + 4.0);
        let learn_rect = take_with_gap(&mut row, take_right, 90.0);
        show_choice(ui, take_right(&mut row, 210.0), controls, Param::Noise);
        show_learn_button(ui, learn_rect, controls, monitor);
        take_top(&mut body, 7.0);
        self.show_status(ui, body, controls, monitor);
    }

    fn show_status(&mut self, ui: &Ui, mut body: Rect, controls: &Controls, monitor: &Monitor) {
        let settings = controls.settings();
        if settings.learn {
            self.source_during_learn = Some(settings.noise);
        }
        self.source_during_learn
            .take_if(|noise| *noise != settings.noise);
        let status = self
            .source_during_learn
            .map_or(LearnStatus::Idle, |_| get_learn_status(controls, monitor));
        let (colour, headline, detail) =
            describe_status(&settings, status, controls.params.profile.has_profile());

        let painter = ui.painter();
        let line = take_top(&mut body, 17.0);
        painter.circle_filled(line.left_top() + vec2(4.0, 7.5), 3.5, colour);
        let galley = painter.layout_no_wrap(headline.clone(), regular_font(12.0), theme::TEXT);
        painter.galley(line.left_top() + vec2(14.0, 0.0), galley, theme::TEXT);
        add_accessible_label(ui, line, "profile status", &headline);
        let galley = painter.layout(
            detail.clone(),
            regular_font(11.0),
            theme::MUTED_TEXT,
            body.width(),
        );
        let text = Rect::from_min_size(body.min, galley.size());
        painter.galley(text.min, galley, theme::MUTED_TEXT);
        add_accessible_label(ui, text, "profile advice", &detail);
    }
}

/// Shows the Learn button. A successful capture in Auto switches Noise to Profile. In Voice, or
/// after a failed capture, Noise is unchanged.
fn show_learn_button(ui: &Ui, rect: Rect, controls: &mut Controls, monitor: &Monitor) {
    if !show_switch(ui, rect, controls, Param::Learn) {
        return;
    }
    let settings = controls.settings();
    if settings.learn {
        // The result if a stopped host never runs the engine. Otherwise the engine overwrites it.
        monitor.set_learn_status(LearnStatus::Silent);
    } else if settings.noise == NoiseSource::Auto
        && get_learn_status(controls, monitor) == LearnStatus::Captured
    {
        controls.set(Param::Noise, f32::from(NoiseSource::Profile as u8));
    }
}

fn get_learn_status(controls: &Controls, monitor: &Monitor) -> LearnStatus {
    match monitor.learn_status() {
        // The engine has not yet applied the change of Learn to off.
        LearnStatus::Learning { .. } if !controls.is_on(Param::Learn) => {
            controls.params.profile.preview_status()
        }
        status => status,
    }
}

/// Returns the status indicator's colour, the headline and the detail text.
fn describe_status(
    settings: &Settings,
    status: LearnStatus,
    has_profile: bool,
) -> (Color32, String, String) {
    if settings.learn {
        let seconds = match status {
            LearnStatus::Learning { seconds } => seconds,
            _ => 0.0,
        };
        let hint = "Play noise alone, then click Learn again.";
        return (
            theme::WARNING,
            format!("Learning: {seconds:.1} s"),
            hint.into(),
        );
    }
    if let Some((headline, hint)) = describe_failure(status) {
        let profile_note = if has_profile {
            "The old profile is kept."
        } else {
            "There is still no profile."
        };
        return (
            theme::ATTENUATION,
            headline.into(),
            format!("{hint} {profile_note}"),
        );
    }
    let (colour, detail) = match (has_profile, settings.noise) {
        (true, NoiseSource::Profile) => (theme::ACCENT, "In use. The project saves it."),
        (true, NoiseSource::Auto) => (theme::INPUT, "Choose Profile to use it."),
        (true, NoiseSource::Voice) => (
            theme::INPUT,
            "Voice needs none. Choose Profile to use it instead.",
        ),
        (false, NoiseSource::Profile) => (theme::WARNING, "Working as Auto until you Learn one."),
        (false, NoiseSource::Auto) => (
            theme::SILENCE,
            "Quell follows the noise by itself. Learn captures a fixed profile.",
        ),
        (false, NoiseSource::Voice) => (
            theme::SILENCE,
            "Voice needs none. It keeps only voices, so it removes music too.",
        ),
    };
    let headline = if has_profile {
        "Profile captured"
    } else {
        "No profile"
    };
    (colour, headline.into(), detail.into())
}

/// Returns (reason, remedy) if `status` is a failed capture.
fn describe_failure(status: LearnStatus) -> Option<(&'static str, String)> {
    Some(match status {
        LearnStatus::TooShort => (
            "Too short to learn",
            format!("Learn needs {MIN_LEARN_SECONDS} s of noise."),
        ),
        LearnStatus::Silent => ("Only silence heard", "Play the noise during Learn.".into()),
        LearnStatus::NotNoise => (
            "Heard music or speech",
            "Learn takes only noise: play a pause.".into(),
        ),
        _ => return None,
    })
}
