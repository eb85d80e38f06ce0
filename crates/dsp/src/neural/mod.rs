//! The networks' layers, bands and weights files.

pub mod bands;
pub mod layers;
pub mod matrix;
pub mod model;
pub mod quantised;
