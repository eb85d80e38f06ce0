//! Writes blocks as WAV or FLAC, in the input's sample format.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::channels::Passthrough;
use super::diagnostics::Diagnostics;
use super::flac::FlacWriter;
use super::metadata::{Chunk, Metadata};
use super::pcm::{interleave, pack_integers, pack_samples};
use super::quantise::Quantiser;
use super::reader::Reader;
use super::spec::{Block, SampleFormat};
use super::wav::WavWriter;

/// FLAC has no float format, so float input is quantised to this bit depth.
const FLAC_BITS_FOR_FLOAT: u32 = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Wav,
    /// WAV on a non-seekable stream, whose header declares no length.
    PipedWav,
    Flac,
}

impl Container {
    pub fn from_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "wav" => Some(Self::Wav),
            "flac" => Some(Self::Flac),
            _ => None,
        }
    }
}

enum Encoder {
    Wav(WavWriter<File>),
    Flac(Box<FlacWriter>),
}

/// Converts interleaved samples to the output's sample format, and encodes them.
struct SampleSink {
    encoder: Encoder,
    sample_format: SampleFormat,
    quantiser: Quantiser,
    bytes: Vec<u8>,
}

pub struct Writer {
    sink: SampleSink,
    container: Container,
    /// Chunks that the output container cannot store.
    dropped_chunks: Vec<Chunk>,
    passthrough: Option<Passthrough>,
    interleaved: Vec<f32>,
}

impl Writer {
    /// Takes its format, its leading metadata and its channel selection from `reader`.
    pub fn new(file: File, container: Container, reader: &mut Reader) -> Result<Self> {
        let (leading, spec) = (reader.take_metadata(), &reader.file_spec);
        let bits = match spec.sample_format {
            SampleFormat::Integer { bits, .. } => bits,
            _ => FLAC_BITS_FOR_FLOAT,
        };
        let (encoder, dropped_chunks) = match container {
            Container::Wav | Container::PipedWav => (
                Encoder::Wav(WavWriter::new(file, *spec, leading.chunks)?),
                Vec::new(),
            ),
            Container::Flac => {
                let flac = FlacWriter::new(file, spec, bits, leading.flac)?;
                (Encoder::Flac(Box::new(flac)), leading.chunks)
            }
        };
        Ok(Self {
            sink: SampleSink {
                encoder,
                sample_format: spec.sample_format,
                quantiser: Quantiser::new(bits),
                bytes: Vec::new(),
            },
            container,
            dropped_chunks,
            passthrough: reader
                .selection
                .clone()
                .map(|selection| Passthrough::new(selection, spec.channels)),
            interleaved: Vec::new(),
        })
    }

    /// `planes` holds the selected channels. `passthrough_samples` is appended to the queue from
    /// which the other channels are taken, so it may be ahead of `planes`.
    pub fn write(&mut self, planes: &Block, passthrough_samples: &[f64]) -> Result<()> {
        match &mut self.passthrough {
            Some(passthrough) => {
                passthrough.push(passthrough_samples);
                self.sink.write(passthrough.merge_block(planes))
            }
            None => self.sink.write(interleave(planes, &mut self.interleaved)),
        }
    }

    pub fn finish(mut self, trailing: Metadata, diagnostics: &mut Diagnostics) -> Result<()> {
        match self.sink.encoder {
            Encoder::Wav(wav) if self.container == Container::Wav => wav.finish(trailing.chunks)?,
            // After a `data` chunk of undeclared length, readers would decode a chunk as audio.
            Encoder::Wav(_) => self.dropped_chunks.extend(trailing.chunks),
            Encoder::Flac(flac) => {
                flac.finish()?;
                self.dropped_chunks.extend(trailing.chunks);
            }
        }

        if self.dropped_chunks.iter().any(is_timeline_chunk) {
            diagnostics.warn(
                "timecode, iXML or marker chunks are dropped; only a .wav file preserves them all",
            );
        }
        if self.sink.quantiser.clipped_count > 0 {
            diagnostics.warn(format!(
                "{} samples were clipped at full scale",
                self.sink.quantiser.clipped_count
            ));
        }
        Ok(())
    }
}

impl SampleSink {
    fn write<T: Copy + Into<f64>>(&mut self, samples: &[T]) -> Result<()> {
        let wav = match &mut self.encoder {
            Encoder::Flac(flac) => return flac.write(self.quantiser.quantise_samples(samples)),
            Encoder::Wav(wav) => wav,
        };
        let output = &mut self.bytes;
        match self.sample_format {
            SampleFormat::Float32 => pack_samples(samples, output, |sample| {
                (sample.into() as f32).to_le_bytes()
            }),
            SampleFormat::Float64 => {
                pack_samples(samples, output, |sample| sample.into().to_le_bytes())
            }
            SampleFormat::Integer { bits, bytes } => {
                let (integers, shift) = (
                    self.quantiser.quantise_samples(samples),
                    8 * bytes as u32 - bits,
                );
                // 8-bit WAV samples are unsigned.
                let sign_flip = if bytes == 1 { 0x80 } else { 0 };
                pack_integers(integers, bytes, output, move |sample| {
                    (sample << shift) ^ sign_flip
                });
            }
        }
        Ok(wav.write(output)?)
    }
}

fn is_timeline_chunk(chunk: &Chunk) -> bool {
    matches!(&chunk.id, b"bext" | b"iXML" | b"cue ")
}
