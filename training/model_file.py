"""The file that holds a network's weights. `docs/model.md` gives the format."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from .layers import list_layers

MAGIC, VERSION = b"QUELLNET", 1
# The engine computes outputs in whole vectors, and reads the weights in place.
LANES, ALIGNMENT = 16, 64

# A row of weights for each input, and a row of biases for each position.
Layer = tuple[Tensor, Tensor]


def encode_header(layers: list[Layer]) -> bytes:
    shapes = [(len(w), len(b), w.shape[1] + -w.shape[1] % LANES) for w, b in layers]
    fields = MAGIC + np.array([VERSION, len(shapes), *np.ravel(shapes)], "<u4").tobytes()
    return fields + bytes(-len(fields) % ALIGNMENT)


@torch.no_grad()
def encode_layers(layers: list[Layer]) -> bytes:
    matrices = [torch.cat(layer) for layer in layers]
    values = torch.cat([pad(rows, (0, -rows.shape[1] % LANES)).flatten() for rows in matrices])
    return encode_header(layers) + bytes(values.cpu().numpy().astype("<f4").tobytes())


def decode_layers(file: bytes, expected: list[Layer]) -> list[Layer]:
    """The layers in `file`, which must have the shapes of `expected`."""
    header, expected_size = encode_header(expected), len(encode_layers(expected))
    if not file.startswith(header) or len(file) != expected_size:
        raise ValueError(
            f"the weights are for another network: expected format version {VERSION}, "
            f"{len(expected)} layers of this network's shapes and {expected_size} bytes, "
            f"got {len(file)} bytes"
        )
    values = torch.from_numpy(np.frombuffer(file, "<f4", offset=len(header)).copy())
    layers = []
    for weights, biases in expected:
        row_count, output_count = len(weights) + len(biases), weights.shape[1]
        padded_width = output_count + -output_count % LANES
        rows, values = (
            values[: row_count * padded_width].view(row_count, padded_width),
            values[row_count * padded_width :],
        )
        layers.append((rows[: len(weights), :output_count], rows[len(weights) :, :output_count]))
    return layers


def encode_network(network: nn.Module) -> bytes:
    return encode_layers([layer.get_matrices() for layer in list_layers(network)])


@torch.no_grad()
def load_weights(network: nn.Module, file: bytes) -> None:
    layers = list_layers(network)
    for layer, rows in zip(
        layers, decode_layers(file, [layer.get_matrices() for layer in layers]), strict=True
    ):
        layer.set_matrices(*rows)
