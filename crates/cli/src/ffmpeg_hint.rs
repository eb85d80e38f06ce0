//! Builds the suggested shell command that pipes a rejected file in from FFmpeg.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Error, anyhow};
use quell_cli::audio::{ReadError, RecoveryHint};

/// Fills a late start and gaps in the timestamps with silence, as Quell's own reader does.
const SYNC_FILTER: &str = "aresample=async=1:min_hard_comp=0.01:first_pts=0";

/// The `quell` arguments that apply the same processing to standard input.
pub struct FfmpegHint(Vec<OsString>);

impl FfmpegHint {
    pub fn new(command: &str, options: &[OsString]) -> Self {
        Self([&[command.into(), "-".into()], options].concat())
    }

    pub fn with_output(mut self, path: &Path, force: bool) -> Self {
        let mut arguments = vec!["-o".into(), escape_path(path)];
        arguments.extend(force.then(|| "--force".into()));
        self.0.splice(2..2, arguments);
        self
    }

    /// Appends the suggested command to `error` if its recovery hint is [`RecoveryHint::Ffmpeg`].
    pub fn append_to_error(&self, input: &Path, error: Error) -> Error {
        let Some(RecoveryHint::Ffmpeg(options)) =
            error.downcast_ref().map(|error: &ReadError| &error.hint)
        else {
            return error;
        };
        let mut arguments = vec!["ffmpeg -i".to_owned(), quote_argument(&escape_path(input))];
        // FFmpeg uses only the last `-af`, so the filters form one chain.
        arguments.push(match options.strip_prefix("-af ") {
            Some(filter) => format!("-af {SYNC_FILTER},{filter}"),
            None => format!("{options} -af {SYNC_FILTER}")
                .trim_start()
                .to_owned(),
        });
        // FFmpeg's default WAV codec would quantise to 16 bits.
        arguments.push("-c:a pcm_f32le -f wav - | quell".into());
        arguments.extend(self.0.iter().map(quote_argument));
        anyhow!("{error:#}. Pipe it from FFmpeg:\n  {}", arguments.join(" "))
    }
}

/// Prefixes `./` to a path that would be parsed as a flag, or by FFmpeg as a protocol.
fn escape_path(path: &Path) -> OsString {
    let text = path.to_string_lossy();
    match (text.starts_with('-') && text != "-") || text.contains(':') {
        true => Path::new(".").join(path).into(),
        false => path.into(),
    }
}

/// Quotes `argument` for the platform's shell.
fn quote_argument(argument: &OsString) -> String {
    let text = argument.to_string_lossy();
    let is_shell_safe = |character: char| {
        character.is_alphanumeric()
            || "-_./:".contains(character)
            || std::path::is_separator(character)
    };
    match () {
        () if text.chars().all(is_shell_safe) => text.into(),
        // A Windows file name cannot contain a double quote.
        () if cfg!(windows) => format!("\"{text}\""),
        // These bytes are not printable, so they are escaped in POSIX dollar-single-quotes.
        () if argument.to_str().is_none() || text.contains(char::is_control) => {
            let escape_byte = |&byte: &u8| match byte {
                b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!(
                "$'{}'",
                argument
                    .as_encoded_bytes()
                    .iter()
                    .map(escape_byte)
                    .collect::<String>()
            )
        }
        () => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
