"""Quell's engine, for the trainer. Invalid rates, lengths and shapes raise `ValueError`."""

from typing import TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]

@type_check_only
class NoiseFeatures(TypedDict):
    """Each array has a row per 32 ms step. Spectra have 640 bins, up to about 20 kHz."""

    # The network's input, band-major.
    features: _Floats
    # Each band's mean log₂ power.
    mean_log_power: _Floats
    # Whether the level alone classifies the step as programme.
    is_programme: NDArray[np.bool_]
    # Each bin's persistence weight, from 0 to 1.
    persistence: _Floats
    # The power spectrum of each track.
    power: list[_Floats]

def get_noise_band_edges() -> list[int]:
    """The first bin of each band, and the end of the last band."""

def extract_noise_features(
    sample_rate: float, tracks: tuple[_Floats, _Floats, _Floats], *, is_live: bool
) -> NoiseFeatures:
    """The features are those of the first track. Frames in which it is silent are skipped."""

@type_check_only
class ClickCandidates(TypedDict):
    """Each array has a row per candidate. `A` is the prediction-error filter, and `x` the input."""

    # The first sample of the span that a repair changes. It can be negative.
    start_index: NDArray[np.intp]
    log_odds: _Floats
    # The power of the prediction error around the span.
    error_floor: _Floats
    # The network's input.
    features: _Floats
    # A row of AᵀA, from the diagonal.
    autocorrelation: _Floats
    # AᵀA·x over the span.
    right_hand_side: _Floats
    # The span, after earlier repairs.
    samples: _Floats

@final
class ClickModel:
    def __new__(cls, weights: bytes) -> ClickModel:
        """Keeps a copy of the file `weights` until the process ends."""

    def find_candidates(self, samples: _Floats) -> ClickCandidates:
        """Runs the declicker on `samples`, at 48 kHz with Clicks at 50."""

def solve_clicks(autocorrelation: _Floats, right_hand_side: _Floats, prior: _Floats) -> _Floats:
    """The click estimate for each row. `prior` has three weights for each 8 samples."""
