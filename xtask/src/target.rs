//! Build targets, and release builds for them.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::tools::{get_target_directory, run_command};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub system: System,
    /// A value of `std::env::consts::ARCH`, or "universal".
    pub arch: String,
    /// Empty for a native build. A universal build has two.
    triples: Vec<String>,
}

impl Target {
    pub fn native() -> Self {
        let system = match OS {
            "macos" => System::MacOs,
            "windows" => System::Windows,
            _ => System::Linux,
        };
        Self {
            system,
            arch: ARCH.to_owned(),
            triples: Vec::new(),
        }
    }

    pub fn universal() -> Self {
        Self {
            system: System::MacOs,
            arch: "universal".to_owned(),
            triples: ["x86_64", "aarch64"]
                .map(|arch| format!("{arch}-apple-darwin"))
                .into(),
        }
    }

    pub fn from_triple(triple: &str) -> Result<Self> {
        let (arch, system) = match triple.split('-').collect::<Vec<_>>()[..] {
            [arch, _, "linux", "gnu"] => (arch, System::Linux),
            [arch, "apple", "darwin"] => (arch, System::MacOs),
            [arch, _, "windows", _] => (arch, System::Windows),
            _ => bail!("expected a Linux, macOS or Windows target, such as x86_64-pc-windows-gnu"),
        };
        let arch = if arch == "i686" { "x86" } else { arch };
        Ok(Self {
            system,
            arch: arch.to_owned(),
            triples: vec![triple.to_owned()],
        })
    }

    /// The system and the architecture, such as "windows-x86_64".
    pub fn name(&self) -> String {
        format!("{:?}-{}", self.system, self.arch).to_lowercase()
    }

    pub fn cargo_flags(&self) -> impl Iterator<Item = String> {
        self.triples
            .iter()
            .map(|triple| format!("--target={triple}"))
    }

    /// A cross build has its own directory, so that it does not overwrite the native bundles.
    pub fn get_bundle_directory(&self) -> Result<PathBuf> {
        let subdirectory = match &self.triples[..] {
            [triple] => triple,
            _ => "",
        };
        Ok(get_target_directory()?.join(subdirectory).join("bundled"))
    }

    /// Makes a release build of `package`, and returns the path of its artifact `file_name`.
    pub fn build_package(&self, package: &str, file_name: &str) -> Result<PathBuf> {
        let cargo =
            std::env::var_os("CARGO").context("CARGO is not set; run this as `cargo xtask`")?;
        run_command(
            Command::new(cargo)
                .args(["build", "--release", "--package", package])
                .args(self.cargo_flags()),
        )?;
        let target_directory = get_target_directory()?;
        let get_artifact_path = |triple: &str| {
            target_directory
                .join(triple)
                .join("release")
                .join(file_name)
        };
        match &self.triples[..] {
            [] => Ok(get_artifact_path("")),
            [triple] => Ok(get_artifact_path(triple)),
            triples => {
                let universal_path = get_artifact_path(&self.arch);
                std::fs::create_dir_all(universal_path.with_file_name(""))?;
                run_command(
                    Command::new("lipo")
                        .arg("-create")
                        .args(triples.iter().map(|triple| get_artifact_path(triple)))
                        .arg("-output")
                        .arg(&universal_path),
                )?;
                Ok(universal_path)
            }
        }
    }
}
