//! The output check shared by the `state` and `preset` fuzz targets.

use quell_dsp::{Engine, Profile, Settings};

/// Asserts that with `settings` and `profile` the output is finite, and peaks less than 12 dB above
/// the input.
pub fn assert_output_is_bounded(settings: &Settings, profile: Option<&Profile>) {
    const PEAK: f32 = 0.1;
    let mut engine = Engine::new(8_000.0, 1, settings).expect("8 kHz mono is supported");
    engine.set_profile(profile);
    let sample_count = engine.latency() + 256;
    let chirp = (0..sample_count).map(|index| PEAK * (0.003 * (index * index) as f32).sin());
    let mut audio = [chirp.collect::<Vec<_>>()];
    engine.process(&mut audio).unwrap();
    assert!(audio[0].iter().all(|sample| sample.abs() < 4.0 * PEAK));
}
