"""Dense and LSTM layers, as `crates/dsp/src/neural` implements them.

`get_matrices` returns the layout of the weights file: a row of weights for each input, and a row
of biases for each position along frequency.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

# The state carried from one chunk to the next. The first axis of each tensor is the batch.
RecurrentState = list[Tensor]


class Dense(nn.Module):
    """A convolution over `kernel` adjacent positions, with a bias for each output position."""

    def __init__(self, inputs: int, outputs: int, positions: int = 1, kernel: int = 1) -> None:
        super().__init__()
        self.weights = nn.Parameter(
            nn.Linear(kernel * inputs, outputs).weight.T.detach().contiguous()
        )
        self.biases = nn.Parameter(torch.zeros(positions, outputs))
        self.kernel = kernel

    def forward(self, values: Tensor) -> Tensor:
        """The last two axes are positions and channels."""
        patches = values
        if self.kernel > 1:
            padded = pad(values, (0, 0, self.kernel // 2, self.kernel // 2))
            patches = torch.cat(
                [padded[..., i : i + len(self.biases), :] for i in range(self.kernel)], -1
            )
        product = patches @ self.weights
        return product + self.biases.to(product.dtype)

    def get_matrices(self) -> tuple[Tensor, Tensor]:
        return self.weights, self.biases

    def set_matrices(self, weights: Tensor, biases: Tensor) -> None:
        self.load_state_dict({"weights": weights, "biases": biases})


class Lstm(nn.Module):
    """An LSTM with separate state for each position, and shared weights."""

    def __init__(self, inputs: int, hidden_size: int, positions: int = 1) -> None:
        super().__init__()
        self.lstm, self.positions = nn.LSTM(inputs, hidden_size), positions

    def make_zero_state(self, batch_size: int) -> Tensor:
        return (
            self.get_matrices()[0]
            .new_zeros(batch_size, self.positions, 2, self.lstm.hidden_size)
            .detach()
        )

    def forward(self, values: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """`values` is (steps, batch, positions, channels)."""
        initial_state = tuple(part.flatten(0, 1)[None].contiguous() for part in state.unbind(2))
        outputs, final_state = self.lstm(values.flatten(1, 2), initial_state)
        return outputs.unflatten(1, state.shape[:2]), torch.stack(final_state, 2).view_as(
            state
        ).float()

    def get_matrices(self) -> tuple[Tensor, Tensor]:
        inputs, hidden, *biases = self.lstm.parameters()
        return torch.cat([inputs, hidden], 1).T, (biases[0] + biases[1]).repeat(self.positions, 1)

    def set_matrices(self, weights: Tensor, biases: Tensor) -> None:
        values = [
            *weights.T.split([self.lstm.input_size, self.lstm.hidden_size], 1),
            biases[0],
            0 * biases[0],
        ]
        self.lstm.load_state_dict(dict(zip(self.lstm.state_dict(), values, strict=True)))


def list_layers(network: nn.Module) -> list[Dense | Lstm]:
    """In declaration order, which is also their order in the weights file."""
    return [layer for layer in network.children() if isinstance(layer, Dense | Lstm)]


def carry_state(
    state: RecurrentState, initial_state: RecurrentState, is_new_mixture: Tensor
) -> RecurrentState:
    """`state` detached from the graph, and replaced by `initial_state` where `is_new_mixture`."""
    return [
        torch.where(is_new_mixture.view(-1, *[1] * (carried.dim() - 1)), initial, carried.detach())
        for carried, initial in zip(state, initial_state, strict=True)
    ]
