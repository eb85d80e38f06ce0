/// Warnings about a file that was processed.
#[derive(Default)]
pub struct Diagnostics {
    /// The file ends before its declared length.
    pub is_truncated: bool,
    /// Packets that could not be decoded were replaced with silence.
    pub is_damaged: bool,
    pub warnings: Vec<String>,
}

impl Diagnostics {
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }
}
