//! Black-box tests of the engine, on generated signals.

mod adaptive_noise;
mod bleed;
mod channels;
mod controls;
mod gate;
mod learn;
mod live;
mod params;
mod programme;
mod reference_method;
mod robustness;
mod signals;
mod streaming;
mod voice;
