"""The GRU recurrence on a GPU: one Triton kernel in each direction."""

import torch
import triton
import triton.language as tl
from torch import Tensor

ROWS_PER_PROGRAM = 16


@triton.jit
def forward_kernel(
    inputs: tl.tensor,
    weights: tl.tensor,
    biases: tl.tensor,
    hidden: tl.tensor,
    saved: tl.tensor,
    STEPS: tl.constexpr,
    row_count: tl.tensor,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    rows, columns = (
        tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None],
        tl.arange(0, PADDED)[None, :],
    )
    mask = (rows < row_count) & (columns < WIDTH)
    inner = tl.arange(0, PADDED)[:, None]
    weight_offsets, weight_mask = columns * WIDTH + inner, (columns < WIDTH) & (inner < WIDTH)
    reset_weights = tl.load(weights + weight_offsets, weight_mask, 0.0)
    update_weights = tl.load(weights + WIDTH * WIDTH + weight_offsets, weight_mask, 0.0)
    new_weights = tl.load(weights + 2 * WIDTH * WIDTH + weight_offsets, weight_mask, 0.0)
    reset_bias = tl.load(biases + columns, columns < WIDTH, 0.0)
    update_bias = tl.load(biases + WIDTH + columns, columns < WIDTH, 0.0)
    new_bias = tl.load(biases + 2 * WIDTH + columns, columns < WIDTH, 0.0)
    state = tl.load(hidden + rows * WIDTH + columns, mask, 0.0).to(tl.float32)
    for step in tl.range(STEPS, num_stages=3):
        row = step * row_count + rows
        source, narrow = inputs + row * 3 * WIDTH + columns, state.to(reset_weights.dtype)
        reset = tl.sigmoid(tl.load(source, mask, 0.0) + tl.dot(narrow, reset_weights) + reset_bias)
        update = tl.sigmoid(
            tl.load(source + WIDTH, mask, 0.0) + tl.dot(narrow, update_weights) + update_bias
        )
        recurrent = tl.dot(narrow, new_weights) + new_bias
        new = 2 * tl.sigmoid(2 * (tl.load(source + 2 * WIDTH, mask, 0.0) + reset * recurrent)) - 1
        state = new + update * (state - new)
        tl.store(hidden + (row + row_count) * WIDTH + columns, state, mask)
        target = saved + row * 4 * WIDTH + columns
        tl.store(target, reset, mask)
        tl.store(target + WIDTH, update, mask)
        tl.store(target + 2 * WIDTH, new, mask)
        tl.store(target + 3 * WIDTH, recurrent, mask)


@triton.jit
def backward_kernel(
    output_grads: tl.tensor,
    weights: tl.tensor,
    hidden: tl.tensor,
    saved: tl.tensor,
    input_grads: tl.tensor,
    recurrent_grads: tl.tensor,
    STEPS: tl.constexpr,
    row_count: tl.tensor,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    rows, columns = (
        tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None],
        tl.arange(0, PADDED)[None, :],
    )
    mask = (rows < row_count) & (columns < WIDTH)
    inner = tl.arange(0, PADDED)[:, None]
    weight_offsets, weight_mask = inner * WIDTH + columns, (columns < WIDTH) & (inner < WIDTH)
    reset_weights = tl.load(weights + weight_offsets, weight_mask, 0.0)
    update_weights = tl.load(weights + WIDTH * WIDTH + weight_offsets, weight_mask, 0.0)
    new_weights = tl.load(weights + 2 * WIDTH * WIDTH + weight_offsets, weight_mask, 0.0)
    state_grad = tl.zeros((ROWS, PADDED), tl.float32)
    for index in tl.range(STEPS, num_stages=3):
        row = (STEPS - 1 - index) * row_count + rows
        source = saved + row * 4 * WIDTH + columns
        reset, update = (
            tl.load(source, mask, 0.0).to(tl.float32),
            tl.load(source + WIDTH, mask, 0.0).to(tl.float32),
        )
        new, recurrent = (
            tl.load(source + 2 * WIDTH, mask, 0.0).to(tl.float32),
            tl.load(source + 3 * WIDTH, mask, 0.0),
        )
        state_grad += tl.load(output_grads + row * WIDTH + columns, mask, 0.0)
        new_grad = state_grad * (1 - update) * (1 - new * new)
        update_grad = (
            state_grad
            * (tl.load(hidden + row * WIDTH + columns, mask, 0.0) - new)
            * update
            * (1 - update)
        ).to(new_weights.dtype)
        reset_grad = (new_grad * recurrent * reset * (1 - reset)).to(new_weights.dtype)
        recurrent_grad = (new_grad * reset).to(new_weights.dtype)
        offsets = row * 3 * WIDTH + columns
        tl.store(input_grads + offsets, reset_grad, mask)
        tl.store(input_grads + offsets + WIDTH, update_grad, mask)
        tl.store(input_grads + offsets + 2 * WIDTH, new_grad, mask)
        tl.store(recurrent_grads + offsets, reset_grad, mask)
        tl.store(recurrent_grads + offsets + WIDTH, update_grad, mask)
        tl.store(recurrent_grads + offsets + 2 * WIDTH, recurrent_grad, mask)
        state_grad = (
            state_grad * update
            + tl.dot(reset_grad, reset_weights)
            + tl.dot(update_grad, update_weights)
            + tl.dot(recurrent_grad, new_weights)
        )


def launch_kernel(kernel: triton.JITFunction, shape: torch.Size, *tensors: Tensor) -> None:
    step_count, row_count, width = shape
    kernel[(triton.cdiv(row_count, ROWS_PER_PROGRAM),)](
        *tensors,
        step_count,
        row_count,
        width,
        triton.next_power_of_2(width),
        ROWS_PER_PROGRAM,
        num_warps=8,
    )


def run_forward(
    inputs: Tensor, weights: Tensor, biases: Tensor, hidden: Tensor, saved: Tensor
) -> None:
    launch_kernel(forward_kernel, hidden[1:].shape, inputs, weights, biases, hidden, saved)


def run_backward(
    output_grads: Tensor, weights: Tensor, hidden: Tensor, saved: Tensor
) -> tuple[Tensor, Tensor]:
    input_grads, recurrent_grads = saved.new_empty(2, *saved.shape[:2], len(weights))
    tensors = output_grads.contiguous(), weights, hidden, saved, input_grads, recurrent_grads
    launch_kernel(backward_kernel, output_grads.shape, *tensors)
    return input_grads, recurrent_grads
