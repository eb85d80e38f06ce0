//! Fuzzes the WAV reader on seekable and non-seekable input. The decoded sample count must be
//! bounded by the file size.

#![no_main]

use std::io::Cursor;

use quell_cli::audio::{self, Block, count_frames};
use symphonia_core::io::{MediaSource, ReadOnlySource};

/// Returns the number of samples decoded from `media`, or `None` on a read error.
fn count_decoded_samples(media: impl MediaSource + 'static) -> Option<usize> {
    let mut reader = audio::open(Box::new(media)).ok()?;
    let (mut block, mut sample_count) = (Block::new(), 0);
    while reader.read(&mut block).ok()? {
        assert_eq!(block.len(), reader.spec.channels);
        assert!(
            block
                .iter()
                .all(|plane| plane.len() == count_frames(&block))
        );
        sample_count += block.len() * count_frames(&block);
    }
    reader.take_diagnostics();
    Some(sample_count)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !bytes.starts_with(b"RIFF") || bytes.get(8..12) != Some(b"WAVE") {
        return;
    }
    let piped = ReadOnlySource::new(Cursor::new(bytes.to_vec()));
    for sample_count in [
        count_decoded_samples(Cursor::new(bytes.to_vec())),
        count_decoded_samples(piped),
    ] {
        // ADPCM is the densest encoding, at two samples per byte.
        assert!(sample_count.is_none_or(|sample_count| sample_count <= 2 * bytes.len()));
    }
});
