//! Parses the parts of an MP4, M4A or MOV index that Symphonia does not expose: track handlers,
//! edit lists and fragment start times.
//!
//! AAC starts with 1,024 or more frames of encoder delay, which only the edit list removes, and
//! phones trim a clip by changing only the edit list.

use std::io::{Read, Seek, SeekFrom};
use std::num::NonZeroU32;

use anyhow::{Context, Result, bail, ensure};

use super::read_error::ReadError;
use super::trim::{TimeBase, TrimRange};

/// Bounds the memory for the index. The index of 24 hours of video is a third of this.
const MAX_INDEX_BYTES: u64 = 256 << 20;
/// The media time of an empty edit, which only delays the track.
const EMPTY_EDIT: i64 = -1;

pub struct Movie {
    pub audio: Vec<Track>,
    /// The start of the earliest audio or video track.
    pub start_seconds: f64,
    /// Each fragment extends the index, so the total length is not declared.
    pub is_fragmented: bool,
    /// The file ends inside an `mdat` or `moof` box.
    pub is_truncated: bool,
}

pub struct Track {
    pub id: u32,
    pub is_enabled: bool,
    /// The type of its sample description, such as `mp4a`.
    pub encoding: [u8; 4],
    /// The presentation time of the first frame.
    pub start_seconds: f64,
    pub fragment_starts: Vec<FragmentStart>,
    ticks_per_second: NonZeroU32,
    movie_ticks_per_second: NonZeroU32,
    edits: Vec<Edit>,
}

#[derive(Clone, Copy)]
pub struct FragmentStart {
    pub packet_index: u64,
    /// In the track's ticks, from its first packet.
    pub timestamp: i64,
}

/// One track's part of a fragment.
struct TrackFragment {
    track_id: u32,
    /// In the track's ticks.
    decode_time: Option<i64>,
    packet_count: u64,
}

/// The boxes that describe the audio.
struct Index {
    moov: Vec<u8>,
    fragments: Vec<TrackFragment>,
    is_truncated: bool,
}

struct Edit {
    /// In the track's ticks.
    start: i64,
    /// In the movie's ticks; 0 extends to the end of the track.
    duration: i64,
}

impl Movie {
    pub fn read(file: &mut (impl Read + Seek)) -> Result<Self> {
        Self::parse(&read_index(file)?).context("the MP4 index is truncated or damaged")
    }

    fn parse(index: &Index) -> Option<Self> {
        let moov = &index.moov[..];
        let movie_ticks_per_second =
            NonZeroU32::new(read_field_after_times(find_box(moov, &[b"mvhd"])?)?)?;
        let parse_tracks = |handler: &'static [u8]| {
            let has_handler = move |trak: &&[u8]| {
                find_box(trak, &[b"mdia", b"hdlr"]).and_then(|hdlr| hdlr.get(8..12))
                    == Some(handler)
            };
            let traks = iterate_boxes(moov, b"trak").filter(has_handler);
            traks.map(move |trak| Track::parse(trak, movie_ticks_per_second, &index.fragments))
        };
        let audio: Vec<_> = parse_tracks(b"soun").collect::<Option<_>>()?;
        let video_starts = parse_tracks(b"vide")
            .flatten()
            .map(|track| track.start_seconds);
        let starts = audio
            .iter()
            .map(|track| track.start_seconds)
            .chain(video_starts);
        Some(Self {
            start_seconds: starts.fold(f64::INFINITY, f64::min),
            audio,
            is_fragmented: find_box(moov, &[b"mvex"]).is_some(),
            is_truncated: index.is_truncated,
        })
    }
}

impl Track {
    fn parse(
        trak: &[u8],
        movie_ticks_per_second: NonZeroU32,
        fragments: &[TrackFragment],
    ) -> Option<Self> {
        let tkhd = find_box(trak, &[b"tkhd"])?;
        let stbl = find_box(trak, &[b"mdia", b"minf", b"stbl"])?;
        let id = read_field_after_times(tkhd)?;
        let ticks_per_second = NonZeroU32::new(read_field_after_times(find_box(
            trak,
            &[b"mdia", b"mdhd"],
        )?)?)?;

        let mut edits =
            find_box(trak, &[b"edts", b"elst"]).map_or(Some(Vec::new()), parse_edits)?;
        let empty_edits = edits.iter().take_while(|edit| edit.start <= EMPTY_EDIT);
        let delay_ticks: f64 = empty_edits.map(|edit| edit.duration.max(0) as f64).sum();
        edits.retain(|edit| edit.start > EMPTY_EDIT);

        let mut packet_index = find_box(stbl, &[b"stsz"])
            .and_then(|stsz| read_u32(stsz, 8))
            .map_or(0, u64::from);
        let (mut first_time, mut fragment_starts) = (0, Vec::new());
        for fragment in fragments.iter().filter(|fragment| fragment.track_id == id) {
            match fragment.decode_time {
                Some(time) if packet_index == 0 => first_time = time,
                Some(time) => fragment_starts.push(FragmentStart {
                    packet_index,
                    timestamp: time.saturating_sub(first_time),
                }),
                None => {}
            }
            packet_index += fragment.packet_count;
        }
        Some(Self {
            id,
            is_enabled: tkhd.get(3)? & 1 != 0,
            encoding: read_array(find_box(stbl, &[b"stsd"])?, 12)?,
            start_seconds: delay_ticks / f64::from(movie_ticks_per_second.get())
                + first_time as f64 / f64::from(ticks_per_second.get()),
            fragment_starts,
            ticks_per_second,
            movie_ticks_per_second,
            edits,
        })
    }

    /// `duration_ticks` is the total duration of the track's packets, if known.
    pub fn trim_range(&self, sample_rate: u32, duration_ticks: Option<u64>) -> Result<TrimRange> {
        let time_base = TimeBase::new(sample_rate, 1, self.ticks_per_second);
        let mut trim_range = TrimRange {
            time_base,
            start: 0,
            end: duration_ticks
                .map(|ticks| time_base.ticks_to_frames(ticks.try_into().unwrap_or(i64::MAX))),
        };
        ensure!(
            self.edits.len() <= 1,
            "the edit list has {} audio segments, and Quell supports one",
            self.edits.len()
        );
        if let Some(edit) = self.edits.first() {
            trim_range.start = time_base.ticks_to_frames(edit.start);
            let movie_time_base = TimeBase::new(sample_rate, 1, self.movie_ticks_per_second);
            let end = trim_range
                .start
                .saturating_add(movie_time_base.ticks_to_frames(edit.duration));
            // The edit's duration is often rounded to milliseconds, so it applies only if it trims
            // more than the rounding error.
            let trims_beyond_rounding =
                |track_end| end.saturating_add(movie_time_base.max_rounding_error()) < track_end;
            if edit.duration > 0 && trim_range.end.is_some_and(trims_beyond_rounding) {
                trim_range.end = Some(end);
            }
        }
        Ok(trim_range)
    }
}

/// Reads the `moov` box, at any position, and every `moof` box.
fn read_index(file: &mut (impl Read + Seek)) -> Result<Index> {
    let (file_size, mut offset, mut moov) = (file.seek(SeekFrom::End(0))?, 0, None);
    let mut fragments = Vec::new();
    let mut read_bytes = |offset: u64, count: u64| -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        file.take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    while let Some((id, header_size, size)) =
        parse_header(&read_bytes(offset, 16)?, file_size - offset)
    {
        if &id == b"moof" || &id == b"moov" && moov.is_none() {
            ensure!(
                size <= MAX_INDEX_BYTES,
                "an MP4 index box has {size} bytes, and the limit is {} MB",
                MAX_INDEX_BYTES >> 20
            );
            let body = read_bytes(offset + header_size, size - header_size)?;
            match &id {
                b"moov" => moov = Some(body),
                _ => {
                    fragments.extend(iterate_boxes(&body, b"traf").filter_map(parse_track_fragment))
                }
            }
        }
        offset += size;
    }
    let Some(moov) = moov else {
        bail!(ReadError::unrecoverable(
            "the file is truncated or was not finalised: the MP4 index (`moov`) is missing"
        ));
    };
    Ok(Index {
        moov,
        fragments,
        is_truncated: matches!(read_bytes(offset, 8)?.get(4..), Some(b"mdat" | b"moof")),
    })
}

fn parse_track_fragment(traf: &[u8]) -> Option<TrackFragment> {
    let decode_time = find_box(traf, &[b"tfdt"]).and_then(|tfdt| match is_version_1(tfdt) {
        true => read_array(tfdt, 4).map(i64::from_be_bytes),
        false => read_u32(tfdt, 4).map(i64::from),
    });
    let packet_counts = iterate_boxes(traf, b"trun").filter_map(|trun| read_u32(trun, 4));
    Some(TrackFragment {
        track_id: read_u32(find_box(traf, &[b"tfhd"])?, 4)?,
        decode_time,
        packet_count: packet_counts.map(u64::from).sum(),
    })
}

/// Returns a box's type, header size and total size, if the box fits in `remaining_size`.
fn parse_header(bytes: &[u8], remaining_size: u64) -> Option<([u8; 4], u64, u64)> {
    let (header_size, size) = match u32::from_be_bytes(read_array(bytes, 0)?) {
        0 => (8, remaining_size),
        1 => (16, u64::from_be_bytes(read_array(bytes, 8)?)),
        size => (8, size.into()),
    };
    (header_size..=remaining_size).contains(&size).then_some((
        read_array(bytes, 4)?,
        header_size,
        size,
    ))
}

/// The bodies of the boxes of one type in `parent`.
fn iterate_boxes<'a>(mut parent: &'a [u8], box_type: &[u8; 4]) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        let (id, header_size, size) = parse_header(parent, parent.len() as u64)?;
        Some((
            id,
            &parent.split_off(..size as usize)?[header_size as usize..],
        ))
    })
    .filter_map(move |(id, body)| (id == *box_type).then_some(body))
}

fn find_box<'a>(parent: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter()
        .try_fold(parent, |parent, id| iterate_boxes(parent, id).next())
}

fn read_array<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn read_u32(bytes: &[u8], offset: usize) -> Option<u32> {
    read_array(bytes, offset).map(u32::from_be_bytes)
}

/// Whether a full box has version 1, whose time fields are 64 bits wide.
fn is_version_1(body: &[u8]) -> bool {
    body.first() == Some(&1)
}

/// Reads the field after the creation and modification times: a time scale or a track id.
fn read_field_after_times(header: &[u8]) -> Option<u32> {
    read_u32(header, if is_version_1(header) { 20 } else { 12 })
}

fn parse_edits(elst: &[u8]) -> Option<Vec<Edit>> {
    let parse_entry = |entry: &[u8]| {
        Some(match is_version_1(elst) {
            true => Edit {
                duration: i64::from_be_bytes(read_array(entry, 0)?),
                start: i64::from_be_bytes(read_array(entry, 8)?),
            },
            false => Edit {
                duration: u32::from_be_bytes(read_array(entry, 0)?).into(),
                start: i32::from_be_bytes(read_array(entry, 4)?).into(),
            },
        })
    };
    let count = read_u32(elst, 4)? as usize;
    let entries = elst[8..].chunks_exact(if is_version_1(elst) { 20 } else { 12 });
    Some(entries.take(count).filter_map(parse_entry).collect())
}
