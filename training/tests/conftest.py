import os
from pathlib import Path

# Compiling takes longer than these tests do.
os.environ["TORCH_COMPILE_DISABLE"] = "1"
# On a busy machine, synchronised threads are many times slower than one thread.
os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pytest
import soundfile

from training import corpus

ROOT = Path(__file__).parents[2]


def read_shipped_weights(name):
    return (ROOT / "crates/dsp/model" / f"{name}.weights").read_bytes()


def make_syllables(rng, rate, seconds):
    """An amplitude-modulated sawtooth with vibrato, over white noise at −80 dBFS."""
    time = np.arange(seconds * rate) / rate
    pitch_hz = rng.uniform(110, 200)
    phase_cycles = np.cumsum(pitch_hz * (1 + 0.2 * np.sin(7 * time))) / rate
    sawtooth = sum(np.sin(2 * np.pi * k * phase_cycles) / k for k in range(1, int(6500 / pitch_hz)))
    return 0.2 * sawtooth * np.sin(9 * time).clip(0) ** 2 + rng.normal(0, 1e-4, len(time))


@pytest.fixture(scope="session")
def audio(tmp_path_factory):
    """Three generated recordings of each kind."""
    root, rng = tmp_path_factory.mktemp("audio"), np.random.default_rng(1)
    for kind in corpus.Corpus._fields:
        for index, rate in enumerate([16_000, 48_000, 48_000]):
            sound = make_syllables(rng, rate, 4)
            if kind in ("noise", "events", "rooms"):
                decay = 0 if kind == "noise" else 15
                sound = rng.normal(0, 0.1, rate) * np.exp(-decay * np.arange(rate) / rate)
            directory = root / kind / f"source{index}"
            directory.mkdir(parents=True)
            soundfile.write(directory / "recording.wav", sound, rate, "FLOAT")
    return root


@pytest.fixture(scope="session")
def corpora(audio, tmp_path_factory):
    return corpus.load_corpora(audio, tmp_path_factory.mktemp("cache"))
