use std::f32::consts::TAU;

use crate::generators::{
    CLICKS_ONLY, SampleRate, add_signals, measure_snr_improvement_db, multiply_signals,
};
use crate::signals::{
    apply_gain, assert_near, generate_white_noise, measure_error_db, measure_max_second_difference,
    render_uncompensated,
};

const SAMPLE_RATE: SampleRate = SampleRate(48_000.0);
const EVENT_TIMES: [f32; 5] = [0.2, 0.3713, 0.5021, 0.6537, 0.8109];

fn measure_improvement_db(rate: SampleRate, overrides: &str, target: &[f32], input: &[f32]) -> f32 {
    measure_snr_improvement_db(
        target,
        input,
        &rate.denoise(overrides, input),
        rate.to_samples(0.05)..input.len() - rate.to_samples(0.05),
    )
}

fn count_repairs(input: &[f32]) -> u32 {
    let mut count = 0;
    SAMPLE_RATE
        .create_engine(CLICKS_ONLY)
        .process_observed(&mut [input.to_vec()], &mut |frame| {
            count += frame.to_report().click_count
        })
        .unwrap();
    count
}

#[test]
fn crackle_is_repaired_in_music_and_speech() {
    for target in [
        SAMPLE_RATE.generate_chord(2.0),
        SAMPLE_RATE.generate_speech(2.0),
    ] {
        let improvement_db = measure_improvement_db(
            SAMPLE_RATE,
            CLICKS_ONLY,
            &target,
            &add_signals(&target, &SAMPLE_RATE.generate_crackle(2.0, 30.0)),
        );
        assert!(improvement_db > 7.0, "{improvement_db} dB");
    }
}

#[test]
fn digital_clicks_are_repaired() {
    let target = SAMPLE_RATE.generate_chord(1.0);
    for click in [&[0.5][..], &[-0.05], &[0.3, -0.4, 0.2], &[0.2; 12]] {
        let improvement_db = measure_improvement_db(
            SAMPLE_RATE,
            CLICKS_ONLY,
            &target,
            &add_signals(
                &target,
                &SAMPLE_RATE.repeat_at_times(1.0, EVENT_TIMES, click),
            ),
        );
        assert!(improvement_db > 10.0, "{click:?}: {improvement_db} dB");
    }
}

#[test]
fn dropouts_of_up_to_two_milliseconds_are_filled() {
    let target = SAMPLE_RATE.generate_harmonics(1.0, 4, 0.1, |_| 330.0);
    for (ms, min_improvement_db) in [(0.2, 15.0), (1.0, 20.0), (2.0, 20.0)] {
        let mut input = target.clone();
        for time in EVENT_TIMES {
            input[SAMPLE_RATE.to_range(time, time + ms / 1000.0)].fill(0.0);
        }
        let improvement_db = measure_improvement_db(SAMPLE_RATE, CLICKS_ONLY, &target, &input);
        assert!(
            improvement_db > min_improvement_db,
            "{ms} ms: {improvement_db} dB"
        );
        let (interior, output) = (
            SAMPLE_RATE.to_range(0.05, 0.95),
            SAMPLE_RATE.denoise(CLICKS_ONLY, &input),
        );
        assert!(
            measure_max_second_difference(&output[interior.clone()])
                < measure_max_second_difference(&input[interior]) / 5.0,
            "{ms} ms: discontinuity at the edges"
        );
    }
}

#[test]
fn a_pulse_wave_is_not_detected_as_dropouts() {
    for (hz, silent_ms) in [(100.0, 1.0), (440.0, 0.5), (55.0, 2.0)] {
        let is_high = |time: f32| (time * hz).fract() > silent_ms * hz / 1000.0;
        let input = SAMPLE_RATE.generate_signal(1.0, |time| 0.2 * f32::from(is_high(time)));
        let interior = SAMPLE_RATE.to_range(0.05, 0.95);
        let output = SAMPLE_RATE.denoise(CLICKS_ONLY, &input);
        let change_db = measure_error_db(&input[interior.clone()], &output[interior]);
        assert!(change_db < -25.0, "{hz} Hz: {change_db} dB");
    }
}

#[test]
fn a_single_sample_impulse_in_white_noise_is_repaired() {
    let target = generate_white_noise(3, SAMPLE_RATE.to_samples(1.0), 1e-3);
    let input = add_signals(
        &target,
        &SAMPLE_RATE.repeat_at_times(1.0, EVENT_TIMES, &[0.06]),
    );
    let improvement_db = measure_improvement_db(SAMPLE_RATE, CLICKS_ONLY, &target, &input);
    assert!(improvement_db > 10.0, "{improvement_db} dB");
}

#[test]
fn mouth_clicks_are_repaired() {
    let target = SAMPLE_RATE.generate_speech(1.0);
    let mouth_click = add_signals(
        &SAMPLE_RATE.generate_damped_sine(2600.0, 0.25, 0.04),
        &SAMPLE_RATE.generate_damped_sine(5200.0, 0.25, 0.03),
    );
    let improvement_db = measure_improvement_db(
        SAMPLE_RATE,
        CLICKS_ONLY,
        &target,
        &add_signals(
            &target,
            &SAMPLE_RATE.repeat_at_times(1.0, EVENT_TIMES, &mouth_click),
        ),
    );
    assert!(improvement_db > 6.0, "{improvement_db} dB");
}

#[test]
fn samples_over_5_ms_from_a_click_are_bit_identical() {
    for rate in [16_000.0, 48_000.0, 96_000.0].map(SampleRate) {
        let input = add_signals(
            &rate.generate_chord(1.0),
            &rate.repeat_at_times(
                1.0,
                EVENT_TIMES,
                &rate.generate_damped_sine(3000.0, 0.1, 0.4),
            ),
        );
        let output = rate.denoise(CLICKS_ONLY, &input);
        let is_near_click = |index: usize| {
            EVENT_TIMES
                .iter()
                .any(|&time| index.abs_diff(rate.to_samples(time)) < rate.to_samples(0.005))
        };
        let mut changed = rate
            .to_range(0.05, 0.95)
            .filter(|&index| output[index].to_bits() != input[index].to_bits());
        assert!(
            changed.clone().count() > 0 && changed.all(is_near_click),
            "{rate:?}"
        );
    }
}

#[test]
fn drums_plucks_plosives_and_a_low_voice_are_not_clicks() {
    let generate_burst = |seed, decay_ms: f32, level| -> Vec<f32> {
        let envelope =
            SAMPLE_RATE.generate_signal(0.008 * decay_ms, |time| (-1000.0 * time / decay_ms).exp());
        multiply_signals(
            &generate_white_noise(seed, envelope.len(), level),
            &envelope,
        )
    };
    let generate_modes = |partials: &[(f32, f32, f32)]| {
        let modes = partials.iter().map(|&(hz, ms, level)| {
            SAMPLE_RATE.repeat_at_times(
                0.15,
                [0.0],
                &SAMPLE_RATE.generate_damped_sine(hz, ms, level),
            )
        });
        modes
            .reduce(|all, partial| add_signals(&all, &partial))
            .unwrap()
    };
    // Karplus–Strong synthesis.
    let mut pluck = generate_white_noise(5, 240, 0.1);
    for index in 240..SAMPLE_RATE.to_samples(0.5) {
        pluck.push(0.495 * (pluck[index - 240] + pluck[index - 239]));
    }
    let formants = generate_modes(&[
        (650.0, 4.0, 0.15),
        (1100.0, 3.0, 0.08),
        (2500.0, 2.0, 0.04),
        (3500.0, 1.5, 0.02),
    ]);
    let generate_pulse_times = |hz: f32| {
        (0..(0.7 * hz) as usize)
            .map(move |pulse| 0.1 + (pulse as f32 + 0.03 * (TAU * 0.37 * pulse as f32).sin()) / hz)
    };
    let sounds = [
        (
            "a snare",
            SAMPLE_RATE.repeat_at_times(
                1.0,
                EVENT_TIMES,
                &add_signals(
                    &generate_burst(1, 30.0, 0.2),
                    &SAMPLE_RATE.generate_damped_sine(190.0, 30.0, 0.3),
                ),
            ),
        ),
        (
            "a hi-hat",
            SAMPLE_RATE.repeat_at_times(1.0, EVENT_TIMES, &generate_burst(2, 8.0, 0.2)),
        ),
        (
            "a kick",
            SAMPLE_RATE.repeat_at_times(
                1.0,
                EVENT_TIMES,
                &generate_modes(&[(60.0, 18.0, 0.6), (2500.0, 4.0, 0.1)]),
            ),
        ),
        (
            "a wood block",
            SAMPLE_RATE.repeat_at_times(
                1.0,
                EVENT_TIMES,
                &generate_modes(&[(1800.0, 6.0, 0.4), (4700.0, 3.0, 0.3)]),
            ),
        ),
        (
            "a plucked string",
            SAMPLE_RATE.repeat_at_times(1.0, EVENT_TIMES, &pluck),
        ),
        (
            "plosives",
            add_signals(
                &SAMPLE_RATE.generate_speech(1.0),
                &SAMPLE_RATE.repeat_at_times(1.0, EVENT_TIMES, &generate_burst(3, 6.0, 0.05)),
            ),
        ),
        (
            "a low voice",
            SAMPLE_RATE.repeat_at_times(1.0, generate_pulse_times(75.0), &formants),
        ),
        (
            "a creak",
            SAMPLE_RATE.repeat_at_times(1.0, generate_pulse_times(50.0), &formants),
        ),
    ];
    for (name, sound) in sounds {
        let input = add_signals(&sound, &generate_white_noise(1, sound.len(), 1e-4));
        let interior = SAMPLE_RATE.to_range(0.05, 0.95);
        let change_db = measure_error_db(
            &input[interior.clone()],
            &SAMPLE_RATE.denoise(CLICKS_ONLY, &input)[interior],
        );
        assert!(change_db < -40.0, "{name}: {change_db} dB");
    }
}

#[test]
fn the_report_counts_the_repairs() {
    assert_eq!(count_repairs(&SAMPLE_RATE.generate_chord(1.0)), 0);
    assert_eq!(
        count_repairs(&add_signals(
            &SAMPLE_RATE.generate_chord(1.0),
            &SAMPLE_RATE.repeat_at_times(1.0, EVENT_TIMES, &[0.3])
        )),
        5
    );
}

#[test]
fn the_repair_rate_is_limited_at_any_click_density() {
    for clicks_per_second in [500.0, 2000.0, 10_000.0] {
        let count = count_repairs(&add_signals(
            &SAMPLE_RATE.generate_chord(1.0),
            &SAMPLE_RATE.generate_crackle(1.0, clicks_per_second),
        ));
        assert!(
            count <= 308,
            "{count} repairs at {clicks_per_second} clicks per second"
        );
    }
}

#[test]
fn a_higher_amount_repairs_weaker_clicks() {
    let target = add_signals(
        &SAMPLE_RATE.generate_chord(2.0),
        &generate_white_noise(4, SAMPLE_RATE.to_samples(2.0), 0.004),
    );
    let input = add_signals(
        &target,
        &apply_gain(&SAMPLE_RATE.generate_crackle(2.0, 20.0), 0.25),
    );
    let [low_amount_db, high_amount_db] = [1, 100].map(|amount| {
        measure_improvement_db(
            SAMPLE_RATE,
            &format!("reduction=0 clicks={amount}"),
            &target,
            &input,
        )
    });
    assert!(
        high_amount_db > low_amount_db + 1.0,
        "{low_amount_db} and {high_amount_db} dB"
    );
}

#[test]
fn crackle_is_repaired_at_every_sample_rate() {
    for rate in [
        8_000.0, 11_025.0, 22_050.0, 32_000.0, 44_100.0, 88_200.0, 192_000.0, 384_000.0,
    ]
    .map(SampleRate)
    {
        let target = rate.generate_chord(1.0);
        let improvement_db = measure_improvement_db(
            rate,
            CLICKS_ONLY,
            &target,
            &add_signals(&target, &rate.generate_crackle(1.0, 20.0)),
        );
        // Below 16 kHz the clicks' spectrum lies within the chord's.
        let min_improvement_db = if rate.0 < 16_000.0 { 2.0 } else { 6.0 };
        assert!(
            improvement_db > min_improvement_db,
            "{rate:?}: {improvement_db} dB"
        );
    }
}

#[test]
fn click_repair_is_independent_of_input_level() {
    let target = SAMPLE_RATE.generate_chord(1.0);
    let input = add_signals(&target, &SAMPLE_RATE.generate_crackle(1.0, 20.0));
    let [quiet, nominal, loud] = [1e-3, 1.0, 1e3].map(|gain| {
        measure_improvement_db(
            SAMPLE_RATE,
            CLICKS_ONLY,
            &apply_gain(&target, gain),
            &apply_gain(&input, gain),
        )
    });
    assert_near(quiet, nominal, 0.5, "60 dB down");
    assert_near(loud, nominal, 0.5, "60 dB up");
}

#[test]
fn the_added_latency_is_reported_and_at_most_8_ms() {
    for rate in [
        8_000.0, 8_001.0, 11_025.0, 37_800.0, 44_100.0, 48_000.0, 50_001.0, 64_000.0, 176_400.0,
        384_000.0,
    ]
    .map(SampleRate)
    {
        let mut engine = rate.create_engine(CLICKS_ONLY);
        let (latency, input) = (
            engine.latency(),
            generate_white_noise(1, rate.to_samples(0.2), 0.1),
        );
        let added_latency = latency - rate.create_engine("").latency();
        assert!(
            added_latency > 0 && added_latency as f32 <= 0.008 * rate.0,
            "{rate:?}: {added_latency}"
        );
        let start = rate.to_samples(0.05);
        assert!(
            render_uncompensated(&mut engine, &input)[latency + start..]
                == input[start..input.len() - latency],
            "{rate:?}"
        );
    }
}

#[test]
fn the_declicker_is_disabled_by_default_and_in_live_mode() {
    let input = add_signals(
        &SAMPLE_RATE.generate_chord(1.0),
        &SAMPLE_RATE.generate_crackle(1.0, 20.0),
    );
    assert!(SAMPLE_RATE.denoise("reduction=0", &input) == input);
    assert!(
        render_uncompensated(
            &mut SAMPLE_RATE.create_engine("reduction=0 clicks=100 mode=live"),
            &input
        ) == input
    );
}
