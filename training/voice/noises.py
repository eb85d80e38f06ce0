"""The noise that the voice network learns to remove."""

import numpy as np
from numpy.random import Generator

from ..corpus import SAMPLE_RATE, Audio, Corpus
from ..sounds import backgrounds, music, shaping
from ..sounds.shaping import db_to_gain, normalise_power


def generate_rustle(rng: Generator, _: Corpus, length: int) -> Audio:
    """Crunching, packaging and cloth: bursts of dense, heavy-tailed impulses."""
    envelope = np.exp(
        rng.uniform(0.8, 2.2) * shaping.make_random_lfo(rng, length, 2 ** rng.uniform(-4.5, -1.5))
    )
    grains = np.exp(
        rng.uniform(0.4, 1.4) * shaping.make_random_lfo(rng, length, 2 ** rng.uniform(-10.5, -7))
    )
    return shaping.apply_random_eq(
        rng, shaping.make_white_noise(rng, length) * envelope * grains, 6, rng.uniform(-5, 2)
    )


def generate_wind(rng: Generator, _: Corpus, length: int) -> Audio:
    """Wind on a microphone: low-pass noise in gusts, which sometimes overloads it."""
    noise = shaping.equalise(
        shaping.make_white_noise(rng, length),
        [2 ** rng.uniform(5, 8), 24_000],
        [0, -rng.uniform(50, 110)],
    )
    gusts = shaping.modulate_level(
        rng, shaping.modulate_level(rng, noise, rng.uniform(3, 10), rng.uniform(0.3, 1.5)), 4, 0.06
    )
    return np.tanh(normalise_power(gusts) * np.float32(2 ** rng.uniform(-5, -0.5)))


def generate_interference(rng: Generator, _: Corpus, length: int) -> Audio:
    """Electrical interference: fixed tones or a pulse train, continuous or in bursts."""
    time_s = np.arange(length) / SAMPLE_RATE
    if rng.random() < 0.55:
        count = rng.integers(1, 9)
        frequencies = (
            2 ** rng.uniform(7.5, 14, count)
            if rng.random() < 0.6
            else 2 ** rng.uniform(9, 11) * np.arange(1, count + 1)
        )
        phases = (2 * np.pi * (frequencies[:, None] * time_s % 1)).astype("f4")
        sound = (10 ** rng.uniform(-0.75, 0, count)).astype("f4") @ np.sin(phases)
    else:
        pulse_hz = np.full(length, rng.choice([216.7, 100, 120, 2 ** rng.uniform(5.5, 8)]), "f4")
        sound = shaping.apply_random_eq(
            rng,
            shaping.synthesise_harmonics(
                rng, pulse_hz, np.sinc(np.arange(1, 200) * rng.uniform(0.03, 0.3))
            ),
            4,
            2,
        )
    is_on = (time_s / rng.uniform(1.5, 12) + rng.random()) % 1 < rng.choice(
        [1, rng.uniform(0.3, 0.8)]
    )
    return normalise_power(sound) * (is_on + np.float32(1e-3))


def generate_animal_calls(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """Barks, which the network would otherwise classify as laughs."""
    return music.make_events(rng, corpus._replace(events=corpus.animals), length)


def generate_chimes(rng: Generator, _: Corpus, length: int) -> Audio:
    """Inharmonic partials that decay, as from glass or a bell, or that are gated, as in a beep."""
    track, start = np.zeros(length, np.float32), shaping.seconds_to_samples(rng.uniform(0, 0.7))
    time_s = np.arange(SAMPLE_RATE // 2, dtype=np.float32) / SAMPLE_RATE
    is_beep, mean_interval_s = rng.random() < 0.25, 2 ** rng.uniform(-2.5, 0)
    shape = (rng.integers(1, 4 if is_beep else 13), 1)
    min_octave, max_octave = rng.uniform(9, 11.5), 12.5 if is_beep else 14.2
    while start < length:
        hz = (2 ** rng.uniform(min_octave, max_octave, shape)).astype("f4")
        decay_s = (2 ** rng.uniform(-7, -2.5, shape)).astype("f4")
        envelopes = time_s < 2 * decay_s[0] if is_beep else np.exp(-time_s / decay_s)
        amplitudes = (10 ** rng.uniform(-0.7, 0, len(hz))).astype("f4")
        sound = amplitudes @ (np.sin(2 * np.pi * hz * time_s) * envelopes)
        shaping.mix_at(track, start, sound * db_to_gain(rng.uniform(-10, 0)))
        start += shaping.seconds_to_samples(mean_interval_s * rng.uniform(0.1, 1.9))
    return track


NOISE_FRACTIONS: dict[backgrounds.NoiseGenerator, float] = {
    backgrounds.make_recorded_noise: 0.27,
    music.make_events: 0.235,
    backgrounds.make_hiss: 0.085,
    backgrounds.make_babble: 0.08,
    backgrounds.make_knocks: 0.03,
    backgrounds.make_typing: 0.04,
    backgrounds.make_machine_noise: 0.04,
    backgrounds.make_hum: 0.03,
    music.make_excerpt: 0.03,
    generate_animal_calls: 0.035,
    generate_chimes: 0.04,
    generate_rustle: 0.035,
    generate_wind: 0.025,
    generate_interference: 0.025,
}


def generate_noise(rng: Generator, corpus: Corpus, length: int) -> Audio:
    noise = backgrounds.make_background(rng, corpus, length, NOISE_FRACTIONS)
    if rng.random() < 0.6:
        floor = (backgrounds.make_hiss if rng.random() < 0.5 else backgrounds.make_recorded_noise)(
            rng, corpus, length
        )
        noise = noise + normalise_power(floor) * db_to_gain(rng.uniform(-40, -10))
    return noise
