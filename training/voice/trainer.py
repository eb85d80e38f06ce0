"""The voice network's training loop, validation and checkpoints."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ..corpus import Corpus
from .clips import (
    CLIP_LENGTH,
    ClipDataset,
    ClipPool,
    generate_talker,
    generate_vocalisations,
    split_clips,
    unpack_clips,
)
from .export import export_network
from .features import FeatureState, compute_features
from .loss import CHUNK_FRAMES, Loss, sum_terms
from .mixer import Batch, Mixer
from .network import VoiceNetwork
from .optimiser import Optimiser
from .replicas import get_rank, get_replica_count, sum_over_replicas

# Keeps half-precision gradients from underflowing.
LOSS_SCALE = 2.0**12
MAX_GRADIENT_NORM = 0.5
# The probability that a mixture starts from the state that the last one left, as after an edit.
# One row in LONG_ROW_EVERY nearly always does, so that the state cannot drift over minutes.
CARRY_PROBABILITY, LONG_CARRY_PROBABILITY, LONG_ROW_EVERY = 0.45, 0.97, 12
WARM_UP_STEPS = 200
# The learning rate falls linearly to zero over this final fraction of the run.
DECAY_FRACTION = 0.75
# The time constant, in steps, of the weights' moving average, which is validated and exported.
AVERAGE_STEPS = 400
# Validation mixes this many clips of held-out speech for each clip of held-out vocalisations.
SPEECH_VALIDATION_RATIO = 3

Metrics = dict[str, Tensor]


@dataclass
class RunConfig:
    checkpoint: Path
    export_directory: Path
    duration_s: float
    validation_count: int
    learning_rate: float
    pool_size: int
    worker_count: int
    validation_clip_count: int = 128


@dataclass
class Progress:
    step: int = 0
    elapsed_s: float = 0.0
    best_loss: float = math.inf


def average_metrics(history: list[Metrics]) -> dict[str, float]:
    stacked = {name: torch.stack([metrics[name] for metrics in history]) for name in history[0]}
    return {name: float(values.nanmean()) for name, values in stacked.items()}


def format_metrics(metrics: dict[str, float]) -> str:
    return " ".join(f"{name}={value:.4f}" for name, value in metrics.items())


class Trainer:
    def __init__(self, network: VoiceNetwork, batch_size: int, device: torch.device) -> None:
        self.network, self.batch_size, self.device = network.to(device), batch_size, device
        self.averaged_network = copy.deepcopy(self.network)
        self.loss, self.mixer = Loss().to(device), Mixer(batch_size, CLIP_LENGTH, device)
        self.optimiser, self.progress = Optimiser(network), Progress()
        self.carry_probability = torch.full((batch_size, 1), CARRY_PROBABILITY, device=device)
        self.carry_probability[::LONG_ROW_EVERY] = LONG_CARRY_PROBABILITY
        self.reset_state()

    def reset_state(self) -> None:
        self.state = self.network.make_state(self.batch_size, self.device)
        self.feature_state = FeatureState.make_zeros(self.batch_size, self.device)

    def carry_state(self) -> None:
        """Clears the state of some rows, and changes the apparent input level of the others."""
        is_carried = torch.rand_like(self.carry_probability) < self.carry_probability
        level_change = 10 ** (0.8 * torch.randn_like(self.carry_probability))
        for state in self.feature_state:
            state.nan_to_num_(0, 0, 0).mul_(is_carried)
            state[:, :-1] *= level_change
        self.state = self.state.nan_to_num() * is_carried[..., None]

    def compute_chunk_losses(self, network: VoiceNetwork, batch: Batch) -> Iterator[Metrics]:
        features, self.feature_state = compute_features(batch.observed, self.feature_state)
        for start in range(0, len(features), CHUNK_FRAMES):
            frames = slice(start, start + CHUNK_FRAMES)
            with torch.autocast(self.device.type, torch.float16, self.device.type == "cuda"):
                logits, speech_logit, self.state = network(
                    features[frames], batch.is_live, self.state
                )
            terms = self.loss(logits, speech_logit, batch.slice_frames(frames))
            yield {"loss": sum_terms(terms)} | terms

    def train_batch(self, batch: Batch, learning_rate: float) -> list[Metrics]:
        """Takes an optimiser step for each chunk of the batch."""
        self.carry_state()
        history, parameters = [], list(self.network.parameters())
        for terms in self.compute_chunk_losses(self.network, batch):
            gradients = torch.autograd.grad(terms["loss"] * LOSS_SCALE, parameters)
            flat = torch.cat([gradient.flatten() for gradient in gradients]) / LOSS_SCALE
            flat = sum_over_replicas(flat) / get_replica_count()
            norm = flat.norm()
            # A batch that overflows contributes a zero gradient.
            flat = (flat / (norm / MAX_GRADIENT_NORM).clamp(min=1)).nan_to_num(0, 0, 0)
            parts = flat.split([gradient.numel() for gradient in gradients])
            for parameter, part in zip(parameters, parts, strict=True):
                parameter.grad = part.view_as(parameter)
            self.optimiser.step(learning_rate)
            self.progress.step += 1
            self.update_average()
            metrics = {name: value.detach() for name, value in terms.items()}
            history.append(metrics | {"overflow": (~norm.isfinite()).float()})
        return history

    @torch.no_grad()
    def update_average(self) -> None:
        averages: list[Tensor] = list(self.averaged_network.parameters())
        weight = 1 / min(self.progress.step, AVERAGE_STEPS)
        torch._foreach_lerp_(averages, tuple(self.network.parameters()), weight)

    def make_validation_sets(self, corpus: Corpus, config: RunConfig) -> dict[str, list[Batch]]:
        sets = {}
        vocalisation_batches = math.ceil(
            config.validation_clip_count / (SPEECH_VALIDATION_RATIO + 1) / self.batch_size
        )
        with torch.random.fork_rng():
            for name, generate_voice, batch_count in (
                ("speech", generate_talker, SPEECH_VALIDATION_RATIO * vocalisation_batches),
                ("vocalisations", generate_vocalisations, vocalisation_batches),
            ):
                indices = range(batch_count * self.batch_size)
                dataset = ClipDataset(corpus, 0, generate_voice)
                groups = dataset.load_groups(indices, config.worker_count)
                clips = torch.cat(list(groups)).to(self.device).split(self.batch_size)
                torch.manual_seed(0)
                sets[name] = [self.mixer.mix(*unpack_clips(split_clips(rows))) for rows in clips]
        return sets

    @torch.no_grad()
    @torch.compiler.set_stance("force_eager")
    def validate(self, batches: list[Batch]) -> dict[str, float]:
        history: list[Metrics] = []
        for batch in batches:
            self.reset_state()
            history += self.compute_chunk_losses(self.averaged_network, batch)
        return average_metrics(history)

    def save_checkpoint(self, path: Path) -> None:
        states = {
            "network": self.network.state_dict(),
            "averaged_network": self.averaged_network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        }
        torch.save(states | {"progress": vars(self.progress)}, path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)

    def load_checkpoint(self, path: Path) -> None:
        saved = torch.load(path, map_location=self.device)
        self.network.load_state_dict(saved["network"])
        self.averaged_network.load_state_dict(saved["averaged_network"])
        self.optimiser.load_state_dict(saved["optimiser"])
        self.progress = Progress(**saved["progress"])

    def train_until(self, end_s: float, pool: ClipPool, config: RunConfig) -> dict[str, float]:
        progress, history = self.progress, []
        # On a CPU the schedule counts core time, so that other load does not shorten the run.
        read_clock = time.monotonic if self.device.type == "cuda" else time.process_time
        initial_s, origin = progress.elapsed_s, read_clock()
        while progress.elapsed_s < end_s:
            decay = (1 - progress.elapsed_s / config.duration_s) / DECAY_FRACTION
            learning_rate = config.learning_rate * min(
                (progress.step + 1) / WARM_UP_STEPS, 1, decay
            )
            history += self.train_batch(
                self.mixer.mix(*pool.draw_clips(self.batch_size)), learning_rate
            )
            interval_s = sum_over_replicas(torch.tensor(read_clock() - origin))
            progress.elapsed_s = initial_s + float(interval_s)
        return average_metrics(history)

    def validate_and_save(self, validation_sets: dict[str, list[Batch]], config: RunConfig) -> None:
        validation_loss = 0.0
        for name, batches in validation_sets.items():
            metrics = self.validate(batches)
            validation_loss += metrics["loss"] * len(batches)
            print(f"  held-out {name}:", format_metrics(metrics), flush=True)
        if validation_loss < self.progress.best_loss:
            self.progress.best_loss = validation_loss
            export_network(self.averaged_network, config.export_directory)
        self.save_checkpoint(config.checkpoint)

    def run(self, corpus: Corpus, validation_corpus: Corpus, config: RunConfig) -> None:
        """Resumes from the checkpoint, and exports the weights with the least validation loss."""
        if config.checkpoint.exists():
            self.load_checkpoint(config.checkpoint)
        progress, is_rank_zero = self.progress, get_rank() == 0
        validation_sets = (
            self.make_validation_sets(validation_corpus, config) if is_rank_zero else {}
        )
        seed = progress.step * get_replica_count() + get_rank() + 1
        torch.manual_seed(seed)
        dataset = ClipDataset(corpus, seed)
        pool = ClipPool(dataset, config.pool_size, config.worker_count, self.device)
        while progress.elapsed_s < config.duration_s:
            end_s = progress.elapsed_s + config.duration_s / config.validation_count
            metrics = self.train_until(min(end_s, config.duration_s), pool, config)
            if is_rank_zero:
                print(f"{progress.elapsed_s:.0f} s, step {progress.step}:", format_metrics(metrics))
                self.validate_and_save(validation_sets, config)
        pool.close()
