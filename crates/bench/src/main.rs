//! Benchmarks one case and prints the measurements as JSON. `python -m eval.speed` calls it.

mod subjects;

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use cpu_time::ThreadTime;
use quell_dsp::{InstructionSet, Param, Settings};

use subjects::{
    ClapSubject, EngineSubject, LadspaSubject, NnnoiselessSubject, RepairStats, Subject,
    Vst3Subject,
};

#[derive(Clone, Copy, ValueEnum)]
enum SubjectKind {
    Engine,
    /// The engine without AVX-512.
    Avx2,
    /// The engine without AVX2.
    Baseline,
    Clap,
    Vst3,
    Ladspa,
    Nnnoiseless,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Clock {
    /// The thread's CPU time for the whole run.
    Total,
    /// The wall time of each call.
    Calls,
    /// The wall time of each call, with one call per block duration.
    Paced,
}

#[derive(Parser)]
struct Case {
    subject: SubjectKind,
    /// A file of planar, little-endian 32-bit float samples.
    audio_path: PathBuf,
    /// In Hz.
    #[arg(long = "rate")]
    sample_rate: f32,
    #[arg(long = "channels")]
    channel_count: usize,
    /// The number of trailing channels that form the sidechain. Only the engine subjects use it.
    #[arg(long = "references")]
    reference_count: usize,
    /// In samples.
    #[arg(long = "block")]
    block_size: usize,
    #[arg(long = "instances")]
    instance_count: usize,
    #[arg(long)]
    clock: Clock,
    /// The plugin's path, for the subjects `clap`, `vst3` and `ladspa`.
    #[arg(long)]
    bundle: PathBuf,
    #[arg(long = "set", value_name = "ID=VALUE", value_parser = parse_setting)]
    overrides: Vec<(Param, f32)>,
    /// Automates several parameters in every block.
    #[arg(long)]
    automate: bool,
    /// Opens the plugin's editor on the X11 display.
    #[arg(long)]
    editor: bool,
}

impl Case {
    fn build_settings(&self) -> Settings {
        let mut settings = Settings::default();
        self.overrides
            .iter()
            .for_each(|&(param, value)| settings.set(param, value));
        settings
    }

    fn create_subject(&self) -> Result<Box<dyn Subject>> {
        Ok(match self.subject {
            SubjectKind::Engine => Box::new(EngineSubject::new(self, InstructionSet::Widest)?),
            SubjectKind::Avx2 => Box::new(EngineSubject::new(self, InstructionSet::Avx2)?),
            SubjectKind::Baseline => Box::new(EngineSubject::new(self, InstructionSet::Baseline)?),
            SubjectKind::Clap => Box::new(ClapSubject::new(self)?),
            SubjectKind::Vst3 => Box::new(Vst3Subject::new(self)?),
            SubjectKind::Ladspa => Box::new(LadspaSubject::new(self)?),
            SubjectKind::Nnnoiseless => Box::new(NnnoiselessSubject::new(self)?),
        })
    }
}

fn parse_setting(text: &str) -> Result<(Param, f32)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    let param = Param::from_id(id).with_context(|| format!("unknown parameter id {id:?}"))?;
    Ok((param, param.parse(value)?))
}

fn read_resident_bytes() -> Result<usize> {
    Ok(memory_stats::memory_stats()
        .context("cannot read the resident set size")?
        .physical_mem)
}

fn main() -> Result<()> {
    let case = Case::parse();
    let bytes = std::fs::read(&case.audio_path)?;
    let samples: Vec<f32> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&sample| f32::from_le_bytes(sample))
        .collect();
    let frame_count = samples.len() / case.channel_count;
    let mut buffer = vec![vec![0.0; case.block_size]; case.channel_count];
    let mut call_times = Vec::with_capacity(if case.clock == Clock::Total {
        0
    } else {
        frame_count / case.block_size
    });

    // The first instance also pages in the code, so the memory measurement excludes it.
    let mut subjects = vec![case.create_subject()?];
    let initial_resident_bytes = read_resident_bytes()?;
    for _ in 1..case.instance_count {
        subjects.push(case.create_subject()?);
    }

    let mut max_call_cpu_time = Duration::ZERO;
    let (wall_start, cpu_start) = (Instant::now(), ThreadTime::now());
    for block_index in 0..frame_count / case.block_size {
        for subject in &mut subjects {
            // As a host does, copy each block to a buffer that stays in cache.
            for (plane, source) in buffer.iter_mut().zip(samples.chunks(frame_count)) {
                plane.copy_from_slice(&source[block_index * case.block_size..][..case.block_size]);
            }
            let start_times =
                (case.clock != Clock::Total).then(|| (ThreadTime::now(), Instant::now()));
            subject.process(black_box(&mut buffer), block_index)?;
            if let Some((cpu_start, wall_start)) = start_times {
                call_times.push(wall_start.elapsed());
                // CPU time, because the maximum wall time only measures preemption.
                max_call_cpu_time = max_call_cpu_time.max(cpu_start.elapsed());
            }
        }
        if case.clock == Clock::Paced {
            subjects
                .iter_mut()
                .try_for_each(|subject| subject.run_idle_callbacks())?;
            let deadline = Duration::from_secs_f32(
                ((block_index + 1) * case.block_size) as f32 / case.sample_rate,
            );
            std::thread::sleep(deadline.saturating_sub(wall_start.elapsed()));
        }
    }
    let processing_time = match case.clock {
        Clock::Total => cpu_start.elapsed(),
        _ => call_times.iter().sum(),
    };

    let memory_growth_bytes = read_resident_bytes()?.saturating_sub(initial_resident_bytes);
    call_times.sort();
    let RepairStats {
        max_harmonic_count,
        click_count,
        max_bleed_attenuation_db,
    } = subjects[0].repair_stats();
    println!(
        r#"{{"cost": {}, "p999_call_seconds": {}, "slowest_call_seconds": {}, "activation_seconds": {}, "bytes": {}, "harmonics": {max_harmonic_count}, "clicks": {click_count}, "bleed_db": {max_bleed_attenuation_db}}}"#,
        processing_time.as_secs_f64() * f64::from(case.sample_rate)
            / (frame_count * case.instance_count) as f64,
        call_times
            .get(call_times.len() * 999 / 1000)
            .map_or(0.0, Duration::as_secs_f64),
        max_call_cpu_time.as_secs_f64(),
        subjects[0].activation_time().as_secs_f64(),
        memory_growth_bytes
            .checked_div(case.instance_count - 1)
            .unwrap_or(0),
    );
    subjects.into_iter().for_each(Subject::close);
    Ok(())
}
