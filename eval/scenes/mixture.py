"""A scene's input signal, and its analysis in time-frequency cells of one band by one frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from ..audio import SAMPLE_RATE, Audio

WINDOW_SAMPLES, HOP_SAMPLES = 1536, 384
# STFT bin indices. The first band ends at 80 Hz, and the rest are log-spaced up to 20 kHz.
BAND_EDGES = np.unique(np.r_[0, np.round(np.geomspace(3, 640, 36))].astype(int))
BAND_START_HZ = BAND_EDGES[:-1] * SAMPLE_RATE / WINDOW_SAMPLES
ALL_BANDS, HIGH_BANDS, LOW_BAND = BAND_START_HZ >= 0, BAND_START_HZ >= 8000, BAND_START_HZ < 1
QUARTER_SECOND_FRAMES = 31

BandPower = NDArray[np.float64]
Mask = NDArray[np.bool_]


def compute_band_power(audio: Audio) -> BandPower:
    """Returns the power by band and frame, summed over three adjacent frames."""
    overlap = WINDOW_SAMPLES - HOP_SAMPLES
    spectra = signal.stft(audio.astype(float), nperseg=WINDOW_SAMPLES, noverlap=overlap)[2]
    bands = np.add.reduceat(np.abs(spectra[: BAND_EDGES[-1]]) ** 2, BAND_EDGES[:-1])
    smoothed: BandPower = ndimage.convolve1d(bands, np.ones(3), axis=1) + 1e-24
    return smoothed


@dataclass(frozen=True)
class Mixture:
    """The analysis is mono, and is cached so that all denoisers share it."""

    target: Audio
    """Mono, or one column per channel."""
    interference: Audio
    region: Mask | None = None
    """The samples over which noise is measured. The default follows the target's activity."""
    control: Audio | None = None
    """A second input without the condition under test, for metrics that compare two outputs."""

    @cached_property
    def noisy(self) -> Audio:
        return np.add(self.target, self.interference, dtype=np.float32)

    @cached_property
    def channels(self) -> list["Mixture"]:
        pairs = zip(self.target.T, self.interference.T, strict=True)
        return [Mixture(target, interference, self.region) for target, interference in pairs]

    @cached_property
    def target_power(self) -> BandPower:
        return compute_band_power(self.target)

    @cached_property
    def interference_power(self) -> BandPower:
        return compute_band_power(self.interference)

    @cached_property
    def noisy_power(self) -> BandPower:
        return compute_band_power(self.noisy)

    @cached_property
    def active_frames(self) -> Mask:
        """Frames in which the target is within 20 dB of its loudest frame."""
        frame_power = self.target_power.sum(0)
        return np.asarray(frame_power > frame_power.max() / 100)

    @cached_property
    def scored_samples(self) -> Mask:
        if self.region is not None:
            return self.region
        return np.repeat(self.active_frames, HOP_SAMPLES)[: len(self.target)]

    @cached_property
    def noise_cells(self) -> Mask:
        """Cells in which the interference is 15 dB above the target in all neighbouring cells."""
        if self.region is None:
            # Active frames, extended by 0.5 s: residual noise is most audible next to the target.
            frames = ndimage.maximum_filter1d(
                self.active_frames, 2 * QUARTER_SECOND_FRAMES + 1, origin=QUARTER_SECOND_FRAMES
            )
        else:
            frame_count = self.target_power.shape[1]
            frames = np.pad(self.region, (0, WINDOW_SAMPLES))[::HOP_SAMPLES][:frame_count]
        local_peak = ndimage.maximum_filter(self.target_power, (3, 5))
        return np.asarray((self.interference_power > 30 * local_peak) & frames)

    @cached_property
    def target_cells(self) -> Mask:
        """Cells in which the target is 10 dB above the interference, within 50 dB of its peak."""
        power = self.target_power
        return np.asarray((power > 10 * self.interference_power) & (power > power.max() * 1e-5))
