"""Crackle, digital clicks, mouth clicks, and dropouts below the dropout detector's length."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from ..corpus import SAMPLE_RATE, Audio
from ..sounds.shaping import (
    db_to_gain,
    make_white_noise,
    mix_at,
    normalise_power,
    seconds_to_samples,
)

# In samples: a click with its ringing, and the pre-ringing of a zero-phase filter.
CLICK_LENGTH, PRE_RING_LENGTH = 800, 128
UNIT_DELAY = np.exp(-2j * np.pi * np.fft.rfftfreq(CLICK_LENGTH))
BIN_HZ = np.fft.rfftfreq(CLICK_LENGTH, 1 / SAMPLE_RATE)


def make_pickup_response(rng: Generator) -> Audio:
    """The impulse response of a random stylus, phono equaliser and recording chain."""
    s = 1j * BIN_HZ + 1e-3
    high_hz, low_hz = 2 ** rng.uniform(11, 15), 2 ** rng.uniform(6.5, 11.5)
    response = (1 + s / high_hz * rng.uniform(0.8, 2) + (s / high_hz) ** 2) ** -float(
        rng.integers(1, 3)
    )
    response *= (s / (s + min(low_hz, high_hz / 2))) ** rng.integers(1, 3)
    if rng.random() < 0.5:
        response /= 1 + s / 2 ** rng.uniform(9.5, 12.5)
    for _ in range(rng.integers(3)):
        resonance_hz = 2 ** rng.uniform(10.3, 13.7)
        quality_factor = np.pi * resonance_hz * 2 ** rng.uniform(-13, -9.7)
        band_term = s / resonance_hz / quality_factor
        response *= 1 + rng.uniform(-0.7, 4) * band_term / (1 + band_term + (s / resonance_hz) ** 2)
    if rng.random() < 0.4:
        response /= 1 + (rng.uniform(100, 400) / (BIN_HZ + 1)) ** 8
    response /= 1 + (BIN_HZ / rng.uniform(14_000, 24_000)) ** 40
    impulse: Audio = np.fft.irfft(response * UNIT_DELAY**PRE_RING_LENGTH).astype(np.float32)
    return impulse


def make_scratches(rng: Generator, count: int, response: Audio) -> Audio:
    """`count` clicks: an impulse, smaller ones nearby and a noise tail, through `response`."""
    time, shape = np.arange(CLICK_LENGTH) - 2 * PRE_RING_LENGTH, (count, CLICK_LENGTH)
    width = 2 ** rng.uniform(3, 6.2, (count, 1))
    is_near_peak = (time > -0.6 * width) & (time < width)
    impulses = (
        rng.normal(0, 0.7, shape) * is_near_peak * (rng.random(shape) < rng.uniform(0, 4) / width)
    )
    noise_tail = (
        rng.normal(0, 1, shape)
        * (time > 0)
        * np.exp(-np.abs(time) / 2 ** rng.uniform(4, 6.5, (count, 1)))
    )
    impulses += noise_tail * 10 ** (rng.normal(rng.uniform(-40, -14), 5, (count, 1)) / 20)
    if rng.random() < 0.35:
        # A lossy codec adds pre-echo and post-echo.
        codec_noise = rng.normal(0, 1, shape) * np.exp(-np.abs(time) / 2 ** rng.uniform(4.5, 7.5))
        impulses += codec_noise * db_to_gain(rng.uniform(-30, -12))
    impulses[:, time == 0] = rng.choice([-1, 1], (count, 1))
    spectra = np.fft.rfft(impulses) / (1 + 1j * BIN_HZ / 2 ** rng.uniform(10.5, 16, (count, 1)))
    shapes: Audio = np.fft.irfft(spectra * np.fft.rfft(response)).astype(np.float32)
    return shapes


def make_glitches(rng: Generator, count: int) -> Audio:
    """`count` runs of 1 to 48 corrupt samples."""
    lengths = np.where(rng.random(count) < 0.5, 1, 2 ** rng.uniform(1, 5.6, count))[:, None]
    values = rng.normal(0, 1, (count, CLICK_LENGTH if rng.random() < 0.6 else 1))
    shapes: Audio = (values * (np.arange(CLICK_LENGTH) < lengths)).astype(np.float32)
    return shapes


def make_mouth_clicks(rng: Generator, count: int) -> Audio:
    """`count` impulse responses of two damped vocal tract resonances."""
    time = np.arange(CLICK_LENGTH) / SAMPLE_RATE
    hz, decay = 2 ** rng.uniform(10.3, 13.3, (count, 2, 1)), rng.uniform(1e-4, 5e-4, (count, 1, 1))
    modes = rng.normal(0, 1, hz.shape) * np.sin(2 * np.pi * hz * time) * np.exp(-time / decay)
    shapes: Audio = modes.sum(1).astype(np.float32)
    return shapes


def scatter_clicks(
    rng: Generator, shapes: Audio, length: int, clicks_per_second: float, peak_db: float
) -> Audio:
    """Mixes `shapes` at random indices, with log-normal amplitudes up to `peak_db`."""
    track = np.zeros(length, np.float32)
    click_count = int(clicks_per_second * length / SAMPLE_RATE) + 1
    amplitudes = rng.lognormal(0, rng.uniform(0.4, 1.3), click_count)
    amplitudes *= db_to_gain(peak_db) / amplitudes.max()
    shapes = shapes / np.abs(shapes).max(1, keepdims=True)
    for amplitude, start in zip(amplitudes, rng.integers(0, length, click_count), strict=True):
        mix_at(track, start, shapes[rng.integers(len(shapes))] * np.float32(amplitude))
    return track


def add_clicks(rng: Generator, sound: Audio) -> tuple[Audio, Audio]:
    """Returns the target and the input with clicks. `sound` has unit power."""
    kind, length = rng.random(), len(sound)
    if kind < 0.7:
        response, peak_db = make_pickup_response(rng), rng.uniform(-2, 22)
        if rng.random() < 0.7:
            surface = make_white_noise(rng, length)
            if rng.random() < 0.5:
                surface *= surface * surface
            filtered_surface = signal.oaconvolve(surface, response, "same")
            sound = sound + normalise_power(filtered_surface) * db_to_gain(
                peak_db - rng.uniform(28, 58)
            )
        clicks = scatter_clicks(
            rng, make_scratches(rng, 24, response), length, 2 ** rng.uniform(2.5, 8), peak_db
        )
    elif kind < 0.83:
        clicks = scatter_clicks(
            rng, make_glitches(rng, 24), length, 2 ** rng.uniform(-1, 4), rng.uniform(-15, 36)
        )
    elif kind < 0.95:
        clicks = scatter_clicks(
            rng, make_mouth_clicks(rng, 24), length, 2 ** rng.uniform(-1, 3), rng.uniform(-20, 8)
        )
    else:
        clicks = np.zeros(length, np.float32)
        for start in rng.integers(0, length, rng.integers(2, 20)):
            gap = slice(start, start + seconds_to_samples(rng.uniform(0.00003, 0.0003)))
            clicks[gap] = -sound[gap]
    return sound, sound + clicks
