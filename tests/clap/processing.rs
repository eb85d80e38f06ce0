//! The plugin's output equals the engine's, for any block size, call timing and sample rate.

use fastrand::Rng;
use quell_dsp::{Engine, Mode, Rule, Settings};

use crate::harness::*;

#[test]
fn defaults_attenuate_noise_by_20_db_and_preserve_speech() {
    let input = generate_noisy_speech(1, 3.0);
    let output = render_mono(&input, &[], &[]);
    let attenuation_db = measure_attenuation_db(&input, &output, to_sample_range(2.7, 3.0));
    assert!(
        (attenuation_db - 20.0).abs() < 3.0,
        "the noise attenuation is {attenuation_db} dB"
    );
    assert!(measure_attenuation_db(&input, &output, to_sample_range(2.1, 2.3)).abs() < 1.0);
}

#[test]
fn plugin_output_is_bit_identical_to_engine_output() {
    let values = [
        ("Reduction", "12.3 dB"),
        ("Alpha", "0.913"),
        ("Rule", "log"),
        ("Min Silence", "333"),
        ("Gate", "7"),
    ];
    let settings = Settings {
        reduction: 12.3,
        alpha: 0.913,
        rule: Rule::Log,
        min_silence: 333.0,
        gate: 7.0,
        ..Settings::default()
    };
    for (text, mode) in [("studio", Mode::Studio), ("live", Mode::Live)] {
        let mut audio = [generate_noisy_speech(1, 2.0), generate_noisy_speech(2, 2.0)];
        let mut plugin = load_clap("Stereo", &values);
        plugin.set_parameter("Mode", text).unwrap();
        let output = activate_plugin(&mut plugin)
            .render(&audio, BLOCK_SIZE, &[])
            .unwrap();
        Engine::new(SAMPLE_RATE as f32, 2, &Settings { mode, ..settings })
            .unwrap()
            .process(&mut audio)
            .unwrap();
        assert!(output == audio, "in {text} mode");
    }
}

#[test]
fn output_is_independent_of_block_size_under_automation() {
    let input = [generate_noisy_speech(1, 1.6)];
    let render = |next_block_size: &mut dyn FnMut() -> usize| {
        let mut plugin = load_clap("Mono", &[]);
        let automation = create_automation(
            &mut plugin,
            &[(0.7001, "Reduction", "35"), (1.2003, "Mix", "60")],
        );
        let mut processor = activate_plugin(&mut plugin);
        let (mut audio, mut offset) = (input.clone(), 0);
        while offset < input[0].len() {
            let end = input[0].len().min(offset + next_block_size());
            processor
                .process(&mut audio, offset..end, &automation)
                .unwrap();
            offset = end;
        }
        audio
    };
    let mut rng = Rng::with_seed(1);
    assert!(
        render(&mut || BLOCK_SIZE)
            == render(&mut || rng.choice([0, 1, 2, 31, 32, 383, 385, 512]).unwrap())
    );
}

#[test]
fn a_second_render_equals_the_first_after_a_reset_or_a_new_activation() {
    let input = [generate_noisy_speech(1, 1.3)];
    let mut plugin = load_clap("Mono", &[]);
    let mut processor = activate_plugin(&mut plugin);
    let first = processor.render(&input, BLOCK_SIZE, &[]).unwrap();
    processor.reset();
    assert!(first == processor.render(&input, BLOCK_SIZE, &[]).unwrap());
    plugin.deactivate(processor);
    assert!(
        first
            == activate_plugin(&mut plugin)
                .render(&input, BLOCK_SIZE, &[])
                .unwrap()
    );
}

#[test]
fn output_is_independent_of_call_timing() {
    let input = [generate_noise(1, to_samples(0.5), 0.01)];
    let unpaced = activate_plugin(&mut load_clap("Mono", &[]))
        .render(&input, BLOCK_SIZE, &[])
        .unwrap();
    let mut plugin = load_clap("Mono", &[]);
    let mut processor = activate_plugin(&mut plugin);
    let mut paced = input.clone();
    for block_index in 0..50 {
        processor
            .process(&mut paced, 480 * block_index..480 * (block_index + 1), &[])
            .unwrap();
        std::thread::sleep(std::time::Duration::from_millis(
            block_index as u64 % 3 * 10,
        ));
    }
    assert!(unpaced == paced);
}

#[test]
fn noise_is_attenuated_at_every_sample_rate() {
    // 4 kHz and 768 kHz are outside the engine's range, and the plugin must still process them.
    for sample_rate in [
        4_000, 8_000, 11_025, 22_050, 44_100, 96_000, 192_000, 384_000, 768_000,
    ] {
        let sample_count = 3 * sample_rate.max(8_000) / 2;
        let input = generate_noise(1, sample_count, 0.01);
        let output = render_at_rate(
            &mut load_clap("Mono", &[]),
            sample_rate,
            std::slice::from_ref(&input),
            &[],
        );
        let attenuation_db = measure_attenuation_db(
            &input,
            &output[0],
            sample_count * 2 / 3..sample_count * 9 / 10,
        );
        assert!(
            (attenuation_db - 20.0).abs() < 3.0,
            "{attenuation_db} dB at {sample_rate} Hz"
        );
    }
}

#[test]
fn output_stays_bounded_and_recovers_about_a_second_after_invalid_samples() {
    let input = generate_noisy_speech(1, 4.0);
    let mut corrupted = input.clone();
    corrupted[to_samples(1.6)..][..4].copy_from_slice(&[
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        1e30,
    ]);
    for values in [&[][..], &[("Mode", "live")], &[("Bypass", "on")]] {
        let (expected, output) = (
            render_mono(&input, values, &[]),
            render_mono(&corrupted, values, &[]),
        );
        assert!(measure_peak(&output) < 1.0);
        for range in [to_sample_range(2.7, 3.0), to_sample_range(3.0, 3.4)] {
            assert!(measure_attenuation_db(&expected, &output, range).abs() < 1.0);
        }
    }
}

#[test]
fn a_thread_that_used_the_plugin_can_exit_after_the_library_is_unloaded() {
    let thread = std::thread::spawn(|| render_mono(&[0.5; 64], &[("Bypass", "on")], &[]));
    assert_eq!(thread.join().unwrap(), [0.5; 64]);
}
