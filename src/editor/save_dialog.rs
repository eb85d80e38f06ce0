//! The dialog that saves the current settings as a user preset.

use std::fs;
use std::path::Path;

use egui::{Id, Key, Modal, RichText, TextEdit, Ui};
use quell_preset::Preset;

use super::controls::Controls;
use super::preset_state::PresetState;
use super::theme::{self, bold_font};

pub fn create_preset_directory(directory: Option<&Path>) -> Result<&Path, String> {
    let directory = directory.ok_or("Cannot find this user's configuration directory.")?;
    fs::create_dir_all(directory).map_err(|error| {
        format!(
            "Cannot create the preset directory {}: {error}",
            directory.display()
        )
    })?;
    Ok(directory)
}

#[derive(Default)]
pub struct SaveDialog {
    name: String,
    with_profile: bool,
    /// True once the user has been warned that the file exists.
    is_confirming_overwrite: bool,
    error: Option<String>,
}

enum DialogAction {
    Save,
    Cancel,
}

impl SaveDialog {
    pub fn new(with_profile: bool) -> Self {
        Self {
            with_profile,
            ..Self::default()
        }
    }

    /// Returns true when the dialog should close.
    pub fn show(
        &mut self,
        ui: &Ui,
        directory: Option<&Path>,
        controls: &Controls,
        preset_state: &mut PresetState,
    ) -> bool {
        let frame = egui::Frame::popup(ui.style()).inner_margin(16);
        let modal = Modal::new(Id::unique("save preset"))
            .frame(frame)
            .show(ui.ctx(), |ui| {
                self.show_form(ui, controls.params.profile.has_profile())
            });
        match modal.inner {
            Some(DialogAction::Save) => {
                self.error = self.save(directory, controls, preset_state).err();
                self.error.is_none()
            }
            Some(DialogAction::Cancel) => true,
            None => modal.should_close(),
        }
    }

    fn save(
        &mut self,
        directory: Option<&Path>,
        controls: &Controls,
        preset_state: &mut PresetState,
    ) -> Result<(), String> {
        // The name becomes a file name, which must be valid on every platform.
        const RESERVED_CHARACTERS: &str = r#"/\:*?"<>|"#;
        let name = self.name.trim();
        if name.is_empty() {
            return Err("Give the preset a name.".into());
        }
        if name.starts_with('.')
            || name
                .chars()
                .any(|c| c.is_control() || RESERVED_CHARACTERS.contains(c))
        {
            return Err(format!(
                "A name cannot start with a dot or contain any of {RESERVED_CHARACTERS}"
            ));
        }
        let path = create_preset_directory(directory)?.join(format!("{name}.toml"));
        if path.exists() && !std::mem::replace(&mut self.is_confirming_overwrite, true) {
            return Err(format!("“{name}” already exists."));
        }
        let settings = controls.settings();
        let profile = controls.params.profile.get().filter(|_| self.with_profile);
        Preset { settings, profile }
            .save(&path)
            .map_err(|error| format!("Not saved: {error}"))?;
        preset_state.last_preset = Some((name.to_owned(), settings));
        Ok(())
    }

    fn show_form(&mut self, ui: &mut Ui, has_profile: bool) -> Option<DialogAction> {
        ui.set_width(280.0);
        ui.spacing_mut().item_spacing.y = 10.0;
        ui.label(
            RichText::new("Save a preset")
                .font(bold_font(14.0))
                .color(theme::TEXT),
        );
        let field = TextEdit::singleline(&mut self.name)
            .hint_text("Name")
            .char_limit(60)
            .margin(6);
        let field = ui
            .add(field.desired_width(f32::INFINITY))
            .accessible_name("Preset name");
        if field.changed() {
            (self.is_confirming_overwrite, self.error) = (false, None);
        }
        // Enter never overwrites a file: that requires the Replace button.
        let is_submitted = field.lost_focus()
            && !self.is_confirming_overwrite
            && ui.input(|input| input.key_pressed(Key::Enter));
        if ui.memory(|memory| memory.focused().is_none()) {
            field.request_focus();
        }
        self.with_profile &= has_profile;
        ui.add_enabled(
            has_profile,
            egui::Checkbox::new(&mut self.with_profile, "Include the noise profile"),
        );
        if let Some(error) = &self.error {
            ui.colored_label(theme::WARNING, error);
        }
        let buttons = ui.horizontal(|ui| {
            let text = RichText::new(if self.is_confirming_overwrite {
                "Replace"
            } else {
                "Save"
            })
            .color(theme::BACKGROUND);
            let is_save_clicked = ui
                .add(egui::Button::new(text).fill(theme::ACCENT))
                .clicked()
                || is_submitted;
            let is_cancel_clicked = ui.button("Cancel").clicked();
            is_save_clicked
                .then_some(DialogAction::Save)
                .or(is_cancel_clicked.then_some(DialogAction::Cancel))
        });
        buttons.inner
    }
}
