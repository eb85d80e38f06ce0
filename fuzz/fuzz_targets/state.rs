//! Fuzzes state loading, with nice-plug's sequence of calls.

#![no_main]

use nice_plug::plugin::{ParamValue, PluginState};
use nice_plug::prelude::Plugin;
use quell_adaptor::PluginModel;
use quell_dsp::{Param, Settings};
use quell_plugin::Quell;
use quell_plugin::params::QuellParams;
use quell_plugin::view::View;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut state) = serde_json::from_slice::<PluginState>(bytes) else {
        return;
    };
    Quell::filter_state(&mut state);
    let mut settings = Settings::default();
    for param in Param::ALL {
        let value = match state.params[param.spec().id] {
            ParamValue::F32(value) => value,
            ParamValue::I32(index) => index as f32,
            ParamValue::Bool(is_on) => is_on.into(),
            ParamValue::String(_) => panic!("filter_state left a string value for {param:?}"),
        };
        assert_eq!(value, param.sanitise(value));
        settings.set(param, value);
    }
    assert!(!settings.learn);

    let params = QuellParams::default();
    params.deserialize_fields(&state.fields);
    let (view, profile) = (params.view.get(), params.profile.get());
    assert!(view.size().is_finite() && View::ZOOM_RANGE.contains(&view.zoom));
    assert!(view.compact || <[f32; 2]>::from(view.size()) == [view.width, view.height]);
    params.deserialize_fields(&params.serialize_fields());
    assert_eq!(
        (params.view.get(), params.profile.get()),
        (view, profile.clone())
    );
    quell_fuzz::assert_output_is_bounded(&settings, profile.as_ref());
});
