//! Streams a recording through the engine, block by block, while another thread decodes it.

use std::mem;

use anyhow::Result;
use quell_cli::audio::{Block, Reader, count_frames};
use quell_dsp::FrameStats;

use crate::pipeline::Stage;
use crate::processor::Processor;

/// Blocks per batch between threads. Single blocks cost 5 % more CPU time in context switches;
/// larger batches take more memory and cache.
const FILE_BATCH_SIZE: usize = 8;

pub struct InputBlock {
    pub planes: Block,
    /// See [`Reader::take_passthrough_samples`].
    pub passthrough_samples: Vec<f64>,
    /// The fraction of the input up to the end of this block, from 0 to 1.
    pub fraction_read: f64,
}

/// Receives the input blocks, the STFT frames and the output blocks.
pub trait StreamObserver {
    fn on_input(&mut self, _input: &mut InputBlock) -> Result<()> {
        Ok(())
    }

    fn on_frame(&mut self, _frame: &FrameStats) {}

    /// `block` is latency-compensated, so it is time-aligned with the input.
    fn on_output(&mut self, _block: Block) -> Result<()> {
        Ok(())
    }
}

impl StreamObserver for () {}

/// Processes all of `reader`, and returns it at its end.
///
/// Compensates the engine's latency: discards that many frames at the start of the output, and
/// flushes as many at the end.
pub fn process_stream(
    reader: Reader,
    processor: &mut Processor,
    observer: &mut dyn StreamObserver,
) -> Result<Reader> {
    let latency = processor.engine.latency();
    let mut remaining_latency = latency;
    let mut process_block = |mut block: Block, observer: &mut dyn StreamObserver| {
        processor.process_block(&mut block, &mut |frame| observer.on_frame(frame))?;
        let discard_count = remaining_latency.min(count_frames(&block));
        remaining_latency -= discard_count;
        block
            .iter_mut()
            .for_each(|plane| drop(plane.drain(..discard_count)));
        observer.on_output(block)
    };
    let reader = spawn_decoder(reader)?.consume_items(|mut input| {
        observer.on_input(&mut input)?;
        process_block(input.planes, observer)
    })?;
    for block in reader.spec.generate_silence(latency) {
        process_block(block, observer)?;
    }
    Ok(reader)
}

/// A pipe may be live, so each of its blocks is forwarded without waiting for the next.
pub fn select_batch_size(reader: &Reader) -> usize {
    if reader.is_seekable {
        FILE_BATCH_SIZE
    } else {
        1
    }
}

fn spawn_decoder(mut reader: Reader) -> Result<Stage<InputBlock, Reader>> {
    Stage::spawn("decoder", select_batch_size(&reader), move |mut sender| {
        let mut block = Block::new();
        while reader.read(&mut block)? {
            sender.send(InputBlock {
                planes: mem::take(&mut block),
                passthrough_samples: reader.take_passthrough_samples(),
                fraction_read: reader.fraction_read(),
            })?;
        }
        Ok(reader)
    })
}
