//! The parameter table, and conversions of parameter values to and from numbers and text.

mod spec;
mod table;
mod text;
mod value;

pub use spec::{Group, Kind, Spec};
pub use table::{BleedSource, Listen, Mode, NoiseSource, Param, Rule, Settings};
pub use text::ParseError;
