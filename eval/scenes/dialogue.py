"""Mixtures of dialogue with edits, electrical interference and recorder faults."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.random import default_rng
from scipy import ndimage

from ..audio import SAMPLE_RATE, Audio
from .mixture import Mask, Mixture
from .recording import Stems, select_stem
from .signals import (
    LEAD_IN_SAMPLES,
    TARGET_LEVEL_DB,
    apply_butterworth,
    generate_hum,
    generate_noise,
    generate_noise_at_snr,
    make_time_axis,
    normalise_and_pad,
    scale_noise_to_snr,
    synthesise_harmonics,
)

DIALOGUE_SAMPLES = 20 * SAMPLE_RATE
# Double precision, because it is also used for the phase of tones.
TIME_S = np.arange(DIALOGUE_SAMPLES) / SAMPLE_RATE
SPEECH_THRESHOLD_DB = TARGET_LEVEL_DB - 20
# A GSM multiframe has 26 TDMA frames in 120 ms, and its last frame is idle.
GSM_FRAMES_PER_MULTIFRAME, GSM_MULTIFRAME_SECONDS = 26, 0.120
SPLICE_REGION_SAMPLES = 4 * SAMPLE_RATE


def arrange_dialogue(voices: Stems, first_index: int) -> Audio:
    """Phrases of up to 5 s from successive voices, with pauses of 0.8 s, ending in a pause."""
    dialogue, indices = np.zeros(LEAD_IN_SAMPLES, np.float32), count(first_index)
    while len(dialogue) < DIALOGUE_SAMPLES:
        phrase = np.trim_zeros(select_stem(voices, next(indices)), "f")[: 5 * SAMPLE_RATE]
        dialogue = np.r_[dialogue, normalise_and_pad(phrase, 0, 4 * SAMPLE_RATE // 5)]
    fade_out = np.interp(TIME_S, [19.4, 19.5], [1, 0]).astype(np.float32)
    return dialogue[:DIALOGUE_SAMPLES] * fade_out


def detect_speech(target: Audio) -> Mask:
    """Samples whose power over 40 ms exceeds `SPEECH_THRESHOLD_DB`."""
    power = ndimage.uniform_filter1d(np.square(target, dtype=np.float64), SAMPLE_RATE // 25)
    return np.asarray(power > 10 ** (SPEECH_THRESHOLD_DB / 10))


def mix_whine(voices: Stems) -> Iterator[Mixture]:
    """Tones 10 dB above the noise floor: a 1 kHz comb, inharmonic lines, and a line from 6 s.

    The region is the pauses, from 6 s after the tones begin.
    """
    rng = default_rng(1)
    conditions = [
        (1000.0 * np.arange(1, 13), 0),
        (rng.uniform(300, 8000, 5), 0),
        (rng.uniform(1500, 6000, 1), 6),
    ]
    for index, (frequencies_hz, start_s) in enumerate(conditions):
        target, tones = arrange_dialogue(voices, index), np.zeros(DIALOGUE_SAMPLES, np.float32)
        for frequency_hz in frequencies_hz:
            amplitude = rng.uniform(0.3, 1) / np.sqrt(frequency_hz)
            tones += amplitude * np.sin(2 * np.pi * frequency_hz * TIME_S + rng.uniform(0, 7))
        whine = scale_noise_to_snr(tones, target, 30) * (start_s <= TIME_S)
        region = ~detect_speech(target) & (start_s + 6 < TIME_S)
        yield Mixture(target, whine + generate_noise_at_snr(target, 40, index, 0.25), region)


def mix_room_tone_changes(voices: Stems, *room_tone_groups: Stems) -> Iterator[Mixture]:
    """At 8 s, pink noise is replaced by a room tone 12 dB louder. The region is 10 to 16 s."""
    for index, room_tone in enumerate(stem for group in room_tone_groups for stem in group):
        target = arrange_dialogue(voices, index)
        first_noise = generate_noise_at_snr(target, 34, index, 0.5)
        noise = np.where(TIME_S < 8, first_noise, scale_noise_to_snr(room_tone, target, 22))
        yield Mixture(target, noise, (TIME_S > 10) & (TIME_S < 16))


def mix_faded_gaps() -> Iterator[Mixture]:
    """Pink noise that fades around a gap from 6 to 7 s, which is silent or has 16-bit dither.

    The region begins when the longest fade-in ends.
    """
    time_s = TIME_S[: 12 * SAMPLE_RATE]
    silence = np.zeros(len(time_s), np.float32)
    for index, fade_s in enumerate((0.05, 0.25, 0.5)):
        gain = np.interp(time_s, [6 - fade_s, 6, 7, 7 + fade_s], [1, 0, 0, 1]).astype(np.float32)
        for dither_rms in (0, 1.6e-5):
            noise = gain * generate_noise_at_snr(silence, 20, index, 0.5)
            dither = dither_rms * generate_noise(len(time_s), 9)
            yield Mixture(silence, noise + dither, (time_s >= 7.5) & (time_s < 11))


def mix_hum_splices(voices: Stems, skips_s: tuple[float | None, ...]) -> Iterator[Mixture]:
    """Hum that skips by each of `skips_s` at an edit during speech, or stops there for `None`.

    The region is the 4 s after the edit, and the control is the same dialogue without hum.
    """
    for index, skip_s in enumerate(skips_s):
        speech = arrange_dialogue(voices, index)
        target = speech + generate_noise_at_snr(speech, 45, index)
        edit_index = int((detect_speech(speech) & (TIME_S > 9)).argmax())
        hum = generate_hum(DIALOGUE_SAMPLES + SAMPLE_RATE, index + 1)
        hum = scale_noise_to_snr(hum, hum, 16)
        tail = 0 * hum if skip_s is None else hum[edit_index + round(skip_s * SAMPLE_RATE) :]
        region = np.zeros(DIALOGUE_SAMPLES, bool)
        region[edit_index : edit_index + SPLICE_REGION_SAMPLES] = True
        yield Mixture(target, np.r_[hum[:edit_index], tail][:DIALOGUE_SAMPLES], region, target)


def mix_tape_hum(voices: Stems) -> Iterator[Mixture]:
    """50 Hz hum with wow of 0.2 or 0.4 %, or played 3 % fast. The region is speech after 8 s."""
    rng, harmonics = default_rng(1), np.arange(1, 40)
    for index, (wow_depth, speed) in enumerate(((0.002, 1), (0.004, 1), (0, 1.03))):
        target = arrange_dialogue(voices, index)
        wow = wow_depth * np.sin(2 * np.pi * rng.uniform(0.8, 2) * TIME_S)
        hum = synthesise_harmonics(
            np.cumsum(50 * (speed + wow)) / SAMPLE_RATE,
            rng.uniform(0.3, 1, len(harmonics)) / harmonics**0.7,
            rng.uniform(0, 7, len(harmonics)),
        )
        noise = scale_noise_to_snr(hum, target, 16) + generate_noise_at_snr(target, 46, index)
        yield Mixture(target, noise, detect_speech(target) & (TIME_S > 8))


def mix_dc_offset(voices: Stems) -> Iterator[Mixture]:
    """Quiet dialogue with an offset of 5 % of full scale. The control has no offset."""
    speech = arrange_dialogue(voices, 0)
    target, noise = 0.3 * speech, 0.3 * generate_noise_at_snr(speech, 30, 1, 0.25)
    yield Mixture(target, noise + 0.05, detect_speech(speech), target + noise)


def mix_gated_dialogue(voices: Stems) -> Iterator[Mixture]:
    """Noisy dialogue after a gate with a range of 30 dB. The region is speech after 5 s."""
    target = arrange_dialogue(voices, 2)
    is_speech = detect_speech(target)
    # The gate opens 25 ms before speech, holds for 125 ms after it, and ramps over 10 ms.
    is_open = ndimage.maximum_filter1d(is_speech, 7200, origin=2400)
    gain = 0.03 + 0.97 * ndimage.uniform_filter1d(is_open.astype(np.float32), 480)
    noise = generate_noise_at_snr(target, 20, 1, 0.25)
    yield Mixture(gain * target, gain * noise, is_speech & (TIME_S > 5))


def mix_gsm_buzz(voices: Stems) -> Iterator[Mixture]:
    """A phone's 217 Hz pulses, for 2 s in every 5 s. The region is those bursts."""
    target = arrange_dialogue(voices, 1)
    frame_index, frame_phase = np.divmod(
        TIME_S * GSM_FRAMES_PER_MULTIFRAME / GSM_MULTIFRAME_SECONDS, 1
    )
    is_transmitting = (frame_phase < 1 / 8) & ((frame_index + 1) % GSM_FRAMES_PER_MULTIFRAME > 0)
    pulses = apply_butterworth(is_transmitting.astype(np.float32), "bandpass", (150, 6000))
    is_burst = TIME_S % 5 > 3
    buzz = scale_noise_to_snr(pulses, target, 16) * is_burst
    yield Mixture(target, buzz + generate_noise_at_snr(target, 46, 1), is_burst)


def mix_plosives(voices: Stems) -> Iterator[Mixture]:
    """A pop of 30 to 70 Hz at every third speech onset. The region is the 100 ms of each pop."""
    rng, time_s = default_rng(1), make_time_axis(SAMPLE_RATE // 10)
    for target in map(normalise_and_pad, voices):
        is_speech = detect_speech(target)
        noise, region = generate_noise_at_snr(target, 45, 1), np.zeros(len(target), bool)
        for onset in np.flatnonzero(is_speech[1:] & ~is_speech[:-1])[::3]:
            envelope = np.exp(-time_s / rng.uniform(0.015, 0.03)) * (1 - np.exp(-time_s / 0.002))
            pop = np.sin(2 * np.pi * rng.uniform(30, 70) * time_s) * envelope
            # The peak is 14 dB above the target's active level.
            noise[onset : onset + len(pop)] += pop * 0.25 / np.abs(pop).max()
            region[onset : onset + len(pop)] = True
        yield Mixture(target, noise, region)


def mix_boom_and_lavalier(voices: Stems, recorded_noises: Stems) -> Iterator[Mixture]:
    """A noisy boom microphone and, 3 ms earlier, a clean lavalier. The control is the boom."""
    rumble = apply_butterworth(generate_noise(12 * SAMPLE_RATE, 3), "lowpass", 140)
    for index, noise in enumerate([*recorded_noises, rumble]):
        speech = arrange_dialogue(voices, index)
        boom = np.pad(speech, (3 * SAMPLE_RATE // 1000, 0))[:DIALOGUE_SAMPLES]
        boom_noise = scale_noise_to_snr(noise, boom, 8)
        yield Mixture(
            np.stack([boom, 1.5 * speech], axis=1),
            np.stack([boom_noise, generate_noise_at_snr(speech, 36, 2, 0.5)], axis=1),
            detect_speech(boom),
            boom + boom_noise,
        )
