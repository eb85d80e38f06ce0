//! Diagnostics on standard error, and the exit status.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Error, Result};
use quell_cli::audio::Diagnostics;

use crate::paths::is_standard_stream;

/// Ordered by severity: a batch's status is the maximum over its files.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Success,
    Incomplete,
    Failed,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Success => 0,
            Status::Failed => 1,
            Status::Incomplete => 3,
        })
    }
}

pub fn report_result(input: &Path, result: Result<&Diagnostics, &Error>) -> Status {
    let name = format_input_name(input);
    match result {
        Ok(diagnostics) => {
            for warning in &diagnostics.warnings {
                print_diagnostic("warning", &format!("{name}: {warning}"));
            }
            if diagnostics.is_truncated || diagnostics.is_damaged {
                Status::Incomplete
            } else {
                Status::Success
            }
        }
        Err(error) => {
            print_diagnostic("error", &format!("{name}: {error:#}"));
            Status::Failed
        }
    }
}

/// Formats an input's path for a single-line message.
pub fn format_input_name(input: &Path) -> String {
    match is_standard_stream(input) {
        true => "standard input".into(),
        false => escape_control_characters(&input.to_string_lossy()),
    }
}

pub fn print_diagnostic(level: &str, message: &str) {
    let lines: Vec<_> = message.split('\n').map(escape_control_characters).collect();
    // A closed standard error must not abort processing.
    let _ = writeln!(io::stderr(), "{level}: {}", lines.join("\n"));
}

/// Writes `text` to standard output. A broken pipe is not an error: a reader such as `head` may
/// exit early.
pub fn print_stdout(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Escapes control characters, so that a file name cannot inject terminal escape sequences.
fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character.is_control() {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped
}
