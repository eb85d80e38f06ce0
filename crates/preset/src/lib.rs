//! Presets: settings and an optional noise profile as TOML, shared by the editor and the command.

mod factory;
mod stored_profile;
mod syntax;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use quell_dsp::{Kind, Param, Profile, Settings};
use toml::Value;

pub use factory::{FACTORY_PRESETS, FactoryPreset};
pub use stored_profile::{StoredProfile, StoredProfileError};
use syntax::{parse_table, truncate_text};

/// The preset format that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: i64 = 1;

/// About twice the size of a preset with a 32-channel profile learned at 384 kHz.
pub const MAX_PRESET_BYTES: usize = 8 << 20;

/// Why a preset could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum PresetError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file is too large to be a preset: the limit is {} MB", MAX_PRESET_BYTES >> 20)]
    TooLarge,
    #[error("the file is not UTF-8 text; save it as UTF-8")]
    InvalidUtf8,
    #[error(
        "the file is too large to be a preset: it has {count} {unit}, and the limit is {limit}"
    )]
    TooManyItems {
        unit: &'static str,
        count: usize,
        limit: usize,
    },
    #[error(
        "invalid TOML at line {line_number}, column {column_number}: {message}, in `{excerpt}`"
    )]
    Syntax {
        line_number: usize,
        column_number: usize,
        excerpt: String,
        message: String,
    },
    #[error("the preset lacks the line `version = {FORMAT_VERSION}`")]
    MissingVersion,
    #[error("`version` must be the integer {FORMAT_VERSION}, not {0}")]
    InvalidVersion(String),
    #[error("the preset has format version {0}, which needs a newer Quell")]
    NewerVersion(i64),
    #[error("`{0}` is not a preset setting; expected one of {ids}", ids = format_stored_ids())]
    UnknownKey(String),
    #[error("`{}` takes {}, not {value}", param.spec().id, param.describe_valid_values())]
    InvalidValue { param: Param, value: String },
    #[error("the noise profile is invalid: {0}")]
    InvalidProfile(String),
}

/// Every setting except Learn, Listen and Bypass, and an optional noise profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preset {
    pub settings: Settings,
    pub profile: Option<Profile>,
}

impl Preset {
    /// The parameters that a preset stores. Learn, Listen and Bypass are transient controls.
    pub fn params() -> impl Iterator<Item = Param> {
        Param::ALL
            .into_iter()
            .filter(|param| !matches!(param, Param::Learn | Param::Listen | Param::Bypass))
    }

    /// The factory preset with this [`FactoryPreset::name`].
    pub fn load_factory(name: &str) -> Option<Self> {
        let factory = FACTORY_PRESETS
            .iter()
            .find(|factory| factory.name == name)?;
        Self::from_toml(factory.toml).ok()
    }

    pub fn load(path: &Path) -> Result<Self, PresetError> {
        Self::load_with_defaults(path, Settings::default())
    }

    /// Settings that the file omits come from `defaults`.
    pub fn load_with_defaults(path: &Path, defaults: Settings) -> Result<Self, PresetError> {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(MAX_PRESET_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        if bytes.len() > MAX_PRESET_BYTES {
            return Err(PresetError::TooLarge);
        }
        let text = str::from_utf8(&bytes).map_err(|_| PresetError::InvalidUtf8)?;
        Self::parse_with_defaults(text, defaults)
    }

    /// Settings that the text omits take their defaults. An unknown key or an out-of-range value is
    /// an error, so that a typo cannot change the processing unnoticed.
    pub fn from_toml(text: &str) -> Result<Self, PresetError> {
        Self::parse_with_defaults(text, Settings::default())
    }

    /// Settings that the text omits come from `defaults`.
    pub fn parse_with_defaults(text: &str, defaults: Settings) -> Result<Self, PresetError> {
        let mut table = parse_table(text)?;
        match table.remove("version") {
            Some(Value::Integer(1..=FORMAT_VERSION)) => {}
            Some(Value::Integer(version)) if version > FORMAT_VERSION => {
                return Err(PresetError::NewerVersion(version));
            }
            Some(other) => {
                return Err(PresetError::InvalidVersion(truncate_text(
                    &other.to_string(),
                )));
            }
            None => return Err(PresetError::MissingVersion),
        }
        let profile = table.remove("profile").map(read_profile).transpose()?;
        let mut settings = defaults;
        for (key, value) in table {
            let param = Self::params()
                .find(|param| param.spec().id == key)
                .ok_or_else(|| PresetError::UnknownKey(truncate_text(&key)))?;
            settings.set(param, read_value(param, &value)?);
        }
        Ok(Self { settings, profile })
    }

    /// Serialises every value, so that the preset is unaffected if a default changes.
    pub fn to_toml(&self) -> String {
        let mut text = format!("version = {FORMAT_VERSION}\n");
        for param in Self::params() {
            let (spec, value) = (param.spec(), param.sanitise(self.settings.get(param)));
            let value = match spec.kind {
                Kind::Number { .. } => value.to_string(),
                Kind::Choice(options) => format!("\"{}\"", options[value as usize]),
                Kind::Switch => (value != 0.0).to_string(),
            };
            text += &format!("{} = {value}\n", spec.id);
        }
        if let Some(profile) = &self.profile {
            text += "\n[profile]\n";
            text += &toml::to_string(&StoredProfile::from(profile))
                .expect("numbers and a list of numbers are valid TOML");
        }
        text
    }

    /// Replaces the file atomically: a failed save leaves the previous file intact.
    pub fn save(&self, path: &Path) -> Result<(), PresetError> {
        let text = self.to_toml();
        Ok(quell_staging::replace_file(path, |file| {
            file.write_all(text.as_bytes())
        })?)
    }
}

fn format_stored_ids() -> String {
    let ids: Vec<_> = Preset::params().map(|param| param.spec().id).collect();
    ids.join(", ")
}

fn read_value(param: Param, value: &Value) -> Result<f32, PresetError> {
    let number = value
        .as_float()
        .or(value.as_integer().map(|integer| integer as f64));
    let plain_value = match (param.spec().kind, value) {
        (_, Value::String(text)) => param.parse(text).ok(),
        (Kind::Switch, _) => param.parse(&value.to_string()).ok(),
        (Kind::Number { min, max, .. }, _) => number
            .map(|number| number as f32)
            .filter(|number| (min..=max).contains(number)),
        (Kind::Choice(_), _) => None,
    };
    plain_value.ok_or_else(|| PresetError::InvalidValue {
        param,
        value: truncate_text(&value.to_string()),
    })
}

fn read_profile(value: Value) -> Result<Profile, PresetError> {
    let stored: StoredProfile = value.try_into().map_err(|error: toml::de::Error| {
        PresetError::InvalidProfile(error.message().to_owned())
    })?;
    Profile::try_from(stored).map_err(|error| PresetError::InvalidProfile(error.to_string()))
}
