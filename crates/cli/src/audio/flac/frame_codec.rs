//! Encodes and decodes single FLAC frames.
//!
//! `rusty_flac` is three to four times as fast as `flac-codec`, but it encodes only 8, 16 and 24
//! bits, and cannot decode the 33-bit side channel of 32-bit stereo. `flac-codec` handles the other
//! bit depths, and all frame headers.

use std::io::{Cursor, ErrorKind, Read};

use anyhow::{Result, anyhow};
use flac_codec::Error;
use flac_codec::decode::FlacSampleReader;
use flac_codec::encode::{FlacSampleWriter, Options};
use flac_codec::metadata::{BlockList, Streaminfo, write_blocks};
use flac_codec::stream::{FrameHeader, FrameNumber};
use rusty_flac::DecodeError;
use symphonia::core::checksum::Crc16Ansi;
use symphonia::core::io::Monitor;

/// Samples per channel in an encoded frame. `rusty_flac` supports no other value.
pub const BLOCK_SIZE: u16 = 4096;
/// LPC up to order 8, as `flac -5`. Order 4 is no faster, and its files are up to 2 % larger.
const COMPRESSION_LEVEL: u32 = 5;
const CRC16_BYTES: usize = 2;

pub struct FrameEncoder {
    streaminfo: Streaminfo,
    /// `None` for a bit depth that it does not support.
    fast_encoder: Option<rusty_flac::Encoder>,
}

impl FrameEncoder {
    pub fn new(streaminfo: &Streaminfo) -> Self {
        let mut fast_encoder = rusty_flac::Encoder::new(
            streaminfo.sample_rate,
            streaminfo.channels.get().into(),
            streaminfo.bits_per_sample.into(),
        )
        .ok();
        if let Some(encoder) = &mut fast_encoder {
            encoder.set_compression_level(COMPRESSION_LEVEL);
        }
        Self {
            streaminfo: streaminfo.clone(),
            fast_encoder,
        }
    }

    /// Encodes 1 to [`BLOCK_SIZE`] samples per channel as frame number `frame_index`.
    ///
    /// `rusty_flac` encodes only whole streams in memory. To keep memory bounded, each block is
    /// encoded as a stream of one frame, which then gets its real frame number and new CRCs.
    pub fn encode_frame(&mut self, interleaved: &[i32], frame_index: u64) -> Result<Vec<u8>> {
        let stream = self.encode_stream(interleaved)?;
        let mut remaining = &stream[..];
        BlockList::read(&mut remaining)?;
        let header = FrameHeader::read(&mut remaining, &self.streaminfo)?;
        let header = FrameHeader {
            frame_number: FrameNumber(frame_index),
            // The streamable subset requires the sample rate in each header, and a table code for
            // the block size is shorter.
            sample_rate: self.streaminfo.sample_rate.try_into()?,
            block_size: u16::from(header.block_size).try_into()?,
            ..header
        };

        let mut frame = Vec::with_capacity(stream.len());
        header.write(&mut frame, &self.streaminfo)?;
        frame.extend(&remaining[..remaining.len() - CRC16_BYTES]);
        let mut crc = Crc16Ansi::new(0);
        crc.process_buf_bytes(&frame);
        frame.extend(crc.crc().to_be_bytes());
        Ok(frame)
    }

    fn encode_stream(&mut self, interleaved: &[i32]) -> Result<Vec<u8>> {
        if let Some(encoder) = &mut self.fast_encoder {
            encoder.push_interleaved(interleaved)?;
            return Ok(encoder.finish_and_reset());
        }
        let mut stream = Cursor::new(Vec::new());
        let options = Options::default().block_size(BLOCK_SIZE)?;
        let mut encoder = FlacSampleWriter::new(
            &mut stream,
            options.fast_channel_correlation(true).no_padding(),
            self.streaminfo.sample_rate,
            self.streaminfo.bits_per_sample.into(),
            self.streaminfo.channels.get(),
            None,
        )?;
        encoder.write(interleaved)?;
        encoder.finalize()?;
        Ok(stream.into_inner())
    }
}

pub struct FrameDecoder {
    streaminfo: Streaminfo,
    /// `None` for 32-bit stereo.
    fast_decoder: Option<rusty_flac::FrameDecoder>,
}

impl FrameDecoder {
    pub fn new(streaminfo: &Streaminfo) -> Result<Self> {
        let info = rusty_flac::StreamInfo {
            channels: streaminfo.channels.get().into(),
            bits_per_sample: streaminfo.bits_per_sample.into(),
            ..Default::default()
        };
        Ok(Self {
            // The length and the checksum apply to the file, not to one frame.
            streaminfo: Streaminfo {
                total_samples: None,
                md5: None,
                ..streaminfo.clone()
            },
            fast_decoder: match (info.bits_per_sample, info.channels) {
                (32, 2) => None,
                _ => Some(rusty_flac::FrameDecoder::new(info)?),
            },
        })
    }

    /// Appends the samples of the frame at the start of `bytes` to `interleaved`, and returns the
    /// frame's size in bytes. Returns `None` if `bytes` ends inside the frame.
    pub fn decode_frame(
        &mut self,
        bytes: &[u8],
        interleaved: &mut Vec<i32>,
    ) -> Result<Option<usize>> {
        // `rusty_flac` does not compare the sample rate and the bit depth with STREAMINFO.
        if let Err(error) = FrameHeader::read(&mut &bytes[..], &self.streaminfo) {
            return map_decode_error(error);
        }
        let Some(decoder) = &mut self.fast_decoder else {
            return self
                .decode_as_stream(bytes, interleaved)
                .map(Some)
                .or_else(map_decode_error);
        };
        match decoder.decode_frame_interleaved(bytes, interleaved) {
            Ok((_, byte_count)) => Ok(Some(byte_count)),
            Err(DecodeError::Truncated) => Ok(None),
            Err(error) => Err(anyhow!("the file is damaged ({error})")),
        }
    }

    /// Decodes the first frame of `bytes` with `flac-codec`, whose reader requires a stream header.
    fn decode_as_stream(&self, bytes: &[u8], interleaved: &mut Vec<i32>) -> Result<usize, Error> {
        let (mut header, mut remaining) = (Vec::new(), bytes);
        write_blocks(&mut header, [&self.streaminfo])?;
        interleaved
            .extend(FlacSampleReader::new(header.as_slice().chain(&mut remaining))?.fill_buf()?);
        Ok(bytes.len() - remaining.len())
    }
}

pub fn is_eof(error: &Error) -> bool {
    matches!(error, Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof)
}

/// Maps the end of the input to `None`, and any other error to a message.
fn map_decode_error(error: Error) -> Result<Option<usize>> {
    Err(match error {
        error if is_eof(&error) => return Ok(None),
        Error::SampleRateMismatch => anyhow!("the sample rate changes from that in STREAMINFO"),
        Error::ChannelsMismatch => anyhow!("the channel count changes from that in STREAMINFO"),
        Error::BitsPerSampleMismatch => anyhow!("the bit depth changes from that in STREAMINFO"),
        Error::BlockSizeMismatch => anyhow!("a block size exceeds the maximum in STREAMINFO"),
        other => anyhow!("the file is damaged ({other})"),
    })
}
