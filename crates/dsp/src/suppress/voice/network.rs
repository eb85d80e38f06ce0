//! The voice network's inference, one frame at a time, as `training/voice/network.py` defines it.
//!
//! The blocks run in every second frame. The products that need only the state run in the frame
//! between, which evens out the cost of the two.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::features::{BANDS, FEATURE_COUNT};
use super::weights::{BANDS_PER_TOKEN, BlockWeights, MIXING_STRIDE, TOKEN_COUNT, Weights};
use crate::math::vector::{
    AlignedBuffer, LANES, Vector, lerp, load_unaligned, sigmoid, splat, tanh,
};
use crate::neural::matrix::{Linear, Rows, accumulate_panel, accumulate_tile};
use crate::neural::model::embedded;
use crate::settings::Mode;

const RMS_EPSILON: f32 = 1e-4;
const LOGIT_SCALE: f32 = 4.0;
const SPEECH_LOGIT_SCALE: f32 = 1.0 / 16.0;

struct GruState {
    hidden: AlignedBuffer,
    /// The reset, update and candidate gates' terms in `hidden`.
    recurrent_gates: AlignedBuffer,
}

/// What one channel, or linked channels, carry from frame to frame.
pub struct RecurrentState {
    grus: Box<[GruState]>,
    /// The residual stream, which holds the first frame's half of the merge between frames.
    tokens: AlignedBuffer,
    /// The blocks' output as the decoder reads it.
    context: AlignedBuffer,
    speech_logit: f32,
    runs_blocks_next: bool,
}

impl RecurrentState {
    pub fn reset(&mut self, network: &Network) {
        self.grus.iter_mut().for_each(|gru| gru.hidden.fill(0.0));
        self.context.fill(0.0);
        (self.speech_logit, self.runs_blocks_next) = (network.weights.speech_bias, false);
    }
}

/// The weights, and the buffers that all channels share.
pub struct Network {
    weights: Weights,
    encoded: AlignedBuffer,
    scratch: Scratch,
    logits: AlignedBuffer,
}

/// Token-major activations: `narrow` and `mixed` of the network's width, the others two and three times it.
struct Scratch {
    narrow: AlignedBuffer,
    mixed: AlignedBuffer,
    wide: AlignedBuffer,
    gates: AlignedBuffer,
}

impl Network {
    pub fn new() -> Self {
        let weights = Weights::new(embedded!("voice.weights"));
        let size = TOKEN_COUNT * weights.width;
        Self {
            weights,
            encoded: AlignedBuffer::new(size),
            scratch: Scratch {
                narrow: AlignedBuffer::new(size),
                mixed: AlignedBuffer::new(size),
                wide: AlignedBuffer::new(2 * size),
                gates: AlignedBuffer::new(3 * size),
            },
            logits: AlignedBuffer::new(2 * BANDS),
        }
    }

    pub fn allocate_state(&self) -> RecurrentState {
        let size = self.encoded.len();
        let allocate_gru = |_| GruState {
            hidden: AlignedBuffer::new(size),
            recurrent_gates: AlignedBuffer::new(3 * size),
        };
        RecurrentState {
            grus: self.weights.blocks.iter().map(allocate_gru).collect(),
            tokens: AlignedBuffer::new(size),
            context: AlignedBuffer::new(2 * size),
            speech_logit: self.weights.speech_bias,
            runs_blocks_next: false,
        }
    }

    /// Returns each band's voice logit and dry logit in turn, and the log odds of speech.
    #[simd]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        state: &mut RecurrentState,
        padded_features: &[f32],
        mode: Mode,
    ) -> (&AlignedBuffer, f32) {
        self.encode(simd, padded_features, mode);
        let (weights, runs_blocks) = (&self.weights, state.runs_blocks_next);
        let (width, merge) = (weights.width, weights.merge);
        let merge_half = Linear {
            weights: &merge.weights[usize::from(runs_blocks) * width * width..][..width * width],
            ..merge
        };
        if runs_blocks {
            merge_half.accumulate(simd, Rows::new(&self.encoded, width), &mut state.tokens);
            self.run_blocks(simd, state);
        } else {
            merge_half.apply(simd, &self.encoded, &mut state.tokens);
            for (block, gru) in weights.blocks.iter().zip(&mut state.grus) {
                block
                    .gru_recurrent
                    .apply(simd, &gru.hidden, &mut gru.recurrent_gates);
            }
        }
        self.decode(simd, state);
        state.runs_blocks_next = !runs_blocks;
        (&self.logits, state.speech_logit)
    }

    #[inline(always)]
    fn encode<S: Simd>(&mut self, simd: S, padded_features: &[f32], mode: Mode) {
        let (weights, encoded) = (&self.weights, &mut self.encoded);
        weights.encoder.write_biases(encoded);
        if mode == Mode::Live {
            add_rows(encoded, weights.live_bias);
        }
        // Neighbouring tokens' inputs overlap by half.
        let input = Rows::new(padded_features, BANDS_PER_TOKEN * FEATURE_COUNT);
        weights.encoder.accumulate(simd, input, encoded);
        apply_silu(simd, encoded);
    }

    #[inline(always)]
    fn run_blocks<S: Simd>(&mut self, simd: S, state: &mut RecurrentState) {
        let (weights, scratch) = (&self.weights, &mut self.scratch);
        for (block, gru) in weights.blocks.iter().zip(&mut state.grus) {
            scratch.run_gru(simd, block, gru, &mut state.tokens);
            scratch.mix_tokens(simd, block, &mut state.tokens);
        }
        let output = &mut scratch.narrow;
        normalise_tokens(simd, &state.tokens, output);
        state.context.fill(0.0);
        let input = Rows::new(output, weights.width);
        weights.context.accumulate(simd, input, &mut state.context);
        let mut sum = splat(simd, 0.0);
        for vector in output.vectors() {
            let weight = load_unaligned(simd, weights.speech_head, vector * LANES);
            sum = output.load(simd, vector).mul_add(weight, sum);
        }
        state.speech_logit = sum.reduce_sum() * SPEECH_LOGIT_SCALE + weights.speech_bias;
    }

    #[inline(always)]
    fn decode<S: Simd>(&mut self, simd: S, state: &RecurrentState) {
        let (weights, width) = (&self.weights, self.weights.width);
        let Scratch {
            narrow,
            mixed,
            wide,
            ..
        } = &mut self.scratch;
        wide.copy_from_slice(&state.context);
        let bias_offset = usize::from(!state.runs_blocks_next) * wide.len();
        add_rows(
            wide,
            &weights.context.biases[bias_offset..][..state.context.len()],
        );
        weights
            .skip
            .accumulate(simd, Rows::new(&self.encoded, width), wide);
        let token_vectors = width / LANES;
        for token in 0..TOKEN_COUNT {
            for offset in 0..token_vectors {
                let gate = 2 * token * token_vectors + offset;
                let gated = silu(wide.load(simd, gate)) * wide.load(simd, gate + token_vectors);
                mixed.store(token * token_vectors + offset, gated);
            }
        }
        weights.decoder.apply(simd, mixed, narrow);
        apply_silu(simd, narrow);

        weights.head.write_biases(&mut self.logits);
        for token in 0..TOKEN_COUNT {
            let input = Rows::new(narrow, width).offset(token, 0);
            let head = Rows::new(weights.head.weights, LANES).offset(token * width, 0);
            let output = (&mut self.logits[token * LANES..], LANES);
            accumulate_tile::<S, 1>(simd, [input, head], width, output);
            self.logits
                .store(token, self.logits.load(simd, token) * LOGIT_SCALE);
        }
    }
}

impl Scratch {
    /// Steps the GRU, and adds its projected output to `tokens`.
    #[inline(always)]
    fn run_gru<S: Simd>(
        &mut self,
        simd: S,
        block: &BlockWeights,
        gru: &mut GruState,
        tokens: &mut AlignedBuffer,
    ) {
        let width = block.gru_output.output_size;
        normalise_tokens(simd, tokens, &mut self.narrow);
        block.gru_input.apply(simd, &self.narrow, &mut self.gates);
        let (input, recurrent, token_vectors) = (&self.gates, &gru.recurrent_gates, width / LANES);
        for token in 0..TOKEN_COUNT {
            for offset in 0..token_vectors {
                let vector = token * token_vectors + offset;
                let [reset, update, candidate] =
                    [0, 1, 2].map(|gate| (3 * token + gate) * token_vectors + offset);
                let reset = sigmoid(input.load(simd, reset) + recurrent.load(simd, reset));
                let update = sigmoid(input.load(simd, update) + recurrent.load(simd, update));
                let candidate = tanh(
                    reset.mul_add(recurrent.load(simd, candidate), input.load(simd, candidate)),
                );
                let hidden = lerp(candidate, gru.hidden.load(simd, vector), update);
                gru.hidden.store(vector, hidden);
            }
        }
        block
            .gru_output
            .accumulate(simd, Rows::new(&gru.hidden, width), tokens);
    }

    /// Adds the gated MLP's output to `tokens`.
    #[inline(always)]
    fn mix_tokens<S: Simd>(&mut self, simd: S, block: &BlockWeights, tokens: &mut AlignedBuffer) {
        let Self {
            narrow,
            mixed,
            wide,
            ..
        } = self;
        let width = block.project.output_size;
        normalise_tokens(simd, tokens, narrow);
        block.expand.apply(simd, narrow, wide);
        apply_silu(simd, wide);
        mixed.copy_from_slice(block.token_bias);
        let token_vectors = width / LANES;
        for group in 0..token_vectors {
            let matrix =
                Rows::new(block.token_mixing, MIXING_STRIDE).offset(group * TOKEN_COUNT, 0);
            let values = Rows::new(wide, 2 * width).offset(0, width + group * LANES);
            let output = (&mut mixed[group * LANES..], width);
            accumulate_panel(simd, [matrix, values], [TOKEN_COUNT; 2], output);
        }
        for token in 0..TOKEN_COUNT {
            for offset in 0..token_vectors {
                let vector = token * token_vectors + offset;
                let gate = wide.load(simd, vector + token * token_vectors);
                mixed.store(vector, mixed.load(simd, vector) * gate);
            }
        }
        add_rows(tokens, block.project.biases);
        block
            .project
            .accumulate(simd, Rows::new(mixed, width), tokens);
    }
}

/// Adds `addend` to each of the rows of its length in `values`.
#[inline(always)]
fn add_rows(values: &mut [f32], addend: &[f32]) {
    for row in values.chunks_exact_mut(addend.len()) {
        for (value, addend) in row.iter_mut().zip(addend) {
            *value += addend;
        }
    }
}

/// Scales each token to unit RMS.
#[inline(always)]
fn normalise_tokens<S: Simd>(simd: S, tokens: &AlignedBuffer, output: &mut AlignedBuffer) {
    let token_vectors = tokens.vectors().len() / TOKEN_COUNT;
    for token in 0..TOKEN_COUNT {
        let vectors = token * token_vectors..(token + 1) * token_vectors;
        let mut energy = splat(simd, 0.0);
        for vector in vectors.clone() {
            let value = tokens.load(simd, vector);
            energy = value.mul_add(value, energy);
        }
        let mean_square = energy.reduce_sum() / (token_vectors * LANES) as f32;
        let scale = (mean_square + RMS_EPSILON).sqrt().recip();
        for vector in vectors {
            output.store(vector, tokens.load(simd, vector) * scale);
        }
    }
}

#[inline(always)]
fn silu<S: Simd>(x: Vector<S>) -> Vector<S> {
    x * sigmoid(x)
}

#[inline(always)]
fn apply_silu<S: Simd>(simd: S, values: &mut AlignedBuffer) {
    for vector in values.vectors() {
        values.store(vector, silu(values.load(simd, vector)));
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::super::features::{FeatureExtractor, FeatureHistory, PADDING_BANDS};
    use super::*;
    use crate::spectrum::analysis_frame::AnalysisFrame;
    use crate::spectrum::framing::Framing;
    use crate::spectrum::ring::Cursor;
    use crate::spectrum::stft::Stft;

    fn assert_close(actual: &[f32], expected: &[f32], name: &str) {
        for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            let error = (actual - expected).abs();
            assert!(
                error < 1e-3,
                "{name} {index}: {actual}, expected {expected}"
            );
        }
    }

    #[test]
    fn features_and_logits_match_the_trainer() {
        let framing = Framing::new(48_000.0).unwrap();
        for level in [Level::new(), Level::baseline()] {
            let (mut cursor, mut stft) = (
                Cursor::new(&framing, framing.window_samples),
                Stft::new(&framing),
            );
            let (mut ring, mut frame) = (cursor.allocate_ring(), AnalysisFrame::new(&framing));
            let mut extractor = FeatureExtractor::new(&framing);
            let mut history = FeatureHistory::new(&framing, 1);
            let mut network = Network::new();
            let mut state = network.allocate_state();
            let row_size = framing.hop_samples + BANDS * (FEATURE_COUNT + 2) + 1;
            let rows = embedded!("voice.fixture").chunks_exact(row_size);
            assert!(rows.len() >= 10 && rows.remainder().is_empty());
            for row in rows {
                let (samples, expected) = row.split_at(framing.hop_samples);
                let (expected_features, expected_logits) = expected.split_at(BANDS * FEATURE_COUNT);
                cursor.advance(framing.hop_samples);
                ring[cursor.past_hop_range(1)].copy_from_slice(samples);
                dispatch!(level, simd => {
                    frame.analyse(simd, &mut stft, Mode::Studio, (&ring, &cursor));
                    let features = extractor.extract(simd, &mut history, [&frame.spectrum].into_iter());
                    assert_close(&features[PADDING_BANDS * FEATURE_COUNT..], expected_features, "feature");
                    let (logits, speech_logit) = network.step(simd, &mut state, features, Mode::Studio);
                    assert_close(&[&logits[..], &[speech_logit]].concat(), expected_logits, "logit");
                });
            }
        }
    }

    #[test]
    fn width_and_block_count_come_from_the_header() {
        for (width, block_count) in [(64, 3), (96, 4)] {
            let mut shapes = vec![
                [96, 24, width],
                [0, 24, width],
                [2 * width, 24, width],
                [width, 48, 2 * width],
                [width, 0, 2 * width],
                [width, 1, width],
                [24 * width, 24, 16],
                [0, 24, width],
                [0, 1, 16],
            ];
            let block = [
                [width, 1, 3 * width],
                [width, 1, 3 * width],
                [width, 0, width],
                [width, 1, 2 * width],
                [0, width / 16 * 24, 32],
                [0, 24, width],
                [width, 1, width],
            ];
            shapes.extend(block.repeat(block_count));
            let weights = Weights::new(crate::neural::model::tests::make_file(1, &shapes));
            assert_eq!(
                (weights.width, weights.blocks.len()),
                (width as usize, block_count)
            );
        }
    }
}
