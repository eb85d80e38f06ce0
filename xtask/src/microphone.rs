//! The PipeWire source "Quell microphone": a filter-chain file, and a systemd unit that runs it.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use quell_staging::StagedFile;

pub struct ConfigFile {
    pub name: &'static str,
    /// Relative to the user's configuration directory.
    directory: &'static str,
    pub contents: &'static str,
}

pub const CONFIG_FILES: [ConfigFile; 2] = [
    ConfigFile {
        name: "quell-microphone.conf",
        directory: "pipewire",
        contents: include_str!("../../assets/pipewire/quell-microphone.conf"),
    },
    ConfigFile {
        name: "quell-microphone.service",
        directory: "systemd/user",
        contents: include_str!("../../assets/pipewire/quell-microphone.service"),
    },
];

/// Writes the files that do not exist yet, and returns a report with instructions.
pub fn install_config_files(config_directory: &Path) -> Result<String> {
    let (mut report, mut paths) = (String::new(), String::new());
    for file in CONFIG_FILES {
        let path = config_directory.join(file.directory).join(file.name);
        let outcome = write_if_absent(&path, file.contents)
            .with_context(|| format!("cannot write {}", path.display()))?;
        report += &format!("{}: {outcome}\n", path.display());
        paths += &format!("\n    {}", path.display());
    }
    Ok(format!(
        "{report}
To start \"Quell microphone\" now and at each login:
    systemctl --user enable --now quell-microphone
After an upgrade or an edit:
    systemctl --user restart quell-microphone
Without systemd, run:
    LADSPA_PATH=~/.ladspa pipewire -c quell-microphone.conf
To remove it:
    systemctl --user disable --now quell-microphone
and delete:{paths}"
    ))
}

/// Returns the outcome as text for the report.
fn write_if_absent(path: &Path, contents: &str) -> std::io::Result<&'static str> {
    let staged = StagedFile::create(path)?;
    staged.file().write_all(contents.as_bytes())?;
    match staged.sync()?.persist_new() {
        Ok(()) => Ok("written"),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        Err(_) if fs::read(path).is_ok_and(|existing| existing == contents.as_bytes()) => {
            Ok("up to date")
        }
        Err(_) => Ok(
            "kept, because it differs from this version's; delete it and install again to replace it",
        ),
    }
}

#[test]
fn edited_file_is_kept_and_missing_file_is_written() {
    let directory = tempfile::tempdir().unwrap();
    let config_path = directory.path().join("pipewire/quell-microphone.conf");
    let unit_path = directory
        .path()
        .join("systemd/user/quell-microphone.service");
    install_config_files(directory.path()).unwrap();
    assert!(
        fs::read_to_string(&config_path)
            .unwrap()
            .contains("quell_mono")
    );

    fs::write(&config_path, "edited").unwrap();
    fs::remove_file(&unit_path).unwrap();
    let report = install_config_files(directory.path()).unwrap();
    assert!(report.contains("quell-microphone.conf: kept"), "{report}");
    assert_eq!(fs::read_to_string(&config_path).unwrap(), "edited");
    assert!(
        fs::read_to_string(&unit_path)
            .unwrap()
            .contains("ExecStart")
    );
}
