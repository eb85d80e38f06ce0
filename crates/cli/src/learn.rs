//! Analysis passes that estimate the noise before processing: `--learn-from` and `--prime`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use quell_cli::audio::{Block, ChannelSelection, Reader, count_frames};
use quell_dsp::{LearnStatus, MIN_LEARN_SECONDS, Profile, ProfileLearner, Settings, VadState};

use crate::input::Input;
use crate::outcome::{self, Status};
use crate::processor::Processor;
use crate::time_range::TimeRange;

/// Minimum non-silent input for priming, in seconds. A longer pass converges further, but
/// represents the start of the recording less well.
const PRIME_MIN_SECONDS: f64 = 5.0;
/// Priming continues to the next speech pause, up to this many seconds of non-silent input.
const PRIME_MAX_SECONDS: f64 = 60.0;

/// Learns a profile from a whole file. `selection` applies only if the file has those channels,
/// because room tone may have fewer channels than the input.
pub fn learn_file(
    path: &Path,
    selection: Option<&ChannelSelection>,
    settings: &Settings,
) -> Result<Profile> {
    let mut reader = Input::open(path)?.create_reader()?;
    if let Some(selection) = selection
        && selection.check_range(reader.spec.channels).is_ok()
    {
        reader.select_channels(selection)?;
    }
    let profile = learn_time_range(&mut reader, TimeRange::UNBOUNDED, settings)?;
    let status = outcome::report_result(path, Ok(&reader.take_diagnostics()));
    ensure!(
        status == Status::Success,
        "the file is truncated or damaged"
    );
    Ok(profile)
}

pub fn learn_time_range(
    reader: &mut Reader,
    time_range: TimeRange,
    settings: &Settings,
) -> Result<Profile> {
    let mut learner = ProfileLearner::new(reader.spec.sample_rate as f32, reader.spec.channels)?;
    learner.start(settings);

    let [start, end] = [time_range.start_seconds, time_range.end_seconds]
        .map(|seconds| reader.spec.seconds_to_frames(seconds));
    let mut block = Block::new();
    while reader.position() < end && reader.read(&mut block)? {
        let frame_count = count_frames(&block) as u64;
        let block_start = reader.position() - frame_count;
        let [start_offset, end_offset] =
            [start, end].map(|index| index.saturating_sub(block_start).min(frame_count) as usize);
        let selected: Vec<_> = block
            .iter()
            .map(|plane| &plane[start_offset..end_offset])
            .collect();
        learner.push(&selected)?;
    }
    ensure!(
        start < reader.position(),
        "the time range starts at {} s, but the audio ends at {:.2} s",
        time_range.start_seconds,
        reader.position_seconds()
    );

    let mut profile = Profile::default();
    match learner.finish(&mut profile) {
        LearnStatus::Captured => Ok(profile),
        LearnStatus::NotNoise => bail!(
            "nothing was learned, because the input is classified as music or speech; select a time range that contains only noise"
        ),
        LearnStatus::Silent
            if end - start >= reader.spec.seconds_to_frames(MIN_LEARN_SECONDS.into()) =>
        {
            bail!("there is only digital silence to learn from")
        }
        _ => bail!(
            "too little noise to learn from: the minimum is {MIN_LEARN_SECONDS} s without speech"
        ),
    }
}

/// Processes the start of the recording, then resets the engine except for its noise estimate and
/// bleed filters.
pub fn prime_processor(reader: &mut Reader, processor: &mut Processor) -> Result<()> {
    let [min_frame_count, max_frame_count] = [PRIME_MIN_SECONDS, PRIME_MAX_SECONDS]
        .map(|seconds| reader.spec.seconds_to_frames(seconds));
    let (mut block, mut non_silent_frame_count, mut is_in_pause) = (Block::new(), 0, false);
    while non_silent_frame_count
        < if is_in_pause {
            min_frame_count
        } else {
            max_frame_count
        }
        && reader.read(&mut block)?
    {
        if block.iter().flatten().any(|&sample| sample != 0.0) {
            non_silent_frame_count += count_frames(&block) as u64;
        }
        processor.process_block(&mut block, &mut |frame| {
            is_in_pause = frame.vad == VadState::Silence;
        })?;
    }
    processor.engine.reset_keeping_noise_estimate();
    Ok(())
}
