//! Keeps decoded audio at the timestamps, by inserting silence for a late start and for gaps.
//!
//! A packet's *offset* is its timestamp minus the number of frames decoded before it. It is
//! constant in a continuous stream, and steps up at a gap. Phones and browsers stamp packets by the
//! wall clock, so a step counts only if it persists: silence inserted for jitter would be a dropout.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::{Result, ensure};

use crate::audio::diagnostics::Diagnostics;
use crate::audio::spec::{Block, Spec, count_frames};

/// Smaller steps are caused by rounding or jitter. One lost AAC or Opus packet is about twice this.
const MIN_GAP_SECONDS: f64 = 0.01;
/// How long a step must persist, in seconds. A longer time rejects more jitter, and buffers more
/// audio.
const LOOKAHEAD_SECONDS: f64 = 0.5;
/// A longer gap is a corrupt timestamp, and its silence could fill the disk.
const MAX_GAP_SECONDS: f64 = 3_600.0;
/// About the smallest lip-sync error that viewers notice.
const MAX_DRIFT_SECONDS: f64 = 0.045;

/// Continuous audio, and the silence that precedes it.
struct Segment {
    silent_frame_count: i64,
    /// The step that starts this segment, until it is confirmed or dismissed.
    step: Option<OffsetStep>,
    audio: Block,
}

struct OffsetStep {
    /// Index of the first decoded frame after the step.
    frame_index: i64,
    offset: i64,
    /// The minimum offset since the step.
    min_offset: i64,
}

/// A queue of decoded audio. Timestamps and offsets are in frames.
pub struct Timeline {
    spec: Spec,
    segments: VecDeque<Segment>,
    decoded_frame_count: i64,
    start_delay: i64,
    first_timestamp: Option<i64>,
    last_timestamp: Option<i64>,
    last_offset: i64,
    /// The offset that the output has, after all silence inserted so far.
    applied_offset: i64,
    /// The output frame index of the first gap that was filled.
    first_gap_index: Option<i64>,
    gap_frame_count: i64,
}

impl Timeline {
    pub fn new(spec: Spec) -> Self {
        let mut timeline = Self {
            spec,
            segments: VecDeque::new(),
            decoded_frame_count: 0,
            start_delay: 0,
            first_timestamp: None,
            last_timestamp: None,
            last_offset: 0,
            applied_offset: 0,
            first_gap_index: None,
            gap_frame_count: 0,
        };
        timeline.start_segment(None);
        timeline
    }

    /// Delays the whole track. Call it before the first [`Self::pop_into`].
    pub fn set_start_delay(&mut self, frame_count: i64) -> Result<()> {
        self.check_gap_length(frame_count)?;
        self.segments[0].silent_frame_count = frame_count;
        self.start_delay = frame_count;
        Ok(())
    }

    pub fn first_timestamp(&self) -> Option<i64> {
        self.first_timestamp
    }

    /// The frame index in the output, by the timestamps, of the next frame that is pushed.
    pub fn position(&self) -> u64 {
        let gap_frame_count = self
            .last_offset
            .saturating_sub(self.first_timestamp.unwrap_or(0));
        gap_frame_count
            .saturating_add(self.start_delay + self.decoded_frame_count)
            .max(0) as u64
    }

    /// Sets the timestamp of the next frame that is pushed.
    pub fn set_timestamp(&mut self, timestamp: i64) {
        let offset = timestamp.saturating_sub(self.decoded_frame_count);
        match self.last_timestamp.replace(timestamp) {
            None => (self.first_timestamp, self.applied_offset) = (Some(timestamp), offset),
            // Laced Matroska frames without a duration repeat the timestamp of their block.
            Some(last) if last == timestamp => return,
            Some(_)
                if offset.saturating_sub(self.last_offset)
                    > self.seconds_to_frames(MIN_GAP_SECONDS) =>
            {
                self.start_segment(Some(OffsetStep {
                    frame_index: self.decoded_frame_count,
                    offset,
                    min_offset: offset,
                }));
            }
            Some(_) => {}
        }
        self.last_offset = offset;
        for step in self
            .segments
            .iter_mut()
            .filter_map(|segment| segment.step.as_mut())
        {
            step.min_offset = step.min_offset.min(offset);
        }
    }

    pub fn push(&mut self, block: &Block, range: Range<usize>) {
        self.decoded_frame_count += range.len() as i64;
        let segment = self
            .segments
            .back_mut()
            .expect("the last segment is never removed");
        for (queued, plane) in segment.audio.iter_mut().zip(block) {
            queued.extend_from_slice(&plane[range.clone()]);
        }
    }

    /// Whether [`Self::pop_into`] needs more audio to return a block or to confirm a gap.
    pub fn needs_input(&self) -> bool {
        let front = &self.segments[0];
        match &front.step {
            Some(step) => {
                self.decoded_frame_count - step.frame_index
                    < self.seconds_to_frames(LOOKAHEAD_SECONDS)
            }
            None => {
                self.segments.len() == 1
                    && count_frames(&front.audio) < self.spec.block_frame_count()
            }
        }
    }

    /// Replaces `block` with the next silence or audio. Returns false if the queue is empty.
    pub fn pop_into(&mut self, block: &mut Block) -> Result<bool> {
        if let Some(step) = self.segments[0].step.take()
            && step.min_offset.saturating_sub(self.applied_offset)
                > self.seconds_to_frames(MIN_GAP_SECONDS)
        {
            let gap = step.offset.saturating_sub(self.applied_offset);
            self.check_gap_length(gap)?;
            self.segments[0].silent_frame_count = gap;
            self.applied_offset = step.offset;
            self.first_gap_index
                .get_or_insert(self.start_delay + step.frame_index);
            self.gap_frame_count += gap;
        }
        block.iter_mut().for_each(Vec::clear);
        let front = &mut self.segments[0];
        if front.silent_frame_count > 0 {
            let frame_count = front
                .silent_frame_count
                .min(self.spec.block_frame_count() as i64);
            front.silent_frame_count -= frame_count;
            block
                .iter_mut()
                .for_each(|plane| plane.resize(frame_count as usize, 0.0));
        } else {
            std::mem::swap(block, &mut front.audio);
            if self.segments.len() > 1 {
                self.segments.pop_front();
            }
        }
        Ok(count_frames(block) > 0)
    }

    /// Reports the gaps, which may be lost audio, and any drift. Gradual drift and overlaps are not
    /// corrected, because that takes resampling or discarding audio.
    pub fn report_timing(&self, diagnostics: &mut Diagnostics) {
        if let Some(index) = self.first_gap_index {
            diagnostics.warn(format!(
                "gaps in the timestamps are filled with {:.3} s of silence; the first is at {:.3} s",
                self.spec.frames_to_seconds(self.gap_frame_count as u64),
                self.spec.frames_to_seconds(index as u64),
            ));
        }
        let drift = self.last_offset.saturating_sub(self.applied_offset);
        if drift.saturating_abs() > self.seconds_to_frames(MAX_DRIFT_SECONDS) {
            diagnostics.warn(format!(
                "the timestamps drift from the sample rate, so the output ends {:.3} s {}; \
                 to resample it, pipe it from FFmpeg with -af aresample=async=2000",
                self.spec.frames_to_seconds(drift.unsigned_abs()),
                if drift > 0 { "early" } else { "late" },
            ));
        }
    }

    fn start_segment(&mut self, step: Option<OffsetStep>) {
        self.segments
            .pop_back_if(|last| count_frames(&last.audio) == 0);
        self.segments.push_back(Segment {
            silent_frame_count: 0,
            step,
            audio: vec![Vec::new(); self.spec.channels],
        });
    }

    fn check_gap_length(&self, frame_count: i64) -> Result<()> {
        ensure!(
            frame_count <= self.seconds_to_frames(MAX_GAP_SECONDS),
            "the timestamps have a gap of {:.0} s, and the limit is {MAX_GAP_SECONDS} s",
            self.spec.frames_to_seconds(frame_count as u64)
        );
        Ok(())
    }

    fn seconds_to_frames(&self, seconds: f64) -> i64 {
        self.spec.seconds_to_frames(seconds) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audio::spec::SampleFormat;

    const PACKET_FRAMES: usize = 960;

    /// Returns the output for 200 packets of ones, each late by `get_offset(packet_index)` frames.
    fn render_timeline(get_offset: impl Fn(usize) -> i64) -> Result<Vec<f32>> {
        let mut timeline = Timeline::new(Spec {
            sample_rate: 48_000,
            channels: 1,
            sample_format: SampleFormat::Float32,
            channel_mask: 0,
        });
        let (mut indices, mut block, mut output) = (0..200, vec![Vec::new()], Vec::new());
        loop {
            while timeline.needs_input()
                && let Some(index) = indices.next()
            {
                timeline.set_timestamp((index * PACKET_FRAMES) as i64 + get_offset(index));
                timeline.push(&vec![vec![1.0; PACKET_FRAMES]], 0..PACKET_FRAMES);
            }
            if !timeline.pop_into(&mut block)? {
                return Ok(output);
            }
            output.extend(&block[0]);
        }
    }

    #[test]
    fn adjacent_gaps_are_filled_at_their_timestamps() {
        let output = render_timeline(|index| match index {
            ..50 => 0,
            50..52 => 960,
            _ => 50_000,
        });
        let expected = [
            (1.0, 50 * 960),
            (0.0, 960),
            (1.0, 2 * 960),
            (0.0, 49_040),
            (1.0, 148 * 960),
        ];
        assert!(output.unwrap() == expected.map(|(value, count)| vec![value; count]).concat());
    }

    #[test]
    fn timestamp_jitter_inserts_no_silence() {
        let output = render_timeline(|index| [0, 0, 1_500, 900, 100][index % 5]);
        assert!(output.unwrap() == vec![1.0; 200 * PACKET_FRAMES]);
    }

    #[test]
    fn gap_over_one_hour_is_rejected() {
        let error =
            render_timeline(|index| if index < 50 { 0 } else { 48_000 * 3_601 }).unwrap_err();
        assert!(error.to_string().contains("3601 s"), "{error}");
    }
}
