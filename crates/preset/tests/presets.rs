use std::fs;
use std::path::Path;

use quell_dsp::{Param, Profile, Settings};
use quell_preset::{FACTORY_PRESETS, MAX_PRESET_BYTES, Preset, PresetError};

// Never edit these files: they represent the presets that users have saved.
/// A preset from before Hum, Clicks and Reverb existed.
const VERSION_1: &str = include_str!("fixtures/version-1.toml");
/// The output of `quell learn` 0.2.0 for stereo noise at 8 kHz, with no parameter at its default.
const SAVED_BY_0_2_0: &str = include_str!("fixtures/saved-by-0.2.0.toml");

/// `expected` is a list of `id=value`, separated by spaces.
#[track_caller]
fn assert_settings(settings: &Settings, expected: &str) {
    for pair in expected.split(' ') {
        let (id, text) = pair.split_once('=').unwrap();
        let param = Param::from_id(id).unwrap();
        assert_eq!(settings.get(param), param.parse(text).unwrap(), "{id}");
    }
}

fn get_error_message(text: &str) -> String {
    Preset::from_toml(text).unwrap_err().to_string()
}

#[test]
fn version_1_preset_loads_with_every_value() {
    let preset = Preset::from_toml(VERSION_1).unwrap();
    let expected = "reduction=27.5 rule=cube-root alpha=0.96 polish=35 noise=profile bias=-1.5 \
        low=150 low-mid=110 high-mid=90 high=60 threshold=3 min-speech=70 min-silence=450 gate=12 \
        link=off mix=85 mode=live lookahead=40";
    assert_settings(&preset.settings, expected);
    let density = vec![1e-9, 5e-10, 2.5e-10, 1e-10, 4e-9, 3e-9, 2e-9, 1e-9];
    assert_eq!(
        preset.profile,
        Some(Profile::new(1000.0, 2, density).unwrap())
    );
}

#[test]
fn preset_saved_by_0_2_0_loads_with_every_value_and_its_profile() {
    let preset = Preset::from_toml(SAVED_BY_0_2_0).unwrap();
    let expected = "reduction=14.5 hum=150 clicks=35 reverb=60 rule=log alpha=0.95 polish=20 \
        noise=profile bias=2.5 low=120 low-mid=80 high-mid=70 high=130 threshold=-2 min-speech=80 \
        min-silence=300 gate=9 link=off mix=90 mode=live lookahead=25";
    assert_settings(&preset.settings, expected);

    let (_, values) = SAVED_BY_0_2_0.split_once("density = [").unwrap();
    let parse_value = |text: &str| text.trim().trim_end_matches(']').parse().unwrap();
    let expected_density: Vec<f32> = values.split(',').map(parse_value).collect();
    let profile = preset.profile.unwrap();
    assert_eq!((profile.bin_hz(), profile.channel_count()), (31.25, 2));
    assert_eq!(profile.density(), expected_density);
}

#[test]
fn parameters_absent_from_an_older_preset_load_at_their_defaults() {
    for text in [VERSION_1, SAVED_BY_0_2_0] {
        let saved = Preset::from_toml(text).unwrap().settings;
        let table: toml::Table = text.parse().unwrap();
        for param in Param::ALL {
            let spec = param.spec();
            if !table.contains_key(spec.id) {
                assert_eq!(saved.get(param), spec.default, "{}", spec.id);
            }
        }
    }
}

#[test]
fn save_and_load_round_trip() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("Küche 1.toml");
    let mut preset = Preset::from_toml(VERSION_1).unwrap();
    preset.settings.set(Param::Reduction, 100.0 / 3.0);
    preset.settings.set(Param::MinSpeech, 1.125);
    Preset::default().save(&path).unwrap();
    preset.save(&path).unwrap();
    assert_eq!(Preset::load(&path).unwrap(), preset);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn minimum_and_maximum_of_every_parameter_round_trip() {
    for extreme in [f32::MIN, f32::MAX] {
        let mut preset = Preset::default();
        Preset::params().for_each(|param| preset.settings.set(param, extreme));
        assert_eq!(Preset::from_toml(&preset.to_toml()).unwrap(), preset);
    }
}

#[test]
fn serialised_preset_lists_every_parameter_except_learn_listen_and_bypass() {
    let mut preset = Preset::default();
    for param in [Param::Learn, Param::Listen, Param::Bypass] {
        preset.settings.set(param, 1.0);
    }
    let text = preset.to_toml();
    assert_eq!(text.lines().count(), 1 + Param::ALL.len() - 3);
    assert_eq!(Preset::from_toml(&text).unwrap(), Preset::default());
}

#[test]
fn every_preset_asset_is_a_factory_preset_with_distinct_settings() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../assets/presets");
    assert_eq!(
        fs::read_dir(directory).unwrap().count(),
        FACTORY_PRESETS.len()
    );
    let mut seen = vec![Settings::default()];
    for factory in FACTORY_PRESETS {
        let settings = Preset::load_factory(factory.name)
            .expect(factory.name)
            .settings;
        assert!(!seen.contains(&settings), "{}", factory.name);
        seen.push(settings);
    }
}

#[test]
fn byte_order_mark_and_crlf_are_accepted() {
    let text = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(
        Preset::from_toml(&text).unwrap(),
        Preset::from_toml(VERSION_1).unwrap()
    );
}

#[test]
fn invalid_preset_error_names_the_cause() {
    for (text, cause) in [
        ("", "version = 1"),
        ("reduction = 12", "version = 1"),
        ("version = 2", "newer Quell"),
        ("version = \"1\"", "not \"1\""),
        ("version = 1\nreducton = 12", "`reducton`"),
        ("version = 1\nbypass = true", "`bypass`"),
        ("version = 1\nreduction = 99", "`reduction`"),
        ("version = 1\nreduction = nan", "`reduction`"),
        ("version = 1\nreduction = true", "`reduction`"),
        ("version = 1\nrule = \"weiner\"", "wiener"),
        ("version = 1\nalpha = 0,9", "line 2"),
        ("version = 1\ngate = 1\ngate = 2", "duplicate"),
    ] {
        assert!(
            get_error_message(text).contains(cause),
            "{text:?}: {}",
            get_error_message(text)
        );
    }
}

#[test]
fn invalid_profile_is_rejected() {
    for (valid, invalid) in [
        ("[profile]\nversion = 1", "[profile]\nversion = 2"),
        ("channels = 2", "channels = 3"),
        ("2.5e-10", "-1.0"),
        ("2.5e-10", "inf"),
        ("channels = 2", "channels = 2\nmix = 50"),
    ] {
        let text = VERSION_1.replace("\r\n", "\n").replace(valid, invalid);
        assert!(
            get_error_message(&text).contains("noise profile"),
            "{invalid}"
        );
    }
}

#[test]
fn oversized_or_binary_file_is_rejected() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [0xff, 0xfe, b'v', 0]).unwrap();
    assert!(matches!(
        Preset::load(file.path()),
        Err(PresetError::InvalidUtf8)
    ));
    file.as_file().set_len(MAX_PRESET_BYTES as u64 + 1).unwrap();
    assert!(matches!(
        Preset::load(file.path()),
        Err(PresetError::TooLarge)
    ));
}

#[test]
fn documents_larger_than_any_preset_are_rejected_before_parsing() {
    for text in [
        format!("density = [{}]", "1,".repeat(600_000)),
        "[[a]]\n".repeat(1_000),
        "a.".repeat(100_000),
    ] {
        let result = Preset::from_toml(&text);
        assert!(
            matches!(result, Err(PresetError::TooManyItems { .. })),
            "{}",
            &text[..12]
        );
    }
}

#[test]
fn largest_valid_profile_loads_with_one_value_per_line() {
    let text = format!(
        "version = 1\n[profile]\nversion = 1\nbin-hz = 10\nchannels = 32\ndensity = [\n{}]",
        "  1.5e-9,\n".repeat(32 * 16_384)
    );
    let profile = Preset::from_toml(&text).unwrap().profile.unwrap();
    assert_eq!(profile.density().len(), 32 * 16_384);
}

#[test]
fn error_messages_truncate_long_lines() {
    let values = "1.5, ".repeat(1_000);
    for line in [format!("gate = [{values}"), format!("gate = [{values}]")] {
        let message = get_error_message(&format!("version = 1\n{line}"));
        assert!(message.contains("gate") && message.len() < 200, "{message}");
    }
}
