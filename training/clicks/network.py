"""The click network, as `crates/dsp/src/repair/clicks` implements it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from ..layers import Dense
from .solver import PRIOR_SIZE, SEGMENT_COUNT

FEATURE_COUNT, FIRST_HIDDEN_SIZE, SECOND_HIDDEN_SIZE = 352, 64, 128
OUTPUT_SCALE = 4
# The engine clamps the log₂ of each prior weight to this range.
LOG_WEIGHT_RANGE = (-18, 12)


class ClickNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input_layer = Dense(FEATURE_COUNT, FIRST_HIDDEN_SIZE)
        self.hidden_layer = Dense(FIRST_HIDDEN_SIZE, SECOND_HIDDEN_SIZE)
        self.output_layer = Dense(SECOND_HIDDEN_SIZE, PRIOR_SIZE + 1)
        with torch.no_grad():
            # The initial prior allows a click at segments 7 and 8, where every candidate peaks.
            distance = (torch.arange(SEGMENT_COUNT)[:, None] - 7.5).abs()
            log_weights = (2 * distance).clamp(max=16) - torch.tensor([11, 9, 10])
            self.output_layer.biases[0, :-1] = log_weights.flatten() / OUTPUT_SCALE
            self.output_layer.biases[0, -1] = -2 / OUTPUT_SCALE
            self.output_layer.weights.mul_(0.2)

    def forward(self, features: Tensor) -> Tensor:
        """One row per candidate: the log₂ prior weights, then the log odds that a repair helps."""
        hidden = relu(self.hidden_layer(relu(self.input_layer(features[:, None]))))
        outputs: Tensor = self.output_layer(hidden)
        return OUTPUT_SCALE * outputs[:, 0]
