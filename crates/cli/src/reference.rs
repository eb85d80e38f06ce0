//! The `--reference` file, which is the engine's sidechain.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, ensure};
use quell_cli::audio::{Block, Reader, Spec, count_frames};
use quell_dsp::{BufferError, MAX_REFERENCE_CHANNELS};

use crate::input::Input;
use crate::paths::is_standard_stream;

pub struct Reference {
    path: PathBuf,
    reader: Reader,
    /// The latest decoded block, and how many of its frames have been returned.
    decoded: Block,
    consumed_frame_count: usize,
    has_ended: bool,
    output: Block,
}

impl Reference {
    pub fn open(path: &Path) -> Result<Self> {
        let reader = open_reader(path).map_err(|error| describe_error(path, &error))?;
        Ok(Self {
            path: path.to_owned(),
            output: vec![Vec::new(); reader.spec.channels],
            reader,
            decoded: Block::new(),
            consumed_frame_count: 0,
            has_ended: false,
        })
    }

    pub fn check_sample_rate(&self, input_spec: &Spec) -> Result<()> {
        let (input_rate, reference_rate) = (input_spec.sample_rate, self.reader.spec.sample_rate);
        ensure!(
            input_rate == reference_rate,
            "the sample rate is {input_rate} Hz, and that of --reference {} is {reference_rate} Hz; resample one to match",
            self.path.display()
        );
        Ok(())
    }

    /// The next `frame_count` frames, which are silent past the end of the file.
    pub fn read_frames(&mut self, frame_count: usize) -> Result<&Block> {
        self.output.iter_mut().for_each(Vec::clear);
        while count_frames(&self.output) < frame_count && !self.has_ended {
            let start = self.consumed_frame_count;
            let end =
                count_frames(&self.decoded).min(start + frame_count - count_frames(&self.output));
            for (output, decoded) in self.output.iter_mut().zip(&self.decoded) {
                output.extend(&decoded[start..end]);
            }
            self.consumed_frame_count = end;
            if end == count_frames(&self.decoded) {
                let has_more = self.reader.read(&mut self.decoded);
                self.has_ended = !has_more.map_err(|error| describe_error(&self.path, &error))?;
                self.consumed_frame_count = 0;
            }
        }
        for plane in &mut self.output {
            plane.resize(frame_count, 0.0);
        }
        Ok(&self.output)
    }

    /// The warnings for the part of the file that has been read.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let warnings = self.reader.take_diagnostics().warnings.into_iter();
        warnings
            .map(|warning| format!("--reference {}: {warning}", self.path.display()))
            .collect()
    }
}

fn open_reader(path: &Path) -> Result<Reader> {
    ensure!(
        !is_standard_stream(path) && path.metadata()?.is_file(),
        "expected a regular file, because the reference is read again for each input"
    );
    let reader = Input::open(path)?.create_reader()?;
    let channel_count = reader.spec.channels;
    ensure!(
        channel_count <= MAX_REFERENCE_CHANNELS,
        BufferError::ReferenceChannelCount(channel_count)
    );
    Ok(reader)
}

/// Drops the error's type, whose recovery hint would pipe in the input instead of the reference.
fn describe_error(path: &Path, error: &Error) -> Error {
    anyhow!("--reference {}: {error:#}", path.display())
}
