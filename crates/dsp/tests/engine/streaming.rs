//! Invariance to block size, sample rate and level, and the reported latency.

use quell_dsp::{ConfigError, Engine, InstructionSet, Mode, Settings};

use crate::signals::*;

const SAMPLE_RATES: [f32; 10] = [
    8e3, 11_025.0, 16e3, 22_050.0, 44_100.0, 48e3, 50_123.0, 96e3, 192e3, 384e3,
];

#[test]
fn with_no_reduction_the_output_is_the_input_delayed_by_the_reported_latency() {
    for rate in SAMPLE_RATES {
        let input = generate_white_noise(2, (rate * 0.4) as usize, 0.3);
        for overrides in [
            "",
            "lookahead=33",
            "lookahead=250",
            "mode=live",
            "mode=live lookahead=50",
            "noise=voice",
        ] {
            let mut engine = Engine::new(
                rate,
                1,
                &parse_settings(&format!("reduction=0 {overrides}")),
            )
            .unwrap();
            let delayed = [
                &vec![0.0; engine.latency()],
                &input[..input.len() - engine.latency()],
            ]
            .concat();
            assert!(
                render_uncompensated(&mut engine, &input) == delayed,
                "{rate} Hz, {overrides}"
            );
        }
    }
}

#[test]
fn latency_is_at_most_32_ms_and_none_in_live_mode() {
    for rate in SAMPLE_RATES {
        let get_latency_seconds = |overrides| {
            Engine::new(rate, 1, &parse_settings(overrides))
                .unwrap()
                .latency() as f32
                / rate
        };
        assert!(
            (0.03..=0.032).contains(&get_latency_seconds("")),
            "{rate} Hz"
        );
        assert_near(
            get_latency_seconds("lookahead=100") - get_latency_seconds(""),
            0.1,
            1.0 / rate,
            rate,
        );
        assert_eq!(get_latency_seconds("mode=live lookahead=100"), 0.0);
    }
}

/// A profile far above the signal sets every gain to the floor, so the whole signal passes
/// through the renderer.
#[test]
fn a_flat_gain_reconstructs_the_input() {
    for rate in SAMPLE_RATES {
        let input = generate_white_noise(3, (rate * 0.2) as usize, 0.001);
        for mode in Mode::ALL {
            let mut engine = Engine::new(
                rate,
                1,
                &Settings {
                    mode,
                    ..parse_settings("noise=profile")
                },
            )
            .unwrap();
            engine.set_profile(Some(&create_white_profile(rate, &[10.0])));
            let steady_state = input.len() / 4..;
            let error = measure_error_db(
                &apply_gain(&input[steady_state.clone()], 0.1),
                &render(&mut engine, &input)[steady_state],
            );
            assert!(error < -70.0, "{rate} Hz, {mode:?}: {error} dB");
        }
    }
}

#[test]
fn the_output_is_independent_of_the_block_size() {
    let (input, mut rng) = (generate_noisy_speech(), fastrand::Rng::with_seed(4));
    for settings in create_settings_variants().map(|settings| Settings {
        gate: 30.0,
        lookahead: 13.0,
        ..settings
    }) {
        let expected =
            render_uncompensated(&mut Engine::new(SAMPLE_RATE, 1, &settings).unwrap(), &input);
        for max_block_size in [1, 7, 129, 5000] {
            let (mut engine, mut output) =
                (Engine::new(SAMPLE_RATE, 1, &settings).unwrap(), Vec::new());
            while output.len() < input.len() {
                let end = (output.len() + rng.usize(0..=max_block_size)).min(input.len());
                output.extend(render_uncompensated(&mut engine, &input[output.len()..end]));
            }
            assert!(
                output == expected,
                "blocks up to {max_block_size}, {settings:?}"
            );
        }
    }
}

#[test]
fn a_reset_engine_renders_like_a_new_one() {
    for settings in create_settings_variants().map(|settings| Settings {
        gate: 20.0,
        ..settings
    }) {
        let mut engine = Engine::new(SAMPLE_RATE, 1, &settings).unwrap();
        let first = render_uncompensated(&mut engine, &generate_noisy_speech());
        render_uncompensated(
            &mut engine,
            &mix_at(
                generate_white_noise(5, 7001, 0.05),
                0.2,
                &generate_speech(1.0),
            ),
        );
        engine.reset();
        assert!(
            render_uncompensated(&mut engine, &generate_noisy_speech()) == first,
            "{settings:?}"
        );
    }
}

#[test]
fn processing_is_scale_invariant() {
    for settings in create_settings_variants().map(|settings| Settings {
        gate: 20.0,
        ..settings
    }) {
        let denoise_at_gain = |gain: f32| {
            apply_gain(
                &render(
                    &mut Engine::new(SAMPLE_RATE, 1, &settings).unwrap(),
                    &apply_gain(&generate_noisy_speech(), gain),
                ),
                1.0 / gain,
            )
        };
        for gain in [0.01, 1e-4, 100.0] {
            let error = measure_error_db(&denoise_at_gain(1.0), &denoise_at_gain(gain));
            assert!(error < -60.0, "{gain}: {error} dB, {settings:?}");
        }
    }
}

#[test]
fn narrower_instruction_sets_agree_with_the_widest() {
    use InstructionSet::*;
    for settings in create_settings_variants() {
        let input = mix_at(
            generate_white_noise(1, 96_000, HISS_RMS),
            2.0,
            &generate_speech_at_rate(48e3, 1.0),
        );
        let [widest, narrower @ ..] = [Widest, Avx2, Baseline].map(|set| {
            render(
                &mut Engine::with_instruction_set(set, 48e3, 1, &settings).unwrap(),
                &input,
            )
        });
        for output in narrower {
            let error = measure_error_db(&widest, &output);
            assert!(error < -80.0, "{error} dB, {settings:?}");
        }
    }
}

/// The same clip at every rate: a sum of sinusoids that approximates noise up to 4 kHz, and speech.
#[test]
fn attenuation_is_independent_of_the_sample_rate() {
    let measure_attenuations_db = |rate: f32| {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut input = vec![0.0; (rate * 0.6) as usize];
        input.extend(apply_gain(&generate_speech_at_rate(rate, 0.5), 0.15));
        input.resize((rate * 1.6) as usize, 0.0);
        for _ in 0..1500 {
            let step = num_complex::Complex64::cis(
                std::f64::consts::TAU * rng.f64() * 3900.0 / f64::from(rate),
            );
            let mut phasor =
                num_complex::Complex64::from_polar(1e-4, std::f64::consts::TAU * rng.f64());
            for sample in &mut input {
                (phasor.re, phasor.im) = (
                    phasor.re * step.re - phasor.im * step.im,
                    phasor.re * step.im + phasor.im * step.re,
                );
                *sample += phasor.re as f32;
            }
        }
        let output = render(
            &mut Engine::new(rate, 1, &Settings::default()).unwrap(),
            &input,
        );
        [(0.6, 1.1), (1.3, 1.55)].map(|(from, to)| {
            measure_attenuation_db(
                &input,
                &output,
                (from * rate) as usize..(to * rate) as usize,
            )
        })
    };
    let expected = measure_attenuations_db(16e3);
    for rate in [8e3, 44_100.0, 96e3] {
        for (attenuation_db, expected) in measure_attenuations_db(rate).into_iter().zip(expected) {
            assert_near(attenuation_db, expected, 1.0, rate);
        }
    }
}

#[test]
fn hiss_is_attenuated_by_reduction_at_every_sample_rate() {
    for rate in SAMPLE_RATES {
        let input = generate_white_noise(8, rate as usize, HISS_RMS);
        for settings in create_settings_variants() {
            let output = render(&mut Engine::new(rate, 1, &settings).unwrap(), &input);
            assert_near(
                measure_attenuation_db(&input, &output, input.len() / 2..input.len() * 9 / 10),
                20.0,
                1.0,
                (rate, settings),
            );
        }
    }
}

#[test]
fn attenuation_and_timestamps_do_not_drift_in_ten_hours() {
    let input = generate_white_noise(9, 80_000, HISS_RMS);
    let (mut engine, mut block, mut seconds) = (
        Engine::new(8e3, 1, &Settings::default()).unwrap(),
        input.clone(),
        0.0,
    );
    let allocations = allocation_counter::measure(|| {
        for _ in 0..3600 {
            block.copy_from_slice(&input);
            engine
                .process_observed(&mut [&mut block], &mut |frame| seconds = frame.seconds)
                .unwrap();
        }
    });
    assert_eq!(allocations.count_total, 0);
    assert_near(
        measure_level_db(&input) - measure_level_db(&block),
        20.0,
        0.5,
        "attenuation",
    );
    assert!((seconds - (36_000.0 - 0.016)).abs() < 1e-6, "{seconds}");
}

#[test]
fn unsupported_sample_rates_and_channel_counts_are_rejected() {
    let get_config_error = |rate, channels| Engine::new(rate, channels, &Settings::default()).err();
    assert_eq!(
        get_config_error(7999.0, 1),
        Some(ConfigError::SampleRate(7999.0))
    );
    assert_eq!(
        get_config_error(384_001.0, 1),
        Some(ConfigError::SampleRate(384_001.0))
    );
    assert!(get_config_error(f32::NAN, 1).is_some());
    assert_eq!(
        get_config_error(48e3, 0),
        Some(ConfigError::ChannelCount(0))
    );
    assert_eq!(
        get_config_error(48e3, 33),
        Some(ConfigError::ChannelCount(33))
    );
}
