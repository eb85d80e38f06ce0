"""Mixtures of programme and noise, in which a sound's label depends on its level in the track.

The same generators make noise and programme. A sustained sound is programme when it enters far
above the floor as the loudest sound, and noise when it persists under something louder.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..corpus import SAMPLE_RATE, Audio, Corpus
from ..sounds import backgrounds, music
from ..sounds.edits import band_limit_and_resample, make_fader_gain, make_gate_gain
from ..sounds.shaping import (
    add_reverb,
    apply_fades,
    db_to_gain,
    equalise,
    make_envelope,
    make_white_noise,
    mix_at,
    modulate_level,
    normalise_active_level,
    normalise_power,
    seconds_to_samples,
)
from ..sounds.voices import make_voices

NOISE_PROBABILITIES: dict[backgrounds.NoiseGenerator, float] = {
    backgrounds.make_hiss: 0.34,
    backgrounds.make_recorded_noise: 0.42,
    backgrounds.make_mains_hum: 0.13,
    backgrounds.make_babble: 0.11,
}
STATIONARY_NOISE_PROBABILITIES: dict[backgrounds.NoiseGenerator, float] = {
    backgrounds.make_hiss: 0.8,
    backgrounds.make_recorded_noise: 0.2,
}
SAMPLE_RATE_PROBABILITIES = {
    8_000: 0.06,
    11_025: 0.04,
    14_000: 0.03,
    16_000: 0.24,
    22_050: 0.04,
    30_000: 0.04,
    48_000: 0.55,
}
# A tone must be attenuated once programme has played over it for this long.
WHINE_ONSET_SECONDS = 4.0


class Tracks(NamedTuple):
    noisy: Audio
    noise: Audio
    # An estimate between this and `noise` is correct too, except above `noise` under programme.
    alternative: Audio


def mix_tracks(programme: Audio, noise: Audio) -> Tracks:
    return Tracks(programme + noise, noise, noise)


def draw_lead_length(rng: Generator, probability: float = 0.48) -> int:
    """The samples of noise before the programme: 0.2 to 2 s with `probability`, otherwise 0."""
    return seconds_to_samples(rng.uniform(0.2, 2)) if rng.random() < probability else 0


def make_noise(rng: Generator, corpus: Corpus, length: int, snr_db: float) -> Audio:
    """At a high `snr_db` it is sometimes only dither."""
    if snr_db > 20 and rng.random() < 0.2:
        return make_white_noise(rng, length) * db_to_gain(rng.uniform(-110, -60))
    return backgrounds.make_background(rng, corpus, length, NOISE_PROBABILITIES) * db_to_gain(
        -snr_db
    )


def make_stationary_noise(rng: Generator, corpus: Corpus, length: int, snr_db: float) -> Audio:
    if rng.random() < 0.3:
        return make_white_noise(rng, length) * db_to_gain(-snr_db)
    return normalise_power(
        backgrounds.make_background(rng, corpus, length, STATIONARY_NOISE_PROBABILITIES)
    ) * db_to_gain(-snr_db)


def apply_edits(rng: Generator, tracks: Tracks, probability: float) -> Tracks:
    """With that `probability`, a fade, a gap or a step of the gain, perhaps over dither."""
    if rng.random() >= probability:
        return tracks
    level = make_fader_gain(rng, len(tracks.noisy))
    dither = (
        make_white_noise(rng, len(level)) * db_to_gain(rng.uniform(-90, -60)) * (rng.random() < 0.5)
    )
    held_level = np.maximum(level, min(level[0], level[-1]))
    return Tracks(
        tracks.noisy * level + dither,
        tracks.noise * level + dither,
        tracks.alternative * held_level + dither,
    )


def mix_speech(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    speech = make_voices(rng, corpus, length, draw_lead_length(rng))
    snr_db = rng.triangular(-3, 6, 55)
    if rng.random() < 0.22:
        speech = add_reverb(rng, corpus.rooms, speech, rng.uniform(-12, 8))
        snr_db = rng.uniform(15, 45)
    speech = normalise_active_level(speech)
    if rng.random() < 0.1:
        make_bed = music.make_excerpt if rng.random() < 0.6 else music.make_events
        speech += normalise_active_level(make_bed(rng, corpus, length)) * db_to_gain(
            rng.uniform(-26, -7)
        )
    return apply_edits(rng, mix_tracks(speech, make_noise(rng, corpus, length, snr_db)), 0.2)


def mix_music(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    lead_length = draw_lead_length(rng, 0.35)
    kinds = [music.make_excerpt, music.make_percussion, music.make_events]
    sound = kinds[rng.choice(3, p=[0.7, 0.25, 0.05])](rng, corpus, length - lead_length)
    if rng.random() < 0.15:
        sound = np.tanh(normalise_power(sound) * db_to_gain(rng.uniform(0, 25)))
    sound = np.pad(normalise_active_level(sound), (lead_length, 0))
    if rng.random() < 0.2:
        sound[int(rng.uniform(0.5, 0.9) * length) :] = 0
    noise = make_noise(rng, corpus, length, rng.uniform(16, 50))
    return apply_edits(rng, mix_tracks(sound, noise), 0.12)


def mix_chord(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    """Held notes, which may follow a louder passage that does not play over them."""
    lead_length = draw_lead_length(rng, 0.45)
    sound = normalise_active_level(music.make_chord(rng, length - lead_length))
    if rng.random() < 0.25:
        sound = normalise_active_level(np.tanh(sound * db_to_gain(rng.uniform(0, 25))))
    if rng.random() < 0.4:
        cutoff_hz = 2 ** rng.uniform(11, 13)
        sound = equalise(sound, [cutoff_hz, 1.15 * cutoff_hz], [0, -90])
    if rng.random() < 0.12:
        passage = music.make_excerpt(rng, corpus, int(rng.uniform(0.15, 0.4) * len(sound)))
        sound[: len(passage)] = normalise_active_level(passage) * db_to_gain(rng.uniform(0, 25))
    noise = (make_noise if rng.random() < 0.5 else make_stationary_noise)(
        rng, corpus, length, rng.triangular(17, 20, 50)
    )
    return apply_edits(rng, mix_tracks(np.pad(sound, (lead_length, 0)), noise), 0.1)


def mix_low_chord(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    """Low notes from the first sample, whose partials are too close to resolve, often distorted."""
    sound = normalise_active_level(music.make_power_chords(rng, length))
    snr_db = rng.choice([rng.uniform(18, 30), rng.uniform(30, 90)])
    return mix_tracks(sound, make_stationary_noise(rng, corpus, length, snr_db))


def mix_bass(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    lead_length = draw_lead_length(rng, 0.6)
    sound = np.pad(
        normalise_active_level(music.make_bass(rng, length - lead_length)), (lead_length, 0)
    )
    if rng.random() < 0.2:
        sound += normalise_active_level(music.make_percussion(rng, corpus, length)) * db_to_gain(
            rng.uniform(-15, 0)
        )
    return mix_tracks(sound, make_noise(rng, corpus, length, rng.uniform(28, 60)))


def make_sustained_sound(rng: Generator, corpus: Corpus, length: int) -> Audio:
    """Surf, a pad or a tone at unit power, from the same generators as the noise."""
    if rng.random() < 0.3:
        return backgrounds.make_whine(rng, length)
    sustained = backgrounds.make_background(rng, corpus, length, NOISE_PROBABILITIES)
    if rng.random() < 0.4:
        low_hz = 2 ** rng.uniform(6, 11)
        high_hz = low_hz * 2 ** rng.uniform(1.5, 7)
        sustained = equalise(
            sustained, [low_hz / 3, low_hz, high_hz, high_hz * 3], [-70, 0, 0, -70]
        )
    if rng.random() < 0.4:
        sustained = modulate_level(rng, sustained, rng.uniform(1, 5), rng.uniform(0.5, 3))
    return normalise_power(sustained)


def mix_entry(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    """A sustained sound that enters 27 to 65 dB above the floor, sometimes after speech."""
    start = seconds_to_samples(rng.uniform(0.8, min(4, 0.4 * length / SAMPLE_RATE)))
    height_db, sound = rng.uniform(27, 65), np.zeros(length, np.float32)
    if length > seconds_to_samples(10) and rng.random() < 0.25:
        speech = normalise_active_level(
            make_voices(rng, corpus, seconds_to_samples(rng.uniform(3, 5)), draw_lead_length(rng))
        )
        mix_at(sound, 0, speech * db_to_gain(rng.uniform(-15, 2)))
        start = len(speech) + seconds_to_samples(rng.uniform(0, 1.5))
    sustained = make_sustained_sound(
        rng, corpus, int((length - start) * rng.choice([1, rng.uniform(0.5, 1)]))
    )
    if rng.random() < 0.2:
        sustained = sustained * np.geomspace(
            1, db_to_gain(rng.uniform(5, 25)), len(sustained), dtype=np.float32
        )
    mix_at(
        sound,
        start,
        apply_fades(sustained, seconds_to_samples(rng.choice([0.002, 0.002, 0.05, 0.3]))),
    )
    return mix_tracks(sound, make_stationary_noise(rng, corpus, length, height_db))


def mix_whine(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    """Tones that persist well below speech or music, from the start or from any later time."""
    lead_length = draw_lead_length(rng, 0.7)
    if rng.random() < 0.85:
        sound = normalise_active_level(make_voices(rng, corpus, length, lead_length))
    else:
        sound = np.pad(
            normalise_active_level(music.make_excerpt(rng, corpus, length - lead_length)),
            (lead_length, 0),
        )
    start = int(rng.uniform(0, 0.4) * length) if rng.random() < 0.5 else 0
    snr_db = rng.uniform(14, 42)
    tones = np.pad(
        apply_fades(backgrounds.make_whine(rng, length - start), 240), (start, 0)
    ) * db_to_gain(-snr_db)
    floor = make_stationary_noise(rng, corpus, length, snr_db + rng.uniform(-3, 28))
    onset = max(start, lead_length) + seconds_to_samples(WHINE_ONSET_SECONDS)
    required = tones * make_envelope(length, [onset - SAMPLE_RATE // 4, onset], [0, 1])
    return Tracks(sound + floor + tones, floor + tones, floor + required)


def mix_room_change(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    """Speech over one room tone and then another."""
    speech = normalise_active_level(make_voices(rng, corpus, length, draw_lead_length(rng)))
    edit_index, snr_db = int(rng.uniform(0.2, 0.55) * length), rng.uniform(10, 36)
    before = make_stationary_noise(rng, corpus, edit_index, snr_db + rng.uniform(-8, 30))
    after = backgrounds.make_background(
        rng, corpus, length - edit_index, NOISE_PROBABILITIES
    ) * db_to_gain(-snr_db)
    return mix_tracks(speech, np.r_[before, after])


def mix_gain_step(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    """Speech and its noise through a step of the clip's gain."""
    speech = normalise_active_level(make_voices(rng, corpus, length, draw_lead_length(rng, 0.8)))
    edit_index = rng.uniform(0.25, 0.6) * length
    speech[int(edit_index) + seconds_to_samples(rng.uniform(0.3, 2)) :] = 0
    level = make_envelope(length, [edit_index, edit_index + 48], [1, 10 ** rng.uniform(0.1, 0.6)])
    noise = make_stationary_noise(rng, corpus, length, rng.uniform(12, 32))
    return mix_tracks(speech * level, noise * level)


def mix_gated_speech(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    speech = normalise_active_level(make_voices(rng, corpus, length, draw_lead_length(rng, 0.7)))
    noise = make_stationary_noise(rng, corpus, length, rng.uniform(12, 32))
    gate_gain = make_gate_gain(rng, speech)
    # Once the gate has opened, the estimate is to stay at the level that the next word will need.
    held_noise = noise * np.maximum.accumulate(gate_gain)
    return Tracks((speech + noise) * gate_gain, held_noise, held_noise)


def mix_noise_alone(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    noise = (make_noise if rng.random() < 0.6 else make_stationary_noise)(rng, corpus, length, 20)
    if rng.random() < 0.45:
        start = rng.uniform(0.2, 0.8) * length
        noise = noise * make_envelope(
            length, [start, start + 48], [1, 10 ** rng.uniform(-0.75, 1.05)]
        )
    return apply_edits(rng, Tracks(noise, noise, noise), 0.6)


def mix_mains_hum(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    hum = normalise_power(backgrounds.make_mains_hum(rng, corpus, length))
    return Tracks(hum, hum, hum)


def make_scrubbing(rng: Generator, length: int) -> Audio:
    """Fragments of tone, noise and DC at any level."""
    track, start, min_db = np.zeros(length, np.float32), 0, rng.uniform(-250, -30)
    while start < length:
        fragment_length, kind = seconds_to_samples(rng.uniform(0.005, 0.17)), rng.random()
        radians_per_sample = rng.choice([0, 0.01, 0.03, 0.1, 0.5, 1.5]) * rng.uniform(0.5, 2)
        fragment = (
            make_white_noise(rng, fragment_length)
            if kind < 0.45
            else np.cos(radians_per_sample * np.arange(fragment_length)).astype("f4")
        )
        mix_at(track, start, fragment * db_to_gain(rng.uniform(min_db, 90)) * (kind < 0.9))
        start += fragment_length
    return track


def mix_scrubbing(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    """No input may leave the recurrent state unable to classify the plain noise after it."""
    edit_index = int(0.6 * length * 2 ** rng.triangular(-7, 0, 0))
    noise = np.pad(make_stationary_noise(rng, corpus, length - edit_index, 20), (edit_index, 0))
    return mix_tracks(np.pad(make_scrubbing(rng, edit_index), (0, length - edit_index)), noise)


def mix_two_clips(rng: Generator, corpus: Corpus, length: int) -> Tracks:
    edit_index = int(rng.uniform(0.25, 0.5) * length)
    if rng.random() < 0.25:
        before = mix_tracks(make_scrubbing(rng, edit_index), np.zeros(edit_index, np.float32))
    else:
        mix_first = [mix_speech, mix_music, mix_chord, mix_noise_alone][rng.integers(4)]
        scale = db_to_gain(np.clip(rng.normal(0, 20), -50, 50))
        before = Tracks(*(track * scale for track in mix_first(rng, corpus, edit_index)))
    mix_second = [mix_noise_alone, mix_speech, mix_music][rng.choice(3, p=[0.5, 0.3, 0.2])]
    after = mix_second(rng, corpus, length - edit_index)
    return Tracks(*map(np.concatenate, zip(before, after, strict=True)))


class MixtureKind(NamedTuple):
    mix: Callable[[Generator, Corpus, int], Tracks]
    probability: float
    # Equally likely durations. Short ones teach the first seconds, and long ones persistence.
    durations_seconds: tuple[float, ...]


MIXTURE_KINDS = {
    "speech": MixtureKind(mix_speech, 0.19, (5, 5, 5, 7.5, 7.5, 12.5)),
    "music": MixtureKind(mix_music, 0.15, (2.5, 2.5, 5, 5, 5, 7.5, 7.5, 20)),
    "chord": MixtureKind(mix_chord, 0.08, (2.5, 2.5, 5, 5, 5, 7.5, 7.5, 12.5, 35)),
    "low_chord": MixtureKind(mix_low_chord, 0.08, (2.5, 2.5, 5, 7.5)),
    "bass": MixtureKind(mix_bass, 0.05, (5, 5, 7.5, 12.5)),
    "entry": MixtureKind(mix_entry, 0.08, (5, 5, 5, 5, 5, 5, 7.5, 7.5, 7.5, 12.5, 15, 35)),
    "whine": MixtureKind(mix_whine, 0.06, (12.5, 12.5, 15, 15, 30)),
    "room_change": MixtureKind(mix_room_change, 0.03, (10, 12.5, 15)),
    "gain_step": MixtureKind(mix_gain_step, 0.03, (5, 7.5)),
    "gated": MixtureKind(mix_gated_speech, 0.07, (7.5, 10, 15)),
    "noise": MixtureKind(mix_noise_alone, 0.06, (2.5, 5, 5, 7.5, 12.5)),
    "mains_hum": MixtureKind(mix_mains_hum, 0.02, (2.5, 2.5, 5)),
    "scrubbing": MixtureKind(mix_scrubbing, 0.07, (5, 7.5, 10)),
    "two_clips": MixtureKind(mix_two_clips, 0.03, (10, 12.5)),
}


def make_mixture(
    rng: Generator, corpus: Corpus, kind: MixtureKind, length: int
) -> tuple[Tracks, int]:
    """The tracks and their sample rate."""
    scaled = [track * db_to_gain(-30) for track in kind.mix(rng, corpus, length)]
    tracks, rate = band_limit_and_resample(rng, scaled, SAMPLE_RATE_PROBABILITIES)
    return Tracks(*tracks), rate
