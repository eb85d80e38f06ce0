//! Tests that need other programs.

mod containers;
mod formats;
mod lossy;
mod sync;
mod tools;
