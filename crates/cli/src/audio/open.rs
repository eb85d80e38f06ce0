//! Detects a file's format from its content, ignoring its name, and opens the matching reader.

use anyhow::{Result, bail};
use file_format::{FileFormat, Kind};
use symphonia::core::io::MediaSource;

use super::flac::FlacReader;
use super::packets;
use super::read_error::ReadError;
use super::reader::{Reader, map_decoder_failure};
use super::source::Source;
use super::wav::WavReader;

/// Covers every signature that is tested.
const SIGNATURE_BYTES: usize = 1024;

pub fn open(media: Box<dyn MediaSource>) -> Result<Reader> {
    let is_seekable = media.is_seekable();
    let mut reader = map_decoder_failure(|| {
        let mut source = Source::new(media);
        source.skip_id3v2()?;
        let head = source.peek(SIGNATURE_BYTES)?;
        let get_four_cc = |offset: usize| head.get(offset..offset + 4).unwrap_or_default();
        match (get_four_cc(0), get_four_cc(4), get_four_cc(8)) {
            _ if head.is_empty() => bail!(ReadError::unrecoverable("the file is empty")),
            (b"RIFF" | b"RF64" | b"BW64", _, b"WAVE") => WavReader::open(source),
            (b"fLaC", ..) => FlacReader::open(source),
            (_, b"ftyp", _) => packets::open_mp4(source.into_file()?),
            (b"caff" | b"\x1a\x45\xdf\xa3", ..) => packets::open_container(source.into_file()?),
            (b"OggS", ..) | (b"FORM", _, b"AIFF" | b"AIFC") => {
                packets::open_container(source.into_media()?)
            }
            (b"riff", ..) => bail!("Quell does not read Wave64"),
            ([0xff, 0xf8 | 0xf9, _, _], ..) => {
                bail!("the FLAC stream starts at a frame, with no STREAMINFO header")
            }
            ([0xff, 0xe0..=0xff, ..], ..) => packets::open_raw_stream(source),
            _ => match FileFormat::from_bytes(head) {
                // A captured broadcast may start in the middle of an MP3 frame.
                FileFormat::ArbitraryBinaryData => packets::open_raw_stream(source),
                // FFmpeg starts these at the first audio timestamp, unless another output uses the
                // video.
                other @ (FileFormat::Mpeg2TransportStream
                | FileFormat::BdavMpeg2TransportStream) => {
                    bail!(ReadError::with_ffmpeg_options(
                        format!("Quell does not read this file format ({})", other.name()),
                        "-c copy -f null -".into(),
                    ))
                }
                other if matches!(other.kind(), Kind::Audio | Kind::Video | Kind::Other) => {
                    bail!("Quell does not read this file format ({})", other.name())
                }
                other => bail!(ReadError::unrecoverable(format!(
                    "the file is not audio ({})",
                    other.name()
                ))),
            },
        }
    })?;
    reader.is_seekable = is_seekable;
    Ok(reader)
}
