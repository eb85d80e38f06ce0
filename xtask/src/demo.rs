//! Renders the demo clips through the built CLAP, and checks the attenuation.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use quell_host::Plugin;

pub const BLOCK_SIZE: usize = 512;
const FULL_SCALE: f32 = 32_768.0;

/// The demo fails unless each scene's pause is attenuated by more than this.
const MIN_PAUSE_ATTENUATION_DB: f32 = 12.0;

struct Scene {
    name: &'static str,
    clip_path: &'static str,
    /// Display names and display texts of the non-default parameters.
    settings: &'static [(&'static str, &'static str)],
    pause_seconds: Range<f32>,
    speech_seconds: Range<f32>,
    /// Tolerance for the level of `speech_seconds`, which includes the removed interference.
    max_speech_level_change_db: f32,
}

pub const FAN_CLIP_PATH: &str = "assets/demo.wav";

const SCENES: [Scene; 4] = [
    Scene {
        name: "noise",
        clip_path: FAN_CLIP_PATH,
        settings: &[],
        pause_seconds: 4.4..5.0,
        speech_seconds: 5.4..8.0,
        max_speech_level_change_db: 3.0,
    },
    // With every band at 0 %, only the hum canceller attenuates, during speech as well.
    Scene {
        name: "hum",
        clip_path: "assets/demo-hum.wav",
        settings: &[
            ("Hum", "200"),
            ("Low", "0"),
            ("Low Mid", "0"),
            ("High Mid", "0"),
            ("High", "0"),
        ],
        pause_seconds: 5.1..5.6,
        speech_seconds: 2.1..4.6,
        max_speech_level_change_db: 3.0,
    },
    Scene {
        name: "reverb",
        clip_path: "assets/demo-reverb.wav",
        settings: &[("Noise", "Voice"), ("Reverb", "100"), ("Reduction", "30")],
        pause_seconds: 3.4..3.9,
        speech_seconds: 0.8..3.2,
        max_speech_level_change_db: 6.0,
    },
    // During the pause, the left channel contains only bleed from the right channel's talker.
    Scene {
        name: "bleed",
        clip_path: "assets/demo-bleed.wav",
        settings: &[
            ("Bleed", "200"),
            ("Bleed Source", "Channels"),
            ("Low", "0"),
            ("Low Mid", "0"),
            ("High Mid", "0"),
            ("High", "0"),
        ],
        pause_seconds: 8.4..11.0,
        speech_seconds: 4.8..7.4,
        max_speech_level_change_db: 1.0,
    },
];

pub struct Clip {
    pub sample_rate: u32,
    channel_count: usize,
    /// Interleaved.
    pub samples: Vec<f32>,
}

impl Clip {
    pub fn read(path: &str) -> Result<Self> {
        let mut reader = WavReader::open(path)?;
        let samples = reader
            .samples::<i16>()
            .map(|sample| Ok(f32::from(sample?) / FULL_SCALE));
        Ok(Self {
            samples: samples.collect::<Result<_>>()?,
            sample_rate: reader.spec().sample_rate,
            channel_count: reader.spec().channels.into(),
        })
    }

    fn write(&self, path: &Path) -> Result<()> {
        let spec = WavSpec {
            channels: self.channel_count as u16,
            sample_rate: self.sample_rate,
            bits_per_sample: 32,
            sample_format: SampleFormat::Float,
        };
        let mut writer = WavWriter::create(path, spec)?;
        self.samples
            .iter()
            .try_for_each(|&sample| writer.write_sample(sample))?;
        Ok(writer.finalize()?)
    }

    fn extract_channel(&self, channel: usize) -> Vec<f32> {
        let samples = self.samples.iter().skip(channel);
        samples.step_by(self.channel_count).copied().collect()
    }

    /// The RMS level of the first channel over `seconds`, in dBFS.
    fn measure_level_db(&self, seconds: &Range<f32>) -> f32 {
        let to_index = |seconds: f32| (seconds * self.sample_rate as f32) as usize;
        let samples = &self.extract_channel(0)[to_index(seconds.start)..to_index(seconds.end)];
        10.0 * (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32)
            .log10()
    }
}

fn render_clip(clap_path: &Path, settings: &[(&str, &str)], clip: &Clip) -> Result<Clip> {
    let mut plugin = Plugin::load(clap_path)?;
    plugin.select_layout(if clip.channel_count == 1 {
        "Mono"
    } else {
        "Stereo"
    })?;
    for (name, value) in settings {
        plugin.set_parameter(name, value)?;
    }
    let mut processor = plugin.activate(clip.sample_rate.into(), BLOCK_SIZE)?;
    let latency = plugin.latency()?;
    let input: Vec<_> = (0..clip.channel_count)
        .map(|channel| [clip.extract_channel(channel), vec![0.0; latency]].concat())
        .collect();
    let output = processor.render(&input, BLOCK_SIZE, &[])?;
    let samples = (latency..output[0].len())
        .flat_map(|index| output.iter().map(move |plane| plane[index]))
        .collect();
    plugin.deactivate(processor);
    Ok(Clip { samples, ..*clip })
}

pub fn run(clap_path: &Path) -> Result<()> {
    println!("Playing through {}", clap_path.display());
    for scene in &SCENES {
        let input = Clip::read(scene.clip_path)?;
        let output = render_clip(clap_path, scene.settings, &input)?;
        let directory = crate::tools::get_target_directory()?
            .join("demo")
            .join(scene.name);
        std::fs::create_dir_all(&directory)?;

        let settings: Vec<_> = scene
            .settings
            .iter()
            .map(|(name, value)| format!("{name} {value}"))
            .collect();
        let description = if settings.is_empty() {
            "the defaults".into()
        } else {
            settings.join(", ")
        };
        println!("\n{}, with {description}", scene.clip_path);
        println!("{:>12} {:>12}", "pause", "speech");
        for (clip, name) in [(&input, "before.wav"), (&output, "after.wav")] {
            let path = directory.join(name);
            clip.write(&path)?;
            println!(
                "{:7.1} dBFS {:7.1} dBFS   {}",
                clip.measure_level_db(&scene.pause_seconds),
                clip.measure_level_db(&scene.speech_seconds),
                path.display()
            );
        }
        let measure_attenuation_db =
            |seconds| input.measure_level_db(seconds) - output.measure_level_db(seconds);
        let pause_db = measure_attenuation_db(&scene.pause_seconds);
        let speech_db = measure_attenuation_db(&scene.speech_seconds);
        ensure!(
            pause_db > MIN_PAUSE_ATTENUATION_DB
                && speech_db.abs() < scene.max_speech_level_change_db,
            "{}: the attenuation is {pause_db:.1} dB in the pause and {speech_db:.1} dB in speech; \
             expected over {MIN_PAUSE_ATTENUATION_DB} dB and within ±{} dB",
            scene.clip_path,
            scene.max_speech_level_change_db
        );
    }
    Ok(())
}
