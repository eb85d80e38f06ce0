//! Collects the points of a SEEKTABLE block in bounded memory.

use flac_codec::metadata::SeekPoint;

use super::frame_codec::BLOCK_SIZE;

/// At the initial interval this covers 21 minutes. More points take more space in every file.
pub const MAX_POINT_COUNT: usize = 128;
/// The default of the reference encoder.
const INITIAL_INTERVAL_SECONDS: u64 = 10;

/// Evenly spaced seek points. The interval doubles whenever there are too many.
pub struct SeekIndex {
    points: Vec<SeekPoint>,
    /// In FLAC frames.
    interval: u64,
}

impl SeekIndex {
    pub fn new(sample_rate: u32) -> Self {
        Self {
            points: Vec::new(),
            interval: (INITIAL_INTERVAL_SECONDS * u64::from(sample_rate))
                .div_ceil(BLOCK_SIZE.into()),
        }
    }

    pub fn points(&self) -> &[SeekPoint] {
        &self.points
    }

    /// `byte_offset` counts from the first frame.
    pub fn add_frame(&mut self, frame_index: u64, byte_offset: u64, block_size: u16) {
        if frame_index.is_multiple_of(self.interval) {
            self.points.push(SeekPoint::Defined {
                sample_offset: frame_index * u64::from(BLOCK_SIZE),
                byte_offset,
                frame_samples: block_size,
            });
        }
        if self.points.len() > MAX_POINT_COUNT {
            self.points = self.points.drain(..).step_by(2).collect();
            self.interval *= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_are_bounded_and_evenly_cover_a_ten_hour_stream() {
        let sample_count = 10 * 3_600 * 48_000;
        let mut index = SeekIndex::new(48_000);
        for frame_index in 0..sample_count / u64::from(BLOCK_SIZE) {
            index.add_frame(frame_index, 0, BLOCK_SIZE);
            assert!(index.points().len() <= MAX_POINT_COUNT);
        }
        let offsets: Vec<_> = index
            .points()
            .iter()
            .flat_map(SeekPoint::sample_offset)
            .collect();
        assert!(offsets.len() > MAX_POINT_COUNT / 2);
        let expected: Vec<_> = (0..sample_count).step_by(offsets[1] as usize).collect();
        assert_eq!(offsets, expected);
    }
}
