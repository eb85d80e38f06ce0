//! The benchmarked implementations, behind the [`Subject`] trait.

mod ladspa;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nnnoiseless::DenoiseState;
use quell_dsp::{BleedStatus, Engine, InstructionSet, Kind, Param, Settings};
use quell_host::{ParameterChange, Plugin, Processor, Vst3Plugin};

use crate::Case;
pub use ladspa::LadspaSubject;

const AUTOMATED_PARAMS: [Param; 8] = {
    use Param::*;
    [Reduction, Rule, Alpha, Bias, Low, Threshold, Gate, Mix]
};
/// Period of the automation sweep, in blocks. Each parameter ramps from its minimum to its maximum.
const SWEEP_BLOCKS: usize = 200;

/// Activity of the hum, click and bleed stages, to verify that the input exercises them.
#[derive(Clone, Copy, Default)]
pub struct RepairStats {
    /// The maximum number of hum harmonics cancelled in one frame.
    pub max_harmonic_count: u32,
    pub click_count: u32,
    pub max_bleed_attenuation_db: f32,
}

pub trait Subject {
    fn process(&mut self, buffer: &mut [Vec<f32>], block_index: usize) -> Result<()>;

    /// The wall time of the engine's construction, or of the plugin's activation.
    fn activation_time(&self) -> Duration;

    fn repair_stats(&self) -> RepairStats {
        RepairStats::default()
    }

    /// Runs the host's main-thread callbacks between blocks.
    fn run_idle_callbacks(&mut self) -> Result<()> {
        Ok(())
    }

    fn close(self: Box<Self>) {}
}

fn measure_wall_time<T>(operation: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (operation(), start.elapsed())
}

/// Returns the automated parameters' values for each block of a sweep. Empty without `--automate`.
fn generate_sweep(case: &Case) -> Vec<[(Param, f32); AUTOMATED_PARAMS.len()]> {
    let interpolate = |param: Param, fraction: f32| match param.spec().kind {
        Kind::Number { min, max, .. } => min + fraction * (max - min),
        Kind::Choice(options) => (fraction * options.len() as f32).floor(),
        Kind::Switch => fraction.round(),
    };
    let block_count = if case.automate { SWEEP_BLOCKS } else { 0 };
    let compute_block_values = |block| {
        AUTOMATED_PARAMS.map(|param| {
            (
                param,
                interpolate(param, block as f32 / SWEEP_BLOCKS as f32),
            )
        })
    };
    (0..block_count).map(compute_block_values).collect()
}

pub struct EngineSubject {
    engine: Engine,
    channel_count: usize,
    sweep: Vec<Settings>,
    repair_stats: RepairStats,
    activation_time: Duration,
}

impl EngineSubject {
    pub fn new(case: &Case, instructions: InstructionSet) -> Result<Self> {
        let settings = case.build_settings();
        let channel_count = case.channel_count - case.reference_count;
        let (engine, activation_time) = measure_wall_time(|| {
            Engine::with_instruction_set(instructions, case.sample_rate, channel_count, &settings)
        });
        let mut engine = engine?;
        if settings.noise == quell_dsp::NoiseSource::Profile {
            let flat_profile = quell_dsp::Profile::new(1_000.0, 1, vec![1e-9; 200])?;
            engine.set_profile(Some(&flat_profile));
        }
        let build_block_settings = |values: &[(Param, f32); _]| {
            let mut settings = settings;
            values
                .iter()
                .for_each(|&(param, value)| settings.set(param, value));
            settings
        };
        Ok(Self {
            engine,
            channel_count,
            sweep: generate_sweep(case)
                .iter()
                .map(build_block_settings)
                .collect(),
            repair_stats: RepairStats::default(),
            activation_time,
        })
    }
}

impl Subject for EngineSubject {
    fn process(&mut self, buffer: &mut [Vec<f32>], block_index: usize) -> Result<()> {
        if let Some(settings) = self.sweep.get(block_index % SWEEP_BLOCKS) {
            self.engine.set_settings(settings);
        }
        let RepairStats {
            max_harmonic_count,
            click_count,
            max_bleed_attenuation_db,
        } = &mut self.repair_stats;
        let (channels, reference) = buffer.split_at_mut(self.channel_count);
        self.engine
            .process_with_reference(channels, reference, &mut |frame| {
                *max_harmonic_count = frame
                    .hum
                    .map_or(0, |hum| hum.harmonic_count)
                    .max(*max_harmonic_count);
                *click_count += frame.click_count;
                if let BleedStatus::Cancelling { attenuation_db, .. } = frame.bleed {
                    *max_bleed_attenuation_db = max_bleed_attenuation_db.max(attenuation_db);
                }
            })?;
        Ok(())
    }

    fn repair_stats(&self) -> RepairStats {
        self.repair_stats
    }

    fn activation_time(&self) -> Duration {
        self.activation_time
    }
}

pub struct ClapSubject {
    plugin: Plugin,
    processor: Processor,
    sweep: Vec<Vec<ParameterChange>>,
    activation_time: Duration,
    #[cfg(target_os = "linux")]
    editor: Option<quell_host::EditorWindow>,
}

impl ClapSubject {
    pub fn new(case: &Case) -> Result<Self> {
        let mut plugin = Plugin::load(&case.bundle)?;
        let layout = plugin
            .layouts()
            .iter()
            .find(|layout| [layout.input_count, layout.output_count] == [case.channel_count; 2]);
        let layout = layout.map(|layout| layout.name.clone());
        plugin.select_layout(&layout.unwrap_or_default())?;
        for &(param, value) in &case.overrides {
            plugin.set_parameter(param.spec().name, &param.format(value))?;
        }
        let mut create_change = |&(param, value): &(Param, f32)| {
            plugin.create_change(0, param.spec().name, &param.format(value))
        };
        let sweep = generate_sweep(case)
            .iter()
            .map(|values| values.iter().map(&mut create_change).collect())
            .collect::<Result<_>>()?;
        let (processor, activation_time) =
            measure_wall_time(|| plugin.activate(case.sample_rate.into(), case.block_size));
        ensure!(
            cfg!(target_os = "linux") || !case.editor,
            "--editor requires Linux with X11"
        );
        Ok(Self {
            processor: processor?,
            sweep,
            activation_time,
            #[cfg(target_os = "linux")]
            editor: case.editor.then(|| plugin.open_editor(1.0)).transpose()?,
            plugin,
        })
    }
}

impl Subject for ClapSubject {
    fn process(&mut self, buffer: &mut [Vec<f32>], block_index: usize) -> Result<()> {
        let changes = self
            .sweep
            .get(block_index % SWEEP_BLOCKS)
            .map_or(&[][..], Vec::as_slice);
        let frame_count = buffer[0].len();
        self.processor.process(buffer, 0..frame_count, changes)
    }

    fn activation_time(&self) -> Duration {
        self.activation_time
    }

    #[cfg(target_os = "linux")]
    fn run_idle_callbacks(&mut self) -> Result<()> {
        self.editor
            .iter()
            .try_for_each(|editor| self.plugin.idle_editor(editor))
    }

    fn close(mut self: Box<Self>) {
        #[cfg(target_os = "linux")]
        if let Some(editor) = self.editor {
            self.plugin.close_editor(editor);
        }
        self.plugin.deactivate(self.processor);
    }
}

pub struct Vst3Subject {
    plugin: Vst3Plugin,
    activation_time: Duration,
}

impl Vst3Subject {
    pub fn new(case: &Case) -> Result<Self> {
        const MONO_ARRANGEMENTS: [u64; 2] = [1 << 19; 2];
        ensure!(
            case.channel_count == 1 && case.overrides.is_empty() && !case.automate && !case.editor,
            "the vst3 subject requires --channels 1, without --set, --automate or --editor"
        );
        let plugin = Vst3Plugin::load(&case.bundle)?;
        ensure!(
            plugin.set_main_arrangement(MONO_ARRANGEMENTS)? == MONO_ARRANGEMENTS,
            "the plugin rejected the mono bus arrangement"
        );
        let (result, activation_time) =
            measure_wall_time(|| plugin.activate(case.sample_rate.into(), case.block_size));
        result.map(|()| Self {
            plugin,
            activation_time,
        })
    }
}

impl Subject for Vst3Subject {
    fn process(&mut self, buffer: &mut [Vec<f32>], _: usize) -> Result<()> {
        self.plugin.process(buffer)
    }

    fn activation_time(&self) -> Duration {
        self.activation_time
    }
}

pub struct NnnoiselessSubject {
    state: Box<DenoiseState<'static>>,
    activation_time: Duration,
}

impl NnnoiselessSubject {
    pub fn new(case: &Case) -> Result<Self> {
        let format = (case.sample_rate, case.channel_count, case.block_size);
        ensure!(
            format == (48_000.0, 1, DenoiseState::FRAME_SIZE),
            "nnnoiseless requires (--rate, --channels, --block) = (48000, 1, 480), got {format:?}"
        );
        let (state, activation_time) = measure_wall_time(DenoiseState::new);
        Ok(Self {
            state,
            activation_time,
        })
    }
}

impl Subject for NnnoiselessSubject {
    fn process(&mut self, buffer: &mut [Vec<f32>], _: usize) -> Result<()> {
        // nnnoiseless expects samples scaled to the 16-bit integer range.
        let input: [f32; DenoiseState::FRAME_SIZE] =
            std::array::from_fn(|index| 32_768.0 * buffer[0][index]);
        self.state.process_frame(&mut buffer[0], &input);
        Ok(())
    }

    fn activation_time(&self) -> Duration {
        self.activation_time
    }
}
