"""Mixtures with bleed, their reference signals, and the metrics of a canceller's output."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from ..audio import SAMPLE_RATE, Audio
from ..scenes.metrics import compute_ratio_db
from ..scenes.mixture import Mask
from ..scenes.signals import (
    apply_butterworth,
    compute_matching_gain,
    convolve,
    generate_noise_at_snr,
    normalise_and_pad,
    scale_noise_to_snr,
)

SAMPLE_COUNT = 24 * SAMPLE_RATE
# The metrics exclude this many samples at the start of each mixture.
CONVERGENCE_SAMPLES = 6 * SAMPLE_RATE
PLAYBACK_DELAYS_MS = (1, 8, 25, 120, 3, 45)


@dataclass(frozen=True)
class BleedMixture:
    target: Audio
    interference: Audio
    reference: Audio
    interference_only: Mask | None = None
    overlap: Mask | None = None
    target_only: Mask | None = None

    def score_output(self, output: Audio) -> dict[str, float]:
        """Returns each metric whose mask is set, in dB."""
        error = output - self.target
        ratios = {
            "attenuation": (self.interference, output, self.interference_only),
            "SNR improvement": (self.interference, error, self.overlap),
            "target SDR": (self.target, error, self.target_only),
        }
        return {
            name: compute_ratio_db(numerator[mask], denominator[mask])
            for name, (numerator, denominator, mask) in ratios.items()
            if mask is not None
        }


def apply_room(source: Audio, response: Audio, delay_ms: float, reverb_db: float) -> Audio:
    """The direct sound after `delay_ms`, plus the reflections at `reverb_db` relative to it."""
    reflections = response[np.abs(response).argmax() :].copy()
    reflections[: SAMPLE_RATE // 400] = 0
    reverb = convolve(reflections, source)
    received = source + reverb * compute_matching_gain(reverb, source) * 10 ** (reverb_db / 20)
    delayed: Audio = np.pad(received, (round(delay_ms * SAMPLE_RATE / 1000), 0))[: len(source)]
    return delayed


def arrange_phrases(voice: Audio, first_s: float, period_s: float, duration_s: float) -> Audio:
    """Successive segments of `voice`, one per `period_s`, separated by digital silence."""
    track, speech = (
        np.zeros(SAMPLE_COUNT, np.float32),
        np.resize(normalise_and_pad(voice, 0, 0), SAMPLE_COUNT),
    )
    length = int(duration_s * SAMPLE_RATE)
    for index, start_s in enumerate(np.arange(first_s, SAMPLE_COUNT / SAMPLE_RATE, period_s)):
        segment = track[int(start_s * SAMPLE_RATE) :][:length]
        segment += (speech[index * length :][:length] * signal.windows.tukey(length, 0.02))[
            : len(segment)
        ]
    return track


def find_activity(track: Audio, margin_s: float = 0) -> Mask:
    mask: Mask = ndimage.maximum_filter1d(track != 0, 2 * int(margin_s * SAMPLE_RATE) + 1)
    return mask


def exclude_convergence(mask: Mask) -> Mask:
    return mask & (np.arange(SAMPLE_COUNT) >= CONVERGENCE_SAMPLES)


def mix_playback(
    voices: list[Audio], pieces: list[Audio], rooms: list[Audio]
) -> Iterator[BleedMixture]:
    """A voice over a backing track, from headphones and from a loudspeaker in turn."""
    for index, piece in enumerate(normalise_and_pad(piece, 0, 0) for piece in pieces):
        reference = np.resize(np.r_[piece, piece[::-1]], SAMPLE_COUNT)
        target = arrange_phrases(voices[index % len(voices)], 1, 4, 2.8)
        cutoff_hz, reverb_db, snr_db = ((900, -20, 22), (80, -8, 12))[index % 2]
        radiated = apply_butterworth(reference, "highpass", cutoff_hz)
        delay_ms = PLAYBACK_DELAYS_MS[index % len(PLAYBACK_DELAYS_MS)]
        bleed = apply_room(radiated, rooms[index % len(rooms)], delay_ms, reverb_db)
        yield BleedMixture(
            target,
            scale_noise_to_snr(bleed, target, snr_db) + generate_noise_at_snr(target, 60, index),
            reference,
            interference_only=exclude_convergence(~find_activity(target, 0.1)),
            overlap=exclude_convergence(find_activity(target)),
        )


def mix_crosstalk(voices: list[Audio], rooms: list[Audio]) -> Iterator[BleedMixture]:
    """Two talkers who sometimes overlap, each at -14 dB in the other's microphone."""
    for index in range(0, len(voices) - 1, 2):
        talkers, leaks, noises = [], [], []
        for side in (0, 1):
            talker = arrange_phrases(voices[index + side], 0.3 + 2.6 * side, 6, 3.2)
            leak = apply_room(talker, rooms[(index // 2 + side) % len(rooms)], 3.5, -3)
            talkers.append(talker)
            leaks.append(leak * compute_matching_gain(leak, talker) * 10 ** (-14 / 20))
            noises.append(generate_noise_at_snr(talker, 55, index + side, 0.3))
        near_end, far_end = talkers
        yield BleedMixture(
            near_end,
            leaks[1] + noises[0],
            (far_end + leaks[0] + noises[1]) / 2,
            interference_only=exclude_convergence(
                find_activity(far_end) & ~find_activity(near_end, 0.1)
            ),
            overlap=exclude_convergence(find_activity(near_end) & find_activity(far_end)),
            target_only=exclude_convergence(find_activity(near_end) & ~find_activity(far_end, 0.5)),
        )


def mix_unrelated(voices: list[Audio], pieces: list[Audio]) -> Iterator[BleedMixture]:
    """A reference that is uncorrelated with the track. No convergence time is excluded."""
    length = SAMPLE_COUNT // 2
    for voice, piece in zip(voices, pieces, strict=False):
        speech = np.resize(normalise_and_pad(voice), length)
        target = speech + generate_noise_at_snr(speech, 55, 1)
        reference = np.resize(normalise_and_pad(piece, 0, 0), length)
        yield BleedMixture(
            target, np.zeros_like(target), reference, target_only=np.ones(length, bool)
        )
