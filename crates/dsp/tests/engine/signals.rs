//! Test signals, and helpers that run the engine and measure its output.

use std::f32::consts::TAU;
use std::ops::Range;

use quell_dsp::{Engine, Mode, NoiseSource, Param, Profile, Settings};

/// The sample rate of tests that do not depend on it.
pub const SAMPLE_RATE: f32 = 16_000.0;
/// The RMS level of the default noise, 20 dB below [`generate_speech`].
pub const HISS_RMS: f32 = 0.003;

/// The defaults, with changes written as in `"gate=60 mode=live"`.
pub fn parse_settings(overrides: &str) -> Settings {
    let mut settings = Settings::default();
    for (id, text) in overrides
        .split_whitespace()
        .map(|change| change.split_once('=').unwrap())
    {
        let param = Param::from_id(id).unwrap();
        settings.set(param, param.parse(text).unwrap());
    }
    settings
}

/// Both modes, with Noise on `auto` and on `voice`.
pub fn create_settings_variants() -> impl Iterator<Item = Settings> {
    let sources = [NoiseSource::Auto, NoiseSource::Voice];
    Mode::ALL.into_iter().flat_map(move |mode| {
        sources.map(|noise| Settings {
            mode,
            noise,
            ..Settings::default()
        })
    })
}

pub fn create_engine(overrides: &str) -> Engine {
    Engine::new(SAMPLE_RATE, 1, &parse_settings(overrides)).unwrap()
}

pub fn seconds_to_samples(seconds: f32) -> usize {
    (seconds * SAMPLE_RATE).round() as usize
}

pub fn sample_range(from: f32, to: f32) -> Range<usize> {
    seconds_to_samples(from)..seconds_to_samples(to)
}

pub fn generate_silence(seconds: f32) -> Vec<f32> {
    vec![0.0; seconds_to_samples(seconds)]
}

/// White Gaussian noise.
pub fn generate_white_noise(seed: u64, len: usize, rms: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len)
        .map(|_| rms * (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos())
        .collect()
}

pub fn generate_hiss(seconds: f32) -> Vec<f32> {
    generate_white_noise(1, seconds_to_samples(seconds), HISS_RMS)
}

/// The exact profile of white noise at this rate, with one level for each channel.
pub fn create_white_profile(rate: f32, rms: &[f32]) -> Profile {
    let density = rms
        .iter()
        .flat_map(|rms| [rms * rms / (rate / 2.0); 201])
        .collect();
    Profile::new(rate / 400.0, rms.len(), density).unwrap()
}

pub fn generate_tone(hz: f32, seconds: f32, amplitude: f32) -> Vec<f32> {
    let compute_turns = |index| (index as f64 * f64::from(hz / SAMPLE_RATE)).fract() as f32;
    (0..seconds_to_samples(seconds))
        .map(|index| amplitude * (TAU * compute_turns(index)).sin())
        .collect()
}

/// Harmonics below 3.5 kHz, with the pitch and level that `get_pitch_and_level` returns for each time.
pub fn generate_voiced(
    rate: f32,
    seconds: f32,
    get_pitch_and_level: impl Fn(f32) -> (f32, f32),
) -> Vec<f32> {
    let mut turns = 0.0;
    let generate_sample = |index| {
        let (hz, level) = get_pitch_and_level(index as f32 / rate);
        turns = (turns + hz / rate).fract();
        let harmonics = (1..)
            .map(|number| number as f32)
            .take_while(|number| number * hz < 3500.0);
        level
            * harmonics
                // Harmonics fade out toward 3.5 kHz, or a pitch change would cause clicks.
                .map(|number| {
                    (TAU * number * turns).sin() / number
                        * ((3500.0 - number * hz) / 300.0).min(1.0)
                })
                .sum::<f32>()
    };
    (0..(seconds * rate).round() as usize)
        .map(generate_sample)
        .collect()
}

/// Four syllables a second at a varying pitch, with no pause. It starts in mid-syllable.
pub fn generate_speech_at_rate(rate: f32, seconds: f32) -> Vec<f32> {
    generate_voiced(rate, seconds, |time| {
        let hz = 160.0 + 35.0 * (TAU * 1.3 * time).sin() + 15.0 * (TAU * 3.1 * time).sin();
        (hz, 0.055 * (0.02 + (TAU * 2.0 * time).cos().powi(2)))
    })
}

pub fn generate_speech(seconds: f32) -> Vec<f32> {
    generate_speech_at_rate(SAMPLE_RATE, seconds)
}

/// A sibilant: white noise through a second-order difference.
pub fn generate_fricative(seconds: f32, rms: f32) -> Vec<f32> {
    generate_white_noise(7, seconds_to_samples(seconds) + 2, rms / 6f32.sqrt())
        .windows(3)
        .map(|w| w[0] - 2.0 * w[1] + w[2])
        .collect()
}

/// `base` with `signal` added from `start` seconds on.
pub fn mix_at(mut base: Vec<f32>, start: f32, signal: &[f32]) -> Vec<f32> {
    base[seconds_to_samples(start)..]
        .iter_mut()
        .zip(signal)
        .for_each(|(sum, sample)| *sum += sample);
    base
}

/// Three seconds of hiss, with speech from 1 s to 2 s.
pub fn generate_noisy_speech() -> Vec<f32> {
    mix_at(generate_hiss(3.0), 1.0, &generate_speech(1.0))
}

pub fn apply_gain(signal: &[f32], gain: f32) -> Vec<f32> {
    signal.iter().map(|sample| sample * gain).collect()
}

/// The output without latency compensation.
pub fn render_uncompensated(engine: &mut Engine, input: &[f32]) -> Vec<f32> {
    let mut output = input.to_vec();
    engine.process(&mut [&mut output]).unwrap();
    output
}

/// The output with latency compensation.
pub fn render_channels<const N: usize>(engine: &mut Engine, input: [&[f32]; N]) -> [Vec<f32>; N] {
    let latency = engine.latency();
    let mut output = input.map(|channel| [channel, &vec![0.0; latency]].concat());
    engine.process(&mut output).unwrap();
    output.map(|mut channel| channel.split_off(latency))
}

pub fn render(engine: &mut Engine, input: &[f32]) -> Vec<f32> {
    let [output] = render_channels(engine, [input]);
    output
}

pub fn denoise(overrides: &str, input: &[f32]) -> Vec<f32> {
    render(&mut create_engine(overrides), input)
}

pub fn measure_level_db(signal: &[f32]) -> f32 {
    let energy: f64 = signal.iter().map(|&sample| f64::from(sample).powi(2)).sum();
    10.0 * (energy / signal.len() as f64 + 1e-30).log10() as f32
}

pub fn measure_attenuation_db(input: &[f32], output: &[f32], span: Range<usize>) -> f32 {
    measure_level_db(&input[span.clone()]) - measure_level_db(&output[span])
}

/// The level of the difference, relative to that of `reference`.
pub fn measure_error_db(reference: &[f32], other: &[f32]) -> f32 {
    assert_eq!(reference.len(), other.len());
    measure_level_db(
        &reference
            .iter()
            .zip(other)
            .map(|(a, b)| a - b)
            .collect::<Vec<_>>(),
    ) - measure_level_db(reference)
}

/// The largest second difference. For a low-frequency tone it is small unless there is a click.
pub fn measure_max_second_difference(signal: &[f32]) -> f32 {
    signal
        .windows(3)
        .map(|w| (w[0] - 2.0 * w[1] + w[2]).abs())
        .fold(0.0, f32::max)
}

#[track_caller]
pub fn assert_near(value: f32, expected: f32, tolerance: f32, context: impl std::fmt::Debug) {
    assert!(
        (value - expected).abs() <= tolerance,
        "{context:?}: got {value}, expected {expected} ± {tolerance}"
    );
}

/// The minimum and maximum attenuation over 100 ms segments, from `from` to `to` seconds.
pub fn measure_attenuation_range_db(
    input: &[f32],
    output: &[f32],
    from: f32,
    to: f32,
) -> (f32, f32) {
    let attenuations_db = sample_range(from, to - 0.099)
        .step_by(seconds_to_samples(0.1))
        .map(|start| measure_attenuation_db(input, output, start..start + seconds_to_samples(0.1)));
    attenuations_db.fold((f32::MAX, f32::MIN), |(min_db, max_db), value| {
        (min_db.min(value), max_db.max(value))
    })
}

/// The level in the band `hz`, by a Hann-windowed FFT of the whole signal.
pub fn measure_band_level_db(signal: &[f32], hz: Range<f32>) -> f32 {
    let fft = realfft::RealFftPlanner::new().plan_fft_forward(signal.len());
    let compute_hann = |index: usize| {
        (TAU / 2.0 * index as f32 / signal.len() as f32)
            .sin()
            .powi(2)
    };
    let mut windowed: Vec<f32> = signal
        .iter()
        .enumerate()
        .map(|(index, sample)| sample * compute_hann(index))
        .collect();
    let mut spectrum = fft.make_output_vec();
    fft.process(&mut windowed, &mut spectrum).unwrap();
    let hz_to_bin = |hz: f32| (hz / SAMPLE_RATE * signal.len() as f32) as usize;
    let power: f32 = spectrum[hz_to_bin(hz.start)..hz_to_bin(hz.end)]
        .iter()
        .map(|bin| bin.norm_sqr())
        .sum();
    10.0 * power.log10()
}

pub fn measure_band_attenuation_db(
    input: &[f32],
    output: &[f32],
    span: Range<usize>,
    hz: Range<f32>,
) -> f32 {
    measure_band_level_db(&input[span.clone()], hz.clone())
        - measure_band_level_db(&output[span], hz)
}

/// A band above the harmonics of [`generate_voiced`], in which the noise can be measured alone.
pub const HIGH_BAND_HZ: Range<f32> = 5000.0..7500.0;

/// Noise below 45 Hz.
pub fn generate_rumble(seconds: f32, rms: f32) -> Vec<f32> {
    let mut rumble = generate_white_noise(4, seconds_to_samples(seconds), 1.0);
    for _ in 0..4 {
        let mut smoothed = 0.0;
        for sample in &mut rumble {
            smoothed += (*sample - smoothed) * TAU * 45.0 / SAMPLE_RATE;
            *sample = smoothed;
        }
    }
    apply_gain(&rumble, rms * 10f32.powf(-measure_level_db(&rumble) / 20.0))
}

/// Sustained notes, each with its own vibrato rate and phase.
pub fn generate_chord(notes: &[f32], seconds: f32, vibrato: f32) -> Vec<f32> {
    notes.iter().fold(generate_silence(seconds), |sum, &hz| {
        let get_pitch_and_level = |time: f32| {
            (
                hz * (1.0 + vibrato * ((25.0 + hz % 13.0) * time + hz).sin()),
                0.03,
            )
        };
        mix_at(
            sum,
            0.0,
            &generate_voiced(SAMPLE_RATE, seconds, get_pitch_and_level),
        )
    })
}

/// A string ensemble that changes chord twice per second, without pauses.
pub fn generate_ensemble(seconds: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(3);
    (0..(2.0 * seconds) as usize).fold(generate_silence(seconds), |sum, bar| {
        let root = 98.0 * 2f32.powf(rng.u8(..8) as f32 / 12.0);
        let voice_ratios = [1.0, 1.5, 2.0, 2.52, 3.0].repeat(2).into_iter();
        let notes: Vec<f32> = voice_ratios
            .map(|ratio| root * ratio * (0.996 + 0.008 * rng.f32()))
            .collect();
        let mut sustained = generate_chord(&notes, 0.7, 0.004);
        for (index, sample) in sustained.iter_mut().enumerate() {
            *sample *= (index.min(seconds_to_samples(0.7) - index) as f32
                / seconds_to_samples(0.1) as f32)
                .min(1.0);
        }
        mix_at(sum, bar as f32 / 2.0, &sustained)
    })
}

/// Late reverberation with an RT60 of 0.5 s and a pre-delay of 30 ms.
pub fn apply_late_reverb(signal: &[f32]) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(5);
    (0..600).fold(vec![0.0; signal.len()], |sum, _| {
        let delay = 0.03 + 0.47 * rng.f32();
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        mix_at(
            sum,
            delay,
            &apply_gain(signal, sign * 0.17 * 10f32.powf(-6.0 * delay)),
        )
    })
}
