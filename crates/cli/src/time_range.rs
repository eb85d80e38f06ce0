//! The `START..END` time range of `--learn-from` and `--from`.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy)]
pub struct TimeRange {
    pub start_seconds: f64,
    pub end_seconds: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum TimeRangeError {
    #[error("expected START..END in seconds, such as 0..1.5")]
    InvalidSyntax,
    #[error("END must be later than START")]
    EndNotAfterStart,
}

impl TimeRange {
    pub const UNBOUNDED: Self = Self {
        start_seconds: 0.0,
        end_seconds: f64::INFINITY,
    };
}

impl FromStr for TimeRange {
    type Err = TimeRangeError;

    fn from_str(text: &str) -> Result<Self, TimeRangeError> {
        let parse_bound = |text: &str, default| match text {
            "" => Ok(default),
            _ => parse_seconds(text).ok_or(TimeRangeError::InvalidSyntax),
        };
        let (start, end) = text.split_once("..").ok_or(TimeRangeError::InvalidSyntax)?;
        let time_range = Self {
            start_seconds: parse_bound(start, Self::UNBOUNDED.start_seconds)?,
            end_seconds: parse_bound(end, Self::UNBOUNDED.end_seconds)?,
        };
        (time_range.start_seconds < time_range.end_seconds)
            .then_some(time_range)
            .ok_or(TimeRangeError::EndNotAfterStart)
    }
}

impl fmt::Display for TimeRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.end_seconds.is_finite() {
            true => write!(formatter, "{}..{}", self.start_seconds, self.end_seconds),
            false => write!(formatter, "{}..", self.start_seconds),
        }
    }
}

/// Parses `1.5`, `2:10` or `1:02:10.5` as seconds.
fn parse_seconds(text: &str) -> Option<f64> {
    text.trim().split(':').try_fold(0.0, |total, part| {
        let starts_with_digit = part.starts_with(|first: char| first.is_ascii_digit());
        let value: f64 = part.parse().ok().filter(|_| starts_with_digit)?;
        Some(total * 60.0 + value)
    })
}
