//! The built LADSPA library, called through its C interface.

use std::ffi::{CStr, c_ulong};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use quell_dsp::Param;
use quell_ladspa::abi::{Descriptor, Handle};

use super::{Subject, measure_wall_time};
use crate::Case;

type DescriptorFunction = unsafe extern "C" fn(c_ulong) -> *const Descriptor;

pub struct LadspaSubject {
    /// Points into `_library`.
    descriptor: &'static Descriptor,
    handle: Handle,
    /// One value per port, which the plugin holds pointers to. Those of the audio ports are unused.
    _port_values: Vec<f32>,
    activation_time: Duration,
    _library: Library,
}

impl LadspaSubject {
    pub fn new(case: &Case) -> Result<Self> {
        ensure!(
            (1..=2).contains(&case.channel_count) && !case.automate && !case.editor,
            "the ladspa subject requires --channels 1 or 2, without --automate or --editor"
        );
        // SAFETY: `case.bundle` is Quell's LADSPA library, which has no initialisers.
        let library = unsafe { Library::new(&case.bundle) }?;
        // SAFETY: LADSPA defines the symbol's type. Descriptor n has n + 1 channels.
        let descriptor = unsafe {
            let get_descriptor = library.get::<DescriptorFunction>(b"ladspa_descriptor")?;
            get_descriptor(case.channel_count as c_ulong - 1).as_ref()
        }
        .with_context(|| format!("no LADSPA plugin for {} channels", case.channel_count))?;

        // SAFETY: `descriptor` is the plugin's own.
        let (handle, activation_time) = measure_wall_time(|| unsafe {
            (descriptor.instantiate)(descriptor, case.sample_rate as c_ulong)
        });
        ensure!(
            !handle.is_null(),
            "the LADSPA plugin rejected a sample rate of {} Hz",
            case.sample_rate
        );

        let settings = case.build_settings();
        let mut port_values = vec![0.0; descriptor.port_count as usize];
        for (index, value) in port_values.iter_mut().enumerate() {
            // SAFETY: `port_names` has `port_count` NUL-terminated strings.
            let name = unsafe { CStr::from_ptr(*descriptor.port_names.add(index)) }.to_str()?;
            let param = Param::ALL
                .into_iter()
                .find(|param| param.spec().name == name);
            *value = param.map_or(0.0, |param| settings.get(param));
            // SAFETY: `port_values` outlives the instance and is never reallocated.
            unsafe { (descriptor.connect_port)(handle, index as c_ulong, value) };
        }
        // SAFETY: `handle` is a live instance.
        unsafe { (descriptor.activate)(handle) };
        Ok(Self {
            descriptor,
            handle,
            _port_values: port_values,
            activation_time,
            _library: library,
        })
    }
}

impl Subject for LadspaSubject {
    fn process(&mut self, buffer: &mut [Vec<f32>], _: usize) -> Result<()> {
        let (channel_count, frame_count) = (buffer.len(), buffer[0].len());
        // The first ports are the inputs and then the outputs, which are connected in place.
        for port_index in 0..2 * channel_count {
            let plane = buffer[port_index % channel_count].as_mut_ptr();
            // SAFETY: `plane` stays valid for the call to `run` below.
            unsafe { (self.descriptor.connect_port)(self.handle, port_index as c_ulong, plane) };
        }
        // SAFETY: every port is connected, and each audio port has `frame_count` samples.
        unsafe { (self.descriptor.run)(self.handle, frame_count as c_ulong) };
        Ok(())
    }

    fn activation_time(&self) -> Duration {
        self.activation_time
    }

    fn close(self: Box<Self>) {
        // SAFETY: `handle` is not used again, and the library is still loaded.
        unsafe { (self.descriptor.cleanup)(self.handle) };
    }
}
