"""Mixtures whose target resembles noise or hum: sustained, low-pitched or noise-like music."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator, default_rng

from ..audio import SAMPLE_RATE, Audio
from .mixture import Mixture
from .recording import Stems, mix_with_noise
from .signals import (
    apply_butterworth,
    generate_noise,
    make_time_axis,
    normalise_and_pad,
    synthesise_harmonics,
)

NOTE_RAMP_SECONDS = 0.008
NOTE_BANDWIDTH_HZ = 5000
DRONE_CHORDS_HZ = [(65.4, 98, 130.8), (220, 277.2, 329.6), (110, 110.4, 164.8), (440,)]
# Sixteenth notes at these tempos have a spectral line at a multiple of 50 or 60 Hz.
SEQUENCE_TEMPOS_BPM = (120, 125, 144, 150)


def make_phase(frequency_hz: float, duration_s: float) -> np.ndarray:
    """Returns the phase of each sample in cycles, in double precision."""
    return np.arange(round(duration_s * SAMPLE_RATE)) * frequency_hz / SAMPLE_RATE


def synthesise_note(
    midi_note: float, duration_s: float, cutoff_hz: float, is_square: bool = False
) -> Audio:
    """A sawtooth or square wave with the magnitude response of a second-order low-pass filter."""
    frequency_hz = 440 * 2 ** ((midi_note - 69) / 12)
    harmonics = np.arange(1, int(NOTE_BANDWIDTH_HZ / frequency_hz))
    amplitudes = 1 / harmonics / np.sqrt(1 + (frequency_hz * harmonics / cutoff_hz) ** 4)
    if is_square:
        amplitudes[1::2] = 0
    note = synthesise_harmonics(make_phase(frequency_hz, duration_s), amplitudes)
    time_s = make_time_axis(len(note))
    return note * np.minimum(1, np.minimum(time_s, duration_s - time_s) / NOTE_RAMP_SECONDS)


def draw_timbre(rng: Generator) -> tuple[float, bool]:
    """Returns `cutoff_hz` and `is_square` for `synthesise_note`."""
    return rng.uniform(400, 1500), bool(rng.integers(2))


def mix_over_noise_floor(track: Audio, lead_s: float) -> Mixture:
    return mix_with_noise(normalise_and_pad(track, round(lead_s * SAMPLE_RATE)), 42, 1, 0.3)


def mix_drones() -> Iterator[Mixture]:
    """Chords that are held for 30 s."""
    harmonics = np.arange(1, 12)
    for chord_hz in DRONE_CHORDS_HZ:
        notes = [
            synthesise_harmonics(make_phase(frequency_hz, 30), harmonics**-1.5, harmonics**2)
            for frequency_hz in chord_hz
        ]
        yield mix_with_noise(normalise_and_pad(np.sum(notes, axis=0)), 30, 1, 0.3)


def mix_synth_bass() -> Iterator[Mixture]:
    """Bass lines, held notes and repeated sixteenth notes, between C1 and D2."""
    rng = default_rng(1)
    for duration_s in (0.5, 1, 2):
        timbre, pitches = draw_timbre(rng), rng.integers(26, 39, round(12 / duration_s))
        notes = [synthesise_note(pitch, duration_s, *timbre) for pitch in pitches]
        yield mix_over_noise_floor(np.concatenate(notes), 1.5)
    for pitch in rng.permutation(np.arange(24, 39))[:6]:
        yield mix_over_noise_floor(synthesise_note(pitch, 6, *draw_timbre(rng)), 1.5)
    for tempo_bpm in SEQUENCE_TEMPOS_BPM:
        sixteenth_s = 15 / tempo_bpm
        note = synthesise_note(int(rng.integers(28, 36)), 0.8 * sixteenth_s, *draw_timbre(rng))
        note *= np.exp(-make_time_axis(len(note)) / 0.15)
        step = np.pad(note, (0, round(sixteenth_s * SAMPLE_RATE) - len(note)))
        yield mix_over_noise_floor(np.tile(step, 100), 1.5)


def mix_mains_pitched_tones() -> Iterator[Mixture]:
    """Sines on harmonics of 50 or 60 Hz, and sawtooth notes within 2 % of those, each for 12 s."""
    for frequency_hz in (100, 120, 150):
        yield mix_over_noise_floor(np.sin(2 * np.pi * make_phase(frequency_hz, 12)), 3)
    for midi_note in (31.16, 34.68):
        yield mix_over_noise_floor(synthesise_note(midi_note, 12, 1500), 3)


def mix_noise_textures() -> Iterator[Mixture]:
    """Surf, a band-limited pad and a riser, each for 12 s."""
    length = 12 * SAMPLE_RATE
    time_s = make_time_axis(length)
    surf = generate_noise(length, 2, 0.5) * (1 + 0.6 * np.sin(time_s))
    pad = apply_butterworth(generate_noise(length, 3), "bandpass", (400, 3500))
    riser = apply_butterworth(generate_noise(length, 4), "highpass", 1000) * 10 ** (time_s / 12)
    for texture in (surf, pad, riser):
        yield mix_over_noise_floor(texture.astype(np.float32), 3)


def mix_playback_starts(pieces: Stems) -> Iterator[Mixture]:
    """Clean clips of 3 s that start every 500 ms within the first 10 s of each piece."""
    clip_samples = 3 * SAMPLE_RATE
    for piece in pieces:
        excerpt = normalise_and_pad(piece, 0, 0)[: 10 * SAMPLE_RATE]
        for start in range(0, max(len(excerpt) - clip_samples, 1), SAMPLE_RATE // 2):
            clip = excerpt[start : start + clip_samples]
            yield Mixture(clip, np.zeros_like(clip))
