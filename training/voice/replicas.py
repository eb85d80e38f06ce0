"""Data parallelism on a CPU: under `torchrun`, each process is a replica with its own batches.

Two single-threaded replicas are about 1.6 times as fast as one process with two threads.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, distributed


def connect_replicas() -> None:
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("gloo")


def get_rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def get_replica_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def sum_over_replicas(values: Tensor) -> Tensor:
    """Overwrites `values` with the sum, and returns it."""
    if distributed.is_initialized():
        distributed.all_reduce(values)
    return values


@contextmanager
def run_rank_zero_first() -> Iterator[None]:
    """The other replicas enter the block after the replica of rank 0 has left it."""
    if get_rank() > 0:
        distributed.barrier()
    yield
    if get_rank() == 0 and distributed.is_initialized():
        distributed.barrier()
