//! The declicker's candidates and solver.

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use quell_dsp::training;

use crate::convert::{Matrix, Samples, leak_weights, stack_rows, to_value_error};

#[derive(IntoPyObject)]
struct ClickCandidates<'py> {
    start_index: Bound<'py, PyArray1<isize>>,
    log_odds: Bound<'py, PyArray1<f32>>,
    error_floor: Bound<'py, PyArray1<f32>>,
    features: Matrix<'py>,
    autocorrelation: Matrix<'py>,
    right_hand_side: Matrix<'py>,
    samples: Matrix<'py>,
}

#[pyclass(frozen)]
pub struct ClickModel(&'static [f32]);

#[pymethods]
impl ClickModel {
    #[new]
    fn new(weights: &[u8]) -> PyResult<Self> {
        leak_weights(weights).map(Self)
    }

    fn find_candidates<'py>(&self, py: Python<'py>, samples: Samples) -> ClickCandidates<'py> {
        let rows = training::find_click_candidates(self.0, &samples.as_array().to_vec());
        ClickCandidates {
            start_index: PyArray1::from_iter(py, rows.iter().map(|row| row.start_index)),
            log_odds: PyArray1::from_iter(py, rows.iter().map(|row| row.log_odds)),
            error_floor: PyArray1::from_iter(py, rows.iter().map(|row| row.error_floor)),
            features: stack_rows(py, &rows, |row| row.features),
            autocorrelation: stack_rows(py, &rows, |row| row.autocorrelation),
            right_hand_side: stack_rows(py, &rows, |row| row.right_hand_side),
            samples: stack_rows(py, &rows, |row| row.samples),
        }
    }
}

#[pyfunction]
pub fn solve_clicks<'py>(
    py: Python<'py>,
    autocorrelation: PyReadonlyArray2<f32>,
    right_hand_side: PyReadonlyArray2<f32>,
    prior: PyReadonlyArray2<f32>,
) -> PyResult<Matrix<'py>> {
    let row_count = prior.as_array().nrows();
    let clicks = training::solve_clicks(
        &read_rows("autocorrelation", autocorrelation, row_count)?,
        &read_rows("right_hand_side", right_hand_side, row_count)?,
        &read_rows("prior", prior, row_count)?,
    );
    Ok(stack_rows(py, &clicks, |&click| click))
}

/// Copies the argument `name`, and checks that it has `row_count` rows of `WIDTH`.
fn read_rows<const WIDTH: usize>(
    name: &str,
    matrix: PyReadonlyArray2<f32>,
    row_count: usize,
) -> PyResult<Vec<[f32; WIDTH]>> {
    let matrix = matrix.as_array();
    let (shape, expected) = (matrix.dim(), (row_count, WIDTH));
    if shape != expected {
        return Err(to_value_error(format!(
            "{name} has shape {shape:?}, expected {expected:?}"
        )));
    }
    Ok(matrix
        .outer_iter()
        .map(|row| std::array::from_fn(|index| row[index]))
        .collect())
}
