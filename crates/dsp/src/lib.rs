//! Quell's real-time noise suppression engine.
//!
//! An [`Engine`] denoises a stream in place, in blocks of any size, with one slice for each channel.
//! Its output is delayed by [`Engine::latency`] samples.
//!
//! ```
//! use quell_dsp::{Engine, Settings};
//!
//! let settings = Settings {
//!     reduction: 12.0,
//!     ..Settings::default()
//! };
//! let mut engine = Engine::new(48_000.0, 1, &settings)?;
//!
//! // Three seconds of white noise, then silence to flush the delay.
//! let mut rng = fastrand::Rng::with_seed(1);
//! let input: Vec<f32> = (0..144_000).map(|_| 0.02 * (rng.f32() - 0.5)).collect();
//! let mut samples = [&input[..], &vec![0.0; engine.latency()]].concat();
//! for block in samples.chunks_mut(480) {
//!     engine.process(&mut [block])?;
//! }
//! let output = &samples[engine.latency()..];
//!
//! let measure_level_db = |samples: &[f32]| 10.0 * samples.iter().map(|x| x * x).sum::<f32>().log10();
//! let attenuation_db = measure_level_db(&input[96_000..]) - measure_level_db(&output[96_000..]);
//! assert!((attenuation_db - 12.0).abs() < 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Change parameters while running | [`Settings`] and [`Engine::set_settings`]. [`Param`] describes each one |
//! | Learn, save or load a noise profile | [`ProfileLearner`], [`Profile`] and [`Engine::set_profile`] |
//! | Read voice activity, levels and spectra | [`Engine::process_observed`] and [`FrameStats`] |
//!
//! Of the engine's methods, only the constructors allocate, and none
//! locks or blocks. The networks' weights are compiled in.
//!
//! The `training` feature adds the interface for Quell's trainer. It is not a stable API.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod bleed;
mod block;
mod chain;
#[cfg(test)]
mod denormal_tests;
mod engine;
mod frame_stats;
mod learner;
mod math;
mod neural;
mod noise;
mod preprocessor;
mod render;
mod repair;
mod report;
mod settings;
mod snapshot;
mod spectrum;
mod speech;
mod suppress;
mod timing;
#[cfg(feature = "training")]
pub mod training;

pub use bleed::{BleedStatus, MAX_MICROPHONES, MAX_REFERENCE_CHANNELS};
pub use block::BufferError;
pub use engine::Engine;
pub use frame_stats::FrameStats;
pub use learner::{LearnStatus, MIN_LEARN_SECONDS, ProfileLearner};
pub use math::instructions::InstructionSet;
pub use noise::{Profile, ProfileError};
pub use repair::HumReport;
pub use report::{
    FrameReport, REPORT_BAND_COUNT, compute_band_centre_hz, compute_profile_levels_db,
};
pub use settings::{
    BleedSource, Group, Kind, Listen, Mode, NoiseSource, Param, ParseError, Rule, Settings, Spec,
};
pub use snapshot::Snapshot;
pub use spectrum::framing::{ConfigError, MAX_CHANNELS, SAMPLE_RATES};
pub use spectrum::ring::MAX_SAMPLE;
pub use speech::vad::{SpeechChange, VadState};
pub use suppress::floor::{BAND_HZ, band_scale};
