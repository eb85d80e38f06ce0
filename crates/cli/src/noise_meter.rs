//! Measures the noise level of the input and of the output over the same windows: the 10 % of the
//! input's windows with the lowest power. The measurement is independent of the engine's estimates.

use std::collections::{BTreeMap, VecDeque};

use fearless_simd::{Level, dispatch};
use quell_cli::audio::{Block, Spec, count_frames};

/// Window length in seconds. A longer window lowers the variance for low-frequency noise; a shorter
/// one fits into more pauses between words.
const WINDOW_SECONDS: f64 = 0.1;
/// The fraction of windows, from the lowest level up, that counts as noise.
const NOISE_FRACTION: f64 = 0.1;
/// Resolution of the level histogram, which keeps memory independent of the recording's length.
const BINS_PER_DB: f64 = 10.0;
/// The level reported for digital silence, in dBFS.
const SILENCE_DB: f64 = -200.0;

/// RMS levels in dBFS, over all channels.
#[derive(Clone, Copy)]
pub struct NoiseLevels {
    pub before_db: f64,
    pub after_db: f64,
}

pub struct NoiseMeter {
    input: WindowPowerMeter,
    output: WindowPowerMeter,
    histogram: BTreeMap<i64, HistogramBin>,
}

/// Sums of window levels in dB. A mean in dB is less sensitive than a mean power to a window that
/// overlaps speech.
#[derive(Default)]
struct HistogramBin {
    window_count: f64,
    input_db_sum: f64,
    output_db_sum: f64,
}

impl NoiseMeter {
    pub fn new(spec: &Spec) -> Self {
        let window_frame_count = spec.seconds_to_frames(WINDOW_SECONDS) as usize;
        Self {
            input: WindowPowerMeter::new(window_frame_count),
            output: WindowPowerMeter::new(window_frame_count),
            histogram: BTreeMap::new(),
        }
    }

    pub fn add_input(&mut self, block: &Block) {
        self.input.add_block(block);
    }

    /// The output must be time-aligned with the input, and must not be ahead of it.
    pub fn add_output(&mut self, block: &Block) {
        self.output.add_block(block);
        let window_count = self.output.powers.len();
        for (input_power, output_power) in self
            .input
            .powers
            .drain(..window_count)
            .zip(self.output.powers.drain(..))
        {
            // Excludes digital silence, which comes from editing, and non-finite power.
            if input_power.is_normal() {
                let bin = self
                    .histogram
                    .entry((power_to_db(input_power) * BINS_PER_DB) as i64)
                    .or_default();
                bin.window_count += 1.0;
                bin.input_db_sum += power_to_db(input_power);
                bin.output_db_sum += power_to_db(output_power);
            }
        }
    }

    /// Returns `None` if no window had a non-zero, finite power.
    pub fn compute_levels(&self) -> Option<NoiseLevels> {
        let target_count = NOISE_FRACTION
            * self
                .histogram
                .values()
                .map(|bin| bin.window_count)
                .sum::<f64>();
        let mut total = HistogramBin::default();
        for bin in self.histogram.values() {
            total.window_count += bin.window_count;
            total.input_db_sum += bin.input_db_sum;
            total.output_db_sum += bin.output_db_sum;
            if total.window_count >= target_count {
                return Some(NoiseLevels {
                    before_db: total.input_db_sum / total.window_count,
                    after_db: total.output_db_sum / total.window_count,
                });
            }
        }
        None
    }
}

/// Splits a signal into consecutive windows, and queues the mean power of each.
struct WindowPowerMeter {
    window_frame_count: usize,
    filled_frame_count: usize,
    energy: f64,
    powers: VecDeque<f64>,
}

impl WindowPowerMeter {
    fn new(window_frame_count: usize) -> Self {
        Self {
            window_frame_count,
            filled_frame_count: 0,
            energy: 0.0,
            powers: VecDeque::new(),
        }
    }

    fn add_block(&mut self, block: &Block) {
        let mut offset = 0;
        while offset < count_frames(block) {
            let frame_count = (self.window_frame_count - self.filled_frame_count)
                .min(count_frames(block) - offset);
            self.energy += block
                .iter()
                .map(|plane| compute_energy(&plane[offset..offset + frame_count]))
                .sum::<f64>();
            offset += frame_count;
            self.filled_frame_count =
                (self.filled_frame_count + frame_count) % self.window_frame_count;
            if self.filled_frame_count == 0 {
                let sample_count = (self.window_frame_count * block.len()) as f64;
                self.powers
                    .push_back(std::mem::take(&mut self.energy) / sample_count);
            }
        }
    }
}

fn compute_energy(samples: &[f32]) -> f64 {
    // Separate sums let the loop vectorise.
    let (chunks, remainder) = samples.as_chunks::<32>();
    let mut sums = [0.0; 32];
    dispatch!(Level::new(), _ => for chunk in chunks {
        for (sum, sample) in sums.iter_mut().zip(chunk) {
            *sum += sample * sample;
        }
    });
    sums.into_iter()
        .chain(remainder.iter().map(|sample| sample * sample))
        .map(f64::from)
        .sum()
}

fn power_to_db(power: f64) -> f64 {
    (10.0 * power.log10()).max(SILENCE_DB)
}
