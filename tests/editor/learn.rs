//! Learn, its effect on the Noise parameter, and the profile status text.

use egui_kittest::kittest::Queryable;
use quell_adaptor::PluginModel;
use quell_dsp::{LearnStatus, NoiseSource, Param};

use crate::fixture::EditorFixture;

#[test]
fn successful_learn_switches_noise_from_auto_to_profile() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    assert_eq!(
        editor.take_gestures(),
        [(Param::Learn, 1), (Param::Learn, 1), (Param::Noise, 1)]
    );
    assert_eq!(editor.noise(), NoiseSource::Profile);
    assert!(editor.has_text("Profile captured") && editor.has_text("In use"));
}

#[test]
fn successful_learn_keeps_noise_on_voice() {
    let mut editor = EditorFixture::open();
    editor.click("Noise: Voice");
    editor.learn_profile(1e-9);
    assert_eq!(editor.noise(), NoiseSource::Voice);
    assert!(editor.has_text("Profile captured") && editor.has_text("Choose Profile"));
}

#[test]
fn failed_learn_shows_the_reason_and_keeps_the_noise_source() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    for (status, reason) in [
        (LearnStatus::TooShort, "Too short"),
        (LearnStatus::Silent, "Only silence"),
        (LearnStatus::NotNoise, "music or speech"),
    ] {
        for (label, noise) in [
            ("Noise: Auto", NoiseSource::Auto),
            ("Noise: Voice", NoiseSource::Voice),
        ] {
            editor.click(label);
            assert!(
                editor.has_text("Profile captured"),
                "the previous failure is still shown after {label}"
            );
            editor.simulate_learn(status, None);
            assert!(editor.has_text(reason) && editor.has_text("old profile is kept"));
            assert_eq!(editor.noise(), noise, "{status:?}");
        }
    }
}

#[test]
fn learn_in_a_stopped_host_does_not_report_the_previous_capture() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    editor.click("Noise: Auto");
    editor.click("Learn");
    editor.click("Learn");
    assert!(editor.has_text("Play the noise during Learn"));
    assert_eq!(editor.noise(), NoiseSource::Auto);
}

#[test]
fn status_shows_the_noise_source_and_the_learn_duration() {
    let mut editor = EditorFixture::open();
    editor.click("Noise: Voice");
    assert!(editor.has_text("No profile") && editor.has_text("keeps only voices"));
    editor.click("Noise: Profile");
    assert!(editor.has_text("No profile") && editor.has_text("Working as Auto"));
    editor.click("Learn");
    let learning = LearnStatus::Learning { seconds: 1.5 };
    editor.monitor.set_learn_status(learning);
    editor.ui.step();
    assert!(editor.has_text("Learning: 1.5 s"));
}

#[test]
fn the_spectrum_shows_the_profile_once_the_audio_stops() {
    let mut editor = EditorFixture::open();
    editor.learn_profile(1e-9);
    editor.play_noise_then_sawtooth(0.2);
    editor.ui.step();
    assert!(!editor.has_text("Noise profile"));
    editor.advance_time(1.0);
    editor.ui.get_by_label("Noise profile");
    editor.click("Noise: Auto");
    editor.ui.get_by_label("Noise profile, not in use");
}

#[test]
fn one_click_starts_capture_when_learn_was_restored_as_on() {
    let fields = [("learn".to_owned(), "true".to_owned())].into();
    let mut editor = EditorFixture::open_with(|host| host.params.deserialize_fields(&fields));
    assert!(!editor.has_text("Learn is on"));
    editor.click("Learn");
    assert_eq!(editor.take_gestures(), [(Param::Learn, 2)]);
    assert!(editor.host.params.settings().learn && editor.has_text("Learn is on"));
}
