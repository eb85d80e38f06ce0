//! Reads FLAC frame by frame, and validates every byte up to the end of the file.
//!
//! Symphonia's demuxer searches for the next valid frame, so it loses the last frame before a tag,
//! and skips without an error all frames after a format change.

use anyhow::{Result, anyhow, ensure};
use flac_codec::metadata::{BlockList, Metadata};

use super::checksum::SampleChecksum;
use super::frame_codec::{FrameDecoder, is_eof};
use crate::audio::pcm::deinterleave;
use crate::audio::reader::{Decode, DecodeStatus, Reader};
use crate::audio::source::{Source, starts_with_tag};
use crate::audio::spec::{BLOCK_SAMPLES, Block, SampleFormat, Spec};

/// How far past the audio to search for the signature of a concatenated stream.
const SIGNATURE_SEARCH_BYTES: usize = 4096;
/// The first guess of a frame's size. It doubles until a frame fits.
const INITIAL_LOOKAHEAD_BYTES: usize = 4096;
/// The limit of STREAMINFO's 24-bit frame size fields.
const MAX_FRAME_BYTES: usize = 1 << 24;

pub struct FlacReader {
    source: Source,
    decoder: FrameDecoder,
    bits_per_sample: u32,
    channel_count: usize,
    lookahead_byte_count: usize,
    /// Samples per channel decoded so far.
    position: u64,
    checksum: SampleChecksum,
    expected_md5: Option<[u8; 16]>,
    /// The last block, interleaved.
    samples: Vec<i32>,
}

enum FrameStatus {
    Decoded,
    NoSyncCode,
    Truncated,
}

impl FlacReader {
    pub fn open(mut source: Source) -> Result<Reader> {
        let blocks = BlockList::read(&mut source).map_err(|error| match is_eof(&error) {
            true => anyhow!("the header is truncated or damaged"),
            false => anyhow!("the FLAC header is invalid ({error})"),
        })?;
        let bits_per_sample = blocks.bits_per_sample();
        let spec = Spec {
            sample_rate: blocks.sample_rate(),
            channels: blocks.channel_count().into(),
            sample_format: SampleFormat::integer(bits_per_sample.max(8)),
            channel_mask: blocks.channel_mask().into(),
        }
        .check_limits()?;
        let reader = Self {
            source,
            decoder: FrameDecoder::new(blocks.streaminfo())?,
            bits_per_sample,
            channel_count: spec.channels,
            lookahead_byte_count: INITIAL_LOOKAHEAD_BYTES,
            position: 0,
            checksum: SampleChecksum::new(bits_per_sample),
            expected_md5: blocks.streaminfo().md5,
            samples: Vec::new(),
        };
        let mut status = DecodeStatus {
            declared_frame_count: blocks.total_samples(),
            ..DecodeStatus::default()
        };
        status.metadata.flac = Some(blocks);
        Ok(Reader::new(spec, reader, status))
    }

    /// Appends the next frame to `self.samples`. Consumes no input unless the frame is decoded.
    fn read_frame(&mut self, declared_length: Option<u64>) -> Result<FrameStatus> {
        let has_sync_code = matches!(self.source.peek(2)?, [0xff, 0xf8 | 0xf9]);
        ensure!(
            declared_length.is_none_or(|length| self.position + u64::from(has_sync_code) <= length),
            "the audio continues past the length that the header declares"
        );
        if !has_sync_code {
            return Ok(FrameStatus::NoSyncCode);
        }
        let previous_sample_count = self.samples.len();
        loop {
            let bytes = self.source.peek(self.lookahead_byte_count)?;
            if let Some(byte_count) = self.decoder.decode_frame(bytes, &mut self.samples)? {
                self.source.consume(byte_count);
                self.position +=
                    ((self.samples.len() - previous_sample_count) / self.channel_count) as u64;
                return Ok(FrameStatus::Decoded);
            }
            if bytes.len() < self.lookahead_byte_count {
                return Ok(FrameStatus::Truncated);
            }
            ensure!(
                bytes.len() < MAX_FRAME_BYTES,
                "the file is damaged: a FLAC frame exceeds {MAX_FRAME_BYTES} bytes"
            );
            self.lookahead_byte_count *= 2;
        }
    }

    /// Validates the bytes after the last frame, and the MD5 checksum.
    fn check_stream_end(&mut self, declared_length: Option<u64>) -> Result<()> {
        self.source.skip_id3v2()?;
        let padding = self.source.peek_padding_length()?;
        let rest = &self.source.peek(padding + SIGNATURE_SEARCH_BYTES)?[padding..];
        ensure!(
            !rest.windows(4).any(|window| window == b"fLaC"),
            "the file contains several streams in sequence"
        );
        ensure!(
            declared_length == Some(self.position) || rest.is_empty() || starts_with_tag(rest),
            "the file is damaged: expected a FLAC frame sync code"
        );
        if declared_length.is_none_or(|length| length == self.position) {
            ensure!(
                self.expected_md5
                    .is_none_or(|expected| expected == self.checksum.compute_digest()),
                "the file is damaged: the MD5 checksum does not match"
            );
        }
        Ok(())
    }
}

impl Decode for FlacReader {
    fn decode_block(&mut self, block: &mut Block, status: &mut DecodeStatus) -> Result<bool> {
        let declared_length = status.declared_frame_count;
        self.samples.clear();
        match self.read_frame(declared_length)? {
            FrameStatus::Decoded => {}
            FrameStatus::NoSyncCode => {
                return self.check_stream_end(declared_length).map(|()| false);
            }
            FrameStatus::Truncated => {
                status.has_unexpected_eof = true;
                return Ok(false);
            }
        }
        // A failure here recurs in the next call, after the audio before it has been returned.
        while self.samples.len() < BLOCK_SAMPLES
            && matches!(self.read_frame(declared_length), Ok(FrameStatus::Decoded))
        {}
        self.checksum.add_samples(&self.samples);
        let scale = 0.5f32.powi(self.bits_per_sample as i32 - 1);
        deinterleave(&self.samples, block, move |sample| sample as f32 * scale);
        Ok(true)
    }

    fn copy_wide_samples(&self, interleaved: &mut Vec<f64>) -> bool {
        let scale = 0.5f64.powi(self.bits_per_sample as i32 - 1);
        interleaved.extend(self.samples.iter().map(|&sample| f64::from(sample) * scale));
        true
    }
}
