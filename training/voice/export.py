"""The voice network as a weights file, and the fixture that holds the engine to this code."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from .. import model_file
from ..corpus import SAMPLE_RATE
from .features import FeatureState, compute_features
from .network import VoiceNetwork
from .stft import HOP_SIZE, compute_stft, make_window

FIXTURE_FRAMES = 12


def list_layers(network: VoiceNetwork) -> list[model_file.Layer]:
    """Views of all parameters, in the order in which the engine reads them."""

    def view_linear(linear: nn.Linear, biases: Tensor | None = None) -> model_file.Layer:
        weights, biases = linear.weight.T, linear.bias if biases is None else biases
        return weights, weights[:0] if biases is None else biases.view(-1, weights.shape[1])

    def view_table(table: Tensor) -> model_file.Layer:
        rows = table.view(-1, table.shape[-1])
        return rows[:0], rows

    layers = [
        view_linear(network.encoder, network.encoder_bias),
        view_table(network.live_bias),
        view_linear(network.merge, network.merge_bias),
        view_linear(network.context, network.decoder_bias),
        view_linear(network.skip),
        view_linear(network.decoder),
        (network.head.flatten(0, 1), network.head_bias),
        view_table(network.speech_head),
        view_table(network.speech_bias),
    ]
    for block in network.list_blocks():
        input_weights, hidden_weights, input_bias, hidden_bias = block.gru.parameters()
        layers += [
            (input_weights.T, input_bias[None]),
            (hidden_weights.T, hidden_bias[None]),
            view_linear(block.gru_output),
            view_linear(block.expand),
            view_table(block.token_mixing),
            view_table(block.token_bias),
            view_linear(block.project),
        ]
    return layers


@torch.no_grad()
def load_weights(network: VoiceNetwork, file: bytes) -> None:
    layers = list_layers(network)
    for layer, stored in zip(layers, model_file.decode_layers(file, layers), strict=True):
        for view, values in zip(layer, stored, strict=True):
            view.copy_(values)


@torch.no_grad()
@torch.compiler.set_stance("force_eager")
def make_fixture(network: VoiceNetwork) -> bytes:
    """For each hop of a gliding buzz in noise: samples, features, logits and the speech logit.

    `network` must be on the CPU.
    """
    time_s = np.arange(FIXTURE_FRAMES * HOP_SIZE) / SAMPLE_RATE
    phase = 2 * np.pi * (140 + 150 * time_s) * time_s
    buzz = (np.sin(phase[:, None] * np.arange(1, 40)) / np.arange(1, 40)).sum(1) * (time_s > 0.03)
    noisy = 0.1 * buzz + np.random.default_rng(0).normal(0, 0.01, len(time_s))
    audio, device = torch.tensor(noisy, dtype=torch.float32)[None], torch.device("cpu")
    spectrum = compute_stft(audio, make_window())
    features, _ = compute_features(spectrum, FeatureState.make_zeros(1, device))
    logits, speech_logit, _ = network(features, torch.zeros(1), network.make_state(1, device))
    columns = [audio.view(-1, HOP_SIZE), features.flatten(1), logits.flatten(1), speech_logit]
    return torch.cat(columns, 1).numpy().astype("<f4").tobytes()


def export_network(network: VoiceNetwork, directory: Path) -> None:
    file = model_file.encode_layers(list_layers(network))
    cpu_network = VoiceNetwork(network.width, len(network.blocks))
    load_weights(cpu_network, file)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "voice.weights").write_bytes(file)
    (directory / "voice.fixture").write_bytes(make_fixture(cpu_network))
