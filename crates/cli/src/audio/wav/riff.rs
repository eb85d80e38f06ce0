//! Parses a WAV file's chunks, and classifies the bytes after the audio.

use std::io::{self, Read};

use crate::audio::metadata::Chunk;
use crate::audio::reader::DecodeStatus;
use crate::audio::source::{Source, starts_with_tag};

const SIGNATURE_BYTES: usize = 12;
const HEADER_BYTES: usize = 8;
/// Bounds the memory for all preserved chunks.
const MAX_METADATA_BYTES: u64 = 8 << 20;
/// After the `data` chunk, a header that declares a larger size is classified as audio.
const MAX_CHUNK_BYTES: u64 = 256 << 20;
/// Padding chunks, and chunks that describe the input's samples and would be stale.
const DROPPED_CHUNK_IDS: [&[u8; 4]; 9] = [
    b"JUNK", b"junk", b"PAD ", b"FLLR", b"fact", b"PEAK", b"levl", b"MD5 ", b"ovwf",
];
/// Recorders write whole sectors, so fewer trailing bytes are not undeclared audio.
const SECTOR_BYTES: usize = 4096;

pub struct Riff {
    pub source: Source,
    /// Upper bound on the size of a trailing chunk.
    max_chunk_size: u64,
    metadata_bytes: u64,
    has_reached_limit: bool,
}

/// The content after the audio and any padding.
enum Trailer {
    Chunk([u8; 4], u64),
    TagOrEnd,
    /// Unrecognised bytes, with their count capped at `SECTOR_BYTES`.
    Unknown(usize),
}

impl Riff {
    pub fn new(mut source: Source) -> io::Result<Self> {
        let (_, riff_size) = parse_header(source.peek(HEADER_BYTES)?).unwrap_or_default();
        source.skip(SIGNATURE_BYTES as u64)?;
        Ok(Self {
            max_chunk_size: source
                .byte_length()
                .unwrap_or(riff_size)
                .min(MAX_CHUNK_BYTES),
            source,
            metadata_bytes: 0,
            has_reached_limit: false,
        })
    }

    /// Reads a chunk's body, up to the end of the file or `MAX_METADATA_BYTES`.
    pub fn read_body(&mut self, size: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.source)
            .take(size.min(MAX_METADATA_BYTES))
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads the next chunk's id and size. A preceding zero is the pad byte of an odd-sized chunk,
    /// which some writers omit.
    pub fn read_header(&mut self) -> io::Result<Option<([u8; 4], u64)>> {
        if self.source.peek(1)? == [0] {
            self.source.skip(1)?;
        }
        let header = parse_header(&self.read_body(HEADER_BYTES as u64)?);
        Ok(header.filter(|(id, _)| id.iter().all(|byte| (b' '..=b'~').contains(byte))))
    }

    /// Stores the chunk in the metadata, or skips it. Returns false if the file ends inside it.
    pub fn read_metadata_chunk(
        &mut self,
        id: [u8; 4],
        size: u64,
        status: &mut DecodeStatus,
    ) -> io::Result<bool> {
        if DROPPED_CHUNK_IDS.contains(&&id) {
            return self.source.skip(size);
        }
        let memory_bytes = size + size_of::<Chunk>() as u64;
        if self.metadata_bytes + memory_bytes > MAX_METADATA_BYTES {
            if !std::mem::replace(&mut self.has_reached_limit, true) {
                status.diagnostics.warn(format!(
                    "the `{}` chunk is dropped, as is any other past the limit of {} MB of metadata",
                    id.escape_ascii(),
                    MAX_METADATA_BYTES >> 20
                ));
            }
            return self.source.skip(size);
        }
        self.metadata_bytes += memory_bytes;
        let body = self.read_body(size)?;
        let is_complete = body.len() as u64 == size;
        status
            .metadata
            .chunks
            .extend(is_complete.then_some(Chunk { id, body }));
        Ok(is_complete)
    }

    /// Whether audio continues past the declared end of the `data` chunk. If the declared size may
    /// be a placeholder, padding and short unrecognised data count as audio too.
    pub fn has_more_audio(&mut self, is_size_reliable: bool) -> io::Result<bool> {
        Ok(match self.peek_trailer()? {
            (_, Trailer::Chunk(..)) => false,
            (padding, Trailer::TagOrEnd) => !is_size_reliable && padding > 1,
            (_, Trailer::Unknown(bytes)) => !is_size_reliable || bytes == SECTOR_BYTES,
        })
    }

    /// Reads the chunks after the audio.
    pub fn read_trailing_chunks(&mut self, status: &mut DecodeStatus) -> io::Result<()> {
        loop {
            match self.peek_trailer()? {
                (padding, Trailer::Chunk(id, size)) => {
                    self.source.skip((padding + HEADER_BYTES) as u64)?;
                    status.has_unexpected_eof |= !self.read_metadata_chunk(id, size, status)?;
                }
                (_, Trailer::TagOrEnd) => return Ok(()),
                (_, Trailer::Unknown(_)) => {
                    status.diagnostics.warn("the data after the audio is neither a chunk nor a known tag, and is dropped");
                    return Ok(());
                }
            }
        }
    }

    /// Classifies the next bytes, and returns the length of the padding before them.
    fn peek_trailer(&mut self) -> io::Result<(usize, Trailer)> {
        let padding = self.source.peek_padding_length()?;
        let bytes = &self.source.peek(padding + SECTOR_BYTES)?[padding..];
        let parse_chunk_at = |offset: usize| {
            let (id, size) = parse_header(bytes.get(offset..)?)?;
            let is_id_character = |byte: &u8| byte.is_ascii_alphanumeric() || b" _-".contains(byte);
            (id.iter().all(is_id_character) && size <= self.max_chunk_size)
                .then_some((padding + offset, Trailer::Chunk(id, size)))
        };
        if bytes.is_empty() || starts_with_tag(bytes) {
            return Ok((padding, Trailer::TagOrEnd));
        }
        // The byte that pads a chunk of odd size may have any value.
        let chunk = parse_chunk_at(0).or_else(|| parse_chunk_at(1));
        Ok(chunk.unwrap_or((padding, Trailer::Unknown(bytes.len()))))
    }
}

fn parse_header(bytes: &[u8]) -> Option<([u8; 4], u64)> {
    let (id, rest) = bytes.split_first_chunk::<4>()?;
    let size = u32::from_le_bytes(*rest.first_chunk()?);
    Some((*id, size.into()))
}
