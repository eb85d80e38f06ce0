//! The part of a plugin that the adaptor reads from any thread.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use nice_plug::prelude::{ParamPtr, Params};

use crate::{HostLink, HostParam};

pub struct ParamEntry<'a> {
    pub id: &'a str,
    pub group: &'a str,
    pub param: &'a HostParam,
}

/// A plugin instance's parameters and saved state.
pub trait PluginModel: Send + Sync + 'static {
    fn host_link(&self) -> &HostLink;

    /// The parameter at `index` in the host's list, or `None` past its end.
    fn get_entry(&self, index: usize) -> Option<ParamEntry<'_>>;

    /// The latency in samples under the current parameter values. It must be real-time safe.
    fn compute_latency(&self, sample_rate: f32) -> u32;

    /// The maximum time from the end of the latency-compensated input until the output is silent.
    fn decay_seconds(&self) -> f32;

    /// The saved state other than the parameters.
    fn serialize_fields(&self) -> BTreeMap<String, String>;

    fn deserialize_fields(&self, fields: &BTreeMap<String, String>);
}

thread_local! {
    static LATEST_MODEL: Cell<Option<Weak<dyn PluginModel>>> = const { Cell::new(None) };
}

/// Connects `model` to the instance under construction, and returns it as nice-plug's parameters.
/// Call it from the plugin's `Default::default`.
pub fn register_model(model: Arc<dyn PluginModel>) -> Arc<dyn Params> {
    LATEST_MODEL.set(Some(Arc::downgrade(&model)));
    Arc::new(ModelParams(model))
}

/// nice-plug's wrappers construct the plugin and give no access to it. This returns the wrapper
/// from `create_wrapper`, and the model that its plugin registered.
pub(crate) fn capture_model<W>(create_wrapper: impl FnOnce() -> W) -> (W, Arc<dyn PluginModel>) {
    let wrapper = create_wrapper();
    let model = LATEST_MODEL.take().and_then(|model| model.upgrade());
    let model = model.expect("the plugin's constructor must call `register_model`");
    (wrapper, model)
}

struct ModelParams(Arc<dyn PluginModel>);

// SAFETY: each pointer is borrowed from the model, which `self` keeps alive and shared.
unsafe impl Params for ModelParams {
    fn param_map(&self) -> Vec<(String, ParamPtr, String)> {
        (0..)
            .map_while(|index| self.0.get_entry(index))
            .map(|entry| (entry.id.into(), entry.param.as_ptr(), entry.group.into()))
            .collect()
    }

    fn serialize_fields(&self) -> BTreeMap<String, String> {
        self.0.serialize_fields()
    }

    fn deserialize_fields(&self, fields: &BTreeMap<String, String>) {
        self.0.deserialize_fields(fields);
        // The state now equals the host's copy.
        self.0.host_link().take_dirty();
    }
}
