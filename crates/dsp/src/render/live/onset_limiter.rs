//! Protects speech onsets, which reach the filter before any analysis frame contains them.
//!
//! The removed signal should be about as stationary as the noise. A sudden rise in its power is
//! speech, so a limiter attenuates the removed signal until the next filter is designed.

use std::f32::consts::TAU;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, LANES, PrefixSum, Vector, load_unaligned, splat};
use crate::spectrum::framing::{Framing, SPEECH_BINS};
use crate::spectrum::stft::NOISE_BANDWIDTH_BINS;

/// The threshold as a power ratio over the recent peak. Lower preserves more of each onset, and
/// passes more transient noise.
const THRESHOLD_RATIO: f32 = 1.5;
/// The threshold also includes this fraction of the output power, because during speech the removed
/// signal follows the speech's level. Lower passes more noise as a syllable rises.
const OUTPUT_POWER_FRACTION: f32 = 0.2;
/// The time constant of the power detector. Shorter reacts sooner, and triggers on noise peaks.
const POWER_SECONDS: f32 = 0.004;
/// The peak is taken over this many hops before the last, which span the period of a mains buzz.
const PEAK_HOPS: usize = 3;
/// The band changes only below this gain reduction, so that the output is continuous.
const MAX_SWITCH_GAIN_REDUCTION: f32 = 0.01;
/// These keep the filters' states out of the denormal range.
const DENORMAL_SAMPLE_OFFSET: f32 = 1e-15;
const DENORMAL_POWER_OFFSET: f32 = 1e-28;
const MIN_GAIN_REDUCTION: f32 = 1e-9;

/// The part of an onset that the limiter returns to the output.
#[derive(Clone, Copy, PartialEq)]
pub enum OnsetBand {
    Full,
    /// The low frequencies, which hold most of a vowel's power and little of a keystroke's.
    Voiced,
}

impl OnsetBand {
    /// The centre of the detector's band-pass filter, and the cutoff of `Voiced`. Higher preserves
    /// more of a consonant's onset, and passes more of a keystroke's.
    fn frequency_hz(self) -> f32 {
        match self {
            Self::Full => 1500.0,
            Self::Voiced => 300.0,
        }
    }

    fn low_pass_seconds(self) -> f32 {
        1.0 / (TAU * self.frequency_hz())
    }

    /// The time constant of the gain reduction. Shorter reacts sooner, passes more of a keystroke,
    /// and can click.
    fn smoothing_seconds(self) -> f32 {
        match self {
            Self::Full => 0.0005,
            Self::Voiced => 0.003,
        }
    }
}

/// A one-pole low-pass filter that stores a hop of its output, so that it can resume at any vector.
struct OnePoleFilter {
    /// The decay of the state from the sample before a vector to each of its lanes.
    decay: [f32; LANES],
    sum: PrefixSum,
    /// Offset by one vector, whose last lane is the last sample of the previous hop.
    output: AlignedBuffer,
}

impl OnePoleFilter {
    fn new(framing: &Framing, seconds: f32) -> Self {
        let decay = compute_decay(framing, seconds);
        Self {
            decay,
            sum: PrefixSum::new(decay[0]),
            output: AlignedBuffer::new(LANES + framing.hop_samples),
        }
    }

    fn set_time_constant(&mut self, framing: &Framing, seconds: f32) {
        self.decay = compute_decay(framing, seconds);
        self.sum = PrefixSum::new(self.decay[0]);
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, vector: usize) -> Vector<S> {
        self.output.load(simd, vector + 1)
    }

    #[inline(always)]
    fn filter<S: Simd>(
        &mut self,
        simd: S,
        vectors: Range<usize>,
        input: impl Fn(usize) -> Vector<S>,
    ) {
        let (decay, sum) = (load_unaligned(simd, &self.decay, 0), self.sum);
        let mut state = splat(simd, self.output[(vectors.start + 1) * LANES - 1]);
        for vector in vectors {
            let zero_state_response = sum.apply(input(vector) * (1.0 - decay[0]));
            self.output
                .store(vector + 1, state.mul_add(decay, zero_state_response));
            state = state.mul_add(decay[LANES - 1], zero_state_response[LANES - 1]);
        }
    }
}

fn compute_decay(framing: &Framing, seconds: f32) -> [f32; LANES] {
    let samples = seconds * framing.sample_rate;
    std::array::from_fn(|lane| (-((lane + 1) as f32) / samples).exp())
}

pub struct OnsetLimiter {
    framing: Framing,
    band: OnsetBand,
    /// Converts bin powers to the mean square after the band-pass filter.
    band_weights: AlignedBuffer,
    low_pass_stages: [OnePoleFilter; 2],
    power: OnePoleFilter,
    /// One minus the gain on the removed signal.
    gain_reduction: OnePoleFilter,
    /// Each hop's peak power, the latest first.
    past_peaks: [f32; PEAK_HOPS + 1],
    threshold_power: f32,
}

impl OnsetLimiter {
    pub fn new(framing: &Framing) -> Self {
        let band = OnsetBand::Full;
        let mut limiter = Self {
            framing: *framing,
            band,
            band_weights: AlignedBuffer::new(SPEECH_BINS),
            low_pass_stages: [(); 2].map(|()| OnePoleFilter::new(framing, band.low_pass_seconds())),
            power: OnePoleFilter::new(framing, POWER_SECONDS),
            gain_reduction: OnePoleFilter::new(framing, band.smoothing_seconds()),
            past_peaks: [f32::INFINITY; PEAK_HOPS + 1],
            threshold_power: f32::INFINITY,
        };
        limiter.set_band(band);
        limiter
    }

    fn set_band(&mut self, band: OnsetBand) {
        self.band = band;
        for (bin, weight) in self.band_weights.iter_mut().enumerate() {
            let ratio = bin as f32 * self.framing.bin_hz() / band.frequency_hz();
            *weight = (ratio / (1.0 + ratio * ratio)).powi(2) / (2.0 * NOISE_BANDWIDTH_BINS);
        }
        for stage in &mut self.low_pass_stages {
            stage.set_time_constant(&self.framing, band.low_pass_seconds());
        }
        self.gain_reduction
            .set_time_constant(&self.framing, band.smoothing_seconds());
    }

    fn output_buffers(&mut self) -> [&mut AlignedBuffer; 4] {
        let [first_stage, second_stage] = &mut self.low_pass_stages;
        [
            first_stage,
            second_stage,
            &mut self.power,
            &mut self.gain_reduction,
        ]
        .map(|filter| &mut filter.output)
    }

    /// The threshold is infinite until `PEAK_HOPS` peaks have been measured.
    pub fn reset(&mut self) {
        self.output_buffers()
            .into_iter()
            .for_each(|output| output.fill(0.0));
        (self.past_peaks, self.threshold_power) = ([f32::INFINITY; PEAK_HOPS + 1], f32::INFINITY);
    }

    /// Updates the threshold, given the latest frame's bin powers and one minus their gains.
    #[simd]
    pub fn start_hop<S: Simd>(
        &mut self,
        simd: S,
        [power, removal]: [&AlignedBuffer; 2],
        band: OnsetBand,
    ) {
        let last = LANES + self.framing.hop_samples - 1;
        if band != self.band && self.gain_reduction.output[last] < MAX_SWITCH_GAIN_REDUCTION {
            self.set_band(band);
        }
        let mut output_power = splat(simd, 0.0);
        for vector in self.band_weights.vectors() {
            let gain = -removal.load(simd, vector) + 1.0;
            let weight = self.band_weights.load(simd, vector) * gain * gain;
            output_power = power.load(simd, vector).mul_add(weight, output_power);
        }
        self.power.output[last + 1..].fill(0.0);
        let mut peak = splat(simd, 0.0);
        for vector in 0..self.framing.hop_samples.div_ceil(LANES) {
            peak = peak.max(self.power.load(simd, vector));
        }
        self.past_peaks.copy_within(..PEAK_HOPS, 1);
        self.past_peaks[0] = peak.reduce_max();
        let recent_peak = self.past_peaks[1..].iter().copied().fold(0.0, f32::max);
        self.threshold_power =
            THRESHOLD_RATIO * recent_peak + OUTPUT_POWER_FRACTION * output_power.reduce_sum();
        for output in self.output_buffers() {
            output[LANES - 1] = output[last];
        }
    }

    /// Writes the range `samples` of a hop's `removed`, limited. A partly filled vector is computed
    /// again by the next call.
    #[simd]
    pub fn limit<S: Simd>(
        &mut self,
        simd: S,
        removed: &AlignedBuffer,
        samples: Range<usize>,
        output: &mut [f32],
    ) {
        let vectors = samples.start / LANES..samples.end.div_ceil(LANES);
        let ([first_stage, second_stage], power, threshold_power) = (
            &mut self.low_pass_stages,
            &mut self.power,
            self.threshold_power,
        );
        first_stage.filter(
            simd,
            vectors.clone(),
            #[inline(always)]
            |vector| removed.load(simd, vector) + DENORMAL_SAMPLE_OFFSET,
        );
        second_stage.filter(
            simd,
            vectors.clone(),
            #[inline(always)]
            |vector| first_stage.load(simd, vector),
        );
        power.filter(
            simd,
            vectors.clone(),
            #[inline(always)]
            |vector| {
                let band = first_stage.load(simd, vector) - second_stage.load(simd, vector);
                band.mul_add(band, DENORMAL_POWER_OFFSET)
            },
        );
        self.gain_reduction.filter(
            simd,
            vectors,
            #[inline(always)]
            |vector| {
                let gain = (splat(simd, threshold_power) / power.load(simd, vector))
                    .min(1.0)
                    .sqrt();
                (-gain + 1.0).max(MIN_GAIN_REDUCTION)
            },
        );
        let gain_reduction = &self.gain_reduction.output[LANES..][samples.clone()];
        let onset = match self.band {
            OnsetBand::Full => &removed[samples.clone()],
            OnsetBand::Voiced => &first_stage.output[LANES..][samples.clone()],
        };
        let inputs = removed[samples].iter().zip(onset).zip(gain_reduction);
        for (output, ((removed, onset), gain_reduction)) in output.iter_mut().zip(inputs) {
            // The low-pass filter's offset must not reach the output of a silent channel.
            let is_signal = onset.abs() > 2.0 * DENORMAL_SAMPLE_OFFSET;
            *output = removed - onset * gain_reduction * f32::from(is_signal);
        }
    }
}
