"""The engine's STFT at 48 kHz. Tensors are time-major."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

WINDOW_SIZE, HOP_SIZE = 1536, 384
BIN_COUNT = WINDOW_SIZE // 2 + 1
# The fraction of the analysis window that falls, in each mode.
STUDIO_FALL_FRACTION, LIVE_FALL_FRACTION = 0.5, 0.1


def make_window(fall_fraction: float = STUDIO_FALL_FRACTION, size: int = WINDOW_SIZE) -> Tensor:
    """The engine's analysis window, unscaled."""
    position = (torch.arange(size) + 0.5) / size
    return torch.sin(
        math.pi / 2 * torch.minimum(position / (1 - fall_fraction), (1 - position) / fall_fraction)
    )


def compute_stft(audio: Tensor, window: Tensor) -> Tensor:
    """(batch, samples) to (frames, batch, bins). Frame t ends at sample (t + 1) * HOP_SIZE."""
    frames = pad(audio, (WINDOW_SIZE - HOP_SIZE, 0)).unfold(-1, WINDOW_SIZE, HOP_SIZE)
    return torch.fft.rfft(frames.transpose(0, 1) * window)


def overlap_add(frames: Tensor, window: Tensor) -> Tensor:
    """From (frames, batch, WINDOW_SIZE) to the (frames - 3, batch, HOP_SIZE) complete hops."""
    quarters = (frames * (window / 2)).unflatten(-1, (4, HOP_SIZE))
    return quarters[3:, :, 0] + quarters[2:-1, :, 1] + quarters[1:-2, :, 2] + quarters[:-3, :, 3]
