//! Time-domain stages, in place and for one channel: the declicker, [`OffsetRemover`], then
//! [`HumCanceller`].

mod clicks;
mod hum;
mod offset;

pub use clicks::Declicker;
#[cfg(feature = "training")]
pub use clicks::training;
pub use hum::{BypassRing, HumCanceller, HumGains, HumReport};
pub use offset::OffsetRemover;

/// A floor that is added to powers. It prevents division by zero and subnormal values in silence.
const SILENT_POWER: f32 = 1e-22;
