//! Channel layouts, and port descriptions with which a test can pass mismatched buffers.

use std::ops::Range;

use clack_host::prelude::ClapId;

pub(crate) const MAX_CHANNELS: usize = 8;

/// Returns a pointer to the start of `block` in each channel, padded with null pointers.
pub(crate) fn get_channel_pointers(
    channels: &mut [Vec<f32>],
    block: Range<usize>,
) -> [*mut f32; MAX_CHANNELS] {
    let mut pointers = [std::ptr::null_mut(); MAX_CHANNELS];
    for (pointer, channel) in pointers.iter_mut().zip(channels) {
        *pointer = channel[block.clone()].as_mut_ptr();
    }
    pointers
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub name: String,
    pub input_count: usize,
    pub output_count: usize,
    pub(crate) id: ClapId,
}

/// The buffers of one audio port in a process call. They need not match the layout.
#[derive(Clone, Debug)]
pub enum Port {
    Absent,
    /// Declares this channel count, with a null channel array.
    Null(usize),
    /// Each channel's buffer index, or `None` for a null pointer.
    Mapped(Vec<Option<usize>>),
}

/// A [`Port`] resolved to the raw pointers that CLAP and VST3 take.
pub(crate) struct RawPort {
    /// 0 for [`Port::Absent`], otherwise 1.
    port_count: usize,
    pub channel_count: usize,
    pointers: Option<Vec<*mut f32>>,
}

impl RawPort {
    /// Resolves the input, output and sidechain `ports` against `buffers`. Also returns the length
    /// of the shortest buffer, in samples.
    pub fn resolve(ports: [&Port; 3], buffers: &mut [Vec<f32>]) -> ([Self; 3], usize) {
        let sample_count = buffers.iter().map(Vec::len).min().unwrap_or(0);
        let buffer_pointers: Vec<_> = buffers.iter_mut().map(Vec::as_mut_ptr).collect();
        let get_pointer = |buffer_index: &Option<usize>| {
            buffer_index.map_or(std::ptr::null_mut(), |index| buffer_pointers[index])
        };
        let raw_ports = ports.map(|port| {
            let (port_count, channel_count, pointers) = match port {
                Port::Absent => (0, 0, None),
                Port::Null(channel_count) => (1, *channel_count, None),
                Port::Mapped(indices) => (
                    1,
                    indices.len(),
                    Some(indices.iter().map(get_pointer).collect()),
                ),
            };
            Self {
                port_count,
                channel_count,
                pointers,
            }
        });
        (raw_ports, sample_count)
    }

    /// Returns the input and output port counts. A sidechain counts only after a main input.
    pub fn count_ports([input, output, sidechain]: &[Self; 3]) -> [usize; 2] {
        [
            input.port_count * (1 + sidechain.port_count),
            output.port_count,
        ]
    }

    pub fn as_mut_ptr(&mut self) -> *mut *mut f32 {
        self.pointers
            .as_mut()
            .map_or(std::ptr::null_mut(), Vec::as_mut_ptr)
    }
}
