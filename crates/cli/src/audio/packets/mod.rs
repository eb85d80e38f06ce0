//! Reads every container except WAV and FLAC, through Symphonia.

mod decoder;
mod demuxer;
mod open;
mod probe;
mod resync;
mod timeline;

use anyhow::{Result, ensure};
use symphonia::core::formats::well_known::FORMAT_ID_MKV;
use symphonia::core::packet::Packet;

use super::codec::is_faac_delay;
use super::reader::{Decode, DecodeStatus};
use super::spec::{Block, count_frames};
use super::trim::TrimRange;
use decoder::PacketDecoder;
use demuxer::{DemuxEvent, Demuxer};
pub use open::{open_container, open_mp4, open_raw_stream};
use resync::ResyncTracker;
use timeline::Timeline;

/// Maximum distance from a Matroska file's last packet to its declared duration, in seconds.
/// Packets need not declare their own duration.
const END_TOLERANCE_SECONDS: f64 = 0.5;

/// Decodes one track's packets, trims them, and queues them on the timeline.
struct PacketReader {
    demuxer: Demuxer,
    decoder: PacketDecoder,
    timeline: Timeline,
    /// `None` if the decoder applies the trim itself and the header's length is exact.
    trim_range: Option<TrimRange>,
    /// Frames of encoder delay still to discard, for a codec that declares it.
    delay_frame_count: usize,
    /// Only for a raw MP3 or ADTS stream.
    resync: Option<ResyncTracker>,
    has_ended: bool,
}

impl PacketReader {
    fn read_packet(&mut self, status: &mut DecodeStatus) -> Result<Option<Packet>> {
        // Packets of other tracks after the end of this one are irrelevant.
        let progress = self.trim_range.zip(self.demuxer.next_timestamp());
        if !progress.is_some_and(|(trim_range, next)| trim_range.is_over_at(next)) {
            match self
                .demuxer
                .read_event(self.resync.as_mut(), status.has_unexpected_eof)?
            {
                DemuxEvent::Packet(packet) => return Ok(Some(packet)),
                DemuxEvent::UnexpectedEof => {
                    status.has_unexpected_eof = true;
                    return Ok(None);
                }
                DemuxEvent::End => ensure!(
                    self.demuxer.is_before_declared_end() || !self.decoder.has_checksum_mismatch(),
                    "the file is damaged or was trimmed: the MD5 checksum does not match"
                ),
            }
        }
        if self.trim_range.is_some() && !self.has_ended_early(status) {
            status.declared_frame_count = None;
        }
        Ok(None)
    }

    /// A corrupt element size in Matroska skips the rest of the file with no error. The declared
    /// duration is that of the longest track, so this is true only if no track has reached it.
    fn has_ended_early(&self, status: &DecodeStatus) -> bool {
        let (Some(trim_range), Some(duration)) = (self.trim_range, status.declared_frame_count)
        else {
            return false;
        };
        let other_end = self.demuxer.other_tracks_span().map(|(_, end)| end);
        let end = self.demuxer.next_timestamp().max(other_end);
        let end_frame = trim_range
            .time_base
            .ticks_to_frames(end.unwrap_or(0))
            .max(0) as u64;
        self.demuxer.container() == FORMAT_ID_MKV
            && end_frame + self.decoder.spec.seconds_to_frames(END_TOLERANCE_SECONDS) < duration
    }

    /// Decodes `packet`, and queues the frames inside the trim range.
    fn queue_packet(&mut self, packet: &Packet) -> Result<()> {
        let timestamp = self.demuxer.advance_timestamp(packet)?;
        let (decoder, timeline) = (&mut self.decoder, &mut self.timeline);
        if let Some(resync) = &mut self.resync {
            if !resync.decode_packet(packet, decoder)? {
                return Ok(());
            }
            resync.conceal_lost_packets(decoder, timeline)?;
        } else if !decoder.decode_packet(packet)? {
            decoder.block = decoder.conceal_packets(1, 0, timeline.position())?;
        }

        let frame_count = count_frames(&decoder.block);
        if self.demuxer.packet_count() == 1 && is_faac_delay(packet) {
            self.delay_frame_count = frame_count;
        }
        let delay = self.delay_frame_count.min(frame_count);
        self.delay_frame_count -= delay;
        let kept_range = match (self.trim_range, self.demuxer.track.num_frames) {
            (Some(trim_range), _) => trim_range.keep(timestamp, frame_count),
            // The MP3 demuxer does not count lost frames, so it would trim the padding too late.
            (None, Some(length)) if self.resync.is_some() => {
                0..length
                    .saturating_sub(timeline.position())
                    .min(frame_count as u64) as usize
            }
            _ => 0..frame_count,
        };
        let kept_range = kept_range.start.max(delay)..kept_range.end;
        if !kept_range.is_empty() {
            if let Some(trim_range) = self.trim_range {
                timeline.set_timestamp(
                    trim_range
                        .time_base
                        .ticks_to_frames(timestamp)
                        .saturating_add(kept_range.start as i64),
                );
            }
            timeline.push(&decoder.block, kept_range);
        }
        Ok(())
    }

    /// Delays a Matroska track that starts after another. In MP4, the index gives the delay.
    fn align_start(&mut self) -> Result<()> {
        if self.demuxer.container() == FORMAT_ID_MKV
            && let Some(TrimRange { time_base, .. }) = self.trim_range
            && let (Some(start), Some((origin, _))) = (
                self.timeline.first_timestamp(),
                self.demuxer.other_tracks_span(),
            )
        {
            let delay = start.saturating_sub(time_base.ticks_to_frames(origin.max(0)));
            if delay > time_base.max_rounding_error() {
                self.timeline.set_start_delay(delay)?;
            }
        }
        Ok(())
    }
}

impl Decode for PacketReader {
    /// Accumulates packets up to a block, because PCM in MOV has one frame per packet.
    fn decode_block(&mut self, block: &mut Block, status: &mut DecodeStatus) -> Result<bool> {
        let is_first_block = self.demuxer.packet_count() == 0;
        while !self.has_ended && self.timeline.needs_input() {
            if let Some(packet) = self.read_packet(status)? {
                self.queue_packet(&packet)?;
            } else {
                self.has_ended = true;
                if let Some(resync) = &mut self.resync {
                    resync.conceal_final_packets(&mut self.decoder, &mut self.timeline)?;
                }
                self.decoder.report_concealment(&mut status.diagnostics)?;
            }
        }
        if is_first_block {
            self.align_start()?;
        }
        let has_audio = self.timeline.pop_into(block)?;
        if !has_audio {
            self.timeline.report_timing(&mut status.diagnostics);
        }
        Ok(has_audio)
    }
}
