//! Updates the broadcast extension chunk (EBU Tech 3285) for processed audio.

use std::ops::Range;

use crate::audio::metadata::Chunk;
use crate::audio::spec::{SampleFormat, Spec};

const VERSION_OFFSET: usize = 346;
/// Five 16-bit loudness and true-peak values, defined from version 2 on.
const LOUDNESS_FIELDS: Range<usize> = 412..422;
const LOUDNESS_NOT_SET: [u8; 2] = 0x7fff_u16.to_le_bytes();
const CODING_HISTORY_OFFSET: usize = 602;

/// Appends a CodingHistory line to each `bext` chunk, and marks the input's loudness as not set.
pub fn update_bext(chunks: &mut [Chunk], spec: &Spec) {
    for Chunk { id, body } in chunks {
        if id != b"bext" || body.len() < CODING_HISTORY_OFFSET {
            continue;
        }
        if u16::from_le_bytes([body[VERSION_OFFSET], body[VERSION_OFFSET + 1]]) >= 2 {
            body[LOUDNESS_FIELDS]
                .as_chunks_mut()
                .0
                .fill(LOUDNESS_NOT_SET);
        }
        // Recorders reserve space for later lines with zeros.
        let history = body[CODING_HISTORY_OFFSET..]
            .iter()
            .take_while(|&&byte| byte != 0);
        body.truncate(CODING_HISTORY_OFFSET + history.count());
        if body.len() > CODING_HISTORY_OFFSET && !body.ends_with(b"\n") {
            body.extend(b"\r\n");
        }
        body.extend(format_history_line(spec).bytes());
        body.resize(body.len().next_multiple_of(2), 0);
    }
}

/// The format is that of EBU R 98.
fn format_history_line(spec: &Spec) -> String {
    let word_length = match spec.sample_format {
        SampleFormat::Integer { bits, .. } => bits as usize,
        float => 8 * float.byte_count(),
    };
    let mode = match spec.channels {
        1 => "mono",
        2 => "stereo",
        _ => "multitrack",
    };
    format!(
        "A=PCM,F={},W={word_length},M={mode},T=Quell {} noise reduction\r\n",
        spec.sample_rate,
        env!("CARGO_PKG_VERSION")
    )
}
