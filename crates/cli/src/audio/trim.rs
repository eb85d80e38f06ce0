//! The range of decoded frames that is output. The others are encoder delay or padding, or are
//! removed by an edit list.

use std::num::NonZeroU32;
use std::ops::Range;

/// Converts a container's ticks to frames.
#[derive(Clone, Copy, Debug)]
pub struct TimeBase {
    /// The ratio `frame_count / tick_count` is the number of frames per tick.
    frame_count: u64,
    tick_count: NonZeroU32,
}

impl TimeBase {
    /// One tick is `seconds / tick_count` seconds.
    pub fn new(sample_rate: u32, seconds: u32, tick_count: NonZeroU32) -> Self {
        let frame_count = u64::from(sample_rate) * u64::from(seconds);
        Self {
            frame_count,
            tick_count,
        }
    }

    pub fn ticks_to_frames(&self, ticks: i64) -> i64 {
        (ticks as f64 * self.frame_count as f64 / f64::from(self.tick_count.get())).round() as i64
    }

    /// The maximum error, in frames, of a time that is rounded to whole ticks.
    pub fn max_rounding_error(&self) -> i64 {
        (self.frame_count.saturating_sub(1) / u64::from(self.tick_count.get())) as i64
    }
}

/// A range of the track's media timeline, in frames.
#[derive(Clone, Copy, Debug)]
pub struct TrimRange {
    pub time_base: TimeBase,
    pub start: i64,
    pub end: Option<i64>,
}

impl TrimRange {
    /// The frames to keep of a packet that starts at `timestamp`. Only the bounds of the range
    /// trim; overlaps between packets are kept.
    pub fn keep(&self, timestamp: i64, frame_count: usize) -> Range<usize> {
        let (first_frame, tolerance) = (
            self.time_base.ticks_to_frames(timestamp),
            self.time_base.max_rounding_error(),
        );
        let to_index = |bound: i64| match bound.saturating_sub(first_frame) {
            offset if offset <= tolerance => 0,
            offset if offset.saturating_add(tolerance) >= frame_count as i64 => frame_count,
            offset => offset as usize,
        };
        let start = to_index(self.start);
        start..self.end.map_or(frame_count, to_index).max(start)
    }

    pub fn is_over_at(&self, timestamp: i64) -> bool {
        self.end
            .is_some_and(|end| self.time_base.ticks_to_frames(timestamp) >= end)
    }

    pub fn frame_count(&self) -> Option<u64> {
        self.end?.checked_sub(self.start)?.try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_packet_delay_rounded_to_milliseconds_is_trimmed_exactly() {
        let trim_range = TrimRange {
            time_base: TimeBase::new(48_000, 1, NonZeroU32::new(1_000).unwrap()),
            start: 0,
            end: None,
        };
        assert!(trim_range.keep(-21, 1_024).is_empty());
        assert_eq!(trim_range.keep(0, 1_024), 0..1_024);
        assert_eq!(trim_range.keep(-10, 1_024), 480..1_024);
    }
}
