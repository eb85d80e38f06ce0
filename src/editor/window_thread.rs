//! Blocks the editor's close until its window thread has exited.
//!
//! On X11, baseview 0.4.2 can return from a close while that thread is still shutting down OpenGL.
//! A host that exits at that point corrupts the heap.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// Longest wait for the window thread, so that a hung graphics driver cannot block the host.
const THREAD_EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// The `/proc` path of the window thread. `None` on systems without `/proc`, which need no wait.
#[derive(Clone, Default)]
pub struct WindowThread(Arc<OnceLock<Option<PathBuf>>>);

impl WindowThread {
    /// Records the calling thread, which must be the window thread.
    pub fn register(&self) {
        self.0.get_or_init(get_current_thread_path);
    }
}

fn get_current_thread_path() -> Option<PathBuf> {
    fs::canonicalize("/proc/thread-self").ok()
}

pub struct WaitOnDrop(pub WindowThread);

impl Drop for WaitOnDrop {
    fn drop(&mut self) {
        let Some(Some(thread_path)) = self.0.0.get() else {
            return;
        };
        let start_time = Instant::now();
        while thread_path.exists()
            && get_current_thread_path().as_ref() != Some(thread_path)
            && start_time.elapsed() < THREAD_EXIT_TIMEOUT
        {
            thread::sleep(Duration::from_millis(1));
        }
    }
}
