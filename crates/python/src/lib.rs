//! The `quell_engine` Python module, with which the networks train on the engine's own features.
//!
//! `pip install ./crates/python` builds it, and must be repeated after a change to the engine.
//! `quell_engine.pyi` documents its interface.

#![cfg(feature = "module")]

mod clicks;
mod convert;
mod noise;

use pyo3::prelude::*;

#[pymodule]
mod quell_engine {
    #[pymodule_export]
    use super::clicks::{ClickModel, solve_clicks};
    #[pymodule_export]
    use super::noise::{extract_noise_features, get_noise_band_edges};
}
