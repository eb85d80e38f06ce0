"""The audible difference between two spectrograms, after the model in ITU-T P.862."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from ..corpus import SAMPLE_RATE
from .stft import WINDOW_SIZE

BAND_COUNT, BIN_COUNT = 48, 256
THRESHOLD_HZ = [31, 63, 125, 250, 500, 1000, 2000, 8000]
THRESHOLD_DB = [64, 48, 31, 14, -1, -6, -3.5, -3.5]
# In frames of 16 ms.
SYLLABLE_FRAMES = 16


def fast_pow(base: Tensor, exponent: float | Tensor) -> Tensor:
    """Several times faster than `**` on a CPU."""
    return torch.exp(exponent * base.log())


class LoudnessDisturbance(nn.Module):
    def __init__(self, listening_db: float) -> None:
        """`listening_db` is the playback level of a signal at 0 dB, in dB SPL."""
        super().__init__()
        bin_hz, index = SAMPLE_RATE / WINDOW_SIZE, np.arange(BAND_COUNT + 1)
        bark = 0.168 + 0.33 * index + 0.00275 * index**2
        edges = 650 * np.sinh(bark / 7)
        hz = np.arange(BIN_COUNT)[:, None] * bin_hz
        overlap = np.minimum(hz + bin_hz / 2, edges[1:]) - np.maximum(hz - bin_hz / 2, edges[:-1])
        high_pass = hz**4 / (hz**4 + 100.0**4)
        centres = (edges[1:] + edges[:-1]) / 2
        threshold_db = np.interp(np.log(centres), np.log(THRESHOLD_HZ), THRESHOLD_DB)
        self.filters = nn.Buffer(
            torch.tensor(overlap.clip(0) / bin_hz * high_pass * 10 ** (listening_db / 10)).float()
        )
        self.widths = nn.Buffer(torch.tensor(np.diff(bark) * 0.97).float())
        self.threshold = nn.Buffer(torch.tensor(10 ** (threshold_db / 10)).float())
        # Loudness grows faster at low frequencies.
        self.exponent = nn.Buffer(
            torch.tensor(0.23 * (6 / (bark[:-1] + 2.15)).clip(1, 2) ** 0.15).float()
        )

    def compute_loudness(self, bands: Tensor) -> Tensor:
        """Zwicker's law."""
        floor = fast_pow(2 * self.threshold, self.exponent)
        return 0.187 * relu(fast_pow(bands + self.threshold, self.exponent) - floor)

    def forward(self, output_power: Tensor, target_power: Tensor) -> Tensor:
        """Takes (frames, batch, bins) at 8 ms."""
        first_frame = len(output_power) % (2 * SYLLABLE_FRAMES)
        output, target = (
            power[first_frame::2, :, :BIN_COUNT] @ self.filters
            for power in (output_power, target_power)
        )
        return self.compare_bands(output, target)

    def compare_bands(self, output: Tensor, target: Tensor) -> Tensor:
        """Takes Bark band powers at 16 ms. Added sound is weighted above lost sound."""
        actual, expected = self.compute_loudness(output), self.compute_loudness(target)
        masking = 0.25 * torch.minimum(actual, expected)
        audible = relu((actual - expected).abs() - masking) * self.widths
        added = fast_pow((output + 50) / (target + 50), 1.2).clamp(max=12)
        symmetric = (audible.square().sum(-1) * self.widths.sum() + 1e-4).sqrt()
        asymmetric = (audible * added * (added / 2 - 1).clamp(0, 1)).sum(-1)
        emphasis = fast_pow((target.sum(-1) + 1e5) / 1e7, -0.04)
        frames = torch.stack([symmetric, asymmetric]) * emphasis
        # An L6 norm within each syllable, so that its worst frames dominate, then L2 across them.
        squares = (frames * fast_pow(1 + (frames / 45) ** 4, -0.25)).square()
        squares = squares.unflatten(1, (-1, SYLLABLE_FRAMES))
        syllables = fast_pow((squares * squares * squares).mean(2) + 1e-6, 1 / 3)
        overall = syllables.mean(1).sqrt().mean(-1)
        return 0.1 * overall[0] + 0.031 * overall[1]
