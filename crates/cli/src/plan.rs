//! Expands the inputs into jobs, and assigns and validates their output paths.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use quell_cli::audio::Container;

use crate::args::DenoiseArgs;
use crate::directory::scan_directory;
use crate::guard::{OutputExistsError, OverwriteGuard};
use crate::paths::{is_standard_stream, resolve_path};

pub struct Plan {
    pub jobs: Vec<Job>,
    /// Files that are not processed: non-audio files, hidden entries and previous outputs.
    pub ignored_count: usize,
    pub guard: OverwriteGuard,
}

pub struct Job {
    pub input: PathBuf,
    /// Found by a directory scan, not given as an argument.
    pub is_from_directory: bool,
    /// An error here fails only this job.
    pub task: Result<Task>,
}

pub enum Task {
    Denoise(PathBuf, Container),
    /// The output exists, and `--skip-existing` is set.
    Skip(PathBuf),
}

/// An input path and its output path.
struct PathPair {
    input: PathBuf,
    output: PathBuf,
    is_from_directory: bool,
}

impl Plan {
    pub fn new(args: &DenoiseArgs) -> Result<Self> {
        let (mut pairs, mut jobs, mut ignored_count) = (Vec::new(), Vec::new(), 0);
        for argument in &args.inputs {
            let name = get_last_component(argument);
            if is_standard_stream(argument) || !argument.is_dir() {
                pairs.push(PathPair::new(argument.clone(), &name, false, args));
                continue;
            }
            ensure!(
                args.output.is_none(),
                "{} is a directory; use --out-dir or --suffix",
                argument.display()
            );
            let mut listing = scan_directory(argument, args.out_dir.as_deref());
            if listing.recordings.is_empty() && listing.unreadable.is_empty() {
                listing.unreadable.push((
                    argument.clone(),
                    anyhow!("the directory contains no audio or video files"),
                ));
            }
            // With several inputs, each directory's name is preserved, so that their trees do not
            // merge.
            let root = if args.inputs.len() > 1 {
                name
            } else {
                PathBuf::new()
            };
            for input in listing.recordings {
                let relative_path = root.join(input.strip_prefix(argument)?);
                pairs.push(PathPair::new(input, &relative_path, true, args));
            }
            jobs.extend(listing.unreadable.into_iter().map(|(input, error)| Job {
                input,
                is_from_directory: true,
                task: Err(error),
            }));
            ignored_count += listing.ignored_count;
        }
        ensure!(
            args.output.is_none() || pairs.len() == 1,
            "--output takes one input; use --out-dir or --suffix for several"
        );

        let previous_outputs = extract_previous_outputs(&mut pairs, args);
        ignored_count += previous_outputs.len();
        // `--force` must not overwrite a file that was given as an input argument.
        let protected = previous_outputs
            .iter()
            .filter(|pair| args.force && !pair.is_from_directory);
        let inputs = pairs.iter().chain(protected).map(|pair| &pair.input);
        let guard = OverwriteGuard::new(inputs.chain(args.processing.input_paths()), args.force);

        let mut pairs_by_output: HashMap<OsString, Vec<&PathPair>> = HashMap::new();
        for pair in &pairs {
            pairs_by_output
                .entry(make_path_key(&pair.output))
                .or_default()
                .push(pair);
        }
        jobs.extend(pairs.iter().map(|pair| Job {
            input: pair.input.clone(),
            is_from_directory: pair.is_from_directory,
            task: pair.create_task(&pairs_by_output[&make_path_key(&pair.output)], args, &guard),
        }));
        Ok(Self {
            jobs,
            ignored_count,
            guard,
        })
    }
}

impl PathPair {
    /// `relative_path` is the input's path relative to `--out-dir`.
    fn new(
        input: PathBuf,
        relative_path: &Path,
        is_from_directory: bool,
        args: &DenoiseArgs,
    ) -> Self {
        let output = args.output.clone().unwrap_or_else(|| {
            let mut name = relative_path.file_stem().unwrap_or_default().to_owned();
            name.push(args.suffix.as_deref().unwrap_or_default());
            name.push(".");
            let preserved_extension = relative_path
                .extension()
                .filter(|_| Container::from_extension(relative_path).is_some());
            name.push(preserved_extension.unwrap_or("wav".as_ref()));
            match &args.out_dir {
                Some(directory) => directory.join(relative_path.with_file_name(name)),
                None => input.with_file_name(name),
            }
        });
        Self {
            input,
            output,
            is_from_directory,
        }
    }

    /// `pairs_with_output` holds every pair with this output path, including this one.
    fn create_task(
        &self,
        pairs_with_output: &[&Self],
        args: &DenoiseArgs,
        guard: &OverwriteGuard,
    ) -> Result<Task> {
        let Self { input, output, .. } = self;
        ensure!(
            args.output.is_some() || !is_standard_stream(input),
            "there is no file name to derive an output name from; use --output"
        );
        if let Some(conflicting) = pairs_with_output
            .iter()
            .find(|&&other| !std::ptr::eq(other, self))
        {
            bail!(
                "the output {} is shared with the input {}",
                output.display(),
                conflicting.input.display()
            );
        }
        if is_standard_stream(output) {
            guard.check_output(input, output)?;
            ensure!(
                !args.json,
                "--json and the audio cannot share standard output"
            );
            ensure!(
                !io::stdout().is_terminal(),
                "standard output is a terminal; pipe or redirect it"
            );
            return Ok(Task::Denoise(output.clone(), Container::PipedWav));
        }
        match guard.check_output(input, output) {
            Err(error) if args.skip_existing && error.is::<OutputExistsError>() => {
                return Ok(Task::Skip(output.clone()));
            }
            result => result?,
        }
        let container = Container::from_extension(output)
            .with_context(|| format!("--output {} must end in .wav or .flac", output.display()))?;
        Ok(Task::Denoise(output.clone(), container))
    }
}

/// With `--suffix` alone, outputs are written beside their inputs, so a later run finds them as
/// inputs. Removes and returns those.
fn extract_previous_outputs(pairs: &mut Vec<PathPair>, args: &DenoiseArgs) -> Vec<PathPair> {
    if args.suffix.is_none() || args.out_dir.is_some() {
        return Vec::new();
    }
    let outputs: HashSet<_> = pairs
        .iter()
        .map(|pair| make_path_key(&pair.output))
        .collect();
    pairs
        .extract_if(.., |pair| outputs.contains(&make_path_key(&pair.input)))
        .collect()
}

/// The last component of a path, resolving one such as `.` that does not end in a name.
fn get_last_component(path: &Path) -> PathBuf {
    let resolved = resolve_path(path);
    path.file_name()
        .or(resolved.file_name())
        .unwrap_or_default()
        .into()
}

/// A key that is equal for two paths that name the same directory entry.
fn make_path_key(path: &Path) -> OsString {
    let path =
        resolve_path(path.parent().unwrap_or(path)).join(path.file_name().unwrap_or_default());
    match cfg!(any(windows, target_os = "macos")) {
        true => path.to_string_lossy().to_lowercase().into(),
        false => path.into(),
    }
}
