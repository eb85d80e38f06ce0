//! Seeded random sample rates, layouts, block sizes, resets, automation and extreme sample values.

use fastrand::Rng;

use crate::harness::*;

const EXTREME_SAMPLES: [f32; 8] = [
    f32::NAN,
    f32::INFINITY,
    f32::NEG_INFINITY,
    1e30,
    -f32::MAX,
    1e-40,
    f32::MIN_POSITIVE,
    -0.0,
];

fn generate_random_signal(rng: &mut Rng, sample_count: usize) -> Vec<f32> {
    let mut samples = Vec::new();
    while samples.len() < sample_count {
        let (segment_length, amplitude) = (
            rng.usize(1..sample_count / 2),
            10_f32.powf(-6.0 * rng.f32().powi(2)),
        );
        match rng.u8(..6) {
            0 => samples.extend(vec![0.0; segment_length]),
            1 => samples.extend(vec![amplitude; segment_length]),
            2 => samples
                .extend((0..segment_length).map(|index| amplitude * (0.05 * index as f32).sin())),
            3 => samples
                .extend((0..segment_length.min(50)).map(|_| rng.choice(EXTREME_SAMPLES).unwrap())),
            _ => samples.extend(generate_noise(rng.u64(..), segment_length, amplitude)),
        }
    }
    samples.truncate(sample_count);
    samples
}

#[test]
fn output_is_finite_and_bounded_under_random_host_calls() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let mut plugin = load_clap("Stereo", &[]);
        let parameters = plugin.parameters().to_vec();
        for _ in 0..3 {
            let layout = rng.choice(plugin.layouts()).unwrap().clone();
            plugin.select_layout(&layout.name).unwrap();
            let sample_rate = rng
                .choice([
                    8_000.0, 12_345.678, 44_100.0, 48_000.0, 88_200.0, 192_000.0, 384_000.0,
                ])
                .unwrap();
            let max_block_size = rng.choice([7, 32, 441, 4096, 16_384]).unwrap();
            let mut processor = plugin.activate(sample_rate, max_block_size).unwrap();

            let sample_count = 30_000;
            let mut audio: Audio = (0..layout.output_count)
                .map(|_| generate_random_signal(&mut rng, sample_count))
                .collect();
            let mut generate_change = |_| {
                let parameter = rng.choice(&parameters).unwrap();
                let normalised_value =
                    [0.0, 1.0, rng.f64(), rng.f64(), -3.0, 1e9, f64::NAN][rng.usize(..7)];
                parameter.create_change(
                    rng.usize(..sample_count),
                    normalised_value * parameter.max_value,
                )
            };
            let mut automation: Vec<_> = (0..150).map(&mut generate_change).collect();
            automation.sort_by_key(|change| change.sample_index);

            let mut offset = 0;
            while offset < sample_count {
                let end = sample_count.min(offset + rng.usize(..=max_block_size));
                processor
                    .process(&mut audio, offset..end, &automation)
                    .unwrap();
                if rng.usize(..sample_count) < end - offset {
                    processor.reset();
                }
                offset = end;
            }
            plugin.deactivate(processor);
            for channel in &audio {
                // Filtering a full-scale square edge overshoots it, but not by 12 dB.
                assert!(
                    measure_peak(channel) < 4.0,
                    "seed {seed}: a peak of {}",
                    measure_peak(channel)
                );
            }
            let state = plugin.save_state().unwrap();
            plugin.load_state(&state).unwrap();
        }
    }
}
