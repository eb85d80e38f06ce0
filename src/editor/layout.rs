//! Layout by splitting rectangles.

use egui::Rect;

/// Spacing between cards, in points.
pub const GAP: f32 = 6.0;
/// A card's inner margin, in points.
pub const PADDING: f32 = 10.0;

/// Removes `height` from the top of `rect` and returns that part. The next three functions do the
/// same for the other sides.
pub fn take_top(rect: &mut Rect, height: f32) -> Rect {
    let top;
    (top, *rect) = rect.split_top_bottom_at_y(rect.top() + height);
    top
}

pub fn take_bottom(rect: &mut Rect, height: f32) -> Rect {
    let bottom;
    (*rect, bottom) = rect.split_top_bottom_at_y(rect.bottom() - height);
    bottom
}

pub fn take_left(rect: &mut Rect, width: f32) -> Rect {
    let left;
    (left, *rect) = rect.split_left_right_at_x(rect.left() + width);
    left
}

pub fn take_right(rect: &mut Rect, width: f32) -> Rect {
    let right;
    (*rect, right) = rect.split_left_right_at_x(rect.right() - width);
    right
}

/// Splits `rect` into `count` columns of equal width.
pub fn split_columns(mut rect: Rect, count: usize) -> impl Iterator<Item = Rect> {
    let width = rect.width() / count as f32;
    (0..count).map(move |_| take_left(&mut rect, width))
}

/// Removes `size` (rounded) and a [`GAP`] from `area` with `take_side`, and returns the first part.
pub fn take_with_gap(area: &mut Rect, take_side: fn(&mut Rect, f32) -> Rect, size: f32) -> Rect {
    let rect = take_side(area, size.round());
    take_side(area, GAP);
    rect
}
