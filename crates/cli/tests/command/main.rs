//! End-to-end tests that run the `quell` executable.

mod batch;
mod bleed;
mod channels;
#[cfg(feature = "external-tools")]
mod external;
mod fixture;
mod flac;
mod formats;
mod learn;
mod processing;
mod render;
mod safety;
mod signals;
mod usage;
mod wav;
