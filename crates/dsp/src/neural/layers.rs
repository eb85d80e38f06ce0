//! Dense and LSTM layers in single precision, whose shapes are constants.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::model::Layers;
use crate::math::vector::{AlignedBuffer, LANES, sigmoid, tanh};

/// Activation functions, as values of `floor` for [`Dense::apply`].
pub const RELU: f32 = 0.0;
pub const LINEAR: f32 = f32::MIN;

/// A linear map from `IN` to `OUT` values, applied at several positions along frequency.
pub struct Dense<const IN: usize, const OUT: usize> {
    weights: &'static [[f32; OUT]],
    /// One row for each position.
    biases: &'static [[f32; OUT]],
}

impl<const IN: usize, const OUT: usize> Dense<IN, OUT> {
    pub fn take(layers: &mut Layers, positions: usize) -> Self {
        let parameters = layers.take(IN, positions, OUT);
        let (weights, biases) = parameters.as_chunks().0.split_at(IN);
        Self { weights, biases }
    }

    /// Position `p` reads `IN` values from `input[p · stride]`. Outputs are clamped to at least `floor`.
    /// The register tile is `ROWS` positions by `COLUMNS` vectors.
    #[simd]
    pub fn apply<S: Simd, const ROWS: usize, const COLUMNS: usize>(
        &self,
        simd: S,
        (input, stride): (&[f32], usize),
        floor: f32,
        output: &mut [f32],
    ) {
        const { assert!(OUT.is_multiple_of(COLUMNS * LANES)) };
        let width = S::f32s::LEN;
        let weights = &self.weights[..IN];
        let outputs = output.as_chunks_mut::<OUT>().0.as_chunks_mut::<ROWS>().0;
        for (tile, (outputs, biases)) in outputs
            .iter_mut()
            .zip(self.biases.as_chunks::<ROWS>().0)
            .enumerate()
        {
            let mut inputs = [&input[..IN]; ROWS];
            for (row, values) in inputs.iter_mut().enumerate() {
                *values = &input[(tile * ROWS + row) * stride..][..IN];
            }
            for block in 0..OUT / (COLUMNS * width) {
                let lane_range = |column: usize| {
                    (block * COLUMNS + column) * width..(block * COLUMNS + column + 1) * width
                };
                let mut sums = [[S::f32s::splat(simd, 0.0); COLUMNS]; ROWS];
                for index in 0..IN {
                    for column in 0..COLUMNS {
                        let weights =
                            S::f32s::from_slice(simd, &weights[index][lane_range(column)]);
                        for (sums, inputs) in sums.iter_mut().zip(inputs) {
                            sums[column] = weights.mul_add(inputs[index], sums[column]);
                        }
                    }
                }
                for ((sums, biases), outputs) in sums.iter().zip(biases).zip(outputs.iter_mut()) {
                    for (column, &multiply_tiles) in sums.iter().enumerate() {
                        let biased =
                            multiply_tiles + S::f32s::from_slice(simd, &biases[lane_range(column)]);
                        biased
                            .max(floor)
                            .store_slice(&mut outputs[lane_range(column)]);
                    }
                }
            }
        }
    }
}

/// The hidden and cell state of an LSTM, for each position in turn.
pub struct Lstm {
    pub hidden: AlignedBuffer,
    cell: AlignedBuffer,
    vectors_per_position: usize,
}

impl Lstm {
    pub fn new(positions: usize, size: usize) -> Self {
        Self {
            hidden: AlignedBuffer::new(positions * size),
            cell: AlignedBuffer::new(positions * size),
            vectors_per_position: size / LANES,
        }
    }

    pub fn reset(&mut self) {
        self.hidden.fill(0.0);
        self.cell.fill(0.0);
    }

    /// `gates` holds each position's input, forget, candidate and output gates before activation.
    #[simd]
    pub fn step<S: Simd>(&mut self, simd: S, gates: &AlignedBuffer) {
        /// Bounds a cell whose forget gate stays at 1.
        const MAX_CELL: f32 = 100.0;
        let size = self.vectors_per_position;
        for position in 0..self.cell.vectors().end / size {
            for offset in 0..size {
                let (vector, gate) = (position * size + offset, 4 * position * size + offset);
                let cell_input =
                    sigmoid(gates.load(simd, gate)) * tanh(gates.load(simd, gate + 2 * size));
                let cell = sigmoid(gates.load(simd, gate + size))
                    .mul_add(self.cell.load(simd, vector), cell_input);
                self.cell.store(vector, cell.max(-MAX_CELL).min(MAX_CELL));
                self.hidden
                    .store(vector, sigmoid(gates.load(simd, gate + 3 * size)));
            }
        }
        // A separate loop, because it would lengthen the dependency chain of the one above.
        for vector in self.cell.vectors() {
            let hidden = self.hidden.load(simd, vector) * tanh(self.cell.load(simd, vector));
            self.hidden.store(vector, hidden);
        }
    }
}
