//! For the trainer: the noise and click networks' inputs as the engine computes them.
//! Tracks that are passed together must be of equal length.

use std::array;

use fearless_simd::{Level, dispatch, prelude::*};

use crate::math::vector::{LANES, log2};
use crate::neural::bands::AUDIBLE_BINS;
use crate::noise::features::{BANDS, EDGES, FEATURE_COUNT, Features};
use crate::noise::frame_averager::FrameAverager;
pub use crate::repair::training::{ClickCandidate, find_click_candidates, solve_clicks};
use crate::settings::Mode;
use crate::spectrum::analysis_frame::AnalysisFrame;
use crate::spectrum::framing::{ConfigError, Framing};
use crate::spectrum::ring::Cursor;
use crate::spectrum::stft::Stft;

/// A value for each bin up to about 20 kHz.
pub type Spectrum = [f32; AUDIBLE_BINS];

/// The first bin of each of the noise network's bands, and the end of the last band.
pub const NOISE_BAND_EDGES: [usize; BANDS + 1] = EDGES;

/// One 32 ms step of the noise estimate. All but `power` describes the first track.
pub struct NoiseStep {
    /// The network's input, band-major.
    pub features: [f32; BANDS * FEATURE_COUNT],
    /// Each band's mean log₂ power.
    pub mean_log_power: [f32; BANDS],
    /// Whether the level alone classifies the step as programme.
    pub is_programme: bool,
    /// Each bin's persistence weight, from 0 to 1.
    pub persistence: Spectrum,
    /// Each track's mean power.
    pub power: [Spectrum; 3],
}

/// Skips the frames in which the first track has digital silence, as the engine does.
pub fn extract_noise_features(
    sample_rate: f32,
    mode: Mode,
    tracks: [&[f32]; 3],
) -> Result<Vec<NoiseStep>, ConfigError> {
    let framing = Framing::new(sample_rate)?;
    let mut averagers = tracks.map(|_| FrameAverager::new(&framing));
    let (mut features, mut steps) = (Features::new(), Vec::new());
    for_each_frame(&framing, mode, tracks, |frames| {
        if !frames[0].has_no_silent_hops() {
            return;
        }
        dispatch!(Level::new(), simd => {
            let mut is_complete = false;
            for (averager, frame) in averagers.iter_mut().zip(frames) {
                is_complete = averager.add_frame(simd, &frame.power);
            }
            if is_complete {
                steps.push(extract_noise_step(simd, &mut features, &averagers));
            }
        });
    });
    Ok(steps)
}

#[inline(always)]
fn extract_noise_step<S: Simd>(
    simd: S,
    features: &mut Features,
    averagers: &[FrameAverager; 3],
) -> NoiseStep {
    let power = &averagers[0].mean_power;
    features.extract(simd, power, &averagers[0].latest_power);
    let mut persistence = [0.0; AUDIBLE_BINS];
    for (vector, weights) in persistence
        .as_chunks_mut::<LANES>()
        .0
        .iter_mut()
        .enumerate()
    {
        let log_power = log2(power.load(simd, vector));
        features
            .persistence
            .compute_weight(log_power, vector)
            .store_array(weights);
    }
    NoiseStep {
        features: array::from_fn(|index| {
            features.values[index % FEATURE_COUNT * BANDS + index / FEATURE_COUNT]
        }),
        mean_log_power: array::from_fn(|band| features.mean_log_power[band]),
        is_programme: features.levels.is_programme(),
        persistence,
        power: averagers
            .each_ref()
            .map(|averager| to_spectrum(&averager.mean_power)),
    }
}

/// Calls `on_frames` with the STFT frame of each of `tracks` after each hop.
fn for_each_frame<const N: usize>(
    framing: &Framing,
    mode: Mode,
    tracks: [&[f32]; N],
    mut on_frames: impl FnMut(&[AnalysisFrame; N]),
) {
    let (mut cursor, mut stft) = (
        Cursor::new(framing, framing.window_samples),
        Stft::new(framing),
    );
    let (mut rings, mut frames) = (
        tracks.map(|_| cursor.allocate_ring()),
        tracks.map(|_| AnalysisFrame::new(framing)),
    );
    for start in (0..tracks[0].len() / framing.hop_samples).map(|hop| hop * framing.hop_samples) {
        cursor.advance(framing.hop_samples);
        for ((ring, frame), track) in rings.iter_mut().zip(&mut frames).zip(tracks) {
            ring[cursor.past_hop_range(1)]
                .copy_from_slice(&track[start..start + framing.hop_samples]);
            dispatch!(Level::new(), simd => frame.analyse(simd, &mut stft, mode, (ring, &cursor)));
        }
        on_frames(&frames);
    }
}

/// Truncates `bins`, or pads them with zeros above the Nyquist frequency.
fn to_spectrum(bins: &[f32]) -> Spectrum {
    array::from_fn(|bin| bins.get(bin).copied().unwrap_or(0.0))
}
