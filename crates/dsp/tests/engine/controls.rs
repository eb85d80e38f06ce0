//! Each parameter's effect, and its behaviour under automation.

use quell_dsp::{
    BAND_HZ, Engine, Kind, Param, REPORT_BAND_COUNT, Settings, band_scale, compute_band_centre_hz,
};

use crate::signals::*;

fn get_limits(param: Param) -> [f32; 2] {
    match param.spec().kind {
        Kind::Number { min, max, .. } => [min, max],
        Kind::Choice(ids) => [0.0, (ids.len() - 1) as f32],
        Kind::Switch => [0.0, 1.0],
    }
}

fn override_param(mut settings: Settings, param: Param, plain: f32) -> Settings {
    settings.set(param, plain);
    settings
}

#[test]
fn each_band_scales_reduction_at_its_own_frequency_only() {
    for (band, id) in ["low", "low-mid", "high-mid", "high"]
        .into_iter()
        .enumerate()
    {
        let settings = parse_settings(&format!("noise=profile {id}=150"));
        for (other, hz) in BAND_HZ.into_iter().enumerate() {
            let mut engine = Engine::new(2.0 * SAMPLE_RATE, 1, &settings).unwrap();
            engine.set_profile(Some(&create_white_profile(2.0 * SAMPLE_RATE, &[10.0])));
            let (input, scale) = (
                generate_tone(hz / 2.0, 1.0, 0.01),
                if other == band { 1.5 } else { 1.0 },
            );
            assert_near(
                measure_attenuation_db(
                    &input,
                    &render(&mut engine, &input),
                    sample_range(0.2, 0.8),
                ),
                20.0 * scale,
                0.5,
                (id, hz),
            );
            assert_near(band_scale(&settings, hz), scale, 1e-5, (id, hz));
        }
    }
}

#[test]
fn mix_listen_and_bypass_are_aligned_with_the_dry_signal() {
    for base in ["gate=20", "gate=20 lookahead=37", "gate=20 mode=live"] {
        let denoise_with =
            |overrides| denoise(&format!("{base} {overrides}"), &generate_noisy_speech());
        assert!(
            denoise_with("bypass=on listen=removed") == generate_noisy_speech()
                && denoise_with("mix=0") == generate_noisy_speech()
        );
        assert!(
            measure_error_db(
                &generate_noisy_speech(),
                &mix_at(denoise_with(""), 0.0, &denoise_with("listen=removed"))
            ) < -120.0
        );
        assert!(
            measure_error_db(
                &apply_gain(
                    &mix_at(denoise_with(""), 0.0, &generate_noisy_speech()),
                    0.5
                ),
                &denoise_with("mix=50")
            ) < -120.0
        );
    }
}

#[test]
fn a_full_range_step_of_any_parameter_causes_no_click() {
    let input = mix_at(
        generate_white_noise(1, seconds_to_samples(2.5), 1e-4),
        0.0,
        &generate_tone(100.0, 2.5, 0.3),
    );
    for mode in ["mode=studio gate=10", "mode=live gate=10"] {
        for param in Param::ALL {
            let mut engine = create_engine(mode);
            let mut output = render_uncompensated(&mut engine, &input[..seconds_to_samples(1.0)]);
            for (index, block) in input[seconds_to_samples(1.0)..]
                .chunks(seconds_to_samples(0.151))
                .enumerate()
            {
                engine.set_settings(&override_param(
                    parse_settings(mode),
                    param,
                    get_limits(param)[index % 2],
                ));
                output.extend(render_uncompensated(&mut engine, block));
            }
            let roughness = measure_max_second_difference(&output[seconds_to_samples(0.5)..]);
            assert!(roughness < 0.01, "{param:?} with {mode}: {roughness}");
        }
    }
}

#[test]
fn the_output_recovers_after_any_parameter_visits_both_limits() {
    let input = mix_at(
        mix_at(generate_hiss(4.0), 0.8, &generate_speech(1.0)),
        3.0,
        &generate_speech(0.9),
    );
    let expected = render_uncompensated(&mut create_engine(""), &input);
    for param in Param::ALL {
        let (mut engine, [low, high], default) =
            (create_engine(""), get_limits(param), param.spec().default);
        let mut output = Vec::new();
        for (plain, until) in [(default, 1.0), (low, 1.2), (high, 1.4), (default, 4.0)] {
            engine.set_settings(&override_param(Settings::default(), param, plain));
            output.extend(render_uncompensated(
                &mut engine,
                &input[output.len()..seconds_to_samples(until)],
            ));
        }
        assert!(
            measure_error_db(
                &expected[seconds_to_samples(2.5)..],
                &output[seconds_to_samples(2.5)..]
            ) < -40.0,
            "{param:?}"
        );
    }
}

#[test]
fn a_report_has_the_tone_level_the_noise_level_and_the_attenuation() {
    let find_band = |hz| {
        (0..REPORT_BAND_COUNT)
            .find(|&band| compute_band_centre_hz(band) >= hz)
            .unwrap()
    };
    let mut last = None;
    create_engine("")
        .process_observed(
            &mut [mix_at(
                generate_hiss(2.0),
                1.0,
                &generate_tone(500.0, 1.0, 0.1),
            )],
            &mut |frame| last = Some(frame.to_report()),
        )
        .unwrap();
    let report = last.unwrap();
    assert!(report.vad.is_speech() && report.gate_attenuation_db == 0.0);
    for level in [
        report.input_level_db,
        report.output_level_db,
        report.input_db[find_band(495.0)],
        report.output_db[find_band(495.0)],
    ] {
        assert_near(level, -20.0, 0.5, "tone");
    }
    // White noise of this level has -70.6 dBFS in each bin.
    assert_near(report.noise_db[find_band(6000.0)], -70.6, 3.0, "noise");
    assert!(report.input_db[find_band(6000.0)] - report.output_db[find_band(6000.0)] > 12.0);
    assert_eq!(report.input_db[find_band(9000.0)], -160.0);
}

/// The gain of weak speech and the attenuation of the noise after it, in dB.
fn measure_speech_gain_and_noise_attenuation_db(overrides: &str) -> (f32, f32) {
    let input = mix_at(
        generate_hiss(3.0),
        1.0,
        &apply_gain(&generate_speech(1.0), 0.12),
    );
    let output = denoise(overrides, &input);
    (
        -measure_band_attenuation_db(&input, &output, sample_range(1.0, 2.0), 120.0..3500.0),
        measure_attenuation_db(&input, &output, sample_range(2.4, 2.9)),
    )
}

#[test]
fn milder_alpha_rule_and_bias_attenuate_weak_speech_less() {
    for (mild, strong) in [
        ("polish=0 alpha=0.5", "polish=0 alpha=0.995"),
        ("polish=0 rule=power", "polish=0 rule=wiener"),
        ("bias=-6", "bias=6"),
    ] {
        let (mild_gain_db, strong_gain_db) = (
            measure_speech_gain_and_noise_attenuation_db(mild).0,
            measure_speech_gain_and_noise_attenuation_db(strong).0,
        );
        assert!(
            mild_gain_db > strong_gain_db + 0.5,
            "{mild} has a gain of {mild_gain_db} dB, and {strong} of {strong_gain_db} dB"
        );
    }
}

#[test]
fn polish_raises_the_noise_attenuation_to_reduction() {
    let attenuations_db = [0, 25, 50].map(|polish| {
        measure_speech_gain_and_noise_attenuation_db(&format!("reduction=40 polish={polish}")).1
    });
    assert!(
        attenuations_db[0] + 3.0 < attenuations_db[1]
            && attenuations_db[1] + 3.0 < attenuations_db[2],
        "{attenuations_db:?}"
    );
    assert_near(attenuations_db[2], 40.0, 2.0, "half Polish");
}
