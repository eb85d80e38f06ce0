//! A mock host that records the editor's gestures. Like a stopped VST3 host, it never returns an
//! edit to the plugin. Shared with the editor benchmark.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use nice_plug::prelude::{GuiContextInner, ParamPtr, PluginApi, PluginState};
use quell_dsp::{Param, Profile};
use quell_plugin::params::QuellParams;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GestureCall {
    Begin,
    Set,
    End,
}

#[derive(Default)]
pub struct MockHost {
    pub params: Arc<QuellParams>,
    pub calls: Mutex<Vec<(Param, GestureCall)>>,
    /// The last normalised value that the editor sent for each parameter.
    pub sent_values: Mutex<HashMap<ParamPtr, f32>>,
    /// Stored as the profile when the next gesture ends, which simulates the end of a Learn pass.
    pub pending_profile: Mutex<Option<Profile>>,
}

impl MockHost {
    fn record_call(&self, pointer: ParamPtr, call: GestureCall) {
        let param = Param::ALL
            .into_iter()
            .find(|&param| self.params.host_param(param).as_ptr() == pointer);
        self.calls.lock().unwrap().push((param.unwrap(), call));
    }

    pub fn automate(&self, param: Param, value: f32) {
        let host_param = self.params.host_param(param);
        host_param.set_normalised(host_param.normalise(value));
    }
}

impl GuiContextInner for MockHost {
    fn plugin_api(&self) -> PluginApi {
        PluginApi::Vst3
    }

    unsafe fn raw_begin_set_parameter(&self, param: ParamPtr) {
        self.record_call(param, GestureCall::Begin);
    }

    unsafe fn raw_set_parameter_normalized(&self, param: ParamPtr, normalised: f32) {
        self.record_call(param, GestureCall::Set);
        self.sent_values.lock().unwrap().insert(param, normalised);
    }

    unsafe fn raw_end_set_parameter(&self, param: ParamPtr) {
        self.record_call(param, GestureCall::End);
        if let Some(profile) = self.pending_profile.lock().unwrap().take() {
            self.params.profile.set(Some(profile));
        }
    }

    fn get_state(&self) -> PluginState {
        panic!("the editor must not call get_state")
    }

    fn set_state(&self, _: PluginState) {
        panic!("the editor must not call set_state, which allocates and locks on the audio thread")
    }

    fn request_restart(&self) {
        panic!("the editor must not call request_restart; the adaptor does that")
    }
}
