//! Recursive directory scan for audio and video files.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::paths::{has_extension, resolve_path};

/// Extensions of audio and video formats. Unsupported formats are included, so that such a file is
/// reported as an error instead of being ignored.
const AUDIO_EXTENSIONS: &str = "wav wave bwf rf64 bw64 w64 aif aiff aifc caf flac mp3 mp2 aac m4a m4b ogg oga opus \
    wma amr ac3 wv ape au mka mkv webm mp4 m4v mov 3gp avi mxf mts m2ts";
/// Directories that Windows creates on removable media. Other systems prefix theirs with a dot.
const SYSTEM_DIRECTORIES: [&str; 2] = ["System Volume Information", "$RECYCLE.BIN"];

#[derive(Default)]
pub struct DirectoryListing {
    pub recordings: Vec<PathBuf>,
    pub unreadable: Vec<(PathBuf, anyhow::Error)>,
    /// Entries that are not audio or video files. A hidden directory counts as one.
    pub ignored_count: usize,
}

/// Excludes `output_directory` if it is inside `directory`, so that outputs are not processed
/// again.
pub fn scan_directory(directory: &Path, output_directory: Option<&Path>) -> DirectoryListing {
    let output_directory = output_directory.map(resolve_path);
    let (mut listing, mut hidden_count) = (DirectoryListing::default(), 0);
    let is_included = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = name.starts_with('.') || SYSTEM_DIRECTORIES.contains(&&*name);
        hidden_count += usize::from(is_hidden);
        !(is_hidden
            || entry.file_type().is_dir() && Some(resolve_path(entry.path())) == output_directory)
    };
    let walk = WalkDir::new(directory)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_included) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.file_type().is_file() && has_audio_extension(entry.path()) => {
                listing.recordings.push(entry.into_path());
            }
            Ok(_) => listing.ignored_count += 1,
            Err(error) => {
                let path = error.path().unwrap_or(directory).to_owned();
                match error.into_io_error() {
                    Some(error) if path.is_dir() || has_audio_extension(&path) => {
                        listing.unreadable.push((path, error.into()));
                    }
                    // A dangling symbolic link, or one that forms a cycle.
                    _ => listing.ignored_count += 1,
                }
            }
        }
    }
    listing.ignored_count += hidden_count;
    listing
}

fn has_audio_extension(path: &Path) -> bool {
    AUDIO_EXTENSIONS
        .split(' ')
        .any(|extension| has_extension(path, extension))
}
