//! The declicker's candidates and solver, exposed to the trainer.

use std::array;

use fearless_simd::{Level, dispatch};

use super::features::FEATURE_COUNT;
use super::interpolator::{BLOCK_SIZE, ClickInterpolator, DELAY_SAMPLES, Detection};
use super::network::ClickNetwork;
use super::solver::{NormalEquations, SEGMENT_COUNT, SPAN_LENGTH, TAP_COUNT};

/// The inputs of the network and of the solver for one click candidate.
pub struct ClickCandidate {
    /// The index of the span's first sample, which can precede the recording.
    pub start_index: isize,
    /// The network's log odds that a repair lowers the error.
    pub log_odds: f32,
    /// The power of the prediction error around the span.
    pub error_floor: f32,
    /// The network's input.
    pub features: [f32; FEATURE_COUNT],
    /// A row of `AᵀA`, from the diagonal.
    pub autocorrelation: [f32; TAP_COUNT],
    /// `AᵀA·x` over the span.
    pub right_hand_side: [f32; SPAN_LENGTH],
    /// The span, after earlier repairs.
    pub samples: [f32; SPAN_LENGTH],
}

/// Repairs `samples` (48 kHz) with the network in `weights`, and returns every candidate.
pub fn find_click_candidates(weights: &'static [f32], samples: &[f32]) -> Vec<ClickCandidate> {
    let mut interpolator = ClickInterpolator::new(ClickNetwork::from_file(weights));
    let mut candidates = Vec::new();
    dispatch!(Level::new(), simd => for (index, block) in samples.chunks_exact(BLOCK_SIZE).enumerate() {
        let Some(Detection::Click { log_odds }) = interpolator.push(simd, block) else { continue };
        interpolator.build_normal_equations(simd);
        let span = &interpolator.samples()[interpolator.samples().len() - DELAY_SAMPLES..];
        candidates.push(ClickCandidate {
            start_index: ((index + 1) * BLOCK_SIZE) as isize - DELAY_SAMPLES as isize,
            log_odds,
            error_floor: interpolator.compute_error_floor(),
            features: array::from_fn(|index| interpolator.network.features[index]),
            autocorrelation: interpolator.equations.autocorrelation,
            right_hand_side: array::from_fn(|index| interpolator.equations.values[index]),
            samples: array::from_fn(|index| span[index]),
        });
        if log_odds > interpolator.compute_threshold(0.5) {
            interpolator.repair_click(simd);
        }
    });
    candidates
}

/// Returns the click estimate for each system, which consists of one row of each argument.
pub fn solve_clicks(
    autocorrelations: &[[f32; TAP_COUNT]],
    right_hand_sides: &[[f32; SPAN_LENGTH]],
    priors: &[[f32; 3 * SEGMENT_COUNT]],
) -> Vec<[f32; SPAN_LENGTH]> {
    let (mut equations, mut clicks) = (NormalEquations::new(), Vec::new());
    for (row, prior) in priors.iter().enumerate() {
        equations.autocorrelation = autocorrelations[row];
        equations.values[..SPAN_LENGTH].copy_from_slice(&right_hand_sides[row]);
        let prior = array::from_fn(|segment| prior.as_chunks().0[segment]);
        let click =
            dispatch!(Level::new(), simd => equations.solve(simd, &prior, 0..SEGMENT_COUNT));
        clicks.push(array::from_fn(|index| click[index]));
    }
    clicks
}
