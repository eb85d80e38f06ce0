"""Voice generators: speech, song, whispers, shouts, laughs and breaths."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from ..corpus import SAMPLE_RATE, Audio, Corpus, Source, measure_frame_levels_db
from .shaping import (
    apply_fades,
    apply_random_eq,
    db_to_gain,
    equalise,
    make_envelope,
    make_random_lfo,
    make_white_noise,
    mix_at,
    modulate_level,
    normalise_active_level,
    normalise_power,
    seconds_to_samples,
    synthesise_harmonics,
)

FORMANT_RANGES_HZ = [(350, 1000), (900, 2300), (2300, 3300), (3400, 4800)]


class TalkerStyle(NamedTuple):
    """The probabilities with which a generated talker departs from the recorded speech."""

    # Per talker: that none, some or all of the phrases are vocalisations, or are whispered.
    vocalisation: tuple[float, float, float] = (0.8, 0.16, 0.04)
    whisper: tuple[float, float, float] = (0.94, 0.06, 0)
    breaths: float = 0.25
    bandwidth_extension: float = 1.0
    # Per phrase: that a generated fricative precedes it.
    fricative: float = 0.22


DEFAULT_STYLE = TalkerStyle()


def split_phrases(rng: Generator, audio: Audio) -> Iterator[Audio]:
    """Splits `audio` at level minima. The first phrase may begin in mid-word."""

    def find_minimum_level(start: int, length: int) -> int:
        return start + 768 * int(
            np.argmin(measure_frame_levels_db(audio[start : start + length], 768))
        )

    phrase_start = find_minimum_level(0, SAMPLE_RATE // 2) if rng.random() < 0.75 else 0
    while phrase_start < len(audio) - SAMPLE_RATE // 4:
        search_start = phrase_start + seconds_to_samples(rng.uniform(0.5, 3.5))
        end = (
            find_minimum_level(search_start, SAMPLE_RATE)
            if search_start < len(audio) - SAMPLE_RATE // 2
            else len(audio)
        )
        yield apply_fades(audio[phrase_start:end], 240)
        phrase_start = end


def make_speech(rng: Generator, source: Source, length: int, style: TalkerStyle) -> Audio:
    # Biased downward, since most of the full-band speakers are female.
    octaves = rng.triangular(-0.45, -0.05, 0.4) if rng.random() < 0.7 else 0
    audio = source.read_segment(rng, length, octaves)
    nyquist_hz = source.rate / 2 * 2**octaves
    if nyquist_hz < 12_000 and rng.random() < style.bandwidth_extension:
        # Bandwidth extension, or the networks would learn that all above `nyquist_hz` is noise.
        top_octave = equalise(audio, [nyquist_hz * 0.45, nyquist_hz * 0.55], [-80, 0])
        carrier = (
            make_white_noise(rng, length) * np.abs(top_octave) * db_to_gain(rng.uniform(-8, 4))
        )
        audio = audio + equalise(
            carrier, [nyquist_hz * 0.85, nyquist_hz, 22_000], [-60, 0, rng.uniform(-25, -5)]
        )
    return normalise_active_level(audio)


def convert_to_whisper(rng: Generator, audio: Audio) -> Audio:
    """Applies the spectral envelope of `audio` to white noise."""
    power = np.abs(signal.stft(audio, nperseg=1024)[2]) ** 2
    envelope = np.sqrt(ndimage.uniform_filter(power, (rng.integers(6, 10), 2)).clip(0))
    noise = signal.stft(make_white_noise(rng, len(audio)), nperseg=1024)[2]
    unvoiced = signal.istft(noise * envelope ** np.float32(rng.uniform(0.75, 1)))[1][: len(audio)]
    # A whisper close to the microphone keeps its low frequencies.
    db = [rng.uniform(-35, -3), 0, rng.uniform(-3, 12)]
    return normalise_active_level(equalise(unvoiced, [150, 2 ** rng.uniform(8.7, 10.2), 3000], db))


def apply_formants(rng: Generator, source: Audio, tilt_db: float) -> Audio:
    hz = np.geomspace(60, SAMPLE_RATE / 2, 160)
    db = tilt_db * np.log2(hz / 1000).clip(0) - rng.uniform(3, 12) * np.log2(hz / 4500).clip(0)
    db -= rng.uniform(3, 14) * np.log2(500 / hz).clip(0)
    for low, high in FORMANT_RANGES_HZ:
        centre = rng.uniform(low, high)
        db += rng.uniform(6, 20) / (1 + ((hz - centre) / (rng.uniform(60, 160) + centre / 25)) ** 2)
    return normalise_power(equalise(source, hz, db))


def make_breath(rng: Generator) -> Audio:
    length = seconds_to_samples(rng.uniform(0.15, 0.55))
    envelope = np.hanning(length).astype(np.float32) ** rng.uniform(0.5, 1.5)
    return normalise_power(
        apply_formants(rng, make_white_noise(rng, length), rng.uniform(-6, 1)) * envelope
    )


def make_fricative(rng: Generator) -> Audio:
    """An "s", "sh" or "f", which differs from hiss only in its duration."""
    noise = make_white_noise(rng, seconds_to_samples(rng.uniform(0.06, 0.26)))
    hz = [300, 2 ** rng.uniform(10.5, 13), 20_000]
    db = [rng.uniform(-45, -5), 0, rng.uniform(-20, 3)]
    return apply_fades(
        normalise_power(equalise(noise, hz, db)), seconds_to_samples(rng.uniform(0.002, 0.04))
    )


def synthesise_vowel(
    rng: Generator, octaves: Audio, roughness: float, aspiration_db: float
) -> Audio:
    """A vowel at `octaves` above 100 Hz. `roughness`, from 0 to 1, adds jitter and shimmer."""
    length = len(octaves)
    jitter = 0.07 * roughness * make_random_lfo(rng, length, rng.uniform(0.003, 0.015))
    hz = 100 * np.exp2(
        octaves + jitter + rng.uniform(0.002, 0.02) * make_random_lfo(rng, length, 0.07)
    )
    source = synthesise_harmonics(rng, hz, np.arange(1, 200) ** -rng.uniform(0, 1))
    source = modulate_level(rng, source, 5 * roughness, rng.uniform(0.002, 0.012))
    aspiration = make_white_noise(rng, length) * db_to_gain(aspiration_db)
    return modulate_level(
        rng, apply_formants(rng, source + aspiration, rng.uniform(-7, 1)), 2, 0.25
    )


def make_singing(rng: Generator) -> Audio:
    """Sustained notes with portamento and vibrato."""
    length = seconds_to_samples(rng.uniform(1, 5))
    starts = np.sort(rng.uniform(0, length, rng.integers(1, 7)))
    breakpoints = np.sort(np.r_[starts, starts + seconds_to_samples(rng.uniform(0.04, 0.2))])
    notes = np.repeat(rng.integers(-5, 6, len(starts) + 1), 2)[1:-1]
    time = np.arange(length, dtype=np.float32) / SAMPLE_RATE
    vibrato = rng.uniform(0, 0.9) ** 2 * np.sin(2 * np.pi * rng.uniform(4.5, 7) * time)
    octaves = rng.uniform(0, 2.6) + (make_envelope(length, breakpoints, notes) + vibrato) / 12
    return apply_fades(
        synthesise_vowel(rng, octaves.astype(np.float32), 0.02, rng.uniform(-45, -16)), 2400
    )


def make_scream(rng: Generator) -> Audio:
    length = seconds_to_samples(rng.uniform(0.4, 2.8))
    breakpoints = np.array([0, rng.uniform(0.05, 0.25), rng.uniform(0.6, 0.9), 1]) * length
    pitch_contour = make_envelope(
        length, breakpoints, [rng.uniform(-0.7, 0), 0, rng.normal(0, 0.12), rng.uniform(-0.9, 0)]
    )
    sound = synthesise_vowel(
        rng, pitch_contour + rng.uniform(1.3, 4.1), rng.random() ** 1.5, rng.uniform(-22, 6)
    )
    saturated: Audio = np.tanh(sound * np.float32(rng.uniform(0.1, 1.2)))
    return normalise_power(
        saturated * make_envelope(length, breakpoints, [0, 1, rng.uniform(0.5, 1), 0])
    )


def make_laugh(rng: Generator) -> Audio:
    """Voiced bursts over aspiration noise. A single burst resembles a cough or a sneeze."""
    burst_count, period = int(rng.integers(1, 10)), seconds_to_samples(rng.uniform(0.13, 0.3))
    length = burst_count * period + seconds_to_samples(rng.uniform(0.05, 0.3))
    burst_position = np.arange(length, dtype=np.float32) / period
    phase = (burst_position % 1 / rng.uniform(0.35, 0.9)).clip(0, 1) ** rng.uniform(0.4, 1)
    bursts = np.sin(np.pi * phase).clip(0) * (burst_position < burst_count)
    octaves = (
        rng.uniform(0.5, 2.8) + rng.uniform(0, 0.4) * bursts - rng.uniform(0, 0.08) * burst_position
    )
    tone = synthesise_vowel(
        rng, octaves + 0.1 * make_random_lfo(rng, length, 0.15), rng.random(), rng.uniform(-15, 8)
    )
    aspiration = apply_formants(
        rng, make_white_noise(rng, length), rng.uniform(-4, 2)
    ) * db_to_gain(rng.uniform(-22, 0))
    decay = np.exp(-rng.uniform(0, 2) * burst_position / burst_position[-1])
    sound = normalise_power(
        apply_fades((tone * bursts + modulate_level(rng, aspiration, 4, 0.08)) * decay, 900)
    )
    if rng.random() < 0.5:
        # Aspiration often precedes the voicing.
        initial_breath = apply_fades(
            apply_formants(
                rng, make_white_noise(rng, seconds_to_samples(rng.uniform(0.08, 0.35))), -3
            ),
            900,
        )
        sound = np.r_[
            modulate_level(rng, initial_breath, 4, 0.04) * db_to_gain(rng.uniform(-12, 2)), sound
        ]
    return sound


def make_recorded_vocalisation(rng: Generator, corpus: Corpus, max_octaves: float) -> Audio:
    """A recorded scream, laugh, cry or cough, shifted in pitch by up to `max_octaves`."""
    recorded = corpus.vocalisations.choose_source(rng).read_all(
        rng.uniform(-max_octaves, max_octaves)
    )
    return normalise_active_level(apply_fades(np.pad(recorded[: 4 * SAMPLE_RATE], (0, 960)), 240))


def make_vocalisation(rng: Generator, corpus: Corpus) -> Audio:
    if rng.random() < 0.4:
        return make_recorded_vocalisation(rng, corpus, 0.6)
    kind = rng.random()
    if kind < 0.3:
        recorded = corpus.singing.choose_source(rng).read_all(rng.uniform(-0.3, 0.9))[
            : 5 * SAMPLE_RATE
        ]
        return normalise_active_level(apply_fades(recorded, 480))
    if kind < 0.38:
        shifted = corpus.speech.choose_source(rng).read_segment(
            rng, 2 * SAMPLE_RATE, rng.uniform(0.3, 0.9)
        )
        return normalise_active_level(apply_fades(np.tanh(normalise_active_level(shifted)), 480))
    return (
        make_singing(rng) if kind < 0.55 else make_scream(rng) if kind < 0.75 else make_laugh(rng)
    )


def make_talker(
    rng: Generator,
    corpus: Corpus,
    length: int,
    lead_length: int,
    style: TalkerStyle = DEFAULT_STYLE,
) -> Audio:
    """One voice, in phrases with pauses between them."""
    audio = make_speech(rng, corpus.speech.choose_source(rng), length, style)
    max_pause_seconds = rng.choice([0.05, 1.0, 2.5], p=[0.35, 0.4, 0.25])
    vocalisation_probability = rng.choice([0, 0.4, 1], p=style.vocalisation)
    whisper_probability = rng.choice([0, 0.6, 1], p=style.whisper)
    has_breaths = rng.random() < style.breaths
    track, start = np.zeros(length, np.float32), lead_length
    for phrase in split_phrases(rng, audio):
        if start >= length:
            break
        if rng.random() < vocalisation_probability:
            phrase = make_vocalisation(rng, corpus) * db_to_gain(rng.uniform(-6, 7))
            if rng.random() < 0.3:
                cutoff_hz = 2 ** rng.uniform(11.6, 13)
                phrase = equalise(phrase, [cutoff_hz, 1.1 * cutoff_hz], [0, -60])
        elif rng.random() < whisper_probability:
            phrase = convert_to_whisper(rng, phrase) * db_to_gain(rng.uniform(-10, 2))
        if rng.random() < style.fricative:
            phrase = np.r_[make_fricative(rng) * db_to_gain(rng.uniform(-20, -2)), phrase]
        mix_at(track, start, phrase)
        if has_breaths and len(aspiration := make_breath(rng)) < start:
            mix_at(track, start - len(aspiration), aspiration * db_to_gain(rng.uniform(-40, -14)))
        start += len(phrase) + seconds_to_samples(rng.uniform(0, max_pause_seconds))
    return track


def make_voices(
    rng: Generator,
    corpus: Corpus,
    length: int,
    lead_length: int,
    style: TalkerStyle = DEFAULT_STYLE,
) -> Audio:
    """One talker, or in 5 % of the cases two or three, with a random microphone response."""
    track = make_talker(rng, corpus, length, lead_length, style)
    for _ in range(rng.choice(3, p=[0.95, 0.025, 0.025])):
        track += make_talker(rng, corpus, length, lead_length, style) * db_to_gain(
            rng.uniform(-5, 2)
        )
    return apply_random_eq(rng, track, 2.5, rng.normal(-0.2, 0.8), rng.uniform(-4, 9))
