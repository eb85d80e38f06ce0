//! Framing, ring buffers and the short-time Fourier transform.

pub mod analysis_frame;
pub mod framing;
pub mod leakage;
pub mod ring;
pub mod stft;
