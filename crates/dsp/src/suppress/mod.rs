//! Computes each channel's per-bin gains from its spectrum and noise PSD.

mod cepstral_smoothing;
pub mod decision_directed;
mod estimator;
pub mod floor;
mod link;
pub mod observation;
mod rule;
mod snr_mismatch;
mod stage;
mod statistical;
mod voice;

pub use stage::{Suppression, SuppressionSettings};
