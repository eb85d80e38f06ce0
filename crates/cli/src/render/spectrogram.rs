//! A spectrogram of any length in bounded memory: at `MAX_COLUMNS`, adjacent columns are merged in
//! pairs.

use quell_dsp::{FrameStats, REPORT_BAND_COUNT};

/// Over twice the image width, so that each pixel still has at least one column after a merge.
const MAX_COLUMNS: usize = 4096;

/// Sums over consecutive STFT frames.
#[derive(Clone)]
pub struct Column {
    start_seconds: f64,
    frame_count: f32,
    power: [f32; REPORT_BAND_COUNT],
    likelihood_db: f32,
}

impl Column {
    fn merge(&mut self, next: &Self) {
        self.frame_count += next.frame_count;
        self.likelihood_db += next.likelihood_db;
        self.power
            .iter_mut()
            .zip(next.power)
            .for_each(|(sum, power)| *sum += power);
    }

    pub fn level_db(&self, band: usize) -> f32 {
        10.0 * (self.power[band] / self.frame_count).log10()
    }

    pub fn likelihood_db(&self) -> f32 {
        self.likelihood_db / self.frame_count
    }
}

pub struct Spectrogram {
    columns: Vec<Column>,
    frames_per_column: f32,
}

impl Spectrogram {
    pub fn new() -> Self {
        Self {
            columns: Vec::new(),
            frames_per_column: 1.0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn add_frame(&mut self, frame: &FrameStats) {
        let report = frame.to_report();
        self.push_column(Column {
            start_seconds: frame.seconds - f64::from(report.seconds_per_frame) / 2.0,
            frame_count: 1.0,
            power: report.input_db.map(|db| 10f32.powf(db / 10.0)),
            likelihood_db: report.likelihood_db,
        });
    }

    fn push_column(&mut self, column: Column) {
        match self.columns.last_mut() {
            Some(last) if last.frame_count < self.frames_per_column => last.merge(&column),
            _ => self.columns.push(column),
        }
        if self.columns.len() == MAX_COLUMNS {
            self.columns = self.columns.chunks(2).map(merge_columns).collect();
            self.frames_per_column *= 2.0;
        }
    }

    /// Merges the columns that cover a time range. The spectrogram must not be empty.
    pub fn merge_time_range(&self, start_seconds: f64, end_seconds: f64) -> Column {
        let find_column_index = |seconds: f64| {
            self.columns
                .partition_point(|column| column.start_seconds <= seconds)
                .saturating_sub(1)
        };
        let first = find_column_index(start_seconds);
        merge_columns(&self.columns[first..find_column_index(end_seconds).max(first + 1)])
    }
}

fn merge_columns(columns: &[Column]) -> Column {
    let mut sum = columns[0].clone();
    columns[1..].iter().for_each(|column| sum.merge(column));
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_preserves_level_timing_in_bounded_memory() {
        let mut spectrogram = Spectrogram::new();
        for second in 0..50_000 {
            let power = [if second < 20_000 { 1.0 } else { 0.01 }; REPORT_BAND_COUNT];
            spectrogram.push_column(Column {
                start_seconds: second.into(),
                frame_count: 1.0,
                power,
                likelihood_db: 0.0,
            });
            assert!(spectrogram.columns.len() < MAX_COLUMNS);
        }
        assert!(
            spectrogram
                .merge_time_range(19_900.0, 19_950.0)
                .level_db(9)
                .abs()
                < 0.01
        );
        assert!((spectrogram.merge_time_range(20_050.0, 20_100.0).level_db(9) + 20.0).abs() < 0.01);
    }
}
