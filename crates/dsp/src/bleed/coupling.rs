//! The power ratio and the coherence between a source and a target's error, over their recent
//! frames. They set a new filter's variance and reveal a path change, since an optimal filter's
//! error is orthogonal to its input.

use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::buffer::SpectrumHistory;
use super::delay::Detection;
use crate::math::complex::{Complex, ComplexBlock};
use crate::math::vector::{LANES, log2, splat};
use crate::spectrum::framing::{OVERLAP, SPEECH_VECTORS};
use crate::spectrum::stft::POWER_FLOOR;

/// The frames that are measured, and the hops between them.
const FRAME_COUNT: usize = 12;
const FRAME_STEP: usize = 3;
pub const MEASURED_HOPS: usize = FRAME_COUNT * FRAME_STEP;
/// ±100 dB, as log₂ of a power ratio.
const MAX_LOG_RATIO: f32 = 33.0;
/// The squared coherence that independent signals seldom exceed. Lower tracks smaller path changes,
/// and is less robust to double talk.
const CHANCE_COHERENCE: f32 = 0.05;
/// The source is cancelled if the errors' coherence is below this fraction of the inputs'.
const MIN_RESIDUAL_COHERENCE_FRACTION: f32 = 0.5;

/// The statistics of one band, which is one vector of bins.
#[derive(Clone, Copy, Default)]
pub struct BandCoupling {
    /// The mean log₂ of the target's power over the source's. It is weighted by the source's
    /// magnitude, and the logarithm keeps the target's own peaks from dominating.
    pub log_ratio: f32,
    /// The squared phase coherence at the delay, minus `CHANCE_COHERENCE`.
    pub coherence: f32,
}

pub struct Coupling {
    pub bands: Box<[BandCoupling]>,
}

impl Coupling {
    pub fn new(vector_count: usize) -> Self {
        Self {
            bands: vec![BandCoupling::default(); vector_count].into(),
        }
    }

    fn average_speech_bands(&self, statistic: impl Fn(&BandCoupling) -> f32) -> f32 {
        self.bands[..SPEECH_VECTORS]
            .iter()
            .map(statistic)
            .sum::<f32>()
            / SPEECH_VECTORS as f32
    }

    /// The geometric mean of the power ratio below 8 kHz.
    pub fn power_ratio(&self) -> f32 {
        self.average_speech_bands(|band| band.log_ratio).exp2()
    }

    /// The mean squared coherence below 8 kHz.
    pub fn coherence(&self) -> f32 {
        self.average_speech_bands(|band| band.coherence)
    }

    /// Whether the errors retain `MIN_RESIDUAL_COHERENCE_FRACTION` of the inputs' coherence in
    /// `detection`.
    pub fn has_residual_coherence(&self, detection: Detection) -> bool {
        self.coherence().sqrt() > MIN_RESIDUAL_COHERENCE_FRACTION * detection.coherence
    }

    /// Measures a source that leads the target by `delay_hops`.
    #[simd]
    pub fn measure<S: Simd>(
        &mut self,
        simd: S,
        [source, target]: [&SpectrumHistory; 2],
        delay_hops: f32,
    ) {
        let lag = delay_hops.round();
        let phase_step = TAU * (delay_hops - lag) / OVERLAP as f32;
        let steering: ComplexBlock = [f32::cos, f32::sin]
            .map(|function| std::array::from_fn(|lane| function(phase_step * lane as f32)));
        let frames: [_; FRAME_COUNT] = std::array::from_fn(|index| {
            let age = 1 + index * FRAME_STEP;
            (source.frame(age + lag as usize), target.frame(age))
        });
        for (vector, band) in self.bands.iter_mut().enumerate() {
            let [mut log_sum, mut weight_sum] = [splat(simd, 0.0); 2];
            let mut cross_sum = Complex::zero(simd);
            for (source, target) in frames {
                let (source, target) = (
                    Complex::load(simd, &source[vector]),
                    Complex::load(simd, &target[vector]),
                );
                let source_magnitude = source.power_with_floor(POWER_FLOOR).sqrt();
                let target_magnitude = target.power_with_floor(POWER_FLOOR).sqrt();
                log_sum =
                    log2(target_magnitude / source_magnitude).mul_add(source_magnitude, log_sum);
                weight_sum += source_magnitude;
                let scale = (source_magnitude * target_magnitude).recip();
                cross_sum = cross_sum.add_conjugate_product(target.scale(scale), source);
            }
            let steered =
                Complex::zero(simd).add_product(cross_sum, Complex::load(simd, &steering));
            let magnitude = steered.re.reduce_sum().hypot(steered.im.reduce_sum())
                / (LANES * FRAME_COUNT) as f32;
            *band = BandCoupling {
                log_ratio: (2.0 * log_sum.reduce_sum() / weight_sum.reduce_sum())
                    .clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO),
                coherence: (magnitude * magnitude - CHANCE_COHERENCE).max(0.0),
            };
        }
    }
}
