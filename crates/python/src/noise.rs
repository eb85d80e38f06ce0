//! The noise network's inputs.

use numpy::PyArray1;
use pyo3::prelude::*;
use quell_dsp::{Mode, training};

use crate::convert::{Matrix, Samples, read_tracks, stack_rows, to_value_error};

#[derive(IntoPyObject)]
pub struct NoiseFeatures<'py> {
    features: Matrix<'py>,
    mean_log_power: Matrix<'py>,
    is_programme: Bound<'py, PyArray1<bool>>,
    persistence: Matrix<'py>,
    power: [Matrix<'py>; 3],
}

#[pyfunction]
pub fn get_noise_band_edges() -> Vec<usize> {
    training::NOISE_BAND_EDGES.into()
}

#[pyfunction]
#[pyo3(signature = (sample_rate, tracks, *, is_live))]
pub fn extract_noise_features<'py>(
    py: Python<'py>,
    sample_rate: f32,
    tracks: [Samples; 3],
    is_live: bool,
) -> PyResult<NoiseFeatures<'py>> {
    let mode = if is_live { Mode::Live } else { Mode::Studio };
    let tracks = read_tracks(tracks)?;
    let tracks = tracks.each_ref().map(Vec::as_slice);
    let steps =
        training::extract_noise_features(sample_rate, mode, tracks).map_err(to_value_error)?;
    Ok(NoiseFeatures {
        features: stack_rows(py, &steps, |step| step.features),
        mean_log_power: stack_rows(py, &steps, |step| step.mean_log_power),
        is_programme: PyArray1::from_iter(py, steps.iter().map(|step| step.is_programme)),
        persistence: stack_rows(py, &steps, |step| step.persistence),
        power: [0, 1, 2].map(|track| stack_rows(py, &steps, |step| step.power[track])),
    })
}
