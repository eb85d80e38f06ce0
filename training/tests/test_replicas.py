import torch
from torch import distributed, multiprocessing
from torch.nn.utils import parameters_to_vector

from training.voice.clips import CLIP_LENGTH, ROOM_LENGTH
from training.voice.network import VoiceNetwork
from training.voice.trainer import Trainer


def train_one_batch(data_seed):
    torch.manual_seed(0)
    trainer = Trainer(VoiceNetwork(16, 1), 1, torch.device("cpu"))
    torch.manual_seed(data_seed)
    clips = [torch.randn(1, length) for length in (CLIP_LENGTH, CLIP_LENGTH, ROOM_LENGTH)]
    trainer.train_batch(trainer.mixer.mix(*clips), 0.01)
    return parameters_to_vector(trainer.network.parameters()).detach()


def run_replica(rank, directory):
    distributed.init_process_group("gloo", (directory / "store").as_uri(), rank=rank, world_size=2)
    torch.save(train_one_batch(rank), directory / f"{rank}.pt")
    distributed.destroy_process_group()


def test_replicas_with_different_batches_keep_equal_weights(tmp_path):
    multiprocessing.spawn(run_replica, (tmp_path,), nprocs=2)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert first.equal(second)
    assert not first.allclose(train_one_batch(0), atol=1e-3)
