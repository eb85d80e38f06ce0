//! `quell learn`: saves a recording's noise profile in a preset.

use anyhow::{Result, ensure};
use quell_cli::audio::Diagnostics;
use quell_dsp::Settings;
use quell_preset::Preset;

use crate::args::LearnArgs;
use crate::guard::OverwriteGuard;
use crate::input::Input;
use crate::paths::{has_extension, is_standard_stream};
use crate::time_range::TimeRange;
use crate::{learn, output};

pub fn save_profile(args: &LearnArgs, settings: Settings) -> Result<Diagnostics> {
    let LearnArgs { input, output, .. } = args;
    ensure!(
        has_extension(output, "toml") || is_standard_stream(output),
        "--output {} must end in .toml",
        output.display()
    );
    let guard = OverwriteGuard::new(args.settings.preset.iter().chain([input]), args.force);
    guard.check_output(input, output)?;

    let mut reader =
        Input::open(input)?.create_reader_for_channels(args.settings.channels.as_ref())?;
    let profile = learn::learn_time_range(
        &mut reader,
        args.from.unwrap_or(TimeRange::UNBOUNDED),
        &settings,
    )?;
    let preset = Preset {
        settings,
        profile: Some(profile),
    };
    output::write_output(input, output, preset.to_toml().as_bytes(), &guard)?;
    Ok(reader.take_diagnostics())
}
