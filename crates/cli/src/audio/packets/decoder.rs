//! Decodes a track's packets, and replaces corrupt MP3, AAC and Opus packets with silence.

use std::ops::Range;

use anyhow::{Error, Result, anyhow, ensure};
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::packet::Packet;

use crate::audio::codec::{self, describe_error};
use crate::audio::diagnostics::Diagnostics;
use crate::audio::spec::{Block, Spec, count_frames};

/// A longer run of corrupt packets is more likely a format that FFmpeg can decode, so it is an error.
const MAX_CONCEALED_SECONDS: f64 = 2.0;
/// +30 dBFS. A lossy packet that decodes to a higher peak is corrupt.
const MAX_LOSSY_PEAK: f32 = 32.0;
const MAX_LISTED_RANGES: usize = 10;

pub struct PacketDecoder {
    decoder: Box<dyn AudioDecoder>,
    pub spec: Spec,
    /// The audio of the last packet.
    pub block: Block,
    /// The length of a lost packet. `None` for a codec whose errors are fatal.
    packet_frame_count: Option<usize>,
    decoded_packet_count: usize,
    decoded_byte_count: usize,
    concealed_packet_count: usize,
    /// In frames of the output.
    concealed_ranges: Vec<Range<u64>>,
    last_error: Option<Error>,
}

impl PacketDecoder {
    pub fn new(params: &AudioCodecParameters) -> Result<Self> {
        let decoder = codec::create_decoder(params)?;
        let spec = codec::read_spec(decoder.as_ref(), params)?;
        Ok(Self {
            decoder,
            spec,
            block: vec![Vec::new(); spec.channels],
            packet_frame_count: match params.codec {
                CODEC_ID_AAC => Some(1_024),
                CODEC_ID_MP3 if spec.sample_rate >= 32_000 => Some(1_152),
                CODEC_ID_MP3 => Some(576),
                CODEC_ID_OPUS => Some(960),
                _ => None,
            },
            decoded_packet_count: 0,
            decoded_byte_count: 0,
            concealed_packet_count: 0,
            concealed_ranges: Vec::new(),
            last_error: None,
        })
    }

    /// Decodes `packet` into `self.block`. Returns false for a corrupt packet that can be concealed.
    pub fn decode_packet(&mut self, packet: &Packet) -> Result<bool> {
        match self.try_decode_packet(packet) {
            Ok(()) => {
                self.decoded_packet_count += 1;
                self.decoded_byte_count += packet.data.len();
                Ok(true)
            }
            Err(error) if self.packet_frame_count.is_none() => Err(error),
            Err(error) => {
                self.last_error = Some(error);
                self.recreate_decoder()?;
                Ok(false)
            }
        }
    }

    /// Discards all decoder state. `reset` would keep a channel layout read from a corrupt packet.
    pub fn recreate_decoder(&mut self) -> Result<()> {
        self.decoder = codec::create_decoder(self.decoder.codec_params())?;
        Ok(())
    }

    fn try_decode_packet(&mut self, packet: &Packet) -> Result<()> {
        let codec = self.decoder.codec_params().codec;
        // For a packet that starts with its end marker, as erased flash memory does, the AAC
        // decoder returns the previous packet's audio.
        ensure!(
            codec != CODEC_ID_AAC || packet.data.first().is_some_and(|byte| byte >> 5 != 0b111),
            "the file is damaged (an AAC packet holds no audio)"
        );
        let audio = self.decoder.decode(packet).map_err(describe_error)?;
        ensure!(
            (audio.spec().rate(), audio.num_planes())
                == (self.spec.sample_rate, self.spec.channels),
            "the sample rate or channel count changes within the stream"
        );
        audio.copy_to_vecs_planar(&mut self.block);
        let magnitudes = self.block.iter().flatten().map(|sample| sample.abs());
        if self.packet_frame_count.is_some() {
            ensure!(
                magnitudes.fold(true, |is_valid, magnitude| is_valid
                    & (magnitude <= MAX_LOSSY_PEAK)),
                "the file is damaged (a packet decodes to over +30 dBFS)"
            );
        }
        if codec == CODEC_ID_OPUS {
            // Opus packets vary in length, and a corrupt one may not state its own.
            self.packet_frame_count = Some(count_frames(&self.block));
        }
        Ok(())
    }

    /// The nearest number of packets of mean size in `byte_count`. Exact at a constant bit rate.
    pub fn estimate_packet_count(&self, byte_count: usize) -> usize {
        match self.decoded_byte_count {
            0 => 0,
            total => {
                ((byte_count * self.decoded_packet_count) as f64 / total as f64).round() as usize
            }
        }
    }

    /// Returns silence for `packet_count` lost packets, less `trimmed_frame_count` frames of
    /// encoder delay or padding. `position` is their frame index in the output.
    pub fn conceal_packets(
        &mut self,
        packet_count: usize,
        trimmed_frame_count: usize,
        position: u64,
    ) -> Result<Block> {
        let frame_count = (packet_count * self.packet_frame_count.unwrap_or(0))
            .saturating_sub(trimmed_frame_count);
        self.concealed_packet_count += packet_count;
        let start = self
            .concealed_ranges
            .pop_if(|last| last.end + frame_count as u64 / 2 >= position)
            .map_or(position, |last| last.start);
        let end = position + frame_count as u64;
        if end.saturating_sub(start) > self.spec.seconds_to_frames(MAX_CONCEALED_SECONDS) {
            return Err(self.take_error());
        }
        self.concealed_ranges.push(start..end);
        Ok(vec![vec![0.0; frame_count]; self.spec.channels])
    }

    pub fn has_checksum_mismatch(&mut self) -> bool {
        self.decoder.finalize().verify_ok == Some(false)
    }

    /// Reports the concealed ranges. Fails if most of the track was concealed.
    pub fn report_concealment(&mut self, diagnostics: &mut Diagnostics) -> Result<()> {
        if self.concealed_packet_count > self.decoded_packet_count {
            return Err(self.take_error());
        }
        if self.concealed_ranges.is_empty() {
            return Ok(());
        }
        let format_range = |range: &Range<u64>| {
            let [start, end] =
                [range.start, range.end].map(|index| self.spec.frames_to_seconds(index));
            format!("{start:.3} to {end:.3} s")
        };
        let mut ranges: Vec<_> = self
            .concealed_ranges
            .iter()
            .take(MAX_LISTED_RANGES)
            .map(format_range)
            .collect();
        if self.concealed_ranges.len() > ranges.len() {
            ranges.push(format!(
                "and {} more",
                self.concealed_ranges.len() - ranges.len()
            ));
        }
        diagnostics.is_damaged = true;
        diagnostics.warn(format!(
            "the file is damaged: silence replaces the frames that could not be decoded, at {}",
            ranges.join(", ")
        ));
        Ok(())
    }

    fn take_error(&mut self) -> Error {
        self.last_error.take().unwrap_or_else(|| {
            anyhow!("the file is damaged: over {MAX_CONCEALED_SECONDS} s of frames are missing")
        })
    }
}
