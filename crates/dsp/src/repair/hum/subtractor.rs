//! Subtracts the predicted hum, with gains that ramp, and reverts a subtraction that proves wrong.

/// The duration of a ramp from 0 to 1 after a change of the settings or of the lock. Shorter can
/// click.
const RAMP_SECONDS: f32 = 0.02;
/// The duration of the ramp to 0 on a mismatch. Longer adds more hum at an edit.
const MISMATCH_RAMP_SECONDS: f32 = 0.001;
/// The longest subtraction that can be reverted: the STFT window, by which Studio delays its output.
const MAX_REVERT_SECONDS: f32 = 0.032;

/// Fractions of the hum's amplitude. The canceller's own gain is `1 − subtracted + bypassed`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct HumGains {
    /// Subtracted from the suppressor's input.
    pub subtracted: f32,
    /// Added to the suppressor's output.
    pub bypassed: f32,
}

impl HumGains {
    /// Splits the hum so that its amplitude gain is `hum_gain` where the suppressor's gain is 1,
    /// and the minimum of `hum_gain` and `floor_gain`, not their product, where the suppressor's
    /// gain is `floor_gain`.
    pub fn new(hum_gain: f32, floor_gain: f32) -> Self {
        let suppressed = match hum_gain > floor_gain {
            true => (hum_gain - floor_gain) / (1.0 - floor_gain),
            false => 0.0,
        };
        Self {
            subtracted: 1.0 - suppressed,
            bypassed: hum_gain - suppressed,
        }
    }
}

/// The ring buffer of the signal that is added to the suppressor's output.
pub struct BypassRing<'a> {
    pub samples: &'a mut [f32],
    /// The index of the current input sample.
    pub index: usize,
    /// The number of samples before `index` that have not been output yet.
    pub lookahead: usize,
}

pub struct Subtractor {
    sample_seconds: f32,
    gains: HumGains,
    /// A ring buffer of the net subtracted hum. `history_count` samples before `history_index` are
    /// valid.
    history: Box<[f32]>,
    history_index: usize,
    history_count: usize,
}

impl Subtractor {
    pub fn new(sample_rate: f32) -> Self {
        Self {
            sample_seconds: sample_rate.recip(),
            gains: HumGains::default(),
            history: vec![0.0; (MAX_REVERT_SECONDS * sample_rate) as usize].into(),
            history_index: 0,
            history_count: 0,
        }
    }

    pub fn reset(&mut self) {
        (self.gains, self.history_count) = (HumGains::default(), 0);
    }

    pub fn gains(&self) -> HumGains {
        self.gains
    }

    /// Ramps the gains to `target`, or within `MISMATCH_RAMP_SECONDS` to 0 if `target` is None.
    #[inline(always)]
    pub fn process(
        &mut self,
        target: Option<HumGains>,
        hum: &[f32],
        samples: &mut [f32],
        bypassed: &mut [f32],
    ) {
        let step = self.sample_seconds / target.map_or(MISMATCH_RAMP_SECONDS, |_| RAMP_SECONDS);
        let (target, gains) = (target.unwrap_or_default(), &mut self.gains);
        if *gains == target && target == HumGains::default() {
            self.history_count = 0;
            return;
        }
        self.history_count = (self.history_count + hum.len()).min(self.history.len());
        for ((sample, bypassed), hum) in samples.iter_mut().zip(bypassed).zip(hum) {
            if *gains != target {
                let ramp = |gain: f32, target: f32| target.clamp(gain - step, gain + step);
                gains.subtracted = ramp(gains.subtracted, target.subtracted);
                gains.bypassed = ramp(gains.bypassed, target.bypassed);
            }
            *sample -= gains.subtracted * hum;
            *bypassed += gains.bypassed * hum;
            self.history[self.history_index] = (gains.subtracted - gains.bypassed) * hum;
            self.history_index += 1;
            if self.history_index == self.history.len() {
                self.history_index = 0;
            }
        }
    }

    /// Stops the subtraction, and adds the last `sample_count` subtracted samples back to `bypass`,
    /// as far as its lookahead allows. Without lookahead it does nothing.
    pub fn revert(&mut self, sample_count: usize, bypass: &mut BypassRing) {
        let sample_count = sample_count.min(bypass.lookahead).min(self.history_count);
        if sample_count == 0 {
            return;
        }
        let step = self.sample_seconds / MISMATCH_RAMP_SECONDS;
        let (ring_length, history_length) = (bypass.samples.len(), self.history.len());
        for age in 1..=sample_count {
            let gain = (step * (sample_count + 1 - age) as f32).min(1.0);
            bypass.samples[(bypass.index + ring_length - age) % ring_length] +=
                gain * self.history[(self.history_index + history_length - age) % history_length];
        }
        self.reset();
    }
}
