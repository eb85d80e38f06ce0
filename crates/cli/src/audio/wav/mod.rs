//! WAV, Broadcast WAV and RF64.

mod bext;
mod format;
mod read;
mod riff;
mod write;

pub use read::WavReader;
pub use write::WavWriter;
