//! The maximum a posteriori estimate of an additive click in an autoregressive signal (Godsill and
//! Rayner 1998).
//!
//! With `x` the input, `A` the prediction-error filter and `Δ` the first difference, the click `c`
//! minimises `‖A(x − c)‖² + Σₜ w₀c² + w₁(Δc)² + w₂(Δ²c)²`. The weights `w` are a time-varying
//! Gaussian prior on the click's position, amplitude and smoothness.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::predictor::{dot, filter_backward, filter_forward};
use crate::math::vector::{AlignedBuffer, LANES, load_unaligned, splat};
use crate::repair::SILENT_POWER;

/// The number of samples that one repair changes.
pub const SPAN_LENGTH: usize = 11 * LANES;
/// The length of `A`, which is also the half-bandwidth of the system.
pub const TAP_COUNT: usize = 2 * LANES;
/// The number of samples with equal prior weights.
pub const SEGMENT_LENGTH: usize = 8;
pub const SEGMENT_COUNT: usize = SPAN_LENGTH / SEGMENT_LENGTH;
/// The factor on the diagonal that keeps the system positive definite under `f32` rounding.
const DIAGONAL_LOADING: f32 = 1.000_005;
/// Segments at the ends of the span whose `w₀` exceeds this multiple of the diagonal of `AᵀA` are left
/// out of the system. Lower costs less, and truncates more of a click's tail.
const MAX_SUPPORT_WEIGHT: f32 = 0.2;
/// A row of `D·Lᵀ` and a vector of zeros, so that a load at any offset stays within the row.
const PADDED_ROW_LENGTH: usize = TAP_COUNT + LANES;

/// `w₀`, `w₁` and `w₂` for each segment.
pub type Prior = [[f32; 3]; SEGMENT_COUNT];

/// The normal equations, solved by a banded LDLᵀ factorisation.
pub struct NormalEquations {
    /// The autocorrelation of `A`: a row of the Toeplitz matrix `AᵀA`, starting at the diagonal.
    pub autocorrelation: [f32; TAP_COUNT],
    /// The right-hand side `AᵀA·x`, which `solve` replaces with the click. It is padded with zeros.
    pub values: AlignedBuffer,
    errors: AlignedBuffer,
    /// The rows of `D·Lᵀ` and of `−Lᵀ`, each from its diagonal. `TAP_COUNT` rows of zeros precede them.
    upper_rows: AlignedBuffer,
    multiplier_rows: AlignedBuffer,
}

impl NormalEquations {
    pub fn new() -> Self {
        Self {
            autocorrelation: [0.0; TAP_COUNT],
            values: AlignedBuffer::new(SPAN_LENGTH + TAP_COUNT),
            errors: AlignedBuffer::new(SPAN_LENGTH + TAP_COUNT),
            upper_rows: AlignedBuffer::new((SPAN_LENGTH + TAP_COUNT) * PADDED_ROW_LENGTH),
            multiplier_rows: AlignedBuffer::new((SPAN_LENGTH + TAP_COUNT) * TAP_COUNT),
        }
    }

    /// Computes `AᵀA` and `AᵀA·x` for the span of `samples` that begins at `start`.
    #[simd]
    pub fn build<S: Simd>(
        &mut self,
        simd: S,
        taps: &[f32; TAP_COUNT],
        samples: &[f32],
        start: usize,
    ) {
        for vector in self.errors.vectors() {
            self.errors.store(
                vector,
                filter_forward(simd, taps, samples, start + vector * LANES),
            );
        }
        for vector in 0..SPAN_LENGTH / LANES {
            self.values.store(
                vector,
                filter_backward(simd, taps, &self.errors, vector * LANES),
            );
        }
        let padded = [*taps, [0.0; TAP_COUNT]];
        for (vector, lags) in self
            .autocorrelation
            .as_chunks_mut()
            .0
            .iter_mut()
            .enumerate()
        {
            filter_backward(simd, taps, padded.as_flattened(), vector * LANES).store_array(lags);
        }
    }

    /// Returns the range of segments outside which `prior` makes the click negligible.
    pub fn find_support(&self, prior: &Prior) -> Range<usize> {
        let is_free =
            |weights: &[f32; 3]| weights[0] < MAX_SUPPORT_WEIGHT * self.autocorrelation[0];
        let end = prior.iter().rposition(is_free).map_or(0, |index| index + 1);
        prior.iter().position(is_free).unwrap_or(0)..end
    }

    /// Returns the click under `prior`, constrained to 0 outside the range `segments`.
    #[simd]
    pub fn solve<S: Simd>(&mut self, simd: S, prior: &Prior, segments: Range<usize>) -> &[f32] {
        let (start, length) = (
            segments.start * SEGMENT_LENGTH,
            segments.len() * SEGMENT_LENGTH,
        );
        let upper_rows = self.upper_rows.as_chunks_mut::<PADDED_ROW_LENGTH>().0;
        let multiplier_rows = self.multiplier_rows.as_chunks_mut::<TAP_COUNT>().0;
        for (index, row) in upper_rows[TAP_COUNT..][..length].iter_mut().enumerate() {
            row[..TAP_COUNT].copy_from_slice(&self.autocorrelation);
            add_prior(row, prior, start + index);
        }

        // A left-looking factorisation keeps the current row in registers. Only its last term
        // depends on the previous row, so successive rows overlap in the processor's pipeline.
        let values = &mut self.values[start..];
        for index in 0..length {
            let uppers = &mut upper_rows[index..][..=TAP_COUNT];
            let multipliers = &mut multiplier_rows[index..][..=TAP_COUNT];
            let mut heads = [
                splat(simd, 0.0),
                splat(simd, 0.0),
                load_unaligned(simd, &uppers[TAP_COUNT], 0),
            ];
            let mut tail = load_unaligned(simd, &uppers[TAP_COUNT], LANES);
            for lag in (LANES..TAP_COUNT).rev() {
                let (upper, multiplier) =
                    (&uppers[TAP_COUNT - lag], multipliers[TAP_COUNT - lag][lag]);
                heads = [
                    heads[1],
                    heads[2],
                    load_unaligned(simd, upper, lag).mul_add(multiplier, heads[0]),
                ];
            }
            let mut head = heads[0] + heads[1] + heads[2];
            for lag in (1..LANES).rev() {
                let (upper, multiplier) =
                    (&uppers[TAP_COUNT - lag], multipliers[TAP_COUNT - lag][lag]);
                head = load_unaligned(simd, upper, lag).mul_add(multiplier, head);
                tail = load_unaligned(simd, upper, lag + LANES).mul_add(multiplier, tail);
            }
            let reciprocal = head[0].recip();
            let value = values[index];
            for (offset, entries) in [(0, head), (LANES, tail)] {
                entries.store_slice(&mut uppers[TAP_COUNT][offset..][..LANES]);
                let negated = entries * -reciprocal;
                negated.store_slice(&mut multipliers[TAP_COUNT][offset..][..LANES]);
                // Forward substitution.
                let values = &mut values[index + offset..][..LANES];
                negated
                    .mul_add(value, load_unaligned(simd, values, 0))
                    .store_slice(values);
            }
            values[index] = value * reciprocal;
        }

        values[length..].fill(0.0);
        substitute_backward(simd, &multiplier_rows[TAP_COUNT..][..length], values);
        self.values[..start].fill(0.0);
        &self.values[..SPAN_LENGTH]
    }
}

/// Solves `Lᵀ·c = values` in place, given the `rows` of `−Lᵀ`. It stores a segment at a time, because a
/// vector load stalls after a scalar store.
#[inline(always)]
fn substitute_backward<S: Simd>(simd: S, rows: &[[f32; TAP_COUNT]], values: &mut [f32]) {
    for (segment, rows) in rows
        .as_chunks::<SEGMENT_LENGTH>()
        .0
        .iter()
        .enumerate()
        .rev()
    {
        let values = &mut values[segment * SEGMENT_LENGTH..][..SEGMENT_LENGTH + TAP_COUNT];
        let mut solution: [f32; SEGMENT_LENGTH] = std::mem::take(&mut values.as_chunks_mut().0[0]);
        for index in 0..SEGMENT_LENGTH {
            solution[index] += dot(simd, &rows[index], &values[index..]);
        }
        for column in (1..SEGMENT_LENGTH).rev() {
            for index in 0..column {
                solution[index] += rows[index][column - index] * solution[column];
            }
        }
        for (value, solution) in values.iter_mut().zip(solution) {
            // In silence the solution would decay through the subnormal range.
            *value = if solution.abs() > SILENT_POWER {
                solution
            } else {
                0.0
            };
        }
    }
}

/// Adds the prior's precision matrix to the row `index` of `AᵀA`, which starts at the diagonal.
#[inline(always)]
fn add_prior(row: &mut [f32; PADDED_ROW_LENGTH], prior: &Prior, index: usize) {
    let [current, next, second_next] =
        [0, 1, 2].map(|offset| prior[((index + offset) / SEGMENT_LENGTH).min(SEGMENT_COUNT - 1)]);
    row[0] = DIAGONAL_LOADING
        * (row[0]
            + current[0]
            + current[1]
            + next[1]
            + current[2]
            + 4.0 * next[2]
            + second_next[2]);
    row[1] -= next[1] + 2.0 * (next[2] + second_next[2]);
    row[2] += second_next[2];
}
