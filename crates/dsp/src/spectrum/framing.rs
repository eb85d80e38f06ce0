//! Frame sizes for a sample rate, and the conversion of times to frames.

use std::ops::RangeInclusive;

use crate::math::vector::{AlignedBuffer, LANES};

/// The supported sample rates in hertz.
pub const SAMPLE_RATES: RangeInclusive<f32> = 8_000.0..=384_000.0;
/// The largest supported channel count.
pub const MAX_CHANNELS: usize = 32;

/// Window sizes are multiples of this, so that half a window is a whole number of vectors.
const SIZE_STEP: usize = 2 * LANES;

/// The number of hops in a window.
pub const OVERLAP: usize = 4;

/// The window is close to 32 ms at every sample rate, so this many bins span about 8 kHz.
pub const SPEECH_BINS: usize = 256;
pub const SPEECH_VECTORS: usize = SPEECH_BINS / LANES;

/// Why an engine could not be created. Each variant holds the invalid value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The sample rate is outside [`SAMPLE_RATES`].
    #[error("the sample rate is {0} Hz, and Quell takes 8000 to 384000 Hz")]
    SampleRate(f32),
    /// The channel count is 0 or over [`MAX_CHANNELS`].
    #[error("there are {0} channels, and Quell takes 1 to 32")]
    ChannelCount(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Framing {
    pub sample_rate: f32,
    pub window_samples: usize,
    pub hop_samples: usize,
}

impl Framing {
    /// Selects the longest window of at most 32 ms whose size has no prime factor above 11.
    pub fn new(sample_rate: f32) -> Result<Self, ConfigError> {
        if !SAMPLE_RATES.contains(&sample_rate) {
            return Err(ConfigError::SampleRate(sample_rate));
        }
        let mut window = sample_rate as usize * 32 / 1000 / SIZE_STEP * SIZE_STEP;
        while !is_efficient_fft_size(window) {
            window -= SIZE_STEP;
        }
        Ok(Self {
            sample_rate,
            window_samples: window,
            hop_samples: window / OVERLAP,
        })
    }

    /// The number of bins from 0 Hz to the Nyquist frequency.
    pub fn bin_count(&self) -> usize {
        self.window_samples / 2 + 1
    }

    /// `bin_count` rounded up to whole vectors. At low sample rates it is padded past 8 kHz, so that
    /// loops over the speech band have a constant length.
    pub fn padded_bin_count(&self) -> usize {
        self.bin_count()
            .max(SPEECH_BINS + 1)
            .next_multiple_of(LANES)
    }

    /// Allocates a zero for each of `padded_bin_count` bins.
    pub fn allocate_bin_buffer(&self) -> AlignedBuffer {
        AlignedBuffer::new(self.padded_bin_count())
    }

    pub fn bin_hz(&self) -> f32 {
        self.sample_rate / self.window_samples as f32
    }

    pub fn hop_seconds(&self) -> f32 {
        self.hop_samples as f32 / self.sample_rate
    }

    /// The position of the end of each sample in a hop, from 0 to 1, for linear ramps.
    pub fn compute_hop_fractions(&self) -> AlignedBuffer {
        AlignedBuffer::from_fn(self.hop_samples, |index| {
            (index + 1) as f32 / self.hop_samples as f32
        })
    }

    pub fn ms_to_samples(&self, ms: f32) -> usize {
        (ms * self.sample_rate / 1000.0).round() as usize
    }

    /// The per-hop coefficient of a one-pole smoother with a time constant of `seconds`.
    pub fn smoothing_coefficient(&self, seconds: f32) -> f32 {
        1.0 - (-self.hop_seconds() / seconds).exp()
    }
}

pub fn validate_channel_count(channel_count: usize) -> Result<(), ConfigError> {
    match channel_count {
        1..=MAX_CHANNELS => Ok(()),
        _ => Err(ConfigError::ChannelCount(channel_count)),
    }
}

fn is_efficient_fft_size(mut size: usize) -> bool {
    for factor in [2, 3, 5, 7, 11] {
        while size.is_multiple_of(factor) {
            size /= factor;
        }
    }
    size == 1
}
