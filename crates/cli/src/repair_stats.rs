//! Accumulates the engine's hum, click and bleed statistics over a recording.

use quell_dsp::{BleedStatus, FrameStats};

/// The fields of [`quell_dsp::HumReport`], averaged over a recording.
pub struct MeanHum {
    pub fundamental_hz: f32,
    pub harmonic_count: u32,
    pub removed_db: f32,
}

#[derive(Default)]
pub struct RepairStats {
    pub click_count: u64,
    /// The last `Cancelling` status; otherwise `NotFound` in preference to `NoReference`. `None` if
    /// Bleed is off.
    pub bleed: Option<BleedStatus>,
    /// Sums over the frames with hum. Frequency and harmonic count are weighted by hum power, so
    /// that frames during acquisition or loss of lock contribute little.
    hum_frame_count: f64,
    power_sum: f64,
    weighted_hz_sum: f64,
    weighted_harmonics_sum: f64,
}

impl RepairStats {
    pub fn add_frame(&mut self, frame: &FrameStats) {
        self.click_count += u64::from(frame.click_count);
        match (self.bleed, frame.bleed) {
            (_, BleedStatus::Off) => {}
            (None | Some(BleedStatus::NoReference), status)
            | (_, status @ BleedStatus::Cancelling { .. }) => self.bleed = Some(status),
            _ => {}
        }
        if let Some(hum) = frame.hum {
            let power = 10f64.powf(f64::from(hum.removed_db) / 10.0);
            self.hum_frame_count += 1.0;
            self.power_sum += power;
            self.weighted_hz_sum += power * f64::from(hum.fundamental_hz);
            self.weighted_harmonics_sum += power * f64::from(hum.harmonic_count);
        }
    }

    /// The mean over the frames with hum, or `None` if there were none.
    pub fn mean_hum(&self) -> Option<MeanHum> {
        (self.power_sum > 0.0).then(|| MeanHum {
            fundamental_hz: (self.weighted_hz_sum / self.power_sum) as f32,
            harmonic_count: (self.weighted_harmonics_sum / self.power_sum).round() as u32,
            removed_db: (10.0 * (self.power_sum / self.hum_frame_count).log10()) as f32,
        })
    }
}
