//! Tests of the hum canceller, the declicker and the offset remover, through the engine, on
//! synthetic signals.

mod clicks;
mod generators;
mod hum;
mod offset;
#[path = "../engine/signals.rs"]
#[expect(dead_code)]
mod signals;
mod streaming;
