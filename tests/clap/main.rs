//! Integration tests that load the built library in `quell-host`, as a CLAP and as a VST3.
//!
//! They load the library that `cargo test` has just built, which aborts if it ever allocates on
//! the audio thread. `QUELL_CLAP=path/to/Quell.clap` runs them on a bundle instead.

mod automation;
mod buffers;
#[cfg(all(feature = "display-tests", any(target_os = "linux", windows)))]
mod display;
mod harness;
mod latency;
mod layouts;
mod parameters;
mod processing;
mod profile;
mod random;
mod sidechain;
mod state;
mod vst3;
