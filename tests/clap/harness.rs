//! Plugin loading and rendering, test signals and level measurements.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::f32::consts::TAU;
use std::ops::Range;
use std::path::PathBuf;

use fastrand::Rng;
use quell_host::{ParameterChange, Plugin, Processor, Vst3Plugin};

pub const SAMPLE_RATE: usize = 48_000;
pub const BLOCK_SIZE: usize = 512;
/// 32 ms at `SAMPLE_RATE`.
pub const DEFAULT_LATENCY_SAMPLES: usize = 1536;
/// The reported tail minus the latency.
pub const DECAY_SAMPLES: usize = SAMPLE_RATE;

pub type Audio = Vec<Vec<f32>>;
/// Pairs of a parameter's display name and display text.
pub type ParameterValues<'a> = &'a [(&'a str, &'a str)];

pub fn get_clap_path() -> PathBuf {
    let get_built_path = || {
        std::env::current_exe()
            .unwrap()
            .with_file_name(format!("{DLL_PREFIX}quell_plugin{DLL_SUFFIX}"))
    };
    std::env::var_os("QUELL_CLAP").map_or_else(get_built_path, PathBuf::from)
}

pub fn get_vst3_path() -> PathBuf {
    let path = get_clap_path();
    if path.is_dir() {
        path.join("Contents/MacOS/Quell")
    } else {
        path
    }
}

pub fn load_vst3() -> Vst3Plugin {
    Vst3Plugin::load(get_vst3_path()).unwrap()
}

/// Removes a CLAP state's 8-byte length prefix. The remaining JSON is the VST3 state.
pub fn strip_length_prefix(state: &[u8]) -> &[u8] {
    &state[8..]
}

pub fn load_clap(layout: &str, values: ParameterValues) -> Plugin {
    let mut plugin = Plugin::load(get_clap_path()).unwrap();
    plugin.select_layout(layout).unwrap();
    for (name, text) in values {
        plugin.set_parameter(name, text).unwrap();
    }
    plugin
}

pub fn activate_plugin(plugin: &mut Plugin) -> Processor {
    plugin.activate(SAMPLE_RATE as f64, BLOCK_SIZE).unwrap()
}

/// Each of `points` is a time in seconds, a parameter name and a display text.
pub fn create_automation(
    plugin: &mut Plugin,
    points: &[(f32, &str, &str)],
) -> Vec<ParameterChange> {
    points
        .iter()
        .map(|&(seconds, name, text)| {
            plugin
                .create_change(to_samples(seconds), name, text)
                .unwrap()
        })
        .collect()
}

/// Activates, renders `input` and deactivates. The output is compensated for the reported latency.
pub fn render_at_rate(
    plugin: &mut Plugin,
    sample_rate: usize,
    input: &[Vec<f32>],
    automation: &[ParameterChange],
) -> Audio {
    let mut processor = plugin.activate(sample_rate as f64, BLOCK_SIZE).unwrap();
    let latency = plugin.latency().unwrap();
    let padded_input: Audio = input
        .iter()
        .map(|channel| [channel, &vec![0.0; latency][..]].concat())
        .collect();
    let output = processor
        .render(&padded_input, BLOCK_SIZE, automation)
        .unwrap();
    plugin.deactivate(processor);
    output
        .into_iter()
        .map(|mut channel| channel.split_off(latency))
        .collect()
}

pub fn render_aligned(plugin: &mut Plugin, input: &[Vec<f32>]) -> Audio {
    render_at_rate(plugin, SAMPLE_RATE, input, &[])
}

/// Renders `input` through a new mono instance, with latency compensation.
pub fn render_mono(
    input: &[f32],
    values: ParameterValues,
    points: &[(f32, &str, &str)],
) -> Vec<f32> {
    let mut plugin = load_clap("Mono", values);
    let automation = create_automation(&mut plugin, points);
    render_at_rate(&mut plugin, SAMPLE_RATE, &[input.to_vec()], &automation).remove(0)
}

/// Captures `noise` with Learn, and sets Noise to `profile`.
pub fn learn_profile(plugin: &mut Plugin, sample_rate: usize, noise: &[Vec<f32>]) {
    plugin.set_parameter("Learn", "on").unwrap();
    let learn_off = plugin
        .create_change(noise[0].len() - 1, "Learn", "off")
        .unwrap();
    render_at_rate(plugin, sample_rate, noise, &[learn_off]);
    plugin.set_parameter("Noise", "profile").unwrap();
}

pub fn to_samples(seconds: f32) -> usize {
    (seconds * SAMPLE_RATE as f32).round() as usize
}

pub fn to_sample_range(start_seconds: f32, end_seconds: f32) -> Range<usize> {
    to_samples(start_seconds)..to_samples(end_seconds)
}

/// Uniform white noise within ±`peak`.
pub fn generate_noise(seed: u64, sample_count: usize, peak: f32) -> Vec<f32> {
    let mut rng = Rng::with_seed(seed);
    (0..sample_count)
        .map(|_| peak * (2.0 * rng.f32() - 1.0))
        .collect()
}

/// White noise, plus a harmonic chirp from 140 to 180 Hz in the first 0.4 s of every second but
/// the first.
pub fn generate_noisy_speech(seed: u64, seconds: f32) -> Vec<f32> {
    let mut samples = generate_noise(seed, to_samples(seconds), 0.01);
    for (index, sample) in samples.iter_mut().enumerate().skip(SAMPLE_RATE) {
        let time = (index % SAMPLE_RATE) as f32 / SAMPLE_RATE as f32;
        if time < 0.4 {
            let phase = TAU * (140.0 * time + 50.0 * time * time);
            let vowel: f32 = (1..12)
                .map(|harmonic| (harmonic as f32 * phase).sin() / harmonic as f32)
                .sum();
            *sample += 0.1 * vowel * (0.5 * TAU * time / 0.4).sin();
        }
    }
    samples
}

pub fn measure_level_db(samples: &[f32]) -> f32 {
    let energy: f64 = samples
        .iter()
        .map(|&sample| f64::from(sample).powi(2))
        .sum();
    10.0 * (energy / samples.len() as f64).max(1e-30).log10() as f32
}

pub fn measure_attenuation_db(input: &[f32], output: &[f32], range: Range<usize>) -> f32 {
    measure_level_db(&input[range.clone()]) - measure_level_db(&output[range])
}

/// The level of `reference - actual` over `range`, in dB relative to `reference`.
pub fn measure_error_db(reference: &[f32], actual: &[f32], range: Range<usize>) -> f32 {
    let difference: Vec<f32> = range
        .clone()
        .map(|index| reference[index] - actual[index])
        .collect();
    measure_level_db(&difference) - measure_level_db(&reference[range])
}

/// The maximum absolute sample value, or NaN if any sample is NaN.
pub fn measure_peak(samples: &[f32]) -> f32 {
    samples
        .iter()
        .map(|sample| sample.abs())
        .max_by(f32::total_cmp)
        .unwrap_or(0.0)
}
