//! Atomic file replacement: write to a temporary file, sync it, then rename it.
//!
//! After an error, a full disk or a power failure, the path has either the previous file or the
//! complete new one. A process that has the previous file open or mapped is unaffected.
//!
//! A temporary file is locked while its process runs, so an unlocked one was left by a killed
//! process. The first write to a directory removes those.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;

const PREFIX: &str = ".quell-";
const SUFFIX: &str = ".part";
const RANDOM_CHAR_COUNT: usize = 6;
/// An empty file younger than this may belong to a process that has yet to lock it.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Each is listed once per process, so that a large batch does not take quadratic time.
static SCANNED_DIRECTORIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Atomically replaces `path` with the bytes that `write` writes.
pub fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut &File) -> io::Result<()>,
) -> io::Result<()> {
    let staged = StagedFile::create(path)?;
    write(&mut staged.file())?;
    staged.sync()?.persist()
}

/// A temporary file that is being written. Dropping it removes the file.
pub struct StagedFile {
    temporary_file: NamedTempFile,
    path: PathBuf,
}

impl StagedFile {
    /// Creates the directory of `path` if there is none.
    pub fn create(path: &Path) -> io::Result<Self> {
        let parent = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty());
        let directory = parent.unwrap_or(Path::new("."));
        fs::create_dir_all(directory)?;
        remove_abandoned_files(directory);
        // `create_new` applies the user's default permissions instead of a temporary file's 0600.
        let temporary_file = tempfile::Builder::new()
            .prefix(PREFIX)
            .rand_bytes(RANDOM_CHAR_COUNT)
            .suffix(SUFFIX)
            .make_in(directory, |path| File::create_new(path))?;
        // On a file system without locks, `is_abandoned` fails too, and nothing is removed.
        let _ = temporary_file.as_file().try_lock();
        Ok(Self {
            temporary_file,
            path: path.to_owned(),
        })
    }

    pub fn file(&self) -> &File {
        self.temporary_file.as_file()
    }

    pub fn temporary_path(&self) -> &Path {
        self.temporary_file.path()
    }

    /// Flushes the file to storage. A network file system may first report a full disk here.
    pub fn sync(self) -> io::Result<SyncedFile> {
        self.file().sync_all()?;
        Ok(SyncedFile(self))
    }
}

/// A complete, synced temporary file. Dropping it removes the file.
pub struct SyncedFile(StagedFile);

impl SyncedFile {
    /// Renames the file to its path, replacing any existing file.
    pub fn persist(self) -> io::Result<()> {
        self.0.temporary_file.persist(self.0.path)?;
        Ok(())
    }

    /// Renames the file to its path, and fails with `AlreadyExists` if the path exists.
    pub fn persist_new(self) -> io::Result<()> {
        self.0.temporary_file.persist_noclobber(self.0.path)?;
        Ok(())
    }
}

/// Errors are ignored: a file that cannot be removed does not prevent the write.
fn remove_abandoned_files(directory: &Path) {
    let mut scanned = SCANNED_DIRECTORIES
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    if scanned.insert(directory.to_owned()) {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            if is_abandoned(&entry).unwrap_or(false) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn is_abandoned(entry: &DirEntry) -> io::Result<bool> {
    let name = entry.file_name();
    let random_part = name
        .to_str()
        .and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
    if random_part.map(str::len) != Some(RANDOM_CHAR_COUNT) || !entry.file_type()?.is_file() {
        return Ok(false);
    }
    let file = File::open(entry.path())?;
    let metadata = file.metadata()?;
    let is_old = metadata
        .modified()?
        .elapsed()
        .is_ok_and(|age| age > LOCK_TIMEOUT);
    Ok((metadata.len() > 0 || is_old) && file.try_lock_shared().is_ok())
}
