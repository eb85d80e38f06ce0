//! A minimal plugin host for Quell's tests, demo, screenshot and benchmarks. [`Plugin`] hosts CLAP
//! and [`Vst3Plugin`] hosts VST3. Both use only the format's public interface: parameters are
//! addressed by display name, and values are passed as display text.
//!
//! ```no_run
//! # fn main() -> anyhow::Result<()> {
//! let mut plugin = quell_host::Plugin::load("target/bundled/Quell.clap")?;
//! plugin.select_layout("Mono")?;
//! plugin.set_parameter("Reduction", "12 dB")?;
//! let mut processor = plugin.activate(48_000.0, 512)?;
//! let automation = [plugin.create_change(24_000, "Rule", "log")?];
//! let output = processor.render(&[vec![0.0; 48_000]], 512, &automation)?;
//! plugin.deactivate(processor);
//! # Ok(()) }
//! ```

mod callbacks;
mod layout;
mod plugin;
mod processor;
mod vst3;
#[cfg(any(target_os = "linux", windows))]
mod window;

pub use layout::{Layout, Port};
pub use plugin::{Parameter, Plugin};
pub use processor::{ParameterChange, Processor};
pub use vst3::{Notification, Vst3Plugin};
#[cfg(any(target_os = "linux", windows))]
pub use window::{EditorWindow, InputEvent};
