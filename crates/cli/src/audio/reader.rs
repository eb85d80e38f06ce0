//! The format-independent reader: position, channel selection, range checks and diagnostics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fearless_simd::{Level, dispatch};
use quell_dsp::MAX_SAMPLE;

use super::channels::ChannelSelection;
use super::diagnostics::Diagnostics;
use super::metadata::Metadata;
use super::read_error::ReadError;
use super::spec::{Block, SampleFormat, Spec, count_frames};

/// The peak of float samples that are scaled as 32-bit integers. A larger value indicates
/// corruption.
const MAX_INTEGER_SCALED_PEAK: f32 = 4_294_967_296.0;

/// The decoder's results other than audio.
#[derive(Default)]
pub(super) struct DecodeStatus {
    pub diagnostics: Diagnostics,
    pub metadata: Metadata,
    /// The length in the header, if it declares one.
    pub declared_frame_count: Option<u64>,
    /// The file ended inside a frame, packet or chunk.
    pub has_unexpected_eof: bool,
}

pub(super) trait Decode: Send {
    /// Replaces `block`, which has a plane for each channel, with the next audio; false at the end.
    fn decode_block(&mut self, block: &mut Block, status: &mut DecodeStatus) -> Result<bool>;

    /// Appends the last block to `interleaved` without rounding to `f32`. Returns false if the
    /// decoder does not keep such samples.
    fn copy_wide_samples(&self, _interleaved: &mut Vec<f64>) -> bool {
        false
    }
}

pub struct Reader {
    /// Describes the blocks, which hold only the selected channels.
    pub spec: Spec,
    /// False for a pipe.
    pub is_seekable: bool,
    pub(super) file_spec: Spec,
    pub(super) selection: Option<ChannelSelection>,
    passthrough_samples: Vec<f64>,
    decoder: Box<dyn Decode>,
    status: DecodeStatus,
    position: u64,
    has_ended: bool,
    non_finite_count: usize,
}

impl Reader {
    pub(super) fn new(spec: Spec, decoder: impl Decode + 'static, status: DecodeStatus) -> Self {
        Self {
            spec,
            is_seekable: false,
            file_spec: spec,
            selection: None,
            passthrough_samples: Vec::new(),
            decoder: Box::new(decoder),
            status,
            position: 0,
            has_ended: false,
            non_finite_count: 0,
        }
    }

    /// Restricts the blocks to the channels in `selection`. Call it before the first read.
    pub fn select_channels(&mut self, selection: &ChannelSelection) -> Result<()> {
        selection.check_range(self.file_spec.channels)?;
        self.spec.channels = selection.channel_count();
        self.selection = Some(selection.clone());
        Ok(())
    }

    /// Replaces `block` with the next audio, or returns false at the end.
    pub fn read(&mut self, block: &mut Block) -> Result<bool> {
        let has_block = self.decode_block(block)?;
        let is_float = matches!(
            self.spec.sample_format,
            SampleFormat::Float32 | SampleFormat::Float64
        );
        if has_block && is_float && !block.iter().all(|plane| is_in_range(plane)) {
            self.check_out_of_range_samples(block)?;
        }
        Ok(has_block)
    }

    /// Counts non-finite samples, which the engine replaces with silence. The engine would also
    /// silence finite samples above `MAX_SAMPLE`, so those are an error that reports the file's
    /// peak.
    fn check_out_of_range_samples(&mut self, block: &mut Block) -> Result<()> {
        self.non_finite_count += block
            .iter()
            .flatten()
            .filter(|sample| !sample.is_finite())
            .count();
        let mut peak = find_finite_peak(block);
        if peak <= MAX_SAMPLE {
            return Ok(());
        }
        while self.decode_block(block)? {
            peak = peak.max(find_finite_peak(block));
        }
        let [peak_db, limit_db] = [peak, MAX_SAMPLE].map(|level| 20.0 * level.log10());
        let filter = match peak <= MAX_INTEGER_SCALED_PEAK {
            true => format!("-af volume=-{}dB", peak_db.ceil()),
            false => "-af asoftclip=hard".to_owned(),
        };
        let cause = format!(
            "the samples reach +{peak_db:.1} dBFS, and Quell supports up to +{limit_db:.0} dBFS"
        );
        bail!(ReadError::with_ffmpeg_options(cause, filter))
    }

    fn decode_block(&mut self, block: &mut Block) -> Result<bool> {
        block.resize(self.file_spec.channels, Vec::new());
        let has_block = map_decoder_failure(|| self.decoder.decode_block(block, &mut self.status))
            .with_context(|| format!("cannot read past {:.2} s", self.position_seconds()))?;
        match has_block {
            true => self.position += count_frames(block) as u64,
            false => self.has_ended = true,
        }
        if has_block && let Some(selection) = &self.selection {
            self.passthrough_samples.clear();
            if self.spec.sample_format.exceeds_f32() {
                ensure!(
                    self.decoder
                        .copy_wide_samples(&mut self.passthrough_samples),
                    "--channels keeps 32-bit integer and 64-bit float samples exact only from WAV or FLAC; convert it to one of those"
                );
            } else {
                let read_frame = |index| {
                    block
                        .iter()
                        .map(move |plane: &Vec<f32>| f64::from(plane[index]))
                };
                self.passthrough_samples
                    .extend((0..count_frames(block)).flat_map(read_frame));
            }
            selection.retain_planes(block);
        }
        Ok(has_block)
    }

    /// Takes all channels of the last block, interleaved and exact, for [`super::Writer::write`].
    /// Empty without a channel selection.
    pub fn take_passthrough_samples(&mut self) -> Vec<f64> {
        std::mem::take(&mut self.passthrough_samples)
    }

    /// Frames read so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn position_seconds(&self) -> f64 {
        self.spec.frames_to_seconds(self.position)
    }

    pub fn fraction_read(&self) -> f64 {
        let frame_count = self.status.declared_frame_count.unwrap_or(u64::MAX);
        (self.position as f64 / frame_count as f64).min(1.0)
    }

    /// Returns the metadata parsed since the last call: first that before the audio, then that
    /// after it.
    pub fn take_metadata(&mut self) -> Metadata {
        std::mem::take(&mut self.status.metadata)
    }

    /// Takes the diagnostics for the part of the file that has been read.
    pub fn take_diagnostics(&mut self) -> Diagnostics {
        let mut diagnostics = std::mem::take(&mut self.status.diagnostics);
        if self.non_finite_count > 0 {
            diagnostics.warn(format!(
                "the file is damaged: {} samples are NaN or infinite",
                self.non_finite_count
            ));
        }
        let declared_suffix = match self.status.declared_frame_count {
            _ if !self.has_ended => return diagnostics,
            Some(declared) if self.position < declared => {
                format!(
                    " of the {:.3} s that the header declares",
                    self.spec.frames_to_seconds(declared)
                )
            }
            _ if self.status.has_unexpected_eof => String::new(),
            _ => return diagnostics,
        };
        diagnostics.is_truncated = true;
        diagnostics.warn(format!(
            "the file is truncated or damaged: only {:.3} s{declared_suffix} could be read",
            self.position_seconds()
        ));
        diagnostics
    }
}

fn is_in_range(samples: &[f32]) -> bool {
    // Without an early exit the loop vectorises.
    dispatch!(Level::new(), _ => samples.iter().fold(true, |all, sample| all & (sample.abs() <= MAX_SAMPLE)))
}

fn find_finite_peak(block: &Block) -> f32 {
    let finite_samples = block.iter().flatten().filter(|sample| sample.is_finite());
    finite_samples.fold(0.0, |peak, sample| peak.max(sample.abs()))
}

/// Converts decoder errors and panics to [`ReadError`], and passes I/O errors through. A decoder
/// that panics on one file must not abort the batch.
pub(super) fn map_decoder_failure<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(anyhow!("the decoder panicked")));
    result.map_err(
        |error| match error.is::<ReadError>() || error.is::<std::io::Error>() {
            true => error,
            false => ReadError::with_ffmpeg_options(format!("{error:#}"), String::new()).into(),
        },
    )
}
