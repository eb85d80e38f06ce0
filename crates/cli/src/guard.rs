//! Rejects output paths that would overwrite an input or, without `--force`, an existing file.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use quell_staging::SyncedFile;
use same_file::{Handle, is_same_file};

use crate::paths::{is_regular_file, is_standard_stream, resolve_path};

#[derive(Debug, thiserror::Error)]
#[error("the output {} exists; use --force to replace it", .0.display())]
pub struct OutputExistsError(PathBuf);

/// Tracks the run's input files and committed outputs by file identity, independently of their
/// paths.
pub struct OverwriteGuard {
    inputs: FileSet,
    outputs: Mutex<FileSet>,
    force: bool,
}

impl OverwriteGuard {
    pub fn new<'a>(inputs: impl Iterator<Item = &'a PathBuf>, force: bool) -> Self {
        let mut files = FileSet::default();
        inputs.for_each(|path| files.insert(path));
        Self {
            inputs: files,
            outputs: Mutex::default(),
            force,
        }
    }

    /// Fails unless `output` may be written in the current state of the file system.
    pub fn check_output(&self, input: &Path, output: &Path) -> Result<()> {
        self.check_output_is_not_input(input, output)?;
        let (name, resolved_path) = (output.display(), resolve_path(output));
        if !is_standard_stream(output) && resolved_path.symlink_metadata().is_ok() {
            ensure!(
                resolved_path.is_file(),
                "the output {name} exists and is not a regular file"
            );
            ensure!(self.force, OutputExistsError(output.to_owned()));
        }
        Ok(())
    }

    fn check_output_is_not_input(&self, input: &Path, output: &Path) -> Result<()> {
        let is_own_input = open_identity(output, Handle::stdout)
            .is_some_and(|output| open_identity(input, Handle::stdin) == Some(output));
        ensure!(
            !is_own_input && !self.inputs.contains(output),
            "the output {} is an input file, and inputs are never overwritten",
            output.display()
        );
        Ok(())
    }

    /// Repeats the checks and renames `file` to `output`. Only this check is authoritative:
    /// directories and links may have changed since an earlier one.
    pub fn commit_output(&self, input: &Path, output: &Path, file: SyncedFile) -> Result<()> {
        let mut outputs = self.outputs.lock().unwrap_or_else(PoisonError::into_inner);
        ensure!(
            !outputs.contains(output),
            "output path {} resolves to a file that this run has already written (the file system may be case-insensitive)",
            output.display()
        );
        self.check_output(input, output)?;
        match self.force {
            true => file.persist()?,
            false => match file.persist_new() {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    bail!(OutputExistsError(output.to_owned()))
                }
                result => result?,
            },
        }
        outputs.insert(output);
        Ok(())
    }
}

/// A set of files. Any platform may mount a case-insensitive file system, such as a recorder's
/// card, so the lowercase path only selects candidates, and file identity decides.
#[derive(Default)]
struct FileSet(HashMap<String, Vec<PathBuf>>);

impl FileSet {
    fn insert(&mut self, path: &Path) {
        let resolved_path = resolve_path(path);
        self.0
            .entry(Self::make_key(&resolved_path))
            .or_default()
            .push(resolved_path);
    }

    fn contains(&self, path: &Path) -> bool {
        let resolved_path = resolve_path(path);
        let mut candidates = self
            .0
            .get(&Self::make_key(&resolved_path))
            .into_iter()
            .flatten();
        resolved_path.is_file()
            && candidates.any(|file| {
                *file == resolved_path || is_same_file(file, &resolved_path).unwrap_or(false)
            })
    }

    fn make_key(resolved_path: &Path) -> String {
        resolved_path.to_string_lossy().to_lowercase()
    }
}

/// Returns a handle that identifies a regular file, including one that is redirected to `-`.
fn open_identity(path: &Path, open_standard_stream: fn() -> io::Result<Handle>) -> Option<Handle> {
    let handle = match is_standard_stream(path) {
        true => open_standard_stream().ok()?,
        false => Handle::from_path(
            Some(resolve_path(path)).filter(|resolved_path| resolved_path.is_file())?,
        )
        .ok()?,
    };
    is_regular_file(handle.as_file()).then_some(handle)
}
