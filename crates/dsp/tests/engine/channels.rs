//! Multichannel processing, with Link on and off.

use quell_dsp::{BufferError, Engine, MAX_CHANNELS, Settings};

use crate::signals::*;

fn denoise_stereo(settings: Settings, input: [&[f32]; 2]) -> [Vec<f32>; 2] {
    render_channels(&mut Engine::new(SAMPLE_RATE, 2, &settings).unwrap(), input)
}

fn denoise_mono(settings: Settings, input: &[f32]) -> Vec<f32> {
    render(&mut Engine::new(SAMPLE_RATE, 1, &settings).unwrap(), input)
}

#[test]
fn unlinked_channels_are_independent() {
    let other = mix_at(
        generate_white_noise(2, seconds_to_samples(3.0), 0.02),
        2.0,
        &generate_speech(0.7),
    );
    for settings in create_settings_variants().map(|settings| Settings {
        link: false,
        gate: 30.0,
        ..settings
    }) {
        assert!(
            denoise_stereo(settings, [&generate_noisy_speech(), &other])
                == [
                    denoise_mono(settings, &generate_noisy_speech()),
                    denoise_mono(settings, &other)
                ]
        );
    }
}

#[test]
fn a_silent_channel_does_not_affect_the_other() {
    for settings in create_settings_variants() {
        let [left, right] =
            denoise_stereo(settings, [&generate_silence(3.0), &generate_noisy_speech()]);
        assert!(
            left == generate_silence(3.0)
                && measure_error_db(&denoise_mono(settings, &generate_noisy_speech()), &right)
                    < -80.0,
            "{settings:?}"
        );
    }
}

#[test]
fn link_preserves_the_inter_channel_gain_ratio() {
    for settings in create_settings_variants() {
        let [left, right] = denoise_stereo(
            settings,
            [
                &generate_noisy_speech(),
                &apply_gain(&generate_noisy_speech(), -0.25),
            ],
        );
        assert!(measure_error_db(&apply_gain(&left, -0.25), &right) < -100.0);
        assert!(
            measure_error_db(&denoise_mono(settings, &generate_noisy_speech()), &left) < -60.0,
            "{settings:?}"
        );
    }
}

#[test]
fn link_preserves_speech_in_one_quiet_channel_of_32_and_attenuates_the_noise() {
    let mut input: [Vec<f32>; MAX_CHANNELS] = std::array::from_fn(|channel| {
        generate_white_noise(channel as u64 + 2, seconds_to_samples(3.0), 0.05)
    });
    input[17] = generate_noisy_speech();
    let output = render_channels(
        &mut Engine::new(SAMPLE_RATE, MAX_CHANNELS, &Settings::default()).unwrap(),
        input.each_ref().map(|channel| &channel[..]),
    );
    assert!(measure_attenuation_db(&input[17], &output[17], sample_range(1.0, 2.0)) < 0.5);
    for (input, output) in input.iter().zip(&output) {
        assert_near(
            measure_attenuation_db(input, output, sample_range(2.4, 2.9)),
            20.0,
            2.0,
            "pause",
        );
    }
}

#[test]
fn link_attenuates_the_noise_of_a_channel_without_speech() {
    let idle = generate_white_noise(2, seconds_to_samples(3.0), HISS_RMS);
    for (overrides, min_attenuation_db) in [
        ("", 17.0),
        ("noise=voice", 17.0),
        ("mode=live", 15.0),
        ("gate=20", 35.0),
    ] {
        let [talker, other] =
            denoise_stereo(parse_settings(overrides), [&generate_noisy_speech(), &idle]);
        assert!(
            measure_attenuation_db(&generate_noisy_speech(), &talker, sample_range(1.0, 2.0)) < 1.0,
            "{overrides}"
        );
        let attenuation_db = measure_attenuation_db(&idle, &other, sample_range(1.0, 2.0));
        assert!(
            attenuation_db > min_attenuation_db,
            "{overrides}: {attenuation_db} dB"
        );
    }
}

#[test]
fn link_preserves_the_pan_position_of_a_source() {
    let quiet_channel = mix_at(
        generate_white_noise(2, seconds_to_samples(3.0), HISS_RMS),
        1.0,
        &apply_gain(&generate_speech(1.0), 0.25),
    );
    let [left, right] = denoise_stereo(
        parse_settings(""),
        [&generate_noisy_speech(), &quiet_channel],
    );
    let attenuations_db = [(&generate_noisy_speech(), &left), (&quiet_channel, &right)];
    let [left_db, right_db] = attenuations_db.map(|(input, output)| {
        measure_band_attenuation_db(input, output, sample_range(1.0, 2.0), 120.0..1000.0)
    });
    assert_near(right_db, left_db, 0.3, "attenuation of the quiet channel");
    assert!(measure_attenuation_db(&quiet_channel, &right, sample_range(2.4, 2.9)) > 18.0);
}

#[test]
fn linking_to_a_clean_channel_costs_a_noisy_one_under_1_db() {
    let target = mix_at(generate_silence(4.0), 1.0, &generate_speech(3.0));
    let [noisy, clean] = [(1, 0.02), (2, 0.0005)].map(|(seed, rms)| {
        mix_at(
            generate_white_noise(seed, seconds_to_samples(4.0), rms),
            0.0,
            &target,
        )
    });
    for overrides in ["", "noise=voice"] {
        let unlinked = denoise_mono(parse_settings(overrides), &noisy);
        let [linked, _] = denoise_stereo(parse_settings(overrides), [&noisy, &clean]);
        let cost_db = measure_error_db(&target, &linked) - measure_error_db(&target, &unlinked);
        assert!(cost_db < 1.0, "{overrides}: {cost_db} dB");
    }
}

#[test]
fn switching_link_during_speech_keeps_the_level_between_the_two_settings() {
    let generate_input = |seed, gain| {
        mix_at(
            generate_white_noise(seed, seconds_to_samples(5.0), HISS_RMS),
            1.0,
            &apply_gain(&generate_speech(4.0), gain),
        )
    };
    for noise in ["auto", "voice"] {
        for input in [
            [generate_input(1, 1.0), generate_input(2, 0.7)],
            [generate_input(1, 1.0), generate_input(2, 0.0)],
        ] {
            let create_settings = |state| parse_settings(&format!("noise={noise} link={state}"));
            let (mut engine, mut switched) = (
                Engine::new(SAMPLE_RATE, 2, &create_settings("on")).unwrap(),
                input.clone(),
            );
            for (from, to, state) in [(0.0, 2.0, "on"), (2.0, 3.0, "off"), (3.0, 5.0, "on")] {
                engine.set_settings(&create_settings(state));
                engine
                    .process(
                        &mut switched
                            .each_mut()
                            .map(|channel| &mut channel[sample_range(from, to)]),
                    )
                    .unwrap();
            }
            let [on, off] = ["on", "off"]
                .map(|state| denoise_stereo(create_settings(state), [&input[0], &input[1]]));
            for (channel, switched) in switched.iter().enumerate() {
                for start in sample_range(1.9, 3.8).step_by(seconds_to_samples(0.05)) {
                    let measure_segment_db = |signal: &[f32]| {
                        measure_level_db(&signal[start..start + seconds_to_samples(0.05)])
                    };
                    let (on, off) = (
                        measure_segment_db(&on[channel]),
                        measure_segment_db(&off[channel]),
                    );
                    let actual = measure_segment_db(&switched[engine.latency()..]);
                    // Speech masks errors between syllables, and noise attenuated by 12 dB or more.
                    let tolerance_db = if on > -40.0 { 0.5 } else { 2.0 };
                    assert!(
                        (on.min(off) - tolerance_db
                            ..(on.max(off) + tolerance_db)
                                .max(measure_level_db(&generate_hiss(1.0)) - 12.0))
                            .contains(&actual),
                        "{noise}, channel {channel} at {start}: {actual} dB, not {on} or {off}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_block_of_the_wrong_shape_is_rejected_unchanged() {
    let mut engine = Engine::new(SAMPLE_RATE, 2, &Settings::default()).unwrap();
    for (lengths, error) in [
        (
            &[64][..],
            BufferError::ChannelCount {
                actual: 1,
                expected: 2,
            },
        ),
        (
            &[64; 3],
            BufferError::ChannelCount {
                actual: 3,
                expected: 2,
            },
        ),
        (&[64, 63], BufferError::LengthMismatch(64, 63)),
    ] {
        let mut block: Vec<_> = lengths.iter().map(|&length| vec![0.5; length]).collect();
        assert_eq!(engine.process(&mut block), Err(error));
        assert!(block.iter().flatten().all(|&sample| sample == 0.5));
    }
}
