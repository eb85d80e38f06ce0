"""Mixes bleed from stems, removes it with Quell and its peers, and prints a Markdown table.

STEMS contains the directories voice, music and room.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from soundfile import SoundFileError

from ..audio import COMMAND_PATH, find_recordings, format_markdown_table
from ..scenes.scoring import read_stem
from .cancellers import cancel_with_anlms, cancel_with_quell, cancel_with_speex
from .scenes import BleedMixture, mix_crosstalk, mix_playback, mix_unrelated

TITLES = {"quell": "Quell", "speex": "SpeexDSP", "anlms": "FFmpeg anlms"}


def score_mixture(canceller: str, command: Path, mixture: BleedMixture) -> dict[str, float]:
    track = mixture.target + mixture.interference
    if canceller == "quell":
        return mixture.score_output(cancel_with_quell(command, track, mixture.reference))
    if canceller == "anlms":
        return mixture.score_output(cancel_with_anlms(track, mixture.reference))
    # SpeexDSP high-passes its input. The same filter on the target keeps that out of the error.
    target, interference = (
        cancel_with_speex(audio, np.zeros_like(audio))
        for audio in (mixture.target, mixture.interference)
    )
    filtered_mixture = replace(mixture, target=target, interference=interference)
    return filtered_mixture.score_output(cancel_with_speex(track, mixture.reference))


def build_rows(stem_directory: Path, cancellers: list[str], command: Path) -> list[list[str]]:
    voices, pieces, rooms = (
        [read_stem(path) for path in find_recordings(stem_directory / group).values()]
        for group in ("voice", "music", "room")
    )
    if len(voices) < 2:
        raise ValueError(f"crosstalk needs at least 2 recordings in {stem_directory / 'voice'}")
    rows = []
    for title, mixtures, is_worst_case in [
        ("Playback", mix_playback(voices, pieces, rooms), False),
        ("Crosstalk", mix_crosstalk(voices, rooms), False),
        ("Unrelated reference", mix_unrelated(voices, pieces), True),
    ]:
        scores = [
            [score_mixture(name, command, mixture) for name in cancellers] for mixture in mixtures
        ]
        for metric in scores[0][0]:
            values = np.array([[score[metric] for score in row] for row in scores])
            summary = values.min(axis=0) if is_worst_case else values.mean(axis=0)
            rows.append([title, metric, *(f"{value:.1f}" for value in summary)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.bleed", description=__doc__)
    parser.add_argument("stems", metavar="STEMS", type=Path)
    parser.add_argument("--only", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument(
        "--command", type=Path, default=COMMAND_PATH, help="path of the quell binary"
    )
    args = parser.parse_args()
    try:
        rows = build_rows(args.stems, args.only, args.command)
    except (ValueError, OSError, SoundFileError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    print(format_markdown_table(["Scene", "Metric", *(TITLES[name] for name in args.only)], rows))


if __name__ == "__main__":
    main()
