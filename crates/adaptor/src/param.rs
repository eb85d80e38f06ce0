//! Safe access to nice-plug's parameters.

use nice_plug::prelude::{BoolParam, FloatParam, IntParam, Param, ParamFlags, ParamPtr};

/// A nice-plug parameter of any supported type.
pub enum HostParam {
    Number(FloatParam),
    /// Flagged as `kIsList` in VST3 and `CLAP_PARAM_IS_ENUM` in CLAP.
    Choice(IntParam),
    Switch(BoolParam),
}

/// Evaluates `$body` with `$inner` bound to whichever nice-plug parameter `$param` holds.
#[macro_export]
macro_rules! with_host_param {
    ($param:expr, $inner:ident => $body:expr) => {
        match $param {
            $crate::HostParam::Number($inner) => $body,
            $crate::HostParam::Choice($inner) => $body,
            $crate::HostParam::Switch($inner) => $body,
        }
    };
}

impl HostParam {
    /// Maps a plain value to the range 0 to 1.
    pub fn normalise(&self, value: f32) -> f32 {
        match self {
            Self::Number(param) => param.preview_normalized(value),
            Self::Choice(param) => param.preview_normalized(value as i32),
            Self::Switch(_) => value,
        }
    }

    /// The inverse of [`Self::normalise`].
    pub fn to_plain(&self, normalised: f32) -> f32 {
        match self {
            Self::Number(param) => param.preview_plain(normalised),
            Self::Choice(param) => param.preview_plain(normalised) as f32,
            Self::Switch(param) => f32::from(param.preview_plain(normalised)),
        }
    }

    /// Stores a value and runs the parameter's callback. The host is not notified.
    pub fn set_normalised(&self, normalised: f32) {
        // SAFETY: the pointer is to `self`, and the call only stores to atomics.
        unsafe { self.as_ptr()._internal_set_normalized_value(normalised) };
    }

    pub fn as_ptr(&self) -> ParamPtr {
        with_host_param!(self, param => param.as_ptr())
    }

    pub(crate) fn normalised(&self) -> f32 {
        with_host_param!(self, param => param.unmodulated_normalized_value())
    }

    pub(crate) fn is_automatable(&self) -> bool {
        !with_host_param!(self, param => param.flags()).contains(ParamFlags::NON_AUTOMATABLE)
    }

    pub(crate) fn is_choice(&self) -> bool {
        matches!(self, Self::Choice(_))
    }
}
