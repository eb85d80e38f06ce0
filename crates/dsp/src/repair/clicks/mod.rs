//! The declicker. `interpolator` finds click candidates in the linear prediction error, `network`
//! classifies them, and `solver` estimates the click to subtract. `dropout` detects dropouts. This
//! module adapts the host's sample rate and block size to the interpolator's.

mod dropout;
mod features;
mod interpolator;
mod network;
mod predictor;
mod resample;
mod solver;
#[cfg(feature = "training")]
pub mod training;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use self::interpolator::{BLOCK_SIZE, ClickInterpolator, DELAY_SAMPLES, Detection};
use self::network::ClickNetwork;
use self::resample::{KERNEL_RADIUS, READ_PADDING, Resampler};
use self::solver::SPAN_LENGTH;

/// Rates that need no resampling.
const NATIVE_RATES: std::ops::RangeInclusive<f32> = 44_100.0..=50_000.0;
const LATENCY_MS: usize = 8;
/// The buffer length, in latencies, at which old samples are discarded. Longer copies less often,
/// and takes more memory.
const BUFFER_LATENCIES: usize = 4;
/// The crossfade at each end of a resampled repair, in samples at the internal rate.
const CROSSFADE_LENGTH: usize = 8;

pub struct Declicker {
    interpolator: ClickInterpolator,
    /// The sample periods at the host rate and at the internal rate, in steps of a common integer
    /// grid.
    grid_steps: (usize, usize),
    /// From the host rate to the internal rate, and back. None at `NATIVE_RATES`.
    resamplers: Option<(Resampler, Resampler)>,
    /// The input resampler's lookahead, in host samples.
    radius: usize,
    latency: usize,
    /// The input, and a copy with the repairs. Each holds at least two latencies of past samples.
    input: Box<[f32]>,
    output: Box<[f32]>,
    buffered_count: usize,
    /// The start of the next block on the grid.
    grid_index: usize,
    repair_count: u32,
}

impl Declicker {
    pub fn new(sample_rate: f32) -> Self {
        let grid_steps = choose_grid_steps(sample_rate);
        let resamplers = (grid_steps.0 != grid_steps.1).then(|| {
            (
                Resampler::new(grid_steps.0, grid_steps.1),
                Resampler::new(grid_steps.1, grid_steps.0),
            )
        });
        let radius = resamplers
            .as_ref()
            .map_or(0, |(input_resampler, _)| input_resampler.radius);
        let latency = Self::compute_latency(sample_rate);
        debug_assert!(
            ((DELAY_SAMPLES - 1) * grid_steps.1).div_ceil(grid_steps.0) + radius < latency
        );
        let buffer = vec![0.0; (BUFFER_LATENCIES + 1) * latency + READ_PADDING].into_boxed_slice();
        let mut declicker = Self {
            interpolator: ClickInterpolator::new(ClickNetwork::new()),
            grid_steps,
            resamplers,
            radius,
            latency,
            input: buffer.clone(),
            output: buffer,
            buffered_count: 0,
            grid_index: 0,
            repair_count: 0,
        };
        declicker.reset();
        declicker
    }

    pub fn reset(&mut self) {
        self.interpolator.reset();
        self.input.fill(0.0);
        self.output.fill(0.0);
        (self.buffered_count, self.repair_count) = (2 * self.latency, 0);
        self.grid_index = self.buffered_count * self.grid_steps.0;
    }

    pub fn compute_latency(sample_rate: f32) -> usize {
        sample_rate as usize * LATENCY_MS / 1000
    }

    /// The number of repairs since the last reset. It wraps on overflow.
    pub fn repair_count(&self) -> u32 {
        self.repair_count
    }

    /// Delays `samples` by the latency and repairs them. `amount`, from 0 to 1, lowers the
    /// detection threshold.
    #[simd]
    pub fn process<S: Simd>(&mut self, simd: S, samples: &mut [f32], amount: f32) {
        for chunk in samples.chunks_mut(self.latency) {
            let start = self.buffered_count;
            self.input[start..][..chunk.len()].copy_from_slice(chunk);
            self.output[start..][..chunk.len()].copy_from_slice(chunk);
            self.buffered_count += chunk.len();
            // A repair never reaches back a whole latency, so the output is independent of `chunk`.
            let (host_step, internal_step) = self.grid_steps;
            let grid_end = (self.buffered_count - self.radius) * host_step;
            while self.grid_index + (BLOCK_SIZE - 1) * internal_step < grid_end {
                self.process_block(simd, amount);
            }
            chunk.copy_from_slice(&self.output[start - self.latency..][..chunk.len()]);
            if self.buffered_count > BUFFER_LATENCIES * self.latency {
                self.discard_old_samples();
            }
        }
    }

    fn discard_old_samples(&mut self) {
        let discarded_count = self.buffered_count - 2 * self.latency;
        for buffer in [&mut self.input, &mut self.output] {
            buffer.copy_within(discarded_count..self.buffered_count, 0);
        }
        self.buffered_count -= discarded_count;
        self.grid_index -= discarded_count * self.grid_steps.0;
    }

    /// Passes the next block to the interpolator, and applies any repair.
    #[inline(always)]
    fn process_block<S: Simd>(&mut self, simd: S, amount: f32) {
        let mut block = [0.0; BLOCK_SIZE];
        match &self.resamplers {
            None => block.copy_from_slice(&self.input[self.grid_index..][..BLOCK_SIZE]),
            Some((input_resampler, _)) => {
                for (index, sample) in block.iter_mut().enumerate() {
                    *sample = input_resampler.interpolate(
                        simd,
                        &self.input,
                        self.grid_index + index * self.grid_steps.1,
                    );
                }
            }
        }
        self.grid_index += BLOCK_SIZE * self.grid_steps.1;
        let is_repaired = match self.interpolator.push(simd, &block) {
            Some(Detection::Dropout(gap)) => {
                self.interpolator.fill_dropout(simd, gap);
                true
            }
            Some(Detection::Click { log_odds })
                if log_odds > self.interpolator.compute_threshold(amount) =>
            {
                self.interpolator.build_normal_equations(simd);
                self.interpolator.repair_click(simd);
                true
            }
            _ => false,
        };
        if is_repaired {
            self.write_repair(simd);
            self.repair_count = self.repair_count.wrapping_add(1);
        }
    }

    /// Writes the repaired span to `output`. A resampled span has no ultrasonic content, so that
    /// part of the click is removed too.
    #[inline(always)]
    fn write_repair<S: Simd>(&mut self, simd: S) {
        let (repaired_samples, (host_step, internal_step)) =
            (self.interpolator.samples(), self.grid_steps);
        let (source_start, start) = (
            repaired_samples.len() - DELAY_SAMPLES,
            self.grid_index - DELAY_SAMPLES * internal_step,
        );
        let Some((_, output_resampler)) = &self.resamplers else {
            return self.output[start..][..SPAN_LENGTH]
                .copy_from_slice(&repaired_samples[source_start..][..SPAN_LENGTH]);
        };
        for index in start.div_ceil(host_step)..(start + SPAN_LENGTH * internal_step) / host_step {
            let grid_offset = index * host_step - start;
            let fade_gain = grid_offset.min(SPAN_LENGTH * internal_step - grid_offset) as f32
                / (CROSSFADE_LENGTH * internal_step) as f32;
            let repaired = output_resampler.interpolate(
                simd,
                repaired_samples,
                source_start * internal_step + grid_offset,
            );
            self.output[index] += fade_gain.min(1.0) * (repaired - self.output[index]);
        }
    }
}

/// Returns the `grid_steps` of the lowest internal rate at which `DELAY_SAMPLES` and the
/// resampler's lookahead fit in the latency.
fn choose_grid_steps(sample_rate: f32) -> (usize, usize) {
    if NATIVE_RATES.contains(&sample_rate) {
        return (1, 1);
    }
    let radius = KERNEL_RADIUS as f32 * (sample_rate / NATIVE_RATES.start()).max(1.0);
    let available_delay = Declicker::compute_latency(sample_rate) as f32 - radius - 2.0;
    let grids = (1..=8).map(|grid_steps| {
        (
            grid_steps,
            available_delay as usize * grid_steps / DELAY_SAMPLES,
        )
    });
    grids.fold((1, 0), |best, grid| {
        if grid.1 * best.0 > best.1 * grid.0 {
            grid
        } else {
            best
        }
    })
}
