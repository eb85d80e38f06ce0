"""The interface between the training loop and one network's data, loss and validation."""

from typing import Protocol

from numpy.random import Generator
from torch import Tensor, nn

from .corpus import Corpus
from .layers import RecurrentState

# Tensors whose first axis is time. In a batch the second is the batch.
Chunk = dict[str, Tensor]


class Task(Protocol):
    # The defaults of --batch and --fresh.
    batch_size: int
    mixtures_per_step: float

    @property
    def network(self) -> nn.Module: ...

    def generate_chunks(self, rng: Generator, corpus: Corpus) -> list[Chunk]:
        """A new mixture, split into chunks for truncated backpropagation through time."""

    def make_initial_state(self, batch: Chunk) -> RecurrentState:
        """The recurrent state for mixtures whose first chunks are `batch`."""

    def compute_losses(
        self, batch: Chunk, state: RecurrentState
    ) -> tuple[dict[str, Tensor], RecurrentState]:
        """The weighted loss terms, to be summed, and the state after `batch`."""

    def validate(self, corpus: Corpus) -> dict[str, float]:
        """Metrics on fixed mixtures. The checkpoint that maximises the first is exported."""

    def make_fixture(self, chunk: Chunk) -> Tensor:
        """Test vectors for the engine: one row per step, of the inputs and then the outputs."""
