//! Layers in 16-bit fixed point, which halves the weights' memory traffic and, on x86, doubles the
//! products per instruction.
//!
//! Each output's weights are scaled to an L2 norm of `NORM` when the layer is built, and the input
//! likewise on each call. By the Cauchy–Schwarz inequality no 16-bit value or 32-bit sum can then
//! overflow. The rounding error is about `10⁻⁵·√inputs` of an output's magnitude.
//!
//! Activations are rows of `WIDTH` values. Two consecutive rows are packed into one row of pairs.

use std::sync::Arc;

use fearless_simd::{i16x32, i32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, AlignedWords, LANES, Vector, load_unaligned, splat};

/// The values in a row: the positions of one channel of a [`Convolution`].
pub const WIDTH: usize = 2 * LANES;
const NORM: f32 = 32_000.0;
/// The output vectors that are accumulated in registers at a time.
const TILE_SIZE: usize = 4;

/// Two 16-bit values in each lane.
type Pairs<S> = i16x32<S>;

/// A convolution along `WIDTH` positions with zero padding, and a bias for each position.
#[derive(Clone)]
pub struct Convolution {
    /// For each tile of output channels, each pair of inputs.
    weights: Box<[[[i16; 2]; TILE_SIZE]]>,
    weight_steps: Box<[f32]>,
    biases: AlignedBuffer,
    kernel_size: usize,
    /// The packed input rows, shifted for each tap of the kernel in turn.
    input: AlignedWords,
}

impl Convolution {
    /// Input `i` of `weight(i, output)` is channel `i % input_count` at tap `i / input_count`.
    /// `bias` takes the position and the output.
    pub fn new(
        [input_count, output_count, kernel_size]: [usize; 3],
        weight: impl Fn(usize, usize) -> f32,
        bias: impl Fn(usize, usize) -> f32,
    ) -> Self {
        // The norm of the input over all taps is at most `√kernel_size · NORM`.
        assert!(matches!(kernel_size, 1 | 3));
        assert!(input_count.is_multiple_of(2) && output_count.is_multiple_of(TILE_SIZE));
        let pair_count = kernel_size * input_count / 2;
        let weight_steps = compute_steps(2 * pair_count, output_count, &weight);
        let quantise_tile = |index: usize| {
            std::array::from_fn(|offset| {
                let output = index / pair_count * TILE_SIZE + offset;
                let inputs = [0, 1].map(|row| 2 * (index % pair_count) + row);
                inputs.map(|input| quantise(weight(input, output), weight_steps[output]))
            })
        };
        Self {
            weights: (0..output_count / TILE_SIZE * pair_count)
                .map(quantise_tile)
                .collect(),
            weight_steps,
            biases: AlignedBuffer::from_fn(output_count * WIDTH, |index| {
                bias(index % WIDTH, index / WIDTH)
            }),
            kernel_size,
            input: AlignedWords::new(pair_count * WIDTH),
        }
    }

    /// Reads a row for each channel from the concatenation of `inputs`, and writes a row for each
    /// output channel, clamped to at least `floor`.
    #[simd]
    pub fn apply<S: Simd>(&mut self, simd: S, inputs: &[&[f32]], floor: f32, output: &mut [f32]) {
        let [low, high] = sum_squares(simd, inputs);
        let input_step = compute_step(low.max(high).reduce_max());
        let tap_length = self.input.len() / self.kernel_size;
        let (previous, rest) = self.input.split_at_mut(self.kernel_size / 2 * tap_length);
        let (centre, next) = rest.split_at_mut(tap_length);
        pack_rows(simd, inputs, input_step, centre);
        let shifted =
            (previous.as_chunks_mut::<WIDTH>().0.iter_mut()).zip(next.as_chunks_mut::<WIDTH>().0);
        for ((previous, next), centre) in shifted.zip(centre.as_chunks::<WIDTH>().0) {
            previous[1..].copy_from_slice(&centre[..WIDTH - 1]);
            next[..WIDTH - 1].copy_from_slice(&centre[1..]);
        }

        let rows: &[[[i16; 2 * LANES]; WIDTH / LANES]] = bytemuck::cast_slice(&self.input);
        let tiles = (self.weights.chunks_exact(rows.len()))
            .zip(self.weight_steps.as_chunks::<TILE_SIZE>().0)
            .zip(self.biases.as_chunks::<{ TILE_SIZE * WIDTH }>().0)
            .zip(output.as_chunks_mut::<{ TILE_SIZE * WIDTH }>().0);
        for (((weights, weight_steps), biases), output) in tiles {
            for vector in 0..WIDTH / LANES {
                let mut sums = [i32x16::splat(simd, 0); TILE_SIZE];
                for (weights, row) in weights.iter().zip(rows) {
                    let input = Pairs::load_array_ref(simd, &row[vector]);
                    for (sum, &weight) in sums.iter_mut().zip(weights) {
                        *sum += input.pairwise_dot_product(splat_pair(simd, weight));
                    }
                }
                for (channel, (sum, weight_step)) in sums.iter().zip(weight_steps).enumerate() {
                    let index = channel * WIDTH + vector * LANES;
                    (sum.to_float::<Vector<S>>())
                        .mul_add(
                            weight_step * input_step,
                            load_unaligned(simd, biases, index),
                        )
                        .max(floor)
                        .store_slice(&mut output[index..index + LANES]);
                }
            }
        }
    }
}

/// A fully connected layer.
#[derive(Clone)]
pub struct Linear {
    /// For each tile of outputs, each pair of inputs: `TILE_SIZE` vectors of pairs. Clones share them.
    weights: Arc<AlignedWords>,
    weight_steps: AlignedBuffer,
    biases: AlignedBuffer,
    input: AlignedWords,
}

impl Linear {
    const TILE_LENGTH: usize = TILE_SIZE * LANES;

    /// `weight` takes the input and the output.
    pub fn new(
        [input_count, output_count]: [usize; 2],
        weight: impl Fn(usize, usize) -> f32,
        bias: impl Fn(usize) -> f32,
    ) -> Self {
        assert!(input_count.is_multiple_of(2 * WIDTH));
        assert!(output_count.is_multiple_of(Self::TILE_LENGTH));
        let pair_count = input_count / 2;
        let weight_steps = compute_steps(input_count, output_count, &weight);
        let mut weights = AlignedWords::new(pair_count * output_count);
        let tiles: &mut [[[i16; 2]; Self::TILE_LENGTH]] = bytemuck::cast_slice_mut(&mut weights);
        for (index, tile) in tiles.iter_mut().enumerate() {
            let pair = index % pair_count;
            let inputs = [0, 1].map(|row| (pair / WIDTH * 2 + row) * WIDTH + pair % WIDTH);
            for (output, weights) in (index / pair_count * Self::TILE_LENGTH..).zip(tile) {
                *weights =
                    inputs.map(|input| quantise(weight(input, output), weight_steps[output]));
            }
        }
        Self {
            weights: Arc::new(weights),
            weight_steps: AlignedBuffer::from_fn(output_count, |output| weight_steps[output]),
            biases: AlignedBuffer::from_fn(output_count, bias),
            input: AlignedWords::new(pair_count),
        }
    }

    /// Reads the concatenation of `inputs`. The outputs are clamped to at least `floor`.
    #[simd]
    pub fn apply<S: Simd>(
        &mut self,
        simd: S,
        inputs: &[&[f32]],
        floor: f32,
        output: &mut AlignedBuffer,
    ) {
        let [low, high] = sum_squares(simd, inputs);
        let input_step = compute_step((low + high).reduce_sum());
        pack_rows(simd, inputs, input_step, &mut self.input);

        let pairs: &[[i16; 2]] = bytemuck::cast_slice(&self.input);
        let weights: &[[[i16; 2 * LANES]; TILE_SIZE]] = bytemuck::cast_slice(&self.weights);
        for (tile, weights) in weights.chunks_exact(pairs.len()).enumerate() {
            let mut sums = [i32x16::splat(simd, 0); TILE_SIZE];
            for (weights, &pair) in weights.iter().zip(pairs) {
                let input = splat_pair(simd, pair);
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum += input.pairwise_dot_product(Pairs::load_array_ref(simd, weights));
                }
            }
            for (vector, sum) in (tile * TILE_SIZE..).zip(sums) {
                let step = self.weight_steps.load(simd, vector) * input_step;
                let biased =
                    (sum.to_float::<Vector<S>>()).mul_add(step, self.biases.load(simd, vector));
                output.store(vector, biased.max(floor));
            }
        }
    }
}

/// The quantisation step for a vector whose squared norm is `energy`.
#[inline(always)]
fn compute_step(energy: f32) -> f32 {
    // The lower bound keeps the step of an all-zero vector, and products of two steps, normal.
    energy.max(1e-12).sqrt() / NORM
}

fn quantise(value: f32, step: f32) -> i16 {
    // `f32::round` is a library call on baseline x86-64.
    (value / step + 0.5f32.copysign(value)) as i16
}

/// The quantisation step of each output's weights.
fn compute_steps(
    input_count: usize,
    output_count: usize,
    weight: impl Fn(usize, usize) -> f32,
) -> Box<[f32]> {
    let compute_energy = |output| {
        (0..input_count)
            .map(|input| weight(input, output).powi(2))
            .sum()
    };
    (0..output_count)
        .map(compute_energy)
        .map(compute_step)
        .collect()
}

/// The sum of the squares in each of the `WIDTH` columns.
#[inline(always)]
fn sum_squares<S: Simd>(simd: S, inputs: &[&[f32]]) -> [Vector<S>; 2] {
    // Separate sums for the two rows of a pair shorten the dependency chains.
    let mut sums = [splat(simd, 0.0); 4];
    for input in inputs {
        for rows in input.as_chunks::<{ 2 * WIDTH }>().0 {
            for (vector, sum) in sums.iter_mut().enumerate() {
                let values = load_unaligned(simd, rows, vector * LANES);
                *sum = values.mul_add(values, *sum);
            }
        }
    }
    [sums[0] + sums[2], sums[1] + sums[3]]
}

/// Rounds `inputs` to multiples of `step`, and packs each two rows into a row of `packed`.
#[inline(always)]
fn pack_rows<S: Simd>(simd: S, inputs: &[&[f32]], step: f32, packed: &mut [u32]) {
    // Adding 1.5·2²³ rounds to an integer, whose two's complement is in the low mantissa bits.
    const ROUND: f32 = 12_582_912.0;
    let (scale, mut packed_rows) = (step.recip(), packed.as_chunks_mut::<WIDTH>().0.iter_mut());
    for input in inputs {
        for (rows, packed) in (input.as_chunks::<{ 2 * WIDTH }>().0.iter()).zip(&mut packed_rows) {
            for index in [0, LANES] {
                let first = load_unaligned(simd, rows, index).mul_add(scale, ROUND);
                let second = load_unaligned(simd, rows, WIDTH + index).mul_add(scale, ROUND);
                ((first.to_bits() & 0xffff) | (second.to_bits() << 16))
                    .store_slice(&mut packed[index..index + LANES]);
            }
        }
    }
}

#[inline(always)]
fn splat_pair<S: Simd>(simd: S, pair: [i16; 2]) -> Pairs<S> {
    i32x16::splat(simd, bytemuck::cast(pair)).bitcast()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::neural::layers::LINEAR;

    /// Random values, equal ones that maximise the sums, and one value that maximises a pair.
    fn make_vectors(length: usize, scale: f32) -> [Vec<f32>; 3] {
        let mut random = fastrand::Rng::with_seed(length as u64);
        [
            (0..length).map(|_| scale * (random.f32() - 0.5)).collect(),
            vec![-scale; length],
            (0..length)
                .map(|index| scale * f32::from(index == 5))
                .collect(),
        ]
    }

    /// Compares `actual` with the dot product of `terms` plus `bias`.
    #[track_caller]
    fn assert_dot_product(actual: f32, terms: &[(f32, f32)], bias: f32, input_norm: f32) {
        let expected = bias
            + terms
                .iter()
                .map(|(weight, input)| weight * input)
                .sum::<f32>();
        let weight_norm = terms.iter().map(|term| term.0 * term.0).sum::<f32>().sqrt();
        // Each operand's rounding error has a norm of at most half a step times √terms.
        let tolerance = 1e-5 + weight_norm * input_norm * (terms.len() as f32).sqrt() / NORM;
        assert!(
            (actual - expected).abs() <= tolerance,
            "{actual}, expected {expected} ± {tolerance}"
        );
    }

    fn compute_norm<'a>(values: impl Iterator<Item = &'a f32>) -> f32 {
        values.map(|value| value * value).sum::<f32>().sqrt()
    }

    #[test]
    fn linear_layer_matches_floating_point_without_overflow() {
        for weights in make_vectors(512 * 128, 0.3) {
            let weight = |input: usize, output: usize| weights[output * 512 + input];
            let mut layer = Linear::new([512, 128], weight, |output| output as f32 / 100.0);
            let mut outputs = AlignedBuffer::new(128);
            for input in [0.0, 1.0, 1e4]
                .map(|scale| make_vectors(512, scale))
                .concat()
            {
                for level in [Level::new(), Level::baseline()] {
                    let parts = [&input[..64], &input[64..]];
                    dispatch!(level, simd => layer.apply(simd, &parts, LINEAR, &mut outputs));
                    for (output, &actual) in outputs.iter().enumerate() {
                        let terms: Vec<_> = (0..512)
                            .map(|index| (weight(index, output), input[index]))
                            .collect();
                        assert_dot_product(
                            actual,
                            &terms,
                            output as f32 / 100.0,
                            compute_norm(input.iter()),
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn convolution_matches_floating_point_without_overflow() {
        for weights in make_vectors(3 * 20 * 8, 0.3) {
            let weight = |input: usize, output: usize| weights[output * 60 + input];
            let bias =
                |position: usize, output: usize| position as f32 / 50.0 - output as f32 / 7.0;
            let mut layer = Convolution::new([20, 8, 3], weight, bias);
            let mut outputs = AlignedBuffer::new(8 * WIDTH);
            for input in [0.0, 1.0, 1e4]
                .map(|scale| make_vectors(20 * WIDTH, scale))
                .concat()
            {
                let column_norms =
                    (0..WIDTH).map(|column| compute_norm(input[column..].iter().step_by(WIDTH)));
                let input_norm = 3f32.sqrt() * column_norms.fold(0.0, f32::max);
                for level in [Level::new(), Level::baseline()] {
                    dispatch!(level, simd => layer.apply(simd, &[&input], LINEAR, &mut outputs));
                    for (index, &actual) in outputs.iter().enumerate() {
                        let (output, position) = (index / WIDTH, index % WIDTH);
                        let read_input = |index: usize| {
                            let row = &input[index % 20 * WIDTH..][..WIDTH];
                            row.get((position + index / 20).wrapping_sub(1))
                                .copied()
                                .unwrap_or(0.0)
                        };
                        let terms: Vec<_> = (0..60)
                            .map(|index| (weight(index, output), read_input(index)))
                            .collect();
                        assert_dot_product(actual, &terms, bias(position, output), input_norm);
                    }
                }
            }
        }
    }
}
