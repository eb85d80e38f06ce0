//! Parameter metadata.

/// The metadata that hosts, presets and the command line use for a parameter.
#[derive(Debug)]
#[non_exhaustive]
pub struct Spec {
    /// The host id, preset key and command-line flag.
    pub id: &'static str,
    /// The display name.
    pub name: &'static str,
    /// A description of one or two sentences.
    pub help: &'static str,
    /// The group that it is shown in.
    pub group: Group,
    /// The default, as a plain value.
    pub default: f32,
    /// Its type and range.
    pub kind: Kind,
}

/// Related parameters, which share a section of the editor and a page of remote controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Group {
    /// The attenuation of each kind of interference.
    Main,
    /// The noise estimate.
    Noise,
    /// The gain rule and its smoothing.
    Method,
    /// The scale of Reduction in each frequency band.
    Bands,
    /// The voice activity detector and the gate.
    Speech,
    /// Routing, mix and latency mode.
    Output,
}

impl Group {
    /// Every group, in display order.
    pub const ALL: [Self; 6] = [
        Self::Main,
        Self::Noise,
        Self::Method,
        Self::Bands,
        Self::Speech,
        Self::Output,
    ];

    /// The display name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "Main",
            Self::Noise => "Noise",
            Self::Method => "Method",
            Self::Bands => "Bands",
            Self::Speech => "Speech and gate",
            Self::Output => "Output",
        }
    }
}

/// A parameter's type and range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A continuous value.
    Number {
        /// The lower bound, inclusive.
        min: f32,
        /// The upper bound, inclusive.
        max: f32,
        /// The unit symbol, which may be empty.
        unit: &'static str,
        /// The number of decimals to display.
        decimals: usize,
    },
    /// The plain value is an index into these ids.
    Choice(&'static [&'static str]),
    /// The plain value is 0 or 1.
    Switch,
}
