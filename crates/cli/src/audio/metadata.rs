//! Non-audio content of an input, which an output in the same format preserves.

use flac_codec::metadata::BlockList;

#[derive(Default)]
pub struct Metadata {
    pub(super) chunks: Vec<Chunk>,
    pub(super) flac: Option<BlockList>,
}

/// A RIFF chunk other than `data`, such as `bext`, `iXML` or `cue `.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    pub id: [u8; 4],
    pub body: Vec<u8>,
}
