//! The gate's envelope for the next output hop, which Lookahead delays relative to the VAD.

use crate::speech::vad::{Vad, VadSettings, VadState};

/// The release after speech. Shorter passes less noise, and makes the gating more audible.
const RELEASE_SECONDS: f32 = 0.08;
/// The release after a signal that was not confirmed as speech. Shorter can click.
const UNCONFIRMED_RELEASE_SECONDS: f32 = 0.016;

pub struct Gate {
    vad: Vad,
    /// From 0 (closed) to 1 (open). The attack takes one hop, which the STFT's latency covers.
    envelope: f32,
    /// The samples of speech that are still in the lookahead delay.
    hold_samples: usize,
    release_seconds: f32,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            vad: Vad::default(),
            envelope: 1.0,
            hold_samples: 0,
            release_seconds: UNCONFIRMED_RELEASE_SECONDS,
        }
    }
}

impl Gate {
    pub fn attenuation_db(&self, range_db: f32) -> f32 {
        range_db * (1.0 - self.envelope)
    }

    pub fn update(&mut self, likelihood_db: f32, settings: &VadSettings, lookahead_samples: usize) {
        self.vad.update(likelihood_db, settings);
        self.hold_samples = if self.vad.state().is_speech() {
            self.release_seconds = RELEASE_SECONDS;
            lookahead_samples + 1
        } else {
            self.hold_samples.saturating_sub(settings.hop_samples)
        };
        // Pending speech that reaches the output before the VAD has decided is passed.
        let is_output_unconfirmed = self.vad.state() == VadState::SpeechPending
            && lookahead_samples < settings.min_speech_samples
            && self.vad.pending_samples() + settings.hop_samples > lookahead_samples;
        if is_output_unconfirmed {
            // The next output hop is at the edge of the window, where the VAD cannot detect a signal.
            self.hold_samples = self.hold_samples.max(settings.hop_samples + 1);
        }
        if self.hold_samples > 0 {
            self.envelope = 1.0;
        } else if self.envelope > 0.0 {
            self.envelope = (self.envelope - settings.hop_seconds / self.release_seconds).max(0.0);
        } else {
            self.release_seconds = UNCONFIRMED_RELEASE_SECONDS;
        }
    }
}
