"""Noise generators."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..corpus import SAMPLE_RATE, Audio, Corpus
from .shaping import (
    add_reverb,
    apply_random_eq,
    convolve,
    db_to_gain,
    equalise,
    make_random_lfo,
    make_room_response,
    make_white_noise,
    mix_at,
    modulate_level,
    normalise_power,
    seconds_to_samples,
    synthesise_harmonics,
)

NoiseGenerator = Callable[[Generator, Corpus, int], Audio]


def make_recorded_noise(rng: Generator, corpus: Corpus, length: int) -> Audio:
    return corpus.noise.choose_source(rng).read_segment(rng, length, rng.uniform(-0.6, 0.6))


def make_hiss(rng: Generator, _: Corpus, length: int) -> Audio:
    noise = make_white_noise(rng, length)
    return (
        noise
        if rng.random() < 0.3
        else apply_random_eq(rng, noise, rng.uniform(0, 4), rng.uniform(-7, 1))
    )


def make_babble(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """From 6 to 15 overlapping copies of three talkers, in reverb."""
    crowd = np.zeros(length, np.float32)
    for _ in range(3):
        talker = normalise_power(corpus.speech.choose_source(rng).read_segment(rng, length))
        for shift in rng.integers(length, size=rng.integers(2, 6)):
            crowd += np.roll(talker, shift) * db_to_gain(rng.uniform(-6, 0))
    return convolve(crowd, make_room_response(rng, corpus.rooms, 1.2))


def make_hum(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """Mains hum or motor whine over a noise floor."""
    pitch_hz = rng.choice(
        [50, 50, 60, 60, 100, 120, rng.uniform(20, 60), 2 ** rng.uniform(9.5, 14)]
    )
    amplitudes = np.arange(1, 300) ** -rng.uniform(0.5, 2.5) * 10 ** rng.normal(0, 0.4, 299)
    hz = pitch_hz * (1 + rng.choice([0.0003, 0.003]) * make_random_lfo(rng, length, 1))
    # A tone further above the floor could be a note. The hum canceller handles such mains hum.
    floor_db = (
        rng.uniform(-28 if pitch_hz < 61 else -14, 0) if pitch_hz < 130 else rng.uniform(-8, 12)
    )
    floor = (make_hiss if rng.random() < 0.6 else make_recorded_noise)(rng, corpus, length)
    return synthesise_harmonics(rng, hz, amplitudes) + normalise_power(floor) * db_to_gain(floor_db)


def make_mains_hum(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """Hum at a mains frequency or twice it, with a floor 0 to 22 dB below it."""
    pitch_hz = rng.choice([50, 60, 100, 120]) * rng.uniform(0.995, 1.005)
    tones = make_harmonic_series(rng, length, pitch_hz)
    floor = (make_hiss if rng.random() < 0.6 else make_recorded_noise)(rng, corpus, length)
    return tones + normalise_power(floor) * db_to_gain(rng.uniform(-22, 0))


def make_harmonic_series(rng: Generator, length: int, pitch_hz: float) -> Audio:
    """A nearly constant `pitch_hz` with random harmonic amplitudes, at unit power."""
    harmonic_count = int(rng.choice([6, 3500 // pitch_hz + 1, 300]))
    slope, log_deviation = rng.choice([1, rng.uniform(0.3, 2.5)]), rng.choice([0, 0.2, 0.4])
    amplitudes = np.arange(1.0, harmonic_count + 1) ** -slope * 10 ** rng.normal(
        0, log_deviation, harmonic_count
    )
    drift = rng.choice([0, 0.0003, 0.002]) * make_random_lfo(rng, length, 1)
    return synthesise_harmonics(rng, (pitch_hz * (1 + drift)).astype(np.float32), amplitudes)


def make_whine(rng: Generator, length: int) -> Audio:
    """Machine tones with no floor, at unit power: a harmonic series or unrelated sinusoids."""
    kind = rng.random()
    if kind < 0.15:
        return make_harmonic_series(rng, length, rng.choice([50, 60, 100, 120]))
    if kind < 0.5:
        return make_harmonic_series(rng, length, rng.uniform(20, 220))
    if kind < 0.65:
        return make_harmonic_series(rng, length, 2 ** rng.uniform(8, 11.5))
    total = np.zeros(length, np.float32)
    drift: Audio = 1 + np.float32(rng.choice([0, 0.0005])) * make_random_lfo(rng, length, 1)
    for hz in 2 ** rng.triangular(7, 12, 14, rng.choice([1, 1, 2, 4, 6])):
        total += synthesise_harmonics(rng, drift * np.float32(hz), [1]) * db_to_gain(
            rng.uniform(-15, 0)
        )
    return normalise_power(total)


def make_rumble(rng: Generator, length: int) -> Audio:
    """Low-pass noise with a cutoff of 26 to 120 Hz, stationary or level-modulated."""
    cutoff_hz, hz = 2 ** rng.uniform(4.7, 6.9), np.geomspace(10, SAMPLE_RATE / 2, 40)
    db = (-rng.uniform(12, 48) * np.log2(hz / cutoff_hz).clip(0)).clip(-100)
    noise = equalise(make_white_noise(rng, length), hz, db + rng.normal(0, 1.5, len(hz)))
    return normalise_power(
        modulate_level(rng, noise, rng.choice([0, 0, 2, 8]), rng.uniform(0.3, 1))
    )


def make_knocks(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """Decaying noise bursts and resonances, like keys or dishes."""
    track, start = np.zeros(length, np.float32), seconds_to_samples(rng.uniform(0, 0.7))
    interval_seconds = rng.uniform(0.08, 0.7)
    is_resonant = rng.random() < 0.5
    decay_seconds = 2 ** rng.uniform(-9.5, -5.5)
    time = np.arange(SAMPLE_RATE // 3, dtype=np.float32) / SAMPLE_RATE
    while start < length:
        burst = make_white_noise(rng, len(time)) * np.exp(-time / np.float32(decay_seconds))
        for hz in 2 ** rng.uniform(9.8, 14.1, rng.integers(3, 11) * is_resonant):
            burst += np.sin(np.float32(2 * np.pi * hz) * time) * np.exp(
                -time * 2 ** rng.uniform(3.3, 7)
            )
        mix_at(track, start, burst * db_to_gain(rng.uniform(-10, 0)))
        start += seconds_to_samples(interval_seconds * rng.uniform(0.2, 1.8))
    return normalise_power(track) + normalise_power(make_hiss(rng, corpus, length)) * db_to_gain(
        rng.uniform(-40, -10)
    )


def make_typing(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """Keystrokes or footsteps: pairs of noise bursts with one body resonance, in reverb."""
    time = np.arange(SAMPLE_RATE // 8, dtype=np.float32) / SAMPLE_RATE
    strokes, start, interval_seconds = np.zeros(length, np.float32), 0, rng.uniform(0.07, 0.5)
    decay = np.exp(-time / np.float32(2 ** rng.uniform(-9.5, -6.5)))
    body_resonance = np.sin(np.float32(2 * np.pi * 2 ** rng.uniform(6, 9)) * time) * decay**0.25
    body_resonance *= db_to_gain(rng.uniform(-25, 0))
    while start < length:
        for delay, db in (
            (0, 0),
            (seconds_to_samples(rng.uniform(0.03, 0.12)), rng.uniform(-14, 0)),
        ):
            stroke = (make_white_noise(rng, len(time)) * decay + body_resonance).astype(np.float32)
            mix_at(strokes, start + delay, stroke * db_to_gain(db + rng.uniform(-8, 0)))
        start += seconds_to_samples(
            interval_seconds * rng.uniform(0.5, 1.5) + (rng.random() < 0.1) * rng.uniform(0, 1.5)
        )
    strokes = apply_random_eq(rng, strokes, 6, rng.uniform(-3, 2))
    return add_reverb(rng, corpus.rooms, strokes, rng.uniform(-25, -3))


def make_machine_noise(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """A printer or an engine: amplitude-modulated noise over harmonics, sometimes intermittent."""
    modulation_hz: Audio = np.float32(2 ** rng.uniform(1, 6)) * (
        1 + 0.02 * make_random_lfo(rng, length, 0.7)
    )
    modulation = synthesise_harmonics(rng, modulation_hz, rng.random(rng.integers(1, 7)))
    modulated_noise = make_hiss(rng, corpus, length) * np.exp(
        np.float32(rng.uniform(0.2, 1.3)) * modulation
    )
    motor_hz: Audio = np.float32(2 ** rng.uniform(4.5, 7)) * (
        1 + 0.003 * make_random_lfo(rng, length, 1)
    )
    motor = synthesise_harmonics(
        rng, motor_hz, 10 ** rng.normal(0, 0.6, 120) / np.arange(1, 121) ** 0.5
    )
    sound = apply_random_eq(
        rng,
        normalise_power(modulated_noise) + motor * db_to_gain(rng.uniform(-25, 0)),
        5,
        rng.uniform(-2, 1),
    )
    if rng.random() < 0.4:
        duty_envelope = (8 * make_random_lfo(rng, length, rng.uniform(0.2, 1.5))).clip(
            rng.uniform(0, 0.2), 1
        )
        sound = sound * duty_envelope
    return sound


def make_background(
    rng: Generator, corpus: Corpus, length: int, probabilities: dict[NoiseGenerator, float]
) -> Audio:
    """One to three layers drawn by `probabilities`, at unit power before rumble is added."""
    total, generators = np.zeros(length, np.float32), list(probabilities)
    for layer_index in range(rng.choice([1, 2, 3], p=[0.55, 0.35, 0.1])):
        sound = generators[rng.choice(len(generators), p=list(probabilities.values()))](
            rng, corpus, length
        )
        if rng.random() < 0.12:
            sound = modulate_level(rng, sound, rng.uniform(0, 5), rng.uniform(0.3, 2.5))
        total += normalise_power(sound) * db_to_gain(rng.uniform(-18, 0) if layer_index else 0)
    if rng.random() < 0.6:
        total = apply_random_eq(rng, total, 3.5, rng.normal(-0.6, 1.3))
    total = normalise_power(total)
    if rng.random() < 0.27:
        total += make_rumble(rng, length) * db_to_gain(rng.uniform(-8, 28 * rng.random()))
    return total
