//! The audio format of a recording, and the planar block type.

use anyhow::{Result, bail};
use quell_dsp::{Engine, MAX_CHANNELS, SAMPLE_RATES, Settings};

use super::read_error::ReadError;

/// Samples per block, over all channels. A larger block needs fewer system calls; a smaller one
/// stays in cache.
pub(super) const BLOCK_SAMPLES: usize = 16_384;

/// One `Vec` of samples for each channel, all of one length.
pub type Block = Vec<Vec<f32>>;

pub fn count_frames(block: &Block) -> usize {
    block.first().map_or(0, Vec::len)
}

/// How a sample is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleFormat {
    /// `bits` significant bits at the top of `bytes` bytes.
    Integer {
        bits: u32,
        bytes: usize,
    },
    Float32,
    Float64,
}

impl SampleFormat {
    pub(super) fn integer(bits: u32) -> Self {
        Self::Integer {
            bits,
            bytes: bits.div_ceil(8) as usize,
        }
    }

    /// Whether an `f32` has too few significant bits for its samples.
    pub(super) fn exceeds_f32(self) -> bool {
        matches!(self, Self::Integer { bits: 25.., .. } | Self::Float64)
    }

    pub(super) fn byte_count(self) -> usize {
        match self {
            Self::Integer { bytes, .. } => bytes,
            Self::Float32 => 4,
            Self::Float64 => 8,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub sample_rate: u32,
    pub channels: usize,
    /// The format that represents the decoded samples exactly, and so the output's format.
    pub(super) sample_format: SampleFormat,
    /// WAV's `dwChannelMask`, or 0 if the channels have no positions.
    pub(super) channel_mask: u32,
}

impl Spec {
    /// Rejects a channel count or sample rate that the engine does not support, before any buffer
    /// is sized from it.
    pub(super) fn check_limits(self) -> Result<Self> {
        let (rate, channels) = (self.sample_rate, self.channels);
        if !(1..=MAX_CHANNELS).contains(&channels) {
            bail!(ReadError::unrecoverable(format!(
                "the file has {channels} channels, and Quell supports 1 to {MAX_CHANNELS}"
            )));
        }
        if !SAMPLE_RATES.contains(&(rate as f32)) {
            let (min_rate, max_rate) = SAMPLE_RATES.into_inner();
            bail!(ReadError::with_ffmpeg_options(
                format!(
                    "the sample rate is {rate} Hz, and Quell supports {min_rate} to {max_rate} Hz"
                ),
                format!("-ar {}", (rate as f32).clamp(min_rate, max_rate)),
            ));
        }
        Ok(self)
    }

    /// Whether the layout is plain mono or stereo, which needs no channel mask.
    pub(super) fn is_mono_or_stereo(&self) -> bool {
        matches!(
            (self.channels, self.channel_mask),
            (1, 0 | 0b100) | (2, 0 | 0b11)
        )
    }

    pub fn create_engine(&self, settings: &Settings) -> Result<Engine> {
        Ok(Engine::new(
            self.sample_rate as f32,
            self.channels,
            settings,
        )?)
    }

    pub fn seconds_to_frames(&self, seconds: f64) -> u64 {
        (seconds * f64::from(self.sample_rate)).round() as u64
    }

    pub fn frames_to_seconds(&self, frame_count: u64) -> f64 {
        frame_count as f64 / f64::from(self.sample_rate)
    }

    pub fn generate_silence(self, frame_count: usize) -> impl Iterator<Item = Block> {
        let step = self.block_frame_count();
        let create_block =
            move |start: usize| vec![vec![0.0; step.min(frame_count - start)]; self.channels];
        (0..frame_count).step_by(step).map(create_block)
    }

    pub(super) fn block_frame_count(&self) -> usize {
        BLOCK_SAMPLES / self.channels
    }
}
