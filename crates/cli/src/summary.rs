//! Formats the outcome of each file, as text and as JSON.

use std::path::{Path, PathBuf};

use quell_dsp::BleedStatus;
use serde_json::{Value, json};

use crate::denoise::Denoised;
use crate::outcome;

pub struct FileRecord {
    pub input: PathBuf,
    pub outcome: FileOutcome,
}

pub enum FileOutcome {
    Denoised(PathBuf, Denoised),
    Skipped(PathBuf),
    Failed(anyhow::Error),
}

impl FileRecord {
    /// Returns `None` for a failure, which is reported on standard error.
    pub fn format_line(&self) -> Option<String> {
        let text = match &self.outcome {
            FileOutcome::Denoised(_, denoised) => format_measurements(denoised),
            FileOutcome::Skipped(_) => "skipped, as its output exists".to_owned(),
            FileOutcome::Failed(_) => return None,
        };
        Some(format!(
            "{}: {text}\n",
            outcome::format_input_name(&self.input)
        ))
    }

    fn to_json(&self) -> Value {
        let (status, output, denoised, error) = match &self.outcome {
            FileOutcome::Denoised(output, denoised) => {
                let status = if denoised.diagnostics.is_truncated {
                    "truncated"
                } else if denoised.diagnostics.is_damaged {
                    "damaged"
                } else {
                    "cleaned"
                };
                (status, Some(output), Some(denoised), None)
            }
            FileOutcome::Skipped(output) => ("skipped", Some(output), None, None),
            FileOutcome::Failed(error) => ("failed", None, None, Some(format!("{error:#}"))),
        };
        let noise = denoised.and_then(|denoised| denoised.noise);
        let hum = denoised
            .and_then(|denoised| denoised.repairs.mean_hum())
            .map(|hum| {
                json!({
                    "hz": round_to_tenths(hum.fundamental_hz.into()),
                    "harmonics": hum.harmonic_count,
                    "removed_db": round_to_tenths(hum.removed_db.into()),
                })
            });
        json!({
            "input": self.input.to_string_lossy(),
            "output": output.map(|path| Path::to_string_lossy(path)),
            "status": status,
            "noise_before_db": noise.map(|noise| round_to_tenths(noise.before_db)),
            "noise_after_db": noise.map(|noise| round_to_tenths(noise.after_db)),
            "hum": hum,
            "bleed": denoised.and_then(|denoised| denoised.repairs.bleed).map(serialise_bleed),
            "clicks_repaired": denoised.map(|denoised| denoised.repairs.click_count),
            "warnings": denoised.map_or(&[][..], |denoised| &denoised.diagnostics.warnings),
            "error": error,
        })
    }
}

fn serialise_bleed(status: BleedStatus) -> Value {
    let (status, [delay_ms, attenuation_db]) = match status {
        BleedStatus::NotFound => ("not_found", [None; 2]),
        BleedStatus::Cancelling {
            delay_ms,
            attenuation_db,
        } => (
            "removed",
            [delay_ms, attenuation_db].map(|value| Some(round_to_tenths(value.into()))),
        ),
        _ => ("no_reference", [None; 2]),
    };
    json!({ "status": status, "delay_ms": delay_ms, "attenuation_db": attenuation_db })
}

fn format_measurements(denoised: &Denoised) -> String {
    let mut text = match denoised.noise {
        Some(noise) => format!(
            "noise {:.1} dBFS before, {:.1} after",
            noise.before_db, noise.after_db
        ),
        None => "silent or too short to measure".to_owned(),
    };
    if let Some(hum) = denoised.repairs.mean_hum() {
        text += &format!(
            "; {:.1} Hz hum of {:.1} dBFS removed",
            hum.fundamental_hz, hum.removed_db
        );
    }
    match denoised.repairs.bleed {
        Some(BleedStatus::NoReference) => text += "; no reference for Bleed",
        Some(BleedStatus::NotFound) => text += "; no bleed found",
        Some(BleedStatus::Cancelling {
            delay_ms,
            attenuation_db,
        }) => {
            text += &format!("; bleed at {delay_ms:.1} ms reduced by {attenuation_db:.1} dB");
        }
        _ => {}
    }
    match denoised.repairs.click_count {
        0 => text,
        1 => text + "; 1 click repaired",
        click_count => text + &format!("; {click_count} clicks repaired"),
    }
}

pub fn format_totals(records: &[FileRecord], ignored_count: usize) -> String {
    let count_outcomes = |predicate: fn(&FileOutcome) -> bool| {
        records
            .iter()
            .filter(|record| predicate(&record.outcome))
            .count()
    };
    let other_counts = [
        (
            count_outcomes(|outcome| matches!(outcome, FileOutcome::Skipped(_))),
            "skipped",
        ),
        (
            count_outcomes(|outcome| matches!(outcome, FileOutcome::Failed(_))),
            "failed",
        ),
        (ignored_count, "passed over"),
    ];
    let mut line = format!(
        "{} cleaned",
        count_outcomes(|outcome| matches!(outcome, FileOutcome::Denoised(..)))
    );
    for (count, label) in other_counts.into_iter().filter(|&(count, _)| count > 0) {
        line += &format!(", {count} {label}");
    }
    line + "\n"
}

pub fn format_json(records: &[FileRecord], ignored_count: usize) -> String {
    let files: Vec<_> = records.iter().map(FileRecord::to_json).collect();
    format!(
        "{:#}\n",
        json!({ "files": files, "passed_over": ignored_count })
    )
}

fn round_to_tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
