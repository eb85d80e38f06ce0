//! Accounts for the frames that are lost from a raw MP3 or ADTS stream, which has no timestamps.
//!
//! After a corrupt frame header, those demuxers search for the next sync word and report nothing,
//! which would shift all later audio. The number of bytes that they skip gives the number of frames.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use symphonia::core::io::{MediaSource, ReadOnlySource};
use symphonia::core::packet::Packet;

use super::decoder::PacketDecoder;
use super::timeline::Timeline;
use crate::audio::source::{Source, starts_with_tag};
use crate::audio::spec::count_frames;

/// Bounds the memory that a long run of non-audio bytes takes.
const MAX_HISTORY_BYTES: usize = 4 << 20;
const MAX_ADTS_HEADER_BYTES: usize = 9;

pub struct ResyncTracker {
    history: ByteHistory,
    loss: PacketLoss,
}

/// The data lost since the last valid packet.
#[derive(Default)]
struct PacketLoss {
    /// Skipped bytes, and those of corrupt packets.
    byte_count: usize,
    has_skipped_bytes: bool,
    /// Corrupt packets that directly follow another packet, and so are not false sync words.
    packet_count: usize,
    /// Encoder delay and padding in those packets.
    trimmed_frame_count: usize,
}

impl ResyncTracker {
    /// Also returns the stream for the demuxer. It cannot seek, because Symphonia would then guess
    /// the length of an MP3 and stop there.
    pub fn wrap_source(source: Source) -> (Self, Box<dyn MediaSource>) {
        let history = ByteHistory::default();
        let media = ReadOnlySource::new(RecordingReader(source, history.clone()));
        (
            Self {
                history,
                loss: PacketLoss::default(),
            },
            Box::new(media),
        )
    }

    pub fn add_corrupt_header(&mut self) {
        self.loss.packet_count += 1;
    }

    /// As [`PacketDecoder::decode_packet`], and accumulates the loss.
    pub fn decode_packet(&mut self, packet: &Packet, decoder: &mut PacketDecoder) -> Result<bool> {
        let skipped_count = self
            .history
            .consume_packet(&packet.data)
            .saturating_sub(MAX_ADTS_HEADER_BYTES);
        self.loss.byte_count += skipped_count;
        self.loss.has_skipped_bytes |= skipped_count > 0;
        if decoder.estimate_packet_count(skipped_count) > 0 {
            decoder.recreate_decoder()?;
        }
        let is_decoded = decoder.decode_packet(packet)?;
        if !is_decoded {
            self.loss.byte_count += packet.data.len();
            self.loss.packet_count += usize::from(skipped_count == 0);
            self.loss.trimmed_frame_count +=
                (packet.trim_start.get() + packet.trim_end.get()) as usize;
        }
        Ok(is_decoded)
    }

    /// Queues silence for the packets lost before a valid one.
    pub fn conceal_lost_packets(
        &mut self,
        decoder: &mut PacketDecoder,
        timeline: &mut Timeline,
    ) -> Result<()> {
        let loss = std::mem::take(&mut self.loss);
        let packet_count = match loss.has_skipped_bytes {
            // Bytes before the first audio are the Xing frame, or the end of a partial frame.
            true if timeline.position() > 0 => decoder.estimate_packet_count(loss.byte_count),
            _ => loss.packet_count,
        };
        if packet_count > 0 {
            let silence = decoder.conceal_packets(
                packet_count,
                loss.trimmed_frame_count,
                timeline.position(),
            )?;
            timeline.push(&silence, 0..count_frames(&silence));
        }
        Ok(())
    }

    /// Queues silence for corrupt packets at the end. Skipped bytes there are tags or padding.
    pub fn conceal_final_packets(
        &mut self,
        decoder: &mut PacketDecoder,
        timeline: &mut Timeline,
    ) -> Result<()> {
        self.loss.has_skipped_bytes = false;
        self.conceal_lost_packets(decoder, timeline)
    }
}

/// The bytes that the demuxer has read and not yet returned in a packet.
#[derive(Clone, Default)]
struct ByteHistory(Arc<Mutex<VecDeque<u8>>>);

struct RecordingReader(Source, ByteHistory);

impl Read for RecordingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let mut history = self.1.lock();
        history.extend(&buffer[..count]);
        let excess = history.len().saturating_sub(MAX_HISTORY_BYTES);
        history.drain(..excess);
        Ok(count)
    }
}

impl ByteHistory {
    /// Removes `payload` and all before it. Returns the number of bytes before it, which includes
    /// an ADTS header, or 0 if they are metadata.
    fn consume_packet(&self, payload: &[u8]) -> usize {
        let mut history = self.lock();
        let bytes = history.make_contiguous();
        let offset = (0..bytes.len()).find(|&offset| bytes[offset..].starts_with(payload));
        let skipped = &bytes[..offset.unwrap_or(0)];
        let is_xing_frame = skipped
            .windows(4)
            .take(40)
            .any(|window| matches!(window, b"Xing" | b"Info"));
        let skipped_count = if starts_with_tag(skipped) || is_xing_frame {
            0
        } else {
            skipped.len()
        };
        history.drain(..offset.map_or(0, |offset| offset + payload.len()));
        skipped_count
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
