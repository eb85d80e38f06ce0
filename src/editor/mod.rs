//! The editor. [`Panel`] is the whole UI in plain egui, and [`QuellEditor`] embeds it in a host
//! window.

mod banner;
mod cards;
mod compare;
mod control_status;
mod controls;
mod gain_curve;
mod handle;
mod header;
mod history;
mod keys;
mod knob;
mod layout;
mod meters;
mod noise_card;
mod numeric_input;
mod panel;
mod plot;
mod preset_state;
mod presets;
mod resizer;
mod save_dialog;
mod spectrogram;
mod spectrum;
mod theme;
mod timeline;
mod undo;
mod widgets;
mod window;
mod window_sizer;
mod window_thread;

pub use keys::get_key_capture;
pub use panel::{EditorSession, Panel};
pub use theme::install as install_theme;
pub use window::QuellEditor;
