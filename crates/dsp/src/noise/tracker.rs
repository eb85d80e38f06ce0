//! The `auto` noise estimate: a recursive average of the power, with a rate that a network predicts.
//!
//! `ν[k] ← ν[k] + r[k]·(g·P[k] − ν[k])`
//!
//! `P` is the mean power of a step of 32 ms. For each band the network gives `g`, and the log odds of
//! `r` as a piecewise linear function of `log₂(P/ν)` plus a multiple of the bin's persistence. ν starts at
//! zero, so nothing is attenuated until the network has classified it as noise.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::features::{BANDS, EDGES, Features, PerBand, pool};
use super::frame_averager::FrameAverager;
use super::network::{COEFFICIENT_COUNT, NoiseNetwork, RecurrentState};
use super::stall::StuckStateDetector;
use crate::math::vector::{AlignedBuffer, LANES, Vector, lane_indices, log2, sigmoid, splat};
use crate::spectrum::framing::Framing;
use crate::spectrum::stft::POWER_FLOOR;

/// The network takes up to this many steps (224 ms) to classify noise. Until then its SNR is as high
/// as that of speech.
const WARM_UP_STEPS: u8 = 7;

pub struct NoiseTracker {
    pub noise: AlignedBuffer,
    log_noise: AlignedBuffer,
    /// The bands of each vector's first and last bins. The last band extends to the Nyquist frequency.
    band_ranges: Box<[[u8; 2]]>,
    averager: FrameAverager,
    features: Features,
    state: RecurrentState,
    watchdog: StuckStateDetector,
    warm_up_steps_remaining: u8,
}

impl NoiseTracker {
    pub fn new(framing: &Framing) -> Self {
        let averager = FrameAverager::new(framing);
        let find_band = |bin| EDGES[1..BANDS].partition_point(|&edge| edge <= bin) as u8;
        Self {
            noise: averager.mean_power.clone(),
            log_noise: averager.mean_power.clone(),
            band_ranges: (averager.mean_power.vectors())
                .map(|vector| [0, LANES - 1].map(|lane| find_band(vector * LANES + lane)))
                .collect(),
            averager,
            features: Features::new(),
            state: RecurrentState::new(),
            watchdog: StuckStateDetector::default(),
            warm_up_steps_remaining: WARM_UP_STEPS,
        }
    }

    pub fn reset(&mut self) {
        self.noise.fill(POWER_FLOOR);
        self.averager.reset();
        self.features.reset();
        self.state.reset();
        self.watchdog = StuckStateDetector::default();
        self.warm_up_steps_remaining = WARM_UP_STEPS;
    }

    /// Initialises the estimate to `power` and skips the warm-up. Call after a reset.
    pub fn initialise_noise(&mut self, power: &[f32]) {
        for (noise, power) in self.noise.iter_mut().zip(power) {
            *noise = power + POWER_FLOOR;
        }
        self.warm_up_steps_remaining = 0;
    }

    pub fn is_warming_up(&self) -> bool {
        self.warm_up_steps_remaining > 0
    }

    #[simd]
    pub fn update<S: Simd>(&mut self, simd: S, network: &mut NoiseNetwork, power: &AlignedBuffer) {
        if !self.averager.add_frame(simd, power) {
            return;
        }
        self.warm_up_steps_remaining = self.warm_up_steps_remaining.saturating_sub(1);
        let FrameAverager {
            mean_power,
            latest_power,
            ..
        } = &self.averager;
        self.features.extract(simd, mean_power, latest_power);

        for vector in self.noise.vectors() {
            self.log_noise
                .store(vector, log2(self.noise.load(simd, vector)));
        }
        let mut band_noise = [0.0; BANDS];
        pool(simd, &self.log_noise, &mut band_noise);
        let excess = array::from_fn(|band| self.features.mean_log_power[band] - band_noise[band]);
        let mut coefficients = network.step(simd, &mut self.state, &self.features.values, &excess);
        for gains in coefficients[4].as_chunks_mut().0 {
            (sigmoid(Vector::load_array_ref(simd, gains) * 4.0) * 2.0).store_array(gains);
        }

        for (vector, bands) in self.band_ranges.iter().enumerate() {
            let [base, below, near, far, gain, persistent] =
                expand_coefficients(simd, &coefficients, vector, *bands);
            let (power, noise) = (mean_power.load(simd, vector), self.noise.load(simd, vector));
            let log_power = log2(power);
            let excess = log_power - self.log_noise.load(simd, vector);
            let persistence = self.features.persistence.compute_weight(log_power, vector);
            let mut log_odds = persistent.mul_add(persistence, base) * 4.0;
            log_odds = below.mul_add(excess.max(-6.0).min(0.0), log_odds);
            log_odds = (near + near).mul_add(excess.max(0.0).min(3.0), log_odds);
            log_odds = far.mul_add((excess - 3.0).max(0.0).min(8.0), log_odds);
            let rate = sigmoid(log_odds);
            let target = gain.mul_add(power, POWER_FLOOR);
            // Written as a sum, since `target − noise` would round away a small `target`.
            self.noise
                .store(vector, target.mul_add(rate, noise * (-rate + 1.0)));
        }
        if self.watchdog.update(&self.features, &self.log_noise) {
            self.features.reset();
            self.state.reset();
        }
    }
}

/// The network's coefficients for a vector of bins, which lie in the bands from `first` to `last`.
#[inline(always)]
fn expand_coefficients<S: Simd>(
    simd: S,
    coefficients: &[PerBand; COEFFICIENT_COUNT],
    vector: usize,
    [first, last]: [u8; 2],
) -> [Vector<S>; COEFFICIENT_COUNT] {
    let mut values = [splat(simd, 0.0); COEFFICIENT_COUNT];
    for (values, row) in values.iter_mut().zip(coefficients) {
        *values = splat(simd, row[usize::from(first)]);
    }
    for band in usize::from(first) + 1..usize::from(last) + 1 {
        let is_in_band = lane_indices(simd, vector).simd_ge(EDGES[band] as f32);
        for (values, row) in values.iter_mut().zip(coefficients) {
            *values = is_in_band.select(splat(simd, row[band]), *values);
        }
    }
    values
}
