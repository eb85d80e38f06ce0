//! Captures the built CLAP's editor in an X11 window while it processes the demo clip.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use quell_host::Plugin;

use crate::demo::{BLOCK_SIZE, Clip, FAN_CLIP_PATH};

/// The clip position to capture: within a word of the second sentence, while the timeline still
/// shows the preceding pause.
const CAPTURE_TIME_SECONDS: f64 = 7.3;
/// An environment variable, set in the child process that `xvfb-run` starts on a virtual display.
const INSIDE_XVFB_VARIABLE: &str = "QUELL_INSIDE_XVFB";
/// A saved project with default settings and the compact view.
const COMPACT_VIEW_STATE: &str = r#"{"version": "", "params": {}, "fields": {"format": "1",
    "window": "{\"width\": 1080, \"height\": 700, \"zoom\": 1, \"compact\": true}"}}"#;

#[derive(clap::Args)]
pub struct Options {
    /// Where to write the PNG [default: assets/screenshot.png, or assets/screenshot-compact.png]
    #[arg(long, short)]
    output: Option<PathBuf>,
    /// Show the compact view
    #[arg(long)]
    compact: bool,
    /// Pixels per point
    #[arg(long, default_value_t = 2.0)]
    scale: f64,
    /// The window's size in pixels, if not the default
    #[arg(long, num_args = 2, value_names = ["WIDTH", "HEIGHT"])]
    size: Vec<u32>,
    /// A parameter's display name and value; may be repeated
    #[arg(long, num_args = 2, value_names = ["NAME", "VALUE"], allow_hyphen_values = true)]
    set: Vec<String>,
}

pub fn run(clap_path: &Path, options: &Options, invocation_directory: &Path) -> Result<()> {
    if std::env::var_os(INSIDE_XVFB_VARIABLE).is_none() {
        return crate::tools::run_command(
            Command::new("xvfb-run")
                .args([
                    "--auto-servernum",
                    // The pointer starts at the screen's centre, which must be outside the editor.
                    "--server-args=-noreset -screen 0 5120x2880x24",
                ])
                .arg(std::env::current_exe()?)
                .args(std::env::args_os().skip(1))
                .current_dir(invocation_directory)
                .env(INSIDE_XVFB_VARIABLE, "1"),
        );
    }

    let clip = Clip::read(FAN_CLIP_PATH)?;
    let sample_rate = f64::from(clip.sample_rate);
    let mut plugin = Plugin::load(clap_path)?;
    plugin.select_layout("Mono")?;
    if options.compact {
        let length_prefix = (COMPACT_VIEW_STATE.len() as u64).to_le_bytes();
        plugin.load_state(&[&length_prefix, COMPACT_VIEW_STATE.as_bytes()].concat())?;
    }
    for pair in options.set.chunks(2) {
        plugin.set_parameter(&pair[0], &pair[1])?;
    }
    let mut processor = plugin.activate(sample_rate, BLOCK_SIZE)?;
    let window = plugin.open_editor(options.scale)?;
    if let [width, height] = options.size[..] {
        plugin.resize_editor(&window, width, height)?;
    }

    // A software renderer may draw only a few frames a second, so the clip plays at half speed.
    // After `capture_index` it slows to one hop per 150 ms, so that the capture is repeatable.
    let capture_index = (CAPTURE_TIME_SECONDS * sample_rate) as usize;
    let hop_samples = clip.sample_rate as usize / 125;
    let mut audio = [clip.samples];
    let mut deadline = Instant::now() + Duration::from_secs(1);
    for start in (0..capture_index + 8 * hop_samples).step_by(hop_samples) {
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        deadline += Duration::from_millis(if start < capture_index { 16 } else { 150 });
        processor.process(&mut audio, start..start + hop_samples, &[])?;
        plugin.idle_editor(&window)?;
    }

    let default_path = if options.compact {
        "assets/screenshot-compact.png"
    } else {
        "assets/screenshot.png"
    };
    let output = options
        .output
        .as_ref()
        .map_or(default_path.into(), |path| invocation_directory.join(path));
    let window_id = window.id().to_string();
    let capture_result = crate::tools::run_command(
        Command::new("import")
            .args(["-silent", "-strip", "-window", &window_id])
            .arg(&output),
    );
    plugin.close_editor(window);
    plugin.deactivate(processor);
    capture_result.inspect(|()| println!("Wrote {}", output.display()))
}
