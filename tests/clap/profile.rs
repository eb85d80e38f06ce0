//! Noise profile capture with Learn, and the profile's persistence in the saved state.

use quell_host::{Plugin, Processor};

use crate::harness::*;

/// Returns a new instance with `layout` and the saved state of `plugin`.
pub fn reload_state(plugin: &mut Plugin, layout: &str) -> Plugin {
    let mut reloaded = load_clap(layout, &[]);
    reloaded.load_state(&plugin.save_state().unwrap()).unwrap();
    reloaded
}

pub fn load_with_learned_profile(layout: &str, peaks: &[f32]) -> Plugin {
    let mut plugin = load_clap(layout, &[("Link", "off")]);
    let noise: Audio = peaks
        .iter()
        .map(|&peak| generate_noise(1, SAMPLE_RATE, peak))
        .collect();
    learn_profile(&mut plugin, SAMPLE_RATE, &noise);
    plugin
}

/// Returns each channel's attenuation of white noise with amplitude `peak`. A profile attenuates
/// noise up to its own level and passes noise far above it, whereas `auto` attenuates both.
pub fn measure_channel_attenuations_db(
    plugin: &mut Plugin,
    channel_count: usize,
    peak: f32,
) -> Vec<f32> {
    let input = generate_noise(7, to_samples(1.5), peak);
    let output = render_aligned(plugin, &vec![input.clone(); channel_count]);
    output
        .iter()
        .map(|channel| measure_attenuation_db(&input, channel, to_sample_range(1.0, 1.4)))
        .collect()
}

#[test]
fn a_reloaded_state_renders_identical_output() {
    let mut plugin = load_with_learned_profile("Stereo", &[0.01, 0.002]);
    let input = [generate_noisy_speech(2, 1.5), generate_noisy_speech(3, 1.5)];
    let output = render_aligned(&mut plugin, &input);
    assert!(output == render_aligned(&mut reload_state(&mut plugin, "Stereo"), &input));
    assert!(
        output
            != render_aligned(
                &mut load_clap("Stereo", &[("Link", "off"), ("Noise", "profile")]),
                &input
            )
    );
}

#[test]
fn each_channel_keeps_its_own_profile() {
    let attenuations_db = measure_channel_attenuations_db(
        &mut reload_state(
            &mut load_with_learned_profile("Stereo", &[0.03, 0.001]),
            "Stereo",
        ),
        2,
        0.03,
    );
    assert!(
        attenuations_db[0] > 17.0 && attenuations_db[1] < 1.0,
        "{attenuations_db:?}"
    );
}

#[test]
fn a_profile_transfers_between_mono_and_stereo_layouts() {
    for (source_layout, peaks, target_layout, channel_count) in [
        ("Mono", &[0.01][..], "Stereo", 2),
        ("Stereo", &[0.01, 0.01], "Mono", 1),
    ] {
        let mut plugin = reload_state(
            &mut load_with_learned_profile(source_layout, peaks),
            target_layout,
        );
        assert!(
            measure_channel_attenuations_db(&mut plugin, channel_count, 0.01)
                .iter()
                .all(|&attenuation_db| attenuation_db > 17.0)
        );
        assert!(
            measure_channel_attenuations_db(&mut plugin, channel_count, 0.3)
                .iter()
                .all(|&attenuation_db| attenuation_db < 1.0)
        );
    }
}

#[test]
fn a_profile_learned_at_44_1_khz_gives_equal_attenuation_at_96_khz() {
    // The same multisine at both sample rates: partials 7 Hz apart with fixed random phases,
    // up to 4.9 kHz.
    let generate_multisine = |sample_rate: usize| {
        let phases = generate_noise(1, 700, std::f32::consts::PI);
        let mut samples = vec![0.0_f32; sample_rate];
        for (partial, phase) in phases.iter().enumerate() {
            let angular_frequency =
                std::f64::consts::TAU * 7.0 * (partial + 1) as f64 / sample_rate as f64;
            let (mut current, mut previous) = (
                f64::from(*phase).sin(),
                (f64::from(*phase) - angular_frequency).sin(),
            );
            let coefficient = 2.0 * angular_frequency.cos();
            for sample in &mut samples {
                *sample += 3e-4 * current as f32;
                (current, previous) = (coefficient * current - previous, current);
            }
        }
        vec![samples]
    };
    // The negative bias keeps the gain above its floor, so the attenuation depends on the profile.
    let mut plugin = load_clap("Mono", &[("Noise Bias", "-6"), ("Reduction", "40")]);
    let (input_44k, input_96k) = (generate_multisine(44_100), generate_multisine(96_000));
    learn_profile(&mut plugin, 44_100, &input_44k);
    let [attenuation_44k_db, attenuation_96k_db] = [input_44k, input_96k].map(|input| {
        let sample_rate = input[0].len();
        let output = render_at_rate(
            &mut reload_state(&mut plugin, "Mono"),
            sample_rate,
            &input,
            &[],
        );
        measure_attenuation_db(&input[0], &output[0], sample_rate / 2..sample_rate * 9 / 10)
    });
    assert!(
        (1.5..30.0).contains(&attenuation_44k_db)
            && (attenuation_44k_db - attenuation_96k_db).abs() < 1.0,
        "{attenuation_44k_db} and {attenuation_96k_db} dB"
    );
}

#[test]
fn audio_passes_unchanged_during_learn() {
    let input = [generate_noise(1, SAMPLE_RATE, 0.01)];
    let mut plugin = load_clap("Mono", &[("Learn", "on")]);
    assert!(
        measure_error_db(
            &input[0],
            &render_aligned(&mut plugin, &input)[0],
            0..SAMPLE_RATE
        ) < -100.0
    );
}

#[test]
fn a_state_saved_during_learn_restores_the_switch_without_starting_a_capture() {
    let mut plugin = load_with_learned_profile("Mono", &[0.01]);
    let (input, loud_noise) = (
        [generate_noisy_speech(2, 1.5)],
        generate_noise(3, SAMPLE_RATE, 0.3),
    );
    let expected = render_aligned(&mut reload_state(&mut plugin, "Mono"), &input);
    plugin.set_parameter("Learn", "on").unwrap();
    let state = plugin.save_state().unwrap();

    // The same holds when the project is loaded into an instance that is learning.
    for mut reloaded in [
        load_clap("Mono", &[]),
        load_clap("Mono", &[("Learn", "on")]),
    ] {
        reloaded.load_state(&state).unwrap();
        assert_eq!(reloaded.get_parameter_text("Learn").unwrap(), "on");
        // Hosts resend the parameter values that they have saved themselves.
        reloaded.set_parameter("Learn", "on").unwrap();
        assert!(render_aligned(&mut reloaded, &input) == expected);
        assert!(reloaded.save_state().unwrap() == state);

        render_aligned(&mut reloaded, std::slice::from_ref(&loud_noise));
        reloaded.set_parameter("Learn", "off").unwrap();
        assert!(
            measure_channel_attenuations_db(&mut reloaded, 1, 0.3)[0] < 1.0,
            "the restored Learn switch started a capture"
        );
        learn_profile(
            &mut reloaded,
            SAMPLE_RATE,
            std::slice::from_ref(&loud_noise),
        );
        assert!(measure_channel_attenuations_db(&mut reloaded, 1, 0.3)[0] > 17.0);
    }
}

#[test]
fn a_failed_capture_keeps_the_previous_profile() {
    let mut plugin = load_with_learned_profile("Mono", &[0.01]);
    let original_state = plugin.save_state().unwrap();
    for input in [
        vec![0.0; SAMPLE_RATE],
        generate_noise(2, to_samples(0.05), 0.3),
    ] {
        learn_profile(&mut plugin, SAMPLE_RATE, &[input]);
        assert!(plugin.save_state().unwrap() == original_state);
    }
}

#[test]
fn a_capture_ended_while_inactive_survives_a_sample_rate_change() {
    let mut plugin = load_clap("Mono", &[("Learn", "on"), ("Noise", "profile")]);
    render_at_rate(
        &mut plugin,
        44_100,
        &[generate_noise(1, SAMPLE_RATE, 0.01)],
        &[],
    );
    plugin.set_parameter("Learn", "off").unwrap();
    assert!(measure_channel_attenuations_db(&mut plugin, 1, 0.3)[0] < 1.0);
    assert!(
        measure_channel_attenuations_db(&mut reload_state(&mut plugin, "Mono"), 1, 0.3)[0] < 1.0
    );
}

fn flush_learn(plugin: &mut Plugin, processor: &mut Processor, text: &str) {
    processor
        .flush(plugin.create_change(0, "Learn", text).unwrap())
        .unwrap();
}

/// Renders `input` with Learn on, and switches Learn off with no block after it.
fn capture_without_final_block(plugin: &mut Plugin, processor: &mut Processor, input: Vec<f32>) {
    flush_learn(plugin, processor, "on");
    processor.render(&[input], BLOCK_SIZE, &[]).unwrap();
    flush_learn(plugin, processor, "off");
}

#[test]
fn a_capture_ended_by_a_flush_is_saved() {
    let mut plugin = load_clap("Mono", &[("Noise", "profile")]);
    let mut processor = activate_plugin(&mut plugin);
    capture_without_final_block(
        &mut plugin,
        &mut processor,
        generate_noise(1, SAMPLE_RATE, 0.01),
    );
    let state_after_capture = plugin.save_state().unwrap();
    assert!(
        measure_channel_attenuations_db(&mut reload_state(&mut plugin, "Mono"), 1, 0.3)[0] < 1.0
    );

    // The engine ends its capture in the next block, which must produce an identical profile.
    processor
        .render(&[vec![0.0; BLOCK_SIZE]], BLOCK_SIZE, &[])
        .unwrap();
    assert!(plugin.save_state().unwrap() == state_after_capture);
}

#[test]
fn an_unfinished_or_failed_capture_keeps_the_saved_profile_without_a_further_block() {
    let mut plugin = load_with_learned_profile("Mono", &[0.01]);
    let mut processor = activate_plugin(&mut plugin);
    let original_state = plugin.save_state().unwrap();
    capture_without_final_block(
        &mut plugin,
        &mut processor,
        generate_noise(2, to_samples(0.05), 0.3),
    );
    assert!(plugin.save_state().unwrap() == original_state);

    flush_learn(&mut plugin, &mut processor, "on");
    processor
        .render(&[generate_noise(3, SAMPLE_RATE, 0.3)], BLOCK_SIZE, &[])
        .unwrap();
    let mut reloaded = reload_state(&mut plugin, "Mono");
    reloaded.set_parameter("Learn", "off").unwrap();
    assert!(reloaded.save_state().unwrap() == original_state);
    plugin.load_state(&original_state).unwrap();
    assert!(plugin.save_state().unwrap() == original_state);
}

#[test]
fn toggling_learn_between_blocks_starts_a_new_capture() {
    let mut plugin = load_clap("Mono", &[("Noise", "profile")]);
    let mut processor = activate_plugin(&mut plugin);
    capture_without_final_block(
        &mut plugin,
        &mut processor,
        generate_noise(1, SAMPLE_RATE, 0.3),
    );
    capture_without_final_block(
        &mut plugin,
        &mut processor,
        generate_noise(2, 8 * SAMPLE_RATE, 0.001),
    );
    assert!(
        measure_channel_attenuations_db(&mut reload_state(&mut plugin, "Mono"), 1, 0.1)[0] < 1.0
    );
}

#[test]
fn loading_a_state_during_learn_discards_the_capture() {
    let state = load_with_learned_profile("Mono", &[0.001])
        .save_state()
        .unwrap();
    let mut plugin = load_clap("Mono", &[("Learn", "on")]);
    let mut processor = activate_plugin(&mut plugin);
    let loud_noise = [generate_noise(2, SAMPLE_RATE, 0.1)];
    processor.render(&loud_noise, BLOCK_SIZE, &[]).unwrap();
    plugin.load_state(&state).unwrap();
    let output = processor.render(&loud_noise, BLOCK_SIZE, &[]).unwrap();
    assert!(measure_attenuation_db(&loud_noise[0], &output[0], to_sample_range(0.5, 1.0)) < 1.0);
    assert!(plugin.save_state().unwrap() == state);
}

#[test]
fn a_learned_profile_marks_the_project_dirty_and_a_loaded_one_does_not() {
    let mut plugin = load_clap("Mono", &[]);
    learn_profile(
        &mut plugin,
        SAMPLE_RATE,
        &[generate_noise(1, SAMPLE_RATE, 0.01)],
    );
    plugin.idle();
    assert!(plugin.take_dirty());

    let state = plugin.save_state().unwrap();
    plugin.set_parameter("Learn", "on").unwrap();
    plugin.load_state(&state).unwrap();
    plugin.idle();
    assert!(!plugin.take_dirty());
}
