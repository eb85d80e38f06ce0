//! Opens a container, and derives its trim range, start delay and declared length.

use std::io::Seek;

use anyhow::{Context, Result, bail, ensure};
use flac_codec::metadata::ChannelMask;
use flac_codec::metadata::fields::CHANNEL_MASK;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_FLAC, CODEC_ID_OPUS};
use symphonia::core::formats::well_known::*;
use symphonia::core::formats::{FormatReader, Track, TrackFlags};
use symphonia::core::io::MediaSource;

use super::PacketReader;
use super::decoder::PacketDecoder;
use super::demuxer::Demuxer;
use super::probe::{UNKNOWN_ENCODING, find_tag, get_audio_params, probe_format, select_track};
use super::resync::ResyncTracker;
use super::timeline::Timeline;
use crate::audio::mp4::Movie;
use crate::audio::opus::OpusHeader;
use crate::audio::read_error::ReadError;
use crate::audio::reader::{DecodeStatus, Reader};
use crate::audio::source::Source;
use crate::audio::spec::Spec;
use crate::audio::trim::{TimeBase, TrimRange};

pub fn open_container(media: Box<dyn MediaSource>) -> Result<Reader> {
    open_with_resync(media, None)
}

/// Opens a raw MP3 or ADTS stream.
pub fn open_raw_stream(source: Source) -> Result<Reader> {
    let (resync, media) = ResyncTracker::wrap_source(source);
    open_with_resync(media, Some(resync))
}

fn open_with_resync(media: Box<dyn MediaSource>, resync: Option<ResyncTracker>) -> Result<Reader> {
    let format = probe_format(media)?;
    let is_other_media =
        |track: &Track| track.codec_params.is_some() && get_audio_params(track).is_none();
    if format.tracks().iter().all(is_other_media) {
        bail!(ReadError::no_audio());
    }
    let is_default =
        |track: &Track| get_audio_params(track).map(|_| track.flags.contains(TrackFlags::DEFAULT));
    let (mut reader, spec, mut status) = open_track(format, is_default)?;

    match reader.demuxer.container() {
        FORMAT_ID_MP3 | FORMAT_ID_ADTS => reader.resync = resync,
        FORMAT_ID_CAF | FORMAT_ID_MKV => {
            let track_time_base = reader
                .demuxer
                .track
                .time_base
                .context("the track has no time base")?;
            let time_base = TimeBase::new(
                spec.sample_rate,
                track_time_base.numer.get(),
                track_time_base.denom,
            );
            reader.trim_range = Some(TrimRange {
                time_base,
                // The codec's own delay is exact, and Matroska's is rounded to milliseconds.
                start: if reader.delay_frame_count > 0 {
                    i64::MIN
                } else {
                    0
                },
                end: reader
                    .demuxer
                    .track
                    .num_frames
                    .map(|frame_count| frame_count as i64),
            });
            let duration = reader.demuxer.format.media_info().duration;
            status.declared_frame_count =
                duration.map(|ticks| time_base.ticks_to_frames(ticks.get() as i64) as u64);
        }
        _ => {}
    }
    Ok(Reader::new(spec, reader, status))
}

pub fn open_mp4(mut file: Box<dyn MediaSource>) -> Result<Reader> {
    let movie = Movie::read(&mut file)?;
    if movie.audio.is_empty() {
        bail!(ReadError::no_audio());
    }
    ensure!(
        !movie.is_truncated || movie.is_fragmented,
        "the file is truncated: the index lists samples past the end of the file"
    );
    // Symphonia decodes these as little-endian, regardless of the declared byte order.
    let is_wide_pcm =
        |encoding: &[u8; 4]| matches!(encoding, b"in24" | b"in32" | b"fl32" | b"fl64");
    ensure!(
        !movie.audio.iter().any(|track| is_wide_pcm(&track.encoding)),
        "Quell does not read 24-bit, 32-bit or float PCM in this kind of MOV"
    );
    file.rewind()?;
    let find_track = |id: u32| movie.audio.iter().find(|track| track.id == id);
    let (mut reader, spec, mut status) = open_track(probe_format(file)?, |track| {
        Some(find_track(track.id)?.is_enabled)
    })?;

    let track = find_track(reader.demuxer.track.id)
        .expect("`select_track` returns only tracks that are in the index");
    let ticks = reader
        .demuxer
        .track
        .duration
        .filter(|_| !movie.is_fragmented);
    let mut trim_range = track.trim_range(spec.sample_rate, ticks.map(|ticks| ticks.get()))?;
    if trim_range.start == 0
        && let Some((delay, length)) = read_itunes_padding(reader.demuxer.format.as_mut())
    {
        trim_range.start = delay;
        let end = (length > 0).then(|| delay.saturating_add(length));
        trim_range.end = trim_range.end.into_iter().chain(end).min();
    }
    let mut start_delay = spec.seconds_to_frames(track.start_seconds - movie.start_seconds);
    if start_delay > 0 {
        // Encoder delay that the edit list retains is discarded here, but occupies time in the
        // movie.
        let kept_delay = (reader.delay_frame_count as u64).saturating_sub(trim_range.start as u64);
        start_delay = start_delay.saturating_add(kept_delay);
    }
    reader
        .timeline
        .set_start_delay(start_delay.try_into().unwrap_or(i64::MAX))?;
    reader.trim_range = Some(trim_range);
    reader
        .demuxer
        .set_fragment_starts(track.fragment_starts.clone());
    status.declared_frame_count = trim_range
        .frame_count()
        .map(|length| length.saturating_add(start_delay));
    status.has_unexpected_eof = movie.is_truncated;
    Ok(Reader::new(spec, reader, status))
}

/// `is_default` returns `None` for a track that is not audio.
fn open_track(
    mut format: Box<dyn FormatReader>,
    is_default: impl Fn(&Track) -> Option<bool>,
) -> Result<(PacketReader, Spec, DecodeStatus)> {
    let mut status = DecodeStatus::default();
    let track = select_track(format.as_ref(), is_default, &mut status.diagnostics)?;
    let params = get_audio_params(&track).context(UNKNOWN_ENCODING)?;
    let decoder = PacketDecoder::new(params)?;
    let mut spec = decoder.spec;
    status.declared_frame_count = track.num_frames;

    let mut delay_frame_count = 0;
    match params.codec {
        CODEC_ID_FLAC => {
            // A tag may override the default channel mask, and Symphonia exposes tags only in Ogg.
            let is_ogg = format.format_info().format == FORMAT_ID_OGG;
            let default_mask = if is_ogg { spec.channel_mask } else { 0 };
            let mask = find_tag(format.as_mut(), CHANNEL_MASK).and_then(|text| text.parse().ok());
            spec.channel_mask = mask.map_or(default_mask, |mask: ChannelMask| mask.into());
        }
        CODEC_ID_OPUS => {
            delay_frame_count = OpusHeader::parse(params)?.pre_skip;
            // Symphonia gives the last granule position, which includes the start and the pre-skip.
            let start = track
                .start_ts
                .get()
                .saturating_add(delay_frame_count as i64);
            status.declared_frame_count = track
                .num_frames
                .map(|end| end.saturating_sub(start.max(0) as u64));
        }
        _ => {}
    }
    let reader = PacketReader {
        demuxer: Demuxer::new(format, track),
        decoder,
        timeline: Timeline::new(spec),
        trim_range: None,
        delay_frame_count,
        resync: None,
        has_ended: false,
    };
    Ok((reader, spec, status))
}

/// Returns the encoder delay and the length from `iTunSMPB`, whose hexadecimal fields are zero,
/// delay, padding and length.
fn read_itunes_padding(format: &mut dyn FormatReader) -> Option<(i64, i64)> {
    let text = find_tag(format, "iTunSMPB")?;
    let parse_field = |index| i64::from_str_radix(text.split_whitespace().nth(index)?, 16).ok();
    Some((parse_field(1)?, parse_field(3)?))
}
