//! Parsing and formatting of parameter values.

use super::spec::Kind;
use super::table::Param;

/// The text is not a valid value of the parameter.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{} takes {}, not {text:?}", param.spec().name, param.describe_valid_values())]
#[non_exhaustive]
pub struct ParseError {
    /// The parameter that was parsed.
    pub param: Param,
    /// The rejected text.
    pub text: String,
}

/// The accepted values of a switch, in pairs of off and on.
const SWITCH_TOKENS: [&str; 8] = ["off", "on", "false", "true", "no", "yes", "0", "1"];

impl Param {
    /// Parses user input to a plain value, for example `12`, `12 dB`, `0,98`, `Cube root`, `on`.
    pub fn parse(self, text: &str) -> Result<f32, ParseError> {
        let normalised = text.trim().to_lowercase();
        let plain = match self.spec().kind {
            Kind::Number { min, max, unit, .. } => {
                parse_number(&normalised, unit).filter(|value| (min..=max).contains(value))
            }
            Kind::Choice(ids) => {
                let normalised = normalised.replace([' ', '_'], "-");
                ids.iter()
                    .position(|id| *id == normalised)
                    .map(|index| index as f32)
            }
            Kind::Switch => SWITCH_TOKENS
                .iter()
                .position(|token| *token == normalised)
                .map(|index| (index % 2) as f32),
        };
        plain.ok_or_else(|| ParseError {
            param: self,
            text: text.to_owned(),
        })
    }

    /// A plain value as text with its unit, which [`Self::parse`] reads back.
    pub fn format(self, plain: f32) -> String {
        let plain = self.sanitise(plain);
        match self.spec().kind {
            Kind::Number { unit, decimals, .. } => {
                // Adding zero turns the -0 that rounding can leave into 0.
                let scale = 10f32.powi(decimals as i32);
                let rounded = (plain * scale).round() / scale + 0.0;
                format!("{rounded:.decimals$} {unit}").trim_end().to_owned()
            }
            Kind::Choice(ids) => ids[plain as usize].to_owned(),
            Kind::Switch => SWITCH_TOKENS[plain as usize].to_owned(),
        }
    }

    /// Describes the valid values, for help and error messages.
    pub fn describe_valid_values(self) -> String {
        match self.spec().kind {
            Kind::Number { min, max, unit, .. } => {
                format!("{min} to {max} {unit}").trim_end().to_owned()
            }
            Kind::Choice(ids) => {
                let (others, last) = ids.split_at(ids.len() - 1);
                format!("{} or {}", others.join(", "), last[0])
            }
            Kind::Switch => "on or off".to_owned(),
        }
    }
}

fn parse_number(normalised: &str, unit: &str) -> Option<f32> {
    let digits = normalised
        .strip_suffix(&unit.to_lowercase())
        .unwrap_or(normalised)
        .trim_end();
    let digits = digits.replace(',', ".").replace('−', "-");
    // "1,500" and "1.500" mean 1500 or 1.5 depending on the locale, and both are valid times in ms.
    let is_ambiguous = digits.split_once('.').is_some_and(|(integer, fraction)| {
        unit == "ms" && matches!(integer, "1" | "2") && fraction.len() == 3
    });
    digits.parse().ok().filter(|_| !is_ambiguous)
}
