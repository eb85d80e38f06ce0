//! Fits the view to the window. The editor requests a size, and the host decides the actual size.
//!
//! Sizes here are in points at a zoom of 1.

use std::time::Duration;

use egui::{Context, Vec2};

use crate::view::View;

/// Lower bound on the zoom, so that a zero-area window cannot set it to 0.
const MIN_ZOOM: f32 = 0.25;
/// Time that an idle editor waits for a requested resize before it fits the view to the window.
const RESIZE_TIMEOUT: Duration = Duration::from_millis(100);

pub struct WindowSizer {
    /// The `compact` and `zoom` that a size was last requested for.
    layout: (bool, f32),
    /// egui's zoom in the previous frame.
    previous_zoom: f32,
    request: Option<Vec2>,
}

impl WindowSizer {
    pub fn new(view: View) -> Self {
        Self {
            layout: (view.compact, view.zoom),
            previous_zoom: view.zoom,
            request: None,
        }
    }

    pub fn request_size(&mut self, size: Vec2) {
        self.request = Some(size);
    }

    pub fn take_request(&mut self) -> Option<Vec2> {
        self.request.take()
    }

    /// Requests a resize when the layout or zoom of `view` changes. If the window is too small,
    /// reduces the zoom until every control is visible.
    pub fn update(&mut self, ctx: &Context, view: View) {
        let layout = (view.compact, view.zoom);
        if std::mem::replace(&mut self.layout, layout) != layout {
            self.request_size(view.size() * view.zoom);
            // A host usually resizes before the next frame, which then needs no zoom reduction.
            ctx.request_repaint_after(RESIZE_TIMEOUT);
            return;
        }
        // In the frame where its zoom changes, egui reports the previous frame's window size.
        if std::mem::replace(&mut self.previous_zoom, ctx.zoom_factor()) != ctx.zoom_factor() {
            ctx.request_repaint();
            return;
        }
        let window_size = ctx.content_rect().size() * ctx.zoom_factor();
        // One point of margin absorbs the rounding to pixels.
        let max_zoom = ((window_size + Vec2::splat(1.0)) / view.min_size()).min_elem();
        let zoom = view.zoom.min((max_zoom * 100.0).floor() / 100.0);
        ctx.set_zoom_factor(zoom.max(MIN_ZOOM));
    }
}
