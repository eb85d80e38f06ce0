//! Resolves the preset and the flags, and creates the reader and the engine for each input.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use quell_cli::audio::{ChannelSelection, Reader};
use quell_dsp::{BleedSource, MAX_MICROPHONES, NoiseSource, Profile, Settings};
use quell_preset::{FACTORY_PRESETS, Preset};

use crate::args::{LearnFrom, ProcessingArgs, SettingsArgs, format_factory_names};
use crate::ffmpeg_hint::FfmpegHint;
use crate::input::Input;
use crate::processor::Processor;
use crate::reference::Reference;
use crate::time_range::TimeRange;
use crate::{learn, outcome};

/// The configuration that all inputs of one run share.
pub struct Setup {
    pub settings: Settings,
    profile: Option<Profile>,
    learn_range: Option<TimeRange>,
    should_prime: bool,
    reference_path: Option<PathBuf>,
    channels: Option<ChannelSelection>,
}

impl Setup {
    pub fn new(args: &ProcessingArgs) -> Result<Self> {
        let noise = args.learn_from.as_ref().map(|_| NoiseSource::Profile);
        let mut defaults = Settings::default();
        if args.reference.is_some() {
            defaults.bleed = 100.0;
        }
        let Preset {
            settings,
            mut profile,
        } = resolve_preset(&args.settings, defaults, noise)?;
        if let Some(path) = &args.reference {
            // An unreadable reference fails the run once, not each input in turn.
            Reference::open(path)?;
            if settings.active_bleed_source() != Some(BleedSource::Sidechain) {
                outcome::print_diagnostic(
                    "warning",
                    "--reference is unused; it needs Bleed and Reduction above 0, Bleed Source `sidechain` and Mode `studio`",
                );
            }
        }

        let mut learn_range = None;
        match &args.learn_from {
            Some(LearnFrom::TimeRange(time_range)) => learn_range = Some(*time_range),
            Some(LearnFrom::File(path)) => {
                let learned = learn::learn_file(path, args.settings.channels.as_ref(), &settings)
                    .map_err(|error| {
                        let hint = FfmpegHint::new("learn", &[])
                            .with_output(Path::new("room.toml"), false);
                        hint.append_to_error(path, error)
                    });
                profile =
                    Some(learned.with_context(|| format!("--learn-from {}", path.display()))?);
            }
            None if settings.noise == NoiseSource::Profile && profile.is_none() => {
                outcome::print_diagnostic(
                    "warning",
                    "there is no noise profile, so the noise is estimated as in `auto`; use --learn-from",
                )
            }
            None => {}
        }
        Ok(Self {
            settings,
            profile,
            learn_range,
            should_prime: args.prime,
            reference_path: args.reference.clone(),
            channels: args.settings.channels.clone(),
        })
    }

    /// Runs the Learn and priming passes, if requested. Returns a reader at the start of the input,
    /// and its processor.
    pub fn open_input(&self, path: &Path) -> Result<(Reader, Processor)> {
        let input = match self.should_prime || self.learn_range.is_some() {
            true => Input::open_seekable(path)?,
            false => Input::open(path)?,
        };
        let open_reader = || input.create_reader_for_channels(self.channels.as_ref());
        let learned = self
            .learn_range
            .map(|time_range| {
                learn::learn_time_range(&mut open_reader()?, time_range, &self.settings)
            })
            .transpose()
            .context("--learn-from")?;

        let mut reader = open_reader()?;
        let channel_count = reader.spec.channels;
        ensure!(
            self.settings.active_bleed_source() != Some(BleedSource::Channels)
                || channel_count <= MAX_MICROPHONES,
            "the file has {channel_count} channels, and --bleed-source channels supports up to {MAX_MICROPHONES}; select them with --channels"
        );
        let mut engine = reader.spec.create_engine(&self.settings)?;
        engine.set_profile(learned.as_ref().or(self.profile.as_ref()));
        let reference = self.open_reference(&reader)?;
        let mut processor = Processor { engine, reference };
        if self.should_prime {
            learn::prime_processor(&mut reader, &mut processor)?;
            processor.reference = self.open_reference(&reader)?;
            reader = open_reader()?;
        }
        Ok((reader, processor))
    }

    fn open_reference(&self, input: &Reader) -> Result<Option<Reference>> {
        let Some(path) = &self.reference_path else {
            return Ok(None);
        };
        let reference = Reference::open(path)?;
        reference.check_sample_rate(&input.spec)?;
        Ok(Some(reference))
    }
}

/// `defaults`, overridden by the requested preset, then by `noise`, then by the flags.
pub fn resolve_preset(
    args: &SettingsArgs,
    defaults: Settings,
    noise: Option<NoiseSource>,
) -> Result<Preset> {
    let mut preset = match &args.preset {
        Some(name) => find_preset(name, defaults)?,
        None => Preset {
            settings: defaults,
            profile: None,
        },
    };
    preset.settings.noise = noise.unwrap_or(preset.settings.noise);
    for &(param, value, _) in &args.flags.0 {
        preset.settings.set(param, value);
    }
    Ok(preset)
}

fn find_preset(name: &Path, defaults: Settings) -> Result<Preset> {
    let name_text = name.to_string_lossy();
    let factory = FACTORY_PRESETS.iter().find(|factory| {
        name_text.eq_ignore_ascii_case(factory.name)
            || name_text.eq_ignore_ascii_case(factory.title)
    });
    match factory {
        Some(factory) => Ok(Preset::parse_with_defaults(factory.toml, defaults)?),
        None if name.exists() => Preset::load_with_defaults(name, defaults)
            .with_context(|| format!("--preset {name_text}")),
        None => bail!(
            "--preset {name_text}: neither a file nor a factory preset ({})",
            format_factory_names()
        ),
    }
}
