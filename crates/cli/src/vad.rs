//! Detects the speech segments of a recording.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use quell_cli::audio::{Block, Diagnostics, Reader};
use quell_dsp::{FrameStats, Settings};

use crate::outcome;
use crate::processor::Processor;
use crate::setup::Setup;
use crate::stream::{self, InputBlock, StreamObserver};

/// Extra silence to flush after the input, in seconds. It covers the analysis window and the decay
/// of the smoothed likelihood ratio.
const SETTLING_SECONDS: f64 = 0.25;

pub fn print_labels(input: &Path, setup: &Setup) -> Result<Diagnostics> {
    let (reader, mut processor) = setup.open_input(input)?;
    let (segments, mut reader) = detect_speech(reader, &mut processor, &setup.settings, &mut ())?;
    let labels: String = segments
        .iter()
        .map(|segment| format!("{:.6}\t{:.6}\tspeech\n", segment.start, segment.end))
        .collect();
    outcome::print_stdout(&labels)?;
    Ok(processor.collect_diagnostics(&mut reader))
}

/// Returns the speech segments in seconds, and `reader` at its end. Forwards every event to `inner`.
pub fn detect_speech(
    reader: Reader,
    processor: &mut Processor,
    settings: &Settings,
    inner: &mut dyn StreamObserver,
) -> Result<(Vec<Range<f64>>, Reader)> {
    let mut collector = SegmentCollector {
        segments: Vec::new(),
        inner,
    };
    let reader = stream::process_stream(reader, processor, &mut collector)?;
    // Trailing silence lets the VAD confirm a pause that started within Min Silence of the end.
    let flush_seconds = f64::from(settings.min_silence) / 1000.0 + SETTLING_SECONDS;
    for mut block in reader
        .spec
        .generate_silence(reader.spec.seconds_to_frames(flush_seconds) as usize)
    {
        processor
            .engine
            .process_observed(&mut block, &mut |frame| collector.on_frame(frame))?;
    }

    let clamp_time = |seconds: f64| seconds.clamp(0.0, reader.position_seconds());
    let segments = collector
        .segments
        .into_iter()
        .map(|segment| clamp_time(segment.start)..clamp_time(segment.end))
        .filter(|segment| !segment.is_empty())
        .collect();
    Ok((segments, reader))
}

struct SegmentCollector<'a> {
    segments: Vec<Range<f64>>,
    inner: &'a mut dyn StreamObserver,
}

impl StreamObserver for SegmentCollector<'_> {
    fn on_input(&mut self, input: &mut InputBlock) -> Result<()> {
        self.inner.on_input(input)
    }

    fn on_frame(&mut self, frame: &FrameStats) {
        match (frame.speech_change, self.segments.last_mut()) {
            (Some(change), _) if change.is_speech => {
                self.segments.push(change.seconds..f64::INFINITY)
            }
            (Some(change), Some(segment)) => segment.end = change.seconds,
            _ => {}
        }
        self.inner.on_frame(frame);
    }

    fn on_output(&mut self, block: Block) -> Result<()> {
        self.inner.on_output(block)
    }
}
