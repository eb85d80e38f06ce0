//! Fuzzes the preset parser. An accepted preset must round-trip through TOML.

#![no_main]

use quell_preset::Preset;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(preset) = Preset::from_toml(text) {
        assert_eq!(
            Preset::from_toml(&preset.to_toml()).ok().as_ref(),
            Some(&preset)
        );
        quell_fuzz::assert_output_is_bounded(&preset.settings, preset.profile.as_ref());
    }
});
