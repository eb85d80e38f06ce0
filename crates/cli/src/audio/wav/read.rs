//! Reads WAV, RF64 and BW64 in one pass, without seeking.
//!
//! Symphonia's WAV reader has no RF64 support, discards the timecode and marker chunks, and relies
//! on the length in the header, which an interrupted recorder never writes.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::packet::Packet;

use super::format::{self, WavFormat};
use super::riff::Riff;
use crate::audio::codec;
use crate::audio::metadata::Chunk;
use crate::audio::pcm::deinterleave;
use crate::audio::reader::{Decode, DecodeStatus, Reader};
use crate::audio::source::Source;
use crate::audio::spec::{Block, SampleFormat};

/// The `data` sizes that SoX and recorders write before the real size is known. A recorder that
/// splits a file at 2 GiB writes such sizes as real ones, so the bytes that follow decide.
fn may_be_placeholder(size: u64) -> bool {
    matches!(size, 0 | 0x7fff_e000..=0x8000_0000)
}

/// Sizes that exceed the RIFF limit. FFmpeg writes one of them to a pipe.
fn is_placeholder(size: u64) -> bool {
    matches!(size, 0xffff_ff00..=0xffff_ffff)
}

pub struct WavReader {
    riff: Riff,
    format: WavFormat,
    codec: Option<Box<dyn AudioDecoder>>,
    /// Unread audio bytes, according to the header.
    remaining_byte_count: u64,
    has_ended: bool,
    is_file: bool,
    bytes: Vec<u8>,
}

impl WavReader {
    pub fn open(source: Source) -> Result<Reader> {
        let is_file = source.byte_length().is_some();
        let mut riff = Riff::new(source)?;
        let mut status = DecodeStatus::default();
        let (mut format, mut ds64_data_size) = (None, None);
        let size = loop {
            let (id, size) = riff
                .read_header()?
                .context("the header is truncated or damaged")?;
            match &id {
                b"data" => {
                    break ds64_data_size
                        .filter(|_| size == u64::from(u32::MAX))
                        .unwrap_or(size);
                }
                b"ds64" => {
                    let body = riff.read_body(size)?;
                    ds64_data_size = body
                        .get(8..)
                        .and_then(|rest| Some(u64::from_le_bytes(*rest.first_chunk()?)));
                }
                &format::ID => {
                    let body = riff.read_body(size)?;
                    let parsed = format.insert(WavFormat::parse(&body)?);
                    // Linear PCM reuses the input's `fmt ` chunk, which preserves the channel mask
                    // or the Ambisonic GUID.
                    status
                        .metadata
                        .chunks
                        .extend(parsed.codec.is_none().then_some(Chunk { id, body }));
                }
                _ => ensure!(
                    riff.read_metadata_chunk(id, size, &mut status)?,
                    "the header is truncated or damaged"
                ),
            }
        };
        let format = format.context("the file has no format chunk before the data chunk")?;
        let remaining_byte_count = if is_placeholder(size) { u64::MAX } else { size };
        if !is_placeholder(size) && !may_be_placeholder(size) {
            let block_count = size / format.block_align as u64;
            status.declared_frame_count =
                Some(block_count.saturating_mul(format.frames_per_block as u64));
        }

        let spec = format.spec;
        let reader = Self {
            riff,
            codec: create_codec(&format)?,
            format,
            remaining_byte_count,
            has_ended: false,
            is_file,
            bytes: Vec::new(),
        };
        Ok(Reader::new(spec, reader, status))
    }

    /// Fills `self.bytes` with one block of audio, or with less at the end.
    fn read_block_bytes(&mut self, status: &mut DecodeStatus) -> io::Result<()> {
        let block_count = self
            .format
            .spec
            .block_frame_count()
            .div_ceil(self.format.frames_per_block);
        let target_byte_count = block_count * self.format.block_align;
        self.bytes.clear();
        self.bytes.reserve(target_byte_count);
        while self.bytes.len() < target_byte_count && !self.has_ended {
            if self.remaining_byte_count == 0 {
                if !self
                    .riff
                    .has_more_audio(status.declared_frame_count.is_some())?
                {
                    self.has_ended = true;
                    self.riff.read_trailing_chunks(status)?;
                    break;
                }
                self.remaining_byte_count = u64::MAX;
                status.declared_frame_count = None;
            }
            let count = self
                .remaining_byte_count
                .min((target_byte_count - self.bytes.len()) as u64);
            let read_count = (&mut self.riff.source)
                .take(count)
                .read_to_end(&mut self.bytes)? as u64;
            self.remaining_byte_count -= read_count;
            self.has_ended = read_count < count;
            if self.has_ended && self.is_file && status.declared_frame_count.is_none() {
                status.diagnostics.warn(
                    "the header has the wrong length, as after an interrupted recording; \
                     the audio was read to the end of the file",
                );
            }
        }
        self.bytes
            .truncate(self.bytes.len() - self.bytes.len() % self.format.block_align);
        Ok(())
    }
}

impl Decode for WavReader {
    fn decode_block(&mut self, block: &mut Block, status: &mut DecodeStatus) -> Result<bool> {
        self.read_block_bytes(status)?;
        let bytes = &self.bytes[..];
        if bytes.is_empty() {
            return Ok(false);
        }
        if let Some(codec) = &mut self.codec {
            let frame_count = bytes.len() / self.format.block_align * self.format.frames_per_block;
            let packet = Packet::new(0, 0.into(), (frame_count as u64).into(), bytes);
            codec.decode(&packet)?.copy_to_vecs_planar(block);
            return Ok(true);
        }
        let scale_i32 = |word: [u8; 4]| i32::from_le_bytes(word) as f32 / 2_147_483_648.0;
        match self.format.spec.sample_format {
            SampleFormat::Integer { bytes: 1, .. } => {
                deinterleave(bytes.as_chunks().0, block, |[a]| {
                    scale_i32([0, 0, 0, a ^ 0x80])
                })
            }
            SampleFormat::Integer { bytes: 2, .. } => {
                deinterleave(bytes.as_chunks().0, block, |b| {
                    f32::from(i16::from_le_bytes(b)) / 32_768.0
                })
            }
            SampleFormat::Integer { bytes: 3, .. } => {
                deinterleave(bytes.as_chunks().0, block, |[a, b, c]| {
                    scale_i32([0, a, b, c])
                })
            }
            SampleFormat::Integer { .. } => deinterleave(bytes.as_chunks().0, block, scale_i32),
            SampleFormat::Float32 => deinterleave(bytes.as_chunks().0, block, f32::from_le_bytes),
            SampleFormat::Float64 => {
                deinterleave(bytes.as_chunks().0, block, |b| f64::from_le_bytes(b) as f32)
            }
        }
        Ok(true)
    }

    fn copy_wide_samples(&self, interleaved: &mut Vec<f64>) -> bool {
        match self.format.spec.sample_format {
            SampleFormat::Float64 => interleaved.extend(
                self.bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| f64::from_le_bytes(bytes)),
            ),
            _ => interleaved.extend(
                self.bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| f64::from(i32::from_le_bytes(bytes)) / 2_147_483_648.0),
            ),
        }
        true
    }
}

fn create_codec(format: &WavFormat) -> Result<Option<Box<dyn AudioDecoder>>> {
    let Some(codec) = format.codec else {
        return Ok(None);
    };
    let max_frame_count = format
        .spec
        .block_frame_count()
        .next_multiple_of(format.frames_per_block);
    let mut params = AudioCodecParameters::new();
    params
        .for_codec(codec)
        .with_sample_rate(format.spec.sample_rate)
        .with_channels(Channels::Discrete(format.spec.channels as u16))
        .with_frames_per_block(format.frames_per_block as u64)
        .with_max_frames_per_packet(max_frame_count as u64);
    codec::create_decoder(&params).map(Some)
}
