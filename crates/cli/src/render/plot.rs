//! Lays out and draws the spectrogram and VAD panels.

use std::ops::Range;

use anyhow::Result;
use quell_dsp::{REPORT_BAND_COUNT, compute_band_centre_hz};

use super::canvas::{CENTRE, Canvas, Colour, LEFT, RIGHT};
use super::spectrogram::{Column, Spectrogram};

const WIDTH: usize = 1400;
const HEIGHT: usize = 900;
/// Pixel ranges: the columns of the time axis and of the colour scale, and the rows of each panel.
const TIME_COLUMNS: Range<usize> = 76..1290;
const SCALE_COLUMNS: Range<usize> = 1310..1326;
const BEFORE_ROWS: Range<usize> = 44..344;
const AFTER_ROWS: Range<usize> = 388..688;
const VAD_ROWS: Range<usize> = 732..852;

const MIN_HZ: f32 = 60.0;
/// Range of the colour scale below the input's peak level, in dB.
const DYNAMIC_RANGE_DB: f32 = 90.0;
const LIKELIHOOD_DB: Range<f32> = -25.0..45.0;
const MAX_TIME_TICKS: f64 = 12.0;

const BACKGROUND_COLOUR: Colour = [20, 22, 27];
const PANEL_COLOUR: Colour = [31, 34, 42];
const FOREGROUND_COLOUR: Colour = [228, 231, 237];
const LABEL_COLOUR: Colour = [160, 167, 180];
const SPEECH_COLOUR: Colour = [28, 84, 124];
const THRESHOLD_COLOUR: Colour = [240, 176, 64];

pub struct Plot {
    pub before: Spectrogram,
    pub after: Spectrogram,
    /// Only its likelihood ratio is drawn.
    pub likelihood: Spectrogram,
    pub speech_segments: Vec<Range<f64>>,
    pub duration_seconds: f64,
    pub nyquist_hz: f32,
    pub threshold_db: f32,
}

impl Plot {
    pub fn encode_png(&self) -> Result<Vec<u8>> {
        let [before, after] =
            [&self.before, &self.after].map(|spectrogram| self.resample_to_pixels(spectrogram));
        let levels = before
            .iter()
            .flat_map(|column| (0..REPORT_BAND_COUNT).map(|band| column.level_db(band)));
        let max_db = (levels.fold(-60.0, f32::max) / 10.0).ceil() * 10.0;

        let canvas = &mut Canvas::new(WIDTH, HEIGHT, BACKGROUND_COLOUR)?;
        for (name, rows) in [
            ("Before", BEFORE_ROWS),
            ("After", AFTER_ROWS),
            ("Voice activity", VAD_ROWS),
        ] {
            canvas.draw_text(
                name,
                (TIME_COLUMNS.start, rows.start - 17),
                LEFT,
                22.0,
                FOREGROUND_COLOUR,
            );
        }
        self.draw_spectrogram(canvas, BEFORE_ROWS, &before, max_db);
        self.draw_spectrogram(canvas, AFTER_ROWS, &after, max_db);
        draw_colour_scale(canvas, max_db);
        self.draw_vad_panel(canvas, &self.resample_to_pixels(&self.likelihood));
        self.draw_time_axis(canvas);
        canvas.encode_png()
    }

    fn resample_to_pixels(&self, spectrogram: &Spectrogram) -> Vec<Column> {
        let pixel_to_seconds =
            |pixel: usize| self.duration_seconds * pixel as f64 / TIME_COLUMNS.len() as f64;
        (0..TIME_COLUMNS.len())
            .map(|pixel| {
                spectrogram.merge_time_range(pixel_to_seconds(pixel), pixel_to_seconds(pixel + 1))
            })
            .collect()
    }

    fn seconds_to_x(&self, seconds: f64) -> usize {
        TIME_COLUMNS.start
            + (seconds / self.duration_seconds * (TIME_COLUMNS.len() - 1) as f64).round() as usize
    }

    fn draw_spectrogram(
        &self,
        canvas: &mut Canvas,
        rows: Range<usize>,
        columns: &[Column],
        max_db: f32,
    ) {
        let hz_to_band = |hz: f32| {
            (hz / compute_band_centre_hz(0))
                .log(compute_band_centre_hz(1) / compute_band_centre_hz(0))
        };
        let max_band = hz_to_band(self.nyquist_hz)
            .floor()
            .min((REPORT_BAND_COUNT - 1) as f32);
        let bands = hz_to_band(MIN_HZ)..max_band;
        for row in rows.clone() {
            let band = row_to_value(row, &rows, &bands).round() as usize;
            for (x, column) in TIME_COLUMNS.zip(columns) {
                canvas.fill_rectangle(
                    x..x + 1,
                    row..row + 1,
                    level_to_colour(column.level_db(band), max_db),
                );
            }
        }
        for hz in [100.0, 200.0, 500.0, 1e3, 2e3, 5e3, 1e4] {
            let text = if hz < 1e3 {
                format!("{hz} Hz")
            } else {
                format!("{} kHz", hz / 1e3)
            };
            if bands.contains(&hz_to_band(hz)) {
                draw_y_tick(canvas, &text, value_to_row(hz_to_band(hz), &bands, &rows));
            }
        }
    }

    fn draw_vad_panel(&self, canvas: &mut Canvas, columns: &[Column]) {
        canvas.fill_rectangle(TIME_COLUMNS, VAD_ROWS, PANEL_COLOUR);
        for segment in &self.speech_segments {
            canvas.fill_rectangle(
                self.seconds_to_x(segment.start)..self.seconds_to_x(segment.end) + 1,
                VAD_ROWS,
                SPEECH_COLOUR,
            );
        }
        let db_to_row = |db: f32| value_to_row(db, &LIKELIHOOD_DB, &VAD_ROWS);
        canvas.fill_rectangle(
            TIME_COLUMNS,
            db_to_row(self.threshold_db)..db_to_row(self.threshold_db) + 1,
            THRESHOLD_COLOUR,
        );
        for (x, pair) in TIME_COLUMNS.zip(columns.windows(2)) {
            let [from, to] = [0, 1].map(|side| db_to_row(pair[side].likelihood_db()));
            canvas.fill_rectangle(x..x + 1, from.min(to)..from.max(to) + 1, FOREGROUND_COLOUR);
        }
        for db in [-20.0, 0.0, 20.0, 40.0] {
            draw_y_tick(canvas, &format!("{db} dB"), db_to_row(db));
        }

        let row = VAD_ROWS.start - 17;
        for (name, x, colour, half_height) in [
            ("speech", 915, SPEECH_COLOUR, 6),
            ("likelihood ratio", 1025, FOREGROUND_COLOUR, 1),
            ("threshold", 1192, THRESHOLD_COLOUR, 1),
        ] {
            canvas.fill_rectangle(x..x + 22, row - half_height..row + half_height, colour);
            draw_label(canvas, name, (x + 30, row), LEFT);
        }
    }

    fn draw_time_axis(&self, canvas: &mut Canvas) {
        let (unit, unit_seconds) = match self.duration_seconds {
            ..0.5 => ("ms", 0.001),
            ..600.0 => ("s", 1.0),
            _ => ("min", 60.0),
        };
        let duration = self.duration_seconds / unit_seconds;
        let min_step = duration / MAX_TIME_TICKS;
        let decade = 10f64.powf(min_step.log10().floor());
        let step = decade
            * [1.0, 2.0, 5.0]
                .into_iter()
                .find(|step| step * decade >= min_step)
                .unwrap_or(10.0);
        for tick in 0..=(duration / step) as u32 {
            let time = f64::from(tick) * step;
            let x = self.seconds_to_x(time * unit_seconds);
            for bottom in [BEFORE_ROWS.end, AFTER_ROWS.end, VAD_ROWS.end] {
                canvas.fill_rectangle(x..x + 1, bottom..bottom + 5, LABEL_COLOUR);
            }
            draw_label(
                canvas,
                &format!("{} {unit}", time as f32),
                (x, VAD_ROWS.end + 20),
                CENTRE,
            );
        }
    }
}

fn draw_colour_scale(canvas: &mut Canvas, max_db: f32) {
    let (rows, levels) = (
        BEFORE_ROWS.start..AFTER_ROWS.end,
        max_db - DYNAMIC_RANGE_DB..max_db,
    );
    for row in rows.clone() {
        canvas.fill_rectangle(
            SCALE_COLUMNS,
            row..row + 1,
            level_to_colour(row_to_value(row, &rows, &levels), max_db),
        );
    }
    draw_label(canvas, "dBFS", (SCALE_COLUMNS.start, rows.start - 20), LEFT);
    for db in (levels.start as i32..=levels.end as i32).step_by(10) {
        let row = value_to_row(db as f32, &levels, &rows);
        draw_label(canvas, &db.to_string(), (SCALE_COLUMNS.end + 8, row), LEFT);
    }
}

fn level_to_colour(level_db: f32, max_db: f32) -> Colour {
    let fraction = 1.0 + (level_db - max_db) / DYNAMIC_RANGE_DB;
    colorous::MAGMA
        .eval_continuous(fraction.into())
        .into_array()
}

/// Maps `value` to a row, with the maximum at the top. It is clamped to `values`.
fn value_to_row(value: f32, values: &Range<f32>, rows: &Range<usize>) -> usize {
    let height = ((value - values.start) / (values.end - values.start)).clamp(0.0, 1.0);
    rows.end - 1 - (height * (rows.len() - 1) as f32).round() as usize
}

fn row_to_value(row: usize, rows: &Range<usize>, values: &Range<f32>) -> f32 {
    let height = (rows.end - 1 - row) as f32 / (rows.len() - 1) as f32;
    values.start + height * (values.end - values.start)
}

fn draw_y_tick(canvas: &mut Canvas, text: &str, row: usize) {
    canvas.fill_rectangle(
        TIME_COLUMNS.start - 5..TIME_COLUMNS.start,
        row..row + 1,
        LABEL_COLOUR,
    );
    draw_label(canvas, text, (TIME_COLUMNS.start - 10, row), RIGHT);
}

fn draw_label(canvas: &mut Canvas, text: &str, position: (usize, usize), anchor: f32) {
    canvas.draw_text(
        &text.replace('-', "−"),
        position,
        anchor,
        17.0,
        LABEL_COLOUR,
    );
}
