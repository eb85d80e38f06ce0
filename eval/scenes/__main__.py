"""Mixes scenes from stems, processes them with Quell and its peers, and prints a Markdown table.

STEMS contains any of the directories voice, music, human, steady, hum, clatter, crackle and room.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from soundfile import SoundFileError

from ..audio import format_markdown_table
from ..denoisers import QUELL_VARIANTS, TITLES, parse_arguments
from .catalogue import SCENES
from .scoring import build_field_rows, build_scene_rows

DEFAULT_DENOISERS = [*QUELL_VARIANTS, "webrtc", "rnnoise", "deepfilternet"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.scenes", description=__doc__)
    parser.add_argument("stems", metavar="STEMS", type=Path, nargs="?")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--field", type=Path, help="a directory of noisy speech, for DNSMOS")
    args, denoisers = parse_arguments(parser, DEFAULT_DENOISERS)
    if args.stems and not args.stems.is_dir():
        parser.error(f"STEMS {args.stems} is not a directory")
    rows: list[list[str]] = []
    try:
        with ProcessPoolExecutor(args.jobs) as pool:
            for name in args.scenes if args.stems else []:
                rows += build_scene_rows(name, args.stems, denoisers, pool)
            if args.field:
                rows += build_field_rows(args.field, denoisers, pool)
    except (ValueError, OSError, SoundFileError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    if not rows:
        parser.error("no input to score; pass a STEMS directory or --field")
    titles = [TITLES[denoiser.name] for denoiser in denoisers]
    print(format_markdown_table(["Scene", "Metric", *titles], rows))


if __name__ == "__main__":
    main()
