//! The engine with its sidechain.

use anyhow::Result;
use quell_cli::audio::{Block, Diagnostics, Reader, count_frames};
use quell_dsp::{Engine, FrameStats};

use crate::reference::Reference;

pub struct Processor {
    pub engine: Engine,
    pub reference: Option<Reference>,
}

impl Processor {
    /// Processes the next block in place, and calls `observer` for each STFT frame.
    pub fn process_block(
        &mut self,
        block: &mut Block,
        observer: &mut dyn FnMut(&FrameStats),
    ) -> Result<()> {
        let reference: &[Vec<f32>] = match &mut self.reference {
            Some(reference) => reference.read_frames(count_frames(block))?,
            None => &[],
        };
        Ok(self
            .engine
            .process_with_reference(block, reference, observer)?)
    }

    /// The input's diagnostics, with the reference's warnings.
    pub fn collect_diagnostics(&mut self, input: &mut Reader) -> Diagnostics {
        let mut diagnostics = input.take_diagnostics();
        let warnings = self.reference.iter_mut().flat_map(Reference::take_warnings);
        diagnostics.warnings.extend(warnings);
        diagnostics
    }
}
