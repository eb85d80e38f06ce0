//! Reads and writes audio files as streams of planar blocks.
//!
//! A file is decoded as FFmpeg decodes it, or rejected with a [`ReadError`] that gives the cause.

mod channels;
mod codec;
mod diagnostics;
mod flac;
mod metadata;
pub mod mp4;
mod open;
mod opus;
mod packets;
mod pcm;
mod quantise;
mod read_error;
mod reader;
mod source;
mod spec;
mod trim;
mod wav;
mod writer;

pub use channels::ChannelSelection;
pub use diagnostics::Diagnostics;
pub use open::open;
pub use read_error::{ReadError, RecoveryHint};
pub use reader::Reader;
pub use spec::{Block, Spec, count_frames};
pub use writer::{Container, Writer};
