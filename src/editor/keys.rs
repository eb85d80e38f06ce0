//! Keyboard routing: the keys that the editor captures. All others, notably Space, go to the host.

use egui::{Context, Event, Key};
use nice_plug_egui::KeyCapture;

/// Keys captured while a control has focus, by their names in the W3C UI Events standard.
const CONTROL_KEYS: [&str; 10] = [
    "Tab",
    "Enter",
    "Escape",
    "ArrowUp",
    "ArrowDown",
    "ArrowLeft",
    "ArrowRight",
    "Home",
    "End",
    "Shift",
];

/// Returns the keys to withhold from the host until the next frame.
pub fn get_key_capture(ctx: &Context) -> KeyCapture {
    if ctx.text_edit_focused() {
        KeyCapture::CaptureAll
    } else if ctx.memory(|memory| memory.focused().is_some()) {
        KeyCapture::CaptureKeys(
            CONTROL_KEYS
                .iter()
                .filter_map(|name| name.parse().ok())
                .collect(),
        )
    } else {
        KeyCapture::IgnoreAll
    }
}

/// Drops Space events outside text fields. egui also receives the keys that go to the host, and
/// would activate the focused button.
pub fn ignore_space(ctx: &Context) {
    if !ctx.text_edit_focused() {
        let is_space = |event: &Event| {
            matches!(
                event,
                Event::Key {
                    key: Key::Space,
                    ..
                }
            )
        };
        ctx.input_mut(|input| input.events.retain(|event| !is_space(event)));
    }
}
