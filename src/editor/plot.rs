//! Plot primitives shared by the displays: background, axes and filled traces.

use egui::{
    Align2, Color32, Mesh, Painter, Pos2, Rangef, Rect, Stroke, Ui, pos2, remap, remap_clamp,
};
use quell_dsp::{REPORT_BAND_COUNT, compute_band_centre_hz};

use super::theme;
use super::widgets::draw_caption;

/// Space for the axis labels to the left of a plot and below it, in points.
pub const Y_AXIS_WIDTH: f32 = 28.0;
pub const X_AXIS_HEIGHT: f32 = 14.0;

pub struct Plot {
    pub rect: Rect,
    /// Clipped to the plot.
    pub painter: Painter,
    unclipped_painter: Painter,
    x_range: Rangef,
    y_range: Rangef,
}

impl Plot {
    /// `x_range` runs from left to right and `y_range` from bottom to top.
    pub fn new(
        ui: &Ui,
        rect: Rect,
        x_range: impl Into<Rangef>,
        y_range: impl Into<Rangef>,
    ) -> Self {
        let unclipped_painter = ui.painter().clone();
        unclipped_painter.rect_filled(rect, 3.0, theme::PLOT_BACKGROUND);
        Self {
            rect,
            painter: unclipped_painter.with_clip_rect(rect),
            unclipped_painter,
            x_range: x_range.into(),
            y_range: y_range.into(),
        }
    }

    pub fn map_x(&self, value: f32) -> f32 {
        remap(value, self.x_range, self.rect.x_range())
    }

    /// Maps `value` to a screen coordinate, clamped to 2 points outside the plot.
    pub fn map_y(&self, value: f32) -> f32 {
        let y = remap(value, self.y_range, self.rect.bottom()..=self.rect.top());
        self.rect.y_range().expand(2.0).clamp(y)
    }

    pub fn map_point(&self, x: f32, y: f32) -> Pos2 {
        pos2(self.map_x(x), self.map_y(y))
    }

    /// Draws a vertical grid line at `value`, with `label` below it.
    pub fn draw_x_tick(&self, value: f32, label: &str) {
        let x = self.map_x(value);
        self.painter
            .vline(x, self.rect.y_range(), Stroke::new(1.0, theme::GRID));
        let anchor = match x {
            x if x < self.rect.left() + 8.0 => Align2::LEFT_TOP,
            x if x > self.rect.right() - 8.0 => Align2::RIGHT_TOP,
            _ => Align2::CENTER_TOP,
        };
        draw_caption(
            &self.unclipped_painter,
            pos2(x, self.rect.bottom() + 3.0),
            anchor,
            label,
        );
    }

    /// Draws a horizontal grid line at `value`, with `label` to its left.
    pub fn draw_y_tick(&self, value: f32, label: &str) {
        self.painter.hline(
            self.rect.x_range(),
            self.map_y(value),
            Stroke::new(1.0, theme::GRID),
        );
        let y = self.rect.y_range().shrink(5.0).clamp(self.map_y(value));
        draw_caption(
            &self.unclipped_painter,
            pos2(self.rect.left() - 5.0, y),
            Align2::RIGHT_CENTER,
            label,
        );
    }

    /// Fills between `trace` and the y coordinate that `lower` returns for each point index.
    pub fn fill_between(
        &self,
        trace: &[Pos2],
        lower: impl Fn(usize) -> f32,
        colour: impl Fn(f32) -> Color32,
    ) {
        let mut mesh = Mesh::default();
        for (index, &upper) in trace.iter().enumerate() {
            let lower = lower(index).max(upper.y);
            mesh.colored_vertex(upper, colour(upper.y));
            mesh.colored_vertex(pos2(upper.x, lower), colour(lower));
            if let Some(first) = (2 * index as u32).checked_sub(2) {
                mesh.add_triangle(first, first + 1, first + 2);
                mesh.add_triangle(first + 1, first + 2, first + 3);
            }
        }
        self.painter.add(mesh);
    }

    /// Draws `trace` over a gradient fill of its colour that fades toward the bottom.
    pub fn draw_area(&self, trace: Vec<Pos2>, stroke: Stroke) {
        let compute_opacity = |y| remap_clamp(y, self.rect.y_range(), 0.4..=0.04);
        self.fill_between(
            &trace,
            |_| self.rect.bottom(),
            |y| stroke.color.gamma_multiply(compute_opacity(y)),
        );
        self.painter.line(trace, stroke);
    }
}

/// The logarithmic frequency axis of the frame reports, for use with `hz.ln()`.
pub fn get_log_frequency_range() -> Rangef {
    Rangef::new(
        compute_band_centre_hz(0).ln(),
        compute_band_centre_hz(REPORT_BAND_COUNT - 1).ln(),
    )
}

/// Formats `hz` as an axis label, such as "500" or "2k".
pub fn format_frequency(hz: f32) -> String {
    if hz < 1000.0 {
        format!("{hz}")
    } else {
        format!("{}k", hz / 1000.0)
    }
}

/// Formats `value` with the Unicode minus sign.
pub fn format_signed(value: i32) -> String {
    value.to_string().replace('-', "−")
}
