"""The GRU recurrence on a CPU: a few in-place operations for each step."""

import torch
from torch import Tensor


def run_forward(
    inputs: Tensor, weights: Tensor, biases: Tensor, hidden: Tensor, saved: Tensor
) -> None:
    """`saved` gets the reset gate, the update gate, the projected state and the candidate."""
    width, weights = hidden.shape[-1], weights.T.contiguous()
    steps = zip(
        hidden[:-1],
        hidden[1:],
        *inputs.split(2 * width, -1),
        saved[..., : 3 * width],
        saved[..., : 2 * width],
        *saved.split(width, -1),
        strict=True,
    )
    for state, next_state, gate_input, candidate_input, projected, gates, *parts in steps:
        reset, update, recurrent, candidate = parts
        torch.addmm(biases, state, weights, out=projected)
        gates.add_(gate_input).sigmoid_()
        candidate.copy_(torch.addcmul(candidate_input, reset, recurrent).tanh_())
        torch.lerp(candidate, state, update, out=next_state)


@torch.compile(dynamic=False)
def compute_derivatives(states: Tensor, saved: Tensor) -> tuple[Tensor, Tensor]:
    """The next state's derivatives by the projected state and by the candidate's input."""
    reset, update, recurrent, candidate = saved.chunk(4, -1)
    by_candidate = (1 - update) * (1 - candidate * candidate)
    by_reset = by_candidate * recurrent * reset * (1 - reset)
    by_update = (states - candidate) * update * (1 - update)
    return torch.stack([by_reset, by_update, by_candidate * reset], -2), by_candidate


def run_backward(
    output_grads: Tensor, weights: Tensor, hidden: Tensor, saved: Tensor
) -> tuple[Tensor, Tensor]:
    # Each step multiplies its derivatives by the state's gradient, in place.
    gate_grads, candidate_grads = compute_derivatives(hidden[:-1], saved.detach())
    recurrent_grads, updates = gate_grads.flatten(-2), saved.chunk(4, -1)[1]
    state_grad = torch.zeros_like(hidden[0])
    steps = zip(output_grads, gate_grads, recurrent_grads, candidate_grads, updates, strict=True)
    for output_grad, gate_grad, recurrent_grad, candidate_grad, update in reversed(list(steps)):
        state_grad += output_grad
        gate_grad *= state_grad[:, None]
        candidate_grad *= state_grad
        state_grad.mul_(update).addmm_(recurrent_grad, weights)
    return torch.cat([gate_grads[:, :, :2].flatten(-2), candidate_grads], -1), recurrent_grads
