//! `--reference`, and Bleed between a file's channels.

use serde_json::Value;

use crate::fixture::TestDirectory;
use crate::signals::{SAMPLE_RATE, generate_noise, measure_attenuation_db, seconds_to_samples};
use crate::wav::Wav;

const DELAY_SECONDS: f32 = 0.005;

/// `in.wav` is the bleed of `backing.wav` alone, and `both.wav` has the two as its channels.
fn create_fixture() -> (TestDirectory, Vec<f32>) {
    let backing: Vec<f32> = generate_noise(7, 5.0)
        .iter()
        .map(|sample| 20.0 * sample)
        .collect();
    let mut track = vec![0.0; seconds_to_samples(DELAY_SECONDS)];
    track.extend(backing.iter().map(|sample| 0.2 * sample));
    track.truncate(backing.len());
    let directory = TestDirectory::new();
    directory.write(
        "short.wav",
        Wav::float(&[backing[..seconds_to_samples(3.0)].to_vec()]).to_bytes(),
    );
    let planes = [track, backing];
    directory.write("in.wav", Wav::float(&planes[..1]).to_bytes());
    directory.write("backing.wav", Wav::integer(24, &planes[1..]).to_bytes());
    directory.write("both.wav", Wav::float(&planes).to_bytes());
    let [track, _] = planes;
    (directory, track)
}

#[test]
fn wav_or_flac_reference_is_cancelled_and_reported() {
    let (directory, track) = create_fixture();
    directory.run_quell("denoise backing.wav -o backing.flac --bypass on");
    let output = directory.denoise("--preset bleed --reference backing.wav");
    assert!(measure_attenuation_db(&track, &output, 3.0..4.9) >= 27.0);
    assert!(output == directory.denoise("--preset bleed --reference backing.flac"));

    let line = "denoise in.wav -o out.wav --force --preset bleed";
    let summary = directory.run_quell(&format!("{line} --reference backing.wav"));
    assert!(
        summary.contains("; bleed at 5.0 ms reduced by "),
        "{summary}"
    );
    assert!(
        directory
            .run_quell(line)
            .contains("; no reference for Bleed")
    );
    let json = directory.run_quell(&format!("{line} --reference backing.wav --json"));
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["files"][0]["bleed"]["delay_ms"], 5.0);
}

#[test]
fn reference_sets_bleed_to_100_unless_a_flag_or_preset_overrides_it() {
    let (directory, _) = create_fixture();
    let denoise_with_reference =
        |flags: &str| directory.denoise(&format!("--reference backing.wav {flags}"));
    directory.write("without.toml", "version = 1");
    directory.write("with.toml", "version = 1\nbleed = 30");
    assert!(
        denoise_with_reference("") == denoise_with_reference("--bleed 100")
            && denoise_with_reference("") != directory.denoise("")
    );
    assert!(denoise_with_reference("--preset without.toml") == denoise_with_reference(""));
    assert!(denoise_with_reference("--preset with.toml") == denoise_with_reference("--bleed 30"));
    for flags in ["--bleed 0", "--mode live", "--bleed-source channels"] {
        let line = format!("denoise in.wav -o out.wav --force --reference backing.wav {flags}");
        directory.assert_exit(&line, 0, &["--reference is unused"]);
    }
}

#[test]
fn shorter_reference_is_zero_padded() {
    let (directory, track) = create_fixture();
    let output = directory.denoise("--preset bleed --reference short.wav");
    assert!(measure_attenuation_db(&track, &output, 2.0..2.9) >= 27.0);
    assert!(output[seconds_to_samples(4.0)..] == track[seconds_to_samples(4.0)..]);
}

#[test]
fn priming_cancels_bleed_from_the_first_sample() {
    let (directory, track) = create_fixture();
    let output = directory.denoise("--preset bleed --reference backing.wav --prime");
    assert!(measure_attenuation_db(&track, &output, 0.0..0.5) >= 27.0);
}

#[test]
fn invalid_reference_error_names_the_cause() {
    let (directory, track) = create_fixture();
    let mut other_rate = directory.read("in.wav");
    let rate_offset = other_rate
        .windows(4)
        .position(|bytes| bytes == SAMPLE_RATE.to_le_bytes())
        .unwrap();
    other_rate[rate_offset..][..4].copy_from_slice(&44_100u32.to_le_bytes());
    directory.write("other-rate.wav", other_rate);
    directory.write("three.wav", Wav::float(&vec![track; 3]).to_bytes());
    directory.write("text.wav", "not audio");
    for (name, cause) in [
        ("other-rate.wav", "16000 Hz"),
        ("other-rate.wav", "44100 Hz"),
        ("three.wav", "3 channels"),
        ("-", "regular file"),
        ("text.wav", ""),
        ("missing.wav", ""),
    ] {
        let line = format!("denoise in.wav -o out.wav --reference {name}");
        directory.assert_exit(&line, 1, &[&format!("--reference {name}"), cause]);
        assert!(!directory.path("out.wav").exists());
    }
}

#[test]
fn reference_file_is_never_overwritten() {
    let (directory, _) = create_fixture();
    let expected = directory.read("backing.wav");
    let line = "denoise in.wav -o backing.wav --force --reference ./backing.wav";
    directory.assert_exit(line, 1, &["is an input"]);
    assert!(directory.read("backing.wav") == expected);
}

#[test]
fn bleed_between_channels_supports_up_to_four_channels() {
    let (directory, track) = create_fixture();
    let flags = "-o out.wav --force --preset bleed --bleed-source channels";
    directory.run_quell(&format!("denoise both.wav {flags}"));
    let output = directory.read_wav("out.wav").1;
    assert!(measure_attenuation_db(&track, &output[0], 3.0..4.9) >= 26.0);
    assert!(output[1] == directory.read_wav("both.wav").1[1]);

    directory.write("five.wav", Wav::float(&vec![track; 5]).to_bytes());
    directory.assert_exit(
        &format!("denoise five.wav {flags}"),
        1,
        &["5 channels", "--channels"],
    );
}
