//! The fundamental's phase, by multiple-model estimation: one Kalman filter for a steady grid, and one for
//! each frequency of tape wow. The filter with the highest recent likelihood gives the prediction.

use std::array;

use super::kalman::{KalmanFilter, StateModel};

/// A mains grid with slow frequency drift. Phases are in radians, and time is in cycles.
const STEADY_MODEL: StateModel = StateModel {
    decay: [1.0, 0.993],
    modulation_frequency: 0.0,
    initial_variance: [0.0, 1e-5, 1e-9, 0.0, 0.0],
    process_noise: [0.0, 1e-10, 5e-12, 0.0, 0.0],
    max_noise_scale: 1e5,
};
/// The initial variance corresponds to wow of 0.3 %. More process noise tracks irregular wow, and
/// makes the prediction noisier.
const WOW_MODEL: StateModel = StateModel {
    initial_variance: [0.0, 1e-5, 1e-9, 2e-4, 2e-4],
    process_noise: [0.0, 1e-10, 5e-12, 1e-7, 1e-7],
    max_noise_scale: 30.0,
    ..STEADY_MODEL
};
/// The wow frequencies, in radians per cycle, rise by `WOW_FREQUENCY_RATIO` from 0.5 Hz to 4 Hz on 50 Hz mains.
const WOW_MODEL_COUNT: usize = 19;
const MIN_WOW_FREQUENCY: f64 = 0.063;
const WOW_FREQUENCY_RATIO: f64 = 1.122;
/// The log likelihood by which a wow model must exceed the steady one. Higher selects wow less
/// often by chance, and later when it is present.
const WOW_PENALTY: f64 = 2.0;

/// `advance` and `correct` return the change of phase in radians, and make the new phase the
/// origin.
#[derive(Default)]
pub struct PhaseEstimator {
    /// The steady model first.
    filters: [KalmanFilter; 1 + WOW_MODEL_COUNT],
    best_index: usize,
}

impl PhaseEstimator {
    pub fn new() -> Self {
        let make_model = |index: usize| match index {
            0 => STEADY_MODEL,
            _ => StateModel {
                modulation_frequency: MIN_WOW_FREQUENCY
                    * WOW_FREQUENCY_RATIO.powi(index as i32 - 1),
                ..WOW_MODEL
            },
        };
        Self {
            filters: array::from_fn(|index| KalmanFilter::new(make_model(index))),
            best_index: 0,
        }
    }

    pub fn best_filter(&self) -> &KalmanFilter {
        &self.filters[self.best_index]
    }

    pub fn advance(&mut self) -> f64 {
        self.filters.iter_mut().for_each(KalmanFilter::advance);
        self.shift_origin_to_best()
    }

    /// `measurement` is as for [`KalmanFilter::correct`].
    pub fn correct(&mut self, measurement: (f32, f32)) -> f64 {
        let mut best_score = f64::MIN;
        for (index, filter) in self.filters.iter_mut().enumerate() {
            filter.correct(measurement);
            let score = filter.log_likelihood() - if index > 0 { WOW_PENALTY } else { 0.0 };
            if score > best_score {
                (best_score, self.best_index) = (score, index);
            }
        }
        self.shift_origin_to_best()
    }

    pub fn add_variance(&mut self, variance: f64) {
        for filter in &mut self.filters {
            filter.add_value_variance(variance);
        }
    }

    fn shift_origin_to_best(&mut self) -> f64 {
        let origin = self.best_filter().value();
        for filter in &mut self.filters {
            filter.shift_origin(origin);
        }
        origin
    }
}
