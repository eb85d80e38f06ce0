//! Pointer and keyboard input, and the automation gestures that it produces.

use egui::{Event, Key, Modifiers, MouseWheelUnit, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use nice_plug_egui::KeyCapture;
use quell_dsp::{Kind, Param};
use quell_plugin::editor::get_key_capture;

use crate::fixture::EditorFixture;
use crate::host::GestureCall;

fn get_displayed_value(editor: &EditorFixture, label: &str) -> f64 {
    editor
        .ui
        .get_by_label(label)
        .accesskit_node()
        .numeric_value()
        .unwrap()
}

#[test]
fn dragging_a_numeric_control_sends_one_gesture_for_its_parameter() {
    let mut editor = EditorFixture::open();
    for param in Param::ALL {
        let Kind::Number { min, max, .. } = param.spec().kind else {
            continue;
        };
        let midpoint = (min + max) / 2.0;
        editor.host.automate(param, midpoint);
        editor.ui.step();
        editor.drag(param.spec().name, -40.0);
        assert!(
            matches!(editor.take_gestures()[..], [(edited_param, 1..)] if edited_param == param),
            "{param:?}"
        );
        // As on an equaliser, dragging a band handle up reduces the attenuation.
        let is_band = matches!(
            param,
            Param::Low | Param::LowMid | Param::HighMid | Param::High
        );
        assert_eq!(
            (editor.value(param) - midpoint).signum(),
            if is_band { -1.0 } else { 1.0 },
            "{param:?}"
        );
        assert_ne!(editor.value(param), midpoint);
        let host_param = editor.host.params.host_param(param);
        let sent_value = editor.host.sent_values.lock().unwrap()[&host_param.as_ptr()];
        assert_eq!(
            sent_value,
            host_param.normalise(editor.value(param)),
            "{param:?}"
        );
    }
}

#[test]
fn clicking_a_switch_or_option_sends_one_gesture() {
    let mut editor = EditorFixture::open();
    for (label, param, text) in [
        ("Noise: Voice", Param::Noise, "voice"),
        ("Listen: Removed", Param::Listen, "removed"),
        ("Mode: Live", Param::Mode, "live"),
        ("Link: Off", Param::Link, "off"),
        ("Bypass", Param::Bypass, "on"),
        ("Learn", Param::Learn, "on"),
        ("Cube root", Param::Rule, "cube-root"),
    ] {
        if param == Param::Rule {
            editor.click("Rule");
        }
        editor.click(label);
        assert_eq!(editor.take_gestures(), [(param, 1)]);
        assert_eq!(param.format(editor.value(param)), text);
    }
}

#[test]
fn two_second_press_registers_as_a_click() {
    let mut editor = EditorFixture::open();
    let bypass = editor.get_centre("Bypass");
    editor.ui.hover_at(bypass);
    editor.send_pointer_button(bypass, true);
    editor.advance_time(2.0);
    editor.send_pointer_button(bypass, false);
    assert_eq!(editor.take_gestures(), [(Param::Bypass, 1)]);
}

#[test]
fn shift_makes_a_drag_ten_times_finer() {
    for (modifiers, expected) in [(Modifiers::NONE, 40.0), (Modifiers::SHIFT, 22.0)] {
        let mut editor = EditorFixture::open();
        editor.ui.event(Event::ModifiersChanged(modifiers));
        editor.drag("Reduction", -80.0);
        assert_eq!(editor.value(Param::Reduction), expected);
    }
}

#[test]
fn the_threshold_line_and_the_band_handles_stay_under_the_pointer() {
    for (label, param) in [
        ("Threshold line", Param::Threshold),
        ("High Mid", Param::HighMid),
    ] {
        let mut editor = EditorFixture::open();
        let end = editor.begin_drag(label, -26.0);
        editor.send_pointer_button(end, false);
        assert!((editor.get_centre(label).y - end.y).abs() < 1.0, "{label}");
        assert!(
            matches!(editor.take_gestures()[..], [(edited_param, 1..)] if edited_param == param)
        );
    }
}

#[test]
fn consecutive_wheel_ticks_merge_into_one_gesture() {
    let mut editor = EditorFixture::open();
    editor.ui.hover_at(editor.get_centre("Reduction"));
    for modifiers in [
        Modifiers::NONE,
        Modifiers::NONE,
        Modifiers::NONE,
        Modifiers::SHIFT,
    ] {
        let (phase, source) = (egui::TouchPhase::Move, egui::MouseWheelSource::Unknown);
        editor.ui.event(Event::MouseWheel {
            unit: MouseWheelUnit::Line,
            delta: vec2(0.0, 1.0),
            modifiers,
            phase,
            source,
        });
        editor.run_for(0.1);
    }
    editor.run_for(0.5);
    assert_eq!(editor.take_gestures(), [(Param::Reduction, 4)]);
    assert_eq!(editor.value(Param::Reduction), 23.1);
}

#[test]
fn double_click_resets_to_the_default() {
    let mut editor = EditorFixture::open();
    editor.host.automate(Param::Alpha, 0.5);
    let knob = editor.get_centre("Alpha");
    editor.ui.hover_at(knob);
    for pressed in [true, false, true, false] {
        editor.send_pointer_button(knob, pressed);
    }
    assert_eq!(editor.take_gestures(), [(Param::Alpha, 1)]);
    assert_eq!(editor.value(Param::Alpha), Param::Alpha.spec().default);
}

#[test]
fn text_entry_accepts_units_signs_and_decimal_commas() {
    for (param, text, expected) in [
        (Param::Reduction, "12", 12.0),
        (Param::Reduction, "-12", 12.0),
        (Param::Gate, "12 dB", 12.0),
        (Param::Gate, "−12 dB", 12.0),
        (Param::Bias, "-3", -3.0),
        (Param::Alpha, "0,9", 0.9),
        (Param::Low, "150%", 150.0),
    ] {
        let mut editor = EditorFixture::open();
        editor.type_value(param.spec().name, text);
        assert_eq!(editor.take_gestures(), [(param, 1)]);
        assert_eq!(editor.value(param), expected);
    }
}

#[test]
fn invalid_or_cancelled_text_entry_sends_no_gesture() {
    let mut editor = EditorFixture::open();
    for (text, key, expects_error) in [
        ("30", Key::Escape, false),
        ("loud", Key::Enter, true),
        ("600", Key::Enter, true),
        ("-600", Key::Enter, true),
    ] {
        editor.click("Reduction value");
        editor.type_text(text);
        editor.press_key(key);
        assert_eq!(editor.has_text("Reduction takes 0 to 60 dB"), expects_error);
        assert_eq!(editor.take_gestures(), []);
    }
    editor.click("Dismiss");
    assert!(!editor.has_text("Reduction takes"));
}

#[test]
fn error_message_clears_on_the_next_edit_or_after_a_timeout() {
    let make_edit = |editor: &mut EditorFixture| editor.drag("Mix", 40.0);
    let wait_for_timeout = |editor: &mut EditorFixture| editor.advance_time(11.0);
    for clear_message in [make_edit, wait_for_timeout] {
        let mut editor = EditorFixture::open();
        editor.type_value("Mix", "-5");
        editor.advance_time(5.0);
        assert!(editor.has_text("Mix takes 0 to 100 %"));
        clear_message(&mut editor);
        editor.ui.step();
        assert!(!editor.has_text("Mix takes"));
    }
}

#[test]
fn keyboard_focuses_and_adjusts_controls() {
    let mut editor = EditorFixture::open();
    editor.ui.get_by_label("Alpha").focus();
    editor.ui.run_steps(2);
    editor.press_key(Key::Tab);
    assert!(editor.ui.get_by_label("Polish").is_focused());
    for key in [Key::End, Key::ArrowDown, Key::ArrowLeft] {
        editor.press_key(key);
    }
    editor.run_for(0.5);
    assert_eq!(
        editor.take_gestures(),
        [(Param::Polish, 1), (Param::Polish, 2)]
    );
    assert_eq!(editor.value(Param::Polish), 96.0);

    editor.press_key(Key::Enter);
    editor.type_text("7");
    editor.press_key(Key::Enter);
    assert_eq!(editor.value(Param::Polish), 7.0);
    assert!(editor.ui.get_by_label("Polish").is_focused());
}

#[test]
fn space_is_captured_only_during_text_entry() {
    let is_captured = |editor: &EditorFixture, name: &str| match get_key_capture(&editor.ui.ctx) {
        KeyCapture::CaptureAll => true,
        KeyCapture::IgnoreAll => false,
        KeyCapture::CaptureKeys(keys) => keys.contains(&name.parse().unwrap()),
        KeyCapture::IgnoreKeys(keys) => !keys.contains(&name.parse().unwrap()),
    };
    let mut editor = EditorFixture::open();
    assert!(!is_captured(&editor, " ") && !is_captured(&editor, "ArrowUp"));

    editor.ui.get_by_label("Bypass").focus();
    editor.ui.run_steps(2);
    assert!(
        !is_captured(&editor, " ") && !is_captured(&editor, "r") && is_captured(&editor, "ArrowUp")
    );
    editor.press_key(Key::Space);
    assert_eq!(editor.take_gestures(), []);

    editor.click("Reduction value");
    assert!(is_captured(&editor, " ") && is_captured(&editor, "r"));
}

#[test]
fn control_displays_automation_except_during_a_drag() {
    let mut editor = EditorFixture::open();
    let end = editor.begin_drag("Reduction", -80.0);
    editor.host.automate(Param::Reduction, 5.0);
    editor.run_for(0.1);
    assert_eq!(get_displayed_value(&editor, "Reduction"), 40.0);
    editor.send_pointer_button(end, false);
    editor.take_gestures();

    editor.host.automate(Param::Reduction, 7.0);
    editor.ui.step();
    assert_eq!(get_displayed_value(&editor, "Reduction"), 7.0);
    assert_eq!(editor.take_gestures(), []);
}

#[test]
fn a_drag_of_lookahead_or_clicks_changes_the_latency_once() {
    let mut editor = EditorFixture::open();
    for (param, value) in [(Param::Lookahead, 100.0), (Param::Clicks, 40.0)] {
        editor.drag(param.spec().name, -96.0);
        assert_eq!(editor.take_gestures(), [(param, 1)]);
        assert_eq!(editor.value(param), value);
    }
}

#[test]
fn closing_the_editor_ends_a_gesture() {
    let mut editor = EditorFixture::open();
    editor.begin_drag("Mix", 40.0);
    let host = editor.host.clone();
    drop(editor);
    assert_eq!(
        host.calls.lock().unwrap().last(),
        Some(&(Param::Mix, GestureCall::End))
    );
}
