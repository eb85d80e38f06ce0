//! The VAD's state machine: four states, with minimum durations for speech and silence.

use crate::settings::Settings;
use crate::spectrum::framing::Framing;

/// The state of the voice activity detector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VadState {
    /// Confirmed silence.
    #[default]
    Silence,
    /// Above the threshold, but not yet for Min Speech.
    SpeechPending,
    /// Confirmed speech.
    Speech,
    /// Below the threshold, but not yet for Min Silence.
    SilencePending,
}

impl VadState {
    /// Whether the last confirmed decision was speech.
    pub fn is_speech(self) -> bool {
        matches!(self, Self::Speech | Self::SilencePending)
    }
}

/// A confirmed start or end of speech.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpeechChange {
    /// True at the start of speech, and false at its end.
    pub is_speech: bool,
    /// The input time at which the transition became pending.
    pub seconds: f64,
}

/// The state machine's threshold, and its durations.
#[derive(Clone, Copy)]
pub struct VadSettings {
    pub threshold_db: f32,
    pub min_speech_samples: usize,
    pub min_silence_samples: usize,
    pub hop_samples: usize,
    pub hop_seconds: f32,
}

impl VadSettings {
    pub fn new(framing: &Framing, settings: &Settings) -> Self {
        Self {
            threshold_db: settings.threshold,
            min_speech_samples: framing.ms_to_samples(settings.min_speech),
            min_silence_samples: framing.ms_to_samples(settings.min_silence),
            hop_samples: framing.hop_samples,
            hop_seconds: framing.hop_seconds(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Vad {
    state: VadState,
    pending_samples: usize,
}

impl Vad {
    pub fn state(&self) -> VadState {
        self.state
    }

    /// The samples since the latest transition became pending.
    pub fn pending_samples(&self) -> usize {
        self.pending_samples
    }

    /// Advances by one frame. Returns whether it confirmed a transition.
    pub fn update(&mut self, likelihood_db: f32, settings: &VadSettings) -> bool {
        use VadState::*;
        let was_speech = self.state.is_speech();
        self.pending_samples = match self.state {
            SpeechPending | SilencePending => self.pending_samples + settings.hop_samples,
            Silence | Speech => 0,
        };
        self.state = match (was_speech, likelihood_db > settings.threshold_db) {
            (false, true) if self.pending_samples < settings.min_speech_samples => SpeechPending,
            (true, false) if self.pending_samples < settings.min_silence_samples => SilencePending,
            (_, true) => Speech,
            (_, false) => Silence,
        };
        self.state.is_speech() != was_speech
    }
}

#[cfg(test)]
mod tests {
    use super::VadState::*;
    use super::*;

    /// Three hops of Min Speech and five of Min Silence.
    const SETTINGS: VadSettings = VadSettings {
        threshold_db: 0.0,
        min_speech_samples: 30,
        min_silence_samples: 50,
        hop_samples: 10,
        hop_seconds: 0.008,
    };

    /// Each frame's state as a letter, for frames that are above (`#`) or below (`.`) the threshold.
    fn trace_states(frames: &str, settings: VadSettings) -> String {
        let mut vad = Vad::default();
        let advance_frame = |frame| {
            vad.update(if frame == '#' { 1.0 } else { 0.0 }, &settings);
            match vad.state {
                Silence => '_',
                SpeechPending => 'p',
                Speech => 'S',
                SilencePending => 'q',
            }
        };
        frames.chars().map(advance_frame).collect()
    }

    #[test]
    fn speech_is_confirmed_after_min_speech() {
        assert_eq!(trace_states("..######", SETTINGS), "__pppSSS");
    }

    #[test]
    fn a_burst_shorter_than_min_speech_restarts_the_timer() {
        assert_eq!(trace_states("###.###.", SETTINGS), "ppp_ppp_");
    }

    #[test]
    fn silence_is_confirmed_after_min_silence() {
        assert_eq!(trace_states("####.......", SETTINGS), "pppSqqqqq__");
    }

    #[test]
    fn a_pause_shorter_than_min_silence_restarts_the_timer() {
        assert_eq!(
            trace_states("####.....#.....#", SETTINGS),
            "pppSqqqqqSqqqqqS"
        );
    }

    #[test]
    fn zero_durations_skip_the_pending_states() {
        assert_eq!(
            trace_states(
                ".#.#",
                VadSettings {
                    min_speech_samples: 0,
                    min_silence_samples: 0,
                    ..SETTINGS
                }
            ),
            "_S_S"
        );
    }
}
