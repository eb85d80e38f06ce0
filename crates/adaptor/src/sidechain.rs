//! The sidechain's audio. The adaptor declares the bus itself, so nice-plug never sees it.

use std::sync::Mutex;

use crate::buffer_adapter::{Bus, copy_or_silence};
use crate::lock;

pub const MAX_SIDECHAIN_CHANNELS: usize = 2;
pub(crate) const BUS_NAME: &str = "Sidechain";

/// A copy of the current block, because a host may pass the same buffer as an output.
///
/// The audio thread only uses `try_lock`, which can fail only during activation.
#[derive(Default)]
pub(crate) struct Sidechain(Mutex<Block>);

#[derive(Default)]
struct Block {
    buffers: [Vec<f32>; MAX_SIDECHAIN_CHANNELS],
    channel_count: usize,
    /// nice-plug splits a block at each parameter change, and the plugin reads the parts in order.
    read_index: usize,
}

impl Sidechain {
    pub fn allocate(&self, capacity: usize) {
        *lock(&self.0) = Block {
            buffers: std::array::from_fn(|_| vec![0.0; capacity]),
            ..Block::default()
        };
    }

    /// A null channel is silence. A bus of only null channels, or one too long to store, is absent.
    ///
    /// # Safety
    /// `bus` is valid for `sample_count` samples.
    pub unsafe fn write(&self, bus: Bus, sample_count: usize) {
        let Ok(mut block) = self.0.try_lock() else {
            return;
        };
        // SAFETY: guaranteed by the caller.
        let channels = unsafe { bus.pointers() };
        let is_present = sample_count <= block.buffers[0].len()
            && channels.iter().any(|channel| !channel.is_null());
        let channel_count = usize::from(is_present) * channels.len().min(MAX_SIDECHAIN_CHANNELS);
        (block.channel_count, block.read_index) = (channel_count, 0);
        for (buffer, channel) in block.buffers[..channel_count].iter_mut().zip(channels) {
            // SAFETY: the buffer holds `sample_count` samples and is not one of the host's.
            unsafe { copy_or_silence(buffer.as_mut_ptr(), Some(channel), sample_count) };
        }
    }

    pub fn read<T>(&self, sample_count: usize, reader: impl FnOnce(&[&[f32]]) -> T) -> T {
        let Ok(mut block) = self.0.try_lock() else {
            return reader(&[]);
        };
        let range = block.read_index..block.read_index + sample_count;
        block.read_index = range.end;
        if range.end > block.buffers[0].len() {
            return reader(&[]);
        }
        let channels = (block.buffers.each_ref()).map(|buffer| &buffer[range.clone()]);
        reader(&channels[..block.channel_count])
    }
}
