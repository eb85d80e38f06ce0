//! Voice mode, on the demo's recorded speech.

use std::f32::consts::TAU;

use quell_dsp::Engine;

use crate::signals::*;

fn read_demo_recording() -> Vec<f32> {
    let mut reader = hound::WavReader::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../assets/demo.wav"
    ))
    .unwrap();
    assert_eq!(
        (reader.spec().sample_rate as f32, reader.spec().channels),
        (3.0 * SAMPLE_RATE, 1)
    );
    let samples: Vec<f32> = reader
        .samples::<i16>()
        .map(|sample| f32::from(sample.unwrap()) / 32_768.0)
        .collect();
    // The reading itself was made at 16 kHz, so only the fan's hiss can alias.
    samples
        .chunks_exact(3)
        .map(|group| group.iter().sum::<f32>() / 3.0)
        .collect()
}

/// Twelve decaying bursts from 0.8 s on, over hiss.
fn generate_knocks() -> Vec<f32> {
    let knock: Vec<f32> = generate_white_noise(2, seconds_to_samples(0.05), 0.1)
        .iter()
        .enumerate()
        .map(|(index, sample)| sample * (index as f32 / -100.0).exp())
        .collect();
    (0..12).fold(generate_hiss(4.0), |input, index| {
        mix_at(input, 0.8 + 0.23 * index as f32, &knock)
    })
}

#[test]
fn live_attenuates_knocks_between_words() {
    let input = generate_knocks();
    let output = denoise("noise=voice mode=live", &input);
    let attenuation_db = measure_attenuation_db(&input, &output, sample_range(1.0, 3.9));
    assert!(attenuation_db > 14.0, "{attenuation_db} dB");
}

#[test]
fn output_does_not_drift_over_repeats_of_one_recording() {
    let mut input = read_demo_recording();
    // A whole number of the network's two-hop steps.
    input.truncate(input.len() / 256 * 256);
    let mut engine = create_engine("noise=voice hum=0");
    let outputs: Vec<_> = (0..16)
        .map(|_| render_uncompensated(&mut engine, &input))
        .collect();
    let error_db = measure_error_db(&outputs[3], &outputs[15]);
    assert!(error_db < -40.0, "{error_db} dB");
}

#[test]
fn a_primed_network_attenuates_noise_from_the_first_hop() {
    let mut engine = create_engine("noise=voice");
    render_uncompensated(
        &mut engine,
        &mix_at(generate_hiss(3.0), 1.0, &generate_speech(1.0)),
    );
    engine.reset_keeping_noise_estimate();
    let input = generate_hiss(0.5);
    let output = render(&mut engine, &input);
    let attenuation_db = measure_attenuation_db(&input, &output, sample_range(0.0, 0.05));
    assert!(attenuation_db > 18.0, "{attenuation_db} dB");
}

#[test]
fn a_high_alpha_slows_the_attenuation_after_a_word() {
    let input = mix_at(generate_hiss(3.0), 1.0, &generate_speech(0.9));
    let [fast_db, slow_db] = [0.0, 0.999].map(|alpha| {
        let output = denoise(&format!("noise=voice reduction=40 alpha={alpha}"), &input);
        measure_attenuation_db(&input, &output, sample_range(1.93, 2.0))
    });
    assert!(
        fast_db > slow_db + 1.0,
        "{fast_db} dB at Alpha 0, {slow_db} dB at 0.999"
    );
}

#[test]
fn clatter_is_cut_and_is_not_speech() {
    let input = generate_knocks();
    assert!(
        measure_attenuation_db(
            &input,
            &denoise("noise=voice", &input),
            sample_range(1.0, 3.9)
        ) > 12.0
    );
    create_engine("noise=voice")
        .process_observed(&mut [input], &mut |frame| {
            assert!(frame.seconds < 0.5 || !frame.vad.is_speech())
        })
        .unwrap();
}

#[test]
fn speech_keeps_its_level_and_the_pause_falls_in_both_modes() {
    let input = read_demo_recording();
    for changes in ["noise=voice gate=60", "noise=voice mode=live"] {
        let output = denoise(changes, &input);
        assert!(
            measure_attenuation_db(&input, &output, 0..input.len()) < 1.5,
            "{changes}"
        );
        assert!(
            measure_attenuation_db(&input, &output, sample_range(0.4, 0.8)) > 18.0,
            "{changes}"
        );
    }
}

#[test]
fn a_sung_note_is_kept() {
    let note = generate_voiced(SAMPLE_RATE, 4.0, |time| {
        (330.0 * (1.0 + 0.02 * (TAU * 5.5 * time).sin()), 0.05)
    });
    let input = mix_at(generate_hiss(5.0), 1.0, &note);
    let output = denoise("noise=voice", &input);
    assert!(measure_attenuation_db(&input, &output, sample_range(3.0, 4.9)) < 1.5);
    assert!(
        measure_band_attenuation_db(&input, &output, sample_range(3.0, 4.9), HIGH_BAND_HZ) > 12.0
    );
}

#[test]
fn switching_source_in_mid_speech_neither_clicks_nor_drops_out() {
    let input = mix_at(
        generate_white_noise(1, seconds_to_samples(3.0), 1e-4),
        0.5,
        &generate_speech(2.5),
    );
    let (mut engine, mut output) = (create_engine(""), Vec::new());
    for (block, source) in input
        .chunks(seconds_to_samples(0.33))
        .zip(["noise=auto", "noise=voice"].iter().cycle())
    {
        engine.set_settings(&parse_settings(source));
        output.extend(render_uncompensated(&mut engine, block));
    }
    let (input, output) = (
        &input[..input.len() - engine.latency()],
        &output[engine.latency()..],
    );
    assert!(measure_max_second_difference(output) < 1.1 * measure_max_second_difference(input));
    assert!(measure_error_db(input, output) < -20.0);
}

#[test]
fn a_sibilant_keeps_its_air_above_8_khz() {
    const SAMPLE_RATE: f32 = 48_000.0;
    let rising: Vec<f32> = generate_white_noise(5, 7201, 0.02)
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .collect();
    let word = [
        generate_speech_at_rate(SAMPLE_RATE, 0.6),
        rising,
        generate_speech_at_rate(SAMPLE_RATE, 0.3),
    ]
    .concat();
    let mut input = generate_white_noise(1, 96_000, 0.001);
    input[24_000..]
        .iter_mut()
        .zip(word)
        .for_each(|(sum, sample)| *sum += sample);
    let output = render(
        &mut Engine::new(SAMPLE_RATE, 1, &parse_settings("noise=voice")).unwrap(),
        &input,
    );
    assert!(measure_attenuation_db(&input, &output, 54_000..59_000) < 3.0);
    assert!(measure_attenuation_db(&input, &output, 86_000..94_000) > 18.0);
}

#[test]
fn rumble_is_cut_beside_words_as_in_pauses() {
    let words = read_demo_recording();
    let seconds = words.len() as f32 / SAMPLE_RATE;
    let input = mix_at(words, 0.0, &generate_rumble(seconds, 0.03));
    let output = denoise("noise=voice", &input);
    assert!(
        measure_band_attenuation_db(&input, &output, sample_range(1.0, seconds - 1.0), 0.0..55.0)
            > 15.0
    );
}

#[test]
fn the_gentler_end_of_rule_and_bias_keeps_more_of_a_noisy_voice() {
    let level = 10f32.powf(measure_level_db(&read_demo_recording()) / 20.0);
    let input = mix_at(
        generate_white_noise(3, read_demo_recording().len(), level),
        0.0,
        &read_demo_recording(),
    );
    for (gentle, firm) in [("rule=power", "rule=wiener"), ("bias=-6", "bias=6")] {
        let [more, less] = [gentle, firm].map(|changes| {
            measure_band_level_db(
                &denoise(&format!("noise=voice {changes}"), &input),
                1000.0..4000.0,
            )
        });
        assert!(
            more > less + 1.0,
            "{gentle} keeps {more} dB, and {firm} {less} dB"
        );
    }
}

#[test]
fn reverb_takes_the_room_off_a_voice_and_at_0_leaves_it() {
    // The reading is cut short in mid-word, which leaves the room to ring alone.
    let dry = [
        &denoise("noise=voice reduction=40", &read_demo_recording())[..seconds_to_samples(3.0)],
        &generate_silence(1.0),
    ]
    .concat();
    let input = mix_at(
        mix_at(apply_late_reverb(&dry), 0.0, &dry),
        0.0,
        &generate_white_noise(1, seconds_to_samples(4.0), 1e-4),
    );
    let [kept, half, gone] = [0, 50, 100]
        .map(|share| denoise(&format!("noise=voice reduction=40 reverb={share}"), &input));
    let tails = [&kept, &half, &gone]
        .map(|output| measure_attenuation_db(&input, output, sample_range(3.06, 3.25)));
    assert!(
        tails[0] < 3.0 && tails[2] > 10.0 && tails.is_sorted(),
        "{tails:?}"
    );
    assert!(measure_error_db(&dry, &gone) < measure_error_db(&dry, &input) - 1.0);
    assert!(denoise("reverb=100", &input) == denoise("", &input));
}
