"""Tests of the bleed metrics, and of the call to each canceller."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pytest

from .audio import COMMAND_PATH, SAMPLE_RATE, Audio, compute_level_db
from .bleed.cancellers import cancel_with_anlms, cancel_with_quell, cancel_with_speex
from .bleed.scenes import mix_crosstalk
from .scenes.signals import generate_noise


def test_metrics_measure_a_known_attenuation() -> None:
    impulse_response = np.r_[1, generate_noise(SAMPLE_RATE // 10, 3) / 10]
    (mixture,) = mix_crosstalk(
        [generate_noise(SAMPLE_RATE, 1), generate_noise(SAMPLE_RATE, 2)], [impulse_response]
    )
    metrics = mixture.score_output(
        np.add(mixture.target, mixture.interference / 10, dtype=np.float32)
    )
    assert metrics["attenuation"] == pytest.approx(20, abs=0.01)
    assert metrics["SNR improvement"] == pytest.approx(20, abs=0.01)
    # The noise floor is 55 dB below the target.
    assert metrics["target SDR"] == pytest.approx(75, abs=1)


@pytest.mark.parametrize(
    "cancel", [partial(cancel_with_quell, COMMAND_PATH), cancel_with_speex, cancel_with_anlms]
)
def test_each_canceller_attenuates_a_delayed_reference(cancel: Callable[..., Audio]) -> None:
    reference = generate_noise(10 * SAMPLE_RATE, 1) / 10
    track = np.roll(reference, SAMPLE_RATE // 100) / 5
    output = cancel(track, reference)
    assert len(output) == len(track)
    assert compute_level_db(output[-2 * SAMPLE_RATE : -SAMPLE_RATE]) < compute_level_db(track) - 3
