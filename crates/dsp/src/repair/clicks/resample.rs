//! A polyphase windowed-sinc resampler between the host rate and the declicker's internal rate.
//!
//! Both sample periods are whole numbers of steps on a common grid.

use std::f32::consts::PI;

use fearless_simd::prelude::*;

use super::predictor::dot;
use crate::math::vector::{AlignedBuffer, LANES};

/// The kernel's half-length, in samples at the lower rate. Longer aliases less, and uses more of
/// the latency.
pub const KERNEL_RADIUS: usize = 7;

pub struct Resampler {
    /// The source's sample period, in grid steps.
    step: usize,
    /// The kernel's half-length, in source samples.
    pub radius: usize,
    /// One kernel for each phase.
    kernels: Box<[AlignedBuffer]>,
}

impl Resampler {
    pub fn new(step: usize, target_step: usize) -> Self {
        let cutoff_step = step.max(target_step);
        let radius = (KERNEL_RADIUS * cutoff_step).div_ceil(step);
        let design_kernel = |phase: usize| {
            let mut kernel = AlignedBuffer::from_fn(2 * radius, |tap| {
                let distance = (tap * step) as f32 - ((radius - 1) * step + phase) as f32;
                let angle = PI * distance / cutoff_step as f32;
                let window = (0.5 * (angle / KERNEL_RADIUS as f32).clamp(-PI, PI))
                    .cos()
                    .powi(2);
                if angle == 0.0 {
                    1.0
                } else {
                    window * angle.sin() / angle
                }
            });
            let sum: f32 = kernel.iter().sum();
            kernel
                .iter_mut()
                .for_each(|tap| *tap = if tap.abs() > 1e-6 { *tap / sum } else { 0.0 });
            kernel
        };
        Self {
            step,
            radius,
            kernels: (0..step).map(design_kernel).collect(),
        }
    }

    /// Returns the source's value at `grid_index`. [`READ_PADDING`] finite values must follow the
    /// kernel's support.
    #[inline(always)]
    pub fn interpolate<S: Simd>(&self, simd: S, source: &[f32], grid_index: usize) -> f32 {
        let kernel = &self.kernels[grid_index % self.step];
        dot(
            simd,
            kernel,
            &source[grid_index / self.step + 1 - self.radius..][..kernel.len()],
        )
    }
}

/// The number of samples that a [`Resampler`] may read beyond the kernel's support.
pub const READ_PADDING: usize = LANES;
