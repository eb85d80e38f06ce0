//! The scrolling spectrogram. Its texture is a ring buffer, so each frame uploads one column.

use std::sync::LazyLock;

use egui::{
    Align2, Color32, ColorImage, Rect, TextureHandle, TextureOptions, Ui, pos2, remap_clamp, vec2,
};
use quell_dsp::{FrameReport, REPORT_BAND_COUNT};

use super::layout::{take_left, take_right};
use super::plot::{Plot, Y_AXIS_WIDTH, format_frequency, get_log_frequency_range};
use super::theme;
use super::widgets::{draw_caption, draw_card, show_segments};
use crate::monitor::HISTORY_FRAMES;

/// Labelled differently from Listen's options, because these do not change the audio.
const VIEW_LABELS: [&str; 3] = ["Before", "After", "Difference"];
const MIN_LEVEL_DB: f32 = -100.0;
const MAX_LEVEL_DB: f32 = -15.0;
/// Lower limit of the frequency axis. The STFT has too few bins below it to justify the height.
const MIN_FREQUENCY_HZ: f32 = 50.0;
const TEXTURE_OPTIONS: TextureOptions = TextureOptions::LINEAR_REPEAT;

/// Increases monotonically in lightness, so that it is readable without colour vision.
static PALETTE: LazyLock<[Color32; 256]> = LazyLock::new(|| {
    let stops = [
        theme::PLOT_BACKGROUND,
        Color32::from_rgb(24, 32, 72),
        Color32::from_rgb(30, 88, 136),
        Color32::from_rgb(42, 176, 176),
        Color32::from_rgb(180, 232, 150),
        Color32::from_rgb(255, 252, 224),
    ];
    std::array::from_fn(|index| {
        let position = index as f32 / 256.0 * (stops.len() - 1) as f32;
        stops[position as usize].lerp_to_gamma(stops[position as usize + 1], position.fract())
    })
});

/// One frame's palette indices, for each view.
type Column = [[u8; REPORT_BAND_COUNT]; VIEW_LABELS.len()];

pub struct Spectrogram {
    columns: Vec<Column>,
    /// Index of the oldest column, which the next frame overwrites.
    write_index: usize,
    /// Number of newest columns not yet uploaded to the texture.
    dirty_column_count: usize,
    view: usize,
    texture: Option<TextureHandle>,
}

impl Default for Spectrogram {
    fn default() -> Self {
        let columns = vec![[[0; REPORT_BAND_COUNT]; VIEW_LABELS.len()]; HISTORY_FRAMES];
        Self {
            columns,
            write_index: 0,
            dirty_column_count: 0,
            view: 1,
            texture: None,
        }
    }
}

impl Spectrogram {
    pub fn push(&mut self, report: &FrameReport) {
        let to_palette_index = |db| remap_clamp(db, MIN_LEVEL_DB..=MAX_LEVEL_DB, 0.0..=255.0) as u8;
        self.columns[self.write_index] = [&report.input_db, &report.output_db, &report.removed_db]
            .map(|bands| bands.map(to_palette_index));
        self.write_index = (self.write_index + 1) % HISTORY_FRAMES;
        self.dirty_column_count = HISTORY_FRAMES.min(self.dirty_column_count + 1);
    }

    fn create_image(&self, columns: &[Column]) -> ColorImage {
        let (view, palette) = (self.view, &*PALETTE);
        let get_pixel_row = |band: usize| {
            columns
                .iter()
                .map(move |column| palette[usize::from(column[view][band])])
        };
        ColorImage::new(
            [columns.len(), REPORT_BAND_COUNT],
            (0..REPORT_BAND_COUNT)
                .rev()
                .flat_map(get_pixel_row)
                .collect(),
        )
    }

    fn upload_texture(&mut self, ui: &Ui) -> egui::TextureId {
        let dirty_column_count = std::mem::take(&mut self.dirty_column_count);
        let mut texture = self.texture.take().unwrap_or_else(|| {
            ui.ctx().load_texture(
                "spectrogram",
                self.create_image(&self.columns),
                TEXTURE_OPTIONS,
            )
        });
        let wrapped_count = dirty_column_count.saturating_sub(self.write_index);
        for range in [
            self.write_index + wrapped_count - dirty_column_count..self.write_index,
            HISTORY_FRAMES - wrapped_count..HISTORY_FRAMES,
        ] {
            if !range.is_empty() {
                texture.set_partial(
                    [range.start, 0],
                    self.create_image(&self.columns[range]),
                    TEXTURE_OPTIONS,
                );
            }
        }
        self.texture.insert(texture).id()
    }

    pub fn show(&mut self, ui: &Ui, rect: Rect) {
        let (mut title_row, mut body) = draw_card(ui, rect, "Spectrogram");
        let selector_rect = take_right(&mut title_row, 216.0).shrink2(vec2(0.0, 3.0));
        draw_caption(
            ui.painter(),
            title_row.right_center() - vec2(6.0, 0.0),
            Align2::RIGHT_CENTER,
            "Show",
        );
        let responses = show_segments(
            ui,
            selector_rect,
            "Show",
            &VIEW_LABELS.map(String::from),
            self.view,
        );
        let is_clicked =
            |view: egui::Response| view.on_hover_text("Changes only this picture").clicked();
        if let Some(view) = responses.into_iter().position(is_clicked) {
            self.view = view;
            self.dirty_column_count = HISTORY_FRAMES;
        }

        take_left(&mut body, Y_AXIS_WIDTH);
        let plot = Plot::new(
            ui,
            body,
            0.0..=1.0,
            MIN_FREQUENCY_HZ.ln()..=get_log_frequency_range().max,
        );
        for hz in [100.0_f32, 1e3, 1e4] {
            plot.draw_y_tick(hz.ln(), &format_frequency(hz));
        }
        let visible_fraction = (get_log_frequency_range().max - MIN_FREQUENCY_HZ.ln())
            / get_log_frequency_range().span();
        // Inset by half a texel, because linear filtering would blend in the opposite edge.
        let size = vec2(HISTORY_FRAMES as f32, REPORT_BAND_COUNT as f32);
        let uv_origin = pos2(self.write_index as f32 / size.x, 0.0);
        let uv = Rect::from_min_size(uv_origin, vec2(1.0, visible_fraction))
            .shrink2(vec2(0.5, 0.5) / size);
        plot.painter
            .image(self.upload_texture(ui), body, uv, Color32::WHITE);
    }
}
