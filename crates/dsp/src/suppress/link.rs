//! Per-channel attenuation under a linked gain.
//!
//! Each channel's a posteriori SNR γ is averaged over a few bins and frames. Where that average
//! indicates noise alone and another channel's is clearly higher, there is no stereo image to
//! preserve, so the channel's gain is set to the floor.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, LANES, Vector, compute_moving_average, lerp, splat};
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::{Framing, SPEECH_VECTORS};

/// The extent of the average. A larger one preserves more of a faint source's stereo image, and
/// passes more noise after a word.
const AVERAGE_WIDTH_BINS: usize = 7;
const TIME_CONSTANT_S: f32 = 0.03;
/// The limit on γ (a power ratio), so that the average decays quickly after a loud sound.
const MAX_SNR: f32 = 16.0;
/// The range of mean γ over which a channel's signal presence rises from 0 to 1.
const PRESENCE_SNR_RANGE: (f32, f32) = (1.2, 1.8);
/// The range of difference in mean γ over which another channel's dominance rises from 0 to 1.
const DOMINANCE_SNR_RANGE: (f32, f32) = (0.7, 1.7);

/// An iterator over each channel's latest frame and noise PSD.
pub trait ChannelPowers<'a>:
    Iterator<Item = (&'a AnalysisFrame, &'a AlignedBuffer)> + Clone
{
}
impl<'a, T: Iterator<Item = (&'a AnalysisFrame, &'a AlignedBuffer)> + Clone> ChannelPowers<'a>
    for T
{
}

pub struct Link {
    mean_snrs: Box<[AlignedBuffer]>,
    max_snr: AlignedBuffer,
    /// One channel's γ, with one vector of padding at each end.
    padded_snr: AlignedBuffer,
    smoothing_coefficient: f32,
}

impl Link {
    pub fn new(framing: &Framing, channel_count: usize) -> Self {
        let max_snr = framing.allocate_bin_buffer();
        Self {
            mean_snrs: vec![max_snr.clone(); channel_count].into(),
            padded_snr: AlignedBuffer::from_fn(max_snr.len() + 2 * LANES, |_| 1.0),
            max_snr,
            smoothing_coefficient: framing.smoothing_coefficient(TIME_CONSTANT_S),
        }
    }

    pub fn reset(&mut self) {
        self.mean_snrs
            .iter_mut()
            .for_each(|mean_snr| mean_snr.fill(1.0));
    }

    #[simd]
    pub fn update_channel_snr<'a, S: Simd>(&mut self, simd: S, channels: impl ChannelPowers<'a>) {
        self.max_snr.fill(0.0);
        for ((frame, noise_power), mean_snr) in channels.zip(&mut self.mean_snrs) {
            for vector in mean_snr.vectors() {
                let snr = frame.power.load(simd, vector) / noise_power.load(simd, vector);
                self.padded_snr
                    .store(vector + 1, snr.max(1e-3).min(MAX_SNR));
            }
            for vector in mean_snr.vectors() {
                let mean = compute_moving_average::<S, AVERAGE_WIDTH_BINS, 1>(
                    simd,
                    &self.padded_snr,
                    (vector + 1) * LANES,
                );
                let smoothed = lerp(
                    mean_snr.load(simd, vector),
                    mean,
                    self.smoothing_coefficient,
                );
                mean_snr.store(vector, smoothed);
                self.max_snr
                    .store(vector, smoothed.max(self.max_snr.load(simd, vector)));
            }
        }
    }

    /// Writes `log_gain`, interpolated from `shared` to `floor` by the signal's absence in `channel`.
    /// Returns whether the channel is idle: the signal below 8 kHz is almost wholly absent from it.
    #[simd]
    pub fn compute_channel_gain<S: Simd>(
        &self,
        simd: S,
        channel: usize,
        [shared, floor]: [&AlignedBuffer; 2],
        log_gain: &mut AlignedBuffer,
    ) -> bool {
        const IDLE_ABSENCE_FRACTION: f32 = 0.8;
        let mean_snr = &self.mean_snrs[channel];
        let (mut absent_weight, mut total_weight) = (splat(simd, 0.0), splat(simd, 0.0));
        for vector in mean_snr.vectors() {
            let (channel_snr, max_snr) =
                (mean_snr.load(simd, vector), self.max_snr.load(simd, vector));
            let absence = normalise_to_range(max_snr - channel_snr, DOMINANCE_SNR_RANGE)
                * (-normalise_to_range(channel_snr, PRESENCE_SNR_RANGE) + 1.0);
            let gain = lerp(shared.load(simd, vector), floor.load(simd, vector), absence);
            log_gain.store(vector, gain);
            if vector < SPEECH_VECTORS {
                let weight = (max_snr - PRESENCE_SNR_RANGE.1).max(0.0);
                absent_weight = absence.mul_add(weight, absent_weight);
                total_weight += weight;
            }
        }
        absent_weight.reduce_sum() > IDLE_ABSENCE_FRACTION * total_weight.reduce_sum()
    }
}

#[inline(always)]
fn normalise_to_range<S: Simd>(value: Vector<S>, (lower, upper): (f32, f32)) -> Vector<S> {
    ((value - lower) * (1.0 / (upper - lower)))
        .max(0.0)
        .min(1.0)
}
