//! Every parameter, declared once: its id, name, range, default, help and field in [`Settings`].

use super::spec::{Group, Kind, Spec};
use super::value::{PlainValue, define_choice};

define_choice! {
    /// The gain rule: the quantity that is estimated from each noisy bin.
    Rule {
        /// The mean amplitude.
        Stsa = "stsa",
        /// The mean log amplitude.
        Log = "log",
        /// The mean power.
        Power = "power",
        /// The mean cube root of power, which approximates loudness.
        CubeRoot = "cube-root",
        /// The complex value.
        Wiener = "wiener",
        /// The power, by maximum likelihood.
        Subtraction = "subtraction",
    }
}
define_choice! {
    /// The source of the noise estimate.
    NoiseSource { Auto = "auto", Profile = "profile", Voice = "voice" }
}
define_choice! {
    /// The source of the bleed canceller's reference signals.
    BleedSource { Sidechain = "sidechain", Channels = "channels" }
}
define_choice! {
    /// The signal that is routed to the output.
    Listen { Output = "output", Removed = "removed" }
}
define_choice! {
    /// Whether gains are applied to delayed frames, or through a causal filter.
    Mode { Studio = "studio", Live = "live" }
}

/// Other crates cannot name this type. It has the effect of `#[non_exhaustive]` on [`Settings`], but
/// still allows struct update syntax.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NonExhaustive;

macro_rules! define_parameters {
    ($($param:ident in $group:ident, $field:ident: $type:ty $(as $index:ty)? = $default:expr, $id:literal, $name:literal, $kind:expr, $help:literal;)*) => {
        /// Names one field of [`Settings`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Param { $(#[doc = $help] $param),* }

        impl Param {
            /// Every parameter, in the order of the table.
            pub const ALL: [Param; [$($id),*].len()] = [$(Param::$param),*];

            /// Its id, name, range and default.
            pub fn spec(self) -> &'static Spec {
                static SPECS: [Spec; Param::ALL.len()] = [$(
                    Spec { id: $id, name: $name, help: $help, group: Group::$group, default: ($default $(as $index)?) as f32, kind: $kind }
                ),*];
                &SPECS[self as usize]
            }
        }

        /// The value of every parameter, in the unit that users see.
        ///
        /// Later versions add fields, so end a literal with `..Settings::default()`.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Settings {
            $(#[doc = $help] pub $field: $type,)*
            #[doc(hidden)]
            pub _non_exhaustive: NonExhaustive,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* _non_exhaustive: NonExhaustive }
            }
        }

        impl Settings {
            /// The plain value: the number itself, an option's index, or 0 or 1.
            pub fn get(&self, param: Param) -> f32 {
                match param { $(Param::$param => self.$field.to_plain()),* }
            }

            /// Sets a plain value, clamped to its range.
            pub fn set(&mut self, param: Param, plain: f32) {
                let plain = param.sanitise(plain);
                match param { $(Param::$param => self.$field = PlainValue::from_plain(plain)),* }
            }
        }
    };
}

const fn define_number(min: f32, max: f32, unit: &'static str, decimals: usize) -> Kind {
    Kind::Number {
        min,
        max,
        unit,
        decimals,
    }
}

const PERCENT: Kind = define_number(0.0, 100.0, "%", 0);
const SCALE_PERCENT: Kind = define_number(0.0, 200.0, "%", 0);

define_parameters! {
    Reduction in Main, reduction: f32 = 20.0, "reduction", "Reduction", define_number(0.0, 60.0, "dB", 1),
        "How far the noise is turned down.";
    Hum in Main, hum: f32 = 100.0, "hum", "Hum", SCALE_PERCENT,
        "Scales Reduction for mains hum and buzz, which are found and taken out from under the sound.";
    Clicks in Main, clicks: f32 = 0.0, "clicks", "Clicks", PERCENT,
        "How readily clicks and crackle are repaired. Above 0 it adds 8 ms of latency. Unused in Live.";
    Reverb in Main, reverb: f32 = 0.0, "reverb", "Reverb", PERCENT,
        "How much of the room's late reverb counts as noise. Only with Noise on voice.";
    Bleed in Main, bleed: f32 = 0.0, "bleed", "Bleed", SCALE_PERCENT,
        "Scales Reduction for sound that leaks in from the sidechain or the other microphones. Unused in Live.";
    BleedSource in Main, bleed_source: BleedSource as u8 = BleedSource::Sidechain, "bleed-source", "Bleed Source", Kind::Choice(BleedSource::IDS),
        "What Bleed removes: the sidechain's sound, or that of the other channels, with one microphone in each.";
    Rule in Method, rule: Rule as u8 = Rule::Stsa, "rule", "Rule", Kind::Choice(Rule::IDS),
        "How much of a sound near the noise is kept. Power is the gentlest, Wiener the firmest.";
    Alpha in Method, alpha: f32 = 0.98, "alpha", "Alpha", define_number(0.0, 0.999, "", 3),
        "How much the estimate relies on the moment before. Higher is smoother; lower follows quiet detail.";
    Polish in Method, polish: f32 = 50.0, "polish", "Polish", PERCENT,
        "Smooths away the warble of musical noise. 0 is the textbook method. Unused with Noise on voice.";
    Noise in Noise, noise: NoiseSource as u8 = NoiseSource::Auto, "noise", "Noise", Kind::Choice(NoiseSource::IDS),
        "Auto follows steady noise, profile uses what Learn captured, and voice keeps only voices.";
    Learn in Noise, learn: bool as u8 = false, "learn", "Learn", Kind::Switch,
        "While on, captures the noise profile from pauses and passes the audio unchanged.";
    Bias in Noise, bias: f32 = 0.0, "bias", "Noise Bias", define_number(-12.0, 12.0, "dB", 1),
        "Raises the noise estimate to remove more, or lowers it to keep more.";
    Low in Bands, low: f32 = 100.0, "low", "Low", SCALE_PERCENT,
        "Scales Reduction around 100 Hz and below.";
    LowMid in Bands, low_mid: f32 = 100.0, "low-mid", "Low Mid", SCALE_PERCENT,
        "Scales Reduction around 500 Hz.";
    HighMid in Bands, high_mid: f32 = 100.0, "high-mid", "High Mid", SCALE_PERCENT,
        "Scales Reduction around 2.5 kHz.";
    High in Bands, high: f32 = 100.0, "high", "High", SCALE_PERCENT,
        "Scales Reduction around 10 kHz and above.";
    Threshold in Speech, threshold: f32 = 1.5, "threshold", "Threshold", define_number(-20.0, 20.0, "dB", 1),
        "How clearly a sound must stand out from the noise to count as speech.";
    MinSpeech in Speech, min_speech: f32 = 50.0, "min-speech", "Min Speech", define_number(0.0, 500.0, "ms", 0),
        "Speech must last this long to count.";
    MinSilence in Speech, min_silence: f32 = 230.0, "min-silence", "Min Silence", define_number(0.0, 2000.0, "ms", 0),
        "Silence must last this long to end speech.";
    Gate in Speech, gate: f32 = 0.0, "gate", "Gate", define_number(0.0, 60.0, "dB", 1),
        "A further cut while nobody speaks.";
    Link in Output, link: bool as u8 = true, "link", "Link", Kind::Switch,
        "One gain for the channels that share a sound, which keeps its place in the image.";
    Mix in Output, mix: f32 = 100.0, "mix", "Mix", PERCENT,
        "Blends the result with the original, delayed to match.";
    Listen in Output, listen: Listen as u8 = Listen::Output, "listen", "Listen", Kind::Choice(Listen::IDS),
        "Removed plays only what is being taken out.";
    Mode in Output, mode: Mode as u8 = Mode::Studio, "mode", "Mode", Kind::Choice(Mode::IDS),
        "Studio sounds best and adds up to 32 ms of latency. Live adds none.";
    Lookahead in Speech, lookahead: f32 = 0.0, "lookahead", "Lookahead", define_number(0.0, 250.0, "ms", 0),
        "Extra delay in Studio mode that lets the gate see ahead.";
    Bypass in Output, bypass: bool as u8 = false, "bypass", "Bypass", Kind::Switch,
        "Passes the audio unchanged, with the same latency.";
}

impl Settings {
    /// These settings with every number in range, and the default in place of NaN.
    pub(crate) fn sanitised(mut self) -> Self {
        for param in Param::ALL {
            self.set(param, self.get(param));
        }
        self
    }

    /// The sanitised settings as the engine applies them. Separate microphones are never linked,
    /// and Learn implies Bypass.
    pub(crate) fn resolved(self) -> Self {
        let mut settings = self.sanitised();
        settings.bypass |= settings.learn;
        settings.link &= settings.active_bleed_source() != Some(BleedSource::Channels);
        settings
    }

    /// Bleed Source, or None if these settings turn the bleed canceller off.
    pub fn active_bleed_source(&self) -> Option<BleedSource> {
        (self.bleed > 0.0 && self.reduction > 0.0 && self.mode == Mode::Studio)
            .then_some(self.bleed_source)
    }
}

impl Param {
    /// Returns the parameter with this [`Spec::id`].
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|param| param.spec().id == id)
    }

    /// Whether the parameter affects the latency, in which case it is not automatable.
    pub fn changes_latency(self) -> bool {
        matches!(self, Self::Mode | Self::Lookahead | Self::Clicks)
    }

    /// The nearest valid plain value, or the default for one that is not finite.
    pub fn sanitise(self, plain: f32) -> f32 {
        let spec = self.spec();
        match spec.kind {
            _ if !plain.is_finite() => spec.default,
            Kind::Number { min, max, .. } => plain.clamp(min, max),
            Kind::Choice(ids) => plain.round().clamp(0.0, (ids.len() - 1) as f32),
            Kind::Switch => f32::from(plain >= 0.5),
        }
    }
}

impl Group {
    /// The group's parameters, in declaration order.
    pub fn params(self) -> impl Iterator<Item = Param> + Clone {
        Param::ALL
            .into_iter()
            .filter(move |param| param.spec().group == self)
    }
}
