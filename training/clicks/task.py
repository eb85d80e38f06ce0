"""Training task for the click network: the engine's candidates, and a loss through its solver."""

import numpy as np
import quell_engine
import torch
from numpy.random import Generator, default_rng
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, huber_loss, pad

from .. import model_file
from ..corpus import Audio, Corpus
from ..layers import RecurrentState
from ..task import Chunk
from .mixtures import generate_mixtures
from .network import FEATURE_COUNT, LOG_WEIGHT_RANGE, ClickNetwork
from .solver import ORDER_COUNT, PRIOR_SIZE, SEGMENT_COUNT, SPAN_LENGTH, TAP_COUNT, ClickSolver

# The columns of an example: the features, a row of AᵀA, AᵀA·x, the true click, the prediction error
# floor, the mixture's and the span's reference energies, and the importance weight.
COLUMN_WIDTHS = [FEATURE_COUNT, TAP_COUNT, SPAN_LENGTH, SPAN_LENGTH, 1, 2, 1]
EXAMPLES_PER_CHUNK = 8
# The fraction of a mixture's click energy that no repair is expected to remove.
RESIDUAL_FRACTION = 0.07
# The weight of an error relative to its span, where that relative to its mixture has weight 1.
LOCAL_WEIGHT = 0.004
# The fixed cost of a repair. Higher saves CPU time in the engine, and leaves more faint clicks.
REPAIR_COST = 0.004
# A candidate with this expected cost is sampled once on average.
REFERENCE_COST = 0.3
# The weight of the distance to the oracle prior, an auxiliary loss that speeds convergence.
ORACLE_WEIGHT = 0.01
# The interval, in mixtures, at which the engine's weights are updated.
WEIGHT_SYNC_MIXTURES = 30


def compute_weighted_energy(errors: Tensor) -> Tensor:
    """The energy of `errors` along the last axis, with pre-emphasis."""
    return 0.3 * errors.square().sum(-1) + pad(errors, (1, 1)).diff().square().sum(-1)


def compute_error_cost(errors: Tensor, reference_energies: Tensor) -> Tensor:
    """The log of the factor by which `errors` raise the mixture's error energy, and the span's."""
    ratios = compute_weighted_energy(errors)[:, None] / reference_energies
    mixture_cost, span_cost = ratios.log1p().unbind(1)
    return mixture_cost + LOCAL_WEIGHT * span_cost


def compute_oracle_log_prior(click: Tensor, error_floor: Tensor) -> Tensor:
    """The log₂ prior weights that match the power of the true `click` in each segment."""
    padded = pad(click, (2, 0))
    powers = [
        padded.diff(n=order)[:, -SPAN_LENGTH:].unflatten(1, (SEGMENT_COUNT, -1)).square().mean(2)
        for order in range(ORDER_COUNT)
    ]
    prior = error_floor / (6 * torch.stack(powers, 2).flatten(1) + error_floor / 8)
    return prior.log2().clamp(min=LOG_WEIGHT_RANGE[0])


class ClickTask:
    batch_size, mixtures_per_step, validation_mixtures = 32, 0.3, 50

    def __init__(self, device: torch.device, _bfloat16: bool) -> None:
        self.device, self.network, self.mixture_count = device, ClickNetwork().to(device), 0

    def generate_examples(self, rng: Generator, corpus: Corpus) -> Tensor:
        if self.mixture_count % WEIGHT_SYNC_MIXTURES == 0:
            self.engine_model = quell_engine.ClickModel(model_file.encode_network(self.network))
        self.mixture_count += 1
        mixtures = generate_mixtures(rng, corpus)
        return torch.cat([self.sample_candidates(rng, *mixture) for mixture in mixtures])

    def sample_candidates(
        self, rng: Generator, clean: Audio, degraded: Audio, tolerated_energy: float
    ) -> Tensor:
        """Importance sampling of the engine's candidates in `degraded`, by their expected cost."""
        candidates = self.engine_model.find_candidates(degraded)
        is_complete = torch.tensor(candidates["start_index"] >= 0)
        fields = {name: torch.tensor(values)[is_complete] for name, values in candidates.items()}
        target = torch.tensor(clean)[fields["start_index"][:, None] + torch.arange(SPAN_LENGTH)]
        click = fields["samples"] - target
        click_energy = compute_weighted_energy(torch.tensor(degraded - clean))
        mixture_energy = 0.4 * tolerated_energy + RESIDUAL_FRACTION * click_energy + 1e-6
        span_energy = target.diff().square().sum(1) + 1e-3 * mixture_energy / SPAN_LENGTH
        energies = torch.stack([mixture_energy.expand_as(span_energy), span_energy], 1)
        repair_probability = 0.01 + fields["log_odds"].sigmoid()
        false_positive_cost = REPAIR_COST + compute_error_cost(0.3 * target, energies)
        cost = compute_error_cost(click, energies) + repair_probability * false_positive_cost
        expected_count = (cost / REFERENCE_COST).sqrt().clamp(0.02, 2)
        counts = (expected_count + torch.tensor(rng.random(len(expected_count)))).long()
        inputs = [fields[name] for name in ("features", "autocorrelation", "right_hand_side")]
        columns = [*inputs, click, fields["error_floor"], energies, 1 / expected_count]
        return torch.column_stack(columns).repeat_interleave(counts, 0)

    def generate_chunks(self, rng: Generator, corpus: Corpus) -> list[Chunk]:
        rows = self.generate_examples(rng, corpus)
        order = np.resize(rng.permutation(len(rows)), len(rows) + -len(rows) % EXAMPLES_PER_CHUNK)
        return [{"rows": rows[indices]} for indices in order.reshape(-1, EXAMPLES_PER_CHUNK)]

    def make_initial_state(self, batch: Chunk) -> RecurrentState:
        return []

    def evaluate_candidates(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The log odds, the log₂ prior, and a repair's residual and change in cost."""
        features, autocorrelation, right_hand_side, click, _, energies, _ = rows.split(
            COLUMN_WIDTHS, 1
        )
        log_prior, log_odds = self.network(features).split(PRIOR_SIZE, 1)
        prior = log_prior.clamp(*LOG_WEIGHT_RANGE).exp2()
        residual = click - ClickSolver.apply(autocorrelation, right_hand_side, prior)
        repaired_cost = REPAIR_COST + compute_error_cost(residual, energies)
        cost_change = repaired_cost - compute_error_cost(click, energies)
        return log_odds[:, 0], log_prior, residual, cost_change

    def compute_losses(
        self, batch: Chunk, state: RecurrentState
    ) -> tuple[dict[str, Tensor], RecurrentState]:
        rows = batch["rows"].flatten(0, 1)
        click, error_floor, energies, importance = rows.split(COLUMN_WIDTHS, 1)[3:]
        log_odds, log_prior, residual, cost_change = self.evaluate_candidates(rows)
        # So weighted, the odds converge to a repair's expected benefit over its expected cost.
        labels = (cost_change < 0).float()
        weights = importance[:, 0] * cost_change.detach().abs() / REFERENCE_COST
        # The prior is trained on true clicks only. False positives would train it toward no repair,
        # and a click that it then failed to remove would be labelled negative from there on.
        click_energy = compute_weighted_energy(click)
        is_click = (click_energy > 0.3 * energies[:, 1]) | (click_energy > 0.02 * energies[:, 0])
        residual_ratio = compute_weighted_energy(residual[is_click]) / click_energy[is_click]
        oracle = compute_oracle_log_prior(click[is_click], error_floor[is_click])
        oracle_loss = huber_loss(log_prior[is_click], oracle, delta=3, reduction="sum")
        return {
            "repair": (residual_ratio + RESIDUAL_FRACTION).log().sum() / len(rows),
            "oracle": ORACLE_WEIGHT * oracle_loss / log_prior.numel(),
            "classification": 2 * binary_cross_entropy_with_logits(log_odds, labels, weights),
            "range": 0.01 * (log_prior - log_prior.clamp(*LOG_WEIGHT_RANGE)).square().mean(),
        }, []

    @torch.no_grad()
    def validate(self, corpus: Corpus) -> dict[str, float]:
        """Per mixture: the net cost reduction, and the cost of the repairs that raised it."""
        self.mixture_count, totals = 0, torch.zeros(2)
        for seed in range(self.validation_mixtures):
            rows = self.generate_examples(default_rng(seed), corpus).to(self.device)
            log_odds, _, _, cost_change = self.evaluate_candidates(rows)
            changes = (rows[:, -1] * cost_change)[log_odds > 0].cpu()
            totals += torch.stack([-changes.sum(), changes.clamp(min=0).sum()])
        means = (totals / self.validation_mixtures).tolist()
        return dict(zip(("cost_reduction", "false_positive_cost"), means, strict=True))

    @torch.no_grad()
    def make_fixture(self, chunk: Chunk) -> Tensor:
        features = chunk["rows"][:, 0, :FEATURE_COUNT]
        return torch.cat([features, self.network(features)], 1)
