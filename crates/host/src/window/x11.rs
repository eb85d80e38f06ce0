//! An X11 parent window on `$DISPLAY`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clack_extensions::gui::{GuiSize, Window};
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    ConfigureWindowAux, ConnectionExt, CreateWindowAux, ImageFormat, WindowClass,
};
use x11rb::rust_connection::RustConnection;

use super::input::InputEvent;

pub struct NativeWindow {
    connection: RustConnection,
    pub id: u32,
}

impl NativeWindow {
    pub fn open() -> Result<Self> {
        let (connection, screen) = x11rb::connect(None).context("cannot open the X11 display")?;
        let root = connection.setup().roots[screen].root;
        let id = connection.generate_id()?;
        let (class, values) = (WindowClass::INPUT_OUTPUT, CreateWindowAux::new());
        connection
            .create_window(0, id, root, 0, 0, 1, 1, 0, class, 0, &values)?
            .check()?;
        connection.map_window(id)?.check()?;
        Ok(Self { connection, id })
    }

    pub fn handle(&self) -> Window<'static, 'static> {
        Window::from_x11_handle(self.id.into())
    }

    pub fn resize(&self, size: GuiSize) -> Result<()> {
        let size = ConfigureWindowAux::new()
            .width(size.width)
            .height(size.height);
        Ok(self.connection.configure_window(self.id, &size)?.check()?)
    }

    pub fn send_input(&self, input: InputEvent) -> Result<()> {
        let arguments = match input {
            InputEvent::MoveTo(x, y) => format!("mousemove --window {} {x} {y}", self.id),
            InputEvent::Press => "mousedown 1".to_owned(),
            InputEvent::Release => "mouseup 1".to_owned(),
            InputEvent::Key('\r') => "key Return".to_owned(),
            InputEvent::Key(digit) => format!("key {digit}"),
        };
        let status = Command::new("xdotool")
            .args(arguments.split(' '))
            .status()?;
        ensure!(status.success(), "xdotool {arguments} failed: {status}");
        Ok(())
    }

    pub fn read_pixel(&self, x: u16, y: u16) -> Result<u32> {
        let (format, x, y) = (ImageFormat::Z_PIXMAP, x.try_into()?, y.try_into()?);
        let image = self
            .connection
            .get_image(format, self.id, x, y, 1, 1, 0xFF_FFFF)?;
        Ok(u32::from_le_bytes(image.reply()?.data[..].try_into()?))
    }

    /// Does nothing: the editor has its own X11 connection and event thread.
    pub fn dispatch_events(&self) {}
}
