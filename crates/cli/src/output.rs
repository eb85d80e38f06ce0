//! Atomic output: however the process ends, the output path has either a complete file or its
//! previous content.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use quell_staging::StagedFile;
use same_file::Handle;

use crate::guard::OverwriteGuard;
use crate::paths::is_standard_stream;

/// The temporary files of this process, which the interrupt handler removes.
static TEMPORARY_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_temporary_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY_PATHS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

/// Dropping it without [`Output::commit`] removes the temporary file.
pub struct Output<'a> {
    path: &'a Path,
    /// `None` for standard output.
    staged: Option<StagedFile>,
}

impl<'a> Output<'a> {
    pub fn create(path: &'a Path) -> Result<Self> {
        let mut output = Self { path, staged: None };
        if !is_standard_stream(path) {
            let mut temporary_paths = lock_temporary_paths();
            let staged = StagedFile::create(path).with_context(|| output.format_write_error())?;
            temporary_paths.push(staged.temporary_path().to_owned());
            output.staged = Some(staged);
        }
        Ok(output)
    }

    pub fn clone_file(&self) -> io::Result<File> {
        match &self.staged {
            Some(staged) => staged.file().try_clone(),
            None => Handle::stdout()?.as_file().try_clone(),
        }
    }

    pub fn format_write_error(&self) -> String {
        match is_standard_stream(self.path) {
            true => "cannot write standard output".to_owned(),
            false => format!("cannot write {}", self.path.display()),
        }
    }

    pub fn commit(mut self, input: &Path, guard: &OverwriteGuard) -> Result<()> {
        let Some(staged) = self.staged.take() else {
            return Ok(());
        };
        let temporary_path = staged.temporary_path().to_owned();
        let synced = staged.sync().with_context(|| self.format_write_error())?;
        let result = guard.commit_output(input, self.path, synced);
        lock_temporary_paths().retain(|path| *path != temporary_path);
        result.with_context(|| self.format_write_error())
    }
}

/// Writes and commits an output that fits in memory.
pub fn write_output(input: &Path, path: &Path, bytes: &[u8], guard: &OverwriteGuard) -> Result<()> {
    let output = Output::create(path)?;
    let result = output.clone_file()?.write_all(bytes);
    result.with_context(|| output.format_write_error())?;
    output.commit(input, guard)
}

fn clean_up_and_exit(exit_code: i32) -> ! {
    // The lock is held until exit, so that no other thread creates a temporary file.
    let temporary_paths = lock_temporary_paths();
    for path in temporary_paths.iter() {
        // The temporary file of a failed output has already been removed.
        let _ = fs::remove_file(path);
    }
    std::process::exit(exit_code);
}

#[cfg(unix)]
pub fn install_interrupt_handler() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

    // Catching SIGXFSZ turns a limit on file size into an ordinary write error.
    let mut signal_numbers = vec![SIGINT, SIGQUIT, SIGTERM, SIGXFSZ];
    // `nohup` starts the command with SIGHUP ignored, and that disposition is preserved.
    // SAFETY: `SIG_IGN` installs no handler, and no other thread exists yet.
    if unsafe { libc::signal(SIGHUP, libc::SIG_IGN) } != libc::SIG_IGN {
        signal_numbers.push(SIGHUP);
    }
    let mut signals = signal_hook::iterator::Signals::new(signal_numbers)?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            clean_up_and_exit(128 + signal);
        }
    });
    Ok(())
}

/// When the console closes, Windows terminates the process as soon as the handler returns. The
/// cleanup therefore runs in the handler; the `ctrlc` crate would defer it to another thread.
#[cfg(windows)]
pub fn install_interrupt_handler() -> io::Result<()> {
    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

    extern "system" fn handle_event(_event: u32) -> i32 {
        clean_up_and_exit(130)
    }
    // SAFETY: the handler lives as long as the process, and runs on an ordinary thread of its own.
    match unsafe { SetConsoleCtrlHandler(Some(handle_event), 1) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
