//! Voice activity detection (VAD), and the gate that it controls.

pub mod background;
pub mod detector;
mod gate;
pub mod likelihood;
pub mod vad;
