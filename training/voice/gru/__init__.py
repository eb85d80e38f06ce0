"""`nn.GRU` as one autograd node, which trains faster than a graph of every step's operations.

Each device has a module with two functions. `run_forward` fills `hidden[1:]` with the states and
`saved` with four values for each channel, in a layout of its own. `run_backward` returns the
gradients of the projected inputs and of the projected states.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn


def import_backend(device: torch.device) -> ModuleType:
    """The import is deferred because Triton is installed only with a GPU build of PyTorch."""
    return import_module(f".{device.type}", __name__)


class Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, weights: Tensor, biases: Tensor, state: Tensor
    ) -> Tensor:
        step_count, row_count, width = *inputs.shape[:2], weights.shape[1]
        hidden = inputs.new_empty(step_count + 1, row_count, width)
        saved = inputs.new_empty(step_count, row_count, 4 * width)
        hidden[0], weights = state, weights.to(inputs.dtype)
        backend = import_backend(inputs.device)
        backend.run_forward(inputs.contiguous(), weights, biases, hidden, saved)
        context.save_for_backward(weights, hidden, saved)
        return hidden[1:]

    @staticmethod
    def backward(context: Any, output_grads: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weights, hidden, saved = context.saved_tensors
        backend = import_backend(output_grads.device)
        input_grads, recurrent_grads = backend.run_backward(output_grads, weights, hidden, saved)
        recurrent_grads = recurrent_grads.flatten(0, 1)
        return (
            input_grads,
            (recurrent_grads.T @ hidden[:-1].flatten(0, 1)).float(),
            recurrent_grads.sum(0, dtype=torch.float32),
            None,
        )


def run_gru(gru: nn.GRU, inputs: Tensor, state: Tensor) -> Tensor:
    """The outputs of a one-layer `gru` from a (rows, width) `state`, which gets no gradient."""
    input_weights, hidden_weights, input_bias, hidden_bias = gru.parameters()
    projected = nn.functional.linear(inputs, input_weights, input_bias)
    return Recurrence.apply(projected, hidden_weights, hidden_bias, state)
