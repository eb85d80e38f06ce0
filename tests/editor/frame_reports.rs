//! The frame reports that the editor receives from the audio thread.

use std::f32::consts::TAU;
use std::sync::Arc;

use quell_dsp::{
    Engine, FrameReport, NoiseSource, REPORT_BAND_COUNT, Settings, compute_band_centre_hz,
    compute_profile_levels_db,
};
use quell_plugin::monitor::{FrameSubscriber, HISTORY_FRAMES, Monitor};

use crate::fixture::{SAMPLE_RATE, create_flat_profile};

/// Processes `audio` and returns every report that a subscriber receives.
fn collect_reports(engine: &mut Engine, mut audio: Vec<Vec<f32>>) -> Vec<FrameReport> {
    let monitor = Arc::<Monitor>::default();
    let (subscriber, mut reports) = (FrameSubscriber::new(monitor.clone()), Vec::new());
    let mut observe = |frame: &quell_dsp::FrameStats| {
        monitor.push_frame(frame);
        reports.extend(subscriber.drain_reports());
    };
    engine.process_observed(&mut audio, &mut observe).unwrap();
    reports
}

#[test]
fn tone_in_one_of_two_channels_is_reported_at_its_frequency_and_half_power() {
    for (sample_rate, hz) in [(8_000.0, 1e3), (44_100.0, 1e3), (384_000.0, 19_900.0)] {
        let generate_sample = |index| 0.1 * (TAU * hz * (index as f32 / sample_rate)).sin();
        let tone: Vec<f32> = (0..sample_rate as usize / 10)
            .map(generate_sample)
            .collect();
        let audio = vec![vec![0.0; tone.len()], tone];
        let mut engine = Engine::new(sample_rate, 2, &Settings::default()).unwrap();
        let report = collect_reports(&mut engine, audio).pop().unwrap();
        assert!(
            (report.input_level_db + 23.0).abs() < 0.1,
            "{sample_rate} Hz"
        );
        let compare_levels =
            |a: &usize, b: &usize| report.input_db[*a].total_cmp(&report.input_db[*b]);
        let peak_hz =
            compute_band_centre_hz((0..REPORT_BAND_COUNT).max_by(compare_levels).unwrap());
        assert!(
            (peak_hz / hz - 1.0).abs() < 0.03,
            "{peak_hz} at {sample_rate} Hz"
        );
    }
}

#[test]
fn profile_spectrum_matches_the_reported_noise_estimate() {
    let (profile, noise) = (create_flat_profile(1e-9).unwrap(), NoiseSource::Profile);
    let mut engine = Engine::new(
        SAMPLE_RATE,
        1,
        &Settings {
            noise,
            ..Settings::default()
        },
    )
    .unwrap();
    engine.set_profile(Some(&profile));
    let report = collect_reports(&mut engine, vec![vec![0.01; 4800]])
        .pop()
        .unwrap();
    for (profile_level, estimate) in compute_profile_levels_db(&profile)
        .into_iter()
        .zip(report.noise_db)
    {
        assert!(
            (profile_level - estimate).abs() < 0.05,
            "profile {profile_level} dB, noise estimate {estimate} dB"
        );
    }
}

#[test]
fn reports_stop_after_silence_fills_the_history() {
    let mut engine = Engine::new(8_000.0, 1, &Settings::default()).unwrap();
    let reports = collect_reports(&mut engine, vec![vec![0.0; 80_000]]);
    assert_eq!(reports.len(), HISTORY_FRAMES);
}
