//! Conversions between NumPy arrays and the engine's types.

use std::fmt::Display;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub type Samples<'py> = PyReadonlyArray1<'py, f32>;
pub type Matrix<'py> = Bound<'py, PyArray2<f32>>;

pub fn to_value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Copies `tracks`, which may be strided, and checks that their lengths are equal.
pub fn read_tracks<const N: usize>(tracks: [Samples; N]) -> PyResult<[Vec<f32>; N]> {
    let tracks = tracks.map(|track| track.as_array().to_vec());
    let lengths = tracks.each_ref().map(Vec::len);
    if lengths != [lengths[0]; N] {
        let message = format!("expected tracks of equal length, got {lengths:?} samples");
        return Err(to_value_error(message));
    }
    Ok(tracks)
}

/// A matrix with a row for each of `items`.
pub fn stack_rows<'py, T, const WIDTH: usize>(
    py: Python<'py>,
    items: &[T],
    get_row: impl Fn(&T) -> [f32; WIDTH],
) -> Matrix<'py> {
    Array2::from(items.iter().map(get_row).collect::<Vec<_>>()).into_pyarray(py)
}

/// The words of a weights file. They are never freed, since the engine borrows them as `'static`.
pub fn leak_weights(file: &[u8]) -> PyResult<&'static [f32]> {
    let (words, []) = file.as_chunks() else {
        let message = format!(
            "expected whole 32-bit words of weights, got {} bytes",
            file.len()
        );
        return Err(to_value_error(message));
    };
    Ok(Vec::leak(
        words.iter().copied().map(f32::from_le_bytes).collect(),
    ))
}
