//! Third-party licence notices for the plugins and the command.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{MetadataCommand, Package};

use crate::target::Target;

/// Lower-case prefixes of licence file names.
const FILE_PREFIXES: [&str; 6] = [
    "licen",
    "unlicen",
    "copying",
    "copyright",
    "notice",
    "authors",
];

/// Lists the dependencies of the packages `roots`, then each distinct licence text with its crates.
pub fn generate_notices(roots: &[&str], target: &Target) -> Result<String> {
    let linked_crate_ids = list_linked_crates(roots, target)?;
    let metadata = MetadataCommand::new().exec()?;
    let mut notices = String::from(
        "Quell is built with the crates below. The source of each, at the version named, is on crates.io.\n\
         Where a crate ships no licence file, the standard text of its licence applies, as given here for other crates.\n\n",
    );
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for package in metadata
        .packages
        .iter()
        .filter(|package| package.source.is_some())
    {
        let crate_id = format!("{} v{}", package.name, package.version);
        if !linked_crate_ids.contains(&crate_id) {
            continue;
        }
        let licence = package
            .license
            .as_ref()
            .with_context(|| format!("{crate_id} has no `license` field in its manifest"))?;
        writeln!(notices, "{crate_id}: {licence}")?;
        for credit in package.authors.iter().chain(&package.repository) {
            writeln!(notices, "    {credit}")?;
        }
        for text in read_licence_texts(package)? {
            texts.entry(text).or_default().insert(crate_id.clone());
        }
    }
    texts.insert(
        fs::read_to_string("assets/fonts/LICENSE.txt")?,
        ["The Inter typeface".to_owned()].into(),
    );

    let separator = "=".repeat(80);
    for (text, crate_ids) in texts {
        writeln!(
            notices,
            "\n{separator}\n{}\n{separator}\n\n{text}",
            Vec::from_iter(crate_ids).join("\n")
        )?;
    }
    Ok(notices)
}

/// Returns "name v1.2.3" for each normal dependency of the packages `roots` on `target`.
fn list_linked_crates(roots: &[&str], target: &Target) -> Result<BTreeSet<String>> {
    let output = Command::new("cargo")
        .args(["tree", "--edges=normal", "--prefix=none", "--no-dedupe"])
        .args(roots.iter().map(|root| format!("--package={root}")))
        .args(target.cargo_flags())
        .output()?;
    ensure!(
        output.status.success(),
        "cargo tree failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let parse_crate_id = |line: &str| line.split(' ').take(2).collect::<Vec<_>>().join(" ");
    Ok(String::from_utf8(output.stdout)?
        .lines()
        .map(parse_crate_id)
        .collect())
}

fn read_licence_texts(package: &Package) -> Result<Vec<String>> {
    let directory = package
        .manifest_path
        .parent()
        .with_context(|| format!("{} has no parent directory", package.manifest_path))?;
    let mut texts = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if FILE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            for (path, _) in crate::bundle::list_files(&entry.path())? {
                texts.push(
                    String::from_utf8_lossy(&fs::read(path)?)
                        .trim()
                        .replace("\r\n", "\n"),
                );
            }
        }
    }
    Ok(texts)
}
