//! Converts per-bin gains to the time-domain signal that the suppressor removes.

mod live;
pub mod mixer;
mod overlap_add;

use fearless_simd::prelude::*;

use self::live::CausalFilter;
use self::overlap_add::OverlapAdd;
use crate::math::fft::{Fft, Spectrum};
use crate::math::vector::AlignedBuffer;
use crate::settings::Mode;
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::Framing;
use crate::spectrum::ring::Cursor;
use crate::suppress::Suppression;

/// The inputs for one channel's frame.
pub struct RenderInput<'a> {
    pub frame: &'a AnalysisFrame,
    /// What the bleed canceller has already subtracted from `frame`.
    pub removed_bleed: Option<&'a Spectrum>,
    /// The ring from which `frame` was analysed.
    pub repaired: &'a [f32],
    pub suppression: &'a Suppression,
    /// Whether the gain estimator treats transients as noise.
    pub removes_transients: bool,
}

enum Renderer {
    /// Studio mode.
    OverlapAdd(OverlapAdd),
    /// Live mode.
    CausalFilter(Box<CausalFilter>),
}

impl Renderer {
    fn mode(&self) -> Mode {
        match self {
            Self::OverlapAdd(_) => Mode::Studio,
            Self::CausalFilter(_) => Mode::Live,
        }
    }
}

pub struct RenderStage {
    active: Renderer,
    /// The other mode's renderer, so that a change of Mode does not allocate.
    standby: Renderer,
    removed_rings: Box<[AlignedBuffer]>,
}

impl RenderStage {
    pub fn new(framing: &Framing, channel_count: usize, cursor: &Cursor) -> Self {
        Self {
            active: Renderer::OverlapAdd(OverlapAdd::new(framing)),
            standby: Renderer::CausalFilter(Box::new(CausalFilter::new(framing, channel_count))),
            removed_rings: (0..channel_count).map(|_| cursor.allocate_ring()).collect(),
        }
    }

    pub fn reset(&mut self) {
        for ring in &mut self.removed_rings {
            ring.fill(0.0);
        }
        if let Renderer::CausalFilter(filter) = &mut self.active {
            filter.reset();
        }
    }

    /// Call between hops.
    pub fn set_mode(&mut self, mode: Mode, cursor: &Cursor) {
        if mode == self.active.mode() {
            return;
        }
        std::mem::swap(&mut self.active, &mut self.standby);
        match &mut self.active {
            Renderer::OverlapAdd(overlap_add) => {
                for ring in &mut self.removed_rings {
                    overlap_add.restore_partial_sums(ring, cursor);
                }
            }
            Renderer::CausalFilter(filter) => filter.reset(),
        }
    }

    /// The ring of the signal to subtract from the repaired input, at the same indices.
    pub fn removed(&self, channel: usize) -> &[f32] {
        &self.removed_rings[channel]
    }

    /// Takes the `repaired` samples at `cursor`, which lie within one hop.
    #[inline(always)]
    pub fn filter_samples<S: Simd>(
        &mut self,
        simd: S,
        channel: usize,
        cursor: &Cursor,
        repaired: &[f32],
    ) {
        if let Renderer::CausalFilter(filter) = &mut self.active {
            let removed = &mut self.removed_rings[channel][cursor.write_range(repaired.len())];
            filter.filter_samples(simd, channel, cursor.hop_offset(), repaired, removed);
        }
    }

    /// Call between hops, for each channel in ascending order.
    #[inline(always)]
    pub fn render_frame<S: Simd>(
        &mut self,
        simd: S,
        fft: &mut Fft,
        channel: usize,
        cursor: &Cursor,
        input: RenderInput,
    ) {
        match &mut self.active {
            Renderer::OverlapAdd(overlap_add) => {
                let removal = &input.suppression.outputs()[channel].removal;
                let ring = (&mut *self.removed_rings[channel], cursor);
                let transform = (removal, input.removed_bleed);
                overlap_add.synthesise(simd, fft, &input.frame.spectrum, transform, ring);
            }
            Renderer::CausalFilter(filter) => {
                filter.update_taps(simd, channel, cursor, input);
            }
        }
    }
}
