use std::f32::consts::TAU;

use quell_dsp::{Engine, HumReport};

use crate::generators::{
    HUM_ONLY, SampleRate, add_signals, measure_snr_improvement_db, multiply_signals,
    subtract_signals,
};
use crate::signals::{
    apply_gain, assert_near, create_white_profile, generate_white_noise, measure_attenuation_db,
    measure_level_db, parse_settings, render, render_channels, render_uncompensated,
};

const SAMPLE_RATE: SampleRate = SampleRate(16_000.0);

/// The SNR improvement for `hum` under speech, from `start_seconds` to the end.
fn measure_improvement_db(
    rate: SampleRate,
    overrides: &str,
    hum: &[f32],
    start_seconds: f32,
) -> f32 {
    let speech_signal = rate.generate_speech(hum.len() as f32 / rate.0);
    let input = add_signals(&speech_signal, hum);
    measure_snr_improvement_db(
        &speech_signal,
        &input,
        &rate.denoise(overrides, &input),
        rate.to_samples(start_seconds)..input.len(),
    )
}

fn get_last_report(overrides: &str, input: &[f32]) -> Option<HumReport> {
    let mut report = None;
    SAMPLE_RATE
        .create_engine(overrides)
        .process_observed(&mut [input.to_vec()], &mut |frame| {
            report = frame.to_report().hum
        })
        .unwrap();
    report
}

#[test]
fn hum_within_2_percent_of_50_or_60_hz_is_cancelled_under_continuous_speech() {
    for hz in [49.0, 49.6, 50.0, 51.0, 58.8, 60.0, 60.4, 61.2] {
        let improvement_db = measure_improvement_db(
            SAMPLE_RATE,
            HUM_ONLY,
            &SAMPLE_RATE.generate_buzz(8.0, hz),
            5.5,
        );
        assert!(improvement_db > 22.0, "{hz} Hz: {improvement_db} dB");
    }
}

#[test]
fn frequency_drift_is_tracked() {
    let sinusoidal_drift = SAMPLE_RATE.generate_harmonics(10.0, 50, 0.006, |time| {
        50.0 + 0.1 * (TAU * time / 8.0).sin()
    });
    let linear_drift = SAMPLE_RATE.generate_harmonics(10.0, 50, 0.006, |time| 59.8 + 0.05 * time);
    for hum in [sinusoidal_drift, linear_drift] {
        let improvement_db = measure_improvement_db(SAMPLE_RATE, HUM_ONLY, &hum, 3.0);
        assert!(improvement_db > 20.0, "{improvement_db} dB");
    }
}

#[test]
fn harmonics_above_five_kilohertz_are_removed() {
    let rate = SampleRate(48_000.0);
    let [all, low] = [130, 100].map(|count| rate.generate_harmonics(4.0, count, 0.006, |_| 50.1));
    let (high_harmonics, speech_signal) = (subtract_signals(&all, &low), rate.generate_speech(4.0));
    let residual = subtract_signals(
        &rate.denoise(HUM_ONLY, &add_signals(&speech_signal, &all)),
        &speech_signal,
    );
    let measured_range = rate.to_range(3.0, 4.0);
    let correlate = |signal: &[f32]| {
        measured_range
            .clone()
            .map(|index| signal[index] * high_harmonics[index])
            .sum::<f32>()
    };
    assert!((correlate(&residual) / correlate(&high_harmonics)).abs() < 0.1);
}

#[test]
fn a_single_harmonic_at_100_hz_is_cancelled() {
    let improvement_db = measure_improvement_db(
        SAMPLE_RATE,
        HUM_ONLY,
        &SAMPLE_RATE.generate_harmonics(6.0, 1, 0.01, |_| 100.04),
        4.0,
    );
    assert!(improvement_db > 15.0, "{improvement_db} dB");
}

/// The residual hum under speech in each 100 ms after an edit at 4 s, in dB relative to the input
/// hum.
fn measure_residual_after_edit_db(edited_hum: &[f32]) -> Vec<f32> {
    let speech_signal = SAMPLE_RATE.generate_speech(6.0);
    let residual = subtract_signals(
        &SAMPLE_RATE.denoise(HUM_ONLY, &add_signals(&speech_signal, edited_hum)),
        &speech_signal,
    );
    let blocks = residual[SAMPLE_RATE.to_samples(4.0)..].chunks_exact(SAMPLE_RATE.to_samples(0.1));
    blocks
        .map(|block| {
            measure_level_db(block) - measure_level_db(&edited_hum[..SAMPLE_RATE.to_samples(4.0)])
        })
        .collect()
}

#[test]
fn a_splice_adds_no_hum_and_cancellation_recovers_within_600_ms() {
    for skipped_seconds in [0.003, 0.0071, 0.01, 0.0165] {
        let mut hum = SAMPLE_RATE.generate_buzz(7.0, 50.1);
        hum.drain(SAMPLE_RATE.to_range(4.0, 4.0 + skipped_seconds));
        let levels_db = measure_residual_after_edit_db(&hum);
        assert!(
            levels_db.iter().all(|&level| level < 1.0),
            "{skipped_seconds} s: {levels_db:?}"
        );
        assert!(
            levels_db[6..].iter().all(|&level| level < -18.0),
            "{skipped_seconds} s: {levels_db:?}"
        );
    }
}

#[test]
fn no_hum_is_injected_when_hum_stops_during_speech() {
    let hum = [
        SAMPLE_RATE.generate_buzz(4.0, 50.1),
        vec![0.0; SAMPLE_RATE.to_samples(2.0)],
    ]
    .concat();
    let levels_db = measure_residual_after_edit_db(&hum);
    assert!(levels_db.iter().all(|&level| level < -6.0), "{levels_db:?}");
}

#[test]
fn studio_reverts_the_subtraction_that_precedes_the_detection_of_an_edit() {
    let hum = SAMPLE_RATE.generate_harmonics(3.0, 6, 0.01, |_| 50.1);
    let noise = generate_white_noise(1, SAMPLE_RATE.to_samples(4.0), 1e-4);
    let input = add_signals(
        &[hum.clone(), vec![0.0; SAMPLE_RATE.to_samples(1.0)]].concat(),
        &noise,
    );
    let residual = subtract_signals(&SAMPLE_RATE.denoise(HUM_ONLY, &input), &noise);
    for (start, end) in [(2.9, 2.995), (3.0, 3.05)] {
        let level_db =
            measure_level_db(&residual[SAMPLE_RATE.to_range(start, end)]) - measure_level_db(&hum);
        assert!(level_db < -20.0, "from {start} s: {level_db} dB");
    }
}

#[test]
fn tape_wow_and_speed_error_are_tracked() {
    let voice = [
        vec![0.0; SAMPLE_RATE.to_samples(1.5)],
        SAMPLE_RATE.generate_speech(12.5),
    ]
    .concat();
    let target = add_signals(&voice, &generate_white_noise(2, voice.len(), 1e-4));
    for (speed, wow, wow_hz, min_improvement_db) in [
        (1.0, 0.002, 0.9, 15.0),
        (1.0, 0.004, 1.7, 10.0),
        (1.03, 0.0, 0.0, 15.0),
    ] {
        let hum = SAMPLE_RATE.generate_harmonics(14.0, 40, 0.006, |time| {
            50.0 * (speed + wow * (TAU * wow_hz * time).sin())
        });
        let input = add_signals(&target, &hum);
        let output = SAMPLE_RATE.denoise(HUM_ONLY, &input);
        let gain =
            measure_snr_improvement_db(&target, &input, &output, SAMPLE_RATE.to_range(8.0, 14.0));
        assert!(
            gain > min_improvement_db,
            "speed {speed}, wow {wow}: {gain} dB"
        );
    }
}

#[test]
fn a_change_from_50_to_60_hz_is_reacquired() {
    let hum = [
        SAMPLE_RATE.generate_buzz(3.0, 50.0),
        SAMPLE_RATE.generate_buzz(8.0, 60.0),
    ]
    .concat();
    let improvement_db = measure_improvement_db(SAMPLE_RATE, HUM_ONLY, &hum, 9.0);
    assert!(improvement_db > 20.0, "{improvement_db} dB");
}

#[test]
fn a_gap_between_clips_stays_silent_and_cancellation_resumes_within_500_ms() {
    let clip = add_signals(
        &SAMPLE_RATE.generate_buzz(2.0, 60.0),
        &generate_white_noise(1, SAMPLE_RATE.to_samples(2.0), 1e-4),
    );
    let input = [&clip[..], &vec![0.0; SAMPLE_RATE.to_samples(3.004)], &clip].concat();
    let output = SAMPLE_RATE.denoise(HUM_ONLY, &input);
    assert!(
        output[SAMPLE_RATE.to_range(2.008, 5.0)]
            .iter()
            .all(|&sample| sample == 0.0)
    );
    assert!(measure_attenuation_db(&input, &output, SAMPLE_RATE.to_range(5.5, 6.0)) > 20.0);
}

#[test]
fn hum_is_reacquired_after_a_2_s_absence() {
    let hum = [
        SAMPLE_RATE.generate_buzz(3.0, 50.02),
        vec![0.0; SAMPLE_RATE.to_samples(2.0)],
        SAMPLE_RATE.generate_buzz(6.0, 50.02),
    ]
    .concat();
    let improvement_db = measure_improvement_db(SAMPLE_RATE, HUM_ONLY, &hum, 9.5);
    assert!(improvement_db > 20.0, "{improvement_db} dB");
}

#[test]
fn the_output_equals_the_input_1_s_after_hum_stops() {
    let speech_signal = SAMPLE_RATE.generate_speech(6.0);
    let input = add_signals(
        &speech_signal,
        &[
            SAMPLE_RATE.generate_buzz(3.0, 50.0),
            vec![0.0; SAMPLE_RATE.to_samples(3.0)],
        ]
        .concat(),
    );
    let measured_range = SAMPLE_RATE.to_range(4.0, 6.0);
    assert!(SAMPLE_RATE.denoise(HUM_ONLY, &input)[measured_range.clone()] == input[measured_range]);
}

#[test]
fn reduction_and_hum_set_the_attenuation() {
    let input = add_signals(
        &SAMPLE_RATE.generate_buzz(3.0, 50.0),
        &generate_white_noise(1, SAMPLE_RATE.to_samples(3.0), 1e-5),
    );
    for (overrides, expected) in [
        ("hum=0", 0.0),
        ("hum=50", 10.0),
        ("reduction=12", 24.0),
        ("reduction=0", 0.0),
    ] {
        let output = SAMPLE_RATE.denoise(&format!("{HUM_ONLY} {overrides}"), &input);
        assert_near(
            measure_attenuation_db(&input, &output, SAMPLE_RATE.to_range(2.0, 2.9)),
            expected,
            0.5,
            overrides,
        );
    }
}

#[test]
fn hum_is_cancelled_without_added_latency_in_every_mode_and_noise_setting() {
    let speech_signal = SAMPLE_RATE.generate_speech(5.0);
    let input = add_signals(&speech_signal, &SAMPLE_RATE.generate_buzz(5.0, 60.1));
    for (mode, latency) in [("studio", 512), ("live", 0)] {
        for noise in ["auto", "profile", "voice"] {
            let mut engine =
                SAMPLE_RATE.create_engine(&format!("{HUM_ONLY} mode={mode} noise={noise}"));
            engine.set_profile(Some(&create_white_profile(SAMPLE_RATE.0, &[1e-4])));
            assert_eq!(engine.latency(), latency);
            let improvement_db = measure_snr_improvement_db(
                &speech_signal,
                &input,
                &render(&mut engine, &input),
                SAMPLE_RATE.to_range(3.0, 5.0),
            );
            assert!(improvement_db > 22.0, "{mode} {noise}: {improvement_db} dB");
        }
    }
}

#[test]
fn channels_are_tracked_independently() {
    let speech_signal = SAMPLE_RATE.generate_speech(5.0);
    let inputs = [
        add_signals(&speech_signal, &SAMPLE_RATE.generate_buzz(5.0, 50.0)),
        add_signals(&speech_signal, &SAMPLE_RATE.generate_buzz(5.0, 60.0)),
        speech_signal.clone(),
    ];
    let mut engine = Engine::new(SAMPLE_RATE.0, 3, &parse_settings(HUM_ONLY)).unwrap();
    let outputs = render_channels(&mut engine, [&inputs[0], &inputs[1], &inputs[2]]);
    for channel in 0..2 {
        assert!(
            measure_snr_improvement_db(
                &speech_signal,
                &inputs[channel],
                &outputs[channel],
                SAMPLE_RATE.to_range(3.0, 5.0)
            ) > 22.0
        );
    }
    assert!(outputs[2] == speech_signal);
}

#[test]
fn hum_is_cancelled_at_every_sample_rate() {
    for rate in [8_000.0, 11_025.0, 44_100.0, 96_000.0, 384_000.0].map(SampleRate) {
        let improvement_db =
            measure_improvement_db(rate, HUM_ONLY, &rate.generate_buzz(4.0, 59.9), 3.0);
        assert!(improvement_db > 22.0, "{rate:?}: {improvement_db} dB");
    }
}

#[test]
fn hum_cancellation_is_independent_of_input_level() {
    let speech_signal = SAMPLE_RATE.generate_speech(4.0);
    let input = add_signals(&speech_signal, &SAMPLE_RATE.generate_buzz(4.0, 50.0));
    let [quiet, nominal, loud] = [1e-3, 1.0, 1e3].map(|gain| {
        let output = apply_gain(
            &SAMPLE_RATE.denoise(HUM_ONLY, &apply_gain(&input, gain)),
            gain.recip(),
        );
        measure_snr_improvement_db(
            &speech_signal,
            &input,
            &output,
            SAMPLE_RATE.to_range(2.0, 4.0),
        )
    });
    assert!(nominal > 20.0);
    assert_near(quiet, nominal, 0.5, "60 dB down");
    assert_near(loud, nominal, 0.5, "60 dB up");
}

#[test]
fn signals_without_hum_are_bit_identical() {
    let add_noise_floor =
        |sound: Vec<f32>| add_signals(&sound, &generate_white_noise(1, sound.len(), 1e-4));
    let prepend_pause =
        |sound: Vec<f32>| add_noise_floor([vec![0.0; SAMPLE_RATE.to_samples(1.0)], sound].concat());
    let generate_pedal_note = |hz| SAMPLE_RATE.generate_harmonics(12.0, 12, 0.05, move |_| hz);
    let generate_plucked_note = |hz| {
        let note = SAMPLE_RATE.generate_harmonics(2.0, 10, 0.1, move |_| hz);
        let decay = SAMPLE_RATE.generate_signal(2.0, |time| (-1.5 * time).exp());
        multiply_signals(&note, &decay)
    };
    let generate_sequence = |hz| {
        let envelope = SAMPLE_RATE.generate_signal(0.12, |time| {
            (time.min(0.096 - time) / 0.008).clamp(0.0, 1.0) * (-6.0 * time).exp()
        });
        multiply_signals(
            &SAMPLE_RATE.generate_harmonics(0.12, 20, 0.1, move |_| hz),
            &envelope,
        )
        .repeat(80)
    };
    let generate_low_voice = |hz: f32| {
        SAMPLE_RATE.generate_harmonics(8.0, 25, 0.05, move |time| {
            hz * (1.0 + 0.01 * (TAU * 5.3 * time).sin() + 0.008 * (TAU * 0.7 * time).sin())
        })
    };
    let sounds = [
        ("speech", SAMPLE_RATE.generate_speech(8.0)),
        (
            "noise",
            generate_white_noise(1, SAMPLE_RATE.to_samples(20.0), 0.01),
        ),
        (
            "a bass line",
            prepend_pause(
                [49.0, 61.74, 50.0, 58.27, 98.0, 60.0]
                    .map(generate_plucked_note)
                    .concat(),
            ),
        ),
        (
            "a G pedal from the start",
            add_noise_floor(generate_pedal_note(49.0)),
        ),
        (
            "a G pedal under a chord",
            prepend_pause(add_signals(
                &generate_pedal_note(49.0),
                &SAMPLE_RATE.generate_chord(12.0),
            )),
        ),
        (
            "a G2 pedal after a rest",
            prepend_pause(generate_pedal_note(98.0)),
        ),
        (
            "a 60 Hz note after a rest",
            prepend_pause(generate_pedal_note(60.0)),
        ),
        (
            "sixteenths at 125 BPM from the start",
            add_noise_floor(generate_sequence(49.0)),
        ),
        (
            "sixteenths at 125 BPM after a rest",
            prepend_pause(generate_sequence(51.9)),
        ),
        (
            "a B flat pedal",
            add_noise_floor(generate_pedal_note(58.27)),
        ),
        ("a B pedal", add_noise_floor(generate_pedal_note(61.74))),
        (
            "a voice at 100 Hz",
            add_noise_floor(generate_low_voice(100.0)),
        ),
        (
            "a voice at 120 Hz",
            prepend_pause(generate_low_voice(120.0)),
        ),
        (
            "a growl at 60 Hz",
            add_noise_floor(generate_low_voice(60.0)),
        ),
    ];
    for (name, input) in sounds {
        assert!(SAMPLE_RATE.denoise(HUM_ONLY, &input) == input, "{name}");
    }
}

#[test]
fn a_note_2_hz_from_a_harmonic_is_preserved_while_hum_is_cancelled() {
    let note = [
        vec![0.0; SAMPLE_RATE.to_samples(2.0)],
        SAMPLE_RATE.generate_harmonics(4.0, 6, 0.05, |_| 98.0),
    ]
    .concat();
    let target = add_signals(&note, &generate_white_noise(1, note.len(), 1e-4));
    let input = add_signals(&target, &SAMPLE_RATE.generate_buzz(6.0, 50.0));
    let improvement_db = measure_snr_improvement_db(
        &target,
        &input,
        &SAMPLE_RATE.denoise(HUM_ONLY, &input),
        SAMPLE_RATE.to_range(2.0, 6.0),
    );
    assert!(improvement_db > 20.0, "{improvement_db} dB");
}

#[test]
fn the_report_gives_the_fundamental_harmonic_count_and_removed_level() {
    let hum = SAMPLE_RATE.generate_harmonics(4.0, 20, 0.006, |_| 59.83);
    let input = add_signals(&SAMPLE_RATE.generate_speech(4.0), &hum);
    let report = get_last_report(HUM_ONLY, &input).unwrap();
    assert_near(report.fundamental_hz, 59.83, 0.02, "frequency");
    assert_near(report.harmonic_count as f32, 20.0, 2.0, "harmonics");
    assert_near(report.removed_db, measure_level_db(&hum), 0.5, "level");
    // An attenuation of 6 dB subtracts half of the amplitude.
    let half = get_last_report("reduction=6", &input).unwrap();
    assert_near(
        half.removed_db,
        measure_level_db(&hum) - 6.0,
        0.5,
        "half the level",
    );
    assert_eq!(
        get_last_report(HUM_ONLY, &SAMPLE_RATE.generate_speech(4.0)),
        None
    );
    for overrides in ["hum=0", "reduction=0", "mix=0", "bypass=on"] {
        assert_eq!(get_last_report(overrides, &input), None, "{overrides}");
    }
}

#[test]
fn a_step_of_the_hum_parameter_is_ramped() {
    let input = SAMPLE_RATE.generate_harmonics(3.0, 3, 0.1, |_| 50.0);
    let (before, after) = input.split_at(SAMPLE_RATE.to_samples(2.003));
    let mut engine = SAMPLE_RATE.create_engine(&format!("{HUM_ONLY} mode=live"));
    let mut output = render_uncompensated(&mut engine, before);
    engine.set_settings(&parse_settings(&format!("{HUM_ONLY} mode=live hum=0")));
    output.extend(render_uncompensated(&mut engine, after));
    let measure_max_slope = |signal: &[f32]| {
        signal
            .windows(2)
            .map(|pair| (pair[1] - pair[0]).abs())
            .fold(0.0, f32::max)
    };
    assert!(measure_attenuation_db(&input, &output, SAMPLE_RATE.to_range(1.8, 2.0)) > 30.0);
    assert!(measure_max_slope(&output) < 1.2 * measure_max_slope(&input));
    assert!(output[SAMPLE_RATE.to_samples(2.1)..] == input[SAMPLE_RATE.to_samples(2.1)..]);
}
