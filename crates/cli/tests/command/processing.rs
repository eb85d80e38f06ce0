//! The processed audio, and the options that affect it.

use quell_dsp::{Engine, LearnStatus, NoiseSource, Param, Profile, ProfileLearner, Settings};
use quell_preset::{FACTORY_PRESETS, Preset};

use crate::fixture::TestDirectory;
use crate::signals::{
    SAMPLE_RATE, WORD_RANGES, create_noisy_speech, generate_noise, measure_attenuation_db,
    measure_error_db, seconds_to_samples, synthesise_speech,
};
use crate::wav::Wav;

fn create_float_fixture(planes: &[Vec<f32>]) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("in.wav", Wav::float(planes).to_bytes());
    directory
}

/// The engine's output for `planes`, with its latency compensated.
fn process_aligned(engine: &mut Engine, planes: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let latency = engine.latency();
    let pad_plane = |plane: &Vec<f32>| [plane.clone(), vec![0.0; latency]].concat();
    let mut audio: Vec<_> = planes.iter().map(pad_plane).collect();
    engine.process(&mut audio).unwrap();
    audio
        .iter()
        .map(|plane| plane[latency..].to_vec())
        .collect()
}

fn learn_first_second(planes: &[Vec<f32>]) -> Profile {
    let mut learner = ProfileLearner::new(SAMPLE_RATE as f32, planes.len()).unwrap();
    let first_second: Vec<_> = planes
        .iter()
        .map(|plane| &plane[..seconds_to_samples(1.0)])
        .collect();
    learner.push(&first_second).unwrap();
    let mut profile = Profile::default();
    assert_eq!(learner.finish(&mut profile), LearnStatus::Captured);
    profile
}

#[test]
fn defaults_attenuate_noise_and_keep_speech_time_aligned() {
    let (before, after) = (create_noisy_speech(), TestDirectory::new().denoise(""));
    assert!(measure_attenuation_db(&before, &after, 4.4..5.0) > 12.0);
    let word = seconds_to_samples(1.6)..seconds_to_samples(2.0);
    assert!(measure_error_db(&before[word.clone()], &after[word]) < -15.0);
}

#[test]
fn output_equals_the_latency_compensated_engine_output() {
    let directory = create_float_fixture(&[create_noisy_speech()]);
    for flags in [
        "--rule log --bias -3 --alpha 0,9",
        "--mode live",
        "--gate 30 --lookahead 120",
    ] {
        let mut settings = Settings::default();
        for [flag, value] in flags.split(' ').collect::<Vec<_>>().as_chunks().0 {
            let param = Param::from_id(&flag[2..]).unwrap();
            settings.set(param, param.parse(value).unwrap());
        }
        let mut engine = Engine::new(SAMPLE_RATE as f32, 1, &settings).unwrap();
        assert!(
            directory.denoise(flags) == process_aligned(&mut engine, &[create_noisy_speech()])[0],
            "{flags}"
        );
    }
}

#[test]
fn vad_prints_a_label_for_each_word() {
    for words in [&WORD_RANGES[..], &[1.5..2.1, 4.5..5.0], &[]] {
        let labels = create_float_fixture(&[synthesise_speech(1, words)])
            .run_quell("vad in.wav --min-silence 200");
        assert_eq!(labels.lines().count(), words.len(), "{labels}");
        for (line, word) in labels.lines().zip(words) {
            let [start, end, "speech"] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("not a label: {line}");
            };
            let [start, end] = [start, end].map(|time| time.parse::<f32>().unwrap());
            assert!((start - word.start).abs() < 0.05, "{line}");
            assert!((end - word.end).abs() < 0.15 && end <= 5.0, "{line}");
        }
    }
}

#[test]
fn learned_profile_attenuates_from_the_first_sample_and_does_not_adapt() {
    let input = [
        generate_noise(1, 2.0),
        generate_noise(2, 6.0).iter().map(|x| 10.0 * x).collect(),
    ]
    .concat();
    let directory = create_float_fixture(std::slice::from_ref(&input));
    // Room tone of the same density at another rate and channel count.
    let tone: Vec<f32> = generate_noise(3, 6.0)
        .iter()
        .map(|x| 3f32.sqrt() * x)
        .collect();
    directory.write(
        "tone.wav",
        Wav {
            rate: 3 * SAMPLE_RATE,
            ..Wav::float(&[tone.clone(), tone])
        }
        .to_bytes(),
    );
    for source in ["0..1.5", "..2", "0:00.5..0:01.9", "tone.wav"] {
        let output = directory.denoise(&format!("--learn-from {source}"));
        assert!(
            measure_attenuation_db(&input, &output, 0.0..0.2) > 12.0,
            "{source}"
        );
        assert!(
            measure_attenuation_db(&input, &output, 7.0..8.0) < 3.0,
            "{source}"
        );
    }
    assert!(
        measure_attenuation_db(&input, &directory.denoise("--learn-from 3.."), 7.0..8.0) > 12.0
    );
}

#[test]
fn learn_range_without_usable_noise_is_an_error() {
    let directory =
        create_float_fixture(&[
            [vec![0.0; seconds_to_samples(2.0)], generate_noise(1, 1.0)].concat()
        ]);
    for (time_range, status, cause) in [
        ("0..1.5", 1, "digital silence"),
        ("2.5..2.52", 1, "too little"),
        ("10..12", 1, "ends at 3.00 s"),
        ("2..1", 2, "later than START"),
        ("1-2", 2, "START..END"),
    ] {
        directory.assert_exit(
            &format!("denoise in.wav -o out.wav --learn-from {time_range}"),
            status,
            &["--learn-from", cause],
        );
    }
    assert_eq!(directory.list_directory("."), ["in.wav"]);
    directory.assert_exit(
        "denoise in.wav -o out.wav --noise profile",
        0,
        &["no noise profile"],
    );
}

#[test]
fn priming_matches_the_converged_estimate_on_the_first_word() {
    let words = [0.0..0.6, 2.0..2.6];
    let (noisy, noise) = (synthesise_speech(1, &words), synthesise_speech(1, &[]));
    let word: Vec<f32> = noisy
        .iter()
        .zip(&noise)
        .map(|(sum, noise)| sum - noise)
        .take(seconds_to_samples(0.5))
        .collect();
    let measure_residue_db = |lead_in: Vec<f32>, flags| {
        let output = create_float_fixture(&[[&lead_in[..], &noisy].concat()]).denoise(flags);
        measure_error_db(
            &word[seconds_to_samples(0.05)..],
            &output[lead_in.len()..][seconds_to_samples(0.05)..seconds_to_samples(0.5)],
        )
    };
    // The same word after two seconds of room tone, when the noise estimate has converged.
    let converged_db = measure_residue_db(generate_noise(2, 2.0), "");
    let primed_db = measure_residue_db(Vec::new(), "--prime");
    assert!(
        primed_db < converged_db + 0.2,
        "{primed_db} dB with --prime, {converged_db} dB after room tone"
    );
}

#[test]
fn four_channel_output_equals_the_engine_output() {
    let planes = vec![
        generate_noise(2, 5.0),
        create_noisy_speech(),
        generate_noise(3, 5.0),
        synthesise_speech(4, &WORD_RANGES[1..]),
    ];
    let directory = create_float_fixture(&planes);
    let profile = learn_first_second(&planes);

    for (flags, link, profile) in [
        ("", Settings::default().link, None),
        ("--link off", false, None),
        (
            "--learn-from 0..1",
            Settings::default().link,
            Some(&profile),
        ),
    ] {
        let mut settings = Settings {
            link,
            ..Settings::default()
        };
        if profile.is_some() {
            settings.noise = NoiseSource::Profile;
        }
        let mut engine = Engine::new(SAMPLE_RATE as f32, planes.len(), &settings).unwrap();
        engine.set_profile(profile);
        directory.denoise(flags);
        assert!(
            directory.read_wav("cleaned.wav").1 == process_aligned(&mut engine, &planes),
            "{flags}"
        );
    }
}

#[test]
fn factory_preset_equals_its_file_and_flags_override_it() {
    let directory = TestDirectory::new();
    let default_output = directory.denoise("");
    for factory in FACTORY_PRESETS {
        directory.write("preset.toml", factory.toml);
        let output = directory.denoise(&format!("--preset {}", factory.name));
        assert!(
            output != default_output && output == directory.denoise("--preset preset.toml"),
            "{}",
            factory.name
        );
    }
    assert!(
        directory.denoise("--reduction 20 --preset Dialogue --low 100 --noise auto")
            == default_output
    );
}

#[test]
fn profile_in_a_preset_file_is_applied() {
    let directory = create_float_fixture(&[create_noisy_speech()]);
    Preset {
        settings: Settings {
            noise: NoiseSource::Profile,
            ..Settings::default()
        },
        profile: Some(learn_first_second(&[create_noisy_speech()])),
    }
    .save(&directory.path("room.toml"))
    .unwrap();
    assert!(directory.denoise("--preset room.toml") == directory.denoise("--learn-from 0..1"));
}
