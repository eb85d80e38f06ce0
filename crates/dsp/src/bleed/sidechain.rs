//! The sidechain input: its samples, their alignment with the track, and their spectra.

use fearless_simd::{f32x8, prelude::*};

use crate::math::vector::AlignedBuffer;
use crate::repair::Declicker;
use crate::settings::Mode;
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::Framing;
use crate::spectrum::ring::{Cursor, sanitise_sample};
use crate::spectrum::stft::Stft;

/// The sidechain is mono or stereo.
pub const MAX_REFERENCE_CHANNELS: usize = 2;

/// A sidechain is a copy of the track if a scalar gain predicts the track to within this relative
/// error power (−50 dB).
const MAX_COPY_ERROR: f32 = 1e-5;
/// The time constant of that error. It exceeds the pauses of a voice, in which noise-free bleed is
/// also a scaled copy.
const COPY_SECONDS: f32 = 2.0;

struct SidechainChannel {
    ring: AlignedBuffer,
    /// The same samples, delayed by the declicker's latency as the track's are.
    aligned_ring: AlignedBuffer,
    frame: AnalysisFrame,
}

/// Detects a host that routes the track to its own sidechain, at any gain.
#[derive(Clone, Copy, Default)]
struct CopyDetector {
    error: f32,
}

impl CopyDetector {
    /// Takes one hop of both signals, and returns whether `reference` is a copy of `track`.
    #[inline(always)]
    fn update<S: Simd>(
        &mut self,
        simd: S,
        track: &[f32],
        reference: &[f32],
        smoothing: f32,
    ) -> bool {
        let [track_energy, reference_energy, product] = compute_moments(simd, track, reference);
        if reference_energy == 0.0 || track_energy == 0.0 {
            return false;
        }
        let error = 1.0 - (product / track_energy) * (product / reference_energy);
        self.error += smoothing * (error.max(MAX_COPY_ERROR / 100.0) - self.error);
        track == reference || self.error.max(error) < MAX_COPY_ERROR
    }
}

/// Returns the energy of `first`, that of `second`, and their dot product. Hops are a multiple of
/// eight samples long.
#[inline(always)]
fn compute_moments<S: Simd>(simd: S, first: &[f32], second: &[f32]) -> [f32; 3] {
    let [mut first_energy, mut second_energy, mut product] = [f32x8::splat(simd, 0.0); 3];
    for (first, second) in first.as_chunks().0.iter().zip(second.as_chunks().0) {
        let (first, second) = (
            f32x8::load_array_ref(simd, first),
            f32x8::load_array_ref(simd, second),
        );
        first_energy += first * first;
        second_energy += second * second;
        product += first * second;
    }
    [
        first_energy.reduce_sum(),
        second_energy.reduce_sum(),
        product.reduce_sum(),
    ]
}

pub struct Sidechain {
    cursor: Cursor,
    channels: [SidechainChannel; MAX_REFERENCE_CHANNELS],
    /// One compares the first channels, and one the sums of all channels.
    copy_detectors: [CopyDetector; 2],
    track_sum: AlignedBuffer,
    reference_sum: AlignedBuffer,
    copy_smoothing: f32,
}

impl Sidechain {
    pub fn new(framing: &Framing) -> Self {
        let cursor = Cursor::new(
            framing,
            framing
                .window_samples
                .max(Declicker::compute_latency(framing.sample_rate)),
        );
        Self {
            cursor,
            channels: std::array::from_fn(|_| SidechainChannel {
                ring: cursor.allocate_ring(),
                aligned_ring: cursor.allocate_ring(),
                frame: AnalysisFrame::new(framing),
            }),
            copy_detectors: Default::default(),
            track_sum: AlignedBuffer::new(framing.hop_samples),
            reference_sum: AlignedBuffer::new(framing.hop_samples),
            copy_smoothing: framing.smoothing_coefficient(COPY_SECONDS),
        }
    }

    /// Call between hops.
    pub fn clear(&mut self) {
        self.cursor.rewind();
        for channel in &mut self.channels {
            channel.ring.fill(0.0);
            channel.aligned_ring.fill(0.0);
            channel.frame.reset();
        }
        self.copy_detectors = Default::default();
    }

    /// Stores `sample_count` samples that lie within one hop. An absent channel is silent.
    pub fn write(
        &mut self,
        reference: [Option<&[f32]>; MAX_REFERENCE_CHANNELS],
        sample_count: usize,
    ) {
        for (channel, samples) in self.channels.iter_mut().zip(reference) {
            let destination = &mut channel.ring[self.cursor.delayed_index(0)..][..sample_count];
            match samples {
                Some(samples) => {
                    for (stored, &sample) in destination.iter_mut().zip(samples) {
                        *stored = sanitise_sample(sample);
                    }
                }
                None => destination.fill(0.0),
            }
        }
        self.cursor.advance(sample_count);
    }

    /// Call between hops. Transforms the latest window, delayed by `delay` samples. A hop that is a
    /// copy of `track_hops` is replaced by silence, and so is a second channel that equals the
    /// first.
    #[inline(always)]
    pub fn analyse<'a, S: Simd>(
        &mut self,
        simd: S,
        stft: &mut Stft,
        track_hops: impl Iterator<Item = &'a [f32]>,
        delay: usize,
    ) {
        let is_copy = self.detect_copy(simd, track_hops);
        let cursor = &self.cursor;
        let hop = cursor.past_hop_range(1);
        let [left, right] = &self.channels;
        let is_dual_mono = left.ring[hop.clone()] == right.ring[hop.clone()];
        for (channel, is_muted) in self
            .channels
            .iter_mut()
            .zip([is_copy, is_copy || is_dual_mono])
        {
            if is_muted {
                channel.ring[hop.clone()].fill(0.0);
            }
            let start = cursor.delayed_index(hop.len() + delay);
            let contiguous_count = hop.len().min(cursor.ring_length() - start);
            let (head, tail) = channel.aligned_ring[hop.clone()].split_at_mut(contiguous_count);
            head.copy_from_slice(&channel.ring[start..][..contiguous_count]);
            tail.copy_from_slice(&channel.ring[..tail.len()]);
            // Unlike `any`, this fold is vectorised.
            let has_signal = channel.aligned_ring[hop.clone()]
                .iter()
                .fold(false, |any, &sample| any | (sample != 0.0));
            if has_signal || !channel.frame.is_silent() {
                let samples = (&*channel.aligned_ring, cursor);
                channel.frame.analyse(simd, stft, Mode::Studio, samples);
            }
        }
    }

    #[inline(always)]
    fn detect_copy<'a, S: Simd>(
        &mut self,
        simd: S,
        track_hops: impl Iterator<Item = &'a [f32]>,
    ) -> bool {
        let hop = self.cursor.past_hop_range(1);
        let [left, right] = self
            .channels
            .each_ref()
            .map(|channel| &channel.ring[hop.clone()]);
        let [first_detector, sum_detector] = &mut self.copy_detectors;
        let mut is_copy = false;
        self.track_sum.fill(0.0);
        for (index, samples) in track_hops.enumerate() {
            if index == 0 {
                is_copy = first_detector.update(simd, samples, left, self.copy_smoothing);
            }
            for (sum, sample) in self.track_sum.iter_mut().zip(samples) {
                *sum += sample;
            }
        }
        for ((sum, left), right) in self.reference_sum.iter_mut().zip(left).zip(right) {
            *sum = left + right;
        }
        is_copy
            | sum_detector.update(
                simd,
                &self.track_sum,
                &self.reference_sum,
                self.copy_smoothing,
            )
    }

    pub fn frames(&self) -> impl Iterator<Item = &AnalysisFrame> {
        self.channels.iter().map(|channel| &channel.frame)
    }
}
