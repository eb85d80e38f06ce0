//! The current preset and the A/B state. Not saved with the project.

use quell_dsp::{NoiseSource, Settings};

#[derive(Clone, Default, PartialEq)]
pub struct Comparison {
    pub is_b_active: bool,
    pub inactive_settings: Option<Settings>,
}

#[derive(Clone)]
pub struct PresetState {
    /// The name and settings of the preset last loaded or saved.
    pub last_preset: Option<(String, Settings)>,
    /// The noise source while only factory presets have set it. `None` once the user has chosen
    /// one.
    pub factory_noise: Option<NoiseSource>,
    pub comparison: Comparison,
}
