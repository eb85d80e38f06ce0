"""Training task for the noise network: chunks of features and labels, and validation."""

from itertools import pairwise

import numpy as np
import quell_engine
import torch
from numpy.random import Generator, default_rng
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from ..batches import pack_chunks
from ..corpus import Audio, Corpus
from ..layers import RecurrentState
from ..sounds.shaping import seconds_to_samples
from ..task import Chunk
from .loss import compute_losses
from .mixtures import MIXTURE_KINDS, MixtureKind, make_mixture
from .network import NoiseNetwork, update_noise_psd

STEP_SECONDS, CHUNK_STEPS = 0.032, 80
# The estimate is computed in this many bins of each band: its strongest, then random ones.
PROBE_COUNT = 4
# The engine's minimum power, as log₂.
LOG_POWER_FLOOR = -86.0
# The fractions of mixtures analysed with Live's window, and of those that start from a profile.
LIVE_FRACTION, PRIMED_FRACTION = 0.2, 0.06
# No attenuation is required in this many first steps, in which noise resembles a fricative.
WARMUP_STEPS = 3
VALIDATION_CHUNKS = 5


def to_log2_power(power: np.ndarray) -> Tensor:
    return torch.from_numpy(np.log2(power + 2**LOG_POWER_FLOOR)).half()


@torch.compile(dynamic=False)
def step_noise_estimate(
    network: NoiseNetwork, noise: Tensor, probe_weights: Tensor, *inputs: Tensor
) -> tuple[Tensor, Tensor]:
    encoded, mean_log_power, power, persistence = inputs
    excess = mean_log_power - (noise.log2() * probe_weights).sum(-1)
    coefficients = network.predict_coefficients(encoded, excess)
    noise, inflow = update_noise_psd(noise, power, persistence, coefficients)
    return noise + 2**LOG_POWER_FLOOR, inflow


def smooth_power(power: Audio) -> Audio:
    """The stationary part of `power`. Transient noise is indistinguishable from percussion."""
    smoothed = ndimage.convolve1d(power, np.array([1, 2, 2, 2, 2, 2, 1]) / 12, 0)
    stationary: Audio = np.minimum(smoothed, 2 * ndimage.median_filter(smoothed, (25, 1, 1)))
    return stationary


class NoiseTask:
    batch_size, mixtures_per_step, validation_batches = 32, 0.7, 5

    def __init__(self, device: torch.device, bfloat16: bool) -> None:
        self.device, self.network = device, NoiseNetwork().to(device)
        self.autocast = torch.autocast(device.type, torch.bfloat16, enabled=bfloat16)
        self.band_edges = np.array(quell_engine.get_noise_band_edges())
        widths = torch.from_numpy(np.diff(self.band_edges)[:, None]).float().to(device)
        # The strongest bin stands for itself, and the other probes for the rest of the band.
        others = ((widths - 1) / (PROBE_COUNT - 1)).expand(-1, PROBE_COUNT - 1)
        self.bin_counts = torch.cat([torch.ones_like(widths), others], 1)
        self.probe_weights = self.bin_counts / widths
        self.validation_set: list[list[Chunk]] = []

    def choose_probes(self, rng: Generator, power: Audio) -> NDArray[np.int64]:
        """(bands, probes) bin indices. A random choice alone would seldom include a tone."""
        mean_log_power, probes = np.log(power[len(power) // 2 :: 4]).mean(0), []
        for first, end in pairwise(self.band_edges):
            strongest = first + mean_log_power[first:end].argmax()
            others = [index for index in rng.permutation(range(first, end)) if index != strongest]
            probes.append([strongest, *np.resize(others or [strongest], PROBE_COUNT - 1)])
        return np.array(probes)

    def generate_chunks(self, rng: Generator, corpus: Corpus) -> list[Chunk]:
        kinds = list(MIXTURE_KINDS.values())
        kind = kinds[rng.choice(len(kinds), p=[kind.probability for kind in kinds])]
        chunk_count = round(rng.choice(kind.durations_seconds) / (CHUNK_STEPS * STEP_SECONDS))
        return self.make_chunks(rng, corpus, kind, chunk_count)

    def make_chunks(
        self, rng: Generator, corpus: Corpus, kind: MixtureKind, chunk_count: int
    ) -> list[Chunk]:
        """Up to `chunk_count` chunks, since the engine skips digital silence."""
        length = seconds_to_samples((chunk_count * CHUNK_STEPS + 4) * STEP_SECONDS)
        tracks, rate = make_mixture(rng, corpus, kind, length)
        is_live = rng.random() < LIVE_FRACTION
        steps = quell_engine.extract_noise_features(rate, tracks, is_live=is_live)
        power, noise_power, _ = steps["power"]
        if len(power) <= CHUNK_STEPS:
            return []
        total, noise_total = power.sum(1), noise_power.sum(1)
        programme_total = (power - noise_power).clip(0).sum(1) + 1e-30
        reference = ndimage.maximum_filter1d(programme_total, 301) + 30 * noise_total
        probes = self.choose_probes(rng, power)
        spectra = steps["persistence"], *steps["power"]
        persistence, power, noise_power, alternative = (values[:, probes] for values in spectra)
        noise = smooth_power(noise_power)
        is_same = np.array_equal(alternative, noise_power)
        alternative = noise if is_same else smooth_power(alternative)
        noise_power = np.minimum(noise_power, 6 * noise)
        is_primed = rng.random() < PRIMED_FRACTION
        # An edit can make the noise itself an entry, which is indistinguishable from programme.
        is_ambiguous = steps["is_programme"] & (
            ndimage.maximum_filter1d(total, 91) < 8 * noise_total
        )
        is_attenuation_required = (
            np.arange(len(power)) > (0 if is_primed else WARMUP_STEPS)
        ) & ~is_ambiguous
        start = noise_power[:CHUNK_STEPS].mean(0) * is_primed * 2 ** rng.normal()
        inputs = {
            "features": torch.from_numpy(steps["features"].astype(np.float16)),
            "mean_log_power": torch.from_numpy(steps["mean_log_power"].astype(np.float16)),
            "power": to_log2_power(power),
            "persistence": torch.from_numpy(persistence).half(),
        }
        # The estimate of one step is applied to the next, so the labels are shifted by one.
        labels = {
            "next_power": inputs["power"],
            "noise": to_log2_power(noise),
            "alternative": to_log2_power(alternative),
            "power_floor": to_log2_power(power / 100 + total[:, None, None] * 1e-10),
            "programme_fraction": torch.from_numpy((1 - noise_power / power).clip(0)).half(),
            "is_attenuation_required": torch.from_numpy(is_attenuation_required),
            "loudness": torch.from_numpy((60 * programme_total / reference).clip(0, 1)).half(),
        }
        sequences = inputs | {name: values[1:] for name, values in labels.items()}
        return [
            {name: values[first : first + CHUNK_STEPS] for name, values in sequences.items()}
            | {"start": to_log2_power(start[None])}
            for first in range(0, len(power) - CHUNK_STEPS, CHUNK_STEPS)
        ]

    def make_initial_state(self, batch: Chunk) -> RecurrentState:
        size = batch["start"].shape[1]
        return [
            self.network.global_lstm.make_zero_state(size),
            self.network.band_lstm.make_zero_state(size),
            batch["start"][0].exp2(),
        ]

    def compute_frame_losses(
        self, batch: Chunk, state: RecurrentState
    ) -> tuple[dict[str, Tensor], RecurrentState]:
        with self.autocast:
            encoded, states = self.network.encode_features(batch["features"], state[:2])
        noise, estimates, inflows = state[2].requires_grad_(), [], []
        for inputs in zip(
            encoded,
            batch["mean_log_power"],
            batch["power"].exp2(),
            batch["persistence"],
            strict=True,
        ):
            noise, inflow = step_noise_estimate(self.network, noise, self.probe_weights, *inputs)
            estimates.append(noise)
            inflows.append(inflow)
        terms = compute_losses(
            torch.stack(estimates), torch.stack(inflows), batch | {"bin_counts": self.bin_counts}
        )
        return terms, [*states, noise]

    def compute_losses(
        self, batch: Chunk, state: RecurrentState
    ) -> tuple[dict[str, Tensor], RecurrentState]:
        terms, state = self.compute_frame_losses(batch, state)
        return {name: values.mean() for name, values in terms.items()}, state

    def make_validation_set(self, corpus: Corpus) -> list[list[Chunk]]:
        """Mixtures of one length, with each kind in turn."""
        rng, kinds = default_rng(0), list(MIXTURE_KINDS.values())
        mixtures: list[list[Chunk]] = []
        while len(mixtures) < self.validation_batches * self.batch_size:
            kind = kinds[len(mixtures) % len(kinds)]
            if (
                len(chunks := self.make_chunks(rng, corpus, kind, VALIDATION_CHUNKS))
                >= VALIDATION_CHUNKS
            ):
                mixtures.append(chunks[:VALIDATION_CHUNKS])
        return mixtures

    def validate(self, corpus: Corpus) -> dict[str, float]:
        """Each kind's mean loss over its worst quarter, and "score", their negated mean."""
        self.validation_set = self.validation_set or self.make_validation_set(corpus)
        losses = torch.zeros(len(self.validation_set))
        for first_index in range(0, len(losses), self.batch_size):
            state: RecurrentState = []
            for chunks in zip(
                *self.validation_set[first_index : first_index + self.batch_size], strict=True
            ):
                batch = pack_chunks(list(chunks)).to(self.device).unpack_batch()
                # Gradients stay enabled, so that the compiled functions of training serve here too.
                terms, state = self.compute_frame_losses(
                    batch, state or self.make_initial_state(batch)
                )
                state = [state.detach() for state in state]
                total = torch.stack(list(terms.values())).detach().sum(0).mean(0)
                losses[first_index : first_index + self.batch_size] += (
                    total.cpu() / VALIDATION_CHUNKS
                )
        worst = {}
        for index, name in enumerate(MIXTURE_KINDS):
            if len(kind_losses := losses[index :: len(MIXTURE_KINDS)]):
                worst[name] = float(kind_losses.topk(max(len(kind_losses) // 4, 1)).values.mean())
        return {"score": -sum(worst.values()) / len(worst), **worst}

    @torch.no_grad()
    def make_fixture(self, chunk: Chunk) -> Tensor:
        features = chunk["features"][:8]
        excess = chunk["mean_log_power"][:8] - chunk["noise"][:8].mean(-1)
        encoded, _ = self.network.encode_features(features, self.make_initial_state(chunk))
        outputs = self.network.predict_coefficients(encoded, excess).flatten(2)
        return torch.cat([features, excess, outputs], -1)[:, 0]
