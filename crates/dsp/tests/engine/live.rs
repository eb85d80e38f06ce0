//! Live mode, and changes of latency during processing.

use quell_dsp::{NoiseSource, Rule};

use crate::signals::*;

#[test]
fn live_mode_is_causal() {
    for noise in NoiseSource::IDS {
        let overrides = format!("mode=live gate=20 noise={noise}");
        let original =
            render_uncompensated(&mut create_engine(&overrides), &generate_noisy_speech());
        for from in [
            seconds_to_samples(0.9),
            seconds_to_samples(1.5) + 1,
            seconds_to_samples(1.6) - 1,
            seconds_to_samples(1.6),
        ] {
            let mut input = generate_noisy_speech();
            input[from..].iter_mut().for_each(|sample| *sample += 0.5);
            let output = render_uncompensated(&mut create_engine(&overrides), &input);
            assert!(output[..from] == original[..from]);
            assert_ne!(output[from], original[from]);
        }
    }
}

#[test]
fn every_rule_attenuates_noise_and_preserves_speech() {
    for rule in Rule::IDS {
        let output = denoise(&format!("mode=live rule={rule}"), &generate_noisy_speech());
        assert_near(
            measure_attenuation_db(&generate_noisy_speech(), &output, sample_range(1.0, 2.0)),
            0.0,
            1.0,
            rule,
        );
        assert_near(
            measure_attenuation_db(&generate_noisy_speech(), &output, sample_range(2.4, 3.0)),
            20.0,
            1.0,
            rule,
        );
        assert!(
            measure_error_db(&generate_speech(1.0), &output[sample_range(1.0, 2.0)]) < -10.0,
            "{rule}"
        );
    }
}

#[test]
fn the_filter_never_attenuates_a_partial_by_more_than_the_lowest_floor() {
    let input = mix_at(
        apply_gain(&generate_hiss(4.0), 0.3),
        0.0,
        &generate_voiced(SAMPLE_RATE, 4.0, |_| (60.0, 0.02)),
    );
    for reduction_db in [20.0, 40.0, 50.0, 60.0] {
        for low_percent in [0.0, 68.0, 100.0, 130.0_f32] {
            let overrides = format!("mode=live hum=0 reduction={reduction_db} low={low_percent}");
            let limit_db = reduction_db * low_percent.max(100.0) / 100.0;
            let output = denoise(&overrides, &input);
            for hz in (1..50).map(|harmonic| 60.0 * harmonic as f32) {
                let attenuation_db = measure_band_attenuation_db(
                    &input,
                    &output,
                    sample_range(2.5, 3.5),
                    hz - 3.0..hz + 3.0,
                );
                assert!(
                    attenuation_db < limit_db + 1.0,
                    "{overrides}: {attenuation_db} dB at {hz} Hz"
                );
            }
        }
    }
}

#[test]
fn silence_a_pure_tone_and_dc_leave_the_filter_stable() {
    let input = [
        generate_silence(0.5),
        generate_tone(1000.0, 1.0, 0.5),
        generate_silence(0.5),
        vec![0.5; seconds_to_samples(12.0)],
        generate_tone(31.25, 1.0, 0.5),
        generate_silence(0.5),
    ]
    .concat();
    let output = denoise("mode=live reduction=60", &input);
    assert!(output.iter().all(|sample| sample.abs() < 1.0));
    assert!(
        output[output.len() - seconds_to_samples(0.4)..]
            .iter()
            .all(|&sample| sample == 0.0)
    );
}

#[test]
fn filters_cross_fade_without_zipper_noise() {
    let (mut engine, mut output) = (create_engine("mode=live noise=profile"), Vec::new());
    engine.set_profile(Some(&create_white_profile(SAMPLE_RATE, &[10.0])));
    for (index, block) in vec![0.5; seconds_to_samples(1.0)].chunks(128).enumerate() {
        engine.set_settings(&parse_settings(&format!(
            "mode=live noise=profile reduction={}",
            index % 2 * 60
        )));
        output.extend(render_uncompensated(&mut engine, block));
    }
    let steps = output[seconds_to_samples(0.1)..]
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).abs());
    assert!((0.001..0.5 / seconds_to_samples(0.002) as f32).contains(&steps.fold(0.0, f32::max)));
}

const LATENCY_CHANGES: [(&str, &str); 8] = [
    ("", "clicks=50"),
    ("clicks=50 lookahead=20", "lookahead=20"),
    ("clicks=50", "clicks=50 mode=live"),
    ("", "mode=live"),
    ("mode=live", ""),
    ("", "lookahead=123"),
    ("lookahead=250", "lookahead=7"),
    ("mode=live", "lookahead=100"),
];

#[test]
fn a_change_of_latency_fades_and_leaves_bypass_aligned() {
    let input = generate_tone(107.0, 2.0, 0.5);
    for (before, after) in LATENCY_CHANGES {
        let mut engine = create_engine(&format!("bypass=on {before}"));
        let mut output = render_uncompensated(&mut engine, &input[..seconds_to_samples(1.003)]);
        engine.set_settings(&parse_settings(&format!("bypass=on {after}")));
        let latency = engine.latency();
        output.extend(render_uncompensated(
            &mut engine,
            &input[seconds_to_samples(1.003)..],
        ));
        assert!(
            measure_max_second_difference(&output[seconds_to_samples(0.5)..]) < 0.005,
            "{before} to {after}"
        );
        assert!(
            output[seconds_to_samples(1.2)..]
                == input[seconds_to_samples(1.2) - latency..input.len() - latency],
            "{before} to {after}"
        );
    }
}

#[test]
fn a_change_of_latency_does_not_interrupt_the_attenuation() {
    for (before, after) in LATENCY_CHANGES {
        let mut engine = create_engine(before);
        render_uncompensated(&mut engine, &generate_hiss(1.0));
        engine.set_settings(&parse_settings(after));
        for (index, block) in render_uncompensated(
            &mut engine,
            &generate_white_noise(2, seconds_to_samples(0.5), HISS_RMS),
        )
        .chunks(seconds_to_samples(0.01))
        .enumerate()
        {
            assert!(
                measure_level_db(block) < measure_level_db(&generate_hiss(1.0)) - 17.0,
                "{before} to {after}, after {index}0 ms"
            );
        }
    }
}
