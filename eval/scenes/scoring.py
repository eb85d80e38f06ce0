"""Processes each scene with each denoiser, and formats the metrics as table rows."""

import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np
from pesq import PesqError

from ..audio import SAMPLE_RATE, SCORING_SAMPLE_RATE, Audio, find_recordings, read_mono
from ..denoisers import Denoiser
from .catalogue import HIGH_REDUCTION_FLAGS, SCENES, Metric
from .dnsmos import CALIBRATION_POLYNOMIALS, compute_dnsmos
from .metrics import SceneMetrics
from .mixture import Mixture

MIN_STEM_SECONDS = 0.1


def read_stem(path: Path) -> Audio:
    audio = read_mono(path, SAMPLE_RATE)
    if len(audio) < MIN_STEM_SECONDS * SAMPLE_RATE:
        raise ValueError(f"{path} is shorter than {MIN_STEM_SECONDS} s")
    if not audio.any() or not np.isfinite(audio).all():
        raise ValueError(f"{path} is silent, or has NaN or infinite samples")
    return audio


def score_mixture(
    scene_name: str, denoisers: list[Denoiser], mixture: Mixture
) -> list[list[float]]:
    """Returns the metrics of `scene_name`, one row per denoiser."""
    scene, rows = SCENES[scene_name], []
    for denoiser in denoisers:
        process = partial(denoiser.process_signal, flags=scene.flags)
        control_output = None if mixture.control is None else process(mixture.control)
        metrics = SceneMetrics(mixture, process(mixture.noisy), control_output)
        try:
            rows.append([metric.compute(metrics) for metric in scene.metrics])
        except PesqError as error:
            raise ValueError(f"PESQ failed in scene {scene_name}: {error}") from None
    return rows


def format_cell(metric: Metric, values: np.ndarray) -> str:
    """Aggregates the values that are not NaN. The cell is empty if there are none."""
    defined = [value for value in values if not np.isnan(value)]
    return f"{metric.aggregate(defined):z.{metric.decimal_places}f}" if defined else ""


def build_scene_rows(
    scene_name: str, stem_root: Path, denoisers: list[Denoiser], pool: Executor
) -> Iterator[list[str]]:
    scene = SCENES[scene_name]
    directories = [stem_root / directory for directory in scene.stem_directories]
    if missing := [directory for directory in directories if not directory.is_dir()]:
        print(f"Skipping scene {scene_name}: {missing[0]} is not a directory", file=sys.stderr)
        return
    groups = ([*map(read_stem, find_recordings(directory).values())] for directory in directories)
    scores = pool.map(
        partial(score_mixture, scene_name, denoisers), scene.generate_mixtures(*groups)
    )
    # The axes are metric, denoiser and mixture.
    values = np.array([*scores]).T
    for index, metric in enumerate(scene.metrics):
        cells = (format_cell(metric, denoiser_values) for denoiser_values in values[index])
        yield ["" if index else f"{scene.title} (`{scene_name}`)", metric.title, *cells]


def score_field_recording(denoiser: Denoiser, noisy: Path) -> list[float]:
    # Rejects a file that is too short, silent or not finite.
    read_stem(noisy)
    return compute_dnsmos(denoiser.process_file(noisy, SCORING_SAMPLE_RATE, HIGH_REDUCTION_FLAGS))


def build_field_rows(
    directory: Path, denoisers: list[Denoiser], pool: Executor
) -> Iterator[list[str]]:
    paths = find_recordings(directory).values()
    means = [
        np.mean([*pool.map(partial(score_field_recording, denoiser), paths)], axis=0)
        for denoiser in denoisers
    ]
    for index, title in enumerate(CALIBRATION_POLYNOMIALS):
        cells = (f"{mean[index]:.2f}" for mean in means)
        yield ["" if index else "Field recordings (`--field`)", f"DNSMOS {title}", *cells]
