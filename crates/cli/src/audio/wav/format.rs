//! WAV's `fmt ` chunk, read and written.

use anyhow::{Result, bail, ensure};
use symphonia::core::codecs::audio::{AudioCodecId, well_known};

use crate::audio::metadata::Chunk;
use crate::audio::spec::{SampleFormat, Spec};

pub const ID: [u8; 4] = *b"fmt ";

const PCM: u16 = 1;
const MS_ADPCM: u16 = 2;
const FLOAT: u16 = 3;
const A_LAW: u16 = 6;
const MU_LAW: u16 = 7;
const IMA_ADPCM: u16 = 0x11;
const EXTENSIBLE: u16 = 0xfffe;
/// The bytes after the format tag in the SubFormat GUID of WAVE_FORMAT_EXTENSIBLE.
const GUID_TAIL: [u8; 14] = [0, 0, 0, 0, 0x10, 0, 0x80, 0, 0, 0xaa, 0, 0x38, 0x9b, 0x71];

pub struct WavFormat {
    pub spec: Spec,
    /// `None` for linear PCM, which is stored in `spec.sample_format`.
    pub codec: Option<AudioCodecId>,
    /// The audio consists of blocks of `block_align` bytes, each of which decodes to
    /// `frames_per_block` frames.
    pub block_align: usize,
    pub frames_per_block: usize,
}

impl WavFormat {
    pub fn parse(body: &[u8]) -> Result<Self> {
        ensure!(
            body.len() >= 16,
            "the format chunk is damaged: expected at least 16 bytes, got {}",
            body.len()
        );
        let read_u16 = |offset: usize| {
            body.get(offset..offset + 2)
                .map_or(0, |pair| u16::from_le_bytes([pair[0], pair[1]]))
        };
        let read_u32 =
            |offset: usize| u32::from(read_u16(offset)) | u32::from(read_u16(offset + 2)) << 16;
        let (channels, block_align) = (usize::from(read_u16(2)), usize::from(read_u16(12)));
        let (tag, bits, channel_mask) = match read_u16(0) {
            EXTENSIBLE if read_u16(18) == 0 => (read_u16(24), read_u16(14), read_u32(20)),
            EXTENSIBLE => (read_u16(24), read_u16(18), read_u32(20)),
            tag => (tag, read_u16(14), 0),
        };
        // The codecs decode to 16 bits.
        let sample_format = SampleFormat::integer(16);
        let mut spec = Spec {
            sample_rate: read_u32(4),
            channels,
            sample_format,
            channel_mask,
        }
        .check_limits()?;

        let (bits, bytes) = (u32::from(bits), block_align / channels);
        let (codec, frames_per_block) = match tag {
            PCM | FLOAT => (None, 1),
            A_LAW => (Some(well_known::CODEC_ID_PCM_ALAW), bytes),
            MU_LAW => (Some(well_known::CODEC_ID_PCM_MULAW), bytes),
            MS_ADPCM => (Some(well_known::CODEC_ID_ADPCM_MS), read_u16(18).into()),
            IMA_ADPCM => (
                Some(well_known::CODEC_ID_ADPCM_IMA_WAV),
                read_u16(18).into(),
            ),
            _ => bail!("Quell does not read this WAV encoding ({tag:#06x})"),
        };
        ensure!(
            block_align > 0 && frames_per_block > 0,
            "the format chunk is damaged: blocks have {block_align} bytes and {frames_per_block} frames"
        );
        // The decoders read across block boundaries, so the samples must fill each block exactly.
        // ADPCM has a preamble per channel, which holds the first frames, and then 4 bits per
        // sample.
        let count_nibbles =
            |preamble_bytes: usize| (2 * block_align / channels).checked_sub(2 * preamble_bytes);
        let is_filled = match tag {
            MS_ADPCM => count_nibbles(7).map(|count| count + 2) == Some(frames_per_block),
            IMA_ADPCM => count_nibbles(4).is_some_and(|count| {
                count + 1 == frames_per_block && (channels == 1 || count.is_multiple_of(8))
            }),
            _ => bytes * channels == block_align,
        };
        ensure!(
            is_filled,
            "{frames_per_block} frames do not fill the declared block size of {block_align} bytes"
        );
        if codec.is_none() {
            spec.sample_format = match (tag, bits, bytes) {
                // Writers differ in how they align such samples, and in whether they are integers.
                _ if usize::from(read_u16(14)).div_ceil(8) != bytes => {
                    bail!(
                        "the header declares {}-bit samples in {bytes} bytes, without their alignment",
                        read_u16(14)
                    )
                }
                (PCM, 32, 4) if (read_u16(0), read_u16(16), read_u16(18)) == (PCM, 2, 1) => {
                    bail!("Quell does not read Cool Edit's 16.8 floating point")
                }
                (FLOAT, 32, 4) => SampleFormat::Float32,
                (FLOAT, 64, 8) => SampleFormat::Float64,
                (PCM, 8.., 1..=4) if bits as usize <= 8 * bytes => {
                    SampleFormat::Integer { bits, bytes }
                }
                _ => bail!("Quell does not read {bits}-bit samples in {bytes} bytes"),
            };
        }
        Ok(Self {
            spec,
            codec,
            block_align,
            frames_per_block,
        })
    }
}

/// Creates the `fmt ` chunk for an input without a reusable one.
pub fn create_format_chunk(spec: &Spec) -> Chunk {
    let stored_bits = 8 * spec.sample_format.byte_count() as u16;
    let (tag, bits) = match spec.sample_format {
        SampleFormat::Integer { bits, .. } => (PCM, bits as u16),
        _ => (FLOAT, stored_bits),
    };
    let is_extensible = !spec.is_mono_or_stereo() || bits != stored_bits;
    let frame_bytes = (spec.channels * spec.sample_format.byte_count()) as u16;

    let mut body = Vec::new();
    body.extend(if is_extensible { EXTENSIBLE } else { tag }.to_le_bytes());
    body.extend((spec.channels as u16).to_le_bytes());
    body.extend(spec.sample_rate.to_le_bytes());
    body.extend((spec.sample_rate * u32::from(frame_bytes)).to_le_bytes());
    body.extend(frame_bytes.to_le_bytes());
    body.extend(stored_bits.to_le_bytes());
    if is_extensible {
        body.extend(22u16.to_le_bytes());
        body.extend(bits.to_le_bytes());
        body.extend(spec.channel_mask.to_le_bytes());
        body.extend(tag.to_le_bytes());
        body.extend(GUID_TAIL);
    } else if tag == FLOAT {
        body.extend(0u16.to_le_bytes());
    }
    Chunk { id: ID, body }
}
