//! The ports of each plugin, with control ports derived from the engine's parameter table.

use std::ffi::c_int;

use quell_dsp::{Kind, Param};

use crate::abi::*;

/// Audio ports hold a channel index.
#[derive(Clone, Copy)]
pub enum Port {
    Input(usize),
    Output(usize),
    Latency,
    Control(Param),
}

/// LADSPA has no saved state for Learn's profile, and no sidechain for Bleed.
pub fn list_ports(channel_count: usize) -> Vec<Port> {
    let is_supported =
        |param: &Param| !matches!(param, Param::Learn | Param::Bleed | Param::BleedSource);
    (0..channel_count)
        .map(Port::Input)
        .chain((0..channel_count).map(Port::Output))
        .chain([Port::Latency])
        .chain(
            Param::ALL
                .into_iter()
                .filter(is_supported)
                .map(Port::Control),
        )
        .collect()
}

impl Port {
    pub fn name(self, channel_count: usize) -> &'static str {
        match self {
            Self::Input(_) if channel_count == 1 => "Input",
            Self::Output(_) if channel_count == 1 => "Output",
            Self::Input(index) => ["Input L", "Input R"][index],
            Self::Output(index) => ["Output L", "Output R"][index],
            Self::Latency => "latency",
            Self::Control(param) => param.spec().name,
        }
    }

    pub fn flags(self) -> c_int {
        match self {
            Self::Input(_) => PORT_INPUT | PORT_AUDIO,
            Self::Output(_) => PORT_OUTPUT | PORT_AUDIO,
            Self::Latency => PORT_OUTPUT | PORT_CONTROL,
            Self::Control(_) => PORT_INPUT | PORT_CONTROL,
        }
    }

    pub fn range_hint(self) -> PortRangeHint {
        let spec = match self {
            Self::Control(param) => param.spec(),
            // SoX takes a value for every control port that has no default, outputs included.
            Self::Latency => {
                return PortRangeHint {
                    flags: HINT_DEFAULT_0,
                    ..PortRangeHint::default()
                };
            }
            Self::Input(_) | Self::Output(_) => return PortRangeHint::default(),
        };
        let (kind_flags, min, max) = match spec.kind {
            Kind::Number { min, max, .. } => (HINT_BOUNDED, min, max),
            Kind::Choice(ids) => (HINT_BOUNDED | HINT_INTEGER, 0.0, (ids.len() - 1) as f32),
            Kind::Switch => (HINT_TOGGLED, 0.0, 1.0),
        };
        let mut hint = encode_default(spec.default, min, max);
        hint.flags |= kind_flags;
        hint
    }
}

/// LADSPA can encode a default only as one of a few constants, a bound, or 25, 50 or 75 % of the
/// range. For any other `default`, the range is widened by the minimum that puts it at one of those
/// fractions. The engine clamps values outside `min..=max`.
fn encode_default(default: f32, min: f32, max: f32) -> PortRangeHint {
    let exact_defaults = [
        (0.0, HINT_DEFAULT_0),
        (1.0, HINT_DEFAULT_1),
        (100.0, HINT_DEFAULT_100),
        (min, HINT_DEFAULT_MINIMUM),
        (max, HINT_DEFAULT_MAXIMUM),
    ];
    if let Some((_, flags)) = exact_defaults
        .into_iter()
        .find(|&(value, _)| value == default)
    {
        return PortRangeHint {
            flags,
            lower_bound: min,
            upper_bound: max,
        };
    }
    let [default, min, max] = [default, min, max].map(f64::from);
    let compute_width =
        |fraction: f64| ((default - min) / fraction).max((max - default) / (1.0 - fraction));
    let quarter_points = [
        (0.25, HINT_DEFAULT_LOW),
        (0.5, HINT_DEFAULT_MIDDLE),
        (0.75, HINT_DEFAULT_HIGH),
    ];
    let (fraction, flags) = quarter_points
        .into_iter()
        .min_by(|a, b| compute_width(a.0).total_cmp(&compute_width(b.0)))
        .expect("the array is not empty");
    let width = compute_width(fraction);
    PortRangeHint {
        flags,
        lower_bound: (default - fraction * width) as f32,
        upper_bound: (default + (1.0 - fraction) * width) as f32,
    }
}

/// Converts a control port's value to the parameter's plain value.
pub fn to_plain_value(param: Param, port_value: f32) -> f32 {
    match param.spec().kind {
        // LADSPA defines any value above 0 as on.
        Kind::Switch => f32::from(port_value > 0.0),
        _ => port_value,
    }
}
