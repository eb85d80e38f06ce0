//! Factory presets, user presets and A/B comparison.

use std::fs;

use egui::Key;
use quell_adaptor::PluginModel;
use quell_dsp::{Mode, NoiseSource, Param, Settings};
use quell_preset::{FACTORY_PRESETS, Preset};

use crate::fixture::{EditorFixture, create_flat_profile};

#[test]
fn each_factory_preset_sets_its_values_through_gestures() {
    let mut editor = EditorFixture::open();
    editor.host.automate(Param::Bypass, 1.0);
    for factory in FACTORY_PRESETS {
        editor.host.automate(Param::Reduction, 59.0);
        editor.select_preset(factory.title);
        let expected = Settings {
            bypass: true,
            ..Preset::load_factory(factory.name).unwrap().settings
        };
        assert_eq!(editor.host.params.settings(), expected);
        assert!(editor.take_gestures().contains(&(Param::Reduction, 1)));
    }
}

#[test]
fn user_preset_restores_its_settings_and_optional_profile() {
    let profile = create_flat_profile(1e-9);
    for with_profile in [false, true] {
        let mut editor = EditorFixture::open();
        editor.host.automate(Param::Reduction, 33.0);
        editor.host.params.profile.set(profile.clone());
        editor.click("Save preset");
        editor.type_text("Kitchen, take 2.1");
        if with_profile {
            editor.click("Include the noise profile");
        }
        editor.click("Save");

        editor.select_preset("Default");
        assert_eq!(
            (
                editor.value(Param::Reduction),
                editor.host.params.profile.get()
            ),
            (20.0, profile.clone())
        );
        editor.host.params.profile.set(None);
        editor.select_preset("Kitchen, take 2.1");
        assert_eq!(editor.value(Param::Reduction), 33.0);
        assert_eq!(
            editor.host.params.profile.get(),
            profile.clone().filter(|_| with_profile)
        );
    }
}

#[test]
fn overwriting_a_preset_requires_confirmation() {
    let mut editor = EditorFixture::open();
    let path = editor.preset_directory().join("Mine.toml");
    editor.save_as("Mine");
    editor.host.automate(Param::Reduction, 33.0);
    editor.save_as("Mine");
    editor.press_key(Key::Enter);
    assert!(editor.has_text("already exists"));
    assert_eq!(Preset::load(&path).unwrap().settings.reduction, 20.0);
    editor.click("Replace");
    assert_eq!(Preset::load(&path).unwrap().settings.reduction, 33.0);
}

#[test]
fn invalid_preset_file_name_is_rejected() {
    for name in ["../up", "a/b", " ", "what?"] {
        let mut editor = EditorFixture::open();
        editor.save_as(name);
        assert!(
            editor.has_text("A name cannot") || editor.has_text("Give the preset a name"),
            "{name}"
        );
        assert_eq!(
            fs::read_dir(editor.preset_directory().parent().unwrap())
                .unwrap()
                .count(),
            0
        );
    }
}

#[test]
fn invalid_preset_file_shows_an_error_and_sends_no_gesture() {
    let mut editor = EditorFixture::open();
    fs::create_dir(editor.preset_directory()).unwrap();
    for (contents, cause) in [
        (&b"version = 1\nreduction = 5\ngate = 900"[..], "gate"),
        (
            b"version = 1\nmix = 5\nmix = 6",
            "line 3, column 1: duplicate key",
        ),
        (b"version = 99", "newer Quell"),
        (b"\xff\xfe\x00", "UTF-8"),
    ] {
        fs::write(editor.preset_directory().join("Broken.toml"), contents).unwrap();
        editor.select_preset("Broken");
        assert!(editor.has_text("“Broken” was not loaded") && editor.has_text(cause));
        assert_eq!(editor.take_gestures(), []);
    }
}

#[test]
fn a_and_b_hold_separate_settings_until_one_is_copied() {
    let mut editor = EditorFixture::open();
    editor.click("Compare: B");
    editor.drag("Reduction", -80.0);
    for (label, reduction) in [
        ("Compare: A", 20.0),
        ("Compare: B", 40.0),
        ("Copy to the other side", 40.0),
        ("Compare: A", 40.0),
    ] {
        editor.click(label);
        assert_eq!(editor.value(Param::Reduction), reduction, "after {label}");
    }
}

#[test]
fn factory_presets_keep_a_learned_profile_active() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    for factory in FACTORY_PRESETS {
        editor.select_preset(factory.title);
        let expected = Settings {
            noise: NoiseSource::Profile,
            ..Preset::load_factory(factory.name).unwrap().settings
        };
        assert_eq!(editor.host.params.settings(), expected);
        assert_eq!(editor.host.params.profile.get(), create_flat_profile(1e-9));
    }
}

#[test]
fn factory_preset_for_auto_keeps_user_selected_voice_and_shows_a_message() {
    let mut editor = EditorFixture::open();
    editor.click("Noise: Voice");
    editor.select_preset("Tape hiss");
    assert_eq!(editor.noise(), NoiseSource::Voice);
    assert!(editor.has_text("Noise stays on Voice, as you chose. “Tape hiss” was made for Auto."));
}

#[test]
fn factory_preset_keeps_the_noise_source_loaded_from_the_project() {
    let mut editor = EditorFixture::open_with(|host| host.automate(Param::Noise, 1.0));
    editor.select_preset("Tape hiss");
    assert_eq!(editor.noise(), NoiseSource::Profile);
}

#[test]
fn user_preset_sets_the_noise_source_and_reports_the_change() {
    let mut editor = EditorFixture::open();
    editor.save_as("Mine");
    editor.learn_profile(1e-9);
    editor.select_preset("Mine");
    assert_eq!(editor.noise(), NoiseSource::Auto);
    assert!(editor.has_text("Noise is now Auto, as you saved it in “Mine”."));
    assert_eq!(editor.host.params.profile.get(), create_flat_profile(1e-9));
}

#[test]
fn factory_presets_keep_mode_and_user_presets_report_a_mode_change() {
    let mut editor = EditorFixture::open();
    editor.save_as("Mine");
    editor.click("Mode: Live");
    for title in FACTORY_PRESETS
        .iter()
        .map(|factory| factory.title)
        .chain(["Default"])
    {
        editor.select_preset(title);
        assert_eq!(editor.host.params.settings().mode, Mode::Live, "{title}");
    }
    editor.select_preset("Mine");
    assert_eq!(editor.host.params.settings().mode, Mode::Studio);
    assert!(editor.has_text("Mode is now Studio"));
}

#[test]
fn a_profile_from_a_preset_or_from_undo_marks_the_project_dirty() {
    let mut editor =
        EditorFixture::open_with(|host| host.params.profile.set(create_flat_profile(1e-9)));
    editor.click("Save preset");
    editor.type_text("Kitchen");
    editor.click("Include the noise profile");
    editor.click("Save");
    editor.host.params.profile.set(create_flat_profile(1e-8));
    editor.advance_time(1.0);
    assert!(!editor.host.params.host_link().take_dirty());
    editor.select_preset("Kitchen");
    assert!(editor.host.params.host_link().take_dirty());
    for label in ["Undo", "Redo", "Compact"] {
        editor.click(label);
        assert!(editor.host.params.host_link().take_dirty(), "{label}");
    }
}
