//! Writes WAV, and converts the header to RF64 if the file exceeds 4 GB.

use std::io::{self, Seek, SeekFrom, Write};

use super::bext::update_bext;
use super::format;
use crate::audio::metadata::Chunk;
use crate::audio::spec::{SampleFormat, Spec};

/// Placeholder for a size that is unknown, or is stored in `ds64`.
const SIZE_PLACEHOLDER: [u8; 4] = [0xff; 4];
const DS64_BYTES: usize = 28;

pub struct WavWriter<W> {
    output: W,
    spec: Spec,
    leading_chunks: Vec<Chunk>,
    audio_bytes: u64,
}

impl<W: Write> WavWriter<W> {
    /// Writes a header without a length, which is final on a pipe.
    pub fn new(output: W, spec: Spec, mut leading_chunks: Vec<Chunk>) -> io::Result<Self> {
        if !leading_chunks.iter().any(|chunk| chunk.id == format::ID) {
            leading_chunks.insert(0, format::create_format_chunk(&spec));
        }
        update_bext(&mut leading_chunks, &spec);
        let mut writer = Self {
            output,
            spec,
            leading_chunks,
            audio_bytes: 0,
        };
        writer.output.write_all(&writer.serialise_header(None))?;
        Ok(writer)
    }

    pub fn write(&mut self, audio: &[u8]) -> io::Result<()> {
        self.audio_bytes += audio.len() as u64;
        self.output.write_all(audio)
    }

    /// Serialises everything before the audio. The result's length is independent of `file_bytes`.
    fn serialise_header(&self, file_bytes: Option<u64>) -> Vec<u8> {
        let frame_count =
            self.audio_bytes / (self.spec.channels * self.spec.sample_format.byte_count()) as u64;
        let riff_bytes = file_bytes.map(|bytes| bytes - 8);
        let rf64_size = riff_bytes.filter(|&bytes| bytes >= u32::MAX.into());
        let encode_size = |size: u64| match (riff_bytes, rf64_size) {
            (Some(_), None) => (size as u32).to_le_bytes(),
            _ => SIZE_PLACEHOLDER,
        };

        let mut header = Vec::from(if rf64_size.is_some() {
            *b"RF64"
        } else {
            *b"RIFF"
        });
        header.extend(encode_size(riff_bytes.unwrap_or_default()));
        header.extend(b"WAVE");
        let (id, mut body) = match rf64_size {
            Some(size) => (
                *b"ds64",
                [size, self.audio_bytes, frame_count]
                    .map(u64::to_le_bytes)
                    .concat(),
            ),
            None => (*b"JUNK", Vec::new()),
        };
        body.resize(DS64_BYTES, 0);
        append_chunks(&mut header, &[Chunk { id, body }]);
        append_chunks(&mut header, &self.leading_chunks);
        if !matches!(self.spec.sample_format, SampleFormat::Integer { .. }) {
            append_chunks(
                &mut header,
                &[Chunk {
                    id: *b"fact",
                    body: encode_size(frame_count).into(),
                }],
            );
        }
        header.extend(b"data");
        header.extend(encode_size(self.audio_bytes));
        header
    }
}

impl<W: Write + Seek> WavWriter<W> {
    pub fn finish(mut self, mut trailing_chunks: Vec<Chunk>) -> io::Result<()> {
        update_bext(&mut trailing_chunks, &self.spec);
        let mut tail = vec![0; (self.audio_bytes % 2) as usize];
        append_chunks(&mut tail, &trailing_chunks);
        self.output.write_all(&tail)?;
        let file_bytes = self.output.stream_position()?;
        self.output.seek(SeekFrom::Start(0))?;
        self.output
            .write_all(&self.serialise_header(Some(file_bytes)))
    }
}

fn append_chunks(bytes: &mut Vec<u8>, chunks: &[Chunk]) {
    for Chunk { id, body } in chunks {
        bytes.extend(id);
        bytes.extend((body.len() as u32).to_le_bytes());
        bytes.extend(body);
        bytes.resize(bytes.len() + body.len() % 2, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_over_4_gb_has_an_rf64_header_of_the_same_length() {
        let spec = Spec {
            sample_rate: 48_000,
            channels: 2,
            sample_format: SampleFormat::integer(24),
            channel_mask: 0,
        };
        let mut writer = WavWriter::new(io::sink(), spec, Vec::new()).unwrap();
        let million_frames = vec![0; 6_000_000];
        (0..1000).for_each(|_| writer.write(&million_frames).unwrap());

        let header = writer.serialise_header(Some(6_000_000_080));
        assert_eq!(header.len(), writer.serialise_header(None).len());
        assert_eq!(&header[..20], b"RF64\xff\xff\xff\xffWAVEds64\x1c\0\0\0");
        let sizes = [6_000_000_072u64, 6_000_000_000, 1_000_000_000];
        assert_eq!(header[20..44], sizes.map(u64::to_le_bytes).concat());
        assert_eq!(&header[72..], b"data\xff\xff\xff\xff");
    }
}
