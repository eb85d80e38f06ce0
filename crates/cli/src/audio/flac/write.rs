//! Writes a FLAC file, with the channel mask and a FLAC input's tags, pictures and cue sheet.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::num::NonZero;

use anyhow::{Context, Result, anyhow, ensure};
use flac_codec::metadata::fields::CHANNEL_MASK;
use flac_codec::metadata::{
    BlockList, ChannelMask, Cuesheet, Padding, Picture, SeekTable, Streaminfo, VorbisComment,
    write_blocks,
};

use super::checksum::SampleChecksum;
use super::frame_codec::{BLOCK_SIZE, FrameEncoder};
use super::seek_index::{MAX_POINT_COUNT, SeekIndex};
use crate::audio::spec::Spec;

const MAX_CHANNELS: usize = 8;
const SEEK_POINT_BYTES: usize = 18;
/// Padding that lets a tagger add tags without rewriting the file.
const MIN_PADDING_BYTES: usize = 2048;
/// Holds many frames, so that system calls are rare.
const WRITE_BUFFER_BYTES: usize = 64 << 10;

pub struct FlacWriter {
    file: BufWriter<File>,
    blocks: BlockList,
    encoder: FrameEncoder,
    checksum: SampleChecksum,
    seek_index: SeekIndex,
    /// Interleaved samples that do not fill a frame yet.
    pending_samples: Vec<i32>,
    frame_index: u64,
    audio_byte_count: u64,
}

impl FlacWriter {
    pub fn new(
        file: File,
        spec: &Spec,
        bits: u32,
        input_blocks: Option<BlockList>,
    ) -> Result<Self> {
        let blocks = create_metadata_blocks(spec, bits, input_blocks)?;
        let mut writer = Self {
            file: BufWriter::with_capacity(WRITE_BUFFER_BYTES, file),
            encoder: FrameEncoder::new(blocks.streaminfo()),
            blocks,
            checksum: SampleChecksum::new(bits),
            seek_index: SeekIndex::new(spec.sample_rate),
            pending_samples: Vec::new(),
            frame_index: 0,
            audio_byte_count: 0,
        };
        writer.write_header()?;
        Ok(writer)
    }

    pub fn write(&mut self, mut interleaved: &[i32]) -> Result<()> {
        self.checksum.add_samples(interleaved);
        let frame_sample_count = usize::from(BLOCK_SIZE) * self.channel_count();
        while let Some(samples) =
            interleaved.split_off(..frame_sample_count - self.pending_samples.len())
        {
            self.pending_samples.extend(samples);
            self.write_frame()?;
        }
        self.pending_samples.extend(interleaved);
        Ok(())
    }

    /// Writes the last frame, and completes the header.
    pub fn finish(mut self) -> Result<()> {
        if !self.pending_samples.is_empty() {
            self.write_frame()?;
        }
        self.blocks.streaminfo_mut().md5 = Some(self.checksum.compute_digest());
        self.file.rewind()?;
        self.write_header()?;
        Ok(self.file.flush()?)
    }

    fn channel_count(&self) -> usize {
        self.blocks.streaminfo().channels.get().into()
    }

    /// Encodes the pending samples as one frame.
    fn write_frame(&mut self) -> Result<()> {
        let block_size = (self.pending_samples.len() / self.channel_count()) as u16;
        let frame = self
            .encoder
            .encode_frame(&self.pending_samples, self.frame_index)?;
        self.file.write_all(&frame)?;
        self.seek_index
            .add_frame(self.frame_index, self.audio_byte_count, block_size);

        let (info, size) = (
            self.blocks.streaminfo_mut(),
            NonZero::new(frame.len() as u32),
        );
        info.minimum_frame_size = info.minimum_frame_size.or(size).min(size);
        info.maximum_frame_size = info.maximum_frame_size.max(size);
        info.total_samples =
            NonZero::new(self.frame_index * u64::from(BLOCK_SIZE) + u64::from(block_size));
        self.frame_index += 1;
        self.audio_byte_count += frame.len() as u64;
        self.pending_samples.clear();
        Ok(())
    }

    /// The header's size is constant, because the padding shrinks as the seek table grows.
    fn write_header(&mut self) -> Result<()> {
        let points = self.seek_index.points();
        let padding_size = MIN_PADDING_BYTES + SEEK_POINT_BYTES * (MAX_POINT_COUNT - points.len());
        self.blocks.remove::<Padding>();
        self.blocks.insert(SeekTable {
            points: points
                .to_vec()
                .try_into()
                .ok()
                .context("the seek points are not in ascending order")?,
        });
        self.blocks.insert(Padding {
            size: (padding_size as u16).into(),
        });
        Ok(write_blocks(&mut self.file, self.blocks.blocks())?)
    }
}

fn create_metadata_blocks(
    spec: &Spec,
    bits: u32,
    input_blocks: Option<BlockList>,
) -> Result<BlockList> {
    ensure!(
        spec.channels <= MAX_CHANNELS,
        "FLAC supports up to {MAX_CHANNELS} channels, and the input has {}; use WAV",
        spec.channels
    );
    let mut blocks = BlockList::new(Streaminfo {
        minimum_block_size: BLOCK_SIZE,
        maximum_block_size: BLOCK_SIZE,
        minimum_frame_size: None,
        maximum_frame_size: None,
        sample_rate: spec.sample_rate,
        channels: (spec.channels as u8).try_into()?,
        bits_per_sample: bits
            .try_into()
            .map_err(|_| anyhow!("FLAC does not support {bits}-bit samples"))?,
        total_samples: None,
        md5: None,
    });
    blocks.insert(VorbisComment::default());
    if let Some(mut input_blocks) = input_blocks {
        let fields = input_blocks
            .extract::<VorbisComment>()
            .flat_map(|tags| tags.fields);
        blocks.update::<VorbisComment>(|tags| tags.fields.extend(fields));
        for picture in input_blocks.extract::<Picture>() {
            blocks.insert(picture);
        }
        for cue_sheet in input_blocks.extract::<Cuesheet>() {
            blocks.insert(cue_sheet);
        }
    }
    // Without this tag, FLAC has one fixed layout for each channel count.
    if !spec.is_mono_or_stereo() {
        let mask = ChannelMask::from(spec.channel_mask);
        blocks.update::<VorbisComment>(|tags| tags.set(CHANNEL_MASK, mask));
    }
    Ok(blocks)
}
