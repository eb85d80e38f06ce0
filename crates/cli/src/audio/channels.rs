//! Splits off the channels that are processed, and merges them back with the untouched ones.

use std::collections::VecDeque;

use anyhow::{Result, ensure};

use super::spec::{Block, count_frames};

/// A set of channels. It is written as a comma-separated list of numbers that start at 1.
#[derive(Clone, Debug)]
pub struct ChannelSelection {
    /// Zero-based, ascending and not empty.
    indices: Vec<usize>,
}

impl ChannelSelection {
    pub fn channel_count(&self) -> usize {
        self.indices.len()
    }

    /// Fails unless a file of `channel_count` channels has all the selected ones.
    pub fn check_range(&self, channel_count: usize) -> Result<()> {
        ensure!(
            self.indices.iter().all(|&index| index < channel_count),
            "--channels {self} is out of range: the file's channel count is {channel_count}"
        );
        Ok(())
    }

    /// Removes the other planes from `block`.
    pub(super) fn retain_planes(&self, block: &mut Block) {
        for (position, &index) in self.indices.iter().enumerate() {
            block.swap(position, index);
        }
        block.truncate(self.indices.len());
    }
}

impl std::str::FromStr for ChannelSelection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse_index = |number: &str| {
            let index = number.trim().parse::<usize>().ok()?.checked_sub(1)?;
            (index < quell_dsp::MAX_CHANNELS).then_some(index)
        };
        let indices: Option<Vec<_>> = text.split(',').map(parse_index).collect();
        let mut indices = indices.ok_or_else(|| {
            format!(
                "expected channel numbers from 1 to {}, separated by commas, such as 1,2",
                quell_dsp::MAX_CHANNELS
            )
        })?;
        indices.sort_unstable();
        indices.dedup();
        Ok(Self { indices })
    }
}

impl std::fmt::Display for ChannelSelection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let numbers: Vec<_> = self
            .indices
            .iter()
            .map(|index| (index + 1).to_string())
            .collect();
        formatter.write_str(&numbers.join(","))
    }
}

/// Queues the input while its selected channels pass through the engine. `f64` represents every
/// sample format exactly.
pub struct Passthrough {
    selection: ChannelSelection,
    channel_count: usize,
    queue: VecDeque<f64>,
    merged: Vec<f64>,
}

impl Passthrough {
    pub fn new(selection: ChannelSelection, channel_count: usize) -> Self {
        Self {
            selection,
            channel_count,
            queue: VecDeque::new(),
            merged: Vec::new(),
        }
    }

    pub fn push(&mut self, interleaved: &[f64]) {
        self.queue.extend(interleaved);
    }

    /// Returns the oldest queued frames, interleaved, with `processed` in the selected channels.
    pub fn merge_block(&mut self, processed: &Block) -> &[f64] {
        self.merged.clear();
        self.merged.extend(
            self.queue
                .drain(..count_frames(processed) * self.channel_count),
        );
        for (&index, plane) in self.selection.indices.iter().zip(processed) {
            for (frame, &sample) in self.merged.chunks_exact_mut(self.channel_count).zip(plane) {
                frame[index] = sample.into();
            }
        }
        &self.merged
    }
}
