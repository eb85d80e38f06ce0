"""Renders generated scores with FluidSynth, since little recorded music is free to train on."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import mido
import numpy as np

DURATION_SECONDS, TICKS_PER_SECOND = 30, 960
DRUM_CHANNEL = 9
# General MIDI programs that play together.
ENSEMBLES = [
    [40, 41, 42, 43, 44, 45, 46, 47, 48, 48, 48, 49, 49, 52, 56, 57, 60, 61, 68, 70, 71, 73],
    [44, 48, 48, 49, 49, 52, 53, 60, 61],
    [0, 0, 0, 1, 4, 6, 8, 11, 12, 14, 24, 24, 25, 25, 46],
    [0, 4, 16, 18, 25, 26, 27, 28, 29, 30, 32, 33, 35, 36, 38, 61, 65, 66, 80, 81],
    [16, 19, 19, 20, 21, 50, 51, 54, 62, *range(88, 96)],
    # Dense spectra: harpsichord and other plucked strings, then distorted guitars and basses.
    [6, 6, 6, 7, 15, 25, 104, 105],
    [29, 30, 30, 30, 34, 38, 39, 81, 87],
    list(range(119)),
]
SCALES = [[0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], list(range(12))]

Event = tuple[float, mido.Message]


def make_note(
    channel: int, start: float, seconds: float, pitch: int, velocity: float
) -> list[Event]:
    note_on = mido.Message(
        "note_on", channel=channel, note=pitch, velocity=int(np.clip(velocity, 15, 127))
    )
    return [(start, note_on), (start + seconds, note_on.copy(velocity=0))]


def make_part(
    rng: np.random.Generator, channel: int, beat_seconds: float, chords: list[list[int]]
) -> list[Event]:
    """Chords or single notes drawn from `chords`, with a random walk of velocity, and rests."""
    octave, step = 12 * int(rng.integers(2, 7)), beat_seconds * rng.choice([0.25, 0.5, 1, 2, 4, 8])
    voice_count = rng.choice([1, 1, 2, 4])
    length_ratio = rng.choice([0.4, 1, 1, 2])
    rest_weight = rng.random() ** 3
    events, start, velocity = [], 0.0, rng.uniform(50, 100)
    while start < DURATION_SECONDS:
        seconds, velocity = (
            step * rng.choice([1, 1, 1, 2]),
            np.clip(velocity + rng.normal(0, 7), 35, 115),
        )
        if rng.random() > 0.6 * rest_weight:
            for pitch in rng.choice(
                chords[int(start / DURATION_SECONDS * len(chords))], voice_count, False
            ):
                onset_delay = rng.uniform(0, 0.03)
                events += make_note(
                    channel,
                    start + onset_delay,
                    seconds * length_ratio * 0.97,
                    octave + pitch,
                    velocity,
                )
        start += seconds
    return events


def make_drums(rng: np.random.Generator, beat_seconds: float) -> list[Event]:
    events = []
    for pitch in rng.integers(35, 86, rng.integers(1, 6)):
        pattern = rng.random(16) < rng.uniform(0.1, 0.9)
        for index, start in enumerate(np.arange(0, DURATION_SECONDS, beat_seconds / 4)):
            if pattern[index % 16]:
                events += make_note(DRUM_CHANNEL, start, 0.05, pitch, rng.normal(85, 15))
    return events


def make_score(rng: np.random.Generator) -> mido.MidiFile:
    ensemble, scale = ENSEMBLES[rng.integers(len(ENSEMBLES))], SCALES[rng.integers(len(SCALES))]
    beat_seconds, key = rng.uniform(0.35, 1.1), int(rng.integers(12))
    chords = [
        [key + scale[(root + third) % len(scale)] + 12 * (third > 5) for third in (0, 2, 4, 6, 7)]
        for root in rng.integers(7, size=rng.integers(1, 16))
    ]
    events = make_drums(rng, beat_seconds) if rng.random() < 0.3 else []
    for channel in range(rng.choice([1, 1, 2, 4, 6, 9]) if not events else rng.integers(6)):
        program = mido.Message("program_change", channel=channel, program=rng.choice(ensemble))
        events += [(0, program), *make_part(rng, channel, beat_seconds, chords)]
    track, previous_ticks = mido.MidiTrack(), 0
    for seconds, message in sorted(events, key=lambda event: event[0]):
        ticks = int(min(seconds, DURATION_SECONDS) * TICKS_PER_SECOND)
        track.append(message.copy(time=ticks - previous_ticks))
        previous_ticks = ticks
    return mido.MidiFile(tracks=[track], ticks_per_beat=TICKS_PER_SECOND // 2)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.scores", description=__doc__)
    parser.add_argument("soundfont", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--count", type=int, default=240)
    args = parser.parse_args()
    args.output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        midi_path = Path(temporary_directory, "score.mid")
        for index in range(args.count):
            make_score(np.random.default_rng(index)).save(midi_path)
            options = ["-niq", "-R0", "-C0", "-r48000", "-Ofloat"]
            output = args.output_directory / f"score{index}.wav"
            subprocess.run(
                ["fluidsynth", *options, "-F", output, args.soundfont, midi_path], check=True
            )


if __name__ == "__main__":
    main()
