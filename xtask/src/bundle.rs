//! The two plugin bundles, and on Linux the LADSPA library.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::target::{System, Target};
use crate::tools::run_command;

pub const PLUGIN_PACKAGE: &str = "quell-plugin";
pub const LADSPA_PACKAGE: &str = "quell-ladspa";

#[derive(clap::Args)]
pub struct Options {
    /// Ignored, because there is only one plugin
    #[arg(value_parser = [PLUGIN_PACKAGE, "quell", "Quell"])]
    name: Option<String>,
    /// Ignored, like NAME
    #[arg(short, long, value_parser = [PLUGIN_PACKAGE, "quell", "Quell"])]
    package: Option<String>,
    /// Ignored, because the build is always a release build
    #[arg(short, long)]
    release: bool,
    /// On macOS, build for Intel and Apple silicon in one file
    #[arg(long)]
    universal: bool,
    /// Build for another system, such as x86_64-pc-windows-gnu
    #[arg(long, value_name = "TRIPLE", value_parser = Target::from_triple, conflicts_with = "universal")]
    target: Option<Target>,
}

impl Options {
    pub fn resolve_target(&self) -> Result<Target> {
        let target = match &self.target {
            Some(target) => target.clone(),
            None if self.universal => Target::universal(),
            None => Target::native(),
        };
        anyhow::ensure!(
            target.system != System::MacOs || cfg!(target_os = "macos"),
            "a macOS build can be signed only on macOS"
        );
        Ok(target)
    }
}

pub struct Bundles {
    pub clap: PathBuf,
    pub vst3: PathBuf,
    /// Exists only in a Linux build.
    pub ladspa: PathBuf,
}

impl Bundles {
    pub fn in_directory(directory: &Path) -> Self {
        Self {
            clap: directory.join("Quell.clap"),
            vst3: directory.join("Quell.vst3"),
            ladspa: directory.join("quell-ladspa.so"),
        }
    }

    pub fn build(target: &Target) -> Result<Self> {
        let library_name = match target.system {
            System::Linux => "libquell_plugin.so",
            System::MacOs => "libquell_plugin.dylib",
            System::Windows => "quell_plugin.dll",
        };
        let directory = target.get_bundle_directory()?;
        let bundles = Self::in_directory(&directory);
        bundles.write_bundles(target, &target.build_package(PLUGIN_PACKAGE, library_name)?)?;
        println!(
            "Bundled Quell.clap and Quell.vst3 in {}",
            directory.display()
        );
        if target.system == System::Linux {
            copy_atomically(
                &target.build_package(LADSPA_PACKAGE, "libquell_ladspa.so")?,
                &bundles.ladspa,
            )?;
            println!("Wrote {}", bundles.ladspa.display());
        }
        Ok(bundles)
    }

    /// Copies `library`, which exports both formats, into the CLAP and VST3 bundles.
    fn write_bundles(&self, target: &Target, library: &Path) -> Result<()> {
        let vst3_library_path = match (target.system, &*target.arch) {
            (System::Linux, "x86") => "i386-linux/Quell.so".to_owned(),
            (System::Linux, arch) => format!("{arch}-linux/Quell.so"),
            (System::Windows, "aarch64") => "arm64-win/Quell.vst3".to_owned(),
            (System::Windows, arch) => format!("{arch}-win/Quell.vst3"),
            (System::MacOs, _) => {
                write_macos_bundle(&self.clap, "clap", library)?;
                return write_macos_bundle(&self.vst3, "vst3", library);
            }
        };
        copy_atomically(library, &self.clap)?;
        copy_atomically(library, &self.vst3.join("Contents").join(vst3_library_path))
    }
}

/// Returns an error if `codesign` fails, because Apple silicon does not load unsigned code.
fn write_macos_bundle(bundle: &Path, format: &str, library: &Path) -> Result<()> {
    let contents = bundle.join("Contents");
    copy_atomically(library, &contents.join("MacOS/Quell"))?;
    fs::write(contents.join("PkgInfo"), "BNDL????")?;
    let version = env!("CARGO_PKG_VERSION");
    let entries = [
        ("CFBundleExecutable", "Quell"),
        (
            "CFBundleIdentifier",
            &format!("quell.noise-suppressor.{format}"),
        ),
        ("CFBundleName", "Quell"),
        ("CFBundlePackageType", "BNDL"),
        ("CFBundleShortVersionString", version),
        ("CFBundleVersion", version),
    ]
    .map(|(key, value)| format!("\t<key>{key}</key><string>{value}</string>\n"))
    .concat();
    let header = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
    let plist = format!("{header}\n<plist version=\"1.0\"><dict>\n{entries}</dict></plist>\n");
    fs::write(contents.join("Info.plist"), plist)?;
    run_command(
        Command::new("codesign")
            .args(["--force", "--sign", "-"])
            .arg(bundle),
    )
}

/// Writes a temporary file and renames it to `destination`. Overwriting a library in place would
/// crash a running host that has it memory-mapped.
pub fn copy_atomically(source: &Path, destination: &Path) -> Result<()> {
    let mut source = fs::File::open(source)?;
    Ok(quell_staging::replace_file(destination, |file| {
        std::io::copy(&mut source, file)?;
        file.set_permissions(source.metadata()?.permissions())
    })?)
}

/// Returns the path of each file under `bundle`, which may itself be a file, and the same path
/// relative to the parent of `bundle`.
pub fn list_files(bundle: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let directory = bundle.parent().unwrap_or(bundle);
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(bundle).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            files.push((
                entry.path().to_owned(),
                entry.path().strip_prefix(directory)?.to_owned(),
            ));
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_test_bundles(triple: &str) -> (tempfile::TempDir, Result<()>) {
        let directory = tempfile::tempdir().unwrap();
        let library = directory.path().join("library");
        fs::write(&library, "code").unwrap();
        let target = Target::from_triple(triple).unwrap();
        let result = Bundles::in_directory(directory.path()).write_bundles(&target, &library);
        (directory, result)
    }

    #[test]
    fn the_library_path_follows_each_platform_convention() {
        for (triple, library_path) in [
            ("x86_64-unknown-linux-gnu", "x86_64-linux/Quell.so"),
            ("aarch64-unknown-linux-gnu", "aarch64-linux/Quell.so"),
            ("x86_64-pc-windows-gnu", "x86_64-win/Quell.vst3"),
            ("i686-pc-windows-msvc", "x86-win/Quell.vst3"),
            ("aarch64-pc-windows-msvc", "arm64-win/Quell.vst3"),
        ] {
            let (directory, result) = write_test_bundles(triple);
            result.unwrap();
            for file in ["Quell.clap", &format!("Quell.vst3/Contents/{library_path}")] {
                assert_eq!(fs::read(directory.path().join(file)).unwrap(), b"code");
            }
        }
    }

    #[test]
    #[cfg(not(target_os = "macos"))]
    fn a_macos_bundle_has_its_identifier_and_fails_without_codesign() {
        let (directory, result) = write_test_bundles("aarch64-apple-darwin");
        assert!(result.unwrap_err().to_string().contains("codesign"));
        let contents = directory.path().join("Quell.clap/Contents");
        assert_eq!(fs::read(contents.join("MacOS/Quell")).unwrap(), b"code");
        let plist = fs::read_to_string(contents.join("Info.plist")).unwrap();
        for entry in [
            "CFBundleIdentifier</key><string>quell.noise-suppressor.clap<",
            concat!(
                "CFBundleVersion</key><string>",
                env!("CARGO_PKG_VERSION"),
                "<"
            ),
        ] {
            assert!(plist.contains(entry), "{plist}");
        }
    }
}
