//! Live mode: each frame's gains are converted to a causal FIR filter, which adds no latency.

mod convolver;
mod designer;
mod envelope_phase;
mod onset_limiter;
mod wiener_hopf;

use fearless_simd::prelude::*;

use self::convolver::Convolver;
use self::designer::FilterDesigner;
use self::onset_limiter::OnsetBand;
use super::RenderInput;
use crate::spectrum::framing::Framing;
use crate::spectrum::ring::Cursor;

pub struct CausalFilter {
    designer: FilterDesigner,
    convolvers: Box<[Convolver]>,
}

impl CausalFilter {
    pub fn new(framing: &Framing, channel_count: usize) -> Self {
        Self {
            designer: FilterDesigner::new(framing),
            convolvers: (0..channel_count)
                .map(|_| Convolver::new(framing))
                .collect(),
        }
    }

    pub fn reset(&mut self) {
        self.convolvers.iter_mut().for_each(Convolver::reset);
    }

    /// Call between hops, for each channel in ascending order.
    #[inline(always)]
    pub fn update_taps<S: Simd>(
        &mut self,
        simd: S,
        channel: usize,
        cursor: &Cursor,
        input: RenderInput,
    ) {
        let removal = &input.suppression.outputs()[channel].removal;
        if !input
            .suppression
            .has_same_gains_as_previous_channel(channel)
        {
            self.designer
                .design(simd, input.suppression.input_power(channel), removal);
        }
        self.convolvers[channel].set_taps(
            simd,
            self.designer.taps(),
            [&input.frame.power, removal],
            if input.removes_transients {
                OnsetBand::Voiced
            } else {
                OnsetBand::Full
            },
            (input.repaired, cursor),
        );
    }

    /// Writes the signal to remove from `input`, which starts `hop_offset` samples into the hop.
    #[inline(always)]
    pub fn filter_samples<S: Simd>(
        &mut self,
        simd: S,
        channel: usize,
        hop_offset: usize,
        input: &[f32],
        removed: &mut [f32],
    ) {
        self.convolvers[channel].filter_samples(simd, hop_offset, input, removed);
    }
}
