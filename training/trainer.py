"""The training loop of any `Task`, with resumable checkpoints."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from numpy.random import default_rng
from pytorch_optimizer import SOAP
from torch import Tensor

from . import model_file
from .batches import MixtureDataset, stream_batches
from .corpus import Corpus
from .layers import RecurrentState, carry_state
from .task import Task

WARM_UP_STEPS = 100
# The learning rate decays linearly to zero over this final fraction of the steps.
DECAY_FRACTION = 0.6
# The interval at which the weights are copied to the task that generates the data.
WEIGHT_SYNC_STEPS = 20


@dataclass
class RunConfig:
    checkpoint_path: Path
    # The best weights are written here, next to a fixture for the engine's inference test.
    weights_path: Path
    device: torch.device
    step_count: int
    validation_interval: int
    learning_rate: float
    batch_size: int
    pool_size: int
    seed: int
    mixtures_per_step: float
    worker_count: int


def export_weights(task: Task, corpus: Corpus, config: RunConfig) -> None:
    mixture = next(iter(MixtureDataset(lambda rng: task.generate_chunks(rng, corpus), 0)))
    config.weights_path.parent.mkdir(parents=True, exist_ok=True)
    config.weights_path.write_bytes(model_file.encode_network(task.network))
    fixture = task.make_fixture(
        mixture._replace(rows=mixture.rows[:1]).to(config.device).unpack_batch()
    )
    fixture.cpu().numpy().astype("<f4").tofile(config.weights_path.with_suffix(".fixture"))


def train(
    task: Task, data_task: Task, corpus: Corpus, validation_corpus: Corpus, config: RunConfig
) -> None:
    """`data_task` is a copy of `task` on the CPU, with which the workers generate mixtures."""
    network, step_count, best_score = task.network, 0, -float("inf")
    optimiser = SOAP(
        network.parameters(),
        betas=(0.95, 0.98),
        weight_decay=0.02,
        precondition_frequency=20,
        max_precondition_dim=400,
    )
    if config.checkpoint_path.exists():
        checkpoint = torch.load(config.checkpoint_path, map_location=config.device)
        network.load_state_dict(checkpoint["network"])
        optimiser.load_state_dict(checkpoint["optimiser"])
        step_count, best_score = checkpoint["step"], checkpoint["best"]

    data_task.network.share_memory().load_state_dict(network.state_dict())
    dataset = MixtureDataset(
        lambda rng: data_task.generate_chunks(rng, corpus), config.seed, step_count, 1
    )
    mixture_iterator = dataset.start_workers(config.worker_count, config.device)
    batches = stream_batches(
        default_rng([config.seed, step_count]),
        mixture_iterator,
        config.batch_size,
        config.mixtures_per_step,
        config.pool_size,
    )
    state: RecurrentState = []
    while step_count < config.step_count:
        steps = range(step_count, min(step_count + config.validation_interval, config.step_count))
        totals: dict[str, Tensor | float] = defaultdict(float)
        started = time.monotonic()
        for step, (chunks, is_new_mixture) in zip(steps, batches, strict=False):
            batch = chunks.unpack_batch()
            initial_state = task.make_initial_state(batch)
            terms, state = task.compute_losses(
                batch, carry_state(state or initial_state, initial_state, is_new_mixture)
            )
            network.zero_grad()
            torch.stack(list(terms.values())).sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
            schedule = min(
                (step + 1) / WARM_UP_STEPS,
                1,
                (config.step_count - step) / (config.step_count * DECAY_FRACTION),
            )
            optimiser.param_groups[0]["lr"] = config.learning_rate * schedule
            optimiser.step()
            for name, value in terms.items():
                totals[name] += value.detach() / len(steps)
            if step % WEIGHT_SYNC_STEPS == 0:
                data_task.network.load_state_dict(network.state_dict())

        step_count, seconds = steps.stop, time.monotonic() - started
        scores = task.validate(validation_corpus)
        if (score := next(iter(scores.values()))) > best_score:
            best_score = score
            export_weights(task, validation_corpus, config)
        states = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        temporary_path = config.checkpoint_path.with_suffix(".partial")
        torch.save({**states, "step": step_count, "best": best_score}, temporary_path)
        temporary_path.replace(config.checkpoint_path)
        print(
            f"step {step_count} ({seconds:.0f} s): {format_metrics(totals)}; "
            f"validation: {format_metrics(scores)}",
            flush=True,
        )


def format_metrics(metrics: Mapping[str, Tensor | float]) -> str:
    return " ".join(f"{name} {value:.4f}" for name, value in metrics.items())
