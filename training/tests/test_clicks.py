import numpy as np
import pytest
import quell_engine
import torch

from training import model_file
from training.batches import pack_chunks
from training.clicks.network import LOG_WEIGHT_RANGE, ClickNetwork
from training.clicks.solver import (
    ORDER_COUNT,
    PRIOR_SIZE,
    SEGMENT_COUNT,
    SPAN_LENGTH,
    TAP_COUNT,
    ClickSolver,
)
from training.clicks.task import ClickTask
from training.tests.conftest import make_syllables, read_shipped_weights
from training.trainer import RunConfig, train

CPU = torch.device("cpu")
CLICK_INDEX = 8_400


def make_systems(row_count):
    """The autocorrelations of random filters, right-hand sides, and priors from 2⁻⁴ to 2⁴."""
    rng = np.random.default_rng(1)
    filters = rng.normal(size=(row_count, TAP_COUNT)) * 0.8 ** np.arange(TAP_COUNT)
    return [
        torch.tensor(np.array(values), dtype=torch.float32)
        for values in (
            [np.correlate(taps, taps, "full")[TAP_COUNT - 1 :] for taps in filters],
            rng.normal(size=(row_count, SPAN_LENGTH)),
            2 ** rng.uniform(-4, 4, (row_count, PRIOR_SIZE)),
        )
    ]


def solve_dense(autocorrelation, right_hand_side, prior):
    """The same normal equations as dense matrices in double precision, for autograd."""
    index = torch.arange(SPAN_LENGTH)
    lags = torch.nn.functional.pad(autocorrelation.double(), (0, SPAN_LENGTH))
    matrix = lags[:, (index[:, None] - index).abs()]
    segments = torch.arange(SPAN_LENGTH + 2) // (SPAN_LENGTH // SEGMENT_COUNT)
    weights = prior.double().unflatten(1, (-1, ORDER_COUNT))[
        :, segments.clamp(max=SEGMENT_COUNT - 1)
    ]
    difference = torch.eye(SPAN_LENGTH + 2, SPAN_LENGTH).double()
    for order in range(ORDER_COUNT):
        matrix = matrix + difference.T @ (weights[..., order, None] * difference)
        difference = difference - difference.roll(1, 0)
    return torch.linalg.solve(matrix, right_hand_side.double()).float()


def make_recording():
    """The target, and the same with one corrupt sample at `CLICK_INDEX`."""
    clean = make_syllables(np.random.default_rng(1), 48_000, 1).astype(np.float32)
    degraded = clean.copy()
    degraded[CLICK_INDEX] += 0.5
    return clean, degraded


def test_solution_and_gradient_match_autograd_through_a_dense_solver():
    autocorrelation, right_hand_side, prior = make_systems(4)
    prior.requires_grad_()
    output_gradient = torch.randn(4, SPAN_LENGTH, generator=torch.Generator().manual_seed(1))
    results = []
    for solve in (ClickSolver.apply, solve_dense):
        click = solve(autocorrelation, right_hand_side, prior)
        results.append((click, *torch.autograd.grad(click, prior, output_gradient)))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("seed", [1, 2])
@torch.no_grad()
def test_engine_scores_candidates_with_the_given_weights(seed):
    torch.manual_seed(seed)
    network = ClickNetwork()
    model = quell_engine.ClickModel(model_file.encode_network(network))
    candidates = model.find_candidates(make_recording()[1])
    assert len(candidates["log_odds"]) > 0
    expected = network(torch.from_numpy(candidates["features"]))[:, -1]
    assert candidates["log_odds"] == pytest.approx(expected.numpy(), abs=1e-4)


@torch.no_grad()
def test_shipped_prior_recovers_a_click_from_the_candidates_equations():
    clean, degraded = make_recording()
    network, weights = ClickNetwork(), read_shipped_weights("clicks")
    model_file.load_weights(network, weights)
    candidates = quell_engine.ClickModel(weights).find_candidates(degraded)
    row = candidates["log_odds"].argmax()
    best = {name: torch.from_numpy(values[row : row + 1]) for name, values in candidates.items()}
    start = int(best["start_index"])
    assert start <= CLICK_INDEX < start + SPAN_LENGTH

    prior = network(best["features"])[:, :-1].clamp(*LOG_WEIGHT_RANGE).exp2()
    click = ClickSolver.apply(best["autocorrelation"], best["right_hand_side"], prior)
    residual = (best["samples"] - click)[0].numpy() - clean[start : start + SPAN_LENGTH]
    assert np.square(residual).sum() < 0.01 * 0.5**2


def test_training_lowers_the_residual_and_exports_a_network_whose_repairs_help(corpora, tmp_path):
    torch.manual_seed(1)
    task, data_task, exported = (ClickTask(CPU, False) for _ in range(3))
    task.validation_mixtures = exported.validation_mixtures = 20
    rng = np.random.default_rng(5)
    chunks = [chunk for _ in range(4) for chunk in task.generate_chunks(rng, corpora[0])]
    batch = pack_chunks(chunks).unpack_batch()
    initial_losses, _ = task.compute_losses(batch, [])

    config = RunConfig(
        checkpoint_path=tmp_path / "clicks.pt",
        weights_path=tmp_path / "clicks.weights",
        device=CPU,
        step_count=400,
        validation_interval=400,
        learning_rate=3e-3,
        batch_size=task.batch_size,
        pool_size=100,
        seed=1,
        mixtures_per_step=task.mixtures_per_step,
        worker_count=0,
    )
    train(task, data_task, *corpora, config)
    model_file.load_weights(exported.network, config.weights_path.read_bytes())
    losses, _ = exported.compute_losses(batch, [])
    assert losses["repair"] < initial_losses["repair"]
    # A network that repairs nothing scores 0.
    assert exported.validate(corpora[1])["cost_reduction"] > 0
