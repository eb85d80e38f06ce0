//! The main-thread interface of a loaded CLAP plugin.

use std::ffi::CString;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use clack_extensions::audio_ports::{AudioPortFlags, AudioPortInfoBuffer, PluginAudioPorts};
use clack_extensions::audio_ports_config::{AudioPortsConfigBuffer, PluginAudioPortsConfig};
use clack_extensions::latency::PluginLatency;
use clack_extensions::params::{ParamInfoBuffer, ParamInfoFlags, PluginParams};
use clack_extensions::remote_controls::{PluginRemoteControls, RemoteControlsPageBuffer};
use clack_extensions::state::PluginState;
use clack_host::extensions::{Extension, PluginExtensionSide};
use clack_host::prelude::*;

use crate::callbacks::{Host, MainThread, Requests};
use crate::layout::Layout;
use crate::processor::{ParameterChange, Processor};

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// Upper bound of the CLAP value range, which starts at 0.
    pub max_value: f64,
    pub is_automatable: bool,
    pub is_bypass: bool,
    pub is_enum: bool,
    id: ClapId,
}

impl Parameter {
    /// Creates an automation point from a CLAP `value`, which is not range-checked.
    pub fn create_change(&self, sample_index: usize, value: f64) -> ParameterChange {
        ParameterChange {
            sample_index,
            id: self.id,
            value,
        }
    }
}

pub struct Plugin {
    pub(crate) instance: PluginInstance<Host>,
    params: PluginParams,
    parameters: Vec<Parameter>,
    layouts: Vec<Layout>,
    layout: Layout,
}

pub(crate) fn require_extension<E>(instance: &PluginInstance<Host>) -> Result<E>
where
    E: Extension<ExtensionSide = PluginExtensionSide>,
{
    let extension = instance.plugin_shared_handle().get_extension();
    extension.with_context(|| {
        format!(
            "the plugin does not implement {}",
            std::any::type_name::<E>()
        )
    })
}

fn decode_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn read_parameters(params: PluginParams, handle: &PluginMainThreadHandle) -> Vec<Parameter> {
    let mut buffer = ParamInfoBuffer::new();
    let read_parameter = |index| {
        let info = params.get_info(handle, index, &mut buffer)?;
        Some(Parameter {
            name: decode_text(info.name),
            max_value: info.max_value,
            is_automatable: info.flags.contains(ParamInfoFlags::IS_AUTOMATABLE),
            is_bypass: info.flags.contains(ParamInfoFlags::IS_BYPASS),
            is_enum: info.flags.contains(ParamInfoFlags::IS_ENUM),
            id: info.id,
        })
    };
    // Also queries the index after the last, as some hosts do.
    (0..=params.count(handle))
        .filter_map(read_parameter)
        .collect()
}

fn read_layouts(configs: PluginAudioPortsConfig, handle: &PluginMainThreadHandle) -> Vec<Layout> {
    let mut buffer = AudioPortsConfigBuffer::new();
    let read_layout = |index| {
        let config = configs.get(handle, index, &mut buffer)?;
        Some(Layout {
            name: decode_text(config.name),
            input_count: config.main_input?.channel_count as usize,
            output_count: config.main_output?.channel_count as usize,
            id: config.id,
        })
    };
    (0..configs.count(handle)).filter_map(read_layout).collect()
}

impl Plugin {
    /// Loads the CLAP library at `path`, which runs its code, and instantiates its first plugin.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path.as_ref(), Requests::default())
    }

    /// [`Self::load`], in a host that does not offer `clap.gui`.
    pub fn load_without_gui(path: impl AsRef<Path>) -> Result<Self> {
        let requests = Requests {
            is_gui_disabled: true,
            ..Requests::default()
        };
        Self::load_with(path.as_ref(), requests)
    }

    fn load_with(path: &Path, requests: Requests) -> Result<Self> {
        let path = std::path::absolute(path)?;
        // SAFETY: the library is trusted to conform to the CLAP ABI.
        let entry = unsafe { PluginEntry::load(&path) }
            .with_context(|| format!("cannot load {}", path.display()))?;
        let id = entry
            .get_plugin_factory()
            .and_then(|factory| factory.plugin_descriptors().next()?.id())
            .with_context(|| format!("{} exports no CLAP plugin", path.display()))?;
        let info = HostInfo::new("quell-host", "Quell", "", env!("CARGO_PKG_VERSION"))?;
        let mut instance = PluginInstance::<Host>::new(
            |_| requests,
            |requests| MainThread(requests),
            &entry,
            id,
            &info,
        )?;
        let params = require_extension(&instance)?;
        let parameters = read_parameters(params, &instance.plugin_handle());
        let layouts = read_layouts(require_extension(&instance)?, &instance.plugin_handle());
        let layout = layouts
            .first()
            .context("the plugin has no audio layout")?
            .clone();
        Ok(Self {
            instance,
            params,
            parameters,
            layouts,
            layout,
        })
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub fn find_parameter(&self, name: &str) -> Result<&Parameter> {
        let parameter = self
            .parameters
            .iter()
            .find(|parameter| parameter.name == name);
        parameter.with_context(|| format!("unknown parameter {name:?}"))
    }

    pub fn value_to_text(&mut self, name: &str, value: f64) -> Result<String> {
        let id = self.find_parameter(name)?.id;
        let mut buffer = [0; 256];
        let handle = self.instance.plugin_handle();
        Ok(decode_text(self.params.value_to_text(
            &handle,
            id,
            value,
            &mut buffer,
        )?))
    }

    pub fn text_to_value(&mut self, name: &str, text: &str) -> Result<f64> {
        let id = self.find_parameter(name)?.id;
        self.params
            .text_to_value(&self.instance.plugin_handle(), id, &CString::new(text)?)
            .with_context(|| format!("{name} does not accept {text:?}"))
    }

    /// Returns the current value of the parameter `name`, as display text.
    pub fn get_parameter_text(&mut self, name: &str) -> Result<String> {
        let id = self.find_parameter(name)?.id;
        let value = self.params.get_value(&self.instance.plugin_handle(), id);
        self.value_to_text(name, value.with_context(|| format!("{name} has no value"))?)
    }

    /// Sets a parameter of an inactive plugin. An active plugin takes a [`ParameterChange`].
    pub fn set_parameter(&mut self, name: &str, text: &str) -> Result<()> {
        let events = [self.create_change(0, name, text)?.create_event(0)];
        let mut handle = self
            .instance
            .inactive_plugin_handle()
            .with_context(|| format!("cannot set {name} while the plugin is active"))?;
        self.params.flush(
            &mut handle,
            &InputEvents::from_buffer(&events),
            &mut OutputEvents::void(),
        );
        Ok(())
    }

    /// Creates an automation point that sets the parameter `name` to `text` at `sample_index`.
    pub fn create_change(
        &mut self,
        sample_index: usize,
        name: &str,
        text: &str,
    ) -> Result<ParameterChange> {
        let value = self.text_to_value(name, text)?;
        Ok(self
            .find_parameter(name)?
            .create_change(sample_index, value))
    }

    pub fn layouts(&self) -> &[Layout] {
        &self.layouts
    }

    pub fn select_layout(&mut self, name: &str) -> Result<()> {
        let layout = self.layouts.iter().find(|layout| layout.name == name);
        self.layout = layout
            .with_context(|| format!("unknown layout {name:?}"))?
            .clone();
        let configs: PluginAudioPortsConfig = require_extension(&self.instance)?;
        Ok(configs.select(&self.instance.plugin_handle(), self.layout.id)?)
    }

    /// Returns each input port's name and channel count, and whether it is auxiliary.
    pub fn list_input_ports(&mut self) -> Result<Vec<(String, usize, bool)>> {
        let ports: PluginAudioPorts = require_extension(&self.instance)?;
        let handle = self.instance.plugin_handle();
        let mut buffer = AudioPortInfoBuffer::new();
        let read_port = |index| {
            let port = ports.get(&handle, index, true, &mut buffer);
            let port = port.with_context(|| format!("input port {index} is missing"))?;
            let is_auxiliary = !port.flags.contains(AudioPortFlags::IS_MAIN);
            Ok((
                decode_text(port.name),
                port.channel_count as usize,
                is_auxiliary,
            ))
        };
        (0..ports.count(&handle, true)).map(read_port).collect()
    }

    /// Returns each remote-control page's name, with the names of its parameters.
    pub fn list_remote_control_pages(&mut self) -> Result<Vec<(String, Vec<String>)>> {
        let pages: PluginRemoteControls = require_extension(&self.instance)?;
        let handle = self.instance.plugin_handle();
        let mut buffer = RemoteControlsPageBuffer::new();
        let get_name = |id: &ClapId| {
            Some(
                self.parameters
                    .iter()
                    .find(|parameter| parameter.id == *id)?
                    .name
                    .clone(),
            )
        };
        let read_page = |index| {
            let page = pages
                .get(&handle, index, &mut buffer)
                .with_context(|| format!("remote-control page {index} is missing"))?;
            Ok((
                decode_text(page.page_name),
                page.param_ids
                    .iter()
                    .flatten()
                    .filter_map(get_name)
                    .collect(),
            ))
        };
        (0..pages.count(&handle)).map(read_page).collect()
    }

    pub fn save_state(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        require_extension::<PluginState>(&self.instance)?
            .save(&self.instance.plugin_handle(), &mut bytes)?;
        Ok(bytes)
    }

    pub fn load_state(&mut self, mut bytes: &[u8]) -> Result<()> {
        let state: PluginState = require_extension(&self.instance)?;
        Ok(state.load(&self.instance.plugin_handle(), &mut bytes)?)
    }

    pub fn latency(&mut self) -> Result<usize> {
        let latency: PluginLatency = require_extension(&self.instance)?;
        Ok(latency.get(&self.instance.plugin_handle()) as usize)
    }

    /// Activates the plugin and starts processing.
    pub fn activate(&mut self, sample_rate: f64, max_block_size: usize) -> Result<Processor> {
        let configuration = PluginAudioConfiguration {
            sample_rate,
            min_frames_count: 1,
            max_frames_count: max_block_size.try_into()?,
        };
        let stopped = self.instance.activate(|_, _| (), configuration)?;
        Processor::start(stopped, &self.layout, max_block_size)
    }

    pub fn deactivate(&mut self, processor: Processor) {
        self.instance.deactivate(processor.stop());
    }

    fn take_flag(&self, select_flag: impl Fn(&Requests) -> &AtomicBool) -> bool {
        self.instance
            .access_shared_handler(|requests| select_flag(requests).swap(false, Ordering::SeqCst))
    }

    /// Returns the number of `request_restart` calls since the last call of this method.
    pub fn take_restart_request_count(&self) -> usize {
        self.instance
            .access_shared_handler(|requests| requests.restart_count.swap(0, Ordering::SeqCst))
    }

    /// Whether the plugin has reported a latency change since the last call.
    pub fn take_latency_change(&self) -> bool {
        self.take_flag(|requests| &requests.has_latency_changed)
    }

    /// Whether the plugin has marked its state as modified since the last call.
    pub fn take_dirty(&self) -> bool {
        self.take_flag(|requests| &requests.is_dirty)
    }

    /// Makes every later `request_resize` from the editor fail.
    pub fn reject_resize_requests(&self) {
        self.instance.access_shared_handler(|requests| {
            requests.is_resize_rejected.store(true, Ordering::SeqCst)
        });
    }

    /// Calls the plugin's `on_main_thread` if it has requested a callback.
    pub fn idle(&mut self) {
        if self.take_flag(|requests| &requests.is_callback_requested) {
            self.instance.call_on_main_thread_callback();
        }
    }
}
