import numpy as np
import pytest
import torch

from training import model_file
from training.tests.conftest import ROOT, read_shipped_weights
from training.voice.clips import CLIP_LENGTH, ClipDataset, split_clips, unpack_clips
from training.voice.export import list_layers, load_weights, make_fixture
from training.voice.features import FeatureState, compute_features
from training.voice.loss import CHUNK_FRAMES, Loss, sum_terms
from training.voice.mixer import Mixer
from training.voice.network import VoiceNetwork
from training.voice.stft import HOP_SIZE, compute_stft, make_window, overlap_add
from training.voice.trainer import RunConfig, Trainer

CPU = torch.device("cpu")


def make_network(seed=0, width=16, block_count=1):
    torch.manual_seed(seed)
    return VoiceNetwork(width, block_count)


def make_noise(hop_count):
    return torch.randn(1, hop_count * HOP_SIZE, generator=torch.Generator().manual_seed(1))


def extract_features(audio):
    spectrum = compute_stft(audio, make_window())
    return compute_features(spectrum, FeatureState.make_zeros(1, CPU))[0]


@pytest.fixture(scope="module")
def batch(corpora):
    clips = next(ClipDataset(corpora[0], 1).load_groups(range(2), 0))
    torch.manual_seed(1)
    return Mixer(2, CLIP_LENGTH, CPU).mix(*unpack_clips(split_clips(clips)))


def test_overlap_add_inverts_the_stft():
    audio, window = make_noise(20), make_window()
    hops = overlap_add(torch.fft.irfft(compute_stft(audio, window)), window)
    torch.testing.assert_close(hops.flatten(), audio[0, : 17 * HOP_SIZE], atol=1e-5, rtol=0)


def test_features_do_not_depend_on_the_level():
    audio = make_noise(20)
    expected = extract_features(audio)
    torch.testing.assert_close(extract_features(audio * 1e-4), expected, atol=1e-3, rtol=0)


@torch.no_grad()
def test_streamed_chunks_match_one_pass_over_the_same_frames():
    network, features, is_live = make_network(), extract_features(make_noise(20)), torch.zeros(1)
    expected = network(features, is_live, network.make_state(1, CPU))[0]
    first, _, state = network(features[:8], is_live, network.make_state(1, CPU))
    second = network(features[8:], is_live, state)[0]
    torch.testing.assert_close(torch.cat([first, second]), expected, atol=1e-4, rtol=0)


def test_clips_are_finite_and_fixed_by_seed_and_index(corpora):
    dataset = ClipDataset(corpora[0], 1)
    clips = [dataset[index] for index in range(6)]
    assert all(clip.isfinite().all() for clip in clips)
    assert clips[5].equal(ClipDataset(corpora[0], 1)[5])
    assert not clips[5].equal(ClipDataset(corpora[0], 2)[5])


def test_loss_is_lowest_for_unity_gain_on_clean_input(batch):
    spectrum = compute_stft(batch.target_hops.transpose(0, 1).flatten(1), make_window())
    clean = batch._replace(noisy=spectrum).slice_frames(slice(CHUNK_FRAMES))
    terms = [
        Loss()(torch.full((CHUNK_FRAMES, 2, 192, 2), logit), clean.speech, clean)
        for logit in (20.0, 2.0, 0.0)
    ]
    assert terms[0]["dip_db"] == pytest.approx(0, abs=1e-4)
    assert sum_terms(terms[0]) < sum_terms(terms[1]) < sum_terms(terms[2])


def test_residual_counts_only_the_noise_that_the_target_does_not_mask():
    target, noise = torch.zeros(20, 1, 40), torch.ones(20, 1, 40)
    target[10:] = 100
    residual_db = Loss().measure_residual_db(target + 0.1 * noise, target, noise)
    assert residual_db == pytest.approx(-10, abs=0.1)


def test_weights_file_holds_every_parameter():
    network, restored = make_network(0), make_network(1)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.normal_()
    file = model_file.encode_layers(list_layers(network))
    load_weights(restored, file)
    torch.testing.assert_close(restored.state_dict(), network.state_dict(), atol=0, rtol=0)
    with pytest.raises(ValueError, match="another network"):
        load_weights(make_network(width=32), file)


def test_shipped_fixture_is_the_output_of_the_shipped_weights():
    network = VoiceNetwork(64, 3)
    load_weights(network, read_shipped_weights("voice"))
    expected = np.fromfile(ROOT / "crates/dsp/model/voice.fixture", "<f4")
    assert np.frombuffer(make_fixture(network), "<f4") == pytest.approx(expected, abs=1e-3)


def test_training_lowers_the_loss(batch):
    trainer = Trainer(make_network(), 2, CPU)
    initial_loss = trainer.validate([batch])["loss"]
    for _ in range(4):
        trainer.train_batch(batch, 0.01)
    assert trainer.validate([batch])["loss"] < 0.95 * initial_loss


def test_run_exports_weights_and_resumes_from_its_checkpoint(corpora, batch, tmp_path):
    config = RunConfig(tmp_path / "voice.pt", tmp_path, 1e-6, 1, 0.01, 4, 0, 8)
    trainer, exported = Trainer(make_network(0), 2, CPU), make_network(1)
    trainer.run(*corpora, config)
    load_weights(exported, (tmp_path / "voice.weights").read_bytes())
    torch.testing.assert_close(
        exported.state_dict(), trainer.averaged_network.state_dict(), atol=0, rtol=0
    )

    resumed = Trainer(make_network(2), 2, CPU)
    resumed.load_checkpoint(config.checkpoint)
    assert resumed.progress == trainer.progress
    parameters = []
    for candidate in (trainer, resumed):
        candidate.reset_state()
        torch.manual_seed(0)
        candidate.train_batch(batch, 0.01)
        parameters.append([candidate.network.state_dict(), candidate.averaged_network.state_dict()])
    torch.testing.assert_close(*parameters)
