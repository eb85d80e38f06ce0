//! The editor's layout (full or compact), size and zoom. Saved with the project.

use std::ops::{Not, RangeInclusive};
use std::sync::{Arc, Mutex};

use egui::{Vec2, vec2};
use quell_adaptor::lock;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Width of the full view, in points. The compact view has a fixed size.
    pub width: f32,
    pub height: f32,
    /// Multiplies the system's scale factor.
    pub zoom: f32,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub compact: bool,
}

impl View {
    pub const DEFAULT: Self = Self {
        width: 1080.0,
        height: 700.0,
        zoom: 1.0,
        compact: false,
    };
    pub const COMPACT_SIZE: Vec2 = vec2(600.0, 380.0);
    pub const ZOOM_RANGE: RangeInclusive<f32> = 0.75..=2.0;
    const FULL_SIZE_RANGE: RangeInclusive<Vec2> = vec2(960.0, 640.0)..=vec2(3840.0, 2160.0);

    /// Returns the valid size nearest to `size`, in points.
    pub fn constrain_size(self, size: Vec2) -> Vec2 {
        if self.compact {
            Self::COMPACT_SIZE
        } else {
            Self::clamp_full_size(size)
        }
    }

    fn clamp_full_size(size: Vec2) -> Vec2 {
        // Unlike `clamp`, `max` and `min` replace NaN with a bound.
        size.max(*Self::FULL_SIZE_RANGE.start())
            .min(*Self::FULL_SIZE_RANGE.end())
    }

    /// The minimum window size, in points.
    pub fn min_size(self) -> Vec2 {
        self.constrain_size(Vec2::ZERO)
    }

    /// The window size, in points.
    pub fn size(self) -> Vec2 {
        self.constrain_size(vec2(self.width, self.height))
    }
}

/// A [`View`] shared by the editor and the host's state calls. Never used on the audio thread.
#[derive(Clone)]
pub struct SharedView(Arc<Mutex<View>>);

impl Default for SharedView {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(View::DEFAULT)))
    }
}

impl SharedView {
    pub fn get(&self) -> View {
        *lock(&self.0)
    }

    pub fn set(&self, view: View) {
        self.update(|saved| *saved = view);
    }

    /// Applies `edit`, then clamps the size and the zoom to their ranges.
    pub fn update(&self, edit: impl FnOnce(&mut View)) {
        let view = &mut *lock(&self.0);
        edit(view);
        (view.width, view.height) = View::clamp_full_size(vec2(view.width, view.height)).into();
        view.zoom = view
            .zoom
            .max(*View::ZOOM_RANGE.start())
            .min(*View::ZOOM_RANGE.end());
    }
}
