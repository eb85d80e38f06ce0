"""Level normalisation, envelopes, equalisers and reverb."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import fft, signal

from ..corpus import SAMPLE_RATE, Audio, SourceSampler, measure_frame_levels_db


def db_to_gain(db: float) -> np.float32:
    return np.float32(10 ** (db / 20))


def seconds_to_samples(seconds: float) -> int:
    return int(seconds * SAMPLE_RATE)


def normalise_power(audio: Audio) -> Audio:
    scaled: Audio = audio * np.float32((audio @ audio / len(audio) + 1e-20) ** -0.5)
    return scaled.astype(np.float32, copy=False)


def normalise_active_level(audio: Audio) -> Audio:
    """Scales to unit mean power over the 20 ms frames that are within 20 dB of the peak frame."""
    levels = measure_frame_levels_db(audio, 960)
    return audio * db_to_gain(
        -10 * np.log10(np.mean(10 ** (levels[levels > levels.max() - 20] / 10)))
    )


def apply_fades(audio: Audio, fade_length: int) -> Audio:
    ramp = np.arange(len(audio), dtype=np.float32) / fade_length
    return audio * np.minimum(np.minimum(ramp, ramp[::-1]), 1)


def mix_at(track: Audio, start: int, sound: Audio) -> None:
    destination = track[start : start + len(sound)]
    destination += sound[: len(destination)]


def make_white_noise(rng: Generator, length: int) -> Audio:
    return rng.standard_normal(length, dtype=np.float32)


def make_envelope(length: int, breakpoints: ArrayLike, values: ArrayLike) -> Audio:
    """Piecewise linear through `values` at the sample indices `breakpoints`, in steps of 16."""
    coarse = np.interp(np.arange(0, length, 16), np.asarray(breakpoints), np.asarray(values))
    return np.repeat(coarse.astype(np.float32), 16)[:length]


def make_random_lfo(rng: Generator, length: int, interval_seconds: float) -> Audio:
    """Linear interpolation of standard normal values that are `interval_seconds` apart."""
    knots = rng.standard_normal(int(length / SAMPLE_RATE / interval_seconds) + 2)
    return make_envelope(length, np.linspace(0, length, len(knots)), knots)


def modulate_level(rng: Generator, audio: Audio, depth_db: float, interval_seconds: float) -> Audio:
    modulated: Audio = audio * np.exp(
        np.float32(depth_db / 8.686) * make_random_lfo(rng, len(audio), interval_seconds)
    )
    return modulated


def equalise(audio: Audio, hz: ArrayLike, db: ArrayLike) -> Audio:
    fft_size = fft.next_fast_len(len(audio) + 2000, real=True)
    spectrum = fft.rfft(audio, fft_size)
    bins_per_gain = len(spectrum) // 8192 + 1
    centres = (
        np.arange(bins_per_gain / 2, len(spectrum) + bins_per_gain, bins_per_gain)
        * SAMPLE_RATE
        / fft_size
    )
    gains = 10 ** (np.interp(np.log(centres), np.log(hz), np.asarray(db)).astype(np.float32) / 20)
    filtered: Audio = fft.irfft(
        spectrum * np.repeat(gains, bins_per_gain)[: len(spectrum)], fft_size
    )
    return filtered[: len(audio)]


def apply_random_eq(
    rng: Generator, audio: Audio, ripple_db: float, tilt_db: float, bass_db: float = 0
) -> Audio:
    """Random ripple, a tilt of `tilt_db` per octave, and a shelf of `bass_db` below 400 Hz."""
    hz = np.geomspace(rng.uniform(25, 80), SAMPLE_RATE / 2, rng.integers(6, 16))
    shelf = bass_db * (np.log2(400 / hz) / 2).clip(0, 1)
    return equalise(
        audio, hz, rng.normal(0, ripple_db, len(hz)) + tilt_db * np.log2(hz / 500) + shelf
    )


def synthesise_harmonics(rng: Generator, hz: Audio, amplitudes: ArrayLike) -> Audio:
    """A wavetable oscillator at unit power, with random phases and `hz` for each sample."""
    table_size, partials = 16384, np.asarray(amplitudes)[: max(int(SAMPLE_RATE / 2 / hz.max()), 1)]
    wavetable = normalise_power(
        fft.irfft(np.r_[0, partials * np.exp(2j * np.pi * rng.random(len(partials)))], table_size)
    )
    sound: Audio = wavetable[
        (np.cumsum(hz, dtype=np.float64) * (table_size / SAMPLE_RATE)).astype(int)
        & (table_size - 1)
    ]
    return sound


def make_room_response(rng: Generator, rooms: SourceSampler, max_seconds: float) -> Audio:
    """The reflections of a measured or a generated room, with unit energy and no direct sound."""
    if rng.random() < 0.6:
        response = (
            rooms.choose_source(rng)
            .read_all(rng.uniform(-0.3, 0.3))[: seconds_to_samples(max_seconds)]
            .copy()
        )
    else:
        decay_seconds = rng.uniform(0.2, max_seconds)
        decay: Audio = np.geomspace(1, 1e-3, seconds_to_samples(decay_seconds), dtype=np.float32)
        low_band = apply_random_eq(rng, make_white_noise(rng, len(decay)), 2, rng.uniform(-4, 0))
        high_band = make_white_noise(rng, len(decay)) * decay * db_to_gain(rng.uniform(-20, 0))
        response = (normalise_power(low_band) + high_band) * decay
    response[: seconds_to_samples(rng.uniform(0.002, 0.006))] = 0
    return normalise_power(response) / np.float32(len(response) ** 0.5)


def convolve(audio: Audio, response: Audio) -> Audio:
    wet: Audio = signal.oaconvolve(audio, response)[: len(audio)]
    return wet


def add_reverb(rng: Generator, rooms: SourceSampler, audio: Audio, wet_db: float) -> Audio:
    wet = convolve(audio, make_room_response(rng, rooms, 2.5))
    return normalise_power(audio) + normalise_power(wet) * db_to_gain(wet_db)
