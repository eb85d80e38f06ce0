//! Opens a container with Symphonia, and selects its audio track.

use anyhow::{Context, Result, anyhow};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::{Probe, ProbeOptions};
use symphonia::core::formats::{FormatReader, Track};
use symphonia::core::io::{MediaSource, MediaSourceStream};

use crate::audio::diagnostics::Diagnostics;

/// Exceeds the longest MP3 frame. A deeper search finds false sync words in unknown formats.
const PROBE_BYTES: u32 = 4096;
pub const UNKNOWN_ENCODING: &str = "Quell does not read this audio encoding";

pub fn probe_format(media: Box<dyn MediaSource>) -> Result<Box<dyn FormatReader>> {
    let mut probe = Probe::new_with_options(&ProbeOptions {
        max_probe_depth: PROBE_BYTES,
        ..ProbeOptions::default()
    });
    symphonia::default::register_enabled_formats(&mut probe);
    let stream = MediaSourceStream::new(media, Default::default());
    let format = probe.probe(
        &Default::default(),
        stream,
        Default::default(),
        Default::default(),
    );
    format.map_err(|error| match error {
        error if is_eof(&error) => anyhow!("unexpected end of file: the file is truncated, declares no length, or has trailing data"),
        Error::Unsupported(cause) if cause.contains("probe") => {
            anyhow!("the file is not in a format that Quell recognises")
        }
        Error::Unsupported(cause) if cause.contains("missing segment") => {
            anyhow!("the file is truncated: the header declares more than the file's size")
        }
        Error::Unsupported(cause) | Error::DecodeError(cause) => {
            anyhow!("Quell cannot parse the header ({cause})")
        }
        other => anyhow!("{other}"),
    })
}

/// Selects as FFmpeg does: a default track, then the most channels, then the first.
/// `is_default` returns `None` for a track that is not audio.
pub fn select_track(
    format: &dyn FormatReader,
    is_default: impl Fn(&Track) -> Option<bool>,
    diagnostics: &mut Diagnostics,
) -> Result<Track> {
    let tracks: Vec<_> = format
        .tracks()
        .iter()
        .filter(|track| is_default(track).is_some())
        .collect();
    let count_channels = |track| Some(Channels::count(get_audio_params(track)?.channels.as_ref()?));
    let ranked = tracks.iter().enumerate().rev();
    let (index, &track) = ranked
        .max_by_key(|&(_, &track)| (is_default(track), count_channels(track)))
        .context(UNKNOWN_ENCODING)?;
    if tracks.len() > 1 {
        diagnostics.warn(format!(
            "only audio track {} of {} is read; pipe another from FFmpeg with -map",
            index + 1,
            tracks.len()
        ));
    }
    Ok(track.clone())
}

pub fn get_audio_params(track: &Track) -> Option<&AudioCodecParameters> {
    track.codec_params.as_ref()?.audio()
}

/// Returns the value of the tag whose key ends in `name`.
pub fn find_tag(format: &mut dyn FormatReader, name: &str) -> Option<String> {
    let mut metadata = format.metadata();
    let revision = metadata.skip_to_latest()?;
    let tag = revision
        .media
        .tags
        .iter()
        .find(|tag| tag.raw.key.ends_with(name))?;
    Some(tag.raw.value.to_string())
}

pub fn is_eof(error: &Error) -> bool {
    matches!(error, Error::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof)
}
