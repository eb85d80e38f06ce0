//! Matrix products whose shapes are read from the weights file.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{LANES, Vector, load_unaligned};

/// The rows of output that stay in registers at a time: 12 of AVX2's 16.
const TILE_ROWS: usize = 6;

/// A row-major view, in which each row starts `stride` values after the one before.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    pub stride: usize,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn new(values: &'a [f32], stride: usize) -> Self {
        Self { values, stride }
    }

    /// The view from a row and a column on.
    #[inline(always)]
    pub fn offset(self, row: usize, column: usize) -> Self {
        Self::new(&self.values[row * self.stride + column..], self.stride)
    }
}

/// Adds `left · right` to 16 columns of `ROWS` rows of `output`. `left` has `inner_size` columns.
#[inline(always)]
pub fn accumulate_tile<S: Simd, const ROWS: usize>(
    simd: S,
    [left, right]: [Rows; 2],
    inner_size: usize,
    (output, output_stride): (&mut [f32], usize),
) {
    let mut left_rows = [&left.values[..inner_size]; ROWS];
    let mut sums = [Vector::splat(simd, 0.0); ROWS];
    for row in 0..ROWS {
        left_rows[row] = &left.values[row * left.stride..][..inner_size];
        sums[row] = load_unaligned(simd, output, row * output_stride);
    }
    for index in 0..inner_size {
        let weights = load_unaligned(simd, right.values, index * right.stride);
        for (sum, left_row) in sums.iter_mut().zip(left_rows) {
            *sum = weights.mul_add(left_row[index], *sum);
        }
    }
    for (row, sum) in sums.into_iter().enumerate() {
        sum.store_slice(&mut output[row * output_stride..][..LANES]);
    }
}

/// Adds `left · right` to 16 columns of `row_count` rows of `output`, a multiple of 6.
#[simd]
#[inline(never)]
pub fn accumulate_panel<S: Simd>(
    simd: S,
    [left, right]: [Rows; 2],
    [row_count, inner_size]: [usize; 2],
    (output, output_stride): (&mut [f32], usize),
) {
    for row in (0..row_count).step_by(TILE_ROWS) {
        let output = (&mut output[row * output_stride..], output_stride);
        accumulate_tile::<S, TILE_ROWS>(simd, [left.offset(row, 0), right], inner_size, output);
    }
}

/// An affine map that is applied to each row of a matrix.
#[derive(Clone, Copy)]
pub struct Linear {
    pub weights: &'static [f32],
    /// No row, one that all rows of the output share, or one for each.
    pub biases: &'static [f32],
    pub output_size: usize,
}

impl Linear {
    pub fn input_size(&self) -> usize {
        self.weights.len() / self.output_size
    }

    /// Sets `output` to the biases, repeated or cut to its length.
    #[inline(always)]
    pub fn write_biases(&self, output: &mut [f32]) {
        if self.biases.is_empty() {
            return output.fill(0.0);
        }
        for rows in output.chunks_mut(self.biases.len()) {
            rows.copy_from_slice(&self.biases[..rows.len()]);
        }
    }

    /// Adds the product of `input` and the weights to `output`.
    #[inline(always)]
    pub fn accumulate<S: Simd>(&self, simd: S, input: Rows, output: &mut [f32]) {
        let shape = [output.len() / self.output_size, self.input_size()];
        for column in (0..self.output_size).step_by(LANES) {
            let weights = Rows::new(&self.weights[column..], self.output_size);
            let output = (&mut output[column..], self.output_size);
            accumulate_panel(simd, [input, weights], shape, output);
        }
    }

    /// Maps contiguous rows of `input` to those of `output`.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32]) {
        self.write_biases(output);
        self.accumulate(simd, Rows::new(input, self.input_size()), output);
    }
}
