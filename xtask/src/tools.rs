//! Subprocess and Cargo metadata helpers.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn get_target_directory() -> Result<PathBuf> {
    Ok(cargo_metadata::MetadataCommand::new()
        .no_deps()
        .exec()?
        .target_directory
        .into())
}

/// Runs `command` to completion. Returns an error unless it exits with status 0.
pub fn run_command(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .status()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed: {status}");
    Ok(())
}
