//! Path resolution and file type checks.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// The canonical form that `path` will have once its missing directories are created.
pub fn resolve_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut components = path.components();
        let last_component = components.next_back();
        let mut resolved = match last_component {
            Some(Component::Normal(_) | Component::ParentDir) => resolve_path(components.as_path()),
            Some(_) => return path.to_owned(),
            None => return resolve_path(Path::new(".")),
        };
        match last_component {
            Some(Component::Normal(name)) => resolved.push(name),
            _ => drop(resolved.pop()),
        }
        resolved.canonicalize().unwrap_or(resolved)
    })
}

/// False for a pipe, a terminal or a device.
pub fn is_regular_file(file: &File) -> bool {
    // Windows gives a pipe the metadata of a regular file.
    #[cfg(windows)]
    if !winapi_util::file::typ(file).is_ok_and(|kind| kind.is_disk()) {
        return false;
    }
    file.metadata().is_ok_and(|metadata| metadata.is_file())
}

pub fn has_extension(path: &Path, expected: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(expected))
}
