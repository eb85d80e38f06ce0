from dataclasses import replace

import numpy as np
import pytest
import torch

from training import model_file
from training.__main__ import TASKS
from training.batches import pack_chunks
from training.tests.conftest import read_shipped_weights
from training.trainer import RunConfig, train

CPU = torch.device("cpu")


def make_task(name):
    torch.manual_seed(1)
    task = TASKS[name](CPU, False)
    task.batch_size, task.validation_batches, task.validation_mixtures = 4, 1, 4
    return task


@pytest.mark.parametrize("name", TASKS)
def test_shipped_weights_round_trip_through_the_trainer(name):
    network = make_task(name).network
    model_file.load_weights(network, read_shipped_weights(name))
    assert model_file.encode_network(network) == read_shipped_weights(name)


def test_truncated_or_mismatched_weights_are_rejected():
    for file in (read_shipped_weights("voice"), read_shipped_weights("noise")[:-4]):
        with pytest.raises(ValueError, match="another network"):
            model_file.load_weights(make_task("noise").network, file)


def test_training_lowers_the_loss_exports_and_resumes(corpora, tmp_path, capsys):
    task = make_task("noise")
    rng = np.random.default_rng(5)
    batch = pack_chunks(
        [chunk for _ in range(4) for chunk in task.generate_chunks(rng, corpora[0])[:1]]
    ).unpack_batch()

    def compute_loss(task):
        with torch.no_grad():
            return float(
                sum(task.compute_losses(batch, task.make_initial_state(batch))[0].values())
            )

    initial_loss = compute_loss(task)
    config = RunConfig(
        tmp_path / "saved.pt", tmp_path / "best.weights", CPU, 60, 60, 0.015, 4, 40, 1, 1, 0
    )
    data_task = make_task("noise")
    train(task, data_task, *corpora, config)
    assert compute_loss(task) < initial_loss - 0.1

    exported = make_task("noise")
    model_file.load_weights(exported.network, config.weights_path.read_bytes())
    assert compute_loss(exported) == pytest.approx(compute_loss(task), rel=1e-4)

    capsys.readouterr()
    resumed = make_task("noise")
    train(resumed, data_task, *corpora, replace(config, step_count=61, worker_count=2))
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["61"]
    assert compute_loss(resumed) < initial_loss - 0.1
