//! `quell learn`.

use std::f32::consts::TAU;

use quell_dsp::NoiseSource;
use quell_preset::Preset;

use crate::fixture::TestDirectory;
use crate::signals::{SAMPLE_RATE, generate_noise, seconds_to_samples};
use crate::wav::Wav;

#[test]
fn learned_preset_output_equals_learn_from_output() {
    let directory = TestDirectory::new();
    directory.write("tone.wav", Wav::float(&[generate_noise(5, 2.0)]).to_bytes());
    for (learn_arguments, flags) in [
        ("tone.wav", "--learn-from tone.wav"),
        (
            "in.wav --from 0..1 --preset vocal --bias 2",
            "--learn-from 0..1 --preset vocal --bias 2",
        ),
    ] {
        directory.run_quell(&format!("learn {learn_arguments} -o room.toml --force"));
        assert!(
            directory.denoise("--preset room.toml") == directory.denoise(flags),
            "{learn_arguments}"
        );
    }
    let preset = Preset::load(&directory.path("room.toml")).unwrap();
    assert_eq!(
        (preset.settings.noise, preset.settings.bias),
        (NoiseSource::Profile, 2.0)
    );
}

#[test]
fn learn_supports_standard_input_and_output() {
    let directory = TestDirectory::new();
    directory.run_quell("learn in.wav -o room.toml");
    assert!(
        directory.run_piped("learn - -o -", &directory.read("in.wav"))
            == directory.read("room.toml")
    );
}

#[test]
fn existing_preset_is_preserved_without_force_or_on_failure() {
    let directory = TestDirectory::new();
    directory.write("room.toml", "existing");
    directory.write("silence.wav", Wav::float(&[vec![0.0; 32_000]]).to_bytes());
    directory.assert_exit("learn in.wav -o room.toml", 1, &["--force"]);
    directory.assert_exit("learn in.wav -o silence.wav --force", 1, &[".toml"]);
    directory.assert_exit(
        "learn silence.wav -o room.toml --force",
        1,
        &["digital silence"],
    );
    assert_eq!(directory.read("room.toml"), b"existing");
}

#[test]
fn music_is_rejected_with_its_cause() {
    let directory = TestDirectory::new();
    let mut melody = generate_noise(1, 4.0);
    for (note, semitones) in melody
        .chunks_mut(seconds_to_samples(0.25))
        .zip([0, 4, 7, 12, 9, 5, 2].iter().cycle())
    {
        let step = TAU * 220.0 * 2f32.powf(*semitones as f32 / 12.0) / SAMPLE_RATE as f32;
        for (index, sample) in note.iter_mut().enumerate() {
            let partials = (1..12).map(|k| (k as f32 * step * index as f32).sin() / k as f32);
            *sample =
                0.1 * *sample + 0.2 * (-(index as f32) / 3_000.0).exp() * partials.sum::<f32>();
        }
    }
    directory.write("in.wav", Wav::float(&[melody]).to_bytes());
    for line in [
        "learn in.wav -o room.toml",
        "denoise in.wav -o out.wav --learn-from 0..",
    ] {
        directory.assert_exit(line, 1, &["music or speech"]);
    }
    assert_eq!(directory.list_directory("."), ["in.wav"]);
}
