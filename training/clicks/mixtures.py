"""Voices and music with clicks and without, including transients that resemble clicks."""

from collections.abc import Iterator

import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from ..corpus import SAMPLE_RATE, Audio, Corpus, measure_frame_levels_db
from ..sounds import music, voices
from ..sounds.shaping import (
    apply_random_eq,
    convolve,
    db_to_gain,
    make_room_response,
    make_white_noise,
    mix_at,
    normalise_active_level,
    normalise_power,
    seconds_to_samples,
)
from .degradation import add_clicks, make_mouth_clicks, make_pickup_response, make_scratches

MIXTURE_LENGTH = 2 * SAMPLE_RATE


def apply_resonators(rng: Generator, source: Audio, hz: Audio, decay_seconds: Audio) -> Audio:
    """`source` through resonators in series, at `hz` with time constants `decay_seconds`."""
    radius, angle = np.exp(-1 / (decay_seconds * SAMPLE_RATE)), 2 * np.pi * hz / SAMPLE_RATE
    sections = [[1, 0, 0, 1, -2 * r * np.cos(a), r * r] for r, a in zip(radius, angle, strict=True)]
    return normalise_power(signal.sosfilt(sections, source))


def make_glottal_pulses(rng: Generator) -> Audio:
    """A low or creaking voice close to the microphone, or a buzzing instrument."""
    track, start = np.zeros(MIXTURE_LENGTH, np.float32), 0
    while start < MIXTURE_LENGTH:
        length = seconds_to_samples(rng.uniform(0.08, 0.7))
        period = SAMPLE_RATE / 2 ** rng.uniform(5.2, 7.6)
        intervals = period * rng.lognormal(
            0, rng.choice([0.005, 0.02, 0.15]), int(length / period) + 2
        )
        pulse_indices = np.cumsum(intervals).astype(int) % length
        source = make_white_noise(rng, length) * db_to_gain(rng.uniform(-70, -35))
        source[pulse_indices] += rng.lognormal(0, 0.2, len(pulse_indices)) * (
            1.02 - (2 * pulse_indices / length - 1) ** 4
        )
        formant_count = rng.choice([4, 7, 12])
        hz = (np.arange(formant_count) + rng.uniform(0.25, 0.8, formant_count)) * rng.uniform(
            900, 1150
        )
        vowel = apply_resonators(rng, source, hz, 2 ** rng.uniform(-9.3, -8) / (1 + hz / 2000))
        if rng.random() < 0.15:
            vowel = normalise_power(
                signal.lfilter([1], [1, -rng.uniform(0.98, 0.998)], source - source.mean())
            )
        pre_emphasised = normalise_power(np.diff(vowel, prepend=0)) * rng.uniform(0, 1)
        mix_at(
            track,
            start,
            (vowel + pre_emphasised + normalise_power(source) * db_to_gain(rng.uniform(-50, -18)))
            * db_to_gain(rng.uniform(-8, 0)),
        )
        start += length + seconds_to_samples(rng.uniform(0, 0.3))
    return track


def make_oscillator(rng: Generator) -> Audio:
    """A synthesiser's sawtooth or pulse wave, whose edges are as sharp as any click."""
    pitch_hz = np.repeat(2 ** rng.uniform(5.3, 10, 4), MIXTURE_LENGTH // 4)
    phase_cycles = np.cumsum(pitch_hz / SAMPLE_RATE) % 1
    shape = phase_cycles if rng.random() < 0.35 else phase_cycles > rng.uniform(0.05, 0.95)
    return normalise_power(shape - shape.mean())


def synthesise_percussion(rng: Generator, corpus: Corpus) -> Audio:
    """Modal synthesis of struck and plucked instruments, in reverb."""
    time = np.arange(SAMPLE_RATE // 10, dtype=np.float32) / SAMPLE_RATE
    decay, min_log_hz = 2 ** rng.uniform(-9, -5), rng.uniform(6, 10.7)
    hz = 2 ** rng.uniform(min_log_hz, rng.uniform(12, 14.2), (rng.integers(3, 24), 1))
    modes = np.sin(2 * np.pi * hz * time, dtype="f4") * np.exp(
        -time / (decay * rng.lognormal(0, 0.5, hz.shape)), dtype="f4"
    )
    body = normalise_power(rng.lognormal(0, 0.7, len(hz)) @ modes)
    noise = make_white_noise(rng, len(time)) * np.exp(-time / (decay * rng.uniform(0.4, 1.2)))
    body += normalise_power(apply_random_eq(rng, noise, 3, rng.uniform(-4, 1))) * db_to_gain(
        rng.uniform(-20, 8)
    )
    excitation = np.zeros(MIXTURE_LENGTH, np.float32)
    start = 0
    interval_seconds = 2 ** rng.uniform(-4.5, -1)
    while (
        start := start + seconds_to_samples(interval_seconds * rng.uniform(0.4, 2))
    ) < MIXTURE_LENGTH:
        contact = make_white_noise(rng, int(2 ** rng.uniform(0, 6.5)))
        mix_at(
            excitation, start, contact / np.linalg.norm(contact) * db_to_gain(rng.uniform(-12, 0))
        )
    dry = normalise_power(convolve(excitation, body))
    return dry + normalise_power(
        convolve(dry, make_room_response(rng, corpus.rooms, 0.6))
    ) * db_to_gain(rng.uniform(-25, -3))


def make_plosives(rng: Generator, speech: Audio) -> Audio:
    """Plosives close to the microphone: a burst, mostly before an onset, then aspiration."""
    track, levels = np.zeros(MIXTURE_LENGTH, np.float32), measure_frame_levels_db(speech, 480)
    lookahead_levels = ndimage.maximum_filter1d(levels, 7, origin=-3)
    onset_weights = (lookahead_levels > levels.max() - 20) * (
        1 + 10 * (lookahead_levels > levels + 15)
    )
    bursts = (
        make_mouth_clicks(rng, 6)
        if rng.random() < 0.5
        else make_scratches(rng, 6, make_pickup_response(rng))
    )
    for burst in bursts[: rng.integers(2, 7)]:
        start = 480 * rng.choice(len(onset_weights), p=onset_weights / onset_weights.sum())
        amplitude = db_to_gain(rng.uniform(-10, 8))
        mix_at(track, start, burst * amplitude / np.abs(burst).max())
        aspiration = np.diff(make_white_noise(rng, seconds_to_samples(rng.uniform(0.01, 0.06))))
        mix_at(
            track,
            start + int(np.abs(burst).argmax()),
            aspiration
            * np.linspace(amplitude, 0, len(aspiration))
            * db_to_gain(rng.uniform(-38, -20)),
        )
    return track


def make_target(rng: Generator, corpus: Corpus) -> tuple[Audio, float]:
    """A target signal, and the signal-to-error ratio in dB above which errors are tolerated."""
    kind, octaves = rng.random(), rng.uniform(-0.5, 0.3)
    if kind < 0.37:
        sound = corpus.speech.choose_source(rng).read_segment(rng, MIXTURE_LENGTH, octaves)
        tolerance_db = 48.0
        if rng.random() < 0.4:
            # Most speech is band-limited to 8 kHz. Rectification extends each pulse's bandwidth.
            high_band = np.diff(np.abs(np.diff(sound, prepend=0)), 2, prepend=[0, 0])
            sound = normalise_power(sound) + normalise_power(high_band) * db_to_gain(
                rng.uniform(-40, -18)
            )
        if rng.random() < 0.5:
            sound = normalise_active_level(sound) + make_plosives(rng, sound)
    elif kind < 0.5:
        sound, tolerance_db = make_glottal_pulses(rng), 45.0
    elif kind < 0.53:
        sound, tolerance_db = make_oscillator(rng), 38.0
    elif kind < 0.55:
        sound, tolerance_db = np.resize(voices.make_vocalisation(rng, corpus), MIXTURE_LENGTH), 38.0
    elif kind < 0.58:
        # Room tone or a held note, which masks clicks least.
        stationary = (
            make_white_noise(rng, MIXTURE_LENGTH)
            if rng.random() < 0.6
            else music.make_chord(rng, MIXTURE_LENGTH)
        )
        sound, tolerance_db = stationary, 40.0
    elif kind < 0.8:
        sound = normalise_power(
            corpus.music.choose_source(rng).read_segment(rng, MIXTURE_LENGTH, octaves + 0.2)
        )
        tolerance_db = 29.0
        if rng.random() < 0.3:
            sound += synthesise_percussion(rng, corpus) * db_to_gain(rng.uniform(-15, 0))
    elif kind < 0.92:
        sound, tolerance_db = synthesise_percussion(rng, corpus), 25.0
    else:
        sound, tolerance_db = music.make_events(rng, corpus, MIXTURE_LENGTH), 18.0
    if rng.random() < 0.8:
        sound = apply_random_eq(rng, sound, 3, rng.normal(0.3, 1.2))
    sound = normalise_active_level(sound + 1e-9) * float(rng.choice([-1, 1]))
    if rng.random() < 0.75:
        hiss = signal.lfilter(
            [1], [1, -rng.uniform(0, 0.95)], make_white_noise(rng, MIXTURE_LENGTH)
        )
        sound = sound + normalise_power(hiss) * db_to_gain(rng.uniform(-70, -25))
    return sound.astype(np.float32), tolerance_db


def generate_mixtures(rng: Generator, corpus: Corpus) -> Iterator[tuple[Audio, Audio, float]]:
    """Yields (target, input, tolerated error energy): once without clicks and twice with."""
    clean, tolerance_db = make_target(rng, corpus)
    for pair in (clean, clean), add_clicks(rng, clean), add_clicks(rng, clean):
        tracks = np.stack(pair, 1)
        if rng.random() < 0.1:
            rate = rng.choice([7_000, 9_600, 16_000, 21_000, 32_000])
            tracks = soxr.resample(
                soxr.resample(tracks, SAMPLE_RATE, rate, "LQ"), rate, SAMPLE_RATE, "LQ"
            )
        yield tracks[:, 0], tracks[:, 1], float(clean @ clean) * 10 ** (-tolerance_db / 10)
