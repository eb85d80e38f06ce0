//! The saved state's format, and its validation on load.
//!
//! nice-plug writes JSON with the parameters by id and a map of extra fields. Each field is parsed
//! independently, so a corrupt or newer state keeps its valid fields and gets defaults for the
//! rest.

use std::collections::BTreeMap;

use nice_plug::plugin::{ParamValue, PluginState};
use quell_dsp::{Kind, Param, Profile};
use quell_preset::StoredProfile;
use serde::de::DeserializeOwned;

use crate::view::View;

/// Increment when an id or a field changes its meaning, and convert older states in `sanitise`.
const FORMAT_VERSION: u32 = 1;

const FORMAT_FIELD: &str = "format";
const PROFILE_FIELD: &str = "profile";
const WINDOW_FIELD: &str = "window";
/// Never saved: passes Learn's value from [`sanitise`] to [`read_fields`].
const LEARN_FIELD: &str = "learn";

/// Several times the size of the largest serialised profile. A longer field is not parsed.
const MAX_FIELD_BYTES: usize = 8 << 20;

/// Rewrites a loaded `state` so that it contains every parameter once, within its range.
///
/// Learn is loaded as off, which ends any capture, and is restored through `LEARN_FIELD`. As a
/// parameter change it would be indistinguishable from the user switching Learn on.
pub fn sanitise(state: &mut PluginState) {
    let learn = state.params.remove(Param::Learn.spec().id);
    let was_on = matches!(learn, Some(ParamValue::Bool(true)));
    state
        .fields
        .insert(LEARN_FIELD.to_owned(), was_on.to_string());
    state.params = Param::ALL
        .iter()
        .map(|&param| {
            let id = param.spec().id;
            (id.to_owned(), sanitise_value(param, state.params.get(id)))
        })
        .collect();
}

fn sanitise_value(param: Param, saved: Option<&ParamValue>) -> ParamValue {
    let spec = param.spec();
    match (&spec.kind, saved) {
        (Kind::Number { .. }, Some(&ParamValue::F32(value))) => {
            ParamValue::F32(param.sanitise(value))
        }
        (Kind::Number { .. }, _) => ParamValue::F32(spec.default),
        // An out-of-range index, such as a newer version's option, gets the default and is not
        // clamped.
        (Kind::Choice(options), Some(&ParamValue::I32(index)))
            if (0..options.len() as i32).contains(&index) =>
        {
            ParamValue::I32(index)
        }
        (Kind::Choice(_), _) => ParamValue::I32(spec.default as i32),
        (Kind::Switch, Some(&ParamValue::Bool(is_on))) => ParamValue::Bool(is_on),
        (Kind::Switch, _) => ParamValue::Bool(spec.default != 0.0),
    }
}

pub(crate) fn write_fields(profile: Option<&Profile>, view: &View) -> BTreeMap<String, String> {
    let profile = profile.map(StoredProfile::from);
    [
        (FORMAT_FIELD, serde_json::to_string(&FORMAT_VERSION)),
        (PROFILE_FIELD, serde_json::to_string(&profile)),
        (WINDOW_FIELD, serde_json::to_string(view)),
    ]
    .into_iter()
    .filter_map(|(name, json)| Some((name.to_owned(), json.ok()?)))
    .collect()
}

pub(crate) struct StateFields {
    pub profile: Option<Profile>,
    pub view: View,
    pub is_learn_on: bool,
}

pub(crate) fn read_fields(fields: &BTreeMap<String, String>) -> StateFields {
    let stored = read_field::<StoredProfile>(fields, PROFILE_FIELD);
    StateFields {
        profile: stored.and_then(|stored| Profile::try_from(stored).ok()),
        view: read_field(fields, WINDOW_FIELD).unwrap_or(View::DEFAULT),
        is_learn_on: read_field(fields, LEARN_FIELD).unwrap_or(false),
    }
}

fn read_field<T: DeserializeOwned>(fields: &BTreeMap<String, String>, name: &str) -> Option<T> {
    let json = fields
        .get(name)
        .filter(|json| json.len() <= MAX_FIELD_BYTES)?;
    serde_json::from_str(json).ok()
}
