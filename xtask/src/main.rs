//! `cargo xtask`: tasks that build, install, demonstrate and package the plugins.

mod bundle;
mod demo;
mod install;
mod licences;
mod microphone;
mod package;
#[cfg(target_os = "linux")]
mod screenshot;
mod target;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;

use bundle::Bundles;
use target::Target;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Build Quell.clap, Quell.vst3 and, on Linux, quell-ladspa.so into target/bundled
    Bundle(bundle::Options),
    /// Bundle, and copy the bundles to the plugin directories that hosts scan
    Install(install::Options),
    /// Render the demo clips through the built plugin, and write each input and output
    Demo {
        /// Use this CLAP file instead of building one
        #[arg(long)]
        plugin: Option<PathBuf>,
    },
    /// Make an archive of the plugins, the command, the manual and all licences
    Package(bundle::Options),
    /// Capture the built plugin's editor while the demo clip plays (needs Xvfb and ImageMagick)
    #[cfg(target_os = "linux")]
    Screenshot(screenshot::Options),
}

fn main() -> Result<()> {
    let task = Task::parse();
    if let Task::Install(
        options @ install::Options {
            from: Some(directory),
            ..
        },
    ) = &task
    {
        return install::run(&std::path::absolute(directory)?, options);
    }
    // The other tasks run in the workspace root, so path arguments are resolved against the
    // original working directory.
    let invocation_directory = std::env::current_dir()?;
    let manifest_directory = std::env::var_os("CARGO_MANIFEST_DIR")
        .context("CARGO_MANIFEST_DIR is not set; run this as `cargo xtask`")?;
    std::env::set_current_dir(Path::new(&manifest_directory).join(".."))?;
    let build_clap = || Bundles::build(&Target::native()).map(|bundles| bundles.clap);

    match task {
        Task::Bundle(options) => Bundles::build(&options.resolve_target()?).map(drop),
        Task::Install(options) => install::run(&options.build_bundles()?, &options),
        Task::Demo { plugin } => {
            demo::run(&plugin.map_or_else(build_clap, |path| Ok(invocation_directory.join(path)))?)
        }
        Task::Package(options) => package::run(&options.resolve_target()?),
        #[cfg(target_os = "linux")]
        Task::Screenshot(options) => {
            screenshot::run(&build_clap()?, &options, &invocation_directory)
        }
    }
}

#[test]
fn the_argument_parser_definition_is_valid() {
    <Task as clap::CommandFactory>::command().debug_assert();
}
