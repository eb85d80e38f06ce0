use quell_dsp::{Profile, ProfileError};
use serde::{Deserialize, Serialize};

const PROFILE_VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StoredProfileError {
    #[error("the profile has format version {0}, and this Quell reads version {PROFILE_VERSION}")]
    UnsupportedVersion(u32),
    #[error(transparent)]
    Invalid(#[from] ProfileError),
}

/// The serialised form of a noise profile, in presets and in plugin state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct StoredProfile {
    version: u32,
    bin_hz: f32,
    channels: usize,
    /// Noise power spectral density (power per hertz) from 0 Hz upwards, in channel-major order.
    density: Vec<f32>,
}

impl From<&Profile> for StoredProfile {
    fn from(profile: &Profile) -> Self {
        Self {
            version: PROFILE_VERSION,
            bin_hz: profile.bin_hz(),
            channels: profile.channel_count(),
            density: profile.density().to_vec(),
        }
    }
}

impl TryFrom<StoredProfile> for Profile {
    type Error = StoredProfileError;

    fn try_from(stored: StoredProfile) -> Result<Self, Self::Error> {
        if stored.version != PROFILE_VERSION {
            return Err(StoredProfileError::UnsupportedVersion(stored.version));
        }
        Ok(Profile::new(
            stored.bin_hz,
            stored.channels,
            stored.density,
        )?)
    }
}
