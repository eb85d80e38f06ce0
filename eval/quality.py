"""Scores Quell and its peers on pairs of clean and noisy recordings, and prints a Markdown table.

Each SET is a directory that contains clean/ and noisy/. The files of a pair have the same name.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pesq import PesqError, pesq
from pystoi import stoi
from soundfile import SoundFileError

from .audio import (
    SCORING_SAMPLE_RATE,
    Audio,
    compute_level_db,
    find_recordings,
    format_markdown_table,
    read_mono,
)
from .denoisers import TITLES, Denoiser, parse_arguments

# A resampling round trip can change the length by this many samples.
LENGTH_TOLERANCE_SAMPLES = 2


class Pair(NamedTuple):
    clean: Path
    noisy: Path


class Scores(NamedTuple):
    pesq: float
    stoi: float
    si_sdr_db: float


def find_pairs(directory: Path) -> list[Pair]:
    clean, noisy = find_recordings(directory / "clean"), find_recordings(directory / "noisy")
    if unpaired := sorted(clean.keys() ^ noisy.keys()):
        raise ValueError(f"{directory}: in only one of clean/ and noisy/: {', '.join(unpaired)}")
    return [Pair(clean[name], noisy[name]) for name in clean]


def compute_si_sdr_db(clean: Audio, output: Audio) -> float:
    """Scale-invariant signal-to-distortion ratio (Le Roux et al. 2019)."""
    projection = np.dot(output, clean) / np.dot(clean, clean) * clean
    return compute_level_db(projection) - compute_level_db(output - projection)


def score_pair(denoiser: Denoiser, pair: Pair) -> Scores:
    clean, output = (
        read_mono(pair.clean, SCORING_SAMPLE_RATE),
        denoiser.process_file(pair.noisy, SCORING_SAMPLE_RATE),
    )
    if abs(len(clean) - len(output)) > LENGTH_TOLERANCE_SAMPLES:
        raise ValueError(
            f"length mismatch at {SCORING_SAMPLE_RATE} Hz: {pair.noisy} has {len(output)} samples"
            f" and {pair.clean} has {len(clean)}"
        )
    length = min(len(clean), len(output))
    clean, output = (audio[:length] - audio.mean() for audio in (clean, output))
    try:
        pesq_score = pesq(SCORING_SAMPLE_RATE, clean, output, "wb")
    except PesqError as error:
        raise ValueError(f"PESQ cannot score {pair.noisy}: {error}") from None
    return Scores(
        pesq_score, stoi(clean, output, SCORING_SAMPLE_RATE), compute_si_sdr_db(clean, output)
    )


def build_table(directories: list[Path], denoisers: list[Denoiser], job_count: int | None) -> str:
    pair_sets = [find_pairs(directory) for directory in directories]
    rows = []
    with ProcessPoolExecutor(job_count) as pool:
        for denoiser in denoisers:
            print(f"Scoring {denoiser.name}", file=sys.stderr)
            row = [TITLES[denoiser.name]]
            for pairs in pair_sets:
                scores = list(pool.map(partial(score_pair, denoiser), pairs))
                mean = Scores(*np.mean(scores, axis=0))
                row.append(f"{mean.pesq:.2f} / {mean.stoi:.3f} / {mean.si_sdr_db:.1f}")
            rows.append(row)
    names = [directory.resolve().name for directory in directories]
    return format_markdown_table(["PESQ / STOI / SI-SDR (dB)", *names], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.quality", description=__doc__)
    parser.add_argument("sets", metavar="SET", type=Path, nargs="+")
    args, denoisers = parse_arguments(parser, list(TITLES))
    try:
        print(build_table(args.sets, denoisers, args.jobs))
    except (ValueError, OSError, SoundFileError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
