//! The byte source of an input: a file, a pipe or standard input.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use quell_cli::audio::{self, ChannelSelection, Reader};
use same_file::Handle;
use symphonia::core::io::ReadOnlySource;

use crate::paths::{is_regular_file, is_standard_stream};

pub struct Input(File);

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        if is_standard_stream(path) {
            return Ok(Self(Handle::stdin()?.as_file().try_clone()?));
        }
        ensure!(!path.is_dir(), "expected a file, got a directory");
        Ok(Self(File::open(path)?))
    }

    /// Copies a pipe to a temporary file, so that the input can be read more than once.
    pub fn open_seekable(path: &Path) -> Result<Self> {
        let mut input = Self::open(path)?;
        if is_regular_file(&input.0) {
            return Ok(input);
        }
        let mut temporary_file = tempfile::tempfile()?;
        io::copy(&mut input.0, &mut temporary_file)
            .context("cannot copy the input to a temporary file for a second pass")?;
        Ok(Self(temporary_file))
    }

    /// As [`Self::create_reader`], restricted to the channels in `selection`.
    pub fn create_reader_for_channels(
        &self,
        selection: Option<&ChannelSelection>,
    ) -> Result<Reader> {
        let mut reader = self.create_reader()?;
        if let Some(selection) = selection {
            reader.select_channels(selection)?;
        }
        Ok(reader)
    }

    /// Creates a reader at the start of the input. For a pipe, only the first call is valid.
    pub fn create_reader(&self) -> Result<Reader> {
        let mut file = self.0.try_clone()?;
        if !is_regular_file(&file) {
            return audio::open(Box::new(ReadOnlySource::new(file)));
        }
        file.rewind()?;
        audio::open(Box::new(file))
    }
}
