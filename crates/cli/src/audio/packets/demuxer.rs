//! Reads one track's packets from a container, and tracks their timestamps.

use std::iter::Peekable;

use anyhow::{Result, bail, ensure};
use symphonia::core::errors::Error;
use symphonia::core::formats::well_known::*;
use symphonia::core::formats::{FormatId, FormatReader, Track};
use symphonia::core::packet::Packet;

use super::probe::is_eof;
use super::resync::ResyncTracker;
use crate::audio::codec::describe_error;
use crate::audio::mp4::FragmentStart;

pub enum DemuxEvent {
    Packet(Packet),
    End,
    UnexpectedEof,
}

/// Timestamps are in the track's ticks.
pub struct Demuxer {
    pub format: Box<dyn FormatReader>,
    pub track: Track,
    next_timestamp: Option<i64>,
    packet_count: u64,
    /// Symphonia ignores the start times of MP4 fragments, so they are added as `fragment_offset`.
    fragment_starts: Peekable<std::vec::IntoIter<FragmentStart>>,
    fragment_offset: i64,
    other_tracks_span: Option<(i64, i64)>,
}

impl Demuxer {
    pub fn new(format: Box<dyn FormatReader>, track: Track) -> Self {
        Self {
            format,
            track,
            next_timestamp: None,
            packet_count: 0,
            fragment_starts: Vec::new().into_iter().peekable(),
            fragment_offset: 0,
            other_tracks_span: None,
        }
    }

    pub fn set_fragment_starts(&mut self, fragment_starts: Vec<FragmentStart>) {
        self.fragment_starts = fragment_starts.into_iter().peekable();
    }

    pub fn container(&self) -> FormatId {
        self.format.format_info().format
    }

    pub fn packet_count(&self) -> u64 {
        self.packet_count
    }

    /// The expected timestamp of the next packet.
    pub fn next_timestamp(&self) -> Option<i64> {
        self.next_timestamp
    }

    /// The earliest start and the latest end of the other tracks' packets so far.
    pub fn other_tracks_span(&self) -> Option<(i64, i64)> {
        self.other_tracks_span
    }

    pub fn is_before_declared_end(&self) -> bool {
        self.track.num_frames.map(|frame_count| frame_count as i64) > self.next_timestamp
    }

    /// Corrupt frame headers are counted in `resync`, if there is one. If the file `is_truncated`,
    /// every error counts as an unexpected end of file.
    pub fn read_event(
        &mut self,
        mut resync: Option<&mut ResyncTracker>,
        is_truncated: bool,
    ) -> Result<DemuxEvent> {
        loop {
            match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track.id => {
                    return Ok(DemuxEvent::Packet(packet));
                }
                Ok(Some(other)) => {
                    let (start, end) = self.other_tracks_span.get_or_insert((i64::MAX, i64::MIN));
                    *start = other.pts.get().min(*start);
                    *end = other
                        .pts
                        .get()
                        .saturating_add_unsigned(other.dur.get())
                        .max(*end);
                }
                Ok(None) => return Ok(DemuxEvent::End),
                // Live Matroska declares no size, so EOF is its normal end. A file that is shorter
                // than its declared size fails to open.
                Err(error) if is_eof(&error) && self.container() == FORMAT_ID_MKV => {
                    return Ok(DemuxEvent::End);
                }
                Err(error) if is_eof(&error) || is_truncated => {
                    return Ok(DemuxEvent::UnexpectedEof);
                }
                Err(Error::ResetRequired) => bail!("the file contains several streams in sequence"),
                Err(error) => match (&mut resync, &error) {
                    (Some(resync), Error::DecodeError(_) | Error::Unsupported(_))
                        if self.packet_count > 0 =>
                    {
                        resync.add_corrupt_header();
                    }
                    _ => return Err(describe_error(error)),
                },
            }
        }
    }

    /// Returns the timestamp of `packet` in ticks, after checking it against the previous packet.
    pub fn advance_timestamp(&mut self, packet: &Packet) -> Result<i64> {
        while let Some(fragment) = self
            .fragment_starts
            .next_if(|fragment| fragment.packet_index <= self.packet_count)
        {
            self.fragment_offset = fragment.timestamp.saturating_sub(packet.pts.get());
        }
        let start = packet.pts.get().saturating_add(self.fragment_offset);
        match (self.container(), self.track.num_frames) {
            // The decoder would discard the audio past the declared length.
            (FORMAT_ID_MP3, Some(frame_count)) => ensure!(
                start <= (frame_count + u64::from(self.track.padding.unwrap_or(0))) as i64,
                "the audio exceeds the {frame_count} frames that the header declares, as in concatenated MP3 files"
            ),
            // These readers skip a packet with a bad checksum, which would shift all that follows.
            (FORMAT_ID_FLAC | FORMAT_ID_OGG, _) => ensure!(
                self.next_timestamp.is_none_or(|next| start <= next),
                "the file is damaged: packets are missing before timestamp {start}"
            ),
            _ => {}
        }
        self.next_timestamp = Some(start.saturating_add_unsigned(packet.block_dur().get()));
        self.packet_count += 1;
        Ok(start)
    }
}
