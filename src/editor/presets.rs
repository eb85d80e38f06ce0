//! Factory and user presets.

use std::fs;
use std::path::{Path, PathBuf};

use egui::{OpenUrl, Rect, RichText, ScrollArea, Ui};
use quell_dsp::{NoiseSource, Param, Settings};
use quell_preset::{FACTORY_PRESETS, Preset, PresetError};

use super::controls::Controls;
use super::preset_state::{Comparison, PresetState};
use super::save_dialog::{SaveDialog, create_preset_directory};
use super::theme;
use super::widgets::{get_option_labels, show_button, show_menu, show_menu_button};

pub struct Presets {
    factory: Vec<(&'static str, Settings)>,
    directory: Option<PathBuf>,
    /// The preset files in `directory` when the menu was last opened.
    files: Vec<PathBuf>,
    dialog: Option<SaveDialog>,
}

fn matches_current_settings(settings: &Settings, controls: &Controls) -> bool {
    Preset::params().all(|param| settings.get(param) == controls.value(param))
}

/// Returns `settings` with the current Mode. Mode depends on how the track is monitored, so no
/// factory preset sets it.
fn with_current_mode(settings: Settings, controls: &Controls) -> Settings {
    let mode = controls.settings().mode;
    Settings { mode, ..settings }
}

fn get_noise_label(noise: NoiseSource) -> String {
    get_option_labels(Param::Noise).swap_remove(noise as usize)
}

fn get_file_title(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Keeps the first and last lines of `error`. A syntax error has a source excerpt between its
/// position and its reason, which does not fit in the banner.
fn summarise_error(error: &PresetError) -> String {
    let text = error.to_string();
    let mut lines = text.lines();
    lines
        .next()
        .into_iter()
        .chain(lines.last())
        .collect::<Vec<_>>()
        .join(": ")
}

impl Presets {
    pub fn new(directory: Option<PathBuf>) -> Self {
        let default = ("Default", Settings::default());
        let factory = FACTORY_PRESETS
            .iter()
            .filter_map(|entry| Some((entry.title, Preset::load_factory(entry.name)?.settings)));
        Self {
            factory: std::iter::once(default).chain(factory).collect(),
            directory,
            files: Vec::new(),
            dialog: None,
        }
    }

    fn find_matching_factory(&self, controls: &Controls) -> Option<&(&'static str, Settings)> {
        self.factory.iter().find(|&&(_, settings)| {
            matches_current_settings(&with_current_mode(settings, controls), controls)
        })
    }

    /// The state for an instance whose editor opens for the first time.
    pub fn create_initial_state(&self, controls: &Controls) -> PresetState {
        let factory = self.find_matching_factory(controls);
        PresetState {
            last_preset: None,
            factory_noise: Some(factory.map_or(NoiseSource::Auto, |(_, preset)| preset.noise)),
            comparison: Comparison::default(),
        }
    }

    pub fn show_preset_menu(
        &mut self,
        ui: &Ui,
        rect: Rect,
        controls: &mut Controls,
        preset_state: &mut PresetState,
    ) {
        let noise = controls.settings().noise;
        preset_state
            .factory_noise
            .take_if(|factory| *factory != noise);
        let title = self.get_title(controls, preset_state);
        let button = show_menu_button(ui, rect, "Presets", &title).on_hover_text(title);
        if button.clicked() {
            self.scan_directory();
        }
        let max_height = ui.ctx().content_rect().bottom() - rect.bottom() - 30.0;
        show_menu(&button, |ui| {
            ui.set_max_height(max_height);
            ScrollArea::vertical().show(ui, |ui| self.show_menu_items(ui, controls, preset_state));
        });
    }

    pub fn show_save_button(
        &mut self,
        ui: &Ui,
        rect: Rect,
        controls: &Controls,
        preset_state: &mut PresetState,
    ) {
        if show_button(ui, rect, "Save preset", "Save", false).clicked() {
            let with_profile = controls.settings().noise == NoiseSource::Profile;
            self.dialog = Some(SaveDialog::new(with_profile));
        }
        self.dialog
            .take_if(|dialog| dialog.show(ui, self.directory.as_deref(), controls, preset_state));
    }

    fn get_title(&self, controls: &Controls, preset_state: &PresetState) -> String {
        match (
            &preset_state.last_preset,
            self.find_matching_factory(controls),
        ) {
            (Some((name, settings)), _) if matches_current_settings(settings, controls) => {
                name.clone()
            }
            (_, Some((title, _))) => (*title).to_owned(),
            (Some((name, _)), None) => format!("{name} (edited)"),
            (None, None) => "Custom".to_owned(),
        }
    }

    fn scan_directory(&mut self) {
        let entries = self
            .directory
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        let is_preset = |path: &PathBuf| {
            path.extension()
                .is_some_and(|e| e.eq_ignore_ascii_case("toml"))
        };
        self.files = entries
            .map(|entry| entry.path())
            .filter(is_preset)
            .collect();
        self.files
            .sort_by_cached_key(|path| get_file_title(path).to_lowercase());
    }

    fn show_menu_items(
        &self,
        ui: &mut Ui,
        controls: &mut Controls,
        preset_state: &mut PresetState,
    ) {
        for &(title, settings) in &self.factory {
            if ui.button(title).clicked() {
                load_factory_preset(controls, preset_state, title, settings);
            }
        }
        ui.separator();
        for path in &self.files {
            let title = get_file_title(path);
            if ui.button(&title).clicked() {
                match Preset::load(path) {
                    Ok(preset) => load_user_preset(controls, preset_state, &title, preset),
                    Err(error) => controls.show_error(format!(
                        "“{title}” was not loaded: {}",
                        summarise_error(&error)
                    )),
                }
            }
        }
        if ui
            .button(RichText::new("Open the preset folder").color(theme::LABEL))
            .clicked()
        {
            match create_preset_directory(self.directory.as_deref()) {
                Ok(directory) => ui.ctx().open_url(OpenUrl::same_tab(directory.display())),
                Err(error) => controls.show_error(error),
            }
        }
    }
}

fn apply_preset(
    controls: &mut Controls,
    preset_state: &mut PresetState,
    title: &str,
    settings: Settings,
) {
    controls.set_all(&settings, format!("the preset “{title}”"));
    preset_state.last_preset = Some((title.to_owned(), settings));
}

/// A factory preset sets Noise only until the user has chosen it.
fn load_factory_preset(
    controls: &mut Controls,
    preset_state: &mut PresetState,
    title: &str,
    settings: Settings,
) {
    let noise = match &mut preset_state.factory_noise {
        Some(noise) => {
            *noise = settings.noise;
            settings.noise
        }
        None => controls.settings().noise,
    };
    let loaded = with_current_mode(Settings { noise, ..settings }, controls);
    apply_preset(controls, preset_state, title, loaded);
    // Profile can substitute for Auto, but neither is interchangeable with Voice.
    if (noise == NoiseSource::Voice) != (settings.noise == NoiseSource::Voice) {
        controls.show_info(format!(
            "Noise stays on {}, as you chose. “{title}” was made for {}.",
            get_noise_label(noise),
            get_noise_label(settings.noise)
        ));
    }
}

/// Loads a user preset, including Noise and Mode. A preset without a profile keeps the project's.
fn load_user_preset(
    controls: &mut Controls,
    preset_state: &mut PresetState,
    title: &str,
    preset: Preset,
) {
    let (previous_settings, profile) = (controls.settings(), controls.params.profile.get());
    let replaces_profile =
        profile.is_some() && preset.profile.is_some() && profile != preset.profile;
    if preset.profile.is_some() {
        controls.params.set_profile_by_user(preset.profile);
    }
    apply_preset(controls, preset_state, title, preset.settings);
    if replaces_profile {
        controls.show_info(format!(
            "“{title}” has its own profile. Undo brings yours back."
        ));
    } else if previous_settings.mode != preset.settings.mode {
        let mode = get_option_labels(Param::Mode).swap_remove(preset.settings.mode as usize);
        controls.show_info(format!("Mode is now {mode}, as you saved it in “{title}”."));
    } else if previous_settings.noise != NoiseSource::Auto
        && previous_settings.noise != preset.settings.noise
    {
        let noise = get_noise_label(preset.settings.noise);
        controls.show_info(format!(
            "Noise is now {noise}, as you saved it in “{title}”."
        ));
    }
    preset_state
        .factory_noise
        .take_if(|_| preset.settings.noise != NoiseSource::Auto);
}
