//! Native FLAC files (RFC 9639).

mod checksum;
mod frame_codec;
mod read;
mod seek_index;
mod write;

pub use read::FlacReader;
pub use write::FlacWriter;
