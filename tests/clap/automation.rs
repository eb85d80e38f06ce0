//! Automation takes effect at its timestamp, without discontinuities.

use std::f32::consts::TAU;

use crate::harness::*;

#[test]
fn alpha_and_rule_automation_affects_only_later_output() {
    let input = generate_noisy_speech(1, 3.0);
    let unautomated = render_mono(&input, &[], &[]);
    for (name, text) in [("Alpha", "0.3"), ("Rule", "power")] {
        let output = render_mono(&input, &[], &[(1.8, name, text)]);
        assert!(
            output[to_sample_range(0.0, 1.75)] == unautomated[to_sample_range(0.0, 1.75)],
            "{name} changed the output before its automation point"
        );
        let error_db = measure_error_db(&unautomated, &output, to_sample_range(2.0, 3.0));
        assert!(
            error_db > -50.0,
            "{name} changed the output by {error_db} dB, expected over -50 dB"
        );
    }
}

#[test]
fn lowering_the_threshold_opens_the_gate() {
    // Noise 9.5 dB above a fixed profile holds the likelihood ratio between the two thresholds.
    let mut plugin = load_clap(
        "Mono",
        &[("Gate", "40"), ("Threshold", "20"), ("Reduction", "0")],
    );
    learn_profile(
        &mut plugin,
        SAMPLE_RATE,
        &[generate_noise(1, SAMPLE_RATE, 0.01)],
    );
    let input = generate_noise(2, to_samples(3.0), 0.03);
    let automation = create_automation(&mut plugin, &[(1.5, "Threshold", "-10")]);
    let output = render_at_rate(
        &mut plugin,
        SAMPLE_RATE,
        std::slice::from_ref(&input),
        &automation,
    )
    .remove(0);
    assert!(
        (measure_attenuation_db(&input, &output, to_sample_range(1.0, 1.4)) - 40.0).abs() < 1.0
    );
    assert!(measure_attenuation_db(&input, &output, to_sample_range(2.0, 2.9)).abs() < 0.1);
}

#[test]
fn output_level_recovers_after_each_parameter_visits_both_range_limits() {
    let input = [generate_noisy_speech(1, 4.0)];
    let expected = render_aligned(&mut load_clap("Mono", &[]), &input);
    for parameter in load_clap("Mono", &[]).parameters() {
        let mut plugin = load_clap("Mono", &[]);
        let default_text = plugin.get_parameter_text(&parameter.name).unwrap();
        let restore_default = plugin
            .create_change(to_samples(1.9), &parameter.name, &default_text)
            .unwrap();
        let automation = [
            parameter.create_change(to_samples(1.1), 0.0),
            parameter.create_change(to_samples(1.5), parameter.max_value),
            restore_default,
        ];
        let output = render_at_rate(&mut plugin, SAMPLE_RATE, &input, &automation);
        for range in [to_sample_range(3.1, 3.3), to_sample_range(3.7, 3.9)] {
            let level_change_db = measure_attenuation_db(&expected[0], &output[0], range);
            assert!(
                level_change_db.abs() < 1.0,
                "{}: the level differs from the default render's by {level_change_db} dB",
                parameter.name
            );
        }
    }
}

#[test]
fn full_range_parameter_steps_cause_no_discontinuity() {
    // The learned 100 Hz sine is fully attenuated, so a gain step shows in its first difference.
    const PEAK: f32 = 0.1;
    let hum: Vec<f32> = (0..to_samples(2.0))
        .map(|index| PEAK * (TAU * (index % 480) as f32 / 480.0).sin())
        .collect();
    for parameter in load_clap("Mono", &[]).parameters() {
        let mut plugin = load_clap("Mono", &[("Gate", "10")]);
        learn_profile(&mut plugin, SAMPLE_RATE, std::slice::from_ref(&hum));
        // The offset of 120 samples is a quarter period, so each step falls on a peak of the sine.
        let create_step_change = |step_index: usize| {
            parameter.create_change(
                to_samples(0.5 + 0.3 * step_index as f32) + 120,
                parameter.max_value * (step_index % 2) as f64,
            )
        };
        let output = render_at_rate(
            &mut plugin,
            SAMPLE_RATE,
            std::slice::from_ref(&hum),
            &[0, 1, 2, 3].map(create_step_change),
        );
        let first_differences: Vec<f32> = output[0][to_sample_range(0.4, 1.9)]
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .collect();
        let max_sine_difference = PEAK * TAU / 480.0;
        assert!(
            measure_peak(&first_differences) < 1.5 * max_sine_difference,
            "{} caused a sample-to-sample difference of {}",
            parameter.name,
            measure_peak(&first_differences)
        );
    }
}

#[test]
fn bypass_output_equals_the_delayed_input() {
    let input = generate_noisy_speech(1, 2.0);
    assert!(render_mono(&input, &[("Bypass", "on")], &[]) == input);
    let switched = render_mono(&input, &[], &[(1.0, "Bypass", "on")]);
    assert!(measure_attenuation_db(&input, &switched, to_sample_range(0.6, 0.9)) > 15.0);
    assert!(switched[to_sample_range(1.2, 2.0)] == input[to_sample_range(1.2, 2.0)]);
}

#[test]
fn mix_and_listen_are_time_aligned_with_the_dry_signal() {
    let input = generate_noisy_speech(1, 2.0);
    let [wet, half_mix, removed] = [("Mix", "100"), ("Mix", "50"), ("Listen", "removed")]
        .map(|value| render_mono(&input, &[value], &[]));
    for index in 0..input.len() {
        assert!((half_mix[index] - 0.5 * (input[index] + wet[index])).abs() < 1e-6);
        assert!((wet[index] + removed[index] - input[index]).abs() < 1e-6);
    }
}
