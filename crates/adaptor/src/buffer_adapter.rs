//! Maps the buffers that a host passes to the layout that the plugin was activated with.
//!
//! A missing input is silence, a missing output is discarded, and an output beyond the layout is
//! silent. Buffers that already match the layout are not copied.

use std::ptr;

use crate::AudioFormat;

/// Bounds the memory in hosts that declare an arbitrarily large block size. It is 1.37 s at
/// 192 kHz, and a longer block cannot be remapped.
const MAX_SCRATCH_SAMPLES: usize = 1 << 18;
/// The largest layout that can be remapped: 7.1.
const MAX_CHANNELS: usize = 8;

/// A host's array of channel pointers. The array may be null, and so may any pointer in it.
#[derive(Clone, Copy)]
pub struct Bus {
    pub channels: *mut *mut f32,
    pub channel_count: usize,
}

impl Bus {
    pub const NONE: Self = Self {
        channels: ptr::null_mut(),
        channel_count: 0,
    };

    /// # Safety
    /// `channels` is null or holds `channel_count` pointers.
    pub unsafe fn pointers<'a>(self) -> &'a [*mut f32] {
        if self.channels.is_null() {
            return &[];
        }
        // SAFETY: guaranteed by the caller.
        unsafe { std::slice::from_raw_parts(self.channels, self.channel_count) }
    }
}

/// The default has no channels, and so passes only parameter changes.
#[derive(Default)]
pub struct BufferAdapter {
    input_count: usize,
    /// One for each output.
    scratch_buffers: Vec<Vec<f32>>,
}

impl BufferAdapter {
    pub fn new(format: AudioFormat) -> Self {
        let capacity = format.max_block_size.min(MAX_SCRATCH_SAMPLES);
        Self {
            input_count: format.input_count,
            scratch_buffers: vec![vec![0.0; capacity]; format.output_count],
        }
    }

    /// The longest block that can be remapped, in samples.
    pub fn capacity(&self) -> usize {
        self.scratch_buffers.first().map_or(0, Vec::len)
    }

    /// nice-plug copies each input to its output, so no other two channels may share a buffer.
    fn matches_layout(&self, inputs: &[*mut f32], outputs: &[*mut f32]) -> bool {
        let is_unaliased = |(channel, buffer): (usize, &*mut f32)| {
            let aliases = |(other_channel, output): (usize, &*mut f32)| {
                other_channel != channel && output == buffer
            };
            !buffer.is_null() && !outputs.iter().enumerate().any(aliases)
        };
        (inputs.len(), outputs.len()) == (self.input_count, self.scratch_buffers.len())
            && inputs.iter().enumerate().all(is_unaliased)
            && outputs.iter().enumerate().all(is_unaliased)
    }

    /// Calls `process` once, with buses that match the layout or with empty buses.
    ///
    /// # Safety
    /// Each non-null array holds `channel_count` pointers, and each non-null pointer is valid for
    /// `sample_count` samples.
    pub unsafe fn process_block<T>(
        &mut self,
        input: Bus,
        output: Bus,
        sample_count: usize,
        process: impl FnOnce(Bus, Bus) -> T,
    ) -> T {
        // SAFETY: guaranteed by the caller.
        let (inputs, outputs) = unsafe { (input.pointers(), output.pointers()) };
        // Hosts flush parameter changes this way. Processing silence instead would insert a gap.
        let has_output = outputs.iter().any(|buffer| !buffer.is_null());
        if sample_count == 0 || self.scratch_buffers.is_empty() || !has_output {
            return process(Bus::NONE, Bus::NONE);
        }
        if self.matches_layout(inputs, outputs) {
            return process(input, output);
        }

        let mut pointers = [ptr::null_mut(); MAX_CHANNELS];
        let output_count = self.scratch_buffers.len();
        let result = if sample_count <= self.capacity() && output_count <= MAX_CHANNELS {
            for (channel, scratch) in self.scratch_buffers.iter_mut().enumerate() {
                pointers[channel] = scratch.as_mut_ptr();
                // SAFETY: the scratch buffer is long enough, and is not one of the host's.
                unsafe { copy_or_silence(pointers[channel], inputs.get(channel), sample_count) };
            }
            let channels = pointers.as_mut_ptr();
            let create_bus = |channel_count| Bus {
                channels,
                channel_count,
            };
            process(create_bus(self.input_count), create_bus(output_count))
        } else {
            process(Bus::NONE, Bus::NONE)
        };
        // In reverse, so that a buffer which several outputs share ends with the first of them.
        for (channel, &buffer) in outputs.iter().enumerate().rev() {
            if !buffer.is_null() {
                // SAFETY: as above.
                unsafe { copy_or_silence(buffer, pointers.get(channel), sample_count) };
            }
        }
        result
    }
}

/// Writes silence if `source` is absent or null.
///
/// # Safety
/// Both buffers hold `sample_count` samples and do not overlap.
pub unsafe fn copy_or_silence(buffer: *mut f32, source: Option<&*mut f32>, sample_count: usize) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        match source.filter(|source| !source.is_null()) {
            Some(&source) => buffer.copy_from_nonoverlapping(source, sample_count),
            None => buffer.write_bytes(0, sample_count),
        }
    }
}
