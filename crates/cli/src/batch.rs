//! Denoises files in parallel, with one progress bar for the batch.

use std::sync::Mutex;
use std::thread;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use quell_cli::audio::{ReadError, RecoveryHint};

use crate::args::DenoiseArgs;
use crate::denoise;
use crate::ffmpeg_hint::FfmpegHint;
use crate::guard::{OutputExistsError, OverwriteGuard};
use crate::outcome::{self, Status};
use crate::paths::is_standard_stream;
use crate::plan::{Job, Plan, Task};
use crate::setup::Setup;
use crate::summary::{self, FileOutcome, FileRecord};

struct Batch<'a> {
    args: &'a DenoiseArgs,
    setup: Setup,
    guard: OverwriteGuard,
    progress_bar: ProgressBar,
    /// True if standard output carries neither audio nor JSON.
    prints_summary_lines: bool,
}

pub fn run_batch(args: &DenoiseArgs) -> Result<Status> {
    let Plan {
        jobs,
        ignored_count,
        guard,
    } = Plan::new(args)?;
    // The bar draws only when standard error is a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left")?;
    let batch = Batch {
        args,
        setup: Setup::new(&args.processing)?,
        guard,
        progress_bar: ProgressBar::new(jobs.iter().map(get_progress_weight).sum())
            .with_style(style),
        prints_summary_lines: !args.json && !args.output.as_deref().is_some_and(is_standard_stream),
    };
    let job_count = jobs.len();
    let (statuses, records): (Vec<_>, Vec<_>) = batch.run_jobs(jobs)?.into_iter().unzip();
    batch.progress_bar.finish_and_clear();

    let (file_count, ignored_count) = (records.len(), ignored_count + job_count - records.len());
    if args.json {
        outcome::print_stdout(&summary::format_json(&records, ignored_count))?;
    } else if file_count + ignored_count > 1 {
        outcome::print_stdout(&summary::format_totals(&records, ignored_count))?;
    }
    let failed_count = statuses
        .iter()
        .filter(|&&status| status == Status::Failed)
        .count();
    if failed_count > 0 && file_count > 1 {
        outcome::print_diagnostic(
            "error",
            &format!("{failed_count} of {file_count} files failed"),
        );
    }
    Ok(statuses.into_iter().max().unwrap_or_default())
}

impl Batch<'_> {
    /// Runs the jobs on worker threads, and returns their results in job order, omitting ignored
    /// files.
    fn run_jobs(&self, jobs: Vec<Job>) -> Result<Vec<(Status, FileRecord)>> {
        let parallelism = self.args.jobs.or(thread::available_parallelism().ok());
        let worker_count = parallelism.map_or(1, usize::from).min(jobs.len());
        let queue = Mutex::new(jobs.into_iter().enumerate());
        let pop_job = || queue.lock().ok()?.next();
        let run_worker = || -> Vec<_> {
            std::iter::from_fn(pop_job)
                .map(|(index, job)| (index, self.run_job(job)))
                .collect()
        };
        let mut results = Vec::new();
        thread::scope(|scope| {
            let workers: Vec<_> = (0..worker_count).map(|_| scope.spawn(run_worker)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map(|batch| results.extend(batch)))
        })
        .map_err(|_| anyhow!("internal error: a worker thread panicked"))?;
        results.sort_by_key(|&(index, _)| index);
        Ok(results
            .into_iter()
            .filter_map(|(_, result)| result)
            .collect())
    }

    /// Runs a job and reports its outcome. Returns `None` for a file without an audio track that
    /// was found in a directory.
    fn run_job(&self, job: Job) -> Option<(Status, FileRecord)> {
        let (weight, mut reported_weight) = (get_progress_weight(&job), 0);
        let mut report_progress = |fraction: f64| {
            let completed_weight = (weight as f64 * fraction) as u64;
            self.progress_bar
                .inc(completed_weight.saturating_sub(reported_weight));
            reported_weight = reported_weight.max(completed_weight);
        };
        let outcome = match job.task {
            Ok(Task::Denoise(output, container)) => {
                let target = (output.as_path(), container);
                // Another run may have written the output since the plan was made.
                let result = self.guard.check_output(&job.input, &output).and_then(|()| {
                    denoise::denoise_file(
                        &job.input,
                        target,
                        &self.setup,
                        &self.guard,
                        &mut report_progress,
                    )
                });
                report_progress(1.0);
                match result {
                    Ok(denoised) => FileOutcome::Denoised(output, denoised),
                    Err(error) if self.args.skip_existing && error.is::<OutputExistsError>() => {
                        FileOutcome::Skipped(output)
                    }
                    Err(error) if job.is_from_directory && has_no_audio(&error) => return None,
                    Err(error) => {
                        let hint = FfmpegHint::new("denoise", &self.args.processing.to_arguments());
                        FileOutcome::Failed(
                            hint.with_output(&output, self.args.force)
                                .append_to_error(&job.input, error),
                        )
                    }
                }
            }
            Ok(Task::Skip(output)) => FileOutcome::Skipped(output),
            Err(error) => FileOutcome::Failed(error),
        };
        let record = FileRecord {
            input: job.input,
            outcome,
        };
        Some((
            self.progress_bar.suspend(|| self.report_record(&record)),
            record,
        ))
    }

    fn report_record(&self, record: &FileRecord) -> Status {
        if let Some(line) = record.format_line().filter(|_| self.prints_summary_lines) {
            // A failure to print the summary must not abort the batch.
            let _ = outcome::print_stdout(&line);
        }
        match &record.outcome {
            FileOutcome::Denoised(_, denoised) => {
                outcome::report_result(&record.input, Ok(&denoised.diagnostics))
            }
            FileOutcome::Skipped(_) => Status::Success,
            FileOutcome::Failed(error) => outcome::report_result(&record.input, Err(error)),
        }
    }
}

/// A job's weight in the progress bar: the size of its input in bytes.
fn get_progress_weight(job: &Job) -> u64 {
    match job.task {
        Ok(Task::Denoise(..)) => job.input.metadata().map_or(1, |metadata| metadata.len()),
        _ => 0,
    }
}

fn has_no_audio(error: &anyhow::Error) -> bool {
    error
        .downcast_ref()
        .is_some_and(|error: &ReadError| error.hint == RecoveryHint::NoAudio)
}
