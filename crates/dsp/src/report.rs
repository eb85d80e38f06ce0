//! One frame for display: levels in decibels, in bands on a logarithmic frequency axis.

use crate::bleed::BleedStatus;
use crate::math::vector::power_to_db;
use crate::noise::Profile;
use crate::repair::HumReport;
use crate::spectrum::framing::Framing;
use crate::spectrum::stft::power_per_density;
use crate::speech::vad::VadState;

/// The band count of the spectra in a [`FrameReport`].
pub const REPORT_BAND_COUNT: usize = 256;

/// -160 dBFS, the level reported for digital silence.
const MIN_POWER: f32 = 1e-16;

/// The centre frequency of a report's band. The bands are logarithmically spaced from 20 Hz to 20 kHz.
pub fn compute_band_centre_hz(band: usize) -> f32 {
    20.0 * 1000f32.powf(band as f32 / (REPORT_BAND_COUNT - 1) as f32)
}

/// One frame's spectra in dBFS, averaged over the channels, and the detectors' states.
/// The spectra are measured after Clicks, Hum and Bleed, and before Gate, Mix and Listen.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FrameReport {
    /// The input spectrum.
    pub input_db: [f32; REPORT_BAND_COUNT],
    /// The noise estimate.
    pub noise_db: [f32; REPORT_BAND_COUNT],
    /// The spectrum after suppression.
    pub output_db: [f32; REPORT_BAND_COUNT],
    /// The spectrum that suppression removes.
    pub removed_db: [f32; REPORT_BAND_COUNT],
    /// The input level, including the hum and the bleed that were cancelled.
    pub input_level_db: f32,
    /// The output level, after the gate.
    pub output_level_db: f32,
    /// The speech likelihood ratio, in the unit of Threshold.
    pub likelihood_db: f32,
    /// The gate's attenuation, 0 when it is open.
    pub gate_attenuation_db: f32,
    /// The time between two reports.
    pub seconds_per_frame: f32,
    /// The state of the voice activity detector.
    pub vad: VadState,
    /// The hum being removed, if any.
    pub hum: Option<HumReport>,
    /// The state of the bleed canceller.
    pub bleed: BleedStatus,
    /// The number of clicks repaired since the previous frame.
    pub click_count: u32,
}

/// A spectrum's power in each band, in dBFS: the mean of the bins that the band covers, or the
/// nearest bin if the band is narrower than one.
pub fn compute_band_levels_db(bin_hz: f32, power: &[f32]) -> [f32; REPORT_BAND_COUNT] {
    let band_ratio = compute_band_centre_hz(1) / compute_band_centre_hz(0);
    let mut edge_bin = compute_band_centre_hz(0) / band_ratio.sqrt() / bin_hz;
    std::array::from_fn(|_| {
        let start = edge_bin.round() as usize;
        edge_bin *= band_ratio;
        let end = (edge_bin.round() as usize).max(start + 1).min(power.len());
        let bins = &power[start.min(end)..end];
        power_to_dbfs(bins.iter().sum::<f32>() / bins.len().max(1) as f32)
    })
}

pub fn power_to_dbfs(power: f32) -> f32 {
    power_to_db(power.max(MIN_POWER))
}

/// The band levels of `profile`, on the scale of [`FrameReport::noise_db`].
pub fn compute_profile_levels_db(profile: &Profile) -> [f32; REPORT_BAND_COUNT] {
    let framing = Framing::new(48_000.0).expect("48 kHz is within SAMPLE_RATES");
    let mut power = vec![0.0; framing.bin_count()];
    if profile.channel_count() > 0 {
        profile.resample(0, 1, framing.bin_hz(), &mut power);
    }
    let scale = power_per_density(&framing);
    power.iter_mut().for_each(|power| *power *= scale);
    compute_band_levels_db(framing.bin_hz(), &power)
}
