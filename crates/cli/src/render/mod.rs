//! Spectrograms of a recording before and after denoising, with the VAD's decisions.

mod canvas;
mod plot;
mod spectrogram;

use anyhow::{Result, ensure};
use quell_cli::audio::{Block, Diagnostics, Spec};
use quell_dsp::{Engine, FrameStats, Settings};

use crate::args::RenderArgs;
use crate::guard::OverwriteGuard;
use crate::output;
use crate::paths::has_extension;
use crate::setup::Setup;
use crate::stream::{InputBlock, StreamObserver};
use crate::vad;
use plot::Plot;
use spectrogram::Spectrogram;

pub fn render_file(args: &RenderArgs, setup: &Setup) -> Result<Diagnostics> {
    let RenderArgs {
        input,
        output,
        force,
        processing,
    } = args;
    ensure!(
        has_extension(output, "png"),
        "--output {} must end in .png",
        output.display()
    );
    let guard = OverwriteGuard::new(processing.input_paths().chain([input]), *force);
    guard.check_output(input, output)?;

    let (reader, mut processor) = setup.open_input(input)?;
    let mut observer = SpectrogramObserver {
        before: Analyser::new(&reader.spec)?,
        after: Analyser::new(&reader.spec)?,
        likelihood: Spectrogram::new(),
    };
    let (speech_segments, mut reader) =
        vad::detect_speech(reader, &mut processor, &setup.settings, &mut observer)?;
    let (before, after) = (observer.before.spectrogram, observer.after.spectrogram);
    ensure!(
        !after.is_empty(),
        "the audio is too short for one spectrogram column"
    );

    let plot = Plot {
        before,
        after,
        likelihood: observer.likelihood,
        speech_segments,
        duration_seconds: reader.position_seconds(),
        nyquist_hz: reader.spec.sample_rate as f32 / 2.0,
        threshold_db: setup.settings.threshold,
    };
    output::write_output(input, output, &plot.encode_png()?, &guard)?;
    Ok(processor.collect_diagnostics(&mut reader))
}

struct SpectrogramObserver {
    before: Analyser,
    after: Analyser,
    likelihood: Spectrogram,
}

impl StreamObserver for SpectrogramObserver {
    fn on_input(&mut self, input: &mut InputBlock) -> Result<()> {
        self.before.analyse_block(input.planes.clone())
    }

    fn on_frame(&mut self, frame: &FrameStats) {
        self.likelihood.add_frame(frame);
    }

    fn on_output(&mut self, block: Block) -> Result<()> {
        self.after.analyse_block(block)
    }
}

/// An engine used only for its STFT. The processing engine's spectra are taken after the repair
/// stages and before the gate and mixer, so they represent neither the input nor the output.
struct Analyser {
    engine: Engine,
    spectrogram: Spectrogram,
}

impl Analyser {
    fn new(spec: &Spec) -> Result<Self> {
        let settings = Settings {
            hum: 0.0,
            clicks: 0.0,
            ..Settings::default()
        };
        Ok(Self {
            engine: spec.create_engine(&settings)?,
            spectrogram: Spectrogram::new(),
        })
    }

    fn analyse_block(&mut self, mut block: Block) -> Result<()> {
        Ok(self
            .engine
            .process_observed(&mut block, &mut |frame| self.spectrogram.add_frame(frame))?)
    }
}
