//! Ring buffers of samples. Their length is a whole number of hops, so no hop wraps around the end.

use crate::math::vector::AlignedBuffer;
use crate::spectrum::framing::Framing;

/// +60 dBFS. A larger magnitude is treated as corrupt data.
pub const MAX_SAMPLE: f32 = 1000.0;

/// -360 dBFS. A smaller magnitude could become denormal during processing.
const MIN_SAMPLE: f32 = 1e-18;

/// Replaces NaN, and a magnitude outside `MIN_SAMPLE..=MAX_SAMPLE`, with 0.
#[inline(always)]
pub fn sanitise_sample(sample: f32) -> f32 {
    let is_valid = (sample.abs() >= MIN_SAMPLE) & (sample.abs() <= MAX_SAMPLE);
    if is_valid { sample } else { 0.0 }
}

/// The write position, which all channels' rings share.
#[derive(Clone, Copy)]
pub struct Cursor {
    hop_samples: usize,
    ring_length: usize,
    /// The index of the first sample of the current hop.
    hop_start: usize,
    hop_offset: usize,
}

impl Cursor {
    pub fn new(framing: &Framing, max_delay: usize) -> Self {
        let ring_length = (max_delay.div_ceil(framing.hop_samples) + 1) * framing.hop_samples;
        Self {
            hop_samples: framing.hop_samples,
            ring_length,
            hop_start: 0,
            hop_offset: 0,
        }
    }

    pub fn allocate_ring(&self) -> AlignedBuffer {
        AlignedBuffer::new(self.ring_length)
    }

    pub fn ring_length(&self) -> usize {
        self.ring_length
    }

    /// The number of samples of the current hop that have been written.
    #[inline]
    pub fn hop_offset(&self) -> usize {
        self.hop_offset
    }

    /// The indices of the next `sample_count` samples, which lie within the current hop.
    #[inline]
    pub fn write_range(&self, sample_count: usize) -> std::ops::Range<usize> {
        self.delayed_index(0)..self.delayed_index(0) + sample_count
    }

    pub fn rewind(&mut self) {
        (self.hop_start, self.hop_offset) = (0, 0);
    }

    /// The index of the sample that precedes the write position by `delay` samples.
    #[inline]
    pub fn delayed_index(&self, delay: usize) -> usize {
        let write_index = self.hop_start + self.hop_offset;
        if write_index >= delay {
            write_index - delay
        } else {
            write_index + self.ring_length - delay
        }
    }

    /// The number of samples until the hop is complete or the read index at `delay` wraps.
    #[inline]
    pub fn contiguous_sample_count(&self, delay: usize) -> usize {
        (self.hop_samples - self.hop_offset).min(self.ring_length - self.delayed_index(delay))
    }

    /// Returns whether the samples completed a hop.
    #[inline]
    pub fn advance(&mut self, sample_count: usize) -> bool {
        self.hop_offset += sample_count;
        let is_complete = self.hop_offset == self.hop_samples;
        if is_complete {
            self.hop_start = (self.hop_start + self.hop_samples) % self.ring_length;
            self.hop_offset = 0;
        }
        is_complete
    }

    /// The indices of the hop that is `age` hops before the current one. Call between hops.
    #[inline]
    pub fn past_hop_range(&self, age: usize) -> std::ops::Range<usize> {
        let start = self.delayed_index(age * self.hop_samples);
        start..start + self.hop_samples
    }
}
