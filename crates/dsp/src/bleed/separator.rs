//! The paths between pairs of signals, and their joint solution in each frame.
//!
//! A talker reaches the nearest microphone first, so the sign of a pair's delay gives the direction
//! of the leak. Each path filters its source's error, not its input. A talker who also leaks into
//! the reference is therefore cancelled there first, and is not subtracted from their own
//! microphone.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::coupling::Coupling;
use super::delay::{BLOCK_HOPS, Correlator, DelayEstimator, Detection};
use super::filter::PathFilter;
use super::sidechain::MAX_REFERENCE_CHANNELS;
use super::signal::Signal;
use crate::settings::BleedSource;
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::Framing;

/// With more channels than this, Bleed Source `channels` has no reference.
pub const MAX_MICROPHONES: usize = 4;

/// A delay shorter than this, in hops, has no reliable sign.
const MIN_SIGNED_DELAY_HOPS: f32 = 0.012;
/// At such a delay, the source is the signal whose coherent power is higher by this ratio.
const MIN_SOURCE_RATIO: f32 = 2.0;
/// At such a delay, the sidechain is the source unless the track exceeds it by this power ratio.
const MAX_SIDECHAIN_BLEED_RATIO: f32 = 10.0;

struct Path {
    source: usize,
    target: usize,
    filter: PathFilter,
}

struct Pair {
    delay_estimator: DelayEstimator,
    /// Into the pair's first signal, and out of it.
    paths: [Path; 2],
    detection: Option<Detection>,
}

impl Pair {
    fn signal_indices(&self) -> [usize; 2] {
        [self.paths[0].target, self.paths[0].source]
    }

    /// The index of the signal that lags the other, if the delay's sign is reliable.
    fn lagging_signal(&self) -> Option<usize> {
        let delay_hops = self.delay_estimator.latest_delay_hops()?;
        (delay_hops.abs() >= MIN_SIGNED_DELAY_HOPS)
            .then(|| self.signal_indices()[usize::from(delay_hops < 0.0)])
    }
}

pub struct Separator {
    /// The track's channels, then the sidechain's.
    pub signals: Box<[Signal]>,
    channel_count: usize,
    /// Each signal's consecutive silent hops, up to `idle_hops`.
    silent_hops: Box<[usize]>,
    /// After this much silence a signal's history is all zero, and it is skipped.
    idle_hops: usize,
    pairs: Box<[Pair]>,
    pair_count: usize,
    correlator: Correlator,
    coupling: Coupling,
    hop_index: usize,
}

impl Separator {
    pub fn new(framing: &Framing, channel_count: usize, vector_count: usize) -> Self {
        let signals: Box<[Signal]> = (0..channel_count + MAX_REFERENCE_CHANNELS)
            .map(|_| Signal::new(framing, vector_count))
            .collect();
        let idle_hops = signals[0].history.frame_count() + BLOCK_HOPS;
        let create_pair = |_| Pair {
            delay_estimator: DelayEstimator::new(framing),
            detection: None,
            paths: std::array::from_fn(|_| Path {
                source: 0,
                target: 0,
                filter: PathFilter::new(vector_count),
            }),
        };
        Self {
            silent_hops: vec![idle_hops; signals.len()].into(),
            idle_hops,
            signals,
            channel_count,
            // Also enough for every pair of `MAX_MICROPHONES` channels.
            pairs: (0..channel_count * MAX_REFERENCE_CHANNELS)
                .map(create_pair)
                .collect(),
            pair_count: 0,
            correlator: Correlator::new(),
            coupling: Coupling::new(vector_count),
            hop_index: 0,
        }
    }

    /// Stops all paths, and pairs each channel with its references.
    pub fn connect(&mut self, source: BleedSource) {
        let channel_count = self.channel_count;
        let list_references = |channel: usize| match source {
            BleedSource::Sidechain => channel_count..channel_count + MAX_REFERENCE_CHANNELS,
            BleedSource::Channels if channel_count <= MAX_MICROPHONES => channel + 1..channel_count,
            BleedSource::Channels => 0..0,
        };
        let indices = (0..channel_count)
            .flat_map(|first| list_references(first).map(move |second| (first, second)));
        self.pair_count = 0;
        for (pair, (first, second)) in self.pairs.iter_mut().zip(indices) {
            for (path, endpoints) in pair
                .paths
                .iter_mut()
                .zip([(second, first), (first, second)])
            {
                (path.source, path.target) = endpoints;
                path.filter.delay_hops = None;
            }
            self.pair_count += 1;
        }
    }

    /// Clears the signal history, and retains the filters.
    pub fn clear_history(&mut self) {
        for (signal, silent_hops) in self.signals.iter_mut().zip(&mut self.silent_hops) {
            signal.reset();
            if std::mem::replace(silent_hops, self.idle_hops) < self.idle_hops {
                signal.clear_history();
            }
        }
        for pair in &mut self.pairs[..self.pair_count] {
            pair.delay_estimator.reset();
            for path in &mut pair.paths {
                path.filter.has_pending_update = false;
            }
        }
        self.hop_index = 0;
    }

    /// The paths into the track's channels whose source is not idle.
    fn active_paths(&self) -> impl Iterator<Item = &Path> {
        let channel_count = self.channel_count;
        let paths = self.pairs[..self.pair_count]
            .iter()
            .flat_map(|pair| &pair.paths);
        paths.filter(move |path| {
            path.target < channel_count && self.silent_hops[path.source] < self.idle_hops
        })
    }

    pub fn has_reference(&self) -> bool {
        self.active_paths().next().is_some()
    }

    /// The target channel and the delay in hops of each running path into the track.
    pub fn delays(&self) -> impl Iterator<Item = (usize, f32)> {
        self.active_paths()
            .filter(|path| self.signals[path.target].is_prediction_valid)
            .filter_map(|path| Some((path.target, path.filter.delay_hops?)))
    }

    /// Takes the latest frame of each signal, and updates each signal's error.
    #[inline(always)]
    pub fn process<'a, S: Simd>(
        &mut self,
        simd: S,
        frames: impl Iterator<Item = &'a AnalysisFrame>,
    ) {
        self.hop_index = (self.hop_index + 1) % BLOCK_HOPS;
        let states = self.signals.iter_mut().zip(&mut self.silent_hops);
        for ((signal, silent_hops), frame) in states.zip(frames) {
            *silent_hops = match frame.is_silent() {
                true => self.idle_hops.min(*silent_hops + 1),
                false => 0,
            };
            signal.has_bleed = false;
            if *silent_hops < self.idle_hops {
                signal.push(simd, &frame.spectrum);
                if self.hop_index == 0 {
                    signal.push_phase(simd);
                }
            }
        }
        if self.hop_index == 0 {
            self.detect_paths(simd);
        }
        self.cancel(simd);
    }

    #[simd]
    fn detect_paths<S: Simd>(&mut self, simd: S) {
        for pair in &mut self.pairs[..self.pair_count] {
            let indices = pair.signal_indices();
            pair.detection = None;
            if indices
                .iter()
                .all(|&index| self.silent_hops[index] < self.idle_hops)
            {
                let phases = indices.map(|index| &self.signals[index].phase_history);
                pair.detection = pair
                    .delay_estimator
                    .update(simd, phases, &mut self.correlator);
            } else {
                pair.delay_estimator.reset_peaks();
            }
        }
        for index in 0..self.pair_count {
            if let Some(detection) = self.pairs[index].detection
                && let Some(direction) = self.find_direction(simd, index, detection)
            {
                let path = &mut self.pairs[index].paths[direction];
                let histories =
                    [path.source, path.target].map(|index| &self.signals[index].history);
                self.coupling
                    .measure(simd, histories, detection.delay_hops.abs());
                if self.signals[path.target].is_diverged() {
                    path.filter.delay_hops = None;
                }
                path.filter.apply_detection(detection, &self.coupling);
            }
        }
    }

    /// Returns the index in [`Pair::paths`] of the leak that `detection` indicates, if any.
    #[inline(always)]
    fn find_direction<S: Simd>(
        &mut self,
        simd: S,
        pair_index: usize,
        detection: Detection,
    ) -> Option<usize> {
        let pair = &self.pairs[pair_index];
        let [first, second] = pair.signal_indices();
        let direction = if detection.delay_hops.abs() >= MIN_SIGNED_DELAY_HOPS {
            usize::from(detection.delay_hops < 0.0)
        } else {
            let histories = [second, first].map(|index| &self.signals[index].history);
            self.coupling.measure(simd, histories, 0.0);
            let is_running = pair
                .paths
                .iter()
                .any(|path| path.filter.delay_hops.is_some());
            if is_running && !self.coupling.has_residual_coherence(detection) {
                return None;
            }
            infer_direction(&self.coupling, second >= self.channel_count)?
        };
        // Two microphones also correlate when both receive bleed from the talker at a third.
        let source = Some(pair.paths[direction].source);
        let pairs = &self.pairs[..self.pair_count];
        (!pairs.iter().any(|pair| pair.lagging_signal() == source)).then_some(direction)
    }

    #[simd]
    fn cancel<S: Simd>(&mut self, simd: S) {
        let pairs = &mut self.pairs[..self.pair_count];
        // A silent target has no information on the path, and no bleed to cancel.
        let is_running = |path: &&mut Path| {
            path.filter.delay_hops.is_some()
                && self.silent_hops[path.source] < self.idle_hops
                && self.silent_hops[path.target] == 0
        };
        for path in iterate_paths(pairs) {
            if is_running(&path)
                && let Ok([source, target]) =
                    self.signals.get_disjoint_mut([path.source, path.target])
            {
                path.filter.adapt_and_predict(simd, &source.history, target);
                target.has_bleed = true;
            } else {
                path.filter.has_pending_update = false;
            }
        }
        // Mutual paths depend on each other's latest frame, so they are solved by Gauss–Seidel
        // iteration. Each signal's last pass reads sources that have been cancelled at least once.
        let signal_count = self.signals.len();
        for index in (1..signal_count).chain(0..signal_count) {
            if !self.signals[index].has_bleed {
                continue;
            }
            let paths =
                iterate_paths(pairs).filter(|path| path.target == index && is_running(path));
            for (order, path) in paths.enumerate() {
                if let Ok([source, target]) = self.signals.get_disjoint_mut([path.source, index]) {
                    path.filter
                        .subtract(simd, &source.history, target, order == 0);
                }
            }
            self.signals[index].store_error_in_history(simd);
        }
        for signal in self.signals.iter_mut().filter(|signal| signal.has_bleed) {
            signal.update_innovation_precision(simd);
            signal.update_attenuation(simd);
        }
    }
}

/// The index in [`Pair::paths`] of a leak that has no delay, such as a mixer's crosstalk, from the
/// coupling of the pair's second signal into its first.
fn infer_direction(coupling: &Coupling, is_sidechain: bool) -> Option<usize> {
    let (ratio, coherence) = (coupling.power_ratio(), coupling.coherence());
    if is_sidechain {
        Some(usize::from(coherence * ratio > MAX_SIDECHAIN_BLEED_RATIO))
    } else {
        [ratio.recip(), ratio]
            .iter()
            .position(|ratio| coherence * ratio > MIN_SOURCE_RATIO)
    }
}

fn iterate_paths(pairs: &mut [Pair]) -> impl Iterator<Item = &mut Path> {
    pairs.iter_mut().flat_map(|pair| &mut pair.paths)
}
