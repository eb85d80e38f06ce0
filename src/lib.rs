//! The VST3 and CLAP plugin: connects a host to the engine in `quell-dsp`.

#![forbid(unsafe_code)]

pub mod editor;
pub mod monitor;
pub mod params;
mod plugin;
mod processor;
pub mod profile_store;
pub mod state;
pub mod view;

pub use plugin::Quell;

quell_adaptor::export!(Quell);
