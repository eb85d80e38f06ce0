//! Validation of the shape of a block of samples.

use crate::bleed::MAX_REFERENCE_CHANNELS;

/// Why a block was rejected. A rejected block is left unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BufferError {
    /// The block has the wrong channel count.
    #[error("the block has {actual} channels; expected {expected}")]
    ChannelCount {
        /// The block's channel count.
        actual: usize,
        /// The channel count that was given to the constructor.
        expected: usize,
    },
    /// Two channels have these different lengths.
    #[error("the block's channels differ in length: {0} and {1} samples")]
    LengthMismatch(usize, usize),
    /// The reference has this unsupported channel count.
    #[error("the reference has {0} channels; expected at most {MAX_REFERENCE_CHANNELS}")]
    ReferenceChannelCount(usize),
}

/// Returns the length that all `expected` channels must have in common.
pub fn validate_block(
    mut lengths: impl ExactSizeIterator<Item = usize>,
    expected: usize,
) -> Result<usize, BufferError> {
    let actual = lengths.len();
    if actual != expected {
        return Err(BufferError::ChannelCount { actual, expected });
    }
    let block_length = lengths.next().unwrap_or(0);
    validate_lengths(lengths, block_length)?;
    Ok(block_length)
}

pub fn validate_reference(
    lengths: impl ExactSizeIterator<Item = usize>,
    block_length: usize,
) -> Result<(), BufferError> {
    if lengths.len() > MAX_REFERENCE_CHANNELS {
        return Err(BufferError::ReferenceChannelCount(lengths.len()));
    }
    validate_lengths(lengths, block_length)
}

fn validate_lengths(
    mut lengths: impl Iterator<Item = usize>,
    expected: usize,
) -> Result<(), BufferError> {
    match lengths.find(|&length| length != expected) {
        Some(length) => Err(BufferError::LengthMismatch(expected, length)),
        None => Ok(()),
    }
}
