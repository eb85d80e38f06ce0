//! One channel's time-domain stages, which precede the STFT, and the ring buffers around them.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::math::vector::{AlignedBuffer, db_to_power};
use crate::repair::{BypassRing, Declicker, HumCanceller, HumGains, OffsetRemover};
use crate::settings::Settings;
use crate::spectrum::ring::{Cursor, sanitise_sample};
use crate::timing::Timing;

/// The parameters of the time-domain stages. They are constant within a hop.
#[derive(Clone, Copy, Default)]
pub struct RepairSettings {
    /// Clicks from 0 to 1, or None while the declicker is out of the signal path.
    click_sensitivity: Option<f32>,
    hum: HumGains,
    /// The samples from these stages to the output.
    output_delay: usize,
    /// The amplitude gain of a DC offset.
    offset_gain: f32,
}

impl RepairSettings {
    pub fn new(settings: &Settings, timing: Timing) -> Self {
        let to_gain = |percent: f32| db_to_power(-settings.reduction * percent / 200.0);
        let band_percents = [
            settings.low,
            settings.low_mid,
            settings.high_mid,
            settings.high,
        ];
        let floor_gain = to_gain(band_percents.into_iter().fold(0.0, f32::max));
        Self {
            click_sensitivity: (timing.declicker_latency > 0).then_some(settings.clicks / 100.0),
            hum: HumGains::new(to_gain(settings.hum), floor_gain),
            output_delay: timing.suppressor_latency,
            offset_gain: to_gain(settings.low),
        }
    }

    /// The same declicker, with the DC offset removed entirely.
    pub fn with_full_offset_removal(self) -> Self {
        Self {
            click_sensitivity: self.click_sensitivity,
            ..Self::default()
        }
    }
}

pub struct Preprocessor {
    dry: AlignedBuffer,
    repaired: AlignedBuffer,
    bypassed: AlignedBuffer,
    declicker: Declicker,
    /// The declicker's wrapping total at the last call of [`Self::take_click_count`].
    reported_click_count: u32,
    offset_remover: OffsetRemover,
    /// None in the profile learner, which keeps the hum.
    hum_canceller: Option<HumCanceller>,
}

impl Preprocessor {
    pub fn new(sample_rate: f32, cursor: &Cursor) -> Self {
        Self {
            dry: cursor.allocate_ring(),
            repaired: cursor.allocate_ring(),
            bypassed: cursor.allocate_ring(),
            declicker: Declicker::new(sample_rate),
            reported_click_count: 0,
            offset_remover: OffsetRemover::default(),
            hum_canceller: None,
        }
    }

    pub fn with_hum_canceller(self, sample_rate: f32) -> Self {
        Self {
            hum_canceller: Some(HumCanceller::new(sample_rate)),
            ..self
        }
    }

    pub fn reset(&mut self) {
        for ring in [&mut self.dry, &mut self.repaired, &mut self.bypassed] {
            ring.fill(0.0);
        }
        self.reset_declicker();
        self.offset_remover = OffsetRemover::default();
        self.hum_canceller.iter_mut().for_each(HumCanceller::reset);
    }

    pub fn reset_declicker(&mut self) {
        self.declicker.reset();
        self.reported_click_count = 0;
    }

    /// Writes `samples`, which lie within one hop, to the rings at `cursor`. `hop_fractions` is each
    /// sample's position in the hop, from 0 to 1.
    #[simd]
    pub fn write_samples<S: Simd>(
        &mut self,
        simd: S,
        settings: &RepairSettings,
        (cursor, hop_fractions): (&Cursor, &[f32]),
        samples: &[f32],
    ) {
        if cursor.hop_offset() == 0 {
            self.offset_remover
                .update(&self.dry[cursor.past_hop_range(1)], settings.offset_gain);
        }
        let range = cursor.write_range(samples.len());
        let dry = &mut self.dry[range.clone()];
        let repaired = &mut self.repaired[range.clone()];
        let bypassed = &mut self.bypassed[range.clone()];
        for ((dry, repaired), &sample) in dry.iter_mut().zip(&mut *repaired).zip(samples) {
            *dry = sanitise_sample(sample);
            *repaired = *dry;
        }
        if let Some(sensitivity) = settings.click_sensitivity {
            self.declicker.process(simd, repaired, sensitivity);
        }
        self.offset_remover
            .process(hop_fractions, repaired, bypassed);
        let bypass = BypassRing {
            samples: &mut self.bypassed,
            index: range.start,
            lookahead: settings.output_delay,
        };
        if let Some(canceller) = &mut self.hum_canceller {
            canceller.process(simd, settings.hum, repaired, bypass);
        }
    }

    /// The ring of sanitised input samples.
    pub fn dry(&self) -> &[f32] {
        &self.dry
    }

    /// The ring of the input without clicks, DC offset and hum, delayed by the declicker's latency.
    pub fn repaired(&self) -> &[f32] {
        &self.repaired
    }

    /// The ring of the residual offset and hum that bypass the suppressor, so that neither is
    /// attenuated twice. It is aligned with [`Self::repaired`].
    pub fn bypassed(&self) -> &[f32] {
        &self.bypassed
    }

    pub fn hum_canceller(&self) -> Option<&HumCanceller> {
        self.hum_canceller.as_ref()
    }

    /// Returns the number of clicks repaired since the previous call.
    pub fn take_click_count(&mut self) -> u32 {
        let total = self.declicker.repair_count();
        total.wrapping_sub(std::mem::replace(&mut self.reported_click_count, total))
    }
}
