//! The declicker and the hum canceller together: mixing, block sizes, reset and extreme input.

use crate::generators::{
    HUM_ONLY, SampleRate, add_signals, measure_snr_improvement_db, subtract_signals,
};
use crate::signals::{apply_gain, generate_white_noise, measure_error_db, render_uncompensated};

const SAMPLE_RATE: SampleRate = SampleRate(48_000.0);

fn format_settings(overrides: &str) -> String {
    format!("{HUM_ONLY} clicks=50 {overrides}")
}

fn generate_damaged_speech(rate: SampleRate) -> Vec<f32> {
    add_signals(
        &add_signals(&rate.generate_speech(3.0), &rate.generate_buzz(3.0, 50.0)),
        &rate.generate_crackle(3.0, 20.0),
    )
}

#[test]
fn listen_mix_and_bypass_apply_to_hum_and_click_removal() {
    let input = generate_damaged_speech(SAMPLE_RATE);
    let output = SAMPLE_RATE.denoise(&format_settings(""), &input);
    assert!(
        measure_snr_improvement_db(
            &SAMPLE_RATE.generate_speech(3.0),
            &input,
            &output,
            SAMPLE_RATE.to_range(2.0, 2.9)
        ) > 6.0
    );
    let removed = subtract_signals(&input, &output);
    assert!(
        measure_error_db(
            &removed,
            &SAMPLE_RATE.denoise(&format_settings("listen=removed"), &input)
        ) < -80.0
    );
    let half = apply_gain(&add_signals(&input, &output), 0.5);
    assert!(
        measure_error_db(
            &half,
            &SAMPLE_RATE.denoise(&format_settings("mix=50"), &input)
        ) < -80.0
    );
    assert!(SAMPLE_RATE.denoise(&format_settings("bypass=on"), &input) == input);
}

#[test]
fn the_output_is_independent_of_block_size_and_processing_does_not_allocate() {
    let mut random = fastrand::Rng::with_seed(1);
    for rate in [11_025.0, 48_000.0, 88_200.0].map(SampleRate) {
        let (mut engine, mut output) = (
            rate.create_engine(&format_settings("")),
            generate_damaged_speech(rate),
        );
        let expected = render_uncompensated(&mut rate.create_engine(&format_settings("")), &output);
        let allocations = allocation_counter::measure(|| {
            let mut remaining = &mut output[..];
            while !remaining.is_empty() {
                let block_size = [0, 1, 7, 32, 500][random.usize(..5)].min(remaining.len());
                engine
                    .process(&mut [remaining.split_off_mut(..block_size).unwrap()])
                    .unwrap();
            }
        });
        assert_eq!(allocations.count_total, 0);
        assert!(output == expected, "{rate:?}");
    }
}

#[test]
fn the_output_after_reset_equals_that_of_a_new_engine() {
    let (mut engine, input) = (
        SAMPLE_RATE.create_engine(&format_settings("")),
        generate_damaged_speech(SAMPLE_RATE),
    );
    let first = render_uncompensated(&mut engine, &input);
    engine.reset();
    assert!(render_uncompensated(&mut engine, &input) == first);
}

#[test]
fn extreme_inputs_give_bounded_output_and_cancellation_recovers() {
    let rate = SampleRate(16_000.0);
    let generate_square = |hz: f32, level: f32| {
        rate.generate_signal(2.0, move |time| level.copysign((time * hz).fract() - 0.5))
    };
    let extremes = [
        generate_square(50.0, 999.0),
        generate_square(60.0, 1e-9),
        vec![999.0; rate.to_samples(1.0)],
        rate.repeat_at_times(2.0, (0..100).map(|index| 0.019 * index as f32), &[999.0]),
        generate_square(50.0, 1e-30),
        generate_white_noise(1, rate.to_samples(1.0), 200.0),
        generate_square(8000.0, 999.0),
        rate.repeat_at_times(1.0, [0.3, 0.6], &[1e-12, f32::NAN, -999.0]),
    ];
    let input = [
        extremes.concat(),
        vec![0.0; rate.to_samples(0.5)],
        add_signals(&rate.generate_speech(3.0), &rate.generate_buzz(3.0, 50.0)),
    ]
    .concat();
    let output = rate.denoise(&format_settings(""), &input);
    assert!(output.iter().all(|sample| sample.abs() < 1e4));
    let speech_start = input.len() - rate.to_samples(3.0);
    let improvement_db = measure_snr_improvement_db(
        &rate.generate_speech(3.0),
        &input[speech_start..],
        &output[speech_start..],
        rate.to_range(2.0, 2.9),
    );
    assert!(improvement_db > 10.0, "{improvement_db} dB");
}
