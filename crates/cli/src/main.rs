//! The `quell` command: Quell's engine on audio files.

mod args;
mod batch;
mod denoise;
mod directory;
mod ffmpeg_hint;
mod guard;
mod input;
mod learn;
mod noise_meter;
mod outcome;
mod output;
mod paths;
mod pipeline;
mod plan;
mod processor;
mod reference;
mod render;
mod repair_stats;
mod save_profile;
mod setup;
mod stream;
mod summary;
mod time_range;
mod vad;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use quell_cli::audio::Diagnostics;
use quell_dsp::{NoiseSource, Settings};

use args::{Cli, Command};
use ffmpeg_hint::FfmpegHint;
use outcome::Status;
use setup::Setup;

fn main() -> ExitCode {
    let status = run_command(Cli::parse_from(wild::args_os()).command).unwrap_or_else(|error| {
        outcome::print_diagnostic("error", &format!("{error:#}"));
        Status::Failed
    });
    status.into()
}

fn run_command(command: Command) -> Result<Status> {
    output::install_interrupt_handler()?;
    match command {
        Command::Denoise(args) => batch::run_batch(&args),
        Command::Learn(args) => {
            let settings = setup::resolve_preset(
                &args.settings,
                Settings::default(),
                Some(NoiseSource::Profile),
            )?
            .settings;
            let hint = FfmpegHint::new("learn", &args.to_arguments())
                .with_output(&args.output, args.force);
            Ok(report_with_hint(
                &args.input,
                save_profile::save_profile(&args, settings),
                &hint,
            ))
        }
        Command::Vad { input, processing } => {
            let result = vad::print_labels(&input, &Setup::new(&processing)?);
            Ok(report_with_hint(
                &input,
                result,
                &FfmpegHint::new("vad", &processing.to_arguments()),
            ))
        }
        Command::Render(args) => {
            let result = render::render_file(&args, &Setup::new(&args.processing)?);
            let hint = FfmpegHint::new("render", &args.processing.to_arguments())
                .with_output(&args.output, args.force);
            Ok(report_with_hint(&args.input, result, &hint))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "quell", &mut script);
            outcome::print_stdout(str::from_utf8(&script)?)?;
            Ok(Status::Success)
        }
    }
}

fn report_with_hint(input: &Path, result: Result<Diagnostics>, hint: &FfmpegHint) -> Status {
    outcome::report_result(
        input,
        result
            .map_err(|error| hint.append_to_error(input, error))
            .as_ref(),
    )
}
