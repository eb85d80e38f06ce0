"""Data loading: generates mixtures, pools them, and batches their chunks for truncated BPTT."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from .task import Chunk


class PackedChunks(NamedTuple):
    """One row per chunk. One tensor transfers between processes and devices faster than many."""

    rows: Tensor
    shapes: dict[str, torch.Size]

    def to(self, device: torch.device) -> "PackedChunks":
        return PackedChunks(self.rows.to(device, non_blocking=True), self.shapes)

    def unpack_batch(self) -> Chunk:
        parts = self.rows.split([math.prod(shape) for shape in self.shapes.values()], 1)
        return {
            name: part.view(-1, *shape).transpose(0, 1).contiguous().float()
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }


def pack_chunks(chunks: list[Chunk]) -> PackedChunks:
    rows = [torch.cat([part.flatten() for part in chunk.values()]) for chunk in chunks]
    return PackedChunks(torch.stack(rows), {name: part.shape for name, part in chunks[0].items()})


class MixtureDataset(IterableDataset[PackedChunks]):
    """An infinite sequence of mixtures, seeded differently in each worker."""

    def __init__(self, generate_chunks: Callable[[Generator], list[Chunk]], *seed: int) -> None:
        self.generate_chunks, self.seed = generate_chunks, seed

    def __iter__(self) -> Iterator[PackedChunks]:
        worker = get_worker_info()
        rng = default_rng([*self.seed, worker.id if worker else 0])
        while True:
            if chunks := self.generate_chunks(rng):
                yield pack_chunks(chunks)

    def start_workers(self, worker_count: int, device: torch.device) -> Iterator[PackedChunks]:
        """If `worker_count` is 0, this process generates each mixture on demand."""
        loader = DataLoader(
            self,
            batch_size=None,
            num_workers=worker_count,
            collate_fn=lambda mixture: mixture,
            # Forked workers inherit the corpus, which is too large to pickle.
            multiprocessing_context="fork" if worker_count else None,
            prefetch_factor=8 if worker_count else None,
        )
        return (mixture.to(device) for mixture in loader)


def repeat_randomly(rng: Generator, chunks: list[Tensor]) -> list[Tensor]:
    """Loops 1.5 % of the mixtures 2 to 15 times, to penalise slow drift of the recurrent state."""
    return chunks + chunks[1:] * int(rng.integers(2, 16) if rng.random() < 0.015 else 0)


def stream_batches(
    rng: Generator,
    mixtures: Iterator[PackedChunks],
    batch_size: int,
    mixtures_per_step: float,
    pool_size: int,
) -> Iterator[tuple[PackedChunks, Tensor]]:
    """Yields chunks that continue the previous batch's, and a mask of those that start a mixture.

    Generating a mixture costs more than training on it, so they are drawn from the latest
    `pool_size`.
    """
    pool: deque[PackedChunks] = deque(maxlen=pool_size)
    pending_chunks: list[list[Tensor]] = [[] for _ in range(batch_size)]
    mixtures_due = pool_size / 10
    while True:
        pool.extend(islice(mixtures, math.ceil(mixtures_due)))
        mixtures_due += mixtures_per_step - math.ceil(mixtures_due)
        is_new_mixture = torch.tensor([not chunks for chunks in pending_chunks])
        pending_chunks = [
            chunks or repeat_randomly(rng, list(pool[rng.integers(len(pool))].rows))
            for chunks in pending_chunks
        ]
        rows = torch.stack([chunks.pop(0) for chunks in pending_chunks])
        yield PackedChunks(rows, pool[0].shapes), is_new_mixture.to(rows.device, non_blocking=True)
