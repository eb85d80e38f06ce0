//! Command-line arguments and help text. Parameter flags are generated from the engine's parameter
//! table.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, PossibleValue, TypedValueParser};
use clap::{Arg, ArgGroup, ArgMatches, Args, FromArgMatches, Parser, Subcommand};
use quell_cli::audio::ChannelSelection;
use quell_dsp::{Kind, Param};
use quell_preset::FACTORY_PRESETS;

use crate::time_range::{TimeRange, TimeRangeError};

const EXAMPLES: &str = "\
Examples:
  quell denoise take.wav -o clean.wav
  quell denoise shoot --out-dir clean --preset dialogue --prime
  quell denoise *.wav --suffix -clean --skip-existing
  quell denoise tape.flac -o clean.flac --learn-from 0..1.5 --reduction 12
  quell denoise vocal.wav -o clean.wav --reference backing.wav --preset bleed
  ffmpeg -i film.mov -f wav - | quell denoise - -o clean.wav --noise voice
  quell learn room-tone.wav -o room.toml
  quell vad take.wav > labels.txt
  quell render take.wav -o take.png

Exit status: 0 done, 1 a file failed, 2 wrong usage, 3 an input was truncated or damaged.";

/// Removes fan noise, hiss and hum from recordings.
#[derive(Parser)]
#[command(name = "quell", version, after_help = format_overview(), max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Denoise audio files. Each output is time-aligned with its input and has the same length
    #[command(after_help = EXAMPLES)]
    Denoise(DenoiseArgs),
    /// Save a recording's noise profile in a preset, for the plugin or for --preset
    #[command(after_help = EXAMPLES)]
    Learn(LearnArgs),
    /// Print one Audacity label for each speech segment: start, end and "speech"
    #[command(after_help = EXAMPLES)]
    Vad {
        /// An audio file, or - for standard input
        #[arg(value_name = "IN")]
        input: PathBuf,
        #[command(flatten)]
        processing: ProcessingArgs,
    },
    /// Draw spectrograms before and after denoising, with the VAD's decisions
    #[command(after_help = EXAMPLES)]
    Render(RenderArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(group(ArgGroup::new("destination").required(true).multiple(true)))]
pub struct DenoiseArgs {
    /// Audio or video files, directories of them, or - for standard input
    #[arg(value_name = "IN", required = true)]
    pub inputs: Vec<PathBuf>,
    /// The .wav or .flac file to write, or - for WAV on standard output
    #[arg(short, long, value_name = "OUT", group = "destination")]
    #[arg(conflicts_with_all = ["out_dir", "suffix"])]
    pub output: Option<PathBuf>,
    /// The output directory. File names and subdirectories are preserved; formats other than FLAC become WAV
    #[arg(long, value_name = "DIR", group = "destination")]
    pub out_dir: Option<PathBuf>,
    /// Add this to each name, and write beside the input unless there is an --out-dir
    #[arg(long, value_name = "TEXT", group = "destination")]
    #[arg(allow_hyphen_values = true, value_parser = parse_suffix)]
    pub suffix: Option<String>,
    /// Skip the inputs whose outputs exist, to resume an interrupted batch
    #[arg(long, conflicts_with = "force")]
    pub skip_existing: bool,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    /// Replace outputs that exist. An input is never replaced
    #[arg(short, long)]
    pub force: bool,
    /// Number of files to process in parallel [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub processing: ProcessingArgs,
}

fn parse_suffix(text: &str) -> Result<String, &'static str> {
    match text.is_empty() || text.starts_with("--") || text.contains(std::path::is_separator) {
        true => Err("expected a part of a file name, such as -clean"),
        false => Ok(text.to_owned()),
    }
}

#[derive(Args)]
pub struct LearnArgs {
    /// A recording of the noise, or - for standard input
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The preset to write, or - for standard output
    #[arg(short, long, value_name = "OUT.toml")]
    pub output: PathBuf,
    /// Learn only from this time range, in seconds or minutes:seconds (0..1.5, 2:10..2:12)
    #[arg(long, alias = "learn-from", value_name = "START..END")]
    pub from: Option<TimeRange>,
    /// Replace the preset if it exists
    #[arg(short, long)]
    pub force: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

impl LearnArgs {
    /// Serialises the options that affect the output as command-line arguments.
    pub fn to_arguments(&self) -> Vec<OsString> {
        let mut arguments = self.settings.to_arguments();
        if let Some(time_range) = self.from {
            arguments.extend(["--from".into(), time_range.to_string().into()]);
        }
        arguments
    }
}

#[derive(Args)]
pub struct RenderArgs {
    /// An audio file, or - for standard input
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The image to write
    #[arg(short, long, value_name = "OUT.png")]
    pub output: PathBuf,
    /// Replace the image if it exists
    #[arg(short, long)]
    pub force: bool,
    #[command(flatten)]
    pub processing: ProcessingArgs,
}

/// Every option that affects the processed audio.
#[derive(Args)]
pub struct ProcessingArgs {
    /// Learn the noise from a time range of each input, in seconds or minutes:seconds (0..1.5,
    /// 2:10..2:12), or from a file of room tone. Selects --noise profile
    #[arg(long, value_name = "START..END|FILE")]
    #[arg(value_parser = OsStringValueParser::new().try_map(LearnFrom::parse))]
    pub learn_from: Option<LearnFrom>,
    /// Estimate the noise in a first pass, so that the output is denoised from its start
    #[arg(long)]
    pub prime: bool,
    /// Cancel this file's signal in each input: a backing track or another microphone, aligned at
    /// its start. Sets --bleed 100 unless a flag or the preset gives it
    #[arg(long, value_name = "FILE")]
    pub reference: Option<PathBuf>,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

impl ProcessingArgs {
    /// The paths of the preset, room tone and reference files.
    pub fn input_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let room_tone = match &self.learn_from {
            Some(LearnFrom::File(path)) => Some(path),
            _ => None,
        };
        self.settings
            .preset
            .iter()
            .chain(room_tone)
            .chain(&self.reference)
    }

    /// Serialises these options as command-line arguments.
    pub fn to_arguments(&self) -> Vec<OsString> {
        let mut arguments = self.settings.to_arguments();
        if let Some(source) = &self.learn_from {
            arguments.push("--learn-from".into());
            arguments.push(match source {
                LearnFrom::TimeRange(time_range) => time_range.to_string().into(),
                LearnFrom::File(path) => path.into(),
            });
        }
        if let Some(path) = &self.reference {
            arguments.extend(["--reference".into(), path.into()]);
        }
        arguments.extend(self.prime.then(|| "--prime".into()));
        arguments
    }
}

#[derive(Clone)]
pub enum LearnFrom {
    TimeRange(TimeRange),
    File(PathBuf),
}

impl LearnFrom {
    fn parse(value: OsString) -> Result<Self, String> {
        match value.to_string_lossy().parse() {
            Ok(time_range) => Ok(Self::TimeRange(time_range)),
            Err(TimeRangeError::InvalidSyntax) if Path::new(&value).exists() => {
                Ok(Self::File(value.into()))
            }
            Err(error @ TimeRangeError::InvalidSyntax) => {
                Err(format!("{error}, or a file that exists"))
            }
            Err(error) => Err(error.to_string()),
        }
    }
}

/// The values of the engine's parameters, and the channels that it processes.
#[derive(Args)]
pub struct SettingsArgs {
    #[arg(long, value_name = "NAME|FILE", help = format_preset_help())]
    pub preset: Option<PathBuf>,
    /// Process only these channels, numbered from 1 (1,2). The others pass through bit for bit
    #[arg(long, value_name = "LIST")]
    pub channels: Option<ChannelSelection>,
    #[command(flatten)]
    pub flags: ParamFlags,
}

impl SettingsArgs {
    fn to_arguments(&self) -> Vec<OsString> {
        let preset = self.preset.iter().map(|name| ("preset", name.into()));
        let flags = self
            .flags
            .0
            .iter()
            .map(|(param, _, text)| (param.spec().id, text.clone()));
        let format_option = |(id, value)| [format!("--{id}").into(), value];
        let channels = self
            .channels
            .iter()
            .map(|list| ("channels", list.to_string().into()));
        preset
            .chain(channels)
            .chain(flags)
            .flat_map(format_option)
            .collect()
    }
}

/// The parameters set on the command line, each with its parsed value and its original text.
pub struct ParamFlags(pub Vec<(Param, f32, OsString)>);

impl FromArgMatches for ParamFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let get_flag_value = |param: Param| {
            let id = param.spec().id;
            Some((
                param,
                *matches.get_one(id)?,
                matches.get_raw(id)?.next()?.to_owned(),
            ))
        };
        Ok(Self(
            Param::ALL.into_iter().filter_map(get_flag_value).collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

impl Args for ParamFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Param::ALL.map(create_flag))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

fn create_flag(param: Param) -> Arg {
    let spec = param.spec();
    Arg::new(spec.id)
        .long(spec.id)
        .value_name("VALUE")
        .value_parser(ParamParser(param))
        .allow_hyphen_values(matches!(spec.kind, Kind::Number { .. }))
        .overrides_with(spec.id)
        .hide_possible_values(true)
        .hide(param == Param::Learn)
        .help_heading("Parameters")
        .help(format!(
            "{} [{}]",
            spec.help,
            format_range_and_default(param)
        ))
}

fn format_range_and_default(param: Param) -> String {
    let default = param.format(param.spec().default);
    format!("{}; default {default}", param.describe_valid_values())
}

/// Parses a value with the editor's parser, and lists a parameter's choices for shell completion.
#[derive(Clone)]
struct ParamParser(Param);

impl TypedValueParser for ParamParser {
    type Value = f32;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<f32, clap::Error> {
        let param = self.0;
        let parse = move |text: &str| match param.parse(text) {
            Ok(value) if param == Param::Learn && value != 0.0 => Err(
                "use --learn-from to select the time range or the file to learn from".to_owned(),
            ),
            other => other.map_err(|error| error.to_string()),
        };
        parse.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let options = match self.0.spec().kind {
            Kind::Number { .. } => return None,
            Kind::Choice(options) => options,
            Kind::Switch => &["off", "on"],
        };
        Some(Box::new(options.iter().map(PossibleValue::new)))
    }
}

pub fn format_factory_names() -> String {
    let names: Vec<_> = FACTORY_PRESETS.iter().map(|factory| factory.name).collect();
    names.join(", ")
}

fn format_preset_help() -> String {
    format!(
        "Start from a factory preset ({}) or a file saved by the editor. Flags override it",
        format_factory_names()
    )
}

fn format_overview() -> String {
    let mut text = "Parameters (`quell denoise --help` explains each):\n".to_owned();
    for param in Param::ALL
        .into_iter()
        .filter(|&param| param != Param::Learn)
    {
        text += &format!(
            "  --{:<12} {}\n",
            param.spec().id,
            format_range_and_default(param)
        );
    }
    text + "\n" + EXAMPLES
}
