//! The editor fixture, with simulated user input and audio.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Event, Modifiers, PointerButton, Pos2, Ui, Vec2, ViewportCommand};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use nice_plug::context::gui::GuiContext;
use quell_dsp::{Engine, LearnStatus, NoiseSource, Param, Profile};
use quell_plugin::editor::{EditorSession, Panel, install_theme};
use quell_plugin::monitor::Monitor;

use crate::host::{GestureCall, MockHost};

pub const SAMPLE_RATE: f32 = 48_000.0;

pub struct EditorFixture {
    pub ui: Harness<'static, Panel>,
    pub host: Arc<MockHost>,
    pub monitor: Arc<Monitor>,
    session: EditorSession,
    temp_directory: tempfile::TempDir,
}

/// A white-noise profile with power spectral density `density`.
pub fn create_flat_profile(density: f32) -> Option<Profile> {
    Some(Profile::new(31.25, 1, vec![density; 769]).unwrap())
}

/// Runs one frame, as a host that accepts every resize request.
fn show_panel(ui: &mut Ui, panel: &mut Panel) {
    panel.show(ui);
    if let Some(size) = panel.take_size_request() {
        ui.send_viewport_cmd(ViewportCommand::InnerSize(size / ui.ctx().zoom_factor()));
    }
}

impl EditorFixture {
    pub fn open() -> Self {
        Self::open_with(|_| {})
    }

    /// Opens the editor after `set_up` has loaded the host's state.
    pub fn open_with(set_up: impl FnOnce(&MockHost)) -> Self {
        let host = Arc::<MockHost>::default();
        set_up(&host);
        Self::open_in_session(host, EditorSession::default())
    }

    /// Closes the editor, calls `while_closed`, and reopens it in the same session.
    pub fn reopen(self, while_closed: impl FnOnce(&MockHost)) -> Self {
        drop(self.ui);
        while_closed(&self.host);
        Self::open_in_session(self.host, self.session)
    }

    fn open_in_session(host: Arc<MockHost>, session: EditorSession) -> Self {
        let (monitor, temp_directory) = (Arc::<Monitor>::default(), tempfile::tempdir().unwrap());
        let panel = Panel::new(
            host.params.clone(),
            monitor.clone(),
            GuiContext::new(host.clone()),
            session.clone(),
            Some(temp_directory.path().join("presets")),
        );
        let ui = Harness::builder()
            .with_size(host.params.view.get().size())
            .with_step_dt(1.0 / 60.0)
            .with_context_setup(install_theme)
            .build_ui_state(show_panel, panel);
        Self {
            ui,
            host,
            monitor,
            session,
            temp_directory,
        }
    }

    pub fn preset_directory(&self) -> PathBuf {
        self.temp_directory.path().join("presets")
    }

    pub fn value(&self, param: Param) -> f32 {
        self.host.params.value(param)
    }

    pub fn run_for(&mut self, seconds: f32) {
        self.ui.run_steps((seconds * 60.0).ceil() as usize);
    }

    /// Advances the clock by `seconds` and runs a single frame.
    pub fn advance_time(&mut self, seconds: f64) {
        self.ui.input_mut().time = Some(self.ui.ctx.input(|input| input.time) + seconds);
        self.ui.step();
    }

    pub fn noise(&self) -> NoiseSource {
        self.host.params.settings().noise
    }

    pub fn has_text(&self, text: &str) -> bool {
        self.ui.query_all_by_label_contains(text).next().is_some()
    }

    pub fn get_centre(&self, label: &str) -> Pos2 {
        self.ui.get_by_label(label).rect().center()
    }

    pub fn click(&mut self, label: &str) {
        self.ui.get_by_label(label).click();
        self.ui.run_steps(3);
    }

    pub fn send_pointer_button(&mut self, pos: Pos2, pressed: bool) {
        self.ui.event(Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        });
        self.ui.step();
    }

    /// Presses the control `label` and moves down by `delta_y` points in four steps, without
    /// releasing. Returns the final pointer position.
    pub fn begin_drag(&mut self, label: &str, delta_y: f32) -> Pos2 {
        let start_position = self.get_centre(label);
        self.ui.hover_at(start_position);
        self.send_pointer_button(start_position, true);
        for step in [0.25, 0.5, 0.75, 1.0] {
            self.ui
                .hover_at(start_position + Vec2::new(0.0, step * delta_y));
            self.ui.step();
        }
        start_position + Vec2::new(0.0, delta_y)
    }

    pub fn drag(&mut self, label: &str, delta_y: f32) {
        let end_position = self.begin_drag(label, delta_y);
        self.send_pointer_button(end_position, false);
    }

    pub fn press_key(&mut self, key: egui::Key) {
        self.ui.key_press(key);
        self.ui.run_steps(2);
    }

    pub fn type_text(&mut self, text: &str) {
        self.ui.event(Event::Text(text.into()));
        self.ui.step();
    }

    pub fn type_value(&mut self, name: &str, text: &str) {
        self.click(&format!("{name} value"));
        self.type_text(text);
        self.press_key(egui::Key::Enter);
    }

    pub fn select_preset(&mut self, preset: &str) {
        self.click("Presets");
        self.click(preset);
    }

    pub fn save_as(&mut self, name: &str) {
        self.click("Save preset");
        self.type_text(name);
        self.press_key(egui::Key::Enter);
    }

    /// Toggles Learn on and off, simulating an engine that ends with `status` and `profile`.
    pub fn simulate_learn(&mut self, status: LearnStatus, profile: Option<Profile>) {
        self.click("Learn");
        self.advance_time(1.0);
        self.monitor.set_learn_status(status);
        *self.host.pending_profile.lock().unwrap() = profile;
        self.click("Learn");
    }

    pub fn learn_profile(&mut self, density: f32) {
        self.simulate_learn(LearnStatus::Captured, create_flat_profile(density));
    }

    /// Returns the gestures since the last call as (parameter, value count). Panics on a malformed
    /// one.
    pub fn take_gestures(&self) -> Vec<(Param, usize)> {
        let calls = std::mem::take(&mut *self.host.calls.lock().unwrap());
        let parse_gesture = |calls: &[(Param, GestureCall)]| match calls {
            &[(param, GestureCall::Begin), ref sets @ .., last]
                if last == (param, GestureCall::End)
                    && sets.iter().all(|&set| set == (param, GestureCall::Set)) =>
            {
                (param, sets.len())
            }
            _ => panic!("expected Begin, Set calls and End for one parameter, got {calls:?}"),
        };
        calls
            .split_inclusive(|(_, call)| *call == GestureCall::End)
            .map(parse_gesture)
            .collect()
    }

    /// Sends frames of white noise with a 160 Hz sawtooth in the last 10 %, without running the
    /// editor.
    pub fn play_noise_then_sawtooth(&self, seconds: f32) {
        let sample_count = (seconds * SAMPLE_RATE) as usize;
        let generate_sawtooth = |index: usize| {
            if index > sample_count * 9 / 10 {
                (index % 300) as f32 / 1000.0 - 0.15
            } else {
                0.0
            }
        };
        self.process_block(
            &mut self.create_engine(),
            &mut generate_with_noise(seconds, 0.02, generate_sawtooth),
            &[],
        );
    }

    /// Processes `audio` at the current settings, running one editor frame per block.
    pub fn play_audio(&mut self, audio: Vec<f32>) {
        self.play_with_sidechain(audio, &[]);
    }

    pub fn play_with_sidechain(&mut self, mut audio: Vec<f32>, sidechain: &[&[f32]]) {
        const BLOCK_SIZE: usize = SAMPLE_RATE as usize / 2;
        let mut engine = self.create_engine();
        for (index, block) in audio.chunks_mut(BLOCK_SIZE).enumerate() {
            let range = index * BLOCK_SIZE..index * BLOCK_SIZE + block.len();
            let sidechain: Vec<_> = sidechain
                .iter()
                .map(|channel| &channel[range.clone()])
                .collect();
            self.process_block(&mut engine, block, &sidechain);
            self.advance_time(0.5);
        }
    }

    fn create_engine(&self) -> Engine {
        Engine::new(SAMPLE_RATE, 1, &self.host.params.settings()).unwrap()
    }

    fn process_block(&self, engine: &mut Engine, audio: &mut [f32], sidechain: &[&[f32]]) {
        engine
            .process_with_reference(&mut [audio], sidechain, &mut |frame| {
                self.monitor.push_frame(frame)
            })
            .unwrap();
    }
}

/// Returns `generate_sample(index)` plus uniform white noise of peak-to-peak range `noise_range`.
pub fn generate_with_noise(
    seconds: f32,
    noise_range: f32,
    generate_sample: impl Fn(usize) -> f32,
) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..(seconds * SAMPLE_RATE) as usize)
        .map(|index| noise_range * (rng.f32() - 0.5) + generate_sample(index))
        .collect()
}
