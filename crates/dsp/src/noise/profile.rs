//! A noise profile: a PSD in power per hertz for each channel, which is valid at any sample rate.

use std::ops::RangeInclusive;

use crate::spectrum::framing::{Framing, MAX_CHANNELS};

const BIN_HZ_RANGE: RangeInclusive<f32> = 1.0..=1000.0;
const BIN_COUNT_RANGE: RangeInclusive<usize> = 2..=16_384;
/// The maximum is the power of a +60 dBFS signal in a bandwidth of 1 Hz.
const DENSITY_RANGE: RangeInclusive<f32> = 0.0..=1e6;

/// Why [`Profile::new`] rejected its arguments. Each variant holds the invalid value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// The bin spacing is out of range.
    #[error("the profile's values are {0} Hz apart, not 1 to 1000 Hz")]
    BinHz(f32),
    /// The channel count is out of range.
    #[error("the profile has {0} channels, not 1 to 32")]
    ChannelCount(usize),
    /// The value count gives no valid bin count per channel.
    #[error("the profile's {0} values do not give each channel the same number, from 2 to 16384")]
    Length(usize),
    /// A value is negative, too large or not a number.
    #[error("the profile holds {0}, which is not a noise density")]
    Density(f32),
}

/// A noise power spectral density for each channel. The default is empty,
/// and means that there is no profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    bin_hz: f32,
    channel_count: usize,
    density: Vec<f32>,
}

impl Profile {
    /// `density` is one-sided power per hertz from 0 Hz up in steps of `bin_hz`, channel after channel.
    pub fn new(bin_hz: f32, channel_count: usize, density: Vec<f32>) -> Result<Self, ProfileError> {
        if !BIN_HZ_RANGE.contains(&bin_hz) {
            Err(ProfileError::BinHz(bin_hz))
        } else if !(1..=MAX_CHANNELS).contains(&channel_count) {
            Err(ProfileError::ChannelCount(channel_count))
        } else if !density.len().is_multiple_of(channel_count)
            || !BIN_COUNT_RANGE.contains(&(density.len() / channel_count))
        {
            Err(ProfileError::Length(density.len()))
        } else if let Some(&invalid) = density.iter().find(|value| !DENSITY_RANGE.contains(value)) {
            Err(ProfileError::Density(invalid))
        } else {
            Ok(Self {
                bin_hz,
                channel_count,
                density,
            })
        }
    }

    /// The spacing of the values in hertz.
    pub fn bin_hz(&self) -> f32 {
        self.bin_hz
    }

    /// The channel count, which is 0 for the empty profile.
    pub fn channel_count(&self) -> usize {
        self.channel_count
    }

    /// The values, as given to [`Self::new`].
    pub fn density(&self) -> &[f32] {
        &self.density
    }

    /// Sets the shape for `framing`, fills it with zeros, and returns each channel's density. It
    /// allocates only if the profile was smaller.
    pub(crate) fn reset(
        &mut self,
        framing: &Framing,
        channel_count: usize,
    ) -> std::slice::ChunksExactMut<'_, f32> {
        (self.bin_hz, self.channel_count) = (framing.bin_hz(), channel_count);
        self.density.clear();
        self.density
            .resize(channel_count * framing.bin_count(), 0.0);
        self.density.chunks_exact_mut(framing.bin_count())
    }

    /// Interpolates the density for `channel` into `output`, which must be zeroed. Bins above the
    /// profile's range stay 0. With a `channel_count` of 1 the result is the mean of the profile's
    /// channels; otherwise they repeat cyclically.
    pub(crate) fn resample(
        &self,
        channel: usize,
        channel_count: usize,
        bin_hz: f32,
        output: &mut [f32],
    ) {
        let source_count = if channel_count == 1 {
            self.channel_count
        } else {
            1
        };
        let sources = self
            .density
            .chunks_exact(self.density.len() / self.channel_count);
        for source in sources
            .skip(channel % self.channel_count)
            .take(source_count)
        {
            for (bin, density) in output.iter_mut().enumerate() {
                let position = bin as f32 * (bin_hz / self.bin_hz);
                let Some(&lower) = source.get(position as usize) else {
                    break;
                };
                let upper = source.get(position as usize + 1).unwrap_or(&lower);
                *density += (lower + position.fract() * (upper - lower)) / source_count as f32;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mono_takes_the_channel_mean_and_extra_channels_repeat_the_profile() {
        let stereo = Profile::new(100.0, 2, vec![8.0, 8.0, 2.0, 2.0]).unwrap();
        let mono = Profile::new(100.0, 1, vec![3.0, 3.0]).unwrap();
        for (profile, expected) in [
            (&stereo, &[8.0, 2.0][..]),
            (&stereo, &[5.0]),
            (&stereo, &[8.0, 2.0, 8.0]),
            (&mono, &[3.0, 3.0]),
        ] {
            for (channel, &expected_density) in expected.iter().enumerate() {
                let mut density = [0.0; 2];
                profile.resample(channel, expected.len(), 100.0, &mut density);
                assert_eq!(
                    density, [expected_density; 2],
                    "channel {channel} of {expected:?}"
                );
            }
        }
    }
}
