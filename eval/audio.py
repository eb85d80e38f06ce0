"""Shared by the evaluation scripts: audio input, levels, table formatting and build paths."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

Audio = NDArray[np.float32]

SAMPLE_RATE = 48_000
# Wide-band PESQ and DNSMOS are defined at this sample rate, in Hz.
SCORING_SAMPLE_RATE = 16_000
AUDIO_SUFFIXES = {".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3"}
REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
COMMAND_PATH = REPOSITORY_ROOT / "target/release/quell"
BUNDLE_DIRECTORY = REPOSITORY_ROOT / "target/bundled"
DEMO_PATH = REPOSITORY_ROOT / "assets/demo.wav"


def find_recordings(directory: Path) -> dict[str, Path]:
    """Returns the audio files in `directory`, keyed by file name without the extension."""
    paths_by_name: dict[str, Path] = {}
    for path in sorted(directory.glob("[!.]*")):
        if (
            path.suffix.lower() in AUDIO_SUFFIXES
            and paths_by_name.setdefault(path.stem, path) != path
        ):
            raise ValueError(
                f"{path} and {paths_by_name[path.stem]} differ only in their extension"
            )
    if not paths_by_name:
        raise ValueError(f"no audio files in {directory}")
    return paths_by_name


def read_mono(path: Path, rate: int) -> Audio:
    """Reads a file, averages its channels and resamples it to `rate` Hz."""
    samples, file_rate = soundfile.read(path, dtype="float32", always_2d=True)
    return resample(samples.mean(axis=1), file_rate, rate)


def resample(samples: Audio, rate: int, new_rate: int) -> Audio:
    return np.asarray(soxr.resample(samples, rate, new_rate), dtype=np.float32)


def compute_level_db(samples: NDArray[np.floating]) -> float:
    """Returns the RMS level in dBFS, which is -300 for digital silence."""
    return float(10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-30))


def format_markdown_table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in lines)
