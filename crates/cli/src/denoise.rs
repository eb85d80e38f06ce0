//! Denoises one file. The decoder and the engine each have a thread, and the caller's encodes.

use std::mem;
use std::path::Path;

use anyhow::{Context, Result};
use quell_cli::audio::{Block, Container, Diagnostics, Reader, Writer};
use quell_dsp::FrameStats;

use crate::guard::OverwriteGuard;
use crate::noise_meter::{NoiseLevels, NoiseMeter};
use crate::output::Output;
use crate::pipeline::{Stage, StageSender};
use crate::processor::Processor;
use crate::repair_stats::RepairStats;
use crate::setup::Setup;
use crate::stream::{self, InputBlock, StreamObserver};

pub struct Denoised {
    pub diagnostics: Diagnostics,
    pub noise: Option<NoiseLevels>,
    pub repairs: RepairStats,
}

/// Processed audio, with the fields of the latest [`InputBlock`], which is ahead by the latency.
struct OutputBlock {
    planes: Block,
    passthrough_samples: Vec<f64>,
    fraction_read: f64,
}

/// `report_progress` receives the fraction of the input that has been processed, from 0 to 1.
pub fn denoise_file(
    input: &Path,
    (path, container): (&Path, Container),
    setup: &Setup,
    guard: &OverwriteGuard,
    report_progress: &mut dyn FnMut(f64),
) -> Result<Denoised> {
    let (mut reader, processor) = setup.open_input(input)?;
    let output = Output::create(path)?;
    let format_write_error = || output.format_write_error();
    let mut writer = Writer::new(output.clone_file()?, container, &mut reader)
        .with_context(format_write_error)?;

    let engine = Stage::spawn("engine", stream::select_batch_size(&reader), |sender| {
        run_engine(reader, processor, sender)
    })?;
    let (mut reader, mut denoised) = engine.consume_items(|block| {
        report_progress(block.fraction_read);
        writer
            .write(&block.planes, &block.passthrough_samples)
            .with_context(format_write_error)
    })?;

    writer
        .finish(reader.take_metadata(), &mut denoised.diagnostics)
        .with_context(format_write_error)?;
    output.commit(input, guard)?;
    Ok(denoised)
}

/// Sends the processed blocks, then returns the reader at its end and the measurements.
fn run_engine(
    reader: Reader,
    mut processor: Processor,
    sender: StageSender<OutputBlock>,
) -> Result<(Reader, Denoised)> {
    let mut observer = DenoiseObserver {
        sender,
        meter: NoiseMeter::new(&reader.spec),
        repairs: RepairStats::default(),
        passthrough_samples: Vec::new(),
        fraction_read: 0.0,
    };
    let mut reader = stream::process_stream(reader, &mut processor, &mut observer)?;
    let denoised = Denoised {
        diagnostics: processor.collect_diagnostics(&mut reader),
        noise: observer.meter.compute_levels(),
        repairs: observer.repairs,
    };
    Ok((reader, denoised))
}

struct DenoiseObserver {
    sender: StageSender<OutputBlock>,
    meter: NoiseMeter,
    repairs: RepairStats,
    passthrough_samples: Vec<f64>,
    fraction_read: f64,
}

impl StreamObserver for DenoiseObserver {
    fn on_input(&mut self, input: &mut InputBlock) -> Result<()> {
        self.meter.add_input(&input.planes);
        self.passthrough_samples = mem::take(&mut input.passthrough_samples);
        self.fraction_read = input.fraction_read;
        Ok(())
    }

    fn on_frame(&mut self, frame: &FrameStats) {
        self.repairs.add_frame(frame);
    }

    fn on_output(&mut self, block: Block) -> Result<()> {
        self.meter.add_output(&block);
        self.sender.send(OutputBlock {
            planes: block,
            passthrough_samples: mem::take(&mut self.passthrough_samples),
            fraction_read: self.fraction_read,
        })
    }
}
