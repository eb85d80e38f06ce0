//! The voice network's layers, in the order of `list_layers` in `training/voice/export.py`.

use super::features::{BANDS, FEATURE_COUNT};
use crate::math::vector::LANES;
use crate::neural::matrix::Linear;
use crate::neural::model::Layers;

pub const TOKEN_COUNT: usize = 24;
pub const BANDS_PER_TOKEN: usize = BANDS / TOKEN_COUNT;
/// A token-mixing matrix's rows, as the file pads them.
pub const MIXING_STRIDE: usize = TOKEN_COUNT.next_multiple_of(LANES);

/// A GRU along time that the tokens share, then a gated MLP across tokens.
pub struct BlockWeights {
    pub gru_input: Linear,
    pub gru_recurrent: Linear,
    pub gru_output: Linear,
    pub expand: Linear,
    /// One matrix for each 16 channels.
    pub token_mixing: &'static [f32],
    pub token_bias: &'static [f32],
    pub project: Linear,
}

pub struct Weights {
    /// The number of channels in a token.
    pub width: usize,
    pub encoder: Linear,
    pub live_bias: &'static [f32],
    /// The inputs are the previous frame's tokens, then the current frame's.
    pub merge: Linear,
    /// Its biases are those of the frame in which the blocks ran, then those of the frame after.
    pub context: Linear,
    pub skip: Linear,
    pub decoder: Linear,
    /// Each token has its own `width` rows of weights.
    pub head: Linear,
    pub speech_head: &'static [f32],
    pub speech_bias: f32,
    pub blocks: Box<[BlockWeights]>,
}

impl Weights {
    /// Takes the width and the number of blocks from the file's header.
    pub fn new(file: &'static [f32]) -> Self {
        let mut layers = Layers::new(file);
        let width = layers.next_output_size().expect("at least one layer");
        let mut take = |inputs, positions, outputs| layers.take_linear(inputs, positions, outputs);
        let mut weights = Self {
            width,
            encoder: take(2 * BANDS_PER_TOKEN * FEATURE_COUNT, TOKEN_COUNT, width),
            live_bias: take(0, TOKEN_COUNT, width).biases,
            merge: take(2 * width, TOKEN_COUNT, width),
            context: take(width, 2 * TOKEN_COUNT, 2 * width),
            skip: take(width, 0, 2 * width),
            decoder: take(width, 1, width),
            head: take(TOKEN_COUNT * width, TOKEN_COUNT, 2 * BANDS_PER_TOKEN),
            speech_head: take(0, TOKEN_COUNT, width).biases,
            speech_bias: take(0, 1, LANES).biases[0],
            blocks: Box::default(),
        };
        weights.blocks = std::iter::from_fn(|| {
            layers.next_output_size()?;
            Some(BlockWeights {
                gru_input: layers.take_linear(width, 1, 3 * width),
                gru_recurrent: layers.take_linear(width, 1, 3 * width),
                gru_output: layers.take_linear(width, 0, width),
                expand: layers.take_linear(width, 1, 2 * width),
                token_mixing: layers.take(0, width / LANES * TOKEN_COUNT, MIXING_STRIDE),
                token_bias: layers.take(0, TOKEN_COUNT, width),
                project: layers.take_linear(width, 1, width),
            })
        })
        .collect();
        weights
    }
}
