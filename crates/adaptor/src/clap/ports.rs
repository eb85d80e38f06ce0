//! Adds a sidechain input port to each of nice-plug's port configurations.
//!
//! The sidechain is mono for a mono main input, and otherwise stereo. Each layout with a mono or
//! stereo input has a second configuration, with the other channel count.

use std::ffi::c_char;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use clap_sys::ext::audio_ports::{
    CLAP_PORT_MONO, CLAP_PORT_STEREO, clap_audio_port_info, clap_plugin_audio_ports,
};
use clap_sys::ext::audio_ports_config::{clap_audio_ports_config, clap_plugin_audio_ports_config};
use clap_sys::id::{CLAP_INVALID_ID, clap_id};
use clap_sys::plugin::clap_plugin;
use clap_sys::string_sizes::CLAP_NAME_SIZE;
use nice_plug::prelude::AudioIOLayout;

use super::instance::Instance;
use crate::sidechain::BUS_NAME;

/// nice-plug gives the main ports the ids 0 and 1.
const SIDECHAIN_PORT_ID: clap_id = 2;
/// Added to a layout's index for its second configuration. Hosts save these ids.
const ALTERNATIVE_ID_OFFSET: clap_id = 256;

struct Config {
    id: clap_id,
    layout_index: u32,
    name: String,
    sidechain_channel_count: u32,
}

pub struct Ports {
    inner_ports: clap_plugin_audio_ports,
    inner_configs: clap_plugin_audio_ports_config,
    configs: Vec<Config>,
    sidechain_channel_count: AtomicU32,
}

impl Ports {
    pub fn new(
        inner_ports: clap_plugin_audio_ports,
        inner_configs: clap_plugin_audio_ports_config,
        layouts: &[AudioIOLayout],
    ) -> Self {
        let (mut configs, mut alternatives) = (Vec::new(), Vec::new());
        for (layout_index, layout) in (0..).zip(layouts) {
            let input_count = layout.main_input_channels.map_or(0, |count| count.get());
            configs.push(Config {
                id: layout_index,
                layout_index,
                name: layout.name(),
                sidechain_channel_count: input_count.clamp(1, 2),
            });
            let (sidechain_channel_count, kind) = match input_count {
                1 => (2, "stereo"),
                2 => (1, "mono"),
                _ => continue,
            };
            alternatives.push(Config {
                id: layout_index + ALTERNATIVE_ID_OFFSET,
                layout_index,
                name: format!("{}, {kind} sidechain", layout.name()),
                sidechain_channel_count,
            });
        }
        configs.append(&mut alternatives);
        let default_count = configs
            .first()
            .map_or(2, |config| config.sidechain_channel_count);
        Self {
            inner_ports,
            inner_configs,
            configs,
            sidechain_channel_count: AtomicU32::new(default_count),
        }
    }
}

pub static PORTS: clap_plugin_audio_ports = clap_plugin_audio_ports {
    count: Some(get_port_count),
    get: Some(get_port),
};

pub static CONFIGS: clap_plugin_audio_ports_config = clap_plugin_audio_ports_config {
    count: Some(get_config_count),
    get: Some(get_config),
    select: Some(select_config),
};

fn encode_name(name: &str) -> [c_char; CLAP_NAME_SIZE] {
    let mut encoded = [0; CLAP_NAME_SIZE];
    for (character, byte) in encoded[..CLAP_NAME_SIZE - 1].iter_mut().zip(name.bytes()) {
        *character = byte as c_char;
    }
    encoded
}

extern "C" fn get_port_count(_: *const clap_plugin, is_input: bool) -> u32 {
    1 + u32::from(is_input)
}

unsafe extern "C" fn get_port(
    plugin: *const clap_plugin,
    index: u32,
    is_input: bool,
    info: *mut clap_audio_port_info,
) -> bool {
    let ports = &unsafe { Instance::from_ptr(plugin) }.ports;
    if index == 0 {
        return call_inner!(ports.inner_ports.get, plugin, index, is_input, info);
    }
    if (index, is_input) != (1, true) || info.is_null() {
        return false;
    }
    let channel_count = ports.sidechain_channel_count.load(Relaxed);
    let port_type = match channel_count {
        1 => CLAP_PORT_MONO,
        _ => CLAP_PORT_STEREO,
    };
    let sidechain = clap_audio_port_info {
        id: SIDECHAIN_PORT_ID,
        name: encode_name(BUS_NAME),
        flags: 0,
        channel_count,
        port_type: port_type.as_ptr(),
        in_place_pair: CLAP_INVALID_ID,
    };
    unsafe { info.write(sidechain) };
    true
}

unsafe extern "C" fn get_config_count(plugin: *const clap_plugin) -> u32 {
    unsafe { Instance::from_ptr(plugin) }.ports.configs.len() as u32
}

unsafe extern "C" fn get_config(
    plugin: *const clap_plugin,
    index: u32,
    info: *mut clap_audio_ports_config,
) -> bool {
    let ports = &unsafe { Instance::from_ptr(plugin) }.ports;
    let Some(config) = ports.configs.get(index as usize) else {
        return false;
    };
    let is_written = call_inner!(ports.inner_configs.get, plugin, config.layout_index, info);
    if is_written {
        let info = unsafe { &mut *info };
        (info.id, info.name) = (config.id, encode_name(&config.name));
        info.input_port_count += 1;
    }
    is_written
}

unsafe extern "C" fn select_config(plugin: *const clap_plugin, id: clap_id) -> bool {
    let ports = &unsafe { Instance::from_ptr(plugin) }.ports;
    let Some(config) = ports.configs.iter().find(|config| config.id == id) else {
        return false;
    };
    (ports.sidechain_channel_count).store(config.sidechain_channel_count, Relaxed);
    call_inner!(ports.inner_configs.select, plugin, config.layout_index)
}
