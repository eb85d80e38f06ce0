//! Editor tests, which locate controls by their accessible labels.

mod control_status;
mod displays;
mod fixture;
mod frame_reports;
mod gestures;
mod host;
mod learn;
mod presets;
mod undo;
mod views;
