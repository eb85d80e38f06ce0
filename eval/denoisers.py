"""A common interface to Quell and its peers, and the command-line options that select them."""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from .audio import COMMAND_PATH, SAMPLE_RATE, Audio, read_mono, resample
from .peers import PEERS

# Each value is the column title and the flags for `quell denoise`.
QUELL_VARIANTS = {
    "quell": ("Quell, `auto`", []),
    "quell-live": ("Quell, `auto`, Live", ["--mode", "live"]),
    "quell-voice": ("Quell, `voice`", ["--noise", "voice"]),
    "quell-voice-live": ("Quell, `voice`, Live", ["--noise", "voice", "--mode", "live"]),
}
TITLES = {
    "noisy": "Unprocessed",
    **{name: title for name, (title, _) in QUELL_VARIANTS.items()},
    **{name: peer.title for name, peer in PEERS.items()},
}


class Denoiser(NamedTuple):
    name: str
    command: Path

    def run_quell(self, noisy: Path, flags: Sequence[str]) -> tuple[Audio, int]:
        """Returns the output, with one column per channel, and its sample rate."""
        with tempfile.TemporaryDirectory() as directory:
            output = Path(directory) / "out.wav"
            arguments = [str(self.command), "denoise", str(noisy.resolve()), "-o", str(output)]
            arguments += [*QUELL_VARIANTS[self.name][1], *flags]
            subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
            return soundfile.read(output, dtype="float32", always_2d=True)

    def process_file(self, noisy: Path, rate: int, flags: Sequence[str] = ()) -> Audio:
        """Returns the output as mono, resampled to `rate` Hz. Peers ignore `flags`."""
        if self.name in PEERS:
            return resample(self.process_signal(read_mono(noisy, SAMPLE_RATE)), SAMPLE_RATE, rate)
        if self.name not in QUELL_VARIANTS:
            return read_mono(noisy, rate)
        output, file_rate = self.run_quell(noisy, flags)
        return resample(output.mean(axis=1), file_rate, rate)

    def process_signal(self, noisy: Audio, flags: Sequence[str] = ()) -> Audio:
        """`noisy` is mono, or has one column per channel. Peers process channels independently."""
        if self.name in PEERS:
            return np.apply_along_axis(PEERS[self.name].process_aligned, 0, noisy)
        if self.name not in QUELL_VARIANTS:
            return noisy
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "in.wav"
            soundfile.write(path, noisy, SAMPLE_RATE, "FLOAT")
            return self.run_quell(path, flags)[0].reshape(noisy.shape)


def parse_arguments(
    parser: argparse.ArgumentParser, default_names: Sequence[str]
) -> tuple[argparse.Namespace, list[Denoiser]]:
    """Adds the options common to all scorers, parses them and returns the selected denoisers."""
    parser.add_argument(
        "--only", nargs="+", choices=TITLES, default=default_names, help="denoisers to score"
    )
    parser.add_argument(
        "--command", type=Path, default=COMMAND_PATH, help="path of the quell binary"
    )
    parser.add_argument("--jobs", type=int, help="worker processes (default: one per core)")
    args = parser.parse_args()
    if QUELL_VARIANTS.keys() & args.only and not args.command.is_file():
        parser.error(f"{args.command} does not exist; run `cargo build --release -p quell-cli`")
    return args, [Denoiser(name, args.command.resolve()) for name in args.only]
