//! Undo and redo.

use egui::Key;
use egui_kittest::kittest::{NodeT, Queryable};
use quell_dsp::{NoiseSource, Param, Profile, Settings};

use crate::fixture::{EditorFixture, create_flat_profile};

fn get_state(editor: &EditorFixture) -> (Settings, Option<Profile>) {
    let params = &editor.host.params;
    (params.settings(), params.profile.get())
}

fn is_enabled(editor: &EditorFixture, label: &str) -> bool {
    !editor.ui.get_by_label(label).accesskit_node().is_disabled()
}

#[test]
fn each_user_action_is_one_undo_step_and_one_redo_step() {
    let actions: [fn(&mut EditorFixture); 8] = [
        |editor| editor.drag("Reduction", -80.0),
        |editor| editor.type_value("Gate", "9"),
        |editor| editor.learn_profile(1e-9),
        |editor| {
            editor.save_as("Mine");
            editor.select_preset("Instrument");
        },
        |editor| editor.click("Mode: Live"),
        |editor| editor.learn_profile(2e-9),
        |editor| editor.drag("Lookahead", -40.0),
        |editor| editor.select_preset("Mine"),
    ];
    let mut editor = EditorFixture::open();
    let mut states = vec![get_state(&editor)];
    for action in actions {
        action(&mut editor);
        assert_ne!(Some(&get_state(&editor)), states.last());
        states.push(get_state(&editor));
    }
    for expected in states.iter().rev().skip(1) {
        editor.click("Undo");
        assert_eq!(&get_state(&editor), expected);
    }
    assert!(!is_enabled(&editor, "Undo"));
    for expected in &states[1..] {
        editor.click("Redo");
        assert_eq!(&get_state(&editor), expected);
    }
    assert!(!is_enabled(&editor, "Redo"));
}

#[test]
fn undo_sends_a_gesture_and_excludes_automation_listen_and_bypass() {
    let mut editor = EditorFixture::open();
    editor.drag("Reduction", -80.0);
    editor.host.automate(Param::Mix, 50.0);
    editor.click("Bypass");
    editor.click("Listen: Removed");
    editor.take_gestures();
    editor.click("Undo");
    assert_eq!(editor.take_gestures(), [(Param::Reduction, 1)]);
    assert_eq!(editor.value(Param::Reduction), 20.0);
    assert!(!is_enabled(&editor, "Undo"));
}

#[test]
fn new_edit_clears_the_redo_stack() {
    let mut editor = EditorFixture::open();
    editor.click("Link: Off");
    editor.click("Undo");
    assert!(is_enabled(&editor, "Redo"));
    editor.click("Mode: Live");
    assert!(!is_enabled(&editor, "Redo"));
}

#[test]
fn undo_reverts_a_keyboard_gesture_that_is_still_open() {
    let mut editor = EditorFixture::open();
    editor.click("Link: Off");
    editor.ui.get_by_label("Reduction").focus();
    editor.ui.run_steps(2);
    editor.press_key(Key::ArrowUp);
    editor.press_key(Key::ArrowUp);
    editor.click("Undo");
    assert_eq!(editor.value(Param::Reduction), 20.0);
    assert_eq!(editor.value(Param::Link), 0.0);
}

#[test]
fn profile_update_one_block_after_learn_merges_into_the_same_step() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    editor.host.params.profile.set(create_flat_profile(1.1e-9));
    editor.ui.step();
    editor.click("Undo");
    assert_eq!(get_state(&editor), (Settings::default(), None));
    editor.click("Redo");
    assert_eq!(get_state(&editor).1, create_flat_profile(1.1e-9));
}

#[test]
fn undo_restores_a_profile_replaced_while_the_editor_was_closed() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    let mut editor = editor.reopen(|host| host.params.profile.set(create_flat_profile(2e-9)));
    editor.click("Undo");
    assert_eq!(get_state(&editor).1, create_flat_profile(1e-9));
}

#[test]
fn undo_restores_a_profile_replaced_by_a_preset() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    editor.save_as("Kitchen");
    editor.learn_profile(2e-9);
    editor.select_preset("Kitchen");
    assert!(editor.has_text("Undo brings yours back"));
    editor.click("Undo");
    assert_eq!(get_state(&editor).1, create_flat_profile(2e-9));
    assert_eq!(editor.noise(), NoiseSource::Profile);
}

#[test]
fn undo_is_disabled_during_learn() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    editor.click("Learn");
    assert!(!is_enabled(&editor, "Undo"));
    editor.click("Learn");
    assert!(is_enabled(&editor, "Undo"));
}

#[test]
fn undo_restores_the_ab_settings_overwritten_by_a_copy() {
    let mut editor = EditorFixture::open();
    editor.click("Compare: B");
    editor.drag("Reduction", -80.0);
    editor.click("Copy to the other side");
    editor.click("Undo");
    editor.click("Compare: A");
    assert_eq!(editor.value(Param::Reduction), 20.0);
    editor.click("Undo");
    assert_eq!(editor.value(Param::Reduction), 40.0);
    editor.click("Compare: A");
    assert_eq!(editor.value(Param::Reduction), 20.0);
}
