//! Converts the editor's edits into the host's automation gestures.

use std::sync::Arc;
use std::time::Duration;

use nice_plug::context::gui::GuiContext;
use quell_adaptor::{HostParam, PluginModel, with_host_param};
use quell_dsp::{Param, Settings};
use quell_preset::Preset;

use crate::params::{QuellParams, round_to_precision};

/// Wheel ticks or key presses less than this far apart form one gesture. A longer time gives fewer
/// undo steps, but keeps the host in touch mode longer.
const DEBOUNCE_SECONDS: f64 = 0.35;
/// Time after which a message is cleared if there is no edit.
const MESSAGE_TIMEOUT_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
enum Gesture {
    None,
    Dragged { value: f32 },
    Debounced { value: f32, deadline: f64 },
}

/// Feedback on the user's last action. The next edit clears it.
pub struct Message {
    pub text: String,
    pub is_error: bool,
    deadline: f64,
}

/// The gestures that have ended with a changed value.
#[derive(Default)]
pub struct CompletedEdits {
    /// Each changed parameter with its value before the gesture.
    pub previous_values: Vec<(Param, f32)>,
    /// The undo step's name, if the gestures form one operation such as a preset load.
    pub name: Option<String>,
}

pub struct Controls {
    pub params: Arc<QuellParams>,
    host: GuiContext,
    gestures: [Gesture; Param::ALL.len()],
    /// Each parameter's value at the start of its gesture.
    start_values: [f32; Param::ALL.len()],
    completed_edits: CompletedEdits,
    now: f64,
    /// The dragged control's normalised value, before rounding.
    pub normalised_drag_value: f32,
    /// The parameter whose value is being typed, and the text so far.
    pub text_entry: Option<(Param, String)>,
    pub message: Option<Message>,
}

impl Controls {
    pub fn new(params: Arc<QuellParams>, host: GuiContext) -> Self {
        Self {
            params,
            host,
            gestures: [Gesture::None; Param::ALL.len()],
            start_values: [0.0; Param::ALL.len()],
            completed_edits: CompletedEdits::default(),
            now: 0.0,
            normalised_drag_value: 0.0,
            text_entry: None,
            message: None,
        }
    }

    /// The time of this frame, in seconds.
    pub fn now(&self) -> f64 {
        self.now
    }

    pub fn show_error(&mut self, text: String) {
        self.set_message(text, true);
    }

    pub fn show_info(&mut self, text: String) {
        self.set_message(text, false);
    }

    fn set_message(&mut self, text: String, is_error: bool) {
        let deadline = self.now + MESSAGE_TIMEOUT_SECONDS;
        self.message = Some(Message {
            text,
            is_error,
            deadline,
        });
    }

    /// The displayed plain value: the gesture's while one is open, otherwise the host's.
    pub fn value(&self, param: Param) -> f32 {
        match self.gestures[param as usize] {
            Gesture::None => self.params.value(param),
            Gesture::Dragged { value } | Gesture::Debounced { value, .. } => value,
        }
    }

    pub fn is_on(&self, param: Param) -> bool {
        self.value(param) != 0.0
    }

    /// The displayed value, normalised to 0–1.
    pub fn normalised_value(&self, param: Param) -> f32 {
        self.params.host_param(param).normalise(self.value(param))
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        for param in Param::ALL {
            settings.set(param, self.value(param));
        }
        settings
    }

    /// Sets `param` in one complete gesture, as for a click, a typed value or a preset.
    pub fn set(&mut self, param: Param, value: f32) {
        if value != self.value(param) {
            self.update_gesture(param, Gesture::Dragged { value });
            self.end_gesture(param);
        }
    }

    /// Sets every parameter that a preset stores, as one undo step called `name`.
    pub fn set_all(&mut self, settings: &Settings, name: String) {
        Preset::params().for_each(|param| self.set(param, settings.get(param)));
        self.completed_edits.name = Some(name);
        self.message = None;
    }

    /// Sets `param` within a gesture that ends when the pointer button is released.
    pub fn set_dragged(&mut self, param: Param, value: f32) {
        self.update_gesture(
            param,
            Gesture::Dragged {
                value: round_to_precision(param, value, 0),
            },
        );
    }

    /// Sets `param` within a gesture that ends `DEBOUNCE_SECONDS` after the last call.
    pub fn set_debounced(&mut self, param: Param, value: f32) {
        let value = param.sanitise(round_to_precision(param, value, 0));
        self.update_gesture(
            param,
            Gesture::Debounced {
                value,
                deadline: self.now + DEBOUNCE_SECONDS,
            },
        );
    }

    fn has_open_gesture(&self, param: Param) -> bool {
        self.gestures[param as usize] != Gesture::None
    }

    fn update_gesture(&mut self, param: Param, gesture: Gesture) {
        let previous_value = self.value(param);
        if !self.has_open_gesture(param) {
            self.start_values[param as usize] = previous_value;
            let setter = self.host.param_setter();
            with_host_param!(self.params.host_param(param), p => setter.begin_set_parameter(p));
        }
        self.gestures[param as usize] = gesture;
        // A latency change may restart the host's audio, so such a parameter is sent only when its
        // gesture ends.
        if self.value(param) != previous_value && !param.changes_latency() {
            self.send_value(param);
        }
    }

    fn send_value(&self, param: Param) {
        let normalised = self.normalised_value(param);
        // A Learn restored from a project is on for the host but is not capturing. Toggle it off
        // first, so that the change callback runs.
        if let HostParam::Switch(switch) = self.params.host_param(param)
            && switch.value()
            && normalised != 0.0
        {
            self.send_normalised(param, 0.0);
        }
        self.send_normalised(param, normalised);
    }

    fn send_normalised(&self, param: Param, normalised: f32) {
        let setter = self.host.param_setter();
        let host_param = self.params.host_param(param);
        with_host_param!(host_param, p => setter.set_parameter_normalized(p, normalised));
        // nice-plug waits for a VST3 host to return the edit with the next block. A stopped host
        // sends no block, and Ardour never returns a non-automatable parameter.
        host_param.set_normalised(normalised);
    }

    /// Ends the parameter's gesture, if it has one.
    fn end_gesture(&mut self, param: Param) {
        if !self.has_open_gesture(param) {
            return;
        }
        if param.changes_latency() {
            self.send_value(param);
        }
        let setter = self.host.param_setter();
        with_host_param!(self.params.host_param(param), p => setter.end_set_parameter(p));
        let start_value = self.start_values[param as usize];
        if self.value(param) != start_value {
            self.completed_edits
                .previous_values
                .push((param, start_value));
            self.message = None;
        }
        self.gestures[param as usize] = Gesture::None;
    }

    pub fn end_all_gestures(&mut self) {
        Param::ALL
            .into_iter()
            .for_each(|param| self.end_gesture(param));
    }

    pub fn take_completed_edits(&mut self) -> CompletedEdits {
        std::mem::take(&mut self.completed_edits)
    }

    /// Ends released and expired gestures. Call it before drawing each frame.
    pub fn begin_frame(&mut self, ctx: &egui::Context) {
        let (now, is_button_down) = ctx.input(|input| (input.time, input.pointer.any_down()));
        self.now = now;
        // Removing the banner shifts the layout, which must not happen during a drag.
        self.message
            .take_if(|message| now >= message.deadline && !is_button_down);
        for param in Param::ALL {
            match self.gestures[param as usize] {
                Gesture::Dragged { .. } if !is_button_down => self.end_gesture(param),
                Gesture::Debounced { deadline, .. } if now >= deadline => self.end_gesture(param),
                _ => {}
            }
        }
    }

    /// Reports this frame's changes to the host, and schedules a repaint for when a debounced
    /// gesture or the message expires.
    pub fn end_frame(&self, ctx: &egui::Context) {
        self.params.host_link().notify_host();
        let gesture_deadlines = self.gestures.iter().filter_map(|gesture| match gesture {
            Gesture::Debounced { deadline, .. } => Some(*deadline),
            _ => None,
        });
        for deadline in
            gesture_deadlines.chain(self.message.as_ref().map(|message| message.deadline))
        {
            ctx.request_repaint_after(Duration::from_secs_f64((deadline - self.now).max(0.0)));
        }
    }
}

impl Drop for Controls {
    /// A gesture left open would keep the host's automation lane in touch mode.
    fn drop(&mut self) {
        self.end_all_gestures();
    }
}
