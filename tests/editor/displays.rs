//! Tooltips, the banner, the meters and repaint scheduling.

use std::time::Duration;

use egui::ViewportId;
use egui_kittest::kittest::Queryable;
use quell_dsp::Param;

use crate::fixture::EditorFixture;

#[test]
fn every_parameter_has_its_help_as_a_tooltip() {
    let mut editor = EditorFixture::open();
    for param in Param::ALL {
        let spec = param.spec();
        let option = format!("{}: ", spec.name);
        let control = match param {
            Param::Noise | Param::Listen | Param::Mode | Param::Link | Param::BleedSource => {
                editor.ui.get_all_by_label_contains(&option).next().unwrap()
            }
            _ => editor.ui.get_by_label(spec.name),
        };
        control.hover();
        editor.run_for(0.9);
        assert!(editor.has_text(spec.help), "{param:?}");
        editor.ui.remove_cursor();
        editor.ui.run_steps(2);
    }
}

#[test]
fn banner_is_shown_while_learn_is_on_or_listen_is_removed() {
    let mut editor = EditorFixture::open();
    for param in [Param::Learn, Param::Listen] {
        for value in [1.0, 0.0] {
            editor.host.automate(param, value);
            editor.ui.step();
            assert_eq!(editor.has_text("before you export"), value == 1.0);
        }
    }
}

#[test]
fn meters_vad_state_and_latency_match_the_processed_audio() {
    let mut editor = EditorFixture::open();
    editor.monitor.set_sample_rate(48_000.0);
    editor.play_noise_then_sawtooth(1.0);
    editor.ui.step();
    // The sawtooth peaks at 0.15: 21.2 dB below a full-scale square, 18.2 dB below a sine.
    for text in ["Latency 32.0 ms", "Speech", "Cut: 0 dB"] {
        editor.ui.get_by_label(text);
    }
    assert!((18..=23).any(|db| editor.has_text(&format!("In: −{db} dB"))));
}

#[test]
fn queue_overflow_drops_new_frames_and_recovers() {
    let mut editor = EditorFixture::open();
    editor.play_noise_then_sawtooth(4.0);
    editor.ui.step();
    editor.ui.get_by_label("Silence");
    editor.play_noise_then_sawtooth(1.0);
    editor.ui.step();
    editor.ui.get_by_label("Speech");
}

#[test]
fn audio_timeout_clears_meters_and_stops_repaints() {
    let mut editor = EditorFixture::open();
    editor.play_noise_then_sawtooth(0.5);
    editor.run_for(1.0);
    assert!(editor.has_text("In: – dB"));
    assert_eq!(
        editor.ui.output().viewport_output[&ViewportId::ROOT].repaint_delay,
        Duration::MAX
    );
}

#[test]
fn spectrogram_selector_has_distinct_labels_from_listen_and_sets_no_parameter() {
    let mut editor = EditorFixture::open();
    for option in [": Output", ": Removed"] {
        assert_eq!(editor.ui.query_all_by_label_contains(option).count(), 1);
    }
    editor.click("Show: Difference");
    assert_eq!(editor.take_gestures(), []);
}
