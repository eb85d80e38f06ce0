//! `noise = voice`: a network that reads only the STFT gives each band's gain.

mod estimator;
mod features;
mod network;
mod non_speech_psd;
mod weights;

pub use estimator::{NeuralEstimator, NeuralWorkspace};
pub use non_speech_psd::NonSpeechPsd;
