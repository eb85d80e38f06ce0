//! The VAD's timing, the gate, and Lookahead.

use quell_dsp::Engine;

use crate::signals::*;

/// The gate alone: with no Reduction, output over input is its gain.
fn apply_gate(overrides: &str, input: &[f32]) -> Vec<f32> {
    denoise(&format!("reduction=0 gate=60 {overrides}"), input)
}

#[test]
fn transitions_are_timestamped_at_the_start_of_the_pending_state() {
    for rate in [8e3, 44_100.0] {
        let mut input = generate_white_noise(1, 4 * rate as usize, HISS_RMS);
        let word = generate_voiced(rate, 1.0, |time| (150.0 + 50.0 * time, 0.05));
        input[rate as usize..]
            .iter_mut()
            .zip(word)
            .for_each(|(sum, sample)| *sum += sample);
        let (mut engine, mut changes) = (
            Engine::new(rate, 1, &parse_settings("min-speech=200 min-silence=500")).unwrap(),
            Vec::new(),
        );
        engine
            .process_observed(&mut [input], &mut |frame| {
                changes.extend(frame.speech_change.map(|change| {
                    (
                        change.is_speech,
                        change.seconds as f32,
                        frame.seconds as f32,
                    )
                }));
            })
            .unwrap();
        assert_eq!(changes.len(), 2, "{changes:?}");
        for (change, (speech, seconds, confirmation_seconds)) in changes
            .into_iter()
            .zip([(true, 1.0, 0.2), (false, 2.0, 0.5)])
        {
            assert_eq!(change.0, speech);
            assert_near(change.1, seconds, 0.02, "timestamp");
            assert_near(
                change.2 - change.1,
                confirmation_seconds + 0.004,
                0.0045,
                "confirmation_seconds",
            );
        }
    }
}

#[test]
fn the_gate_attenuates_only_in_pauses() {
    let output = denoise("gate=30", &generate_noisy_speech());
    assert_near(
        measure_attenuation_db(&generate_noisy_speech(), &output, sample_range(2.6, 2.9)),
        50.0,
        1.0,
        "pause",
    );
    assert!(
        measure_attenuation_db(&generate_noisy_speech(), &output, sample_range(1.0, 2.0)) < 0.5
    );
}

#[test]
fn an_initial_fricative_is_preserved_for_any_min_speech() {
    let input = mix_at(
        generate_hiss(2.0),
        1.003,
        &[generate_fricative(0.1, 0.015), generate_speech(0.6)].concat(),
    );
    let onset = sample_range(1.003, 1.02);
    let first = apply_gate("min-speech=0", &input);
    assert!(measure_attenuation_db(&input, &first, onset.clone()) < 0.5);
    assert!(apply_gate("min-speech=500", &input)[onset.clone()] == first[onset]);
    assert!(
        measure_attenuation_db(
            &input,
            &denoise("gate=60", &input),
            sample_range(1.003, 1.1)
        ) < 1.5
    );
}

#[test]
fn the_gate_stays_open_for_min_silence_after_speech() {
    let input = mix_at(
        generate_hiss(3.0),
        1.0,
        &generate_voiced(SAMPLE_RATE, 0.5, |_| (150.0, 0.05)),
    );
    let output = apply_gate("min-silence=400", &input);
    assert!(output[sample_range(1.0, 1.88)] == input[sample_range(1.0, 1.88)]);
    assert!(measure_attenuation_db(&input, &output, sample_range(2.05, 2.9)) > 59.0);
}

#[test]
fn lookahead_prevents_a_click_from_opening_the_gate() {
    for (min_speech, click) in [(50, 0.017), (100, 0.067), (100, 0.001)] {
        for start in [1.0, 1.003, 1.0079] {
            let input = mix_at(
                generate_hiss(2.0),
                start,
                &generate_white_noise(3, seconds_to_samples(click), 0.2),
            );
            let measure_case_db = |lookahead| {
                measure_attenuation_db(
                    &input,
                    &apply_gate(
                        &format!("min-speech={min_speech} lookahead={lookahead}"),
                        &input,
                    ),
                    sample_range(0.9, 1.3),
                )
            };
            assert!(measure_case_db(0) < 1.0);
            assert_near(
                measure_case_db(min_speech),
                60.0,
                0.1,
                (min_speech, click, start),
            );
        }
    }
}

#[test]
fn the_gate_closes_within_40_ms_of_an_unconfirmed_burst() {
    let input = mix_at(
        generate_hiss(2.0),
        1.0,
        &generate_white_noise(3, seconds_to_samples(0.005), 0.2),
    );
    assert!(
        measure_attenuation_db(
            &input,
            &apply_gate("min-speech=100", &input),
            sample_range(1.04, 1.3)
        ) > 59.0
    );
}

#[test]
fn extra_lookahead_preserves_a_fricative_below_the_threshold() {
    let input = mix_at(
        generate_hiss(2.0),
        1.0,
        &[
            generate_fricative(0.06, HISS_RMS / 3.0),
            generate_speech(0.5),
        ]
        .concat(),
    );
    let measure_case_db = |lookahead| {
        measure_attenuation_db(
            &input,
            &apply_gate(&format!("min-speech=50 lookahead={lookahead}"), &input),
            sample_range(1.0, 1.03),
        )
    };
    assert!(measure_case_db(50) > 30.0);
    assert!(measure_case_db(110) < 0.1);
}

#[test]
fn the_gates_slope_is_bounded_under_any_automation() {
    let (mut engine, mut rng, mut output) = (
        create_engine("reduction=0"),
        fastrand::Rng::with_seed(1),
        Vec::new(),
    );
    for _ in 0..600 {
        let (gate, threshold) = (rng.u8(0..=1) * 60, rng.i8(-20..=20));
        engine.set_settings(&parse_settings(&format!(
            "reduction=0 min-speech=0 min-silence=0 gate={gate} threshold={threshold}"
        )));
        let block: Vec<f32> = (0..rng.usize(1..400))
            .map(|_| if rng.bool() { 1.0 } else { -1.0 })
            .collect();
        output.extend(
            render_uncompensated(&mut engine, &block)
                .iter()
                .map(|sample| sample.abs()),
        );
    }
    let gains = &output[engine.latency()..];
    assert!(gains.iter().any(|&gain| gain < 0.01));
    assert!(
        gains
            .windows(2)
            .all(|pair| (pair[1] - pair[0]).abs() <= 1.01 / seconds_to_samples(0.008) as f32)
    );
}

#[test]
fn initial_noise_is_not_classified_as_speech() {
    let mut change_count = 0;
    let mut count_changes =
        |frame: &quell_dsp::FrameStats| change_count += usize::from(frame.speech_change.is_some());
    let mut input = [[generate_silence(0.5), generate_hiss(2.0)].concat()];
    create_engine("")
        .process_observed(&mut input, &mut count_changes)
        .unwrap();
    assert_eq!(change_count, 0);
}

#[test]
fn the_gate_stays_open_during_a_sustained_chord() {
    let input = mix_at(
        generate_hiss(14.0),
        1.0,
        &generate_chord(&[220.0, 277.2, 329.6], 12.0, 0.002),
    );
    let output = apply_gate("", &input);
    assert!(measure_attenuation_range_db(&input, &output, 1.1, 12.9).1 < 0.1);
    assert!(measure_attenuation_db(&input, &output, sample_range(13.6, 13.9)) > 59.0);
}
