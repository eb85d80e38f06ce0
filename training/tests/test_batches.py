from itertools import count, islice

import torch
from numpy.random import default_rng

from training.batches import MixtureDataset, pack_chunks, stream_batches

CPU = torch.device("cpu")


def test_unpacking_stacks_the_chunks_along_the_batch_axis():
    chunks = [{"a": torch.rand(5, 2, 3).half(), "b": torch.rand(4) > 0.5} for _ in range(3)]
    batch = pack_chunks(chunks).unpack_batch()
    for name in "ab":
        assert batch[name].equal(torch.stack([chunk[name] for chunk in chunks], 1).float())


def test_workers_generate_distinct_mixtures_reproducibly():
    def draw_values(seed):
        mixtures = MixtureDataset(lambda rng: [{"value": torch.tensor([rng.random()])}], seed)
        return [mixture.rows.item() for mixture in islice(mixtures.start_workers(2, CPU), 8)]

    assert draw_values(1) == draw_values(1)
    assert len({*draw_values(1), *draw_values(2)}) == 16


def test_batches_keep_chunk_order_and_consume_mixtures_at_the_configured_rate():
    numbers = count()
    mixtures = (
        pack_chunks([{"index": torch.tensor([10 * n + i])} for i in range(2)]) for n in numbers
    )
    previous_index = None
    for chunks, is_new_mixture in islice(stream_batches(default_rng(0), mixtures, 4, 0.25, 20), 41):
        index = chunks.unpack_batch()["index"][0]
        assert is_new_mixture.equal(index % 10 == 0)
        assert (
            previous_index is None or (index // 10 == previous_index // 10)[~is_new_mixture].all()
        )
        previous_index = index
    assert next(numbers) == 2 + 10
