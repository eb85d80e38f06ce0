"""Mixtures that model acoustic and electrical noise in a recording."""

from collections.abc import Iterator

import numpy as np

from ..audio import SAMPLE_RATE, Audio
from .mixture import Mixture
from .signals import (
    apply_butterworth,
    compute_matching_gain,
    convolve,
    generate_cutlery,
    generate_hum,
    generate_noise,
    generate_noise_at_snr,
    generate_wind,
    make_time_axis,
    normalise_and_pad,
    scale_noise_to_snr,
)

Stems = list[Audio]


def select_stem(stems: Stems, index: int) -> Audio:
    return stems[index % len(stems)]


def mix_with_noise(target: Audio, snr_db: float, seed: int, slope: float) -> Mixture:
    return Mixture(target, generate_noise_at_snr(target, snr_db, seed, slope))


def mix_stationary_noise(voices: Stems, recorded_noises: Stems) -> Iterator[Mixture]:
    length = 12 * SAMPLE_RATE
    noises = [generate_noise(length, 1), generate_noise(length, 2, 0.5), *recorded_noises]
    for index, voice in enumerate(map(normalise_and_pad, voices)):
        for offset, snr_db in enumerate((20, 30, 40)):
            noise = select_stem(noises, index + offset)
            yield Mixture(voice, scale_noise_to_snr(noise, voice, snr_db))


def mix_clean(stems: Stems) -> Iterator[Mixture]:
    for stem in stems:
        yield Mixture(normalise_and_pad(stem, 0, 0), np.zeros_like(stem))


def mix_clean_with_lead_in(pieces: Stems, voices: Stems) -> Iterator[Mixture]:
    for target in map(normalise_and_pad, pieces + voices):
        yield Mixture(target, np.zeros_like(target))


def mix_music_with_hiss(pieces: Stems) -> Iterator[Mixture]:
    """Each piece after a noise-only lead-in, and again from a quarter of its length, with none."""
    for index, piece in enumerate(pieces):
        yield mix_with_noise(normalise_and_pad(piece, tail_samples=0), 32, index, 0.15)
        yield mix_with_noise(normalise_and_pad(piece[len(piece) // 4 :], 0, 0), 32, index, 0.15)


def mix_vocalisations(vocalisations: Stems, voices: Stems) -> Iterator[Mixture]:
    """Each non-speech vocalisation follows a spoken phrase."""
    for index, vocalisation in enumerate(vocalisations):
        speech = select_stem(voices, index)[: 3 * SAMPLE_RATE]
        phrase = normalise_and_pad(speech, tail_samples=SAMPLE_RATE // 3)
        yield mix_with_noise(np.r_[phrase, normalise_and_pad(vocalisation, 0)], 28, index, 0.5)


def mix_distant_speech(voices: Stems) -> Iterator[Mixture]:
    """The target includes reverberation 6 dB above the direct sound, with a T60 of 1.2 or 2.2 s."""
    for index, voice in enumerate(map(normalise_and_pad, voices)):
        decay = 10 ** (-3 * make_time_axis(2 * SAMPLE_RATE) / (1.2, 2.2)[index % 2])
        reverb = convolve(generate_noise(len(decay), index, 0.5) * decay, voice)
        yield mix_with_noise(voice / 2 + reverb * compute_matching_gain(reverb, voice), 28, 1, 0.5)


def mix_simultaneous_talkers(voices: Stems) -> Iterator[Mixture]:
    """The target is the sum of three voices."""
    padded = [normalise_and_pad(voice) for voice in voices]
    for index, voice in enumerate(padded):
        talkers = [np.resize(select_stem(padded, index - lag), len(voice)) for lag in range(3)]
        yield mix_with_noise(np.sum(talkers, axis=0), 28, 1, 0.5)


def mix_panned_speech(voices: Stems) -> Iterator[Mixture]:
    """Stereo with independent noise per channel: speech hard left, then 12 dB to the left."""
    for voice in map(normalise_and_pad, voices[:4]):
        noise = np.stack([generate_noise_at_snr(voice, 22, seed, 0.3) for seed in (1, 2)], axis=1)
        for right_gain in (0, 0.25):
            yield Mixture(np.stack([voice, right_gain * voice], axis=1), noise)


def mix_rumble(voices: Stems) -> Iterator[Mixture]:
    for index, voice in enumerate(map(normalise_and_pad, voices)):
        rumble = apply_butterworth(generate_noise(len(voice), index), "lowpass", 45)
        noise_floor = generate_noise_at_snr(voice, 40, 9)
        yield Mixture(voice, scale_noise_to_snr(rumble, voice, 15) + noise_floor)


def mix_wind(voices: Stems) -> Iterator[Mixture]:
    for index, voice in enumerate(map(normalise_and_pad, voices)):
        noise_floor = generate_noise_at_snr(voice, 40, 9)
        wind = scale_noise_to_snr(generate_wind(len(voice), index), voice, 5)
        yield Mixture(voice, wind + noise_floor)


def generate_hum_over_floor(target: Audio, seed: int) -> Audio:
    hum = scale_noise_to_snr(generate_hum(len(target), seed), target, 15)
    return hum + generate_noise_at_snr(target, 50, seed)


def mix_hum(stems: Stems) -> Iterator[Mixture]:
    for index, target in enumerate(map(normalise_and_pad, stems)):
        yield Mixture(target, generate_hum_over_floor(target, index))


def mix_hum_without_lead_in(voices: Stems) -> Iterator[Mixture]:
    """Each voice is looped for 12 s from the first sample. The region excludes the first 4 s."""
    for index, voice in enumerate(voices):
        target = np.resize(normalise_and_pad(voice, 0, 0), 12 * SAMPLE_RATE)
        region = make_time_axis(len(target)) > 4
        yield Mixture(target, generate_hum_over_floor(target, index), region)


def mix_recorded_hum(voices: Stems, hums: Stems) -> Iterator[Mixture]:
    """The voice is truncated to the hum's length, because a loop would break the hum's phase."""
    for hum in hums:
        for voice in voices[:4]:
            target = normalise_and_pad(voice)[: len(hum)]
            yield Mixture(target, scale_noise_to_snr(hum, target, 15))


def mix_clatter(voices: Stems, recorded_noises: Stems) -> Iterator[Mixture]:
    noises = [*recorded_noises, generate_cutlery(1)]
    for index, voice in enumerate(map(normalise_and_pad, voices)):
        noise_floor = generate_noise_at_snr(voice, 45, index)
        for offset, snr_db in enumerate((8, 18)):
            clatter = scale_noise_to_snr(select_stem(noises, index + offset), voice, snr_db)
            yield Mixture(voice, clatter + noise_floor)


def mix_reverb(voices: Stems, impulse_responses: Stems) -> Iterator[Mixture]:
    """The target is the direct sound and the first 30 ms of reflections."""
    for index, voice in enumerate(map(normalise_and_pad, voices)):
        noise_floor = generate_noise_at_snr(voice, 35, index, 0.5)
        for offset, reverb_gain in enumerate((1, 0.5)):
            response = select_stem(impulse_responses, index + offset)
            response = response[np.abs(response).argmax() :].copy()
            response[: SAMPLE_RATE // 400] = 0
            reverb = convolve(response, voice)
            early = convolve(response[: SAMPLE_RATE * 3 // 100], voice)
            gain = reverb_gain * compute_matching_gain(reverb, voice)
            yield Mixture(voice + gain * early, gain * (reverb - early) + noise_floor)


def mix_crackle(pieces: Stems, crackles: Stems) -> Iterator[Mixture]:
    for index, piece in enumerate(pieces):
        crackle = apply_butterworth(select_stem(crackles, index), "highpass", 200)
        crackle = np.resize(crackle * 0.3 / np.abs(crackle).max(), len(piece))
        yield Mixture(normalise_and_pad(piece, 0, 0), crackle)
