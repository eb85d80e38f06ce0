"""Generators of music and effects, which the noise estimate must not track."""

import numpy as np
from numpy.random import Generator

from ..corpus import SAMPLE_RATE, Audio, Corpus
from .shaping import (
    add_reverb,
    apply_fades,
    apply_random_eq,
    db_to_gain,
    equalise,
    make_random_lfo,
    mix_at,
    normalise_active_level,
    normalise_power,
    seconds_to_samples,
    synthesise_harmonics,
)


def make_chord(rng: Generator, length: int) -> Audio:
    """One to four sustained notes, like an organ's or a synthesiser's."""
    root_hz, total = 62 * 2 ** rng.triangular(0, 0.2, 4.4), np.zeros(length, np.float32)
    harmonic_count, tilt = rng.choice([1, 4, 12, 30, 40, 100]), rng.uniform(0.7, 1.9)
    pitch_jitter = rng.choice([0, 0, 0.001, 0.004])
    for semitones in rng.choice([0, 0, 3, 4, 7, 7, 10, 12, 16], rng.choice([1, 1, 2, 3, 4])):
        hz = root_hz * 2 ** (semitones / 12 + rng.normal(0, 0.003))
        amplitudes = np.arange(1, harmonic_count + 1) ** -tilt * 10 ** rng.normal(
            0, 0.15, harmonic_count
        )
        total += synthesise_harmonics(
            rng, hz * (1 + pitch_jitter * make_random_lfo(rng, length, 0.1)), amplitudes
        )
    return apply_fades(total, seconds_to_samples(rng.choice([0.001, 0.001, 0.05, 1])))


def make_power_chords(rng: Generator, length: int) -> Audio:
    """Low held notes, alone or with a fifth and an octave, through an amplifier and its speaker."""
    period = seconds_to_samples(rng.uniform(0.5, 6))
    track, start = np.zeros(length, np.float32), 0
    semitones = [[0], [0, 7], [0, 7, 12], [0, 7, 12]][rng.integers(4)]
    while start < length:
        root_hz, chord_length = 2 ** rng.uniform(6.05, 7.5), min(period, length - start)
        for semitone in semitones:
            hz = root_hz * 2 ** (semitone / 12 + rng.normal(0, 0.001))
            drift = rng.choice([0, 0.001]) * make_random_lfo(rng, chord_length, 0.1)
            amplitudes = 1 / np.arange(1, rng.uniform(2000, 6000) / hz)
            mix_at(
                track,
                start,
                synthesise_harmonics(rng, (hz * (1 + drift)).astype(np.float32), amplitudes),
            )
        start += chord_length
    if len(semitones) > 1 and rng.random() < 0.8:
        track = np.tanh(normalise_power(track) * db_to_gain(rng.uniform(0, 30)))
    if rng.random() < 0.5:
        track = equalise(track, [60, 120, 3500, 12_000], [rng.uniform(-12, 0), 0, 0, -40])
    return track


def make_bass(rng: Generator, length: int) -> Audio:
    """A synthesiser from B0 to G2: one held note, a line of notes, or a sequence of one note."""
    harmonic_numbers = np.arange(1, 200)
    cutoff_hz, slope = 2 ** rng.uniform(6.5, 12), rng.choice([1, 1, 1, 2])
    is_present = (harmonic_numbers % 2 == 1) | (rng.random() < 0.6)
    period = min(
        seconds_to_samples(rng.choice([60, 2 ** rng.uniform(-1.5, 1.3), rng.uniform(0.08, 0.2)])),
        length,
    )
    note_length = int(period * rng.choice([1, 1, rng.uniform(0.6, 1)]))
    envelope = apply_fades(
        np.ones(note_length, np.float32), seconds_to_samples(rng.uniform(0.002, 0.02))
    )
    if period < length and rng.random() < 0.5:
        envelope *= np.geomspace(1, db_to_gain(rng.uniform(-15, 0)), note_length, dtype=np.float32)
    notes = []
    for midi_note in rng.uniform(23, 43, 1 if rng.random() < 0.3 else min(6, length // period)):
        hz = 440 * 2 ** ((midi_note - 69) / 12)
        amplitudes = (
            is_present
            / harmonic_numbers**slope
            / np.sqrt(1 + (hz * harmonic_numbers / cutoff_hz) ** 4)
        )
        amplitudes = amplitudes[: int(rng.uniform(3000, 12_000) / hz)]
        notes.append(
            synthesise_harmonics(rng, np.full(note_length, hz, np.float32), amplitudes) * envelope
        )
    track = np.zeros(length, np.float32)
    for start in range(0, length, period):
        mix_at(track, start, notes[rng.integers(len(notes))])
    return track


def make_excerpt(rng: Generator, corpus: Corpus, length: int) -> Audio:
    source, octaves = corpus.music.choose_source(rng), rng.uniform(-0.4, 0.3)
    audio = normalise_power(source.read_segment(rng, length, octaves))
    if rng.random() < 0.25:
        # A chorus of three modulated delays broadens the partials, as a real ensemble does.
        original, audio = audio, audio.copy()
        for _ in range(3):
            delay = rng.uniform(100, 500) * (
                3 + make_random_lfo(rng, length, rng.uniform(0.08, 0.3))
            )
            position = (np.arange(length) - delay).clip(0, length - 2)
            index = position.astype(int)
            audio += original[index] + (original[index + 1] - original[index]) * (
                position - index
            ).astype("f4")
    if rng.random() < 0.6:
        audio = add_reverb(rng, corpus.rooms, audio, rng.uniform(-10, 10))
    return apply_random_eq(
        rng,
        apply_fades(audio, seconds_to_samples(rng.choice([0.001, 0.001, 0.05, 1.5]))),
        3,
        rng.normal(-0.5, 1),
    )


def make_events(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """A sequence of short recorded sounds."""
    track, start = np.zeros(length, np.float32), seconds_to_samples(rng.uniform(0, 0.5))
    max_gap_seconds = 2 ** rng.uniform(-3.5, 1)
    source = corpus.events.choose_source(rng)
    is_varied = rng.random() < 0.5
    while start < length:
        source = corpus.events.choose_source(rng) if is_varied else source
        sound = apply_fades(source.read_all(rng.uniform(-0.4, 0.4))[: 3 * SAMPLE_RATE], 48)
        mix_at(track, start, normalise_active_level(sound) * db_to_gain(rng.uniform(-8, 0)))
        start += int(len(sound) * rng.uniform(0.4, 1)) + seconds_to_samples(
            rng.uniform(0, max_gap_seconds)
        )
    return track


def make_percussion(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """One to three percussive samples in repeating patterns, with no lead-in."""
    lead_length = seconds_to_samples(rng.uniform(0.5, 1.5))
    beat_length = seconds_to_samples(rng.uniform(0.06, 0.25))
    track = np.zeros(lead_length + length, np.float32)
    for _ in range(rng.integers(1, 4)):
        sound = corpus.events.choose_source(rng).read_all(rng.uniform(-0.5, 0.8))
        hit = sound[max(int(np.abs(sound).argmax()) - 96, 0) :][: SAMPLE_RATE // 2]
        hit = hit * np.exp(
            np.arange(len(hit), dtype=np.float32) / -(SAMPLE_RATE * 2 ** rng.uniform(-7, -2.5))
        )
        pattern = np.r_[True, rng.random(7) < rng.uniform(0.2, 0.9)]
        for beat in np.flatnonzero(np.resize(pattern, len(track) // beat_length)):
            mix_at(track, int(beat * beat_length), hit * db_to_gain(rng.uniform(-6, 0)))
    if rng.random() < 0.75:
        track = add_reverb(rng, corpus.rooms, track, rng.uniform(-14, 3))
    return track[lead_length:]
