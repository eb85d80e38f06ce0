//! A buffered byte source with lookahead, and detection of the tags and padding that other programs
//! add around audio.

use std::io::{self, Read, Seek};

use symphonia::core::io::{MediaSource, ReadOnlySource};

const BUFFER_BYTES: usize = 16 << 10;
/// Recorders pad a file to a whole cluster, and this is exFAT's maximum cluster size.
const MAX_PADDING_BYTES: usize = 32 << 20;
const ID3V2_HEADER_BYTES: usize = 10;

pub struct Source {
    media: Box<dyn MediaSource>,
    buffer: Vec<u8>,
    position: usize,
}

impl Source {
    pub fn new(media: Box<dyn MediaSource>) -> Self {
        Self {
            media,
            buffer: Vec::new(),
            position: 0,
        }
    }

    /// `None` for a pipe.
    pub fn byte_length(&self) -> Option<u64> {
        self.media.byte_len()
    }

    /// Returns the next `count` bytes without consuming them, or fewer at the end of the file.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.position < count {
            self.buffer.drain(..std::mem::take(&mut self.position));
            let missing_count = (count.max(BUFFER_BYTES) - self.buffer.len()) as u64;
            (&mut self.media)
                .take(missing_count)
                .read_to_end(&mut self.buffer)?;
        }
        let rest = &self.buffer[self.position..];
        Ok(&rest[..count.min(rest.len())])
    }

    /// Consumes `count` of the bytes that [`Self::peek`] returned.
    pub fn consume(&mut self, count: usize) {
        self.position += count;
    }

    /// Returns false if the file ends before `count` bytes.
    pub fn skip(&mut self, count: u64) -> io::Result<bool> {
        Ok(io::copy(&mut self.take(count), &mut io::sink())? == count)
    }

    /// The number of upcoming padding bytes: zeros, spaces, or 0xff from erased flash memory.
    pub fn peek_padding_length(&mut self) -> io::Result<usize> {
        let mut lookahead = 16;
        loop {
            let next = self.peek(lookahead)?;
            let is_padding = |byte: &&u8| matches!(byte, 0 | b' ' | 0xff);
            let count = next.iter().take_while(is_padding).count();
            if count < lookahead || lookahead >= MAX_PADDING_BYTES {
                return Ok(count);
            }
            lookahead *= 2;
        }
    }

    /// Skips any ID3v2 tags at the current position, and the zero padding after them.
    pub fn skip_id3v2(&mut self) -> io::Result<()> {
        while let &[b'I', b'D', b'3', _, _, flags, a, b, c, d] = self.peek(ID3V2_HEADER_BYTES)? {
            let body_size = [a, b, c, d]
                .into_iter()
                .fold(0, |size, byte| size << 7 | u64::from(byte));
            let has_footer = flags & 0x10 != 0;
            self.skip(body_size + (1 + u64::from(has_footer)) * ID3V2_HEADER_BYTES as u64)?;
            while self.peek(1)? == [0] {
                self.consume(1);
            }
        }
        Ok(())
    }

    /// The remaining bytes, as a non-seekable stream.
    fn into_stream(self) -> Box<dyn MediaSource> {
        Box::new(ReadOnlySource::new(self))
    }

    /// A file rewound to its start, or the remaining bytes of a pipe.
    pub fn into_media(mut self) -> io::Result<Box<dyn MediaSource>> {
        if !self.media.is_seekable() {
            return Ok(self.into_stream());
        }
        self.media.rewind()?;
        Ok(self.media)
    }

    /// A file rewound to its start. A pipe is first copied to a temporary file.
    pub fn into_file(mut self) -> io::Result<Box<dyn MediaSource>> {
        if !self.media.is_seekable() {
            let mut temporary_file = tempfile::tempfile()?;
            io::copy(&mut self, &mut temporary_file)?;
            self.media = Box::new(temporary_file);
        }
        self.into_media()
    }
}

impl Read for Source {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.position == self.buffer.len() && output.len() >= BUFFER_BYTES / 2 {
            return self.media.read(output);
        }
        self.peek(1)?;
        let count = (&self.buffer[self.position..]).read(output)?;
        self.consume(count);
        Ok(count)
    }
}

/// Whether `bytes` starts with an ID3v1, ID3v2, APE or Lyrics3 tag, which taggers append to any
/// format.
pub fn starts_with_tag(bytes: &[u8]) -> bool {
    let signatures: [&[u8]; 6] = [
        b"TAG",
        b"ID3\x02",
        b"ID3\x03",
        b"ID3\x04",
        b"APETAGEX",
        b"LYRICSBEGIN",
    ];
    signatures
        .iter()
        .any(|signature| bytes.starts_with(signature))
}
