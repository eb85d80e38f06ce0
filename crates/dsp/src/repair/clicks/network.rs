//! A multilayer perceptron that classifies a click candidate, and predicts the prior for its
//! repair.

use fearless_simd::prelude::*;

use super::features::FEATURE_COUNT;
use super::solver::{Prior, SEGMENT_COUNT};
use crate::math::vector::{AlignedBuffer, LANES, exp2};
use crate::neural::layers::{Dense, LINEAR, RELU};
use crate::neural::model::{Layers, embedded};

const FIRST_HIDDEN_SIZE: usize = 64;
const SECOND_HIDDEN_SIZE: usize = 128;
/// The log₂ of each prior weight, then the log odds that a repair lowers the error, then padding.
const OUTPUT_COUNT: usize = (3 * SEGMENT_COUNT + 1).next_multiple_of(LANES);
const OUTPUT_SCALE: f32 = 4.0;
const LOG_WEIGHT_RANGE: (f32, f32) = (-18.0, 12.0);

pub struct ClickNetwork {
    input_layer: Dense<FEATURE_COUNT, FIRST_HIDDEN_SIZE>,
    hidden_layer: Dense<FIRST_HIDDEN_SIZE, SECOND_HIDDEN_SIZE>,
    output_layer: Dense<SECOND_HIDDEN_SIZE, OUTPUT_COUNT>,
    pub features: AlignedBuffer,
    hidden: [AlignedBuffer; 2],
    outputs: AlignedBuffer,
}

impl ClickNetwork {
    pub fn new() -> Self {
        Self::from_file(embedded!("clicks.weights"))
    }

    pub fn from_file(weights: &'static [f32]) -> Self {
        let mut layers = Layers::new(weights);
        Self {
            input_layer: Dense::take(&mut layers, 1),
            hidden_layer: Dense::take(&mut layers, 1),
            output_layer: Dense::take(&mut layers, 1),
            features: AlignedBuffer::new(FEATURE_COUNT),
            hidden: [FIRST_HIDDEN_SIZE, SECOND_HIDDEN_SIZE].map(AlignedBuffer::new),
            outputs: AlignedBuffer::new(OUTPUT_COUNT),
        }
    }

    #[inline(always)]
    pub fn compute_log_odds<S: Simd>(&mut self, simd: S) -> f32 {
        let [first_hidden, second_hidden] = &mut self.hidden;
        self.input_layer
            .apply::<S, 1, 4>(simd, (&self.features, 0), RELU, first_hidden);
        self.hidden_layer
            .apply::<S, 1, 8>(simd, (first_hidden, 0), RELU, second_hidden);
        self.output_layer
            .apply::<S, 1, 5>(simd, (second_hidden, 0), LINEAR, &mut self.outputs);
        OUTPUT_SCALE * self.outputs[3 * SEGMENT_COUNT]
    }

    /// Call once, after [`Self::compute_log_odds`].
    #[inline(always)]
    pub fn compute_prior<S: Simd>(&mut self, simd: S) -> Prior {
        for vector in self.outputs.vectors() {
            let log_weights = (self.outputs.load(simd, vector) * OUTPUT_SCALE)
                .max(LOG_WEIGHT_RANGE.0)
                .min(LOG_WEIGHT_RANGE.1);
            self.outputs.store(vector, exp2(log_weights));
        }
        std::array::from_fn(|segment| self.outputs.as_chunks().0[segment])
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn outputs_match_the_training_fixture() {
        let rows = embedded!("clicks.fixture").chunks_exact(FEATURE_COUNT + 3 * SEGMENT_COUNT + 1);
        assert!(rows.len() >= 8 && rows.remainder().is_empty());
        let mut network = ClickNetwork::new();
        for (row, level) in rows.zip([Level::new(), Level::baseline()].into_iter().cycle()) {
            let (features, expected) = row.split_at(FEATURE_COUNT);
            network.features.copy_from_slice(features);
            dispatch!(level, simd => network.compute_log_odds(simd));
            for (actual, expected) in network.outputs.iter().zip(expected) {
                assert!(
                    (OUTPUT_SCALE * actual - expected).abs() < 2e-3,
                    "output {actual}, expected {expected}"
                );
            }
        }
    }
}
