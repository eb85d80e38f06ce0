//! One channel's noise PSD: the adaptive tracker's, or a profile's.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::network::NoiseNetwork;
use super::tracker::NoiseTracker;
use crate::math::vector::AlignedBuffer;
use crate::settings::{Mode, NoiseSource};
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::Framing;
use crate::spectrum::leakage::Leakage;
use crate::spectrum::stft::{POWER_FLOOR, power_per_density};

pub struct NoiseEstimator {
    tracker: NoiseTracker,
    /// The profile as the bin power under each mode's window. The tracker supplies the bins in
    /// which Studio's is 0.
    profile_powers: [AlignedBuffer; Mode::ALL.len()],
    has_profile: bool,
    /// Whether the profile covers all `bin_count` bins.
    is_profile_complete: bool,
    bin_count: usize,
    is_tracker_suspended: bool,
    power_per_density: f32,
    /// The noise power while `uses_profile` is true.
    merged_power: AlignedBuffer,
    uses_profile: bool,
}

impl NoiseEstimator {
    pub fn new(framing: &Framing) -> Self {
        Self {
            tracker: NoiseTracker::new(framing),
            profile_powers: Mode::ALL.map(|_| framing.allocate_bin_buffer()),
            has_profile: false,
            is_profile_complete: false,
            bin_count: framing.bin_count(),
            is_tracker_suspended: false,
            power_per_density: power_per_density(framing),
            merged_power: framing.allocate_bin_buffer(),
            uses_profile: false,
        }
    }

    /// Resets the tracker, and initialises it with the profile if there is one.
    pub fn reset(&mut self, mode: Mode) {
        self.is_tracker_suspended = false;
        self.tracker.reset();
        if self.has_profile {
            self.tracker
                .initialise_noise(&self.profile_powers[mode as usize]);
        }
    }

    /// Replaces the profile. `write_density` receives zeros, and writes the power per hertz.
    pub fn set_profile(&mut self, leakage: &Leakage, write_density: impl FnOnce(&mut [f32])) {
        let [studio_power, live_power] = &mut self.profile_powers;
        studio_power.fill(0.0);
        write_density(studio_power);
        for power in studio_power.iter_mut() {
            *power *= self.power_per_density;
        }
        self.has_profile = studio_power.iter().any(|&power| power > 0.0);
        self.is_profile_complete = studio_power[..self.bin_count]
            .iter()
            .all(|&power| power > 0.0);
        leakage.apply_live_window_leakage(studio_power, live_power);
    }

    /// `mode` selects the window with which `frame` was analysed.
    #[simd]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        network: &mut NoiseNetwork,
        source: NoiseSource,
        mode: Mode,
        frame: &AnalysisFrame,
    ) {
        self.uses_profile = source == NoiseSource::Profile && self.has_profile;
        let was_suspended = self.is_tracker_suspended;
        self.is_tracker_suspended = self.uses_profile && self.is_profile_complete;
        if was_suspended && !self.is_tracker_suspended {
            // The tracker resumes from the last noise power in use, so the gains are continuous.
            self.tracker.reset();
            self.tracker.initialise_noise(&self.merged_power);
        }
        if !self.is_tracker_suspended && frame.has_no_silent_hops() {
            self.tracker.update(simd, network, &frame.power);
        }
        if self.uses_profile {
            let studio_power = &self.profile_powers[Mode::Studio as usize];
            for vector in studio_power.vectors() {
                let is_covered = studio_power.load(simd, vector).simd_gt(0.0);
                let profile = self.profile_powers[mode as usize].load(simd, vector) + POWER_FLOOR;
                let tracked = self.tracker.noise.load(simd, vector);
                self.merged_power
                    .store(vector, is_covered.select(profile, tracked));
            }
        }
    }

    /// The noise power ν of each bin. It may be longer than the spectrum.
    pub fn power(&self) -> &AlignedBuffer {
        if self.uses_profile {
            &self.merged_power
        } else {
            &self.tracker.noise
        }
    }

    pub fn has_profile(&self) -> bool {
        self.has_profile
    }

    /// Whether [`Self::power`] came from the profile in the latest frame.
    pub fn uses_profile(&self) -> bool {
        self.uses_profile
    }

    /// Whether the tracker has had too few frames to estimate the noise.
    pub fn is_warming_up(&self) -> bool {
        !self.uses_profile && self.tracker.is_warming_up()
    }
}
