//! Copies the bundles to the plugin directories that hosts scan.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::bundle::{self, Bundles, copy_atomically, list_files};
use crate::microphone;
use crate::target::{System, Target};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    build: bundle::Options,
    /// Install the bundles in this directory, such as an unpacked archive, instead of building them
    #[arg(long, value_name = "DIRECTORY")]
    pub from: Option<PathBuf>,
    /// On Windows, use the per-user plugin directories, which need no administrator but which some
    /// hosts do not scan
    #[arg(long)]
    user: bool,
    /// On Linux, also add the PipeWire source "Quell microphone"
    #[arg(long, hide = !cfg!(target_os = "linux"), value_parser = parse_microphone_flag, action = clap::ArgAction::SetTrue)]
    microphone: bool,
    /// Set in the child process that runs with administrator privileges
    #[cfg(windows)]
    #[arg(long, hide = true)]
    elevated: bool,
}

/// Rejects the flag before the build starts.
fn parse_microphone_flag(text: &str) -> Result<bool> {
    let is_set: bool = text.parse()?;
    ensure!(
        !is_set || Target::native().system == System::Linux,
        "PipeWire runs only on Linux; see docs/live.md"
    );
    Ok(is_set)
}

impl Options {
    /// Builds the bundles, and returns their directory.
    pub fn build_bundles(&self) -> Result<PathBuf> {
        let target = self.build.resolve_target()?;
        ensure!(
            target.system == Target::native().system,
            "cannot install a {} build on this system",
            target.name()
        );
        Bundles::build(&target)?;
        target.get_bundle_directory()
    }
}

pub fn run(source: &Path, options: &Options) -> Result<()> {
    let result = copy_bundles(&Bundles::in_directory(source), options.user);
    #[cfg(windows)]
    if !options.user
        && !options.elevated
        && result.as_ref().is_err_and(is_permission_denied)
        && install_elevated(source)?
    {
        println!("Installed both plugins for all users");
        return Ok(());
    }
    result?;
    if options.microphone {
        let directory = dirs::config_dir().context("cannot find the configuration directory")?;
        println!("{}", microphone::install_config_files(&directory)?);
    }
    Ok(())
}

fn copy_bundles(bundles: &Bundles, is_per_user: bool) -> Result<()> {
    let hint = match cfg!(windows) && !is_per_user {
        true => "close any host that is using it, and allow the change or pass --user",
        false => "is a host using it?",
    };
    let mut formats = vec![(&bundles.clap, "CLAP"), (&bundles.vst3, "VST3")];
    if Target::native().system == System::Linux {
        formats.push((&bundles.ladspa, "LADSPA"));
    }
    for (bundle, format) in formats {
        let directory = get_plugin_directory(format, is_per_user)
            .with_context(|| format!("cannot determine the {format} plugin directory"))?;
        for (source, relative_path) in list_files(bundle)? {
            let destination = directory.join(relative_path);
            copy_atomically(&source, &destination)
                .with_context(|| format!("cannot write {}; {hint}", destination.display()))?;
        }
        println!("Installed the {format} plugin in {}", directory.display());
    }
    Ok(())
}

/// Several Windows hosts scan only the system-wide directory. On other systems, hosts also scan
/// the per-user one.
fn get_plugin_directory(format: &str, is_per_user: bool) -> Option<PathBuf> {
    Some(if cfg!(windows) && is_per_user {
        dirs::data_local_dir()?
            .join(r"Programs\Common")
            .join(format)
    } else if cfg!(windows) {
        PathBuf::from(std::env::var_os("CommonProgramFiles")?).join(format)
    } else if cfg!(target_os = "macos") {
        dirs::home_dir()?
            .join("Library/Audio/Plug-Ins")
            .join(format)
    } else {
        dirs::home_dir()?.join(format!(".{}", format.to_lowercase()))
    })
}

#[cfg(windows)]
fn is_permission_denied(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<std::io::Error>();
    cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::PermissionDenied)
}

/// Installs from `source` in a child process, after a UAC prompt. Returns true if it succeeded.
#[cfg(windows)]
fn install_elevated(source: &Path) -> Result<bool> {
    let mut command = runas::Command::new(std::env::current_exe()?);
    command
        .args(&["install", "--elevated", "--from"])
        .arg(source);
    Ok(command.status()?.success())
}
