//! Saved state: older and newer formats, malformed input, and loading during processing.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use fastrand::Rng;
use quell_host::Plugin;
use serde_json::{Value, json};

use crate::harness::*;
use crate::profile::{load_with_learned_profile, measure_channel_attenuations_db};

/// Saved by version 0.1.0, with a profile of noise that peaks at 0.01. Never regenerate it: every
/// later version must open it.
const FIXTURE: &str = include_str!("../fixtures/state-1.json");
/// The same project, saved by version 0.2.0 with Hum, Clicks and Reverb set. Never regenerate it.
const FIXTURE_0_2_0: &str = include_str!("../fixtures/state-1-release-0.2.0.json");

/// Builds a CLAP state: the length of `json` as a little-endian `u64`, then `json`.
pub fn add_length_prefix(json: &[u8]) -> Vec<u8> {
    [&(json.len() as u64).to_le_bytes(), json].concat()
}

fn parse_fixture() -> Value {
    serde_json::from_str(FIXTURE).unwrap()
}

fn load_with_state(state: &Value) -> Plugin {
    let mut plugin = load_clap("Mono", &[]);
    plugin
        .load_state(&add_length_prefix(state.to_string().as_bytes()))
        .unwrap();
    plugin
}

fn assert_values(plugin: &mut Plugin, expected: ParameterValues) {
    for (name, text) in expected {
        assert_eq!(plugin.get_parameter_text(name).unwrap(), *text, "{name}");
    }
}

fn assert_output_is_bounded(plugin: &mut Plugin) {
    let output = render_aligned(plugin, &[generate_noise(1, to_samples(0.1), 0.1)]);
    assert!(measure_peak(&output[0]) < 0.2);
}

/// Checks the parameters and the profile that both fixtures hold.
fn assert_fixture_values(plugin: &mut Plugin) {
    assert_values(
        plugin,
        &[
            ("Reduction", "25.0 dB"),
            ("Rule", "log"),
            ("Alpha", "0.960"),
            ("Polish", "70 %"),
            ("Noise", "profile"),
            ("Learn", "off"),
            ("Noise Bias", "1.0 dB"),
            ("Low", "120 %"),
            ("Low Mid", "110 %"),
            ("High Mid", "90 %"),
            ("High", "95 %"),
            ("Threshold", "2.0 dB"),
            ("Min Speech", "30 ms"),
            ("Min Silence", "400 ms"),
            ("Gate", "3.0 dB"),
            ("Lookahead", "40 ms"),
            ("Mix", "99 %"),
            ("Listen", "output"),
            ("Link", "off"),
            ("Mode", "studio"),
            ("Bypass", "off"),
        ],
    );
    assert!(
        measure_channel_attenuations_db(plugin, 1, 0.01)[0] > 17.0
            && measure_channel_attenuations_db(plugin, 1, 0.3)[0] < 1.0
    );
}

#[test]
fn a_state_of_version_0_1_0_restores_its_parameters_and_profile() {
    assert_fixture_values(&mut load_with_state(&parse_fixture()));
}

#[test]
fn a_state_of_version_0_2_0_restores_its_parameters_and_profile() {
    let mut plugin = load_clap("Mono", &[("Bleed", "100"), ("Bleed Source", "channels")]);
    plugin
        .load_state(&add_length_prefix(FIXTURE_0_2_0.as_bytes()))
        .unwrap();
    assert_values(
        &mut plugin,
        &[
            ("Hum", "150 %"),
            ("Clicks", "35 %"),
            ("Reverb", "60 %"),
            ("Bleed", "0 %"),
            ("Bleed Source", "sidechain"),
        ],
    );
    assert_fixture_values(&mut plugin);
}

#[test]
fn parameters_missing_from_a_format_1_state_are_reset_to_defaults() {
    let mut plugin = load_clap("Mono", &[("Hum", "10"), ("Clicks", "50"), ("Reverb", "50")]);
    plugin
        .load_state(&add_length_prefix(FIXTURE.as_bytes()))
        .unwrap();
    assert_values(
        &mut plugin,
        &[("Hum", "100 %"), ("Clicks", "0 %"), ("Reverb", "0 %")],
    );
}

#[test]
fn saved_state_contains_the_format_version_and_window_geometry() {
    let saved: Value =
        serde_json::from_slice(&load_with_state(&parse_fixture()).save_state().unwrap()[8..])
            .unwrap();
    assert_eq!(saved["fields"]["format"], "1");
    assert_eq!(
        saved["fields"]["window"],
        r#"{"width":1200.0,"height":800.0,"zoom":1.25}"#
    );
}

#[test]
fn invalid_values_are_clamped_or_defaulted_and_valid_values_are_kept() {
    let mut state = parse_fixture();
    state["params"]["reduction"] = json!({"f32": 9e9});
    state["params"]["mix"] = json!({"f32": -500.0});
    state["params"]["lookahead"] = json!({"f32": 1e300});
    state["params"]["rule"] = json!({"i32": 99});
    state["params"]["gate"] = json!({"string": "loud"});
    state["params"]["learn"] = json!({"bool": true});
    state["params"].as_object_mut().unwrap().remove("low");
    state["fields"]["window"] = json!(r#"{"width":1e30,"height":-4,"zoom":0}"#);

    let mut plugin = load_clap("Mono", &[("Low", "10"), ("Gate", "50")]);
    plugin
        .load_state(&add_length_prefix(state.to_string().as_bytes()))
        .unwrap();
    assert_values(
        &mut plugin,
        &[
            ("Reduction", "60.0 dB"),
            ("Mix", "0 %"),
            ("Lookahead", "0 ms"),
            ("Rule", "stsa"),
            ("Gate", "0.0 dB"),
            ("Learn", "on"),
            ("Low", "100 %"),
            ("Alpha", "0.960"),
        ],
    );
    let saved: Value = serde_json::from_slice(&plugin.save_state().unwrap()[8..]).unwrap();
    assert_eq!(
        saved["fields"]["window"],
        r#"{"width":3840.0,"height":640.0,"zoom":0.75}"#
    );
    assert_output_is_bounded(&mut plugin);
}

#[test]
fn a_newer_format_restores_the_known_parameters_and_fields() {
    let mut state = parse_fixture();
    state["version"] = json!("9.0.0");
    state["fields"]["format"] = json!("7");
    state["fields"]["hologram"] = json!("[1, 2, 3]");
    state["params"]["de-reverb"] = json!({"f32": 0.5});
    let mut plugin = load_with_state(&state);
    assert_values(&mut plugin, &[("Reduction", "25.0 dB"), ("Rule", "log")]);
    assert!(
        measure_channel_attenuations_db(&mut plugin, 1, 0.3)[0] < 1.0,
        "the profile was lost"
    );
}

#[test]
fn an_invalid_profile_is_discarded_and_the_parameters_are_kept() {
    let format_profile = |version: u32, bin_hz: f64, channel_count: u64, density: &str| {
        format!(
            r#"{{"version":{version},"bin-hz":{bin_hz},"channels":{channel_count},"density":[{density}]}}"#
        )
    };
    for invalid_profile in [
        "{\"version\":1,\"bin-hz\":31".to_owned(),
        "[".repeat(10_000),
        format_profile(2, 1000.0, 1, "0,0"),
        format_profile(1, 0.0, 1, "0,0"),
        format_profile(1, 1000.0, 0, ""),
        format_profile(1, 1000.0, u64::MAX, "0,0"),
        format_profile(1, 1000.0, 1, "-1,1e39"),
        format_profile(1, 1000.0, 1, &("0,".repeat(5 << 20) + "0")),
    ] {
        let mut state = parse_fixture();
        state["fields"]["profile"] = json!(invalid_profile);
        let mut plugin = load_with_state(&state);
        assert_values(&mut plugin, &[("Reduction", "25.0 dB")]);
        assert!(
            measure_channel_attenuations_db(&mut plugin, 1, 0.3)[0] > 17.0,
            "expected the fallback to the `auto` noise estimate"
        );
    }
}

#[test]
fn a_truncated_random_or_oversized_stream_is_rejected_without_side_effects() {
    let mut plugin = load_with_learned_profile("Mono", &[0.01]);
    let original_state = plugin.save_state().unwrap();
    let (valid_stream, mut rng) = (
        add_length_prefix(FIXTURE.trim_end().as_bytes()),
        Rng::with_seed(1),
    );
    let mut streams = vec![
        [&u64::MAX.to_le_bytes(), FIXTURE.as_bytes()].concat(),
        add_length_prefix(b""),
    ];
    for length in [
        0,
        1,
        7,
        8,
        9,
        100,
        valid_stream.len() / 2,
        valid_stream.len() - 1,
    ] {
        let random: Vec<u8> = (0..length).map(|_| rng.u8(..)).collect();
        streams.extend([
            valid_stream[..length].to_vec(),
            add_length_prefix(&random),
            random,
        ]);
    }
    for stream in streams {
        assert!(plugin.load_state(&stream).is_err());
        assert!(plugin.save_state().unwrap() == original_state);
    }
}

#[test]
fn output_is_bounded_after_loading_a_state_with_mutated_digits() {
    let (mut plugin, mut rng) = (load_clap("Mono", &[]), Rng::with_seed(2));
    let mut accepted_count = 0;
    for _ in 0..60 {
        let mut json = FIXTURE.as_bytes().to_vec();
        for byte in json.iter_mut().filter(|byte| byte.is_ascii_digit()) {
            if rng.u8(..100) == 0 {
                *byte = rng.u8(b'1'..=b'9');
            }
        }
        accepted_count += usize::from(plugin.load_state(&add_length_prefix(&json)).is_ok());
        assert_output_is_bounded(&mut plugin);
    }
    assert!(
        accepted_count > 20,
        "only {accepted_count} of 60 states were accepted"
    );
}

#[test]
fn states_load_and_save_concurrently_with_processing() {
    const NO_RENDER_LIMIT: usize = usize::MAX;
    let mut low_noise_plugin = load_with_learned_profile("Mono", &[0.001]);
    // The input below has a period of 20 ms, so it would be detected as 50 Hz hum.
    low_noise_plugin.set_parameter("Hum", "0").unwrap();
    let final_state = low_noise_plugin.save_state().unwrap();
    let states = [
        add_length_prefix(FIXTURE.as_bytes()),
        load_clap("Mono", &[("Mode", "live")]).save_state().unwrap(),
    ];
    let mut plugin = load_clap("Mono", &[]);
    let mut processor = activate_plugin(&mut plugin);
    let input = [generate_noise(1, to_samples(0.02), 0.1)];
    let (render_count, render_limit) = (AtomicUsize::new(0), AtomicUsize::new(NO_RENDER_LIMIT));

    let output = std::thread::scope(|scope| {
        let audio_thread = scope.spawn(|| {
            loop {
                let output = processor.render(&input, 64, &[]).unwrap().remove(0);
                assert!(measure_peak(&output) < 0.2);
                if render_count.fetch_add(1, SeqCst) >= render_limit.load(SeqCst) {
                    return output;
                }
            }
        });
        let mut load_count = 0;
        while (load_count < 100 || render_count.load(SeqCst) < 100) && !audio_thread.is_finished() {
            plugin.load_state(&states[load_count % 2]).unwrap();
            plugin.save_state().unwrap();
            plugin.idle();
            load_count += 1;
        }
        plugin.load_state(&final_state).unwrap();
        render_limit.store(render_count.load(SeqCst) + 50, SeqCst);
        audio_thread.join().unwrap()
    });
    assert!(
        measure_attenuation_db(&input[0], &output, 0..output.len()).abs() < 1.0,
        "the profile of the last loaded state is not in use"
    );
    assert!(plugin.save_state().unwrap() == final_state);
}
