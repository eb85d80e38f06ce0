"""The voice network's bands and inputs. All are causal, and none depends on the input level.

`crates/dsp/src/suppress/voice/features.rs` computes the same.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..corpus import SAMPLE_RATE
from .stft import BIN_COUNT, HOP_SIZE

FEATURE_BIN_COUNT = 640
# One bin per band up to 4 kHz, four up to 8 kHz, twelve up to 20 kHz.
BAND_EDGES = [*range(128), *range(128, 256, 4), *range(256, 641, 12)]
BAND_COUNT, FEATURE_COUNT = len(BAND_EDGES) - 1, 6
LEVEL_TIME_CONSTANT_S, BAND_TIME_CONSTANT_S = 2.0, 0.4
# Features saturate this far below the running level (a power ratio).
RELATIVE_POWER_FLOOR = 1e-9


def make_interpolation_matrix() -> Tensor:
    """(BAND_COUNT, BIN_COUNT): linear between band centres, constant beyond the last."""
    edges = torch.tensor(BAND_EDGES, dtype=torch.float32)
    centres = (edges[:-1] + edges[1:] - 1) / 2
    bins = torch.arange(BIN_COUNT).clamp(max=centres[-1])
    lower = (torch.searchsorted(centres, bins, right=True) - 1).clamp(max=BAND_COUNT - 2)
    position = lower + (bins - centres[lower]) / (centres[lower + 1] - centres[lower])
    return (1 - (position - torch.arange(BAND_COUNT)[:, None]).abs()).clamp(min=0)


def average_bands(values: Tensor) -> Tensor:
    low, middle, high = values.split([128, 128, 384], -1)
    return torch.cat(
        [low, middle.unflatten(-1, (-1, 4)).mean(-1), high.unflatten(-1, (-1, 12)).mean(-1)], -1
    )


@torch.compile(dynamic=False)
def compute_band_moments(spectrum: Tensor) -> Tensor:
    """From (frames, batch, bins, 2) to seven band moments. Linked channels add theirs."""
    real, imag = spectrum[..., :FEATURE_BIN_COUNT, 0], spectrum[..., :FEATURE_BIN_COUNT, 1]
    next_real, next_imag = (
        spectrum[..., 1 : FEATURE_BIN_COUNT + 1, 0],
        spectrum[..., 1 : FEATURE_BIN_COUNT + 1, 1],
    )
    previous_real, previous_imag = (pad(part[:-1], (0, 0, 0, 0, 1, 0)) for part in (real, imag))
    power = real**2 + imag**2
    # X[t, k]·conj(X[t-1, k])·(-j)^k: its angle is the frequency offset from the bin's centre.
    cross_real, cross_imag = (
        real * previous_real + imag * previous_imag,
        imag * previous_real - real * previous_imag,
    )
    angle = torch.arange(FEATURE_BIN_COUNT, device=real.device) % 4 * (math.pi / 2)
    cosine, sine = angle.cos().round(), angle.sin().round()
    moments = [
        power,
        cross_real * cosine + cross_imag * sine,
        cross_imag * cosine - cross_real * sine,
        (power + previous_real**2 + previous_imag**2) / 2,
        # -X[t, k]·conj(X[t, k+1]): its angle is the group delay from the window's centre.
        -(real * next_real + imag * next_imag),
        real * next_imag - imag * next_real,
        (power + next_real**2 + next_imag**2) / 2,
    ]
    return torch.stack([average_bands(moment) for moment in moments])


def average_exponentially(
    values: Tensor, time_constant_s: float, state: Tensor
) -> tuple[Tensor, Tensor]:
    """A one-pole average over frames, divided by that of ones so that it starts unbiased."""
    values = pad(values, (0, 1), value=1.0)
    decay = math.exp(-HOP_SIZE / SAMPLE_RATE / time_constant_s)
    index = torch.arange(min(len(values), 1024), device=values.device)
    weights = (decay ** (index[:, None] - index).clamp(min=0)).tril() * (1 - decay)
    averages = []
    for block in values.split(1024):
        count = len(block)
        sums = (weights[:count, :count] @ block.flatten(1)).view_as(block) + decay ** (
            index[:count, None, None] + 1
        ) * state
        state = sums[-1]
        averages.append(sums[..., :-1] / sums[..., -1:])
    return torch.cat(averages), state


@torch.compile(dynamic=False)
def normalise_moments(moments: Tensor, level: Tensor, band_average: Tensor) -> Tensor:
    power, frequency_real, frequency_imag, frequency_norm, delay_real, delay_imag, delay_norm = (
        moments
    )
    level = level + 1e-21
    floor = RELATIVE_POWER_FLOOR * level
    return torch.stack(
        [
            torch.log10((power + floor) / level) / 2 + 1,
            torch.log10(power / (band_average + floor) + 1e-3) + 0.5,
            frequency_real / (frequency_norm + floor),
            frequency_imag / (frequency_norm + floor),
            delay_real / (delay_norm + floor),
            delay_imag / (delay_norm + floor),
        ],
        -1,
    )


class FeatureState(NamedTuple):
    level: Tensor
    bands: Tensor

    @staticmethod
    def make_zeros(batch_size: int, device: torch.device) -> "FeatureState":
        return FeatureState(
            *(torch.zeros(batch_size, size + 1, device=device) for size in (1, BAND_COUNT))
        )


def compute_features(spectrum: Tensor, state: FeatureState) -> tuple[Tensor, FeatureState]:
    """From a complex (frames, batch, bins) STFT to (frames, batch, BAND_COUNT, FEATURE_COUNT)."""
    moments = compute_band_moments(torch.view_as_real(spectrum))
    power = moments[0]
    # The mean power of bins 3 to 255.
    frame_level = (
        power[..., 3:128].sum(-1, keepdim=True) + 4 * power[..., 128:160].sum(-1, keepdim=True)
    ) / 253
    level, level_state = average_exponentially(frame_level, LEVEL_TIME_CONSTANT_S, state.level)
    band_average, band_state = average_exponentially(power, BAND_TIME_CONSTANT_S, state.bands)
    return normalise_moments(moments, level, band_average), FeatureState(level_state, band_state)
