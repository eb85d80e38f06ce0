"""Benchmark input signals, all derived from one recording."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..audio import read_mono

# Resampling ratio, which shifts any hum in the recording off the mains frequency.
PLAYBACK_SPEED = 1.1
# Independent white noise in each channel, so that no two channels are identical.
NOISE_RMS = 1e-3
# Below the smallest 32-bit float, so that the fade passes through the denormals.
FADE_END_GAIN = 1e-46
MAINS_HZ = 50
HARMONIC_COUNT = 80
FUNDAMENTAL_AMPLITUDE = 0.02
CLICKS_PER_SECOND = 50
CLICK_AMPLITUDE_RANGE = (0.01, 0.3)
CLICK_SAMPLES = 24
BLEED_GAIN = 0.2
BLEED_DELAY_SECONDS = 0.0035
TURN_SECONDS = 2
MIN_BLEED_ATTENUATION_DB = 10


def generate_signal(
    recording: Path, signal: str, rate: int, channel_count: int, seconds: int
) -> NDArray:
    """Returns one row per channel.

    `signal` is `speech`, `buzz` or `crackle` (each added to the speech), `fade` or `silence`.
    In `playback` the second channel leaks into the first. In `crosstalk` the channels alternate,
    and each leaks into the others.
    """
    rng, length = np.random.default_rng(1), seconds * rate
    speech = np.resize(read_mono(recording, round(rate / PLAYBACK_SPEED)), length)
    audio = speech + rng.normal(0, NOISE_RMS, (channel_count, length))
    match signal:
        case "buzz":
            audio += np.resize(generate_mains_cycle(rng, rate), length)
        case "crackle":
            audio += generate_crackle(rng, length, CLICKS_PER_SECOND * seconds)
        case "playback" | "crosstalk":
            active_channel = np.arange(length) // (TURN_SECONDS * rate) % channel_count
            sources = speech * (active_channel == np.arange(channel_count)[:, None])
            bleed = BLEED_GAIN * np.roll(sources, round(BLEED_DELAY_SECONDS * rate), axis=1)
            if signal == "playback":
                bleed[0] = 0
            audio += sources - speech + bleed.sum(axis=0) - bleed
        case "fade":
            audio *= np.geomspace(1, FADE_END_GAIN, length)
        case "silence":
            audio[:] = 0
    return audio.astype("<f4")


def generate_mains_cycle(rng: np.random.Generator, rate: int) -> NDArray:
    harmonic = np.arange(1, HARMONIC_COUNT + 1)[:, None]
    phase_cycles = harmonic * np.linspace(0, 1, rate // MAINS_HZ, endpoint=False)
    sinusoids = np.sin(2 * np.pi * (phase_cycles + rng.random(harmonic.shape))) / np.sqrt(harmonic)
    return np.asarray(FUNDAMENTAL_AMPLITUDE * sinusoids.sum(axis=0))


def generate_crackle(rng: np.random.Generator, length: int, click_count: int) -> NDArray:
    """Damped sinusoids with random position and sign, and log-uniform amplitude."""
    impulses, sample_index = np.zeros(length), np.arange(CLICK_SAMPLES)
    log_minimum, log_maximum = np.log(CLICK_AMPLITUDE_RANGE)
    amplitudes = np.exp(rng.uniform(log_minimum, log_maximum, click_count))
    impulses[rng.integers(length, size=click_count)] = amplitudes * rng.choice([-1, 1], click_count)
    return np.convolve(impulses, np.exp(-sample_index / 4) * np.cos(sample_index))[:length]
