//! Test signals and level measurements.

use std::f32::consts::TAU;
use std::ops::Range;

pub const SAMPLE_RATE: u32 = 16_000;
/// The times of the words in [`create_noisy_speech`], in seconds.
pub const WORD_RANGES: [Range<f32>; 2] = [1.5..2.1, 3.3..3.9];
const SPEECH_SECONDS: f32 = 5.0;

pub fn seconds_to_samples(seconds: f32) -> usize {
    (seconds * SAMPLE_RATE as f32).round() as usize
}

pub fn generate_noise(seed: u64, seconds: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut next_sample = || 0.01 * (rng.f32() + rng.f32() + rng.f32() - 1.5);
    (0..seconds_to_samples(seconds))
        .map(|_| next_sample())
        .collect()
}

/// White noise plus a harmonic vowel with a rising fundamental in each range of `words`.
pub fn synthesise_speech(seed: u64, words: &[Range<f32>]) -> Vec<f32> {
    let mut samples = generate_noise(seed, SPEECH_SECONDS);
    for word in words {
        for (index, sample) in samples[seconds_to_samples(word.start)..seconds_to_samples(word.end)]
            .iter_mut()
            .enumerate()
        {
            let time = index as f32 / SAMPLE_RATE as f32;
            let phase = TAU * (130.0 * time + 25.0 * time * time);
            *sample += (1..20)
                .map(|k| 0.1 / k as f32 * (k as f32 * phase).sin())
                .sum::<f32>();
        }
    }
    samples
}

/// Adds five harmonics of 60 Hz, with a total level of -30 dBFS.
pub fn add_hum(samples: &mut [f32]) {
    for (index, sample) in samples.iter_mut().enumerate() {
        let phase = TAU * (60 * index % SAMPLE_RATE as usize) as f32 / SAMPLE_RATE as f32;
        *sample += (1..=5)
            .map(|k| 0.02 * (k as f32 * phase).sin())
            .sum::<f32>();
    }
}

pub fn create_noisy_speech() -> Vec<f32> {
    synthesise_speech(1, &WORD_RANGES)
}

pub fn measure_level_db(samples: &[f32]) -> f32 {
    10.0 * (samples.iter().map(|x| x * x).sum::<f32>() / samples.len() as f32 + 1e-30).log10()
}

pub fn measure_attenuation_db(before: &[f32], after: &[f32], seconds: Range<f32>) -> f32 {
    let span = seconds_to_samples(seconds.start)..seconds_to_samples(seconds.end);
    measure_level_db(&before[span.clone()]) - measure_level_db(&after[span])
}

/// The level of `actual - expected` relative to `expected`, in dB.
pub fn measure_error_db(expected: &[f32], actual: &[f32]) -> f32 {
    assert_eq!(expected.len(), actual.len(), "lengths");
    let difference: Vec<f32> = expected.iter().zip(actual).map(|(a, b)| a - b).collect();
    measure_level_db(&difference) - measure_level_db(expected)
}
