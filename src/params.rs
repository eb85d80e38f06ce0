//! The host-facing parameters, generated from the engine's parameter table.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nice_plug::prelude::{BoolParam, FloatParam, FloatRange, IntParam, IntRange};
use quell_adaptor::{HostLink, HostParam, ParamEntry, PluginModel};
use quell_dsp::{Kind, Param, Profile, Settings};

use crate::processor::compute_latency;
use crate::profile_store::ProfileStore;
use crate::state;
use crate::view::{SharedView, View};

/// The value of α at normalised position 0.5. The range is skewed because useful values are near 1.
const ALPHA_CENTRE: f32 = 0.95;

/// The parameter order of released versions. Some hosts save automation by parameter index, so an
/// unlisted parameter is indexed after these, and is appended here when it is released.
const RELEASED_ORDER: [Param; 24] = {
    use Param::*;
    [
        Reduction, Rule, Alpha, Polish, Noise, Learn, Bias, Low, LowMid, HighMid, High, Threshold,
        MinSpeech, MinSilence, Gate, Lookahead, Mix, Listen, Link, Mode, Bypass, Hum, Clicks,
        Reverb,
    ]
};

/// The effective state of Learn. It stays inactive when a state load turns the parameter on,
/// because an export would otherwise be unprocessed.
#[derive(Default)]
struct LearnState {
    is_capturing: AtomicBool,
    is_restoring: AtomicBool,
}

/// Dirty flags for parameters that have changed since the audio thread last read them.
#[derive(Default)]
struct DirtyFlags {
    /// Numeric parameters that the engine reads once per hop. Automation may change them in every
    /// block.
    smoothed: AtomicBool,
    unsmoothed: AtomicBool,
}

fn create_host_param(
    param: Param,
    dirty_flags: &Arc<DirtyFlags>,
    learn_state: &Arc<LearnState>,
    profile: &ProfileStore,
    host_link: &Arc<HostLink>,
) -> HostParam {
    let spec = param.spec();
    let (dirty_flags, link) = (Arc::clone(dirty_flags), Arc::clone(host_link));
    let is_smoothed = matches!(spec.kind, Kind::Number { .. }) && !param.changes_latency();
    let on_change = move || {
        match is_smoothed {
            true => dirty_flags.smoothed.store(true, Ordering::Release),
            false => dirty_flags.unsmoothed.store(true, Ordering::Release),
        }
        if param.changes_latency() {
            link.invalidate_latency();
        }
    };
    let link = Arc::clone(host_link);
    let parse = move |text: &str| param.parse(text).ok();
    let (learn_state, on_learn_stop) =
        (Arc::clone(learn_state), profile.make_learn_stop_callback());
    let host_param = match spec.kind {
        Kind::Number { min, max, .. } => {
            let range = match param {
                Param::Alpha => FloatRange::SymmetricalSkewed {
                    min,
                    max,
                    factor: 1.0,
                    center: ALPHA_CENTRE,
                },
                _ => FloatRange::Linear { min, max },
            };
            HostParam::Number(
                FloatParam::new(spec.name, spec.default, range)
                    .with_value_to_string(Arc::new(move |value| param.format(value)))
                    .with_string_to_value(Arc::new(parse))
                    .with_callback(Arc::new(move |_| on_change())),
            )
        }
        Kind::Choice(options) => {
            let range = IntRange::Linear {
                min: 0,
                max: options.len() as i32 - 1,
            };
            HostParam::Choice(
                IntParam::new(spec.name, spec.default as i32, range)
                    .with_value_to_string(Arc::new(move |index| param.format(index as f32)))
                    .with_string_to_value(Arc::new(move |text| Some(parse(text)? as i32)))
                    .with_callback(Arc::new(move |_| on_change())),
            )
        }
        Kind::Switch => HostParam::Switch(
            BoolParam::new(spec.name, spec.default != 0.0)
                .with_value_to_string(Arc::new(move |is_on| param.format(f32::from(is_on))))
                .with_string_to_value(Arc::new(move |text| Some(parse(text)? != 0.0)))
                .with_callback(Arc::new(move |is_on| {
                    if param == Param::Learn {
                        let is_capturing =
                            is_on && !learn_state.is_restoring.load(Ordering::Relaxed);
                        if learn_state
                            .is_capturing
                            .swap(is_capturing, Ordering::Relaxed)
                            && !is_capturing
                        {
                            on_learn_stop();
                            // The capture replaces the profile, which is saved with the project.
                            link.mark_dirty();
                        }
                    }
                    on_change();
                })),
        ),
    };
    match host_param {
        HostParam::Number(p) if param.changes_latency() => HostParam::Number(p.non_automatable()),
        HostParam::Choice(p) if param.changes_latency() => HostParam::Choice(p.non_automatable()),
        HostParam::Switch(p) if param == Param::Bypass => HostParam::Switch(p.make_bypass()),
        other => other,
    }
}

/// Rounds `value` to the displayed decimal places of `param` plus `extra_decimals`. Returns it
/// unchanged if `param` is not numeric.
pub fn round_to_precision(param: Param, value: f32, extra_decimals: usize) -> f32 {
    let Kind::Number { decimals, .. } = param.spec().kind else {
        return value;
    };
    let scale = f64::from(10_u32.pow((decimals + extra_decimals) as u32));
    ((f64::from(value) * scale).round() / scale) as f32
}

/// The state that the host saves with a project: parameters, noise profile and view.
pub struct QuellParams {
    params: Vec<HostParam>,
    dirty_flags: Arc<DirtyFlags>,
    learn_state: Arc<LearnState>,
    host_link: Arc<HostLink>,
    pub profile: ProfileStore,
    pub view: SharedView,
}

impl Default for QuellParams {
    fn default() -> Self {
        let dirty_flags = Arc::default();
        let learn_state = Arc::default();
        let host_link = Arc::default();
        let profile = ProfileStore::default();
        Self {
            params: Param::ALL
                .iter()
                .map(|&param| {
                    create_host_param(param, &dirty_flags, &learn_state, &profile, &host_link)
                })
                .collect(),
            dirty_flags,
            learn_state,
            host_link,
            profile,
            view: SharedView::default(),
        }
    }
}

impl QuellParams {
    pub fn host_param(&self, param: Param) -> &HostParam {
        &self.params[param as usize]
    }

    /// The plain value, including host modulation. Learn reads as 0 unless it is capturing.
    pub fn value(&self, param: Param) -> f32 {
        match self.host_param(param) {
            // The host stores normalised values. Rounding removes the round-trip error, so that "12
            // dB" gives the same samples here as on the command line.
            HostParam::Number(p) => round_to_precision(param, p.value(), 2),
            HostParam::Choice(p) => p.value() as f32,
            HostParam::Switch(_) if param == Param::Learn => {
                f32::from(self.learn_state.is_capturing.load(Ordering::Relaxed))
            }
            HostParam::Switch(p) => f32::from(p.value()),
        }
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        for param in Param::ALL {
            settings.set(param, self.value(param));
        }
        settings
    }

    /// Replaces the profile and marks the project as modified.
    pub(crate) fn set_profile_by_user(&self, profile: Option<Profile>) {
        self.profile.set(profile);
        self.host_link.mark_dirty();
    }

    /// Applies `edit` to the view and marks the project as modified.
    pub(crate) fn update_view_by_user(&self, edit: impl FnOnce(&mut View)) {
        self.view.update(edit);
        self.host_link.mark_dirty();
    }

    /// Clears the dirty flags and returns whether any was set. The flag for smoothed parameters is
    /// included only if `include_smoothed` is true.
    pub(crate) fn take_dirty_flags(&self, include_smoothed: bool) -> bool {
        let take_flag =
            |flag: &AtomicBool| flag.load(Ordering::Relaxed) && flag.swap(false, Ordering::Acquire);
        take_flag(&self.dirty_flags.unsmoothed)
            | (include_smoothed && take_flag(&self.dirty_flags.smoothed))
    }
}

impl PluginModel for QuellParams {
    fn host_link(&self) -> &HostLink {
        &self.host_link
    }

    fn get_entry(&self, index: usize) -> Option<ParamEntry<'_>> {
        let unreleased = Param::ALL
            .into_iter()
            .filter(|param| !RELEASED_ORDER.contains(param));
        let param = RELEASED_ORDER.into_iter().chain(unreleased).nth(index)?;
        Some(ParamEntry {
            id: param.spec().id,
            group: param.spec().group.name(),
            param: self.host_param(param),
        })
    }

    fn compute_latency(&self, sample_rate: f32) -> u32 {
        compute_latency(sample_rate, &self.settings())
    }

    /// Covers the bleed canceller's filter. The other stages decay within one STFT window.
    fn decay_seconds(&self) -> f32 {
        1.0
    }

    fn serialize_fields(&self) -> BTreeMap<String, String> {
        state::write_fields(self.profile.get().as_ref(), &self.view.get())
    }

    fn deserialize_fields(&self, fields: &BTreeMap<String, String>) {
        let loaded = state::read_fields(fields);
        self.profile.set(loaded.profile);
        self.view.set(loaded.view);
        if loaded.is_learn_on {
            let is_restoring = &self.learn_state.is_restoring;
            is_restoring.store(true, Ordering::Relaxed);
            self.host_param(Param::Learn).set_normalised(1.0);
            is_restoring.store(false, Ordering::Relaxed);
        }
    }
}
