//! `ProfileLearner`, and denoising with a profile.

use quell_dsp::{Engine, LearnStatus, Profile, ProfileError, ProfileLearner};

use crate::signals::*;

fn learn_profile(sample_rate: f32, channels: &[&[f32]]) -> Profile {
    let mut learner = ProfileLearner::new(sample_rate, channels.len()).unwrap();
    learner.push(channels).unwrap();
    let mut profile = Profile::default();
    assert_eq!(learner.finish(&mut profile), LearnStatus::Captured);
    profile
}

fn create_profile_engine(overrides: &str, noise: &[f32]) -> Engine {
    let mut engine = create_engine(overrides);
    engine.set_profile(Some(&learn_profile(SAMPLE_RATE, &[noise])));
    engine
}

/// The level in dBFS of the noise that each channel of a profile describes.
fn compute_levels_db(profile: &Profile) -> Vec<f32> {
    let channels = profile
        .density()
        .chunks(profile.density().len() / profile.channel_count());
    channels
        .map(|density| 10.0 * (density.iter().sum::<f32>() * profile.bin_hz()).log10())
        .collect()
}

#[test]
fn learn_bypasses_the_engine() {
    assert!(denoise("learn=on gate=60", &generate_noisy_speech()) == generate_noisy_speech());
}

#[test]
fn the_learner_captures_only_the_pauses() {
    let mut learner = ProfileLearner::new(SAMPLE_RATE, 1).unwrap();
    learner.push(&[generate_noisy_speech()]).unwrap();
    assert!((1.5..2.0).contains(&learner.captured_seconds()));
    let level_db = compute_levels_db(&learn_profile(SAMPLE_RATE, &[&generate_noisy_speech()]))[0];
    assert_near(
        level_db,
        measure_level_db(&generate_hiss(1.0)),
        0.5,
        "level",
    );
}

#[test]
fn a_restarted_learner_gives_the_same_profile_for_any_block_size() {
    let mut learner = ProfileLearner::new(SAMPLE_RATE, 1).unwrap();
    let mut profile = learner.allocate_profile();
    for block_size in [1, 129, 5000] {
        learner.start(&parse_settings(""));
        for block in generate_noisy_speech().chunks(block_size) {
            learner.push(&[block]).unwrap();
        }
        learner.finish(&mut profile);
        assert!(
            profile == learn_profile(SAMPLE_RATE, &[&generate_noisy_speech()]),
            "{block_size}"
        );
    }
}

#[test]
fn the_learner_captures_a_stationary_tone() {
    let input = mix_at(generate_hiss(1.5), 0.0, &generate_tone(1000.0, 1.5, 0.05));
    let output = render(&mut create_profile_engine("noise=profile", &input), &input);
    assert_near(
        measure_attenuation_db(&input, &output, sample_range(0.2, 1.4)),
        20.0,
        1.0,
        "attenuation",
    );
}

#[test]
fn a_failed_capture_reports_its_cause_and_leaves_the_profile_unchanged() {
    let original = learn_profile(SAMPLE_RATE, &[&generate_hiss(1.0)]);
    let (mut learner, mut profile) = (
        ProfileLearner::new(SAMPLE_RATE, 1).unwrap(),
        original.clone(),
    );
    for (input, expected) in [
        (generate_silence(2.0), LearnStatus::Silent),
        (generate_hiss(0.02), LearnStatus::TooShort),
        (generate_hiss(0.15), LearnStatus::TooShort),
        (
            mix_at(generate_hiss(1.0), 0.0, &generate_speech(1.0)),
            LearnStatus::NotNoise,
        ),
        (
            generate_ensemble(4.0).split_off(seconds_to_samples(1.0)),
            LearnStatus::NotNoise,
        ),
        (
            mix_at(generate_ensemble(4.0), 0.0, &generate_hiss(4.0))
                .split_off(seconds_to_samples(1.0)),
            LearnStatus::NotNoise,
        ),
    ] {
        learner.start(&parse_settings(""));
        learner.push(&[input]).unwrap();
        assert_eq!(learner.finish(&mut profile), expected);
        assert_eq!(profile, original);
    }
}

#[test]
fn a_profile_applies_from_the_first_sample_and_after_a_reset() {
    for overrides in ["noise=profile", "noise=auto"] {
        let mut engine = create_profile_engine(overrides, &generate_hiss(1.0));
        let output = render(&mut engine, &generate_noisy_speech());
        assert_near(
            measure_attenuation_db(&generate_noisy_speech(), &output, sample_range(0.0, 0.1)),
            20.0,
            1.0,
            overrides,
        );
        engine.reset();
        assert!(render(&mut engine, &generate_noisy_speech()) == output);
    }
}

#[test]
fn a_profile_preserves_a_sustained_tone() {
    let input = mix_at(generate_hiss(15.0), 0.0, &generate_tone(220.0, 15.0, 0.05));
    let output = render(
        &mut create_profile_engine("noise=profile", &generate_hiss(1.0)),
        &input,
    );
    assert!(measure_attenuation_db(&input, &output, sample_range(13.0, 14.9)) < 0.5);
    assert!(
        measure_band_attenuation_db(&input, &output, sample_range(13.0, 14.9), HIGH_BAND_HZ) > 18.0
    );
}

#[test]
fn a_profile_gives_the_same_attenuation_at_any_sample_rate() {
    let profile = learn_profile(44_100.0, &[&generate_white_noise(1, 88_200, HISS_RMS)]);
    // Without Polish the attenuation is sensitive to the noise level.
    let measure_case_db = |rate: f32| {
        let mut engine = Engine::new(rate, 1, &parse_settings("noise=profile polish=0")).unwrap();
        engine.set_profile(Some(&profile));
        let input = generate_white_noise(2, 2 * rate as usize, HISS_RMS * (rate / 44_100.0).sqrt());
        measure_attenuation_db(
            &input,
            &render(&mut engine, &input),
            rate as usize..input.len(),
        )
    };
    for rate in [16e3, 48e3, 96e3] {
        assert_near(measure_case_db(rate), measure_case_db(44_100.0), 1.0, rate);
    }
}

#[test]
fn each_channel_is_learned_separately_and_a_silent_one_gets_no_density() {
    let (loud, quiet) = (
        generate_white_noise(1, seconds_to_samples(2.0), 0.01),
        generate_white_noise(2, seconds_to_samples(2.0), 0.001),
    );
    let levels_db = compute_levels_db(&learn_profile(
        SAMPLE_RATE,
        &[&loud, &quiet, &generate_silence(2.0)],
    ));
    assert_near(levels_db[0], -40.0, 0.3, "channel 0");
    assert_near(levels_db[1], -60.0, 0.3, "channel 1");
    assert_eq!(levels_db[2], f32::NEG_INFINITY);
}

#[test]
fn profile_mode_without_a_profile_equals_auto() {
    assert!(
        denoise("noise=profile", &generate_noisy_speech()) == denoise("", &generate_noisy_speech())
    );
}

#[test]
fn a_reset_that_keeps_the_noise_estimate_attenuates_from_the_first_sample() {
    let mut engine = create_engine("");
    render_uncompensated(&mut engine, &generate_noisy_speech());
    engine.reset_keeping_noise_estimate();
    assert_near(
        measure_attenuation_db(
            &generate_noisy_speech(),
            &render(&mut engine, &generate_noisy_speech()),
            sample_range(0.0, 0.1),
        ),
        20.0,
        1.0,
        "attenuation",
    );
}

#[test]
fn a_malformed_profile_is_rejected() {
    assert_eq!(
        Profile::new(0.0, 1, vec![0.0; 4]),
        Err(ProfileError::BinHz(0.0))
    );
    assert_eq!(
        Profile::new(30.0, 0, vec![0.0; 4]),
        Err(ProfileError::ChannelCount(0))
    );
    assert_eq!(
        Profile::new(30.0, 2, vec![0.0; 5]),
        Err(ProfileError::Length(5))
    );
    assert_eq!(
        Profile::new(30.0, 1, vec![0.0, -1.0]),
        Err(ProfileError::Density(-1.0))
    );
    assert!(Profile::new(30.0, 1, vec![0.0, f32::NAN]).is_err());
}

#[test]
fn a_profile_is_learned_from_300_ms_of_noise() {
    let level_db = compute_levels_db(&learn_profile(SAMPLE_RATE, &[&generate_hiss(0.3)]))[0];
    assert_near(
        level_db,
        measure_level_db(&generate_hiss(0.3)),
        0.5,
        "level",
    );
}

#[test]
fn a_profile_attenuates_hum_and_hiss_equally_in_both_modes() {
    for hz in [50.0, 60.0, 120.0] {
        for hum in [
            generate_tone(hz, 4.0, 0.1),
            generate_voiced(SAMPLE_RATE, 4.0, |_| (hz, 0.05)),
        ] {
            let input = mix_at(apply_gain(&generate_hiss(4.0), 0.1), 0.0, &hum);
            let profile = learn_profile(SAMPLE_RATE, &[&input[..seconds_to_samples(1.5)]]);
            for mode in ["studio", "live"] {
                let mut engine = create_engine(&format!("noise=profile hum=0 mode={mode}"));
                engine.set_profile(Some(&profile));
                let output = render(&mut engine, &input);
                for band in [0.0..400.0, 400.0..3000.0, HIGH_BAND_HZ] {
                    let attenuation_db = measure_band_attenuation_db(
                        &input,
                        &output,
                        sample_range(2.0, 3.9),
                        band.clone(),
                    );
                    assert_near(attenuation_db, 20.0, 1.5, (hz, mode, band));
                }
            }
        }
    }
}

#[test]
fn switching_from_profile_to_auto_keeps_the_attenuation_and_the_speech() {
    let input = mix_at(generate_hiss(5.0), 2.0, &generate_speech(2.0));
    for switch_seconds in [1.0, 2.6] {
        let mut engine = create_profile_engine(
            "noise=profile",
            &generate_white_noise(2, seconds_to_samples(2.0), HISS_RMS),
        );
        let mut output =
            render_uncompensated(&mut engine, &input[..seconds_to_samples(switch_seconds)]);
        engine.set_settings(&parse_settings("noise=auto"));
        output.extend(render_uncompensated(
            &mut engine,
            &input[seconds_to_samples(switch_seconds)..],
        ));
        let output = &output[engine.latency()..];
        let (pause_db, _) = measure_attenuation_range_db(&input, output, 0.5, 1.9);
        assert!(pause_db > 18.0, "{pause_db} dB in the pause");
        let hiss_db =
            measure_band_attenuation_db(&input, output, sample_range(2.2, 3.4), HIGH_BAND_HZ);
        assert!(hiss_db > 18.0, "{hiss_db} dB during speech");
        assert!(measure_attenuation_db(&input, output, sample_range(2.6, 3.1)) < 0.5);
    }
}
