//! The full and compact views, zoom, and layout without clipping or overlap.

use egui::epaint::ClippedShape;
use egui::{Rect, Role, Shape, Vec2, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use quell_adaptor::PluginModel;
use quell_dsp::{LearnStatus, Param};
use quell_plugin::params::QuellParams;
use quell_plugin::view::View;

use crate::control_status::generate_hum_sample;
use crate::fixture::{EditorFixture, generate_with_noise};

fn get_window_size(editor: &EditorFixture) -> Vec2 {
    editor.ui.ctx.content_rect().size()
}

#[test]
fn view_toggle_switches_layout_and_restores_the_full_view_size() {
    let mut editor =
        EditorFixture::open_with(|host| host.params.view.update(|view| view.width = 1200.0));
    let has_label = |editor: &EditorFixture, label: &str| editor.ui.query_by_label(label).is_some();
    let full_view_labels = ["Alpha", "Threshold", "Rule", "Bleed Source: Channels"];
    assert!(
        full_view_labels
            .iter()
            .all(|label| has_label(&editor, label))
    );

    editor.click("Compact");
    assert_eq!(get_window_size(&editor), vec2(600.0, 380.0));
    assert!(
        !full_view_labels
            .iter()
            .any(|label| has_label(&editor, label))
    );
    let main_labels = ["Reduction", "Hum", "Clicks", "Reverb", "Bleed"].into_iter();
    let other_labels = [
        "Mode: Live",
        "Noise: Voice",
        "Learn",
        "Listen: Removed",
        "In: – dB",
        "Undo",
    ];
    for label in main_labels.chain(other_labels) {
        assert!(has_label(&editor, label), "{label}");
    }

    editor.click("Full view");
    assert_eq!(get_window_size(&editor), vec2(1200.0, 700.0));
    assert_eq!(editor.take_gestures(), []);
}

#[test]
fn saved_state_restores_the_view_and_zoom() {
    let mut editor = EditorFixture::open();
    editor.click("Compact");
    editor.click("Zoom");
    editor.click("75 %");
    assert_eq!(editor.ui.ctx.zoom_factor(), 0.75);

    let reopened = QuellParams::default();
    reopened.deserialize_fields(&editor.host.params.serialize_fields());
    let expected = View {
        compact: true,
        zoom: 0.75,
        ..View::DEFAULT
    };
    assert_eq!(reopened.view.get(), expected);
}

fn assert_contained_and_disjoint(window: Rect, items: &[(String, Rect)]) {
    for (index, (name, rect)) in items.iter().enumerate() {
        assert!(window.contains_rect(*rect), "{name} is outside the window");
        for (other, other_rect) in &items[..index] {
            assert!(!rect.intersects(*other_rect), "{name} overlaps {other}");
        }
    }
}

fn assert_no_clipping_or_overlap(editor: &EditorFixture) {
    let window = editor.ui.ctx.content_rect();
    let is_control = |role| matches!(role, Role::Button | Role::Slider | Role::RadioButton);
    let controls: Vec<_> = editor
        .ui
        .query_all_by(|node| is_control(node.role()))
        .map(|node| {
            (
                node.accesskit_node().label().unwrap(),
                node.rect().shrink(1.25),
            )
        })
        .collect();
    assert!(controls.len() > 12);
    assert_contained_and_disjoint(window, &controls);

    let get_text_bounds = |ClippedShape {
                               clip_rect, shape, ..
                           }: &ClippedShape| match shape {
        Shape::Text(text) if !text.galley.text().is_empty() => {
            let (content, bounds) = (text.galley.text(), text.visual_bounding_rect().shrink(0.5));
            assert!(
                clip_rect.contains_rect(bounds) && !text.galley.elided,
                "{content} is clipped or elided"
            );
            Some((content.to_owned(), bounds))
        }
        _ => None,
    };
    let texts: Vec<_> = editor
        .ui
        .output()
        .shapes
        .iter()
        .filter_map(get_text_bounds)
        .collect();
    assert!(texts.len() > 30);
    assert_contained_and_disjoint(window, &texts);
}

#[test]
fn controls_and_text_are_not_clipped_or_overlapping_at_minimum_size() {
    for compact in [false, true] {
        let min_view = View {
            width: 0.0,
            height: 0.0,
            zoom: 1.0,
            compact,
        };
        let mut editor = EditorFixture::open_with(|host| host.params.view.set(min_view));
        editor.monitor.set_sample_rate(48_000.0);
        editor.select_preset("Textbook Ephraim–Malah");
        assert_no_clipping_or_overlap(&editor);
        editor.select_preset("Tape hiss");
        editor.host.automate(Param::Clicks, 50.0);
        editor.play_audio(generate_with_noise(3.0, 0.001, generate_hum_sample));
        editor.simulate_learn(LearnStatus::NotNoise, None);
        assert_no_clipping_or_overlap(&editor);
        editor.learn_profile(1e-9);
        editor.click("Listen: Removed");
        for label in ["Noise: Auto", "Noise: Profile", "Noise: Voice", "Learn"] {
            editor.click(label);
            assert_no_clipping_or_overlap(&editor);
        }
        editor.select_preset("Vocal");
        for param in Param::ALL {
            editor.host.automate(param, param.sanitise(f32::MAX));
        }
        editor.ui.step();
        assert_no_clipping_or_overlap(&editor);
    }
}
