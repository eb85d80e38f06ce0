"""Muon (Jordan et al. 2024) for the weight matrices, and AdamW for the other parameters."""

from collections import defaultdict
from typing import Any, cast

import torch
from torch import Tensor

from .network import VoiceNetwork

WEIGHT_DECAY = 0.05


class Optimiser:
    """Matrices are orthogonalised in blocks of the network's `width` rows."""

    def __init__(self, network: VoiceNetwork) -> None:
        self.width = network.width
        others: list[Tensor] = []
        self.groups: dict[int, list[Tensor]] = defaultdict(list)
        for name, parameter in network.named_parameters():
            (self.groups[parameter.shape[1]] if "weight" in name else others).append(parameter)
        self.momenta: dict[int, Tensor] = {}
        self.adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        for column_count, parameters in self.groups.items():
            gradient = torch.cat([cast(Tensor, parameter.grad) for parameter in parameters]).view(
                -1, self.width, column_count
            )
            momentum = self.momenta.setdefault(column_count, torch.zeros_like(gradient)).lerp_(
                gradient, 0.05
            )
            update = gradient.lerp(momentum, 0.95)
            update = update / (update.norm(dim=(1, 2), keepdim=True) + 1e-12)
            # Newton-Schulz iteration.
            for _ in range(5):
                gram = update @ update.mT
                update = torch.baddbmm(
                    update,
                    torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315),
                    update,
                    beta=3.4445,
                )
            updates = update.flatten(0, 1).split([len(parameter) for parameter in parameters])
            torch._foreach_mul_(parameters, 1 - learning_rate * WEIGHT_DECAY)
            torch._foreach_add_(
                parameters,
                updates,
                alpha=-learning_rate * 0.2 * max(self.width, column_count) ** 0.5,
            )
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self.momenta, "adam": self.adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.momenta = state["momenta"]
        self.adam.load_state_dict(state["adam"])
