//! Synthetic pointer and keyboard events.

#[derive(Clone, Copy, Debug)]
pub enum InputEvent {
    /// In pixels from the window's top left corner.
    MoveTo(u32, u32),
    Press,
    Release,
    /// A digit, or `'\r'` for Enter.
    Key(char),
}
