//! Noise PSD estimation: the adaptive tracker and the stored profile.

mod estimator;
pub mod features;
pub mod frame_averager;
pub mod levels;
mod network;
mod persistence;
mod profile;
mod stall;
mod tracker;

pub use estimator::NoiseEstimator;
pub use network::NoiseNetwork;
pub use profile::{Profile, ProfileError};
