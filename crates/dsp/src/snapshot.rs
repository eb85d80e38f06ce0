//! The audio thread's part of a [`FrameReport`]: the mean spectra over the channels, in one pass.

use fearless_simd::{dispatch, prelude::*, u32x16};
use fearless_simd_macros::simd;

use crate::bleed::BleedStatus;
use crate::frame_stats::{ChannelStats, FrameStats};
use crate::math::vector::{LANES, Vector, db_to_power, load_unaligned, splat};
use crate::repair::HumReport;
use crate::report::{FrameReport, compute_band_levels_db, power_to_dbfs};
use crate::spectrum::framing::{Framing, MAX_CHANNELS};
use crate::spectrum::stft::NOISE_BANDWIDTH_BINS;
use crate::speech::vad::VadState;

/// Bins are at least 31.25 Hz apart, so this many vectors cover a report's last band.
const VECTOR_COUNT: usize = 41;
/// -80 dB, the lowest amplitude gain that is displayed.
const MIN_GAIN: f32 = 1e-4;
const UPPER_HALF_MASK: u32 = 0xffff_0000;

/// Two power spectra as bfloat16, which is accurate to 0.02 dB. Transferring a snapshot to another
/// thread costs more than computing it, so its size matters.
#[derive(Clone, Copy)]
struct PackedSpectra([[u32; LANES]; VECTOR_COUNT]);

impl PackedSpectra {
    #[inline(always)]
    fn store<S: Simd>(&mut self, vector: usize, first: Vector<S>, second: Vector<S>) {
        let (first, second): (u32x16<S>, u32x16<S>) = (first.to_bits(), second.to_bits());
        let packed = ((first + 0x8000) & UPPER_HALF_MASK) | ((second + 0x8000) >> 16);
        if let Some(words) = self.0.get_mut(vector) {
            packed.store_array(words);
        }
    }

    fn unpack(&self) -> [[f32; VECTOR_COUNT * LANES]; 2] {
        let words = self.0.as_flattened();
        [0, 16].map(|shift| {
            std::array::from_fn(|bin| f32::from_bits((words[bin] << shift) & UPPER_HALF_MASK))
        })
    }
}

/// A compact, owned copy of [`FrameStats`], to send from the audio thread to another.
#[derive(Clone, Copy)]
pub struct Snapshot {
    input_and_noise: PackedSpectra,
    output_and_removed: PackedSpectra,
    framing: Framing,
    input_power: f32,
    output_power: f32,
    likelihood_db: f32,
    gate_attenuation_db: f32,
    vad: VadState,
    hum: Option<HumReport>,
    bleed: BleedStatus,
    click_count: u32,
}

impl FrameStats<'_> {
    /// Cheap enough for the audio thread, which can leave [`Snapshot::to_report`] to another.
    pub fn to_snapshot(&self) -> Snapshot {
        dispatch!(self.simd_level, simd => Snapshot::new(simd, self))
    }

    /// Converts the spectra to band levels in decibels.
    pub fn to_report(&self) -> FrameReport {
        self.to_snapshot().to_report()
    }
}

impl Snapshot {
    #[simd]
    fn new<S: Simd>(simd: S, stats: &FrameStats) -> Self {
        let channel_weight = 1.0 / stats.channels.len() as f32;
        let noise_weight = channel_weight * db_to_power(stats.noise_bias_db);
        let wet_weight = f32::from(!stats.is_bypassed);
        let (mut gate_gains, mut gate_attenuation_db) = ([0.0; MAX_CHANNELS], f32::MAX);
        for (gate_gain, channel) in gate_gains.iter_mut().zip(stats.channels) {
            let attenuation_db = channel.gate_attenuation_db * wet_weight;
            *gate_gain = db_to_power(-attenuation_db);
            gate_attenuation_db = gate_attenuation_db.min(attenuation_db);
        }
        // Twice the mean square, because a full-scale sine has a power of 1 here.
        let average_hum_power = |get_power: fn(&ChannelStats) -> f32| -> f32 {
            2.0 * channel_weight * stats.channels.iter().map(get_power).sum::<f32>()
        };
        let cancelled_power = average_hum_power(|channel| channel.subtracted_hum_power)
            + stats.removed_bleed_power / NOISE_BANDWIDTH_BINS * channel_weight;
        let bypassed_power = average_hum_power(|channel| channel.bypassed_hum_power);

        let [mut input_and_noise, mut output_and_removed] =
            [PackedSpectra([[0; LANES]; VECTOR_COUNT]); 2];
        let [mut input_sum, mut output_sum] = [splat(simd, 0.0); 2];
        for vector in 0..stats.framing.bin_count().div_ceil(LANES) {
            let [mut input, mut noise, mut output, mut removed] = [splat(simd, 0.0); 4];
            for (channel, &gate_gain) in stats.channels.iter().zip(&gate_gains) {
                let power = load_unaligned(simd, channel.power, vector * LANES) * channel_weight;
                let removal = load_unaligned(simd, channel.removal, vector * LANES) * wet_weight;
                let (gain, removal) = ((-removal + 1.0).max(MIN_GAIN), removal.max(MIN_GAIN));
                let output_power = power * gain * gain;
                input += power;
                noise += load_unaligned(simd, channel.noise_power, vector * LANES) * noise_weight;
                output += output_power;
                removed += power * removal * removal;
                output_sum += output_power * gate_gain;
            }
            input_sum += input;
            input_and_noise.store(vector, input, noise);
            output_and_removed.store(vector, output, removed);
        }
        Self {
            input_and_noise,
            output_and_removed,
            framing: stats.framing,
            input_power: input_sum.reduce_sum() / NOISE_BANDWIDTH_BINS + cancelled_power,
            // With Bypass on, the output contains the hum and the bleed.
            output_power: output_sum.reduce_sum() / NOISE_BANDWIDTH_BINS
                + cancelled_power * (1.0 - wet_weight)
                + bypassed_power * wet_weight,
            likelihood_db: stats.likelihood_db,
            gate_attenuation_db,
            vad: stats.vad,
            hum: stats.hum,
            bleed: stats.bleed,
            click_count: stats.click_count,
        }
    }

    /// Equals [`FrameReport::input_level_db`].
    pub fn input_level_db(&self) -> f32 {
        power_to_dbfs(self.input_power)
    }

    /// Converts the spectra to band levels in decibels.
    pub fn to_report(&self) -> FrameReport {
        let bin_count = self.framing.bin_count().min(VECTOR_COUNT * LANES);
        let [[input_db, noise_db], [output_db, removed_db]] =
            [&self.input_and_noise, &self.output_and_removed].map(|spectra| {
                spectra
                    .unpack()
                    .map(|power| compute_band_levels_db(self.framing.bin_hz(), &power[..bin_count]))
            });
        FrameReport {
            input_db,
            noise_db,
            output_db,
            removed_db,
            input_level_db: self.input_level_db(),
            output_level_db: power_to_dbfs(self.output_power),
            likelihood_db: self.likelihood_db,
            gate_attenuation_db: self.gate_attenuation_db,
            seconds_per_frame: self.framing.hop_seconds(),
            vad: self.vad,
            hum: self.hum,
            bleed: self.bleed,
            click_count: self.click_count,
        }
    }
}
