"""The voice network: features in; two logits for each band and the log odds of speech out.

Tensors are time-major. `crates/dsp/src/suppress/voice/network.rs` runs the same layers.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad, rms_norm, silu

from .features import BAND_COUNT, FEATURE_COUNT
from .gru import run_gru

TOKEN_COUNT, BANDS_PER_TOKEN = 24, 8
# The number of channels that share one token-mixing matrix.
MIXING_GROUP_SIZE = 16


def normalise_tokens(values: Tensor) -> Tensor:
    return rms_norm(values, values.shape[-1:], eps=1e-4)


class DualPathBlock(nn.Module):
    """A GRU along time, shared by the tokens, then a gated MLP across tokens (Liu et al. 2021)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width)
        self.gru_output = nn.Linear(width, width, bias=False)
        self.expand = nn.Linear(width, 2 * width)
        self.token_mixing = nn.Parameter(
            0.15 * torch.randn(width // MIXING_GROUP_SIZE, TOKEN_COUNT, TOKEN_COUNT)
        )
        self.token_bias = nn.Parameter(torch.full((TOKEN_COUNT, width), 0.5))
        self.project = nn.Linear(width, width)
        with torch.no_grad():
            # Update gates start with time constants from one step to about a second.
            self.gru.get_parameter("bias_hh_l0")[width : 2 * width] = torch.linspace(-1.5, 4, width)

    @torch.compile(dynamic=False)
    def mix_tokens(self, hidden: Tensor, recurrent: Tensor) -> tuple[Tensor, Tensor]:
        hidden = hidden + self.gru_output(recurrent)
        gate, values = silu(self.expand(normalise_tokens(hidden))).chunk(2, -1)
        mixed = torch.einsum(
            "gij,tbjgc->tbigc", self.token_mixing, values.unflatten(-1, (-1, MIXING_GROUP_SIZE))
        )
        hidden = hidden + self.project(gate * (mixed.flatten(-2) + self.token_bias.to(mixed.dtype)))
        return hidden, normalise_tokens(hidden).to(recurrent.dtype)


class VoiceNetwork(nn.Module):
    """The encoder and decoder run in every hop, and the blocks in every second hop."""

    def __init__(self, width: int = 96, block_count: int = 4) -> None:
        super().__init__()
        self.width = width
        self.encoder = nn.Linear(2 * BANDS_PER_TOKEN * FEATURE_COUNT, width, bias=False)
        self.encoder_bias = nn.Parameter(0.3 * torch.randn(TOKEN_COUNT, width))
        self.live_bias = nn.Parameter(torch.zeros(TOKEN_COUNT, width))
        self.merge = nn.Linear(2 * width, width, bias=False)
        self.merge_bias = nn.Parameter(0.1 * torch.randn(TOKEN_COUNT, width))
        self.blocks = nn.ModuleList(DualPathBlock(width) for _ in range(block_count))
        self.context = nn.Linear(width, 2 * width, bias=False)
        self.skip = nn.Linear(width, 2 * width, bias=False)
        # One for the hop in which the blocks ran, and one for the hop after.
        self.decoder_bias = nn.Parameter(torch.zeros(2, TOKEN_COUNT, 2 * width))
        self.decoder = nn.Linear(width, width)
        self.head = nn.Parameter(0.02 * torch.randn(TOKEN_COUNT, width, 2 * BANDS_PER_TOKEN))
        self.head_bias = nn.Parameter(torch.tensor([0.0, 0.6]).repeat(TOKEN_COUNT, BANDS_PER_TOKEN))
        self.speech_head = nn.Parameter(torch.zeros(TOKEN_COUNT, width))
        self.speech_bias = nn.Parameter(torch.zeros(1))

    def list_blocks(self) -> list[DualPathBlock]:
        return cast(list[DualPathBlock], list(self.blocks))

    def make_state(self, batch_size: int, device: torch.device) -> Tensor:
        """Each block's GRU state, then the last block's normalised output."""
        return torch.zeros(len(self.blocks) + 1, batch_size, TOKEN_COUNT, self.width, device=device)

    @torch.compile(dynamic=False)
    def encode(self, features: Tensor, is_live: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # A token reads its own eight bands and four on each side.
        halves = pad(features, (0, 0, 4, 4)).flatten(-2).unflatten(-1, (TOKEN_COUNT + 1, -1))
        encoded = self.encoder(torch.cat([halves[:, :, :-1], halves[:, :, 1:]], -1))
        encoded = silu(
            encoded
            + (self.encoder_bias + is_live[:, None, None] * self.live_bias).to(encoded.dtype)
        )
        hidden = self.merge(torch.cat([encoded[0::2], encoded[1::2]], -1))
        hidden = hidden + self.merge_bias.to(hidden.dtype)
        return encoded, hidden, normalise_tokens(hidden).to(hidden.dtype)

    @torch.compile(dynamic=False)
    def decode(
        self, encoded: Tensor, block_output: Tensor, previous_output: Tensor
    ) -> tuple[Tensor, Tensor]:
        # Step k reads frames 2k and 2k+1, and serves frames 2k+1 and 2k+2.
        outputs = torch.cat([previous_output[None].to(block_output.dtype), block_output])
        context = self.context(outputs)
        bias = self.decoder_bias.to(context.dtype)
        context = torch.stack([context[:-1] + bias[1], context[1:] + bias[0]], 1).flatten(0, 1)
        gate, values = (self.skip(encoded) + context).chunk(2, -1)
        hidden = silu(self.decoder(silu(gate) * values))
        logits = 4 * (torch.einsum("tbic,ico->tbio", hidden, self.head).float() + self.head_bias)
        speech_logit = (outputs.float() * self.speech_head).sum((-2, -1)) / 16 + self.speech_bias
        return logits.reshape(*logits.shape[:2], BAND_COUNT, 2), torch.stack(
            [speech_logit[:-1], speech_logit[1:]], 1
        ).flatten(0, 1)

    def forward(
        self, features: Tensor, is_live: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From an even number of frames to two logits per band, the speech logit and the state."""
        encoded, hidden, normalised = self.encode(features, is_live)
        next_state = []
        for block, block_state in zip(self.list_blocks(), state, strict=False):
            recurrent = run_gru(block.gru, normalised.flatten(1, 2), block_state.flatten(0, 1))
            next_state.append(recurrent[-1].view_as(block_state))
            hidden, normalised = block.mix_tokens(hidden, recurrent.view_as(hidden))
        logits, speech_logit = self.decode(encoded, normalised, state[-1])
        return logits, speech_logit, torch.stack([*next_state, normalised[-1]]).detach().float()


def compute_band_gains(logits: Tensor, reverb: Tensor | float) -> Tensor:
    """Amplitude gains: sigmoid(voice)·sigmoid(dry)^reverb, with `reverb` from 0 to 1."""
    log_gains = logsigmoid(logits)
    return torch.exp(log_gains[..., 0] + reverb * log_gains[..., 1])
