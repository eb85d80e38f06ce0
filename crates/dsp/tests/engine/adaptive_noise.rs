//! Signal preservation and convergence of the adaptive noise estimate (`auto`).

use std::f32::consts::TAU;

use quell_dsp::Rule;
use realfft::RealFftPlanner;

use crate::signals::*;

#[track_caller]
fn assert_converged(input: &[f32], from: f32, to: f32) {
    let (min_db, _) = measure_attenuation_range_db(input, &denoise("", input), from, to);
    assert!(
        min_db > 17.0,
        "attenuation is {min_db} dB between {from} and {to} s"
    );
}

#[test]
fn stationary_noise_is_attenuated_by_reduction_with_every_rule() {
    let input = generate_hiss(4.0);
    for rule in Rule::IDS {
        for reduction in [6.0, 20.0, 40.0] {
            let output = denoise(&format!("rule={rule} reduction={reduction}"), &input);
            assert_near(
                measure_attenuation_db(&input, &output, sample_range(1.0, 3.9)),
                reduction,
                2.0,
                rule,
            );
        }
    }
}

#[test]
fn residual_noise_has_the_spectral_kurtosis_of_the_input() {
    let measure_kurtosis = |signal: &[f32]| {
        let fft = RealFftPlanner::new().plan_fft_forward(512);
        let (mut spectrum, mut powers) = (fft.make_output_vec(), Vec::new());
        for frame in signal[sample_range(1.0, 3.9)].chunks_exact(512) {
            fft.process(&mut frame.to_vec(), &mut spectrum).unwrap();
            powers.extend(spectrum[8..250].iter().map(|bin| f64::from(bin.norm_sqr())));
        }
        powers.iter().map(|power| power * power).sum::<f64>() * powers.len() as f64
            / powers.iter().sum::<f64>().powi(2)
    };
    let input = generate_hiss(4.0);
    let output = denoise("", &input);
    assert!(measure_attenuation_db(&input, &output, sample_range(1.0, 3.9)) > 18.0);
    let measure_musical_noise =
        |output: &[f32]| (measure_kurtosis(output) / measure_kurtosis(&input)).ln();
    assert!(measure_musical_noise(&output) < 0.12);
    assert!(measure_musical_noise(&denoise("polish=0 alpha=0.8 rule=wiener", &input)) > 0.5);
}

#[test]
fn clean_speech_has_an_error_below_minus_35_db() {
    let input = mix_at(
        generate_white_noise(1, seconds_to_samples(4.0), 3e-5),
        0.7,
        &generate_speech(3.0),
    );
    assert!(measure_error_db(&input, &denoise("", &input)) < -35.0);
}

#[test]
fn attenuation_between_words_is_within_3_db_of_that_in_a_pause() {
    let input = (0..4).fold(generate_hiss(5.0), |input, word| {
        mix_at(input, 1.0 + 0.6 * word as f32, &generate_speech(0.375))
    });
    let output = denoise("", &input);
    for gap in [1.375, 1.975, 2.575] {
        let gap_attenuation_db =
            measure_attenuation_db(&input, &output, sample_range(gap + 0.05, gap + 0.19));
        assert_near(
            gap_attenuation_db,
            measure_attenuation_db(&input, &output, sample_range(4.2, 4.9)),
            3.0,
            gap,
        );
    }
}

#[test]
fn sustained_notes_are_preserved_with_or_without_preceding_noise() {
    let notes = [
        (82.4, 0.0),
        (130.8, 0.0),
        (220.0, 0.0),
        (440.0, 0.02),
        (880.0, 0.0),
    ];
    for (hz, vibrato) in notes {
        let note = generate_voiced(SAMPLE_RATE, 8.0, |time| {
            (hz * (1.0 + vibrato * (TAU * 5.5 * time).sin()), 0.05)
        });
        for (start, mode, max_loss_db, min_attenuation_db) in [
            (1.0, "studio", 0.5, 15.0),
            (0.0, "studio", 1.5, 15.0),
            (1.0, "live", 2.0, 15.0),
        ] {
            let input = mix_at(generate_hiss(9.0), start, &note);
            let output = denoise(&format!("mode={mode}"), &input);
            let (_, max_db) = measure_attenuation_range_db(&input, &output, start + 0.1, 8.0);
            let hiss_attenuation_db =
                measure_band_attenuation_db(&input, &output, sample_range(5.0, 7.0), HIGH_BAND_HZ);
            assert!(
                hiss_attenuation_db > min_attenuation_db,
                "{hiss_attenuation_db} dB beside {hz} Hz from {start} s in {mode}"
            );
            assert!(
                max_db < max_loss_db,
                "{hz} Hz from {start} s in {mode} is attenuated by {max_db} dB"
            );
        }
    }
}

#[test]
fn mains_hum_is_attenuated_within_500_ms_of_a_cold_start() {
    for hz in [50.0, 60.0, 100.0, 120.0] {
        assert_converged(
            &mix_at(
                generate_hiss(2.0),
                0.0,
                &generate_voiced(SAMPLE_RATE, 2.0, |_| (hz, 0.02)),
            ),
            0.5,
            1.9,
        );
    }
}

#[test]
fn speech_at_the_first_sample_is_preserved() {
    for word in [
        generate_speech(1.0),
        [generate_fricative(0.12, 0.02), generate_speech(0.9)].concat(),
    ] {
        let input = mix_at(generate_hiss(2.0), 0.0, &word);
        let output = denoise("", &input);
        assert!(measure_attenuation_range_db(&input, &output, 0.0, 0.1).1 < 1.0);
        assert!(measure_attenuation_db(&input, &output, sample_range(0.0, 0.5)) < 1.0);
        assert!(measure_attenuation_db(&input, &output, sample_range(1.5, 1.9)) > 17.0);
    }
}

#[test]
fn white_noise_attenuation_converges_within_200_ms_of_a_cold_start() {
    assert_converged(&generate_hiss(2.0), 0.2, 1.9);
}

#[test]
fn steps_in_the_noise_level_are_tracked() {
    for (gain, seconds) in [(2.0, 0.5), (0.5, 0.1), (3.2, 0.5), (10.0, 1.0), (0.03, 0.1)] {
        let input = [
            generate_hiss(2.0),
            generate_white_noise(2, seconds_to_samples(4.0), HISS_RMS * gain),
        ]
        .concat();
        assert_converged(&input, 2.0 + seconds, 5.9);
    }
}

#[test]
fn quiet_speech_is_preserved_700_ms_after_loud_noise_stops() {
    let input = [
        generate_white_noise(2, seconds_to_samples(2.0), 0.1),
        mix_at(generate_hiss(2.0), 0.7, &generate_speech(1.0)),
    ]
    .concat();
    let output = denoise("", &input);
    assert!(measure_attenuation_db(&input, &output, sample_range(1.0, 1.9)) > 17.0);
    assert!(measure_attenuation_db(&input, &output, sample_range(2.7, 3.7)) < 1.0);
}

#[test]
fn a_gain_step_during_speech_is_tracked_within_a_second() {
    let mut input = mix_at(generate_hiss(5.0), 1.0, &generate_speech(2.0));
    input[seconds_to_samples(2.0)..]
        .iter_mut()
        .for_each(|sample| *sample *= 2.0);
    assert_converged(&input, 3.1, 4.9);
}

#[test]
fn attenuation_recovers_within_300_ms_of_a_fade_or_a_gap() {
    for (fade, depth) in [(0.001f32, 0.0), (0.1, 0.003), (1.0, 0.01), (0.001, 0.1)] {
        let compute_envelope =
            |time: f32| ((3.0 - time).max(time - 5.0 + fade.min(0.1f32)) / fade).clamp(depth, 1.0);
        let compute_envelope = |time: f32| {
            if time < 5.0 {
                compute_envelope(time)
            } else {
                1.0
            }
        };
        let input: Vec<f32> = generate_hiss(7.0)
            .iter()
            .enumerate()
            .map(|(index, sample)| sample * compute_envelope(index as f32 / SAMPLE_RATE))
            .collect();
        assert_converged(&input, 5.3, 6.9);
    }
}

#[test]
fn digital_silence_does_not_update_the_noise_estimate() {
    let denoise_after_gap = |seconds| {
        denoise(
            "",
            &[
                generate_hiss(1.0),
                generate_silence(seconds),
                generate_noisy_speech(),
            ]
            .concat(),
        )
        .split_off(seconds_to_samples(1.0 + seconds))
    };
    assert!(measure_error_db(&denoise_after_gap(0.8), &denoise_after_gap(20.0)) < -80.0);
    let late = denoise(
        "",
        &[generate_silence(4.0), generate_noisy_speech()].concat(),
    )
    .split_off(seconds_to_samples(4.0));
    assert!(measure_error_db(&denoise("", &generate_noisy_speech()), &late) < -50.0);
}

#[test]
fn attenuation_converges_from_a_cold_start_during_continuous_speech() {
    let input = mix_at(generate_hiss(3.0), 0.0, &generate_speech(3.0));
    assert!(
        measure_band_attenuation_db(
            &input,
            &denoise("", &input),
            sample_range(2.0, 2.9),
            HIGH_BAND_HZ
        ) > 14.0
    );
    assert_converged(
        &mix_at(generate_hiss(3.0), 0.0, &generate_speech(2.0)),
        2.2,
        2.9,
    );
}

#[test]
fn hiss_is_attenuated_during_speech_at_any_snr() {
    for (mode, min_attenuation_db) in [("studio", 18.0), ("live", 16.0)] {
        for snr_db in [20.0, 30.0, 40.0, 50.0] {
            let level = HISS_RMS * 10f32.powf((20.0 - snr_db) / 20.0);
            let input = mix_at(
                generate_white_noise(1, seconds_to_samples(4.0), level),
                1.0,
                &generate_speech(2.875),
            );
            let output = denoise(&format!("mode={mode}"), &input);
            let attenuation_db =
                measure_band_attenuation_db(&input, &output, sample_range(1.5, 3.5), HIGH_BAND_HZ);
            assert!(
                attenuation_db > min_attenuation_db,
                "{attenuation_db} dB at {snr_db} dB in {mode}"
            );
            assert!(
                measure_attenuation_db(&input, &output, sample_range(1.5, 3.5)) < 1.0,
                "{snr_db} dB in {mode}"
            );
        }
    }
}

#[test]
fn a_chord_is_preserved_for_40_s() {
    for notes in [&[65.4, 98.0, 130.8][..], &[220.0, 277.2, 329.6], &[440.0]] {
        let sustained = generate_chord(notes, 10.0, 0.0).repeat(4);
        let input = mix_at(apply_gain(&generate_hiss(41.0), 0.3), 1.0, &sustained);
        let output = denoise("", &input);
        let (_, max_db) = measure_attenuation_range_db(&input, &output, 1.1, 40.9);
        assert!(max_db < 1.0, "{notes:?} is attenuated by {max_db} dB");
        let attenuation_db =
            measure_band_attenuation_db(&input, &output, sample_range(35.0, 39.0), HIGH_BAND_HZ);
        assert!(
            attenuation_db > 16.0,
            "beside {notes:?} the hiss is attenuated by {attenuation_db} dB"
        );
    }
}

#[test]
fn continuous_music_is_preserved_with_or_without_hiss() {
    let music = generate_ensemble(14.0).split_off(seconds_to_samples(1.25));
    let noisy = mix_at(music.clone(), 0.0, &apply_gain(&generate_hiss(14.0), 0.5));
    for input in [&music, &noisy] {
        let (_, max_db) = measure_attenuation_range_db(input, &denoise("", input), 0.0, 12.0);
        assert!(max_db < 1.0, "{max_db} dB");
    }
    assert!(
        measure_band_attenuation_db(
            &noisy,
            &denoise("", &noisy),
            sample_range(2.0, 12.0),
            HIGH_BAND_HZ
        ) > 14.0
    );
}

#[test]
fn attenuation_holds_after_a_fade_in() {
    for (fade, dither) in [(0.05, 0.0), (0.25, 1.6e-5), (0.5, 0.0), (0.5, 1.6e-5)] {
        let mut input = generate_hiss(7.0);
        for (index, sample) in input.iter_mut().enumerate() {
            let time = index as f32 / SAMPLE_RATE;
            *sample *= ((3.0 - time).max(time - 4.0) / fade).clamp(0.0, 1.0);
        }
        assert_converged(
            &mix_at(
                input,
                0.0,
                &generate_white_noise(9, seconds_to_samples(7.0), dither),
            ),
            4.5,
            6.9,
        );
    }
}

#[test]
fn rumble_is_attenuated_during_speech() {
    let input = mix_at(
        mix_at(
            generate_rumble(6.0, 0.01),
            0.0,
            &apply_gain(&generate_hiss(6.0), 0.1),
        ),
        1.5,
        &generate_speech(4.0),
    );
    let output = denoise("", &input);
    assert!(measure_band_attenuation_db(&input, &output, sample_range(1.5, 5.5), 0.0..70.0) > 15.0);
    assert!(
        measure_band_attenuation_db(&input, &output, sample_range(1.5, 5.5), 120.0..3500.0) < 0.5
    );
}

#[test]
fn drums_at_a_cold_start_are_preserved() {
    let generate_hit = |seed| -> Vec<f32> {
        let burst = generate_white_noise(seed, seconds_to_samples(0.4), 0.1)
            .into_iter()
            .enumerate();
        burst
            .map(|(index, sample)| {
                sample * (index as f32 / -(seconds_to_samples(0.03) as f32)).exp()
            })
            .collect()
    };
    let beats = [0.0, 0.25, 0.375, 0.5, 0.75];
    let drums = (0..30).fold(generate_silence(8.0), |sum, beat| {
        mix_at(
            sum,
            (beat / 5) as f32 + beats[beat % 5],
            &generate_hit(beat as u64),
        )
    });
    let input = mix_at(
        apply_gain(&generate_hiss(8.0), 0.2),
        0.0,
        &drums[seconds_to_samples(0.1)..],
    );
    let output = denoise("", &input);
    for bar in 0..5 {
        let attenuation_db =
            measure_attenuation_db(&input, &output, sample_range(bar as f32, bar as f32 + 1.0));
        assert!(attenuation_db < 1.0, "{attenuation_db} dB in bar {bar}");
    }
    let attenuation_db = measure_attenuation_db(&input, &output, sample_range(7.0, 7.9));
    assert!(attenuation_db > 17.0, "{attenuation_db} dB after the drums");
}
