//! The acoustic path from one signal into another, as a Kalman filter with a diagonal covariance in
//! each STFT bin. It solves the Wiener–Hopf equations recursively:
//!
//! ```text
//! y = Σ h[l]·r[t−l]      e = x − y      k[l] = p[l] / (Σ p·|r|² + ψ)
//! h[l] += k[l]·conj(r[t−l])·e      p[l] ← p[l]·(1 − c·k[l]·|r[t−l]|²)
//! ```
//!
//! `r` is the source, `x` the target, `h[l]` the weight at lag `l`, and `p[l]` its error variance.
//! `ψ` is the smoothed `|e|²` (the observation noise), so double talk slows adaptation. The process
//! noise `p += q·|h|²` tracks a slow drift. After a larger path change, `p` is raised to its prior.

use std::array;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::buffer::{LazyBuffer, SpectrumHistory};
use super::coupling::Coupling;
use super::delay::Detection;
use super::signal::Signal;
use crate::math::complex::{Complex, ComplexBlock};
use crate::math::vector::{LANES, Vector, splat};

/// More taps cancel more of the room's reverb, and cost more. Reverb is shorter in higher bands.
const MAX_TAP_COUNT: usize = 32;
const MIN_TAP_COUNT: usize = 6;
/// The number of bands with `MAX_TAP_COUNT` taps. Above them the count is inversely proportional to
/// frequency.
const FULL_LENGTH_BANDS: usize = 6;
/// These first taps are one hop apart. The rest, which need less accuracy, are two hops apart.
const DENSE_TAP_COUNT: usize = 8;
/// The first tap precedes the direct sound by at least this many hops, since frames overlap.
const LEAD_HOPS: f32 = 1.5;
/// The hops from the first tap to the last, inclusive.
pub const SPAN_HOPS: usize = tap_offset(MAX_TAP_COUNT - 1) + 1;

/// The direct sound's prior variance, relative to the signals' power ratio.
const DIRECT_PRIOR: f32 = 0.2;
/// The reverb's prior variance at the direct sound, relative to the same ratio. Higher converges
/// sooner in a reverberant room, and is noisier in a dry one.
const REVERB_PRIOR: f32 = 0.05;
/// The decay factor of that prior per hop.
const REVERB_DECAY: f32 = 0.93;
/// The limit of a band's power ratio, as a multiple of the broadband ratio.
const MAX_BAND_RATIO: f32 = 10.0;
/// `c`. It is below 1 because overlapping frames are correlated. Higher lowers the step size
/// sooner.
const INFORMATION_RATE: f32 = 0.2;
/// Bands from this one up adapt on every second hop, which costs less and converges more slowly.
const FULL_RATE_BANDS: usize = 8;
/// A band adapts only if `Σ p·|r|²` exceeds this fraction of the innovation variance in some bin.
/// Higher skips more updates while the source is quiet, and tracks a drifting path later.
const MIN_KALMAN_GAIN: f32 = 0.03;
/// Each band receives its process noise once in this many hops.
const PROCESS_NOISE_HOPS: usize = 8;
/// `q`. Higher tracks a drifting path sooner, and raises the misadjustment on a fixed one.
const PROCESS_NOISE: f32 = 1e-4;
/// Delays that differ by less than this belong to the same path.
const DELAY_TOLERANCE_HOPS: f32 = 0.5;
/// The factor on the prior for the part of the error that is coherent with the source.
const MISADJUSTMENT_WEIGHT: f32 = 4.0;

const fn tap_offset(tap: usize) -> usize {
    tap + (tap + 1).saturating_sub(DENSE_TAP_COUNT)
}

/// `h` and `p` for one vector of bins.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Tap {
    weight: ComplexBlock,
    variance: [f32; LANES],
}

/// The part of one band's prediction that is known before the latest frame is cancelled.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Prediction {
    /// The part of `y` that comes from earlier frames than the latest.
    past: ComplexBlock,
    /// This path's `Σ p·|r|²`.
    variance: [f32; LANES],
}

pub struct PathFilter {
    taps: LazyBuffer<Tap>,
    /// The taps of each band, which is one vector of bins.
    tap_ranges: Box<[Range<usize>]>,
    predictions: LazyBuffer<Prediction>,
    /// Whether the target's error resulted from `predictions`, and has not been used to adapt.
    pub has_pending_update: bool,
    /// The prior of `p` is this profile over the taps, times a scale for each band. The next
    /// prediction applies it, after the pending update, and clears the scales.
    prior_profile: [f32; MAX_TAP_COUNT],
    prior_scales: Box<[f32]>,
    first_lag: usize,
    hop_index: usize,
    /// The delay of the direct sound. None while the filter is stopped.
    pub delay_hops: Option<f32>,
}

impl PathFilter {
    pub fn new(vector_count: usize) -> Self {
        let mut total_tap_count = 0;
        let allocate_taps = |index: usize| {
            let tap_count = (MAX_TAP_COUNT * FULL_LENGTH_BANDS / (index + 1))
                .clamp(MIN_TAP_COUNT, MAX_TAP_COUNT);
            total_tap_count += tap_count;
            total_tap_count - tap_count..total_tap_count
        };
        Self {
            tap_ranges: (0..vector_count).map(allocate_taps).collect(),
            taps: LazyBuffer::new(total_tap_count),
            predictions: LazyBuffer::new(vector_count),
            has_pending_update: false,
            prior_profile: [0.0; MAX_TAP_COUNT],
            prior_scales: vec![0.0; vector_count].into(),
            first_lag: 0,
            hop_index: 0,
            delay_hops: None,
        }
    }

    /// Starts the filter at the detected delay, or raises `p` to an exponentially decaying prior,
    /// scaled by the error's coherence with the source. While that coherence is low, a detection at
    /// another delay is a reflection or a repetition in the music, and is ignored.
    pub fn apply_detection(&mut self, detection: Detection, coupling: &Coupling) {
        let delay_hops = detection.delay_hops.abs();
        let is_new = self
            .delay_hops
            .is_none_or(|current| (current - delay_hops).abs() > DELAY_TOLERANCE_HOPS);
        if is_new {
            if self.delay_hops.is_some() && !coupling.has_residual_coherence(detection) {
                return;
            }
            self.first_lag = (delay_hops - LEAD_HOPS).max(0.0) as usize;
            self.hop_index = 0;
            self.taps.clear();
            self.prior_scales.fill(0.0);
            self.has_pending_update = false;
        }
        self.delay_hops = Some(delay_hops);
        self.prior_profile = array::from_fn(|tap| {
            let distance = (self.first_lag + tap_offset(tap)) as f32 - delay_hops;
            DIRECT_PRIOR * (-distance * distance).max(-20.0).exp()
                + REVERB_PRIOR * REVERB_DECAY.powf(distance.abs())
        });
        let max_ratio = MAX_BAND_RATIO * coupling.power_ratio();
        for (scale, band) in self.prior_scales.iter_mut().zip(&coupling.bands) {
            let weight = if is_new {
                1.0
            } else {
                MISADJUSTMENT_WEIGHT * band.coherence
            };
            *scale = scale.max(weight * band.log_ratio.exp2().min(max_ratio));
        }
    }

    /// Adapts to the target's error in the previous hop, then filters the source's earlier frames,
    /// and adds `Σ p·|r|²` to the target's prediction variance. The taps do not fit in the cache, so
    /// both steps share one pass over the bands.
    #[simd]
    pub fn adapt_and_predict<S: Simd>(
        &mut self,
        simd: S,
        source: &SpectrumHistory,
        target: &mut Signal,
    ) {
        let mut frames: [&[ComplexBlock]; MAX_TAP_COUNT] = [&[]; _];
        let mut previous_frames = frames;
        for tap in 0..MAX_TAP_COUNT {
            let age = self.first_lag + tap_offset(tap);
            (frames[tap], previous_frames[tap]) = (source.frame(age), source.frame(age + 1));
        }
        self.hop_index = (self.hop_index + 1) % PROCESS_NOISE_HOPS;
        let (taps, errors) = (&mut *self.taps, &*target.error);
        let bands = self.tap_ranges.iter().zip(&mut *self.predictions);
        for (band, (tap_range, prediction)) in bands.enumerate() {
            let taps = &mut taps[tap_range.clone()];
            let precision = target.innovation_precision.load(simd, band);
            if self.has_pending_update
                && (band < FULL_RATE_BANDS || (band + self.hop_index) % 2 == 1)
                && (precision * Vector::load_array_ref(simd, &prediction.variance)).reduce_max()
                    > MIN_KALMAN_GAIN
            {
                let inputs = previous_frames.iter().map(|frame| &frame[band]);
                adapt_band(taps, inputs, Complex::load(simd, &errors[band]), precision);
            }
            if band % PROCESS_NOISE_HOPS == self.hop_index {
                add_process_noise(simd, taps);
            }
            let prior_scale = std::mem::take(&mut self.prior_scales[band]);
            if prior_scale > 0.0 {
                raise_variances(simd, taps, &self.prior_profile, prior_scale);
            }
            let inputs = frames.iter().map(|frame| &frame[band]);
            let (past, variance) = predict_band(simd, taps, inputs, self.first_lag == 0);
            past.store(&mut prediction.past);
            variance.store_array(&mut prediction.variance);
            let total_variance = target.prediction_variance.load(simd, band) + variance;
            target.prediction_variance.store(band, total_variance);
        }
        self.has_pending_update = true;
    }

    /// Completes `y` with the source's latest frame, and subtracts it from the target's error, which
    /// starts from the target's input if `is_first_path`.
    #[simd]
    pub fn subtract<S: Simd>(
        &self,
        simd: S,
        source: &SpectrumHistory,
        target: &mut Signal,
        is_first_path: bool,
    ) {
        let (taps, newest) = (&*self.taps, source.frame(0));
        let bands = target
            .error
            .iter_mut()
            .zip(&*target.input)
            .zip(&*self.predictions);
        for (band, ((error, input), prediction)) in bands.enumerate() {
            let mut sum = Complex::load(simd, &prediction.past);
            if self.first_lag == 0 {
                let weight = Complex::load(simd, &taps[self.tap_ranges[band].start].weight);
                sum = sum.add_product(weight, Complex::load(simd, &newest[band]));
            }
            let minuend = if is_first_path { input } else { &*error };
            Complex::load(simd, minuend).subtract(sum).store(error);
        }
    }
}

/// The measurement update of `h` and `p`. `precision` is the inverse of the innovation variance.
#[inline(always)]
fn adapt_band<'a, S: Simd>(
    taps: &mut [Tap],
    inputs: impl Iterator<Item = &'a ComplexBlock>,
    error: Complex<S>,
    precision: Vector<S>,
) {
    let simd = precision.simd;
    let (error, information) = (error.scale(precision), precision * -INFORMATION_RATE);
    for (tap, input) in taps.iter_mut().zip(inputs) {
        let input = Complex::load(simd, input);
        let variance = Vector::load_array_ref(simd, &tap.variance);
        Complex::load(simd, &tap.weight)
            .add_conjugate_product(error.scale(variance), input)
            .store(&mut tap.weight);
        // `Σ p·|r|²` was computed before the latest frame was cancelled, so the factor needs a
        // lower bound.
        let factor = (variance * input.power())
            .mul_add(information, 1.0)
            .max(0.5);
        (variance * factor).store_array(&mut tap.variance);
    }
}

#[inline(always)]
fn raise_variances<S: Simd>(simd: S, taps: &mut [Tap], profile: &[f32], scale: f32) {
    for (tap, prior) in taps.iter_mut().zip(profile) {
        Vector::load_array_ref(simd, &tap.variance)
            .max(scale * prior)
            .store_array(&mut tap.variance);
    }
}

#[inline(always)]
fn add_process_noise<S: Simd>(simd: S, taps: &mut [Tap]) {
    for tap in taps {
        Complex::load(simd, &tap.weight)
            .power()
            .mul_add(PROCESS_NOISE, tap.variance)
            .store_array(&mut tap.variance);
    }
}

/// Returns `Σ h·r`, without its first term if `skips_first_tap`, and `Σ p·|r|²`.
#[inline(always)]
fn predict_band<'a, S: Simd>(
    simd: S,
    taps: &[Tap],
    inputs: impl Iterator<Item = &'a ComplexBlock>,
    skips_first_tap: bool,
) -> (Complex<S>, Vector<S>) {
    // Summing `Re(h)·r` and `Im(h)·r` separately halves the dependency chain.
    let [mut real_weighted, mut imaginary_weighted] = [Complex::zero(simd); 2];
    let mut variance = splat(simd, 0.0);
    let mut terms = taps.iter().zip(inputs);
    if skips_first_tap && let Some((tap, input)) = terms.next() {
        variance = Complex::load(simd, input).power() * Vector::load_array_ref(simd, &tap.variance);
    }
    for (tap, input) in terms {
        let input = Complex::load(simd, input);
        let weight = Complex::load(simd, &tap.weight);
        real_weighted = real_weighted.add_scaled(input, weight.re);
        imaginary_weighted = imaginary_weighted.add_scaled(input, weight.im);
        variance = input.power().mul_add(tap.variance, variance);
    }
    let sum = Complex::new((
        real_weighted.re - imaginary_weighted.im,
        real_weighted.im + imaginary_weighted.re,
    ));
    (sum, variance)
}
