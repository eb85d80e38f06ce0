//! For any input, the output is finite and bounded, and the engine neither allocates nor panics.

use fastrand::Rng;
use quell_dsp::{Engine, Kind, Param, Profile, ProfileLearner, Settings};

use crate::signals::*;

const CORRUPT_SAMPLES: [f32; 6] = [
    f32::NAN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    1e30,
    -1001.0,
    f32::MAX,
];

#[test]
fn corrupt_samples_are_suppressed_and_the_output_recovers_within_a_second() {
    for settings in create_settings_variants().chain([parse_settings("bypass=on")]) {
        let denoise_input =
            |input: &[f32]| render(&mut Engine::new(SAMPLE_RATE, 1, &settings).unwrap(), input);
        let uncorrupted = [generate_hiss(1.0), generate_noisy_speech()].concat();
        let mut input = uncorrupted.clone();
        input[sample_range(0.8, 0.9)]
            .iter_mut()
            .zip(CORRUPT_SAMPLES.iter().cycle())
            .for_each(|(sample, corrupt)| *sample = *corrupt);
        let output = denoise_input(&input);
        assert!(output.iter().all(|sample| sample.abs() < 0.2));
        assert!(
            measure_error_db(
                &denoise_input(&uncorrupted)[seconds_to_samples(1.9)..],
                &output[seconds_to_samples(1.9)..]
            ) < -35.0,
            "{settings:?}"
        );
    }
}

#[test]
fn samples_above_full_scale_are_not_clipped() {
    let input = mix_at(generate_hiss(2.0), 1.0, &generate_tone(440.0, 0.9, 8.0));
    assert!(
        measure_error_db(
            &input[seconds_to_samples(1.0)..],
            &denoise("", &input)[seconds_to_samples(1.0)..]
        ) < -55.0
    );
}

#[test]
fn out_of_range_settings_are_clamped() {
    let out_of_range = Settings {
        reduction: 1e9,
        alpha: f32::NAN,
        mix: 400.0,
        lookahead: -5.0,
        ..Settings::default()
    };
    assert!(
        render(
            &mut Engine::new(SAMPLE_RATE, 1, &out_of_range).unwrap(),
            &generate_noisy_speech()
        ) == denoise("reduction=60", &generate_noisy_speech())
    );
}

fn generate_random_value(rng: &mut Rng, param: Param) -> f32 {
    match param.spec().kind {
        Kind::Number { min, max, .. } => min + (max - min) * (rng.f32() * 1.6 - 0.3),
        Kind::Choice(ids) => rng.usize(..ids.len()) as f32,
        Kind::Switch => f32::from(rng.u8(..4) == 0),
    }
}

fn generate_random_block(rng: &mut Rng, len: usize) -> Vec<f32> {
    let (level, kind) = (10f32.powi(rng.i32(-24..4)), rng.u8(..8));
    let generate_sample = |index: usize| match kind {
        0 => 0.0,
        1 => level,
        2 => {
            if index.is_multiple_of(2) {
                1000.0
            } else {
                -1000.0
            }
        }
        3 => f32::from_bits(rng.u32(..)),
        4 => CORRUPT_SAMPLES[index % CORRUPT_SAMPLES.len()],
        5 => level * (index as f32 * 0.1).sin(),
        _ => level * (rng.f32() - 0.5),
    };
    (0..len).map(generate_sample).collect()
}

#[test]
fn random_calls_give_bounded_output_without_allocation_and_the_engine_recovers() {
    for seed in 0..48 {
        let mut rng = Rng::with_seed(seed);
        let (rate, channels) = (8000.0 * 48f32.powf(rng.f32().powi(2)), rng.usize(1..=3));
        let (mut settings, scale) = (Settings::default(), 10f32.powi(rng.i32(-44..7)));
        let mut engine = Engine::new(rate, channels, &settings).unwrap();
        let profile = Profile::new(50.0, 2, (0..400).map(|_| rng.f32() * scale).collect()).unwrap();
        let mut learner = ProfileLearner::new(rate, channels).unwrap();
        let mut buffer = learner.allocate_profile();
        for _ in 0..80 {
            let len = if rng.bool() {
                rng.usize(..3)
            } else {
                rng.usize(..rate as usize / 6)
            };
            let mut block: Vec<_> = (0..channels)
                .map(|_| generate_random_block(&mut rng, len))
                .collect();
            let allocations = allocation_counter::measure(|| {
                let param = Param::ALL[rng.usize(..Param::ALL.len())];
                settings.set(param, generate_random_value(&mut rng, param));
                engine.set_settings(&settings);
                match rng.u8(..50) {
                    0 => engine.reset(),
                    1 => engine.set_profile(rng.bool().then_some(&profile)),
                    2 => learner.start(&settings),
                    _ => {}
                }
                learner.push(&block).unwrap();
                learner.finish(&mut buffer);
                engine
                    .process_observed(&mut block, &mut |frame| {
                        let report = frame.to_report();
                        assert!(
                            report
                                .output_db
                                .iter()
                                .chain(&report.noise_db)
                                .chain([&report.likelihood_db])
                                .all(|db| db.is_finite()),
                            "seed {seed}"
                        );
                    })
                    .unwrap();
            });
            assert_eq!(allocations.count_total, 0, "seed {seed}");
            assert!(
                block.iter().flatten().all(|sample| sample.abs() <= 1000.0),
                "seed {seed}"
            );
            assert!(
                Profile::new(buffer.bin_hz(), channels, buffer.density().to_vec()).is_ok(),
                "seed {seed}"
            );
        }

        engine.set_settings(&Settings::default());
        let noise = generate_white_noise(seed, 6 * rate as usize, HISS_RMS);
        let mut block = vec![noise.clone(); channels];
        engine.process(&mut block).unwrap();
        assert_near(
            measure_attenuation_db(&noise, &block[0], noise.len() * 7 / 8..noise.len()),
            20.0,
            3.0,
            seed,
        );
    }
}
