//! A Kalman filter with a constant-acceleration model and an optional sinusoidal modulation. The
//! time step is one mains cycle.
//!
//! The state is the value, its first and second derivatives (slope and curvature), and the
//! modulation of the slope as a phasor. Only the value is measured. A biased innovation raises the
//! process noise.

use std::array;

/// The smoothing coefficient of the normalised innovation, per cycle. Higher detects a bias sooner,
/// with more false alarms.
const BIAS_SMOOTHING: f32 = 0.1;
/// The squared mean of the normalised innovation above which the process noise grows. Lower tracks
/// changes sooner, and adds phase noise.
const MAX_SQUARED_BIAS: f32 = 0.3;
/// The factors per cycle on the process noise, above and below `MAX_SQUARED_BIAS`.
const NOISE_SCALE_GROWTH: f32 = 1.25;
const NOISE_SCALE_DECAY: f32 = 0.985;
/// The forgetting factor of the log likelihood, per cycle. Higher compares models over a longer
/// time.
const LIKELIHOOD_DECAY: f64 = 0.99;
/// Limits an outlier's effect on the log likelihood to that of 3 standard deviations.
const MAX_SQUARED_INNOVATION: f64 = 9.0;

const STATE_SIZE: usize = 5;
type State = [f64; STATE_SIZE];

#[derive(Clone, Copy, Default)]
pub struct StateModel {
    /// The factors on the slope and on the curvature per cycle.
    pub decay: [f64; 2],
    /// In radians per cycle.
    pub modulation_frequency: f64,
    /// The diagonal of the initial covariance `P`.
    pub initial_variance: State,
    /// The diagonal of the process noise covariance `Q`, per cycle.
    pub process_noise: State,
    /// The largest factor by which biased innovations raise `Q`.
    pub max_noise_scale: f32,
}

#[derive(Clone, Default)]
pub struct KalmanFilter {
    model: StateModel,
    /// The sine and cosine of the model's `modulation_frequency`.
    rotation: (f64, f64),
    state: State,
    covariance: [State; STATE_SIZE],
    process_noise_scale: f32,
    innovation_bias: f32,
    log_likelihood: f64,
}

impl KalmanFilter {
    pub fn new(model: StateModel) -> Self {
        let mut covariance = [State::default(); STATE_SIZE];
        for (index, row) in covariance.iter_mut().enumerate() {
            row[index] = model.initial_variance[index];
        }
        Self {
            model,
            rotation: model.modulation_frequency.sin_cos(),
            covariance,
            process_noise_scale: 1.0,
            ..Self::default()
        }
    }

    pub fn value(&self) -> f64 {
        self.state[0]
    }

    /// The slope per cycle, excluding the modulation.
    pub fn slope(&self) -> f64 {
        self.state[1]
    }

    /// The log likelihood of the recent measurements, up to a constant that is equal for all
    /// models.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    fn apply_transition(&self, [value, slope, curvature, real, imaginary]: State) -> State {
        let (sine, cosine) = self.rotation;
        [
            value + slope + 0.5 * curvature + real,
            self.model.decay[0] * slope + curvature,
            self.model.decay[1] * curvature,
            cosine * real - sine * imaginary,
            sine * real + cosine * imaginary,
        ]
    }

    pub fn predict_value(&self, cycle_count: usize) -> f64 {
        (0..cycle_count).fold(self.state, |state, _| self.apply_transition(state))[0]
    }

    /// Subtracts `origin` from the value, so that later measurements are relative to it.
    pub fn shift_origin(&mut self, origin: f64) {
        self.state[0] -= origin;
    }

    pub fn add_value_variance(&mut self, variance: f64) {
        self.covariance[0][0] += variance;
    }

    /// The time update, by one cycle.
    pub fn advance(&mut self) {
        self.state = self.apply_transition(self.state);
        let half_transformed = self.covariance.map(|row| self.apply_transition(row));
        self.covariance = array::from_fn(|index| {
            let mut row = self.apply_transition(half_transformed.map(|row| row[index]));
            row[index] += self.model.process_noise[index] * f64::from(self.process_noise_scale);
            row
        });
    }

    /// The measurement update, in information form: `precision` is the inverse of the measurement's
    /// variance, and `score` is the measured value times `precision`.
    pub fn correct(&mut self, (score, precision): (f32, f32)) {
        let column = self.covariance[0];
        let precision = f64::from(precision) + 1e-9;
        let score = f64::from(score) - precision * self.value();
        let scale = (1.0 + precision * column[0]).recip();
        for ((row, state), row_covariance) in
            self.covariance.iter_mut().zip(&mut self.state).zip(column)
        {
            *state += row_covariance * score * scale;
            for (entry, column_covariance) in row.iter_mut().zip(column) {
                *entry -= row_covariance * column_covariance * precision * scale;
            }
        }

        let innovation = score * (scale / precision).sqrt();
        self.log_likelihood = LIKELIHOOD_DECAY * self.log_likelihood
            + 0.5 * (scale.ln() - (innovation * innovation).min(MAX_SQUARED_INNOVATION));
        self.innovation_bias +=
            BIAS_SMOOTHING * ((innovation as f32).clamp(-2.0, 2.0) + 1e-9 - self.innovation_bias);
        let factor = match self.innovation_bias * self.innovation_bias > MAX_SQUARED_BIAS {
            true => NOISE_SCALE_GROWTH,
            false => NOISE_SCALE_DECAY,
        };
        self.process_noise_scale =
            (self.process_noise_scale * factor).clamp(1.0, self.model.max_noise_scale);
    }
}
