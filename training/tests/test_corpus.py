import math

import numpy as np
import pytest

from training import corpus
from training.noise import mixtures as noise_mixtures
from training.sounds.shaping import seconds_to_samples
from training.tests.conftest import make_syllables


def test_training_and_validation_sources_are_disjoint(corpora):
    for training, validation in zip(*corpora, strict=True):
        sources = [source.samples.tobytes() for source in training.sources + validation.sources]
        assert (len(validation.sources), len(set(sources))) == (1, 3)


def test_clean_speech_attenuates_the_floor_and_rejects_a_low_snr():
    rng = np.random.default_rng(1)
    speech = make_syllables(rng, 16_000, 4).astype(np.float32)
    before, after = (
        np.percentile(corpus.measure_frame_levels_db(audio, 512), [20, 90])
        for audio in (speech, corpus.clean_speech(speech, 16_000, 33))
    )
    assert after[0] < before[0] - 10
    assert after[1] == pytest.approx(before[1], abs=1)
    assert corpus.clean_speech(speech + rng.normal(0, 0.01, len(speech)), 16_000, 33) is None


def make_noise_mixture(rng, recordings, seed):
    kinds = list(noise_mixtures.MIXTURE_KINDS.values())
    kind = kinds[seed % len(kinds)]
    seconds = math.ceil(min(kind.durations_seconds))
    return *noise_mixtures.make_mixture(rng, recordings, kind, seconds_to_samples(seconds)), seconds


def test_mixtures_are_finite_reproducible_and_of_the_given_length(corpora):
    for seed in range(25):
        (tracks, rate, seconds), (repeated_tracks, _, _) = (
            make_noise_mixture(np.random.default_rng(seed), corpora[0], seed) for _ in range(2)
        )
        for track, repeated in zip(tracks, repeated_tracks, strict=True):
            assert len(track) == seconds * rate
            assert np.isfinite(track).all()
            assert np.array_equal(track, repeated)
