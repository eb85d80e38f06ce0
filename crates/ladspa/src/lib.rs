//! Quell as the LADSPA plugins `quell_mono` and `quell_stereo`.

pub mod abi;
mod instance;
mod ports;

use std::ffi::{CStr, CString, c_ulong};
use std::ptr;
use std::sync::LazyLock;

use abi::{Descriptor, Handle, PROPERTY_HARD_RT_CAPABLE};
use instance::Instance;
use ports::list_ports;

/// "QL" in ASCII, then the channel count. Hosts that save projects by id depend on it.
const UNIQUE_ID_BASE: c_ulong = 0x51_4c_00;

static DESCRIPTORS: LazyLock<[Descriptor; 2]> = LazyLock::new(|| {
    [
        build_descriptor::<1>(c"quell_mono", c"Quell (mono)"),
        build_descriptor::<2>(c"quell_stereo", c"Quell (stereo)"),
    ]
});

/// The library's entry point. Returns null for an index past the last plugin.
#[unsafe(no_mangle)]
pub extern "C" fn ladspa_descriptor(index: c_ulong) -> *const Descriptor {
    DESCRIPTORS
        .get(index as usize)
        .map_or(ptr::null(), ptr::from_ref)
}

/// The port arrays are leaked, because a host may read them until it unloads the library.
fn build_descriptor<const CHANNEL_COUNT: usize>(
    label: &'static CStr,
    name: &'static CStr,
) -> Descriptor {
    let ports = list_ports(CHANNEL_COUNT);
    let names = ports.iter().map(|port| {
        let name = CString::new(port.name(CHANNEL_COUNT)).expect("port names contain no NUL");
        name.into_raw().cast_const()
    });
    Descriptor {
        unique_id: UNIQUE_ID_BASE + CHANNEL_COUNT as c_ulong,
        label: label.as_ptr(),
        properties: PROPERTY_HARD_RT_CAPABLE,
        name: name.as_ptr(),
        maker: c"Quell".as_ptr(),
        copyright: c"MIT OR Apache-2.0".as_ptr(),
        port_count: ports.len() as c_ulong,
        port_descriptors: leak_array(ports.iter().map(|port| port.flags())),
        port_names: leak_array(names),
        port_range_hints: leak_array(ports.iter().map(|port| port.range_hint())),
        implementation_data: ptr::null_mut(),
        instantiate: instantiate::<CHANNEL_COUNT>,
        connect_port,
        activate,
        run,
        run_adding: None,
        set_run_adding_gain: None,
        deactivate: None,
        cleanup,
    }
}

fn leak_array<T: 'static>(items: impl Iterator<Item = T>) -> *const T {
    items.collect::<Vec<_>>().leak().as_ptr()
}

/// Returns null for a sample rate that the engine does not support.
extern "C" fn instantiate<const CHANNEL_COUNT: usize>(
    _: *const Descriptor,
    sample_rate: c_ulong,
) -> Handle {
    Instance::new(sample_rate as f32, CHANNEL_COUNT).map_or(ptr::null_mut(), |instance| {
        Box::into_raw(Box::new(instance)).cast()
    })
}

// LADSPA guarantees to the four functions below that `handle` comes from `instantiate`, is not used
// after `cleanup`, and is used by one thread at a time.

unsafe extern "C" fn connect_port(handle: Handle, port_index: c_ulong, buffer: *mut f32) {
    // SAFETY: see above.
    unsafe { &mut *handle.cast::<Instance>() }.connect_port(port_index as usize, buffer);
}

unsafe extern "C" fn activate(handle: Handle) {
    // SAFETY: see above.
    unsafe { &mut *handle.cast::<Instance>() }.request_reset();
}

unsafe extern "C" fn run(handle: Handle, frame_count: c_ulong) {
    // SAFETY: see above. LADSPA also requires buffers of at least `frame_count` samples.
    unsafe { (*handle.cast::<Instance>()).run(frame_count as usize) };
}

unsafe extern "C" fn cleanup(handle: Handle) {
    // SAFETY: see above.
    drop(unsafe { Box::from_raw(handle.cast::<Instance>()) });
}
