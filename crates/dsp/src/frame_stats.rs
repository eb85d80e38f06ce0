//! The data that the engine passes to an observer once per hop.

use fearless_simd::Level;

use crate::bleed::BleedStatus;
use crate::repair::HumReport;
use crate::spectrum::framing::Framing;
use crate::speech::vad::{SpeechChange, VadState};

/// The statistics of the latest frame. Its spectra are borrowed, and are converted only by
/// [`Self::to_snapshot`] and [`Self::to_report`].
#[derive(Clone, Copy)]
pub struct FrameStats<'a> {
    /// The time of the frame's centre in the input.
    pub seconds: f64,
    /// The state of the voice activity detector, for which speech in any channel counts.
    pub vad: VadState,
    /// The start or end of speech that this frame confirmed.
    pub speech_change: Option<SpeechChange>,
    /// The hum of the channel with the highest cancelled hum power. None if no hum is cancelled.
    pub hum: Option<HumReport>,
    /// The state of the bleed canceller.
    pub bleed: BleedStatus,
    /// The number of clicks repaired since the previous frame, in all channels.
    pub click_count: u32,
    /// The maximum of the channels' speech likelihood ratios, in the unit of Threshold.
    pub likelihood_db: f32,
    pub(crate) channels: &'a [ChannelStats<'a>],
    /// Summed over bins and channels.
    pub(crate) removed_bleed_power: f32,
    pub(crate) noise_bias_db: f32,
    pub(crate) is_bypassed: bool,
    pub(crate) framing: Framing,
    pub(crate) simd_level: Level,
}

/// One channel's part of [`FrameStats`]. The slices are per bin, padded to whole vectors.
#[derive(Clone, Copy, Default)]
pub struct ChannelStats<'a> {
    pub power: &'a [f32],
    pub noise_power: &'a [f32],
    /// One minus the amplitude gain.
    pub removal: &'a [f32],
    pub gate_attenuation_db: f32,
    /// The mean square of the hum that is missing from `power`.
    pub subtracted_hum_power: f32,
    /// The mean square of the hum that bypasses the suppressor.
    pub bypassed_hum_power: f32,
}
