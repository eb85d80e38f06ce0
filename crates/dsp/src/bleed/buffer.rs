//! The canceller's large arrays.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::math::complex::ComplexBlock;

/// An array of `T` in an anonymous memory map, whose pages the operating system commits only once
/// Bleed is used. An allocator would clear, and so commit, part of a zeroed allocation.
pub struct LazyBuffer<T> {
    bytes: MmapMut,
    element_type: PhantomData<T>,
}

impl<T: Pod> LazyBuffer<T> {
    pub fn new(length: usize) -> Self {
        Self {
            bytes: MmapMut::map_anon(length * size_of::<T>())
                .expect("cannot map memory for the bleed canceller"),
            element_type: PhantomData,
        }
    }

    pub fn clear(&mut self) {
        self.bytes.fill(0);
    }
}

impl<T: Pod> Deref for LazyBuffer<T> {
    type Target = [T];
    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes)
    }
}

impl<T: Pod> DerefMut for LazyBuffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes)
    }
}

/// A ring buffer of spectra.
pub struct SpectrumHistory {
    blocks: LazyBuffer<ComplexBlock>,
    vector_count: usize,
    frame_count: usize,
    newest_index: usize,
}

impl SpectrumHistory {
    pub fn new(vector_count: usize, frame_count: usize) -> Self {
        Self {
            blocks: LazyBuffer::new(vector_count * frame_count),
            vector_count,
            frame_count,
            newest_index: 0,
        }
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    pub fn frame_count(&self) -> usize {
        self.frame_count
    }

    /// Makes the oldest frame the newest, and returns it to be overwritten.
    #[inline(always)]
    pub fn advance(&mut self) -> &mut [ComplexBlock] {
        self.newest_index = self
            .newest_index
            .checked_sub(1)
            .unwrap_or(self.frame_count - 1);
        self.newest_mut()
    }

    #[inline(always)]
    pub fn newest_mut(&mut self) -> &mut [ComplexBlock] {
        &mut self.blocks[self.newest_index * self.vector_count..][..self.vector_count]
    }

    /// The frame that is `age` frames older than the newest. `age` is below `frame_count`.
    #[inline(always)]
    pub fn frame(&self, age: usize) -> &[ComplexBlock] {
        let index = self.newest_index + age;
        let index = index.checked_sub(self.frame_count).unwrap_or(index);
        &self.blocks[index * self.vector_count..][..self.vector_count]
    }
}
