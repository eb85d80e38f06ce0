//! The status line of each main control, and the conditions under which a control has no effect.

use quell_dsp::{BleedStatus, Mode, NoiseSource, Param, Settings};

use super::history::History;

pub enum ControlStatus {
    Active(String),
    Inactive(&'static str),
}

/// Returns the reason why `param` does not affect the output under `settings`, or `None` if it
/// does.
pub fn get_inactive_reason(param: Param, settings: &Settings) -> Option<&'static str> {
    let is_voice = settings.noise == NoiseSource::Voice;
    let has_gate = settings.gate > 0.0;
    Some(match param {
        Param::Clicks | Param::Lookahead | Param::Bleed if settings.mode == Mode::Live => {
            "Unused in Live mode"
        }
        Param::Polish if is_voice => "Unused in Voice",
        Param::Reverb if !is_voice => "Only works in Voice",
        Param::Hum | Param::Reverb | Param::Bleed if settings.reduction == 0.0 => {
            "Needs some Reduction"
        }
        // These also affect the VAD's likelihood ratio, which drives the gate.
        Param::Alpha | Param::Polish | Param::Bias if settings.reduction == 0.0 && !has_gate => {
            "Needs some Reduction"
        }
        Param::Threshold | Param::MinSpeech | Param::MinSilence | Param::Lookahead if !has_gate => {
            "Needs some Gate"
        }
        _ => return None,
    })
}

pub fn get_status(param: Param, settings: &Settings, history: &History) -> ControlStatus {
    use ControlStatus::{Active, Inactive};
    if let Some(reason) = get_inactive_reason(param, settings) {
        return Inactive(reason);
    }
    match (param, &history.levels) {
        _ if settings.get(param) == 0.0 => Inactive("Off"),
        _ if settings.bypass => Inactive("Bypassed"),
        _ if settings.learn => Inactive("Paused for Learn"),
        (_, None) => Inactive("Waiting for audio"),
        (Param::Hum, _) => history.hum.map_or(Inactive("No hum found"), |hum| {
            Active(format!(
                "{:.2} Hz, {}",
                hum.fundamental_hz,
                format_count(hum.harmonic_count, "harmonic")
            ))
        }),
        (Param::Clicks, _) => match history
            .timeline
            .iter()
            .map(|sample| sample.click_count)
            .sum()
        {
            0 => Inactive("No clicks found"),
            count => Active(format!(
                "{} in {:.0} s",
                format_count(count, "repair"),
                history.span_seconds()
            )),
        },
        (Param::Reverb, _) => Active("Cutting late reverb".into()),
        (Param::Bleed, _) => match history.bleed.unwrap_or(BleedStatus::Off) {
            BleedStatus::NoReference => Inactive("No reference"),
            BleedStatus::NotFound => Inactive("No bleed found"),
            BleedStatus::Cancelling {
                delay_ms,
                attenuation_db,
            } => Active(format!(
                "{delay_ms:.0} ms delay, cut {:.0} dB",
                attenuation_db.max(0.0)
            )),
            _ => Inactive("Off"),
        },
        _ => Active("On".into()),
    }
}

fn format_count(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
