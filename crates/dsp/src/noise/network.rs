//! The noise network of `training/noise/network.py`.
//!
//! ```text
//! 32 bands ─► encoder ─┬────────────────────────────────► + ─┬─► band LSTM ─► projection ─► head
//!                      └─► global encoder ─► LSTM ─► decoder ┘  └──────────────────┘  ▲
//! power over the estimate ────────────────────────────────────────────────────────────┘
//! ```
//!
//! Activations are channel-major: a row of 32 bands for each channel. The weights file is band-major.

use std::array;
use std::convert::identity;
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::features::{BANDS, FEATURE_COUNT, PerBand};
use crate::math::vector::{AlignedBuffer, LANES};
use crate::neural::layers::{LINEAR, Lstm, RELU};
use crate::neural::model::{Layers, embedded};
use crate::neural::quantised::{Convolution, Linear, WIDTH};

/// The outputs for each band.
pub const COEFFICIENT_COUNT: usize = 6;
const CHANNEL_COUNT: usize = 16;
const BAND_STATE_SIZE: usize = CHANNEL_COUNT * BANDS;
const GLOBAL_STATE_SIZE: usize = 64;
/// A band's log₂ power over the estimate is fed back in three parts: clamped to `NEAR_LIMIT`, the
/// remainder clamped to `FAR_LIMIT`, and the mean of the first over all bands.
const FEEDBACK_COUNT: usize = 3;
const NEAR_LIMIT: f32 = 3.0;
const FAR_LIMIT: f32 = 8.0;

const _: () = assert!(BANDS == WIDTH);

/// The LSTM state of one audio channel.
pub struct RecurrentState {
    global: Lstm,
    bands: Lstm,
}

impl RecurrentState {
    pub fn new() -> Self {
        Self {
            global: Lstm::new(1, GLOBAL_STATE_SIZE),
            bands: Lstm::new(1, BAND_STATE_SIZE),
        }
    }

    pub fn reset(&mut self) {
        self.global.reset();
        self.bands.reset();
    }
}

/// One layer of the weights file.
struct Parameters {
    rows: &'static [f32],
    input_count: usize,
    output_count: usize,
}

impl Parameters {
    fn take(
        layers: &mut Layers,
        input_count: usize,
        positions: usize,
        output_count: usize,
    ) -> Self {
        Self {
            rows: layers.take(input_count, positions, output_count),
            input_count,
            output_count,
        }
    }

    fn weight(&self, input: usize, output: usize) -> f32 {
        self.rows[input * self.output_count + output]
    }

    fn bias(&self, position: usize, output: usize) -> f32 {
        self.weight(self.input_count + position, output)
    }

    fn make_convolution(&self, output_count: usize, kernel_size: usize) -> Convolution {
        Convolution::new(
            [self.input_count / kernel_size, output_count, kernel_size],
            |input, output| self.weight(input, output),
            |band, output| self.bias(band, output),
        )
    }

    /// `map_input` and `map_output` give the file's index for each of the layer's.
    fn make_linear(&self, map_input: fn(usize) -> usize, map_output: fn(usize) -> usize) -> Linear {
        Linear::new(
            [self.input_count, self.output_count],
            |input, output| self.weight(map_input(input), map_output(output)),
            |output| self.bias(0, map_output(output)),
        )
    }
}

#[derive(Clone)]
pub struct NoiseNetwork {
    band_encoder: Convolution,
    global_encoder: Linear,
    global_gates: Linear,
    global_decoder: Linear,
    band_gates: Convolution,
    /// The trainer's output projection and feedback layer, whose outputs are summed.
    output_projection: Convolution,
    head: Convolution,
    band_activations: [AlignedBuffer; 2],
    global_activations: AlignedBuffer,
    gates: AlignedBuffer,
}

impl NoiseNetwork {
    /// Quantises the weights once per process, so that all instances share them in the CPU's cache.
    pub fn new() -> Self {
        static PROTOTYPE: LazyLock<NoiseNetwork> =
            LazyLock::new(|| NoiseNetwork::from_file(embedded!("noise.weights")));
        PROTOTYPE.clone()
    }

    fn from_file(file: &'static [f32]) -> Self {
        let layers = &mut Layers::new(file);
        let band_encoder = Parameters::take(layers, 3 * FEATURE_COUNT, BANDS, CHANNEL_COUNT);
        let global_encoder = Parameters::take(layers, BAND_STATE_SIZE, 1, GLOBAL_STATE_SIZE);
        let global_gates =
            Parameters::take(layers, 2 * GLOBAL_STATE_SIZE, 1, 4 * GLOBAL_STATE_SIZE);
        let global_decoder = Parameters::take(layers, GLOBAL_STATE_SIZE, 1, BAND_STATE_SIZE);
        let band_gates = Parameters::take(layers, 2 * CHANNEL_COUNT, BANDS, 4 * CHANNEL_COUNT);
        let projection = Parameters::take(layers, 2 * CHANNEL_COUNT, BANDS, CHANNEL_COUNT);
        let feedback = Parameters::take(layers, FEEDBACK_COUNT, BANDS, CHANNEL_COUNT);
        let head = Parameters::take(layers, CHANNEL_COUNT, BANDS, LANES);

        let to_band_major = |index| index % BANDS * CHANNEL_COUNT + index / BANDS;
        Self {
            band_encoder: band_encoder.make_convolution(CHANNEL_COUNT, 3),
            global_encoder: global_encoder.make_linear(to_band_major, identity),
            global_gates: global_gates.make_linear(identity, identity),
            global_decoder: global_decoder.make_linear(identity, to_band_major),
            band_gates: band_gates.make_convolution(4 * CHANNEL_COUNT, 1),
            output_projection: Convolution::new(
                [
                    projection.input_count + FEEDBACK_COUNT + 1,
                    CHANNEL_COUNT,
                    1,
                ],
                |input, output| match input.checked_sub(projection.input_count) {
                    None => projection.weight(input, output),
                    Some(FEEDBACK_COUNT) => 0.0,
                    Some(input) => feedback.weight(input, output),
                },
                |band, output| projection.bias(band, output) + feedback.bias(band, output),
            ),
            head: head.make_convolution(COEFFICIENT_COUNT.next_multiple_of(4), 1),
            band_activations: [(); 2].map(|()| AlignedBuffer::new(BAND_STATE_SIZE)),
            global_activations: AlignedBuffer::new(GLOBAL_STATE_SIZE),
            gates: AlignedBuffer::new(4 * BAND_STATE_SIZE),
        }
    }

    /// `features` has a row for each feature, and `excess` is each band's log₂ power over the estimate.
    #[simd]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        state: &mut RecurrentState,
        features: &[f32],
        excess: &PerBand,
    ) -> [PerBand; COEFFICIENT_COUNT] {
        let ([encoded, scratch], gates) = (&mut self.band_activations, &mut self.gates);
        self.band_encoder.apply(simd, &[features], RELU, encoded);

        let global = &mut self.global_activations;
        self.global_encoder.apply(simd, &[encoded], RELU, global);
        self.global_gates
            .apply(simd, &[global, &state.global.hidden], LINEAR, gates);
        state.global.step(simd, gates);
        self.global_decoder
            .apply(simd, &[&state.global.hidden], LINEAR, scratch);
        for vector in encoded.vectors() {
            encoded.store(
                vector,
                encoded.load(simd, vector) + scratch.load(simd, vector),
            );
        }

        self.band_gates
            .apply(simd, &[encoded, &state.bands.hidden], LINEAR, gates);
        state.bands.step(simd, gates);

        // With a row of zeros, since a layer reads its rows in pairs.
        let mut feedback = [[0.0; BANDS]; FEEDBACK_COUNT + 1];
        let [near, far, mean, _] = &mut feedback;
        for ((near, far), excess) in near.iter_mut().zip(far).zip(excess) {
            *near = excess.clamp(-NEAR_LIMIT, NEAR_LIMIT);
            *far = (excess - *near).clamp(-FAR_LIMIT, FAR_LIMIT) * 0.25;
        }
        mean.fill(near.iter().sum::<f32>() / BANDS as f32);
        let inputs = [&state.bands.hidden, &**encoded, feedback.as_flattened()];
        self.output_projection.apply(simd, &inputs, RELU, scratch);
        self.head.apply(simd, &[scratch], LINEAR, gates);
        array::from_fn(|row| gates.as_chunks().0[row])
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn outputs_match_the_training_fixture() {
        // For each step, band-major: the features, the excess, then the expected coefficients.
        let steps = embedded!("noise.fixture")
            .chunks_exact(BANDS * (FEATURE_COUNT + 1 + COEFFICIENT_COUNT));
        assert!(steps.len() >= 8 && steps.remainder().is_empty());
        for level in [Level::new(), Level::baseline()] {
            let mut network = NoiseNetwork::new();
            let mut state = RecurrentState::new();
            for step in steps.clone() {
                let (features, rest) = step.split_at(BANDS * FEATURE_COUNT);
                let (excess, expected) = rest.split_first_chunk().unwrap();
                let features = AlignedBuffer::from_fn(features.len(), |index| {
                    features[index % BANDS * FEATURE_COUNT + index / BANDS]
                });
                let rows =
                    dispatch!(level, simd => network.step(simd, &mut state, &features, excess));
                for (index, expected) in expected.iter().enumerate() {
                    let actual = rows[index % COEFFICIENT_COUNT][index / COEFFICIENT_COUNT];
                    assert!(
                        (actual - expected).abs() < 2e-3,
                        "output {index} is {actual}, expected {expected}"
                    );
                }
            }
        }
    }
}
