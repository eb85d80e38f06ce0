//! Autoregressive (AR) click detection and interpolation, one block at a time, at an internal rate
//! of about 48 kHz.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::dropout;
use super::features::{self, DETECTION_TAP_COUNT, PAST_LENGTH, RECENT_LENGTH, SignalStatistics};
use super::network::ClickNetwork;
use super::predictor::{LinearPredictor, WARM_UP_LENGTH, dot, filter_forward};
use super::solver::{NormalEquations, Prior, SEGMENT_LENGTH, SPAN_LENGTH, TAP_COUNT};
use crate::math::vector::{AlignedBuffer, LANES};
use crate::repair::SILENT_POWER;

pub const BLOCK_SIZE: usize = LANES;
/// The distance from the start of the repaired span to the end of the newest block.
pub const DELAY_SAMPLES: usize = 22 * BLOCK_SIZE;
/// The index in the span of a candidate's peak prediction error. The peak must also exceed this
/// many following blocks.
const PEAK_OFFSET_BLOCKS: usize = 3;
/// The peak must exceed this many preceding blocks. Fewer also accept the tail of a louder event,
/// and more miss closely spaced clicks.
const PEAK_LOOKBACK_BLOCKS: usize = 16;
/// The minimum ratio of the peak's power to the error floor. Lower finds weaker clicks, and runs
/// the network more often.
const MIN_PEAK_RATIO: f32 = 3.0;
/// The number of blocks on each side that are averaged for the error floor.
const FLOOR_BLOCKS: usize = 12;

/// The input length of the repair predictor's fit. Longer gives a more accurate filter on a stationary
/// signal, and costs more.
const FIT_BLOCKS: usize = 60;
/// The input length of the features.
const ANALYSIS_BLOCKS: usize = (PAST_LENGTH + RECENT_LENGTH) / BLOCK_SIZE;
const HISTORY_BLOCKS: usize = WARM_UP_LENGTH / BLOCK_SIZE + ANALYSIS_BLOCKS;
/// The interval between fits of the detection predictor, and the length of repaired signal in each
/// fit. Shorter tracks the signal better, with a noisier fit.
const REFIT_BLOCKS: usize = 48;
/// The decay factors per `REFIT_BLOCKS` of the mean powers (0.3 s) and of the repair statistics
/// (3 s).
const POWER_DECAY: f32 = 0.95;
const REPAIR_DECAY: f32 = 0.995;
/// A token bucket bounds the CPU cost. Each block adds one token, which allows 300 repairs per
/// second, in bursts of up to 8.
const TOKENS_PER_REPAIR: u32 = 10;
const MAX_TOKENS: u32 = 8 * TOKENS_PER_REPAIR;

/// A prior weight `w₀` that forces the click estimate to 0.
const INTACT_WEIGHT: f32 = 1e6;

/// The log odds threshold for a clean signal with Clicks at 50 %. Lower repairs more clicks, and
/// more programme transients.
const BASE_THRESHOLD: f32 = 2.5;
/// The decrease of the threshold from Clicks at 0 to 100 %, in log odds.
const THRESHOLD_RANGE: f32 = 8.0;
/// The decrease of the threshold in dense crackle, where a miss is more likely than a false alarm.
const CRACKLE_THRESHOLD_OFFSET: f32 = 7.0;
/// The click energy fraction and the repair count that each halve that decrease.
const CRACKLE_ENERGY_FRACTION: f32 = 4e-4;
const CRACKLE_REPAIR_COUNT: f32 = 5.0;

/// A defect in the span that starts [`DELAY_SAMPLES`] before the end of the newest block.
pub enum Detection {
    Dropout(Range<usize>),
    Click { log_odds: f32 },
}

pub struct ClickInterpolator {
    /// `block_count` blocks, followed by zeros.
    samples: AlignedBuffer,
    block_count: usize,
    /// The mean square of the detection predictor's error in each block.
    error_powers: [f32; HISTORY_BLOCKS + REFIT_BLOCKS],
    statistics: SignalStatistics,
    detection_predictor: LinearPredictor<DETECTION_TAP_COUNT>,
    repair_predictor: LinearPredictor<TAP_COUNT>,
    pub network: ClickNetwork,
    pub equations: NormalEquations,
    rate_limit_tokens: u32,
}

impl ClickInterpolator {
    pub fn new(network: ClickNetwork) -> Self {
        Self {
            samples: AlignedBuffer::new((HISTORY_BLOCKS + REFIT_BLOCKS + 1) * BLOCK_SIZE),
            block_count: HISTORY_BLOCKS,
            error_powers: [SILENT_POWER; _],
            statistics: SignalStatistics::default(),
            detection_predictor: LinearPredictor::new(REFIT_BLOCKS),
            repair_predictor: LinearPredictor::new(FIT_BLOCKS),
            network,
            equations: NormalEquations::new(),
            rate_limit_tokens: MAX_TOKENS,
        }
    }

    pub fn reset(&mut self) {
        self.samples.fill(0.0);
        self.error_powers.fill(SILENT_POWER);
        self.detection_predictor.reset();
        (self.block_count, self.statistics, self.rate_limit_tokens) =
            (HISTORY_BLOCKS, SignalStatistics::default(), MAX_TOKENS);
    }

    /// The repaired signal up to the end of the newest block.
    pub fn samples(&self) -> &[f32] {
        &self.samples[..self.block_count * BLOCK_SIZE]
    }

    /// Appends `block`, and tests the span that starts [`DELAY_SAMPLES`] before its end.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, block: &[f32]) -> Option<Detection> {
        if self.block_count == HISTORY_BLOCKS + REFIT_BLOCKS {
            self.shift_history(simd);
        }
        self.samples[self.block_count * BLOCK_SIZE..][..BLOCK_SIZE].copy_from_slice(block);
        self.block_count += 1;
        self.update_error_powers(simd, self.block_count - 1);
        self.rate_limit_tokens = (self.rate_limit_tokens + 1).min(MAX_TOKENS);

        if self.rate_limit_tokens < TOKENS_PER_REPAIR {
            return None;
        }
        // Dropouts are tested first, so that their edges are not classified as clicks.
        let peak_block = self.span_start_block() + PEAK_OFFSET_BLOCKS;
        for segment in [
            peak_block * BLOCK_SIZE + SEGMENT_LENGTH,
            (peak_block + 1) * BLOCK_SIZE,
        ] {
            if dropout::is_near_silent(
                &self.samples[segment..][..SEGMENT_LENGTH],
                self.statistics.power,
            ) && let Some(gap) = dropout::find_dropout(simd, self.samples(), segment)
            {
                return Some(Detection::Dropout(gap));
            }
        }
        let peak = self.error_powers[peak_block];
        let (before, after) = (
            &self.error_powers[peak_block - PEAK_LOOKBACK_BLOCKS..peak_block],
            &self.error_powers[peak_block + 1..=peak_block + PEAK_OFFSET_BLOCKS],
        );
        let is_below_peak = |error_powers: &[f32]| {
            error_powers
                .iter()
                .fold(true, |all, &power| all & (power < peak))
        };
        (is_below_peak(before) & is_below_peak(after)
            && peak > MIN_PEAK_RATIO * self.compute_error_floor())
        .then(|| Detection::Click {
            log_odds: self.classify_candidate(simd, peak),
        })
    }

    /// Returns the log odds above which a candidate is repaired. `amount` is Clicks, from 0 to 1.
    pub fn compute_threshold(&self, amount: f32) -> f32 {
        let (click_energy_fraction, repair_count) = (
            self.statistics.click_energy_fraction(),
            self.statistics.repair_count,
        );
        let crackle_weight = click_energy_fraction
            / (click_energy_fraction + CRACKLE_ENERGY_FRACTION)
            * repair_count
            / (repair_count + CRACKLE_REPAIR_COUNT);
        BASE_THRESHOLD + THRESHOLD_RANGE * (0.5 - amount)
            - CRACKLE_THRESHOLD_OFFSET * crackle_weight
    }

    /// Fits the repair predictor, and builds the normal equations of the current span.
    #[simd]
    pub fn build_normal_equations<S: Simd>(&mut self, simd: S) {
        self.fit_model(simd);
        self.equations.build(
            simd,
            &self.repair_predictor.taps,
            &self.samples,
            self.span_start_block() * BLOCK_SIZE,
        );
    }

    /// Fills `gap` by long-term prediction from the best-matching lag, then applies AR
    /// interpolation to that prediction's residual.
    #[simd]
    pub fn fill_dropout<S: Simd>(&mut self, simd: S, gap: Range<usize>) {
        let (lag, gain) = dropout::find_best_lag(simd, self.samples(), &gap);
        for index in gap.clone() {
            self.samples[index] = gain * self.samples[index - lag];
        }
        self.update_error_powers(simd, self.span_start_block());
        self.fit_model(simd);
        let start = self.span_start_block() * BLOCK_SIZE;
        let difference: [f32; SPAN_LENGTH + 2 * TAP_COUNT] = std::array::from_fn(|index| {
            let index = start - TAP_COUNT + index;
            self.samples[index] - gain * self.samples[index - lag]
        });
        self.equations
            .build(simd, &self.repair_predictor.taps, &difference, TAP_COUNT);
        let prior: Prior = std::array::from_fn(|segment| {
            let segment_start = start + segment * SEGMENT_LENGTH;
            let is_intact = segment_start >= gap.end || segment_start + SEGMENT_LENGTH <= gap.start;
            [if is_intact { INTACT_WEIGHT } else { 0.0 }, 0.0, 0.0]
        });
        self.subtract_estimate(simd, &prior);
    }

    /// Fits the repair predictor to the signal on both sides of the span.
    #[inline(always)]
    fn fit_model<S: Simd>(&mut self, simd: S) {
        let (oldest_block, floor) = (self.block_count - FIT_BLOCKS, self.compute_error_floor());
        // The weight falls with a block's age, and with the highest error power in its filter
        // support.
        let weights: [f32; FIT_BLOCKS] = std::array::from_fn(|block| {
            let support = &self.error_powers
                [oldest_block + block - WARM_UP_LENGTH / BLOCK_SIZE..=oldest_block + block];
            let weight = floor / (floor + 0.25 * support.iter().copied().fold(0.0, f32::max));
            (weight * weight).max(1e-8) * (block + 1) as f32 / FIT_BLOCKS as f32
        });
        self.repair_predictor.fit(
            simd,
            &self.samples
                [oldest_block * BLOCK_SIZE - WARM_UP_LENGTH..self.block_count * BLOCK_SIZE],
            &weights,
        );
    }

    /// Subtracts the click estimate. Call after [`Self::build_normal_equations`].
    #[simd]
    pub fn repair_click<S: Simd>(&mut self, simd: S) {
        let prior = self.network.compute_prior(simd);
        let energy = self.subtract_estimate(simd, &prior);
        self.statistics.repair_count += energy / (energy + self.statistics.power + SILENT_POWER);
        self.statistics.repaired_energy += energy;
    }

    /// Solves the normal equations under `prior`, subtracts the solution, and returns its energy.
    #[inline(always)]
    fn subtract_estimate<S: Simd>(&mut self, simd: S, prior: &Prior) -> f32 {
        let first_block = self.span_start_block();
        let segments = self.equations.find_support(prior);
        let click = self.equations.solve(simd, prior, segments);
        for (sample, click) in self.samples[first_block * BLOCK_SIZE..][..SPAN_LENGTH]
            .iter_mut()
            .zip(click)
        {
            *sample -= click;
        }
        let energy = dot(simd, click, click);
        self.rate_limit_tokens -= TOKENS_PER_REPAIR;
        self.update_error_powers(simd, first_block);
        energy
    }

    fn span_start_block(&self) -> usize {
        self.block_count - DELAY_SAMPLES / BLOCK_SIZE
    }

    /// The lower of the mean error powers before and after the peak.
    pub fn compute_error_floor(&self) -> f32 {
        let [before, after] = [self.span_start_block() + 1, self.block_count].map(|end| {
            self.error_powers[end - FLOOR_BLOCKS..end]
                .iter()
                .sum::<f32>()
        });
        before.min(after) / FLOOR_BLOCKS as f32
    }

    #[simd]
    fn classify_candidate<S: Simd>(&mut self, simd: S, peak: f32) -> f32 {
        let history = &self.samples[(self.block_count - HISTORY_BLOCKS) * BLOCK_SIZE..];
        features::extract_features(
            simd,
            history,
            &self.detection_predictor.taps,
            (peak, self.statistics),
            &mut self.network.features,
        );
        self.network.compute_log_odds(simd)
    }

    /// Discards the oldest `REFIT_BLOCKS`, refits the detection predictor, and updates
    /// `statistics`.
    #[simd]
    fn shift_history<S: Simd>(&mut self, simd: S) {
        self.samples.copy_within(REFIT_BLOCKS * BLOCK_SIZE.., 0);
        self.samples[HISTORY_BLOCKS * BLOCK_SIZE..].fill(0.0);
        self.error_powers.copy_within(REFIT_BLOCKS.., 0);
        self.block_count = HISTORY_BLOCKS;
        let first_block = self.span_start_block();
        let past = &self.samples
            [(first_block - REFIT_BLOCKS) * BLOCK_SIZE - WARM_UP_LENGTH..first_block * BLOCK_SIZE];
        self.detection_predictor
            .fit(simd, past, &[1.0; REFIT_BLOCKS]);

        let (statistics, energy) = (&mut self.statistics, dot(simd, past, past));
        statistics.energy = REPAIR_DECAY * statistics.energy + energy;
        let powers = [
            (&mut statistics.power, energy / past.len() as f32),
            (
                &mut statistics.error_power,
                self.error_powers[first_block - REFIT_BLOCKS..first_block]
                    .iter()
                    .sum::<f32>()
                    / REFIT_BLOCKS as f32,
            ),
        ];
        for (mean, value) in powers {
            *mean = value + POWER_DECAY * (*mean - value) + SILENT_POWER;
        }
        for sum in [
            &mut statistics.repair_count,
            &mut statistics.repaired_energy,
        ] {
            *sum = REPAIR_DECAY * *sum + SILENT_POWER;
        }
        self.update_error_powers(simd, first_block - PEAK_LOOKBACK_BLOCKS);
    }

    /// Recomputes `error_powers` from `first_block` to the newest block.
    #[inline(always)]
    fn update_error_powers<S: Simd>(&mut self, simd: S, first_block: usize) {
        for block in first_block..self.block_count {
            let errors = filter_forward(
                simd,
                &self.detection_predictor.taps,
                &self.samples,
                block * BLOCK_SIZE,
            );
            self.error_powers[block] =
                errors.mul_add(errors, SILENT_POWER).reduce_sum() / BLOCK_SIZE as f32;
        }
    }
}
