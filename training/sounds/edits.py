"""Augmentations of a whole recording: gain automation, gating and bandwidth."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage

from ..corpus import SAMPLE_RATE, Audio, measure_frame_levels_db
from .shaping import db_to_gain, equalise, make_envelope, seconds_to_samples


def make_fader_gain(rng: Generator, length: int) -> Audio:
    """A gain envelope with a mute, a temporary attenuation, a step or a fade-in."""
    start, kind = rng.uniform(0.15, 0.7) * length, rng.random()
    fade_out_length, fade_in_length = (
        seconds_to_samples(rng.choice([0.001, 0.05, 0.25, 0.5, 1])) for _ in range(2)
    )
    if kind < 0.55:
        end = start + fade_out_length + seconds_to_samples(rng.uniform(0.1, 2))
        depth = rng.choice([0, 0, 0.003, 0.03, 0.3])
        return make_envelope(
            length,
            [start, start + fade_out_length, end, end + fade_in_length],
            [1, depth, depth, 1],
        )
    if kind < 0.7:
        return make_envelope(length, [0, fade_in_length], [0, 1])
    step = 10 ** (rng.normal(0, 10 if kind < 0.86 else 50) / 20)
    return make_envelope(length, [start, start + 48], [1, min(max(step, 1e-5), 1e3)])


def make_gate_gain(rng: Generator, key: Audio) -> Audio:
    """The gain of a noise gate whose sidechain is `key`, which has unit active level."""
    frame_size = seconds_to_samples(0.005)
    is_open = measure_frame_levels_db(key, frame_size) > rng.uniform(-26, -14)
    hold_frames = 2 * int(rng.integers(8, 40)) + 1
    origin = hold_frames // 2 - int(rng.integers(8))
    is_open = ndimage.maximum_filter1d(is_open, hold_frames, origin=origin)
    opening = ndimage.uniform_filter1d(is_open.astype(np.float32), rng.integers(1, 8)).clip(0)
    closed_gain = db_to_gain(rng.uniform(-60, -12))
    return make_envelope(
        len(key), frame_size * np.arange(len(opening)), np.maximum(opening, closed_gain)
    )


def band_limit_and_resample(
    rng: Generator, tracks: list[Audio], rate_probabilities: dict[int, float]
) -> tuple[list[Audio], int]:
    """Band-limits 18 % of the mixtures, then resamples to a rate from `rate_probabilities`."""
    rate = int(rng.choice(list(rate_probabilities), p=list(rate_probabilities.values())))
    if rng.random() < 0.18:
        high_hz = rng.choice([3600, 7700, 2 ** rng.uniform(12, 14.2)])
        low_hz = rng.choice([1, 1, 1, 280])
        hz, db = [low_hz / 3, low_hz, high_hz, high_hz * 1.06], [-40, 0, 0, rng.uniform(-110, -50)]
        tracks = [equalise(track, hz, db) for track in tracks]
    if rate != SAMPLE_RATE:
        # "QQ" has no anti-aliasing filter, so the spectrum extends to the Nyquist frequency.
        quality = rng.choice(["HQ", "QQ"], p=[0.7, 0.3])
        tracks = [soxr.resample(track, SAMPLE_RATE, rate, str(quality)) for track in tracks]
    return [np.ascontiguousarray(track, np.float32) for track in tracks], rate
