//! One CLAP instance: a copy of nice-plug's function tables, with some functions replaced.
//!
//! nice-plug finds its own state through the table's `plugin_data`, so the rest work unchanged.
//! The `unsafe` here relies on hosts passing back the pointer that [`create`] returned.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use clap_sys::audio_buffer::clap_audio_buffer;
use clap_sys::events::{clap_input_events, clap_output_events};
use clap_sys::ext::audio_ports::CLAP_EXT_AUDIO_PORTS;
use clap_sys::ext::audio_ports_config::CLAP_EXT_AUDIO_PORTS_CONFIG;
use clap_sys::ext::latency::{CLAP_EXT_LATENCY, clap_plugin_latency};
use clap_sys::ext::params::{
    CLAP_EXT_PARAMS, CLAP_PARAM_IS_ENUM, clap_param_info, clap_plugin_params,
};
use clap_sys::ext::render::CLAP_EXT_RENDER;
use clap_sys::ext::state::{CLAP_EXT_STATE, clap_plugin_state};
use clap_sys::ext::tail::{CLAP_EXT_TAIL, clap_plugin_tail};
use clap_sys::host::clap_host;
use clap_sys::plugin::clap_plugin;
use clap_sys::process::{
    CLAP_PROCESS_CONTINUE, CLAP_PROCESS_ERROR, CLAP_PROCESS_TAIL, clap_process, clap_process_status,
};
use clap_sys::stream::clap_istream;
use nice_plug::prelude::ClapPlugin;
use nice_plug::wrapper::clap::Wrapper;

use super::host::Host;
use super::ports::{self, Ports};
use crate::buffer_adapter::{BufferAdapter, Bus};
use crate::link::Notifier;
use crate::model::capture_model;
use crate::{HostLink, PluginModel, lock};

#[repr(C)]
#[derive(Clone, Copy)]
struct Tables {
    plugin: clap_plugin,
    params: clap_plugin_params,
    state: clap_plugin_state,
}

#[repr(C)]
pub struct Instance {
    /// The first field, so that a pointer to its `plugin` can be cast to an `Instance` pointer.
    outer: Tables,
    inner: Tables,
    pub(super) ports: Ports,
    shared: Arc<Shared>,
    /// None until the first activation. The audio thread only uses `try_lock`.
    buffer_adapter: Mutex<Option<BufferAdapter>>,
}

/// The state that an instance shares with the editor's thread.
struct Shared {
    /// nice-plug holds a pointer to it.
    host: Arc<Host>,
    model: Arc<dyn PluginModel>,
    /// The state has changed, and the main-thread callback that reports it has been requested.
    is_dirty: AtomicBool,
}

impl Notifier for Shared {
    fn report_changes(&self) {
        let link = self.model.host_link();
        // CLAP lets the latency change only during activation.
        if link.latency.take_change(&*self.model).is_some()
            && !link.latency.set_restart_pending(true)
        {
            self.host.request_restart();
        }
        if link.take_dirty() {
            self.is_dirty.store(true, SeqCst);
            self.host.request_callback();
        }
    }
}

impl Instance {
    pub(super) unsafe fn from_ptr<'a>(plugin: *const clap_plugin) -> &'a Self {
        unsafe { &*plugin.cast() }
    }

    fn link(&self) -> &HostLink {
        self.shared.model.host_link()
    }
}

pub unsafe fn create<P: ClapPlugin>(host: *const clap_host) -> *const clap_plugin {
    let host = Arc::new(unsafe { Host::new(host) });
    let (wrapper, model) = capture_model(|| unsafe { Wrapper::<P>::new(host.as_ptr()) });
    let plugin = *wrapper.clap_plugin.borrow();
    // nice-plug's `destroy` releases this reference.
    std::mem::forget(wrapper);
    let get_table =
        |id: &CStr| -> *const c_void { call_inner!(plugin.get_extension, &plugin, id.as_ptr()) };
    let inner = Tables {
        plugin,
        params: unsafe { *get_table(CLAP_EXT_PARAMS).cast() },
        state: unsafe { *get_table(CLAP_EXT_STATE).cast() },
    };
    let ports = unsafe {
        Ports::new(
            *get_table(CLAP_EXT_AUDIO_PORTS).cast(),
            *get_table(CLAP_EXT_AUDIO_PORTS_CONFIG).cast(),
            P::AUDIO_IO_LAYOUTS,
        )
    };
    let mut outer = inner;
    outer.plugin.destroy = Some(destroy);
    outer.plugin.activate = Some(activate);
    outer.plugin.deactivate = Some(deactivate);
    outer.plugin.reset = Some(reset);
    outer.plugin.process = Some(process);
    outer.plugin.get_extension = Some(get_extension);
    outer.plugin.on_main_thread = Some(on_main_thread);
    outer.params.get_info = Some(get_param_info);
    outer.params.flush = Some(flush_params);
    outer.state.load = Some(load_state);
    let shared = Arc::new(Shared {
        host,
        model,
        is_dirty: AtomicBool::new(false),
    });
    let notifier = Arc::downgrade(&shared);
    shared.model.host_link().set_notifier(notifier);
    let instance = Instance {
        outer,
        inner,
        ports,
        shared,
        buffer_adapter: Mutex::new(None),
    };
    Box::into_raw(Box::new(instance)).cast()
}

unsafe extern "C" fn destroy(plugin: *const clap_plugin) {
    let this = unsafe { Box::from_raw(plugin.cast::<Instance>().cast_mut()) };
    call_inner!(this.inner.plugin.destroy, &this.inner.plugin);
}

unsafe extern "C" fn activate(
    plugin: *const clap_plugin,
    sample_rate: f64,
    min_block_size: u32,
    max_block_size: u32,
) -> bool {
    let this = unsafe { Instance::from_ptr(plugin) };
    let mut buffer_adapter = lock(&this.buffer_adapter);
    let is_active = call_inner!(
        this.inner.plugin.activate,
        plugin,
        sample_rate,
        min_block_size,
        max_block_size
    );
    let Some((adapter, latency)) = this.link().finish_activation().filter(|_| is_active) else {
        return false;
    };
    *buffer_adapter = Some(adapter);
    drop(buffer_adapter);
    if this.link().latency.set_reported_samples(latency) {
        this.shared.host.report_latency_change();
    }
    this.link().latency.set_active(true);
    true
}

unsafe extern "C" fn deactivate(plugin: *const clap_plugin) {
    let this = unsafe { Instance::from_ptr(plugin) };
    this.link().latency.set_active(false);
    call_inner!(this.inner.plugin.deactivate, plugin);
}

/// `start_processing` is not a reset: a host also calls it when it wakes the plugin from sleep.
unsafe extern "C" fn reset(plugin: *const clap_plugin) {
    let this = unsafe { Instance::from_ptr(plugin) };
    this.link().set_reset_requested(true);
    call_inner!(this.inner.plugin.reset, plugin);
}

unsafe extern "C" fn on_main_thread(plugin: *const clap_plugin) {
    let this = unsafe { Instance::from_ptr(plugin) };
    call_inner!(this.inner.plugin.on_main_thread, plugin);
    if this.shared.is_dirty.swap(false, SeqCst) {
        this.shared.host.mark_dirty();
    }
}

unsafe fn get_bus(ports: *const clap_audio_buffer, port_count: u32, index: u32) -> Bus {
    if index >= port_count || ports.is_null() {
        return Bus::NONE;
    }
    let port = unsafe { *ports.add(index as usize) };
    Bus {
        channels: port.data32,
        channel_count: port.channel_count as usize,
    }
}

fn create_port(bus: Bus) -> clap_audio_buffer {
    clap_audio_buffer {
        data32: bus.channels,
        data64: ptr::null_mut(),
        channel_count: bus.channel_count as u32,
        latency: 0,
        constant_mask: 0,
    }
}

unsafe extern "C" fn process(
    plugin: *const clap_plugin,
    block: *const clap_process,
) -> clap_process_status {
    let this = unsafe { Instance::from_ptr(plugin) };
    let mut guard = this.buffer_adapter.try_lock();
    let (Some(&block), Ok(Some(adapter))) = (unsafe { block.as_ref() }, guard.as_deref_mut())
    else {
        return CLAP_PROCESS_ERROR;
    };
    let [input, sidechain] =
        [0, 1].map(|index| unsafe { get_bus(block.audio_inputs, block.audio_inputs_count, index) });
    let output = unsafe { get_bus(block.audio_outputs, block.audio_outputs_count, 0) };
    let process_inner = |input, output| {
        let (input, mut output) = (create_port(input), create_port(output));
        let block = clap_process {
            audio_inputs: &input,
            audio_outputs: &mut output,
            audio_inputs_count: 1,
            audio_outputs_count: 1,
            ..block
        };
        call_inner!(this.inner.plugin.process, plugin, &block)
    };
    if output.channel_count > 0 {
        unsafe { (*block.audio_outputs).constant_mask = 0 };
    }
    let sample_count = block.frames_count as usize;
    unsafe { this.link().sidechain.write(sidechain, sample_count) };
    let status = unsafe { adapter.process_block(input, output, sample_count, process_inner) };
    drop(guard);
    this.shared.report_changes();
    match status {
        // nice-plug's translation of `ProcessStatus::Tail`, with which a host never sleeps.
        CLAP_PROCESS_CONTINUE => CLAP_PROCESS_TAIL,
        status => status,
    }
}

static LATENCY: clap_plugin_latency = clap_plugin_latency {
    get: Some(get_latency),
};
static TAIL: clap_plugin_tail = clap_plugin_tail {
    get: Some(get_tail),
};

unsafe extern "C" fn get_latency(plugin: *const clap_plugin) -> u32 {
    let this = unsafe { Instance::from_ptr(plugin) };
    this.link().latency.reported_samples()
}

unsafe extern "C" fn get_tail(plugin: *const clap_plugin) -> u32 {
    let this = unsafe { Instance::from_ptr(plugin) };
    let latency = &this.link().latency;
    latency.compute_tail_samples(&*this.shared.model, latency.reported_samples())
}

unsafe extern "C" fn get_extension(plugin: *const clap_plugin, id: *const c_char) -> *const c_void {
    let this = unsafe { Instance::from_ptr(plugin) };
    if id.is_null() {
        return ptr::null();
    }
    match unsafe { CStr::from_ptr(id) } {
        id if id == CLAP_EXT_LATENCY => ptr::from_ref(&LATENCY).cast(),
        id if id == CLAP_EXT_TAIL => ptr::from_ref(&TAIL).cast(),
        id if id == CLAP_EXT_AUDIO_PORTS => ptr::from_ref(&ports::PORTS).cast(),
        id if id == CLAP_EXT_AUDIO_PORTS_CONFIG => ptr::from_ref(&ports::CONFIGS).cast(),
        id if id == CLAP_EXT_PARAMS => ptr::from_ref(&this.outer.params).cast(),
        id if id == CLAP_EXT_STATE => ptr::from_ref(&this.outer.state).cast(),
        // Offline rendering does not differ from real-time processing.
        id if id == CLAP_EXT_RENDER => ptr::null(),
        _ => call_inner!(this.inner.plugin.get_extension, plugin, id),
    }
}

unsafe extern "C" fn get_param_info(
    plugin: *const clap_plugin,
    index: u32,
    info: *mut clap_param_info,
) -> bool {
    let this = unsafe { Instance::from_ptr(plugin) };
    let Some(entry) = this.shared.model.get_entry(index as usize) else {
        return false;
    };
    let is_written = call_inner!(this.inner.params.get_info, plugin, index, info);
    if is_written && entry.param.is_choice() {
        unsafe { (*info).flags |= CLAP_PARAM_IS_ENUM };
    }
    is_written
}

unsafe extern "C" fn flush_params(
    plugin: *const clap_plugin,
    input: *const clap_input_events,
    output: *const clap_output_events,
) {
    let this = unsafe { Instance::from_ptr(plugin) };
    call_inner!(this.inner.params.flush, plugin, input, output);
    this.shared.report_changes();
}

unsafe extern "C" fn load_state(plugin: *const clap_plugin, stream: *const clap_istream) -> bool {
    let this = unsafe { Instance::from_ptr(plugin) };
    let is_loaded = call_inner!(this.inner.state.load, plugin, stream);
    this.shared.report_changes();
    is_loaded
}
