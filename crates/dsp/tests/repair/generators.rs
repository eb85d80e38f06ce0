//! Generators of hum, clicks and similar programme signals, at any sample rate.

use std::f32::consts::TAU;
use std::ops::Range;

use quell_dsp::Engine;

use crate::signals::{generate_white_noise, measure_level_db, parse_settings, render};

/// Settings under which only hum is attenuated, by up to 40 dB.
pub const HUM_ONLY: &str = "reduction=20 hum=200 low=0 low-mid=0 high-mid=0 high=0";
pub const CLICKS_ONLY: &str = "reduction=0 clicks=50";

#[derive(Clone, Copy, Debug)]
pub struct SampleRate(pub f32);

impl SampleRate {
    pub fn to_samples(self, seconds: f32) -> usize {
        (seconds * self.0).round() as usize
    }

    pub fn to_range(self, start_seconds: f32, end_seconds: f32) -> Range<usize> {
        self.to_samples(start_seconds)..self.to_samples(end_seconds)
    }

    pub fn create_engine(self, overrides: &str) -> Engine {
        Engine::new(self.0, 1, &parse_settings(overrides)).unwrap()
    }

    pub fn denoise(self, overrides: &str, input: &[f32]) -> Vec<f32> {
        render(&mut self.create_engine(overrides), input)
    }

    pub fn generate_signal(self, seconds: f32, mut value: impl FnMut(f32) -> f32) -> Vec<f32> {
        (0..self.to_samples(seconds))
            .map(|index| value(index as f32 / self.0))
            .collect()
    }

    /// `count` harmonics with amplitudes `level/k`. `hz` maps the time in seconds to the
    /// fundamental.
    pub fn generate_harmonics(
        self,
        seconds: f32,
        count: usize,
        level: f32,
        hz: impl Fn(f32) -> f32,
    ) -> Vec<f32> {
        const TABLE_SIZE: usize = 1 << 14;
        let compute_harmonic = |k: usize, index: usize| {
            (TAU * (k * index % TABLE_SIZE) as f32 / TABLE_SIZE as f32 + (k * k) as f32).sin()
                / k as f32
        };
        let cycle: Vec<f32> = (0..=TABLE_SIZE)
            .map(|index| (1..=count).map(|k| compute_harmonic(k, index)).sum())
            .collect();
        let mut phase_cycles = 0.0;
        self.generate_signal(seconds, |time| {
            phase_cycles = (phase_cycles + f64::from(hz(time)) / f64::from(self.0)).fract();
            let position = phase_cycles * TABLE_SIZE as f64;
            let (index, fraction) = (position as usize, position.fract() as f32);
            level * (cycle[index] + fraction * (cycle[index + 1] - cycle[index]))
        })
    }

    /// 15 dB below [`Self::generate_speech`], and up to 3 kHz.
    pub fn generate_buzz(self, seconds: f32, hz: f32) -> Vec<f32> {
        self.generate_harmonics(seconds, 50, 0.006, |_| hz)
    }

    /// Synthetic words with pauses of at most 0.15 s, over white noise at −80 dBFS.
    pub fn generate_speech(self, seconds: f32) -> Vec<f32> {
        let voice = self.generate_harmonics(seconds, 16, 0.055, |time| {
            160.0 + 35.0 * (TAU * 1.3 * time).sin() + 15.0 * (TAU * 3.1 * time).sin()
        });
        let envelope = self.generate_signal(seconds, |time| {
            ((TAU * 2.3 * time).cos() + 0.5).clamp(0.0, 1.0).powi(2)
        });
        add_signals(
            &multiply_signals(&voice, &envelope),
            &generate_white_noise(1, voice.len(), 1e-4),
        )
    }

    /// A sustained major triad over white noise at −74 dBFS.
    pub fn generate_chord(self, seconds: f32) -> Vec<f32> {
        let notes =
            [220.0, 277.2, 329.6].map(|hz| self.generate_harmonics(seconds, 8, 0.03, |_| hz));
        notes.iter().fold(
            generate_white_noise(2, self.to_samples(seconds), 2e-4),
            |chord, note| add_signals(&chord, note),
        )
    }

    /// A sinusoid that decays with the time constant `decay_ms`.
    pub fn generate_damped_sine(self, hz: f32, decay_ms: f32, level: f32) -> Vec<f32> {
        let decay = decay_ms / 1000.0;
        self.generate_signal(8.0 * decay, |time| {
            level * (TAU * hz * time).sin() * (-time / decay).exp()
        })
    }

    /// `seconds` of silence, with `event` added at each of `times`.
    pub fn repeat_at_times(
        self,
        seconds: f32,
        times: impl IntoIterator<Item = f32>,
        event: &[f32],
    ) -> Vec<f32> {
        let mut track = vec![0.0; self.to_samples(seconds)];
        for time in times {
            for (total, sample) in track[self.to_samples(time)..].iter_mut().zip(event) {
                *total += sample;
            }
        }
        track
    }

    /// Clicks of random sign, amplitude and frequency, at random times after 0.1 s.
    pub fn generate_crackle(self, seconds: f32, clicks_per_second: f32) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(3);
        let mut track = vec![0.0; self.to_samples(seconds)];
        for _ in 0..(seconds * clicks_per_second) as usize {
            let level =
                (0.05 + 0.3 * random.f32().powi(2)) * if random.bool() { 1.0 } else { -1.0 };
            let click = self.generate_damped_sine(
                (2000.0 + 6000.0 * random.f32()).min(0.3 * self.0),
                0.12,
                level,
            );
            let start = self.to_samples(0.1 + (seconds - 0.2) * random.f32());
            track[start..]
                .iter_mut()
                .zip(click)
                .for_each(|(total, sample)| *total += sample);
        }
        track
    }
}

pub fn add_signals(first: &[f32], second: &[f32]) -> Vec<f32> {
    first.iter().zip(second).map(|(a, b)| a + b).collect()
}

pub fn multiply_signals(first: &[f32], second: &[f32]) -> Vec<f32> {
    first.iter().zip(second).map(|(a, b)| a * b).collect()
}

pub fn subtract_signals(first: &[f32], second: &[f32]) -> Vec<f32> {
    first.iter().zip(second).map(|(a, b)| a - b).collect()
}

/// The decrease of the error relative to `target`, from `input` to `output`, in dB.
pub fn measure_snr_improvement_db(
    target: &[f32],
    input: &[f32],
    output: &[f32],
    range: Range<usize>,
) -> f32 {
    measure_level_db(&subtract_signals(input, target)[range.clone()])
        - measure_level_db(&subtract_signals(output, target)[range])
}
