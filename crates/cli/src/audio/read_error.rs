/// The cause of a read failure, with a suggested workaround.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ReadError {
    cause: String,
    pub hint: RecoveryHint,
}

#[derive(Debug, PartialEq)]
pub enum RecoveryHint {
    /// FFmpeg can decode the file, with these additional output options.
    Ffmpeg(String),
    /// FFmpeg would fail too.
    None,
    /// The file is valid, but has no audio track.
    NoAudio,
}

impl ReadError {
    pub(super) fn with_ffmpeg_options(cause: String, ffmpeg_options: String) -> Self {
        let hint = RecoveryHint::Ffmpeg(ffmpeg_options);
        Self { cause, hint }
    }

    pub(super) fn unrecoverable(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            hint: RecoveryHint::None,
        }
    }

    pub(super) fn no_audio() -> Self {
        Self {
            cause: "the file has no audio".into(),
            hint: RecoveryHint::NoAudio,
        }
    }
}
