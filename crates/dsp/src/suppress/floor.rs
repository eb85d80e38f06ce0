//! The gain floor: the maximum attenuation of each bin, from Reduction and the four band controls.

use std::array;

use crate::math::vector::{AlignedBuffer, DB_PER_POWER_DOUBLING};
use crate::settings::Settings;
use crate::spectrum::framing::Framing;

/// The centre frequencies of Low, Low Mid, High Mid and High.
pub const BAND_HZ: [f32; 4] = [100.0, 500.0, 2_500.0, 10_000.0];

/// The parameters that define the floor.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct FloorSettings {
    reduction_db: f32,
    band_percents: [f32; 4],
}

impl FloorSettings {
    pub fn new(settings: &Settings) -> Self {
        Self {
            reduction_db: settings.reduction,
            band_percents: [
                settings.low,
                settings.low_mid,
                settings.high_mid,
                settings.high,
            ],
        }
    }

    #[inline(always)]
    fn interpolate_band_scale(self, crossover_weights: [f32; 3]) -> f32 {
        let [low, low_mid, high_mid, high] = self.band_percents;
        let percent = low
            + crossover_weights[0] * (low_mid - low)
            + crossover_weights[1] * (high_mid - low_mid)
            + crossover_weights[2] * (high - high_mid);
        percent.max(0.0) * 0.01
    }
}

/// The factor on Reduction at a frequency.
pub fn band_scale(settings: &Settings, hz: f32) -> f32 {
    let crossover_weights = array::from_fn(|band| compute_crossover_weight(band, hz));
    FloorSettings::new(settings).interpolate_band_scale(crossover_weights)
}

/// The weight of band `band + 1` against `band` at `hz`: a smoothstep on a log-frequency axis.
fn compute_crossover_weight(band: usize, hz: f32) -> f32 {
    let (lower_hz, upper_hz) = (BAND_HZ[band], BAND_HZ[band + 1]);
    let position = (hz.clamp(lower_hz, upper_hz) / lower_hz).ln() / (upper_hz / lower_hz).ln();
    position * position * (3.0 - 2.0 * position)
}

pub struct Floor {
    crossover_weights: [AlignedBuffer; 3],
    settings: FloorSettings,
    /// The minimum gain of each bin, as log₂ of a power ratio.
    log_gain: AlignedBuffer,
}

impl Floor {
    pub fn new(framing: &Framing) -> Self {
        let log_gain = framing.allocate_bin_buffer();
        let tabulate_weights = |band| {
            AlignedBuffer::from_fn(log_gain.len(), |bin| {
                compute_crossover_weight(band, bin as f32 * framing.bin_hz())
            })
        };
        Self {
            crossover_weights: array::from_fn(tabulate_weights),
            settings: FloorSettings::default(),
            log_gain,
        }
    }

    pub fn log_gain(&self) -> &AlignedBuffer {
        &self.log_gain
    }

    /// Recomputes the floor if `settings` changed.
    #[inline(always)]
    pub fn update(&mut self, settings: FloorSettings) {
        if settings != self.settings {
            self.settings = settings;
            let log_gain_at_unit_scale = -settings.reduction_db / DB_PER_POWER_DOUBLING;
            let [first, second, third] = &self.crossover_weights;
            let weights = first.iter().zip(&**second).zip(&**third);
            for (log_gain, ((&first, &second), &third)) in self.log_gain.iter_mut().zip(weights) {
                *log_gain = log_gain_at_unit_scale
                    * settings.interpolate_band_scale([first, second, third]);
            }
        }
    }
}
