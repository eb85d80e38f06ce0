"""The engine's click solver as a differentiable function of the prior.

The click estimate is `c = M⁻¹b`, with `M = AᵀA + Σₖ Δᵏᵀ·diag(wₖ)·Δᵏ` for the difference orders
k = 0, 1, 2. With the adjoint `u = M⁻¹·∂L/∂c`, the gradient is `∂L/∂wₖ = −(Δᵏu)·(Δᵏc)`.
"""

from typing import Any

import quell_engine
import torch
from torch import Tensor
from torch.nn.functional import pad

# The length of the prediction-error filter `A`, the samples that a repair changes, and the segments
# of that span, in each of which the weights are constant.
TAP_COUNT, SPAN_LENGTH, SEGMENT_COUNT = 32, 176, 22
ORDER_COUNT = 3
PRIOR_SIZE = SEGMENT_COUNT * ORDER_COUNT


def solve_in_engine(autocorrelation: Tensor, right_hand_side: Tensor, prior: Tensor) -> Tensor:
    arrays = (rows.detach().cpu().numpy() for rows in (autocorrelation, right_hand_side, prior))
    return prior.new_tensor(quell_engine.solve_clicks(*arrays))


class ClickSolver(torch.autograd.Function):
    """Each row of the arguments is one system. Only `prior` receives a gradient."""

    @staticmethod
    def forward(
        context: Any, autocorrelation: Tensor, right_hand_side: Tensor, prior: Tensor
    ) -> Tensor:
        click = solve_in_engine(autocorrelation, right_hand_side, prior)
        context.save_for_backward(autocorrelation, prior, click)
        return click

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        autocorrelation, prior, click = context.saved_tensors
        adjoint = solve_in_engine(autocorrelation, gradients[0], prior)
        padded = pad(torch.stack([click, adjoint]), (2, 2))
        segment_sums = []
        for order in range(ORDER_COUNT):
            products = padded.diff(n=order)[..., 2 - order :].prod(0)
            sums = products[:, :SPAN_LENGTH].unflatten(1, (SEGMENT_COUNT, -1)).sum(2)
            # The differences that extend past the span use the last segment's weights.
            sums[:, -1] += products[:, SPAN_LENGTH:].sum(1)
            segment_sums.append(sums)
        return None, None, -torch.stack(segment_sums, 2).flatten(1)
