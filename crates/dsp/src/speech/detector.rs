//! The VAD over all channels, and each channel's gate.

use super::gate::Gate;
use super::likelihood::MIN_LIKELIHOOD_DB;
use super::vad::{Vad, VadSettings};

pub struct SpeechDetector {
    gates: Box<[Gate]>,
    vad: Vad,
    likelihood_db: f32,
    has_changed: bool,
}

impl SpeechDetector {
    pub fn new(channel_count: usize) -> Self {
        Self {
            gates: (0..channel_count).map(|_| Gate::default()).collect(),
            vad: Vad::default(),
            likelihood_db: MIN_LIKELIHOOD_DB,
            has_changed: false,
        }
    }

    pub fn reset(&mut self) {
        self.gates.fill_with(Gate::default);
        self.vad = Vad::default();
    }

    /// Advances by one frame, given each channel's likelihood ratio.
    pub fn update(
        &mut self,
        likelihoods_db: impl Iterator<Item = f32>,
        settings: &VadSettings,
        lookahead_samples: usize,
    ) {
        self.likelihood_db = MIN_LIKELIHOOD_DB;
        for (gate, likelihood_db) in self.gates.iter_mut().zip(likelihoods_db) {
            gate.update(likelihood_db, settings, lookahead_samples);
            self.likelihood_db = self.likelihood_db.max(likelihood_db);
        }
        self.has_changed = self.vad.update(self.likelihood_db, settings);
    }

    /// Each gate's current attenuation, which is `range_db` when it is closed.
    pub fn gate_attenuations_db(&self, range_db: f32) -> impl Iterator<Item = f32> {
        let gates = self.gates.iter();
        gates.map(move |gate| gate.attenuation_db(range_db))
    }

    /// The state machine that runs on [`Self::likelihood_db`].
    pub fn vad(&self) -> &Vad {
        &self.vad
    }

    /// The maximum of the channels' likelihood ratios.
    pub fn likelihood_db(&self) -> f32 {
        self.likelihood_db
    }

    /// Whether the latest frame confirmed a start or an end of speech.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }
}
