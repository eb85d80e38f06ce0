"""The noise network and the recursive average, as `crates/dsp/src/noise` implements them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from ..layers import Dense, Lstm, RecurrentState

BAND_COUNT, FEATURE_COUNT = 32, 20
CHANNEL_COUNT, GLOBAL_SIZE = 16, 64
COEFFICIENT_COUNT = 6


class NoiseNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.band_encoder = Dense(FEATURE_COUNT, CHANNEL_COUNT, BAND_COUNT, kernel=3)
        self.global_encoder = Dense(BAND_COUNT * CHANNEL_COUNT, GLOBAL_SIZE)
        self.global_lstm = Lstm(GLOBAL_SIZE, GLOBAL_SIZE)
        self.global_decoder = Dense(GLOBAL_SIZE, BAND_COUNT * CHANNEL_COUNT)
        self.band_lstm = Lstm(CHANNEL_COUNT, CHANNEL_COUNT, BAND_COUNT)
        self.output_projection = Dense(2 * CHANNEL_COUNT, CHANNEL_COUNT, BAND_COUNT)
        self.feedback = Dense(3, CHANNEL_COUNT, BAND_COUNT)
        self.head = Dense(CHANNEL_COUNT, COEFFICIENT_COUNT, BAND_COUNT)
        with torch.no_grad():
            self.head.weights.mul_(0.3)
            self.head.biases.add_(torch.tensor([-0.5, 0, -0.3, -0.3, 0, 0]))

    def encode_features(
        self, features: Tensor, state: RecurrentState
    ) -> tuple[Tensor, RecurrentState]:
        """Runs the layers that do not depend on the estimate, for all steps at once."""
        bands = relu(self.band_encoder(features.unflatten(-1, (BAND_COUNT, FEATURE_COUNT))))
        global_hidden, global_state = self.global_lstm(
            relu(self.global_encoder(bands.flatten(-2)[..., None, :])), state[0]
        )
        combined = bands + self.global_decoder(global_hidden).view_as(bands)
        band_hidden, band_state = self.band_lstm(combined, state[1])
        encoded = self.output_projection(torch.cat([band_hidden, combined], -1)).float()
        return encoded, [global_state, band_state]

    def predict_coefficients(self, encoded: Tensor, excess: Tensor) -> Tensor:
        """One step's coefficients, given each band's log₂ power over the estimate."""
        near = excess.clamp(-3, 3)
        far = (excess - near).clamp(-8, 8) * 0.25
        feedback = torch.stack([near, far, near.mean(-1, keepdim=True).expand_as(near)], -1)
        coefficients: Tensor = self.head(relu(encoded + self.feedback(feedback)))
        return coefficients


def update_noise_psd(
    noise: Tensor, power: Tensor, persistence: Tensor, coefficients: Tensor
) -> tuple[Tensor, Tensor]:
    """One step of `ν ← ν + r·(g·P − ν)`, and its inflow `r·g·P`, for (batch, bands, bins)."""
    base, below, near, far, fraction, persistent = coefficients[..., None].unbind(-2)
    excess = power.log2() - noise.log2()
    log_odds = (
        4 * base
        + below * excess.clamp(-6, 0)
        + 2 * near * excess.clamp(0, 3)
        + far * (excess - 3).clamp(0, 8)
        + 4 * persistent * persistence
    )
    rate = torch.sigmoid(log_odds.clamp(-20, 20))
    inflow = rate * 2 * torch.sigmoid(fraction.clamp(-5, 5) * 4) * power
    return noise * (1 - rate) + inflow, inflow
