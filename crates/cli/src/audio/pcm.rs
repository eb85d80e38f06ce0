//! Conversions between planar blocks, interleaved samples and packed bytes.
//!
//! Each loop's iterator owns a copy of `convert`, which must capture by value. A captured
//! reference could alias the output, and would prevent vectorisation.

use fearless_simd::{Level, dispatch};

use super::spec::{Block, count_frames};

/// Returns the samples of `block` in frame order. `buffer` is unused for mono.
pub fn interleave<'a>(block: &'a Block, buffer: &'a mut Vec<f32>) -> &'a [f32] {
    if let [mono] = &block[..] {
        return mono;
    }
    buffer.resize(block.len() * count_frames(block), 0.0);
    for (channel, plane) in block.iter().enumerate() {
        for (frame, &sample) in buffer.chunks_exact_mut(block.len()).zip(plane) {
            frame[channel] = sample;
        }
    }
    buffer
}

/// Replaces the planes of `block` with the converted `samples`.
pub fn deinterleave<T: Copy>(samples: &[T], block: &mut Block, convert: impl Fn(T) -> f32 + Copy) {
    let channel_count = block.len();
    for (channel, plane) in block.iter_mut().enumerate() {
        plane.resize(samples.len() / channel_count, 0.0);
        let plane = &mut plane[..];
        dispatch!(Level::new(), _ => {
            // Without a stride the loop vectorises.
            if channel_count == 1 {
                for (output, value) in plane.iter_mut().zip(samples.iter().copied().map(convert)) {
             *output = value;
                }
            } else {
                let frames = samples.chunks_exact(channel_count);
         let values = frames.map(move |frame| convert(frame[channel]));
         for (output, value) in plane.iter_mut().zip(values) {
             *output = value;
                }
            }
        });
    }
}

/// Replaces `bytes` with the `N` bytes that `convert` returns for each sample.
pub fn pack_samples<T: Copy, const N: usize>(
    samples: &[T],
    bytes: &mut Vec<u8>,
    convert: impl Fn(T) -> [u8; N] + Copy,
) {
    bytes.resize(N * samples.len(), 0);
    let packed_samples = bytes.as_chunks_mut().0;
    dispatch!(Level::new(), _ => {
        for (packed, value) in packed_samples.iter_mut().zip(samples.iter().copied().map(convert)) {
         *packed = value;
        }
    });
}

/// Replaces `bytes` with the low `byte_count` bytes of each converted sample, little-endian.
pub fn pack_integers(
    samples: &[i32],
    byte_count: usize,
    bytes: &mut Vec<u8>,
    convert: impl Fn(i32) -> i32 + Copy,
) {
    match byte_count {
        1 => pack_samples(samples, bytes, move |sample| [convert(sample) as u8]),
        2 => pack_samples(samples, bytes, move |sample| {
            (convert(sample) as i16).to_le_bytes()
        }),
        3 => pack_samples(samples, bytes, move |sample| {
            let [low, middle, high, _] = convert(sample).to_le_bytes();
            [low, middle, high]
        }),
        _ => pack_samples(samples, bytes, move |sample| convert(sample).to_le_bytes()),
    }
}
