//! The release archive.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::bundle::{Bundles, LADSPA_PACKAGE, PLUGIN_PACKAGE, list_files};
use crate::licences;
use crate::microphone;
use crate::target::{System, Target};
use crate::tools::get_target_directory;

const COMMAND_PACKAGE: &str = "quell-cli";

/// Archived under their repository paths, so that relative links resolve. Their images are the PNG
/// files in `assets`.
const DOCUMENTS: [&str; 7] = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE-MIT",
    "LICENSE-APACHE",
    "docs",
    "assets/README.md",
    "assets/presets",
];

pub fn run(target: &Target) -> Result<()> {
    let bundles = Bundles::build(target)?;
    let suffix = if target.system == System::Windows {
        ".exe"
    } else {
        ""
    };
    let command_path = target.build_package(COMMAND_PACKAGE, &format!("quell{suffix}"))?;

    let name = format!("quell-{}-{}", env!("CARGO_PKG_VERSION"), target.name());
    let dist_directory = get_target_directory()?.join("dist");
    fs::create_dir_all(&dist_directory)?;
    let path = dist_directory.join(format!("{name}.zip"));
    let mut zip = ZipWriter::new(File::create(&path)?);
    let mut add_file = |relative_path: &Path, bytes: &[u8], mode: u32| -> Result<()> {
        let options = SimpleFileOptions::default().unix_permissions(mode);
        zip.start_file_from_path(Path::new(&name).join(relative_path), options)?;
        Ok(zip.write_all(bytes)?)
    };

    let mut binaries = vec![&bundles.clap, &bundles.vst3, &command_path];
    if target.system == System::Linux {
        binaries.push(&bundles.ladspa);
        for file in microphone::CONFIG_FILES {
            add_file(Path::new(file.name), file.contents.as_bytes(), 0o644)?;
        }
    }
    for binary in binaries {
        for (source, relative_path) in list_files(binary)? {
            add_file(&relative_path, &fs::read(source)?, 0o755)?;
        }
    }
    for document in DOCUMENTS {
        for (source, _) in
            list_files(Path::new(document)).with_context(|| format!("cannot read {document}"))?
        {
            add_file(&source, &fs::read(&source)?, 0o644)?;
        }
    }
    for (source, _) in list_files(Path::new("assets"))? {
        if source
            .extension()
            .is_some_and(|extension| extension == "png")
        {
            add_file(&source, &fs::read(&source)?, 0o644)?;
        }
    }
    let notices =
        licences::generate_notices(&[PLUGIN_PACKAGE, LADSPA_PACKAGE, COMMAND_PACKAGE], target)?;
    add_file(
        Path::new("THIRD-PARTY-LICENSES.txt"),
        notices.as_bytes(),
        0o644,
    )?;
    zip.finish()?;
    println!("Wrote {}", path.display());
    Ok(())
}
